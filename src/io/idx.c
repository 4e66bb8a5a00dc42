/* IDX, the format of the MNIST family: two zero bytes, a type, a rank, big-endian 32-bit extents,
 * then big-endian elements. */
#include "io/formats.h"

#include <string.h>

typedef struct ElementType {
    NDDType dtype;
    size_t stored_size;
} ElementType;

static ElementType element_type(uint8_t code) {
    static const ElementType types[16] = {
        [0x08] = {ND_UINT8, 1}, [0x09] = {ND_INT8, 1},    [0x0B] = {ND_INT32, 2},
        [0x0C] = {ND_INT32, 4}, [0x0D] = {ND_FLOAT32, 4}, [0x0E] = {ND_FLOAT64, 8},
    };
    return types[code < 16 ? code : 0];
}

bool idx_recognise(const Input *input) {
    return input->magic_length >= 4 && input->magic[0] == 0 && input->magic[1] == 0 &&
           element_type(input->magic[2]).stored_size > 0;
}

static uint64_t big_endian(const uint8_t *bytes, size_t size) {
    uint64_t value = 0;
    for (size_t item = 0; item < size; item++) {
        value = value << 8 | bytes[item];
    }
    return value;
}

/* From the last element back, since 16-bit integers widen in place. */
static void to_host_order(uint8_t *memory, int64_t count, ElementType type) {
    size_t size = nd_dtype_size(type.dtype);
    for (size_t item = (size_t)count; item-- > 0 && size > 1;) {
        uint64_t value = big_endian(memory + item * type.stored_size, type.stored_size);
        if (type.stored_size < size) {
            value = (uint64_t)(int64_t)(int16_t)value;
        }
        memcpy(memory + item * size, &value, size);
    }
}

bool idx_read(Input *input, Dict *arrays) {
    uint8_t header[4];
    if (!input_read(input, header, sizeof header, "the header")) {
        return false;
    }
    ElementType type = element_type(header[2]);
    NDShape shape = {.ndim = header[3]};
    if (shape.ndim > ND_MAX_AXES) {
        return FAIL(ND_ERROR_FORMAT, "the array has %d axes; the limit is %d", shape.ndim,
                    ND_MAX_AXES);
    }
    for (int axis = 0; axis < shape.ndim; axis++) {
        if (!input_read(input, header, sizeof header, "the header")) {
            return false;
        }
        shape.dims[axis] = (int64_t)big_endian(header, sizeof header);
    }
    void *memory = NULL;
    OWNED Array *array = input_read_array(input, &shape, type.dtype, type.stored_size, &memory);
    if (array == NULL) {
        return false;
    }
    to_host_order(memory, shape_size(&shape), type);
    return dict_set(arrays, "0", array);
}
