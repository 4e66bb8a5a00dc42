/* What must be converted or moved goes a slab at a time, so that memory never holds it twice. */
#include "io/formats/elements.h"

#include "base/memory.h"
#include "ndarray/fusion/recipe.h"
#include "ndarray/fusion/write.h"
#include "ndarray/interop/transfer.h"
#include <inttypes.h>
#include <string.h>

enum {
    SLAB_ELEMENTS = 1 << 20
};

StoredType stored_as_it_is(NDDType dtype) {
    return (StoredType){dtype, (unsigned)nd_dtype_size(dtype)};
}

StoredType stored_integer(size_t size, bool is_unsigned) {
    if (size == 1) {
        return stored_as_it_is(is_unsigned ? ND_UINT8 : ND_INT8);
    }
    bool fits_int32 = size == 2 || (size == 4 && !is_unsigned);
    return (StoredType){fits_int32 ? ND_INT32 : ND_INT64, (unsigned)size, is_unsigned};
}

bool check_stored_shape(const NDShape *shape) {
    if (!shape_check(shape)) {
        fault_current()->status = ND_ERROR_FORMAT;
        return false;
    }
    return true;
}

static void swap_bytes(uint8_t *memory, size_t count, size_t size) {
    for (uint8_t *element = memory; element < memory + count * size; element += size) {
        for (size_t low = 0; low < size / 2; low++) {
            uint8_t byte = element[low];
            element[low] = element[size - 1 - low];
            element[size - 1 - low] = byte;
        }
    }
}

/* In place, so from the last element back. Of the signed types, only int16 needs it. */
static void widen(uint8_t *memory, size_t count, StoredType type) {
    size_t size = nd_dtype_size(type.dtype);
    for (size_t item = count; item-- > 0;) {
        uint64_t bits = 0;
        memcpy(&bits, memory + item * type.size, type.size);
        int64_t value = type.is_unsigned ? (int64_t)bits : (int16_t)bits;
        memcpy(memory + item * size, &value, size);
    }
}

static bool check_fits_int64(const uint64_t *values, size_t count) {
    for (size_t item = 0; item < count; item++) {
        if (values[item] > INT64_MAX) {
            return FAIL(ND_ERROR_FORMAT, "the uint64 %" PRIu64 " is too large for int64",
                        values[item]);
        }
    }
    return true;
}

static bool decode(uint8_t *memory, size_t count, StoredType type) {
    if (type.is_big_endian && type.size > 1) {
        swap_bytes(memory, count, type.size);
    }
    if (type.size < nd_dtype_size(type.dtype)) {
        widen(memory, count, type);
    }
    for (size_t item = 0; type.dtype == ND_BOOL && item < count; item++) {
        memory[item] = memory[item] != 0;
    }
    return !type.is_unsigned || type.size < 8 || check_fits_int64((void *)memory, count);
}

static Array *read_on_host(Input *input, const NDShape *shape, StoredType type) {
    size_t count = (size_t)shape_size(shape);
    void *memory = NULL;
    OWNED Array *array = array_for_filling(shape, type.dtype, &memory);
    bool filled = array != NULL &&
                  input_read(input, memory, count * type.size, "an array's data") &&
                  decode(memory, count, type);
    return filled ? array_retain(array) : NULL;
}

/* Of an array that is dense. */
static Array *slab_of(const Array *array, int64_t start) {
    Layout layout = layout_dense(&ND_SHAPE(min_int64(array_size(array) - start, SLAB_ELEMENTS)));
    layout.offset = array->layout.offset + start;
    return array_view(array, &layout);
}

/* It converts on the host, since the device may lack the stored dtype. */
static bool read_slab(Input *input, StoredType type, Array *target) {
    OWNED Array *stored = read_on_host(input, array_shape(target), type);
    bool converts = stored != NULL && type.dtype != array_dtype(target);
    OWNED Array *values = converts ? array_copy(stored, array_dtype(target)) : array_retain(stored);
    return values != NULL && array_assign(target, values);
}

Array *elements_read(Input *input, const Load *load, const NDShape *shape, StoredType type) {
    if (!check_stored_shape(shape) ||
        !input_expect(input, (uint64_t)shape_size(shape), type.size, "elements")) {
        return NULL;
    }
    if (load->options.mapped && shape_size(shape) > 0) {
        return elements_map(input, load, shape, type);
    }
    NDDType dtype = load->options.dtype != ND_DTYPE_DEFAULT ? load->options.dtype : type.dtype;
    if (load->device->is_host && dtype == type.dtype) {
        return read_on_host(input, shape, type);
    }
    OWNED Array *array = array_create(shape, dtype, load->device);
    bool filled = array != NULL;
    for (int64_t start = 0; filled && start < array_size(array); start += SLAB_ELEMENTS) {
        OWNED Array *slab = slab_of(array, start);
        filled = slab != NULL && read_slab(input, type, slab);
    }
    return filled ? array_retain(array) : NULL;
}

static bool write_slab(Output *output, Array *slab, uint8_t *memory, bool is_big_endian) {
    size_t count = (size_t)array_size(slab);
    size_t size = nd_dtype_size(array_dtype(slab));
    if (!array_read(slab, memory)) {
        return false;
    }
    if (is_big_endian) {
        swap_bytes(memory, count, size);
    }
    return output_write(output, memory, count * size);
}

bool elements_write(Output *output, Array *array, bool is_big_endian) {
    int64_t count = array_size(array);
    if (count == 0) {
        return true;
    }
    OWNED Array *dense = array_dense(array);
    /* Held, since another thread may write to it between two slabs. To hold shared memory would be
     * to copy it. */
    bool has_values = dense != NULL && storage_compute(dense->storage);
    OWNED Array *held = has_values && !array_is_shared(dense)
                            ? array_hold(dense, HELD_BY_RECIPE)
                            : array_retain(has_values ? dense : NULL);
    size_t bytes = (size_t)min_int64(count, SLAB_ELEMENTS) * nd_dtype_size(array_dtype(array));
    uint8_t *memory = held != NULL ? allocate(bytes) : NULL;
    bool written = memory != NULL;
    for (int64_t start = 0; written && start < count; start += SLAB_ELEMENTS) {
        OWNED Array *slab = slab_of(held, start);
        written = slab != NULL && write_slab(output, slab, memory, is_big_endian);
    }
    free(memory);
    return written;
}
