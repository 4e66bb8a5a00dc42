/* Operators that make arrays from numbers. */
#include "dispatch/trace.h"
#include "ndarray/interop/transfer.h"
#include "ops/shape/shape.h"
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
#define SHAPE_KEYWORD KEYWORD(Creation, shape, "The extents.", REQUIRED)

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

CREATION_SCHEMA(zeros_schema, 0, SHAPE_KEYWORD, PLACE_KEYWORDS(NDCreateOptions));
CREATION_SCHEMA(ones_schema, 1, SHAPE_KEYWORD, PLACE_KEYWORDS(NDCreateOptions));
CREATION_SCHEMA(zeros_like_schema, 0, PLACE_KEYWORDS(NDCreateOptions));
CREATION_SCHEMA(ones_like_schema, 1, PLACE_KEYWORDS(NDCreateOptions));
CREATION_SCHEMA(full_schema, 0, SHAPE_KEYWORD,
                KEYWORD(Creation, value, "The value of every element.", NAMED("val"), REQUIRED),
                PLACE_KEYWORDS(NDCreateOptions));

#define FILL(name, inputs, own_schema, help, ...)                                                  \
    OPERATOR(name, "", inputs, help, .schema = &(own_schema), __VA_ARGS__,                         \
             PRIMITIVE(.infer = creation_infer, .produce = fill_produce))
#define TWO_BY_THREE EXAMPLE("(2, 3)", "ND_SHAPE(2, 3)")

/* Zeros cost nothing until they are read, so `empty` need not expose another array's memory. */
FILL(empty, "", zeros_schema, "An array whose values are unspecified.", TWO_BY_THREE);
FILL(zeros, "", zeros_schema, "All zeros.", TWO_BY_THREE);
FILL(ones, "", ones_schema, "All ones.",
     EXAMPLE("(2, 3), dtype='int32'", "ND_SHAPE(2, 3), .dtype = ND_INT32"));
FILL(full, "", full_schema, "One value throughout.", EXAMPLE("(2, 3), 7", "ND_SHAPE(2, 3), 7"));
FILL(zeros_like, "data", zeros_like_schema, "Zeros of the input's shape.", ROLES(ND_ROLE_SHAPE));
FILL(ones_like, "data", ones_like_schema, "Ones of the input's shape.", ROLES(ND_ROLE_SHAPE));

Array *op_full(NDShape shape, Number value, NDDType dtype, NDContext ctx) {
    Creation creation = {{.dtype = dtype, .ctx = ctx}, shape, value};
    return op_apply(&full_operator, (Inputs){0}, &creation);
}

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

PUBLIC_UNARY(zeros_like, NDCreateOptions)
PUBLIC_UNARY(ones_like, NDCreateOptions)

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
    trace_note_bytes(memory, (size_t)array_size(staged) * nd_dtype_size(result->dtype));
    /* Assignment crosses devices by itself, with no array in between. */
    return call->out != NULL ? array_retain(staged) : array_on_device(staged, result->device);
}

CREATION_SCHEMA(array_schema, 0, KEYWORD(Creation, values, "In row-major order.", REQUIRED),
                SHAPE_KEYWORD, PLACE_KEYWORDS(NDCreateOptions));

OPERATOR(array, "", "", "An array of the given numbers.", .schema = &array_schema,
         EXAMPLE("[[1, 2], [3, 4]]", "ND_VALUES(1, 2, 3, 4), ND_SHAPE(2, 2)"),
         PRIMITIVE(.infer = array_infer, .produce = host_produce));

Array *op_array(const double *values, NDShape shape, NDDType dtype, NDContext ctx) {
    Creation creation = {
        {.dtype = dtype, .ctx = ctx}, shape, .values = {(size_t)shape_size(&shape), values}};
    return op_apply(&array_operator, (Inputs){0}, &creation);
}

/* It takes an address, so it cannot be called by name. */
PRIVATE_OPERATOR(from_host, "from_host", "", .schema = &zeros_schema,
                 PRIMITIVE(.infer = from_host_infer, .produce = host_produce));

NDArray *(nd_array)(NDValues values, NDShape shape, const NDCreateOptions *options) {
    return operator_call(&array_operator, NO_INPUTS, options,
                         &(Creation){.shape = shape, .values = values});
}

NDArray *(nd_from_host)(const void *source, size_t bytes, NDShape shape,
                        const NDCreateOptions *options) {
    PUBLIC_CALL(options);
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
    OPERATOR(name, "", "data", help, ROLES(ND_ROLE_SHAPE), .variant = (is_size),                   \
             PRIMITIVE(.infer = extents_infer, .produce = extents_produce));                       \
    PUBLIC_UNARY(name, NDOptions)

EXTENTS_OPERATOR(shape_array, false, "The input's extents, as int64.")
EXTENTS_OPERATOR(size_array, true, "The input's number of elements, as int64.")
