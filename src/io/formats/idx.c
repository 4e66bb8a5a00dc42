/* IDX, the format of the MNIST family: two zero bytes, a type, a rank, big-endian 32-bit extents,
 * then big-endian elements. */
#include "base/memory.h"
#include "io/formats/elements.h"

static const StoredType types[] = {
    [0x08] = {ND_UINT8, 1}, [0x09] = {ND_INT8, 1},    [0x0B] = {ND_INT32, 2},
    [0x0C] = {ND_INT32, 4}, [0x0D] = {ND_FLOAT32, 4}, [0x0E] = {ND_FLOAT64, 8},
};

bool idx_recognise(const Input *input) {
    return input->magic_length >= 4 && STARTS_WITH(input, "\0\0") &&
           input->magic[2] < COUNT_OF(types) && types[input->magic[2]].size > 0;
}

bool idx_read(Input *input, Load *load) {
    uint8_t header[4];
    if (!input_read(input, header, sizeof header, "the header")) {
        return false;
    }
    StoredType type = types[header[2]];
    type.is_big_endian = true;
    NDShape shape = {.ndim = header[3]};
    if (shape.ndim > ND_MAX_AXES) {
        return FAIL(ND_ERROR_FORMAT, "the array has %d axes; the limit is %d", shape.ndim,
                    ND_MAX_AXES);
    }
    for (int axis = 0; axis < shape.ndim; axis++) {
        uint32_t extent = 0;
        if (!input_read(input, &extent, sizeof extent, "the header")) {
            return false;
        }
        shape.dims[axis] = __builtin_bswap32(extent);
    }
    OWNED Array *array = elements_read(input, load, &shape, type);
    return array != NULL && input_finish(input) && load_add(load, "0", array);
}

static bool find_code(NDDType dtype, uint8_t *code) {
    for (*code = 0; *code < COUNT_OF(types); ++*code) {
        if (types[*code].dtype == dtype && types[*code].size == nd_dtype_size(dtype)) {
            return true;
        }
    }
    return FAIL(ND_ERROR_DTYPE, "IDX has no %s; name it .npy, or use nd_cast",
                nd_dtype_name(dtype));
}

bool idx_write(Output *output, const Save *save) {
    Array *array = save_only_array(save, ".idx");
    uint8_t header[4] = {0};
    if (array == NULL || !find_code(array_dtype(array), &header[2])) {
        return false;
    }
    const NDShape *shape = array_shape(array);
    header[3] = (uint8_t)shape->ndim;
    bool written = output_write(output, header, sizeof header);
    for (int axis = 0; axis < shape->ndim && written; axis++) {
        uint32_t extent = __builtin_bswap32((uint32_t)shape->dims[axis]);
        written = (shape->dims[axis] <= UINT32_MAX ||
                   FAIL(ND_ERROR_SHAPE, "IDX has no extents of 2^32 or more")) &&
                  output_write(output, &extent, sizeof extent);
    }
    return written && elements_write(output, array, true);
}
