/* MXNet's .params format, whose layout docs/files.md gives. */
#include "io/formats.h"

#include "base/memory.h"
#include "ndarray/transfer.h"
#include <inttypes.h>
#include <string.h>

static const uint64_t file_magic = 0x112;
static const uint32_t version_1 = 0xF993FAC8;
static const uint32_t version_2 = 0xF993FAC9;
static const uint32_t version_3 = 0xF993FACA;

enum {
    DENSE = 0,
    ON_CPU = 1,
    SMALLEST_RECORD = 4,
    LONGEST_NAME = 1 << 16,
};

/* By MXNet's number for each; it reserves the gaps. */
static const NDDType dtypes[] = {ND_FLOAT32, ND_FLOAT64, ND_FLOAT16, ND_UINT8,          ND_INT32,
                                 ND_INT8,    ND_INT64,   ND_BOOL,    [12] = ND_BFLOAT16};

#define READ(input, into, what) input_read(input, &(into), sizeof(into), what)

bool params_recognise(const Input *input) {
    return input->magic_length == MAGIC_BYTES &&
           memcmp(input->magic, &file_magic, MAGIC_BYTES) == 0;
}

static bool check_dense(Input *input) {
    int32_t storage_type = 0;
    return READ(input, storage_type, "an array's header") &&
           (storage_type == DENSE || FAIL(ND_ERROR_FORMAT, "it is sparse, which is not supported; "
                                                           "save it after tostype('default')"));
}

/* The oldest records have no version: they start with their rank, and have 32-bit extents. */
static bool read_shape(Input *input, NDShape *shape) {
    uint32_t version = 0;
    if (!READ(input, version, "an array's header")) {
        return false;
    }
    bool has_storage_type = version == version_2 || version == version_3;
    bool is_legacy = !has_storage_type && version != version_1;
    int32_t rank = (int32_t)version;
    if ((has_storage_type && !check_dense(input)) ||
        (!is_legacy && !READ(input, rank, "a shape"))) {
        return false;
    }
    if (rank == (version == version_3 ? -1 : 0)) {
        return FAIL(ND_ERROR_FORMAT, "it is a placeholder that was never given values");
    }
    if (rank < 0 || rank > ND_MAX_AXES) {
        return FAIL(ND_ERROR_FORMAT, "it claims %" PRId32 " axes; the limit is %d", rank,
                    ND_MAX_AXES);
    }
    *shape = (NDShape){.ndim = rank};
    bool whole = true;
    for (int axis = 0; axis < rank && whole; axis++) {
        whole = input_read(input, &shape->dims[axis], is_legacy ? 4 : 8, "a shape");
    }
    return whole;
}

static Array *read_record(Input *input) {
    NDShape shape;
    struct {
        int32_t device_type;
        int32_t device_id;
        uint32_t dtype;
    } tail;
    if (!read_shape(input, &shape) || !READ(input, tail, "an array's header")) {
        return NULL;
    }
    NDDType dtype = tail.dtype < COUNT_OF(dtypes) ? dtypes[tail.dtype] : ND_DTYPE_DEFAULT;
    if (dtype == ND_DTYPE_DEFAULT) {
        fault_record(ND_ERROR_FORMAT, "its dtype, number %" PRIu32 ", is not supported",
                     tail.dtype);
        return NULL;
    }
    void *memory = NULL;
    return input_read_array(input, &shape, dtype, nd_dtype_size(dtype), &memory);
}

typedef struct Records {
    Array **arrays;
    size_t count;
    size_t capacity;
} Records;

static bool read_records(Input *input, Records *records) {
    struct {
        uint64_t magic;
        uint64_t reserved;
        uint64_t count;
    } header;
    if (!READ(input, header, "the header") ||
        !input_expect(input, header.count, SMALLEST_RECORD, "arrays")) {
        return false;
    }
    while (records->count < header.count) {
        bool has_room = reserve_items(&records->arrays, &records->capacity, records->count + 1,
                                      sizeof(Array *));
        Array *array = has_room ? read_record(input) : NULL;
        if (array == NULL) {
            fault_prefix("array %zu: ", records->count);
            return false;
        }
        records->arrays[records->count++] = array;
    }
    return true;
}

static bool add_named(Input *input, Dict *arrays, Array *array) {
    uint64_t length = 0;
    if (!READ(input, length, "the names")) {
        return false;
    }
    if (length > LONGEST_NAME) {
        return FAIL(ND_ERROR_FORMAT, "a name claims %" PRIu64 " bytes; the limit is %d", length,
                    LONGEST_NAME);
    }
    char *name = allocate_zeroed(length + 1, 1);
    bool added = name != NULL && input_read(input, name, length, "the names") &&
                 (strlen(name) == length || FAIL(ND_ERROR_FORMAT, "a name holds a zero byte")) &&
                 (dict_find(arrays, name) == NULL ||
                  FAIL(ND_ERROR_FORMAT, "two arrays are named '%s'", name)) &&
                 dict_set(arrays, name, array);
    free(name);
    return added;
}

static bool read_names(Input *input, const Records *records, Dict *arrays) {
    uint64_t count = 0;
    if (!READ(input, count, "the names")) {
        return false;
    }
    if (count != 0 && count != records->count) {
        return FAIL(ND_ERROR_FORMAT, "there are %zu arrays but %" PRIu64 " names", records->count,
                    count);
    }
    bool named = true;
    for (size_t item = 0; item < records->count && named; item++) {
        char number[24];
        snprintf(number, sizeof number, "%zu", item);
        named = count > 0 ? add_named(input, arrays, records->arrays[item])
                          : dict_set(arrays, number, records->arrays[item]);
    }
    return named;
}

bool params_read(Input *input, Dict *arrays) {
    Records records = {0};
    bool whole = read_records(input, &records) && read_names(input, &records, arrays);
    for (size_t item = 0; item < records.count; item++) {
        array_release(records.arrays[item]);
    }
    free(records.arrays);
    return whole;
}

static uint32_t dtype_number(NDDType dtype) {
    uint32_t number = 0;
    while (dtypes[number] != dtype) {
        number++;
    }
    return number;
}

/* Version 2, which every MXNet since 0.12 reads, has no 0-d or empty arrays. */
static bool write_record(Output *output, Array *array) {
    const NDShape *shape = array_shape(array);
    bool needs_version_3 = shape->ndim == 0 || array_size(array) == 0;
    const uint32_t head[] = {needs_version_3 ? version_3 : version_2, DENSE, (uint32_t)shape->ndim};
    const uint32_t tail[] = {ON_CPU, 0, dtype_number(array_dtype(array))};
    void *elements = array_read_new(array);
    bool written = elements != NULL && output_write(output, head, sizeof head) &&
                   output_write(output, shape->dims, (size_t)shape->ndim * sizeof(int64_t)) &&
                   output_write(output, tail, sizeof tail) &&
                   output_write(output, elements,
                                (size_t)array_size(array) * nd_dtype_size(array_dtype(array)));
    free(elements);
    return written;
}

static bool write_name(Output *output, const char *name) {
    uint64_t length = strlen(name);
    return (length <= LONGEST_NAME ||
            FAIL(ND_ERROR_ARGUMENT, "a name is longer than %d bytes", LONGEST_NAME)) &&
           output_write(output, &length, sizeof length) && output_write(output, name, length);
}

/* Those are the names that loading gives to a list, so such a dict is saved as one. */
static bool is_numbered(const Dict *arrays) {
    for (size_t item = 0; item < arrays->count; item++) {
        char number[24];
        snprintf(number, sizeof number, "%zu", item);
        if (strcmp(arrays->entries[item]->name, number) != 0) {
            return false;
        }
    }
    return true;
}

bool params_write(Output *output, const Dict *arrays) {
    const uint64_t count = arrays->count;
    const uint64_t header[] = {file_magic, 0, count};
    bool written = output_write(output, header, sizeof header);
    for (size_t item = 0; item < count && written; item++) {
        OWNED Array *array = array_retain(arrays->entries[item]->array);
        written = write_record(output, array);
    }
    const uint64_t name_count = is_numbered(arrays) ? 0 : count;
    written = written && output_write(output, &name_count, sizeof name_count);
    for (size_t item = 0; item < name_count && written; item++) {
        written = write_name(output, arrays->entries[item]->name);
    }
    return written;
}
