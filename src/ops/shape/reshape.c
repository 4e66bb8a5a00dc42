/* The same elements in another shape. */
#include "dispatch/invoke.h"

enum {
    CODE_KEEP = 0,
    CODE_INFER = -1,
    CODE_REST = -2,
    CODE_MERGE = -3,
    CODE_SPLIT = -4
};

typedef struct Reshape {
    NDReshapeOptions options;
    NDShape shape;
} Reshape;

typedef struct Decoder {
    NDShape from;
    NDShape codes;
    int axis; /* the next extent of `from` */
    int item; /* the next code */
    int inferred_axis;
    NDShape result;
} Decoder;

static bool take_extent(Decoder *decoder, int64_t *extent) {
    if (decoder->axis >= decoder->from.ndim) {
        return FAIL(ND_ERROR_SHAPE, "the codes need more axes than there are");
    }
    *extent = decoder->from.dims[decoder->axis++];
    return true;
}

static bool decode_split(Decoder *decoder) {
    int64_t extent = 0;
    if (decoder->item + 2 > decoder->codes.ndim) {
        return FAIL(ND_ERROR_SHAPE, "-4 must be followed by two factors");
    }
    int64_t first = decoder->codes.dims[decoder->item++];
    int64_t second = decoder->codes.dims[decoder->item++];
    if (!take_extent(decoder, &extent)) {
        return false;
    }
    first = first == CODE_INFER && second > 0 ? extent / second : first;
    second = second == CODE_INFER && first > 0 ? extent / first : second;
    int64_t product = 0;
    if (first < 0 || second < 0 || __builtin_mul_overflow(first, second, &product) ||
        product != extent) {
        return FAIL(ND_ERROR_SHAPE, "the factors after -4 do not make the extent that it splits");
    }
    return shape_append(&decoder->result, first) && shape_append(&decoder->result, second);
}

static bool decode_rest(Decoder *decoder) {
    bool decoded = true;
    while (decoded && decoder->axis < decoder->from.ndim) {
        decoded = shape_append(&decoder->result, decoder->from.dims[decoder->axis++]);
    }
    return decoded;
}

static bool decode_next(Decoder *decoder) {
    int64_t code = decoder->codes.dims[decoder->item++];
    int64_t first = 0;
    int64_t second = 0;
    switch (code) {
    case CODE_KEEP:
        return take_extent(decoder, &first) && shape_append(&decoder->result, first);
    case CODE_INFER:
        if (decoder->inferred_axis >= 0) {
            return FAIL(ND_ERROR_SHAPE, "only one extent can be -1");
        }
        decoder->inferred_axis = decoder->result.ndim;
        decoder->axis++;
        return shape_append(&decoder->result, 1);
    case CODE_REST:
        return decode_rest(decoder);
    case CODE_MERGE:
        return take_extent(decoder, &first) && take_extent(decoder, &second) &&
               shape_append(&decoder->result, first * second);
    case CODE_SPLIT:
        return decode_split(decoder);
    default:
        decoder->axis++;
        return shape_append(&decoder->result, code);
    }
}

static bool decode(Decoder *decoder) {
    while (decoder->item < decoder->codes.ndim) {
        if (!decode_next(decoder)) {
            return false;
        }
    }
    if (!shape_check(&decoder->result)) {
        return false;
    }
    int64_t have = shape_size(&decoder->from);
    int64_t want = shape_size(&decoder->result);
    if (decoder->inferred_axis < 0) {
        return want <= have || FAIL(ND_ERROR_SHAPE, "there are too few elements");
    }
    if (want == 0 || have % want != 0) {
        return FAIL(ND_ERROR_SHAPE, "no extent in place of -1 gives the same number of elements");
    }
    decoder->result.dims[decoder->inferred_axis] = have / want;
    return true;
}

static NDShape reversed_if(bool reverse, const NDShape *shape) {
    NDShape result = *shape;
    for (int axis = 0; reverse && axis < shape->ndim; axis++) {
        result.dims[axis] = shape->dims[shape->ndim - 1 - axis];
    }
    return result;
}

static bool check_may_drop(const NDReshapeOptions *options) {
    if (!options->allow_fewer) {
        return FAIL(ND_ERROR_SHAPE,
                    "that drops elements; allow_fewer gives a view of the leading ones");
    }
    return !nd_is_recording() ||
           FAIL(ND_ERROR_SHAPE, "that drops elements, which is refused while recording");
}

static bool find_shape(const Reshape *reshape, const NDShape *from, NDShape *result) {
    bool reverse = reshape->options.reverse;
    if (!shape_check_rank(&reshape->shape)) {
        return false;
    }
    Decoder decoder = {reversed_if(reverse, from), reversed_if(reverse, &reshape->shape),
                       .inferred_axis = -1};
    bool valid = decode(&decoder);
    if (valid && shape_size(&decoder.result) < shape_size(from)) {
        valid = check_may_drop(&reshape->options);
    }
    if (!valid) {
        fault_prefix("cannot reshape %s to %s: ", SHAPE_TEXT(from), SHAPE_TEXT(&reshape->shape));
    }
    *result = reversed_if(reverse, &decoder.result);
    return valid;
}

/* Always through a new view: attaching a gradient to the result must leave the input alone. */
static Array *reshape_compose(const Composition *self) {
    NDShape shape;
    if (!find_shape(self->parameters, &self->shape, &shape)) {
        return NULL;
    }
    int64_t size = shape_size(&shape);
    Array *view =
        size < array_size(self->data)
            ? view_slice(reshape_exactly(self->data, &ND_SHAPE(array_size(self->data))), 0, 0, size)
            : view_through(self->data, &self->data->layout);
    return reshape_exactly(view, &shape);
}

SCHEMA(reshape_schema, NDReshapeOptions, Reshape, (.options = {ND_DEFAULTS(NDReshapeOptions)}),
       KEYWORD(Reshape, shape,
               "Extents, or codes: 0 keeps one, -1 is inferred, -2 keeps the rest, -3 merges two, "
               "and -4 splits one into the next two.",
               REQUIRED),
       KEYWORD(NDReshapeOptions, reverse, "Match the codes from the right."),
       KEYWORD(NDReshapeOptions, allow_fewer, "Let a smaller shape view the leading elements."));

COMPOSITE(
    reshape, "Reshape", "data",
    "The same elements in another shape: a view where the strides allow one, otherwise a copy.",
    .schema = &reshape_schema, .traits = GIVES_VIEW, EXAMPLE("x, (3, -1)", "x, ND_SHAPE(3, -1)"));

NDArray *(nd_reshape)(NDArray *data, NDShape shape, const NDReshapeOptions *options) {
    return operator_call(&reshape_operator, ND_LIST(data), options, &(Reshape){.shape = shape});
}
