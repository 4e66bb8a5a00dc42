/* Elements that stay in their file. */
#include "base/memory.h"
#include "io/formats/elements.h"
#include "ndarray/interop/wrapping.h"
#include <sys/mman.h>
#include <unistd.h>

typedef struct Mapping {
    void *start;
    size_t bytes;
} Mapping;

static void unmap(void *argument) {
    Mapping *mapping = argument;
    munmap(mapping->start, mapping->bytes);
    free(mapping);
}

static bool check_mappable(const Input *input, const Load *load, StoredType type, off_t offset) {
    if (!input_can_seek(input)) {
        return refuse_mapping("it is compressed, in an archive, or a pipe");
    }
    if (load->options.dtype != ND_DTYPE_DEFAULT && load->options.dtype != type.dtype) {
        return refuse_mapping("it does not have that dtype");
    }
    if (type.size != nd_dtype_size(type.dtype) || (type.is_big_endian && type.size > 1) ||
        (type.is_unsigned && type.size > 1) || type.dtype == ND_BOOL) {
        return refuse_mapping("its elements must be converted or checked");
    }
    return offset % type.size == 0 || refuse_mapping("its elements are not aligned");
}

Array *elements_map(Input *input, const Load *load, const NDShape *shape, StoredType type) {
    off_t offset = input_can_seek(input)
                       ? ftello(input->file) - (off_t)(input->magic_length - input->magic_used)
                       : 0;
    Mapping *mapping = check_mappable(input, load, type, offset) ? allocate(sizeof *mapping) : NULL;
    if (mapping == NULL) {
        return NULL;
    }
    size_t bytes = (size_t)shape_size(shape) * type.size;
    off_t lead = offset % sysconf(_SC_PAGESIZE);
    mapping->bytes = (size_t)lead + bytes;
    mapping->start =
        mmap(NULL, mapping->bytes, PROT_READ, MAP_SHARED, fileno(input->file), offset - lead);
    if (mapping->start == MAP_FAILED) {
        fault_from_errno("map it");
        free(mapping);
        return NULL;
    }
    Foreign foreign = {
        load->device, (char *)mapping->start + lead, layout_dense(shape), type.dtype, true, unmap,
        mapping};
    Array *array =
        input_skip(input, bytes, "an array's data") ? array_over_foreign(&foreign) : NULL;
    if (array == NULL) {
        unmap(mapping);
        return NULL;
    }
    array->storage->is_mapped = true;
    return array;
}
