/* MXNet's .params format, whose layout docs/files.md gives. */
#include "base/memory.h"
#include "base/text.h"
#include "io/formats/elements.h"
#include "ndarray/devices.h"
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

/* By MXNet's number for each. */
static const StoredType types[] = {
    {ND_FLOAT32, 4},     {ND_FLOAT64, 8},     {ND_FLOAT16, 2}, {ND_UINT8, 1}, {ND_INT32, 4},
    {ND_INT8, 1},        {ND_INT64, 8},       {ND_BOOL, 1},    {ND_INT32, 2}, {ND_INT32, 2, true},
    {ND_INT64, 4, true}, {ND_INT64, 8, true}, {ND_BFLOAT16, 2}};

#define READ(input, into, what) input_read(input, &(into), sizeof(into), what)

bool params_recognise(const Input *input) {
    return input_starts_with(input, (const char *)&file_magic, sizeof file_magic);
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

static Array *read_record(Input *input, const Load *load) {
    NDShape shape;
    struct {
        int32_t device_type;
        int32_t device_id;
        uint32_t dtype;
    } tail;
    if (!read_shape(input, &shape) || !READ(input, tail, "an array's header")) {
        return NULL;
    }
    if (tail.dtype >= COUNT_OF(types)) {
        return REFUSE(ND_ERROR_FORMAT, "its dtype, number %" PRIu32 ", is not supported",
                      tail.dtype);
    }
    return elements_read(input, load, &shape, types[tail.dtype]);
}

typedef struct Records {
    Array **arrays;
    size_t count;
    size_t capacity;
} Records;

static bool read_records(Input *input, const Load *load, Records *records) {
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
        Array *array = has_room ? read_record(input, load) : NULL;
        if (array == NULL) {
            fault_prefix("array %zu: ", records->count);
            return false;
        }
        records->arrays[records->count++] = array;
    }
    return true;
}

static bool add_named(Input *input, Load *load, Array *array) {
    uint64_t length = 0;
    char *name = READ(input, length, "the names")
                     ? input_read_text(input, length, LONGEST_NAME, "a name")
                     : NULL;
    bool added = name != NULL &&
                 (strlen(name) == length || FAIL(ND_ERROR_FORMAT, "a name holds a zero byte")) &&
                 load_add(load, name, array);
    free(name);
    return added;
}

static bool read_names(Input *input, const Records *records, Load *load) {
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
        named = count > 0 ? add_named(input, load, records->arrays[item])
                          : load_add(load, NUMBER_TEXT(item), records->arrays[item]);
    }
    return named;
}

/* The names come last, so where only some are wanted, all wait on the host. */
bool params_read(Input *input, Load *load) {
    Load staging = *load;
    staging.device = load->options.names.count > 0 ? host_device() : load->device;
    Records records = {0};
    bool whole = staging.device != NULL && read_records(input, &staging, &records) &&
                 read_names(input, &records, load) && input_finish(input);
    for (size_t item = 0; item < records.count; item++) {
        array_release(records.arrays[item]);
    }
    free(records.arrays);
    return whole;
}

static uint32_t dtype_number(NDDType dtype) {
    uint32_t number = 0;
    while (types[number].dtype != dtype) {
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
    return output_write(output, head, sizeof head) &&
           output_write(output, shape->dims, (size_t)shape->ndim * sizeof(int64_t)) &&
           output_write(output, tail, sizeof tail) && elements_write(output, array, false);
}

static bool write_name(Output *output, const char *name) {
    uint64_t length = strlen(name);
    return (length <= LONGEST_NAME ||
            FAIL(ND_ERROR_ARGUMENT, "a name is longer than %d bytes", LONGEST_NAME)) &&
           output_write(output, &length, sizeof length) && output_write(output, name, length);
}

bool params_write(Output *output, const Save *save) {
    const Dict *arrays = save->arrays;
    const uint64_t count = arrays->count;
    const uint64_t header[] = {file_magic, 0, count};
    bool written = output_write(output, header, sizeof header);
    for (size_t item = 0; item < count && written; item++) {
        written = write_record(output, arrays->entries[item]->array);
    }
    const uint64_t name_count = dict_is_numbered(arrays) ? 0 : count;
    written = written && output_write(output, &name_count, sizeof name_count);
    for (size_t item = 0; item < name_count && written; item++) {
        written = write_name(output, arrays->entries[item]->name);
    }
    return written;
}
