/* Tensors and their types. The elements are in a typed list, in raw bytes, or in another file. */
#include "models/onnx/reader.h"

#include "ndarray/interop/transfer.h"
#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <sys/stat.h>

NDDType read_dtype(Reader *reader, int64_t type) {
    NDDType dtype = dtype_from_onnx(type);
    if (dtype == ND_DTYPE_INVALID) {
        NOTE_UNSUPPORTED(reader, "the type %s", onnx_type_name(type));
    }
    return dtype != ND_DTYPE_INVALID ? dtype : ND_FLOAT32;
}

static bool note_many_axes(Reader *reader, size_t count) {
    if (count > ND_MAX_AXES) {
        NOTE_UNSUPPORTED(reader, "tensors of %zu axes", count);
    }
    return count > ND_MAX_AXES;
}

static const char *kind_of(const Onnx__Type *type) {
    if (type->has_sequence_type || type->has_map_type) {
        return type->has_map_type ? "map" : "sequence";
    }
    return type->has_optional_type ? "tensor or nothing" : "sparse tensor";
}

void read_type(Reader *reader, const Onnx__Type *type, Value *value) {
    if (type == NULL) {
        return;
    }
    if (type->has_sequence_type || type->has_map_type || type->has_sparse_tensor_type ||
        type->has_optional_type) {
        NOTE_UNSUPPORTED(reader, "an input or output that is a %s", kind_of(type));
    }
    const Onnx__TensorType *tensor = type->tensor_type;
    if (tensor != NULL && tensor->elem_type != 0) {
        value->dtype = read_dtype(reader, tensor->elem_type);
    }
    if (tensor == NULL || tensor->shape == NULL || note_many_axes(reader, tensor->shape->n_dim)) {
        return;
    }
    value->shape.ndim = (int)tensor->shape->n_dim;
    for (int axis = 0; axis < value->shape.ndim; axis++) {
        const Onnx__Dimension *dimension = tensor->shape->dim[axis];
        value->shape.dims[axis] =
            dimension->has_dim_value ? max_int64(dimension->dim_value, -1) : UNKNOWN_EXTENT;
    }
}

static const char *external_entry(const Onnx__Tensor *tensor, const char *key) {
    for (size_t item = 0; item < tensor->n_external_data; item++) {
        if (strcmp(or_empty(tensor->external_data[item]->key), key) == 0) {
            return or_empty(tensor->external_data[item]->value);
        }
    }
    return NULL;
}

static bool is_in_folder(const char *path, const char *folder) {
    size_t length = strcmp(folder, "/") != 0 ? strlen(folder) : 0;
    return strncmp(path, folder, length) == 0 && path[length] == '/';
}

/* A model's cache may make both files links into one folder, as Hugging Face's does, so the model's
 * folder is either that of its name or that of what the name leads to. */
static bool find_external_file(const Reader *reader, const char *location, char *found) {
    char name[PATH_MAX];
    char joined[2 * PATH_MAX];
    char folder[PATH_MAX];
    char target[PATH_MAX];
    snprintf(name, sizeof name, "%s", reader->path);
    if (realpath(dirname(name), folder) == NULL || realpath(reader->path, target) == NULL) {
        return fault_from_errno("find the model's folder");
    }
    snprintf(joined, sizeof joined, "%s/%.*s", folder, PATH_MAX - 1, location);
    bool leads_out = *location == '/' || strstr(joined + strlen(folder), "/../") != NULL;
    if (!leads_out && realpath(joined, found) == NULL) {
        fault_from_errno(NULL);
        fault_prefix("cannot open its external data, %s: ", location);
        return false;
    }
    return (!leads_out && (is_in_folder(found, folder) || is_in_folder(found, dirname(target)))) ||
           FAIL(ND_ERROR_FORMAT, "its external data, %s, is outside the model's folder", location);
}

static bool read_offset(const char *text, int64_t fallback, int64_t *number) {
    char *end = NULL;
    errno = 0;
    *number = text != NULL ? strtoll(text, &end, 10) : fallback;
    return text == NULL || (errno == 0 && end != text && *end == '\0' && *number >= 0) ||
           FAIL(ND_ERROR_FORMAT, "'%s' is no offset or length", text);
}

typedef struct External {
    char path[PATH_MAX];
    int64_t offset;
} External;

/* It makes every check before any memory is taken. */
static bool locate_external(const Reader *reader, const Onnx__Tensor *tensor, int64_t bytes,
                            External *external) {
    const char *location = or_empty(external_entry(tensor, "location"));
    int64_t length = 0;
    struct stat facts;
    if (!read_offset(external_entry(tensor, "offset"), 0, &external->offset) ||
        !read_offset(external_entry(tensor, "length"), bytes, &length) ||
        !find_external_file(reader, location, external->path)) {
        return false;
    }
    if (stat(external->path, &facts) != 0 || !S_ISREG(facts.st_mode)) {
        return FAIL(ND_ERROR_FILE, "its external data, %s, is not a plain file", location);
    }
    if (length != bytes) {
        return FAIL(ND_ERROR_FORMAT, "it needs %" PRId64 " bytes, but has %" PRId64, bytes, length);
    }
    return (external->offset <= facts.st_size && bytes <= facts.st_size - external->offset) ||
           FAIL(ND_ERROR_FORMAT, "its external data, %s, is cut off", location);
}

static bool read_external(const External *external, void *elements, size_t bytes) {
    call_unlock();
    FILE *file = fopen(external->path, "rbe");
    errno = file != NULL ? ENODATA : errno;
    bool is_read = (file != NULL && fseeko(file, external->offset, SEEK_SET) == 0 &&
                    fread(elements, 1, bytes, file) == bytes) ||
                   fault_from_errno("read its external data");
    if (file != NULL) {
        fclose(file);
    }
    call_relock();
    return is_read;
}

/* Types of fewer than 32 bits are listed as int32, with 16-bit floats as their bits. */
typedef struct Listing {
    const void *items;
    size_t count;
    size_t item_size;
} Listing;

static Listing listing_of(const Onnx__Tensor *tensor, NDDType dtype) {
    if (tensor->has_raw_data) {
        size_t size = dtype_size(dtype);
        size_t count = tensor->raw_data.len % size == 0 ? tensor->raw_data.len / size : SIZE_MAX;
        return (Listing){tensor->raw_data.data, count, size};
    }
    switch (dtype) {
    case ND_FLOAT32:
        return (Listing){tensor->float_data, tensor->n_float_data, sizeof(float)};
    case ND_FLOAT64:
        return (Listing){tensor->double_data, tensor->n_double_data, sizeof(double)};
    case ND_INT64:
        return (Listing){tensor->int64_data, tensor->n_int64_data, sizeof(int64_t)};
    default:
        return (Listing){tensor->int32_data, tensor->n_int32_data, sizeof(int32_t)};
    }
}

static void copy_listing(char *elements, size_t size, Listing listing) {
    size_t pieces = listing.item_size == size ? min_size(listing.count, 1) : listing.count;
    for (size_t piece = 0; piece < pieces; piece++) {
        memcpy(elements + piece * size, (const char *)listing.items + piece * listing.item_size,
               size * (listing.count / pieces));
    }
}

static Array *read_elements(const Reader *reader, const Onnx__Tensor *tensor, const NDShape *shape,
                            NDDType dtype) {
    bool is_external = tensor->data_location == LOCATION_EXTERNAL;
    size_t count = (size_t)shape_size(shape);
    size_t bytes = count * dtype_size(dtype);
    Listing listing = listing_of(tensor, dtype);
    External external;
    if (is_external ? !locate_external(reader, tensor, (int64_t)bytes, &external)
                    : listing.count != count) {
        return REFUSE(ND_ERROR_FORMAT, "its data does not fit its shape, %s", SHAPE_TEXT(shape));
    }
    void *elements = NULL;
    OWNED Array *array = array_for_filling(shape, dtype, &elements);
    if (array == NULL || (is_external && count > 0 && !read_external(&external, elements, bytes))) {
        return NULL;
    }
    if (!is_external) {
        copy_listing(elements, dtype_size(dtype), listing);
    }
    for (uint8_t *flag = elements; dtype == ND_BOOL && count-- > 0; flag++) {
        *flag = *flag != 0;
    }
    return array_retain(array);
}

Array *read_tensor(Reader *reader, const Onnx__Tensor *tensor) {
    NDDType dtype = read_dtype(reader, tensor->data_type);
    if (note_many_axes(reader, tensor->n_dims) ||
        dtype_from_onnx(tensor->data_type) == ND_DTYPE_INVALID) {
        return array_from_values(&(float){0}, 1, ND_FLOAT32);
    }
    NDShape shape = shape_from((NDIntegers){tensor->n_dims, tensor->dims});
    Array *array = shape_check(&shape) ? read_elements(reader, tensor, &shape, dtype) : NULL;
    if (array == NULL) {
        fault_prefix("the tensor '%s': ", or_empty(tensor->name));
    }
    return array;
}
