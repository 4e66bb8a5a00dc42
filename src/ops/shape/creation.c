/* Operators that make arrays from numbers. */
#include "ndarray/interop/transfer.h"
#include "ops/families.h"
#include "transforms/recompute.h"
#include <inttypes.h>
#include <string.h>

typedef struct Creation {
    NDCreateOptions options;
    NDShape shape;
    Number value;
    NDValues values;
    const void *source;
    size_t bytes;
} Creation;

#define CREATION_SCHEMA(name, fill, ...)                                                           \
    SCHEMA(name, NDCreateOptions, Creation,                                                        \
           (.options = {ND_DEFAULTS(NDCreateOptions)}, .value = (fill)), __VA_ARGS__)
#define SHAPE_KEYWORD KEYWORD("shape", SHAPE, Creation, shape, REQUIRED, "The extents.")

static bool creation_infer(const Call *call, Signature *result) {
    const Creation *creation = call->parameters;
    if (call->input_count == 0) {
        result->shape = creation->shape;
    }
    return signature_place(call, creation->options.dtype, creation->options.ctx, result) &&
           shape_check(&result->shape) && dtype_check_number(result->dtype, creation->value);
}

static Array *fill_produce(const Call *call, const Signature *result) {
    const Creation *creation = call->parameters;
    return array_constant(&result->shape, result->dtype, result->device, creation->value);
}

CREATION_SCHEMA(zeros_schema, 0, SHAPE_KEYWORD, PLACE_KEYWORDS(Creation, options));
CREATION_SCHEMA(ones_schema, 1, SHAPE_KEYWORD, PLACE_KEYWORDS(Creation, options));
CREATION_SCHEMA(zeros_like_schema, 0, PLACE_KEYWORDS(Creation, options));
CREATION_SCHEMA(ones_like_schema, 1, PLACE_KEYWORDS(Creation, options));
CREATION_SCHEMA(full_schema, 0, SHAPE_KEYWORD,
                KEYWORD("val", NUMBER, Creation, value, REQUIRED, "The value of every element."),
                PLACE_KEYWORDS(Creation, options));

#define FILL_OPERATOR(name, inputs, own_schema, help)                                              \
    static const Operator name##_operator = {{#name, "nd_" #name, "", inputs, help},               \
                                             &(own_schema),                                        \
                                             .traits = IGNORES_VALUES,                             \
                                             .infer = creation_infer,                              \
                                             .produce = fill_produce}

/* Zeros cost nothing until they are read, so `empty` need not expose another array's memory. */
FILL_OPERATOR(empty, "", zeros_schema, "An array whose values are unspecified.");
FILL_OPERATOR(zeros, "", zeros_schema, "All zeros.");
FILL_OPERATOR(ones, "", ones_schema, "All ones.");
FILL_OPERATOR(full, "", full_schema, "One value throughout.");
FILL_OPERATOR(zeros_like, "data", zeros_like_schema, "Zeros of the input's shape.");
FILL_OPERATOR(ones_like, "data", ones_like_schema, "Ones of the input's shape.");

NDArray *(nd_empty)(NDShape shape, const NDCreateOptions *options) {
    return operator_call(&empty_operator, NO_INPUTS, options, &(Creation){.shape = shape});
}

NDArray *(nd_zeros)(NDShape shape, const NDCreateOptions *options) {
    return operator_call(&zeros_operator, NO_INPUTS, options, &(Creation){.shape = shape});
}

NDArray *(nd_ones)(NDShape shape, const NDCreateOptions *options) {
    return operator_call(&ones_operator, NO_INPUTS, options,
                         &(Creation){.shape = shape, .value = 1});
}

NDArray *(nd_full)(NDShape shape, double value, const NDCreateOptions *options) {
    return nd_full_exact(shape, value, options);
}

NDArray *nd_full_exact(NDShape shape, long double value, const NDCreateOptions *options) {
    return operator_call(&full_operator, NO_INPUTS, options,
                         &(Creation){.shape = shape, .value = value});
}

NDArray *(nd_zeros_like)(NDArray *data, const NDCreateOptions *options) {
    return operator_call(&zeros_like_operator, ND_LIST(data), options, NULL);
}

NDArray *(nd_ones_like)(NDArray *data, const NDCreateOptions *options) {
    return operator_call(&ones_like_operator, ND_LIST(data), options, NULL);
}

static bool array_infer(const Call *call, Signature *result) {
    const NDValues *values = &((const Creation *)call->parameters)->values;
    if (!creation_infer(call, result)) {
        return false;
    }
    int64_t size = shape_size(&result->shape);
    if (values->count != (size_t)size) {
        return FAIL(ND_ERROR_SHAPE, "shape %s holds %" PRId64 " values, but %zu were given",
                    SHAPE_TEXT(&result->shape), size, values->count);
    }
    bool suits =
        size == 0 || values->values != NULL || FAIL(ND_ERROR_ARGUMENT, "the values are NULL");
    for (size_t item = 0; item < values->count && suits; item++) {
        suits = dtype_check_number(result->dtype, values->values[item]);
    }
    return suits;
}

static bool from_host_infer(const Call *call, Signature *result) {
    const Creation *creation = call->parameters;
    if (!creation_infer(call, result)) {
        return false;
    }
    size_t bytes = (size_t)shape_size(&result->shape) * nd_dtype_size(result->dtype);
    if (creation->bytes != bytes) {
        return FAIL(ND_ERROR_SHAPE, "%s %s takes %zu bytes, but %zu were given; is .dtype right?",
                    nd_dtype_name(result->dtype), SHAPE_TEXT(&result->shape), bytes,
                    creation->bytes);
    }
    return bytes == 0 || creation->source != NULL || FAIL(ND_ERROR_ARGUMENT, "the source is NULL");
}

static Array *host_produce(const Call *call, const Signature *result) {
    const Creation *creation = call->parameters;
    void *memory = NULL;
    OWNED Array *staged = device_check_array(result->device, &result->shape, result->dtype)
                              ? array_for_filling(&result->shape, result->dtype, &memory)
                              : NULL;
    if (staged == NULL) {
        return NULL;
    }
    if (creation->bytes > 0) {
        memcpy(memory, creation->source, creation->bytes);
    }
    for (size_t item = 0; item < creation->values.count; item++) {
        element_write(result->dtype, memory, (int64_t)item,
                      scalar_from_double(result->dtype, creation->values.values[item]));
    }
    checkpoint_note_bytes(memory, (size_t)array_size(staged) * nd_dtype_size(result->dtype));
    /* Assignment crosses devices by itself, with no array in between. */
    return call->out != NULL ? array_retain(staged) : array_on_device(staged, result->device);
}

CREATION_SCHEMA(array_schema, 0,
                KEYWORD("values", VALUES, Creation, values, REQUIRED, "In row-major order."),
                SHAPE_KEYWORD, PLACE_KEYWORDS(Creation, options));

static const Operator array_operator = {
    {"array", "nd_array", "", "", "An array of the given numbers."},
    &array_schema,
    .infer = array_infer,
    .produce = host_produce,
};

/* It takes an address, so it cannot be called by name. */
static const Operator from_host_operator = {
    {"from_host", "nd_from_host", "", "", ""},
    &zeros_schema,
    .infer = from_host_infer,
    .produce = host_produce,
};

NDArray *(nd_array)(NDValues values, NDShape shape, const NDCreateOptions *options) {
    return operator_call(&array_operator, NO_INPUTS, options,
                         &(Creation){.shape = shape, .values = values});
}

NDArray *(nd_from_host)(const void *source, size_t bytes, NDShape shape,
                        const NDCreateOptions *options) {
    return operator_call(&from_host_operator, NO_INPUTS, options,
                         &(Creation){.shape = shape, .source = source, .bytes = bytes});
}

static Array *extents_produce(const Call *call, const Signature *result) {
    const NDShape *shape = array_shape(call->inputs[0]);
    int64_t size = shape_size(shape);
    Creation creation = {.source = call->op->variant != 0 ? &size : shape->dims,
                         .bytes = (size_t)result->shape.dims[0] * sizeof size};
    return host_produce(&(Call){.parameters = &creation, .out = call->out}, result);
}

static bool extents_infer(const Call *call, Signature *result) {
    result->shape = ND_SHAPE(call->op->variant != 0 ? 1 : result->shape.ndim);
    result->dtype = ND_INT64;
    return true;
}

#define EXTENTS_OPERATOR(name, is_size, help)                                                      \
    static const Operator name##_operator = {{#name, "nd_" #name, "", "data", help},               \
                                             .variant = (is_size),                                 \
                                             .infer = extents_infer,                               \
                                             .produce = extents_produce};                          \
    NDArray *(nd_##name)(NDArray * data, const NDOptions *options) {                               \
        return operator_call(&name##_operator, ND_LIST(data), options, NULL);                      \
    }

EXTENTS_OPERATOR(shape_array, false, "The input's extents, as int64.")
EXTENTS_OPERATOR(size_array, true, "The input's number of elements, as int64.")

const Operator *const creation_operators[] = {
    &array_operator,      &empty_operator,
    &zeros_operator,      &ones_operator,
    &full_operator,       &zeros_like_operator,
    &ones_like_operator,  &shape_array_operator,
    &size_array_operator, NULL,
};
