/* What the readers and the writers of all formats share. */
#include "io/common/formats.h"

#include "ndarray/fusion/recipe.h"
#include "ndarray/interop/transfer.h"

bool load_add(Load *load, const char *name, Array *array) {
    return (dict_find(load->arrays, name) == NULL ||
            FAIL(ND_ERROR_FORMAT, "two arrays are named '%s'", name)) &&
           dict_set(load->arrays, name, array);
}

Array *load_deliver(const Load *load, Array *array) {
    NDDType dtype = load->options.dtype;
    bool converts = array != NULL && dtype != ND_DTYPE_DEFAULT && dtype != array_dtype(array);
    OWNED Array *converted = converts ? array_copy(array, dtype) : array_retain(array);
    return converted != NULL ? array_on_device(converted, load->device) : NULL;
}

Array *save_only_array(const Save *save, const char *extension) {
    return save->arrays->count == 1
               ? save->arrays->entries[0]->array
               : REFUSE(ND_ERROR_FORMAT, "an %s file holds one array, not %zu; name it .npz",
                        extension, save->arrays->count);
}
