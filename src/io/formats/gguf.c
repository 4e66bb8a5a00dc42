/* A GGUF file's tensors. All their descriptions are checked before any is read. */
#include "io/formats/gguf.h"

#include "base/memory.h"
#include "ndarray/fusion/launch.h"
#include "ndarray/interop/transfer.h"
#include <inttypes.h>
#include <string.h>

enum {
    DEFAULT_ALIGNMENT = 32,
    /* The fewest bytes that describe a tensor, and that make an entry of the metadata. */
    SHORTEST_TENSOR = 24,
    SHORTEST_ENTRY = 13,
    TYPE_INT16 = 25,
};

/* By the number that the file gives. Those without a dtype are here to be refused by name. */
static const struct {
    const char *name;
    NDDType dtype;
} types[] = {
    {"F32", ND_FLOAT32},
    {"F16", ND_FLOAT16},
    {"Q4_0", ND_Q4_0},
    {"Q4_1"},
    [6] = {"Q5_0", ND_Q5_0},
    {"Q5_1"},
    {"Q8_0", ND_Q8_0},
    {"Q8_1"},
    {"Q2_K"},
    {"Q3_K"},
    {"Q4_K", ND_Q4_K},
    {"Q5_K"},
    {"Q6_K", ND_Q6_K},
    {"Q8_K"},
    {"IQ2_XXS"},
    {"IQ2_XS"},
    {"IQ3_XXS"},
    {"IQ1_S"},
    {"IQ4_NL"},
    {"IQ3_S"},
    {"IQ2_S"},
    {"IQ4_XS"},
    {"I8", ND_INT8},
    {"I16", ND_INT32},
    {"I32", ND_INT32},
    {"I64", ND_INT64},
    {"F64", ND_FLOAT64},
    {"IQ1_M"},
    {"BF16", ND_BFLOAT16},
    [34] = {"TQ1_0"},
    {"TQ2_0"},
    [39] = {"MXFP4"},
};

typedef struct Tensor {
    char *name;
    NDShape shape;
    StoredType type;
    uint64_t offset;
    uint64_t bytes;
} Tensor;

/* Those that are wanted. */
typedef struct Tensors {
    Tensor *items;
    size_t count;
    size_t capacity;
} Tensors;

bool gguf_recognise(const Input *input) {
    return STARTS_WITH(input, "GGUF") && !looks_like_text(input);
}

static bool take_header(Gguf *file, uint64_t *tensor_count, uint64_t *entry_count) {
    struct {
        char magic[4];
        uint32_t version;
        uint64_t tensors;
        uint64_t entries;
    } header;
    if (!gguf_take(file, &header, sizeof header, "the header")) {
        return false;
    }
    if (header.version != 0 && header.version % (1U << 24) == 0) {
        return FAIL(ND_ERROR_FORMAT, "it is big-endian GGUF; convert it with gguf-convert-endian");
    }
    if (header.version != 2 && header.version != 3) {
        return FAIL(ND_ERROR_FORMAT, "it is GGUF of version %" PRIu32 ", and not 2 or 3",
                    header.version);
    }
    *tensor_count = header.tensors;
    *entry_count = header.entries;
    return input_expect(file->input, header.tensors, SHORTEST_TENSOR, "tensors") &&
           input_expect(file->input, header.entries, SHORTEST_ENTRY, "entries of metadata") &&
           ((header.tensors <= GGUF_MOST_ENTRIES && header.entries <= GGUF_MOST_ENTRIES) ||
            FAIL(ND_ERROR_FORMAT, "it has more than %d tensors, or entries of metadata",
                 GGUF_MOST_ENTRIES));
}

static uint64_t number_in_metadata(const Dict *arrays, const char *key, uint64_t fallback) {
    for (size_t item = 0; item < dict_metadata_count(arrays); item++) {
        const DictEntry *entry = arrays->metadata->entries[item];
        if (strcmp(entry->name, key) == 0) {
            return strtoull(entry->text, NULL, 10);
        }
    }
    return fallback;
}

/* The file lists the extents innermost first. */
static bool take_shape(Gguf *file, NDShape *shape) {
    uint32_t axes = 0;
    bool is_read =
        gguf_take(file, &axes, sizeof axes, "its shape") &&
        (axes <= ND_MAX_AXES ||
         FAIL(ND_ERROR_FORMAT, "it has %" PRIu32 " axes; the limit is %d", axes, ND_MAX_AXES));
    *shape = (NDShape){.ndim = is_read ? (int)axes : 0};
    for (int axis = shape->ndim - 1; axis >= 0 && is_read; axis--) {
        is_read = gguf_take(file, &shape->dims[axis], sizeof *shape->dims, "its shape");
    }
    return is_read;
}

static bool set_type(Tensor *tensor, uint32_t number) {
    if (number >= COUNT_OF(types) || types[number].name == NULL) {
        return FAIL(ND_ERROR_FORMAT, "its type, number %" PRIu32 ", is unknown", number);
    }
    NDDType dtype = types[number].dtype;
    if (dtype == ND_DTYPE_DEFAULT) {
        return FAIL(ND_ERROR_FORMAT,
                    "its block format is %s, and only Q8_0, Q6_K, Q5_0, Q4_K and Q4_0 can be read",
                    types[number].name);
    }
    if (!check_stored_shape(&tensor->shape)) {
        return false;
    }
    if (dtype_is_quantised(dtype) && !dtype_check_blocks(dtype, &tensor->shape)) {
        fault_current()->status = ND_ERROR_FORMAT;
        return false;
    }
    bool widens = number == TYPE_INT16;
    tensor->type =
        widens ? stored_integer(2, false) : (StoredType){dtype, (unsigned)dtype_size(dtype)};
    tensor->bytes = dtype_bytes(widens ? ND_FLOAT16 : dtype, shape_size(&tensor->shape));
    return true;
}

/* It enters the name now, so that the dict has the file's order. */
static bool take_description(Gguf *file, Load *load, Tensors *tensors) {
    Tensor tensor = {gguf_take_name(file, "a tensor's name")};
    if (tensor.name == NULL) {
        return false;
    }
    uint32_t type = 0;
    size_t known = load->arrays->count;
    bool is_wanted = wanted_has(&load->wanted, tensor.name);
    bool is_read =
        take_shape(file, &tensor.shape) && gguf_take(file, &type, sizeof type, "its type") &&
        gguf_take(file, &tensor.offset, sizeof tensor.offset, "its offset") &&
        dict_set(load->arrays, tensor.name, NULL) &&
        (load->arrays->count > known || FAIL(ND_ERROR_FORMAT, "it is given twice")) &&
        (!is_wanted || set_type(&tensor, type)) &&
        reserve_items(&tensors->items, &tensors->capacity, tensors->count + 1, sizeof tensor);
    if (!is_read) {
        fault_prefix("tensor '%s': ", tensor.name);
    }
    if (is_read && is_wanted) {
        tensors->items[tensors->count++] = tensor;
    } else {
        free(tensor.name);
    }
    return is_read;
}

static int compare_offsets(const void *left_tensor, const void *right_tensor) {
    const Tensor *left = left_tensor;
    const Tensor *right = right_tensor;
    if (left->offset != right->offset) {
        return left->offset < right->offset ? -1 : 1;
    }
    return (left->bytes > right->bytes) - (left->bytes < right->bytes);
}

static bool check_offsets(const Input *input, const Tensors *tensors) {
    uint64_t end = 0;
    for (const Tensor *tensor = tensors->items; tensor < tensors->items + tensors->count;
         tensor++) {
        if (tensor->offset < end || __builtin_add_overflow(tensor->offset, tensor->bytes, &end)) {
            return FAIL(ND_ERROR_FORMAT, "the header is damaged: tensor '%s' overlaps another",
                        tensor->name);
        }
    }
    return input_expect(input, end, 1, "bytes of tensors");
}

/* It is dequantised if a dtype was asked for. */
static Array *read_blocks(Input *input, const Load *load, const Tensor *tensor) {
    void *memory = NULL;
    OWNED Array *blocks = array_for_filling(&tensor->shape, tensor->type.dtype, &memory);
    if (blocks == NULL || !input_read(input, memory, tensor->bytes, "its blocks")) {
        return NULL;
    }
    if (load->options.dtype == ND_DTYPE_DEFAULT) {
        return load_deliver(load, blocks);
    }
    OWNED Array *values = array_create_on_host(&tensor->shape, ND_FLOAT32);
    return values != NULL && launch_kernel(&(Kernel){.kind = KERNEL_DEQUANTISE}, &blocks, 1, values)
               ? load_deliver(load, values)
               : NULL;
}

static bool read_tensor(Input *input, Load *load, const Tensor *tensor) {
    if (load->options.mapped && dtype_is_quantised(tensor->type.dtype)) {
        return refuse_mapping("it is quantised");
    }
    OWNED Array *array = dtype_is_quantised(tensor->type.dtype)
                             ? read_blocks(input, load, tensor)
                             : elements_read(input, load, &tensor->shape, tensor->type);
    if (array == NULL) {
        fault_prefix("tensor '%s': ", tensor->name);
    }
    return array != NULL && dict_set(load->arrays, tensor->name, array);
}

static bool read_tensors(Gguf *file, Load *load, const Tensors *tensors) {
    uint64_t alignment = number_in_metadata(load->arrays, "general.alignment", DEFAULT_ALIGNMENT);
    if (alignment == 0 || alignment > UINT32_MAX) {
        return FAIL(ND_ERROR_FORMAT, "its general.alignment is not a positive 32-bit number");
    }
    qsort(tensors->items, tensors->count, sizeof(Tensor), compare_offsets);
    bool is_read = input_skip(file->input, (alignment - file->position % alignment) % alignment,
                              "the header") &&
                   check_offsets(file->input, tensors);
    uint64_t position = 0;
    for (size_t item = 0; item < tensors->count && is_read; item++) {
        const Tensor *tensor = &tensors->items[item];
        is_read = input_skip(file->input, tensor->offset - position, "a tensor") &&
                  read_tensor(file->input, load, tensor);
        position = tensor->offset + tensor->bytes;
    }
    return is_read;
}

/* Padding and unwanted tensors may follow, and a gzipped file's checksum comes after those. */
static bool read_to_end(Input *input) {
    char rest[4096];
    size_t done = input->gzipped != NULL;
    while (done > 0) {
        if (!input_read_some(input, rest, sizeof rest, &done)) {
            return false;
        }
    }
    return true;
}

bool gguf_read(Input *input, Load *load) {
    Gguf file = {input};
    uint64_t tensor_count = 0;
    uint64_t entry_count = 0;
    bool is_read = take_header(&file, &tensor_count, &entry_count) &&
                   gguf_take_metadata(&file, entry_count, load->arrays) &&
                   (number_in_metadata(load->arrays, "split.count", 1) <= 1 ||
                    FAIL(ND_ERROR_FORMAT, "it is only a part of a model; join the parts with "
                                          "llama-gguf-split --merge"));
    Tensors tensors = {0};
    for (uint64_t item = 0; item < tensor_count && is_read; item++) {
        is_read = take_description(&file, load, &tensors);
    }
    is_read = is_read && (tensors.count == 0 || read_tensors(&file, load, &tensors));
    for (size_t item = 0; item < tensors.count; item++) {
        free(tensors.items[item].name);
    }
    free(tensors.items);
    return is_read && read_to_end(input);
}
