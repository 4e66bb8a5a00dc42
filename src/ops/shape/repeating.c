/* Operators that repeat elements: broadcasts, tiles and padding. */
#include "dispatch/composite.h"
#include <inttypes.h>

typedef struct BroadcastAxis {
    NDOptions options;
    NDAxes axes;
    NDIntegers sizes;
} BroadcastAxis;

static NDArray *broadcast_axes_to(const Composition *self, const NDAxes *axes, NDIntegers sizes) {
    NDShape shape = self->shape;
    AxisSet listed = 0;
    if (!axes_resolve(axes, shape.ndim, &listed) || !integers_check("size", sizes, ND_MAX_AXES)) {
        return NULL;
    }
    if (sizes.count != (size_t)axes->count) {
        return REFUSE(ND_ERROR_ARGUMENT, "there are %d axes to broadcast, but %zu extents for them",
                      axes->count, sizes.count);
    }
    for (int item = 0; item < axes->count; item++) {
        shape.dims[(axes->axes[item] + shape.ndim) % shape.ndim] = sizes.values[item];
    }
    return broadcast_exactly(self->data, &shape);
}

static NDArray *broadcast_axis_compose(const Composition *self) {
    const BroadcastAxis *broadcast = self->parameters;
    return broadcast_axes_to(self, &broadcast->axes, broadcast->sizes);
}

PARAMETERS_SCHEMA(broadcast_axis_schema, NDOptions, BroadcastAxis,
                  KEYWORD("axis", AXES, BroadcastAxis, axes, "()", "Axes of extent 1."),
                  KEYWORD("size", INTEGERS, BroadcastAxis, sizes, "()", "Their new extents."));
COMPOSED_OPERATOR(broadcast_axis, "broadcast_axes", "data",
                  "Repeats the array along some axes of extent 1.",
                  .schema = &broadcast_axis_schema);

NDArray *(nd_broadcast_axis)(NDArray *data, NDAxes axes, NDIntegers sizes,
                             const NDOptions *options) {
    return operator_call(&broadcast_axis_operator, ND_LIST(data), options,
                         &(BroadcastAxis){.axes = axes, .sizes = sizes});
}

static NDArray *broadcast_like_compose(const Composition *self) {
    const NDBroadcastLikeOptions *options = self->parameters;
    const NDAxes *taken = &options->rhs_axes;
    NDShape other = nd_shape(self->inputs[1]);
    if (options->lhs_axes.count == 0 && taken->count == 0) {
        return broadcast_exactly(self->data, &other);
    }
    int64_t sizes[ND_MAX_AXES];
    for (int item = 0; item < taken->count && item < ND_MAX_AXES; item++) {
        int axis = 0;
        if (!axis_resolve(taken->axes[item], other.ndim, &axis)) {
            return NULL;
        }
        sizes[item] = other.dims[axis];
    }
    return broadcast_axes_to(self, &options->lhs_axes, (NDIntegers){(size_t)taken->count, sizes});
}

OPTIONS_SCHEMA(broadcast_like_schema, NDBroadcastLikeOptions,
               KEYWORD("lhs_axes", AXES, NDBroadcastLikeOptions, lhs_axes, "None",
                       "Repeat only along these axes."),
               KEYWORD("rhs_axes", AXES, NDBroadcastLikeOptions, rhs_axes, "None",
                       "The axes of rhs that give their extents."));
COMPOSED_OPERATOR(broadcast_like, "", "lhs rhs", "Repeats lhs to the shape of rhs.",
                  .schema = &broadcast_like_schema, .index_inputs = SECOND_INPUT);

NDArray *(nd_broadcast_like)(NDArray *lhs, NDArray *rhs, const NDBroadcastLikeOptions *options) {
    return operator_call(&broadcast_like_operator, ND_LIST(lhs, rhs), options, NULL);
}

/* Repeats each block of the axes from `first_in_block` on, which lengthens `axis`. */
static NDArray *repeat_blocks(NDArray *array, int axis, int first_in_block, int64_t count) {
    NDShape shape = nd_shape(array);
    NDShape blocks = ND_SHAPE(shape_product(&shape, 0, first_in_block), 1,
                              shape_product(&shape, first_in_block, shape.ndim));
    NDShape repeated = ND_SHAPE(blocks.dims[0], count, blocks.dims[2]);
    if (count < 0) {
        return REFUSE(ND_ERROR_ARGUMENT, "cannot repeat %" PRId64 " times", count);
    }
    if (count == 1 || !shape_check(&ND_SHAPE(shape.dims[axis], count))) {
        return array;
    }
    shape.dims[axis] *= count;
    return shape_check(&shape)
               ? reshape_exactly(broadcast_exactly(reshape_exactly(array, &blocks), &repeated),
                                 &shape)
               : NULL;
}

typedef struct Tiling {
    NDOptions options;
    NDIntegers reps;
} Tiling;

static NDArray *tile_compose(const Composition *self) {
    NDIntegers reps = ((const Tiling *)self->parameters)->reps;
    if (!integers_check("reps", reps, ND_MAX_AXES)) {
        return NULL;
    }
    NDArray *tiled = self->data;
    int ndim = self->shape.ndim;
    for (; ndim < (int)reps.count; ndim++) {
        tiled = view_with_new_axis(tiled, 0);
    }
    for (int item = (int)reps.count - 1; item >= 0; item--) {
        int axis = ndim - (int)reps.count + item;
        tiled = repeat_blocks(tiled, axis, axis, reps.values[item]);
    }
    return tiled;
}

PARAMETERS_SCHEMA(tile_schema, NDOptions, Tiling,
                  KEYWORD("reps", INTEGERS, Tiling, reps, REQUIRED,
                          "How many times, along each of the last axes."));
COMPOSED_OPERATOR(tile, "", "data", "Repeats the whole array.", .schema = &tile_schema);

NDArray *(nd_tile)(NDArray *data, NDIntegers reps, const NDOptions *options) {
    return operator_call(&tile_operator, ND_LIST(data), options, &(Tiling){.reps = reps});
}

typedef struct Repeat {
    NDRepeatOptions options;
    int64_t repeats;
} Repeat;

static NDArray *repeat_compose(const Composition *self) {
    const Repeat *repeat = self->parameters;
    Along along;
    return along_axis(self, repeat->options.axis, &along)
               ? repeat_blocks(along.data, along.axis, along.axis + 1, repeat->repeats)
               : NULL;
}

PARAMETERS_SCHEMA(repeat_schema, NDRepeatOptions, Repeat,
                  KEYWORD("repeats", INT64, Repeat, repeats, REQUIRED, "How many times."),
                  KEYWORD("axis", INT, Repeat, options.axis, "None",
                          "The axis to repeat along; by default the flattened array."));
COMPOSED_OPERATOR(repeat, "", "data", "Repeats each element.", .schema = &repeat_schema);

NDArray *(nd_repeat)(NDArray *data, int64_t repeats, const NDRepeatOptions *options) {
    return operator_call(&repeat_operator, ND_LIST(data), options, &(Repeat){.repeats = repeats});
}

typedef struct Pad {
    NDPadOptions options;
    NDIntegers widths;
} Pad;

static NDArray *border(NDArray *array, const NDPadOptions *options, int axis, int64_t width,
                       bool is_after) {
    NDShape shape = layout_of(array).shape;
    int64_t extent = shape.dims[axis];
    shape.dims[axis] = width;
    if (options->mode == ND_PAD_CONSTANT || width == 0) {
        return nd_full(shape, width > 0 ? options->constant_value : 0, .dtype = nd_dtype(array),
                       .ctx = nd_context(array));
    }
    if (extent <= (options->mode == ND_PAD_REFLECT ? width : 0)) {
        return REFUSE(ND_ERROR_SHAPE,
                      "axis %d has %" PRId64 " elements, too few to pad by %" PRId64
                      " in that mode",
                      axis, extent, width);
    }
    if (options->mode == ND_PAD_EDGE) {
        return broadcast_exactly(view_slice(array, axis, is_after ? extent - 1 : 0, 1), &shape);
    }
    return view_reversed(view_slice(array, axis, is_after ? extent - 1 - width : 1, width), axis);
}

static NDArray *pad_compose(const Composition *self) {
    const Pad *pad = self->parameters;
    if (!integers_check("pad_width", pad->widths, (size_t)2 * ND_MAX_AXES)) {
        return NULL;
    }
    if (pad->widths.count != 2 * (size_t)self->shape.ndim) {
        return REFUSE(ND_ERROR_ARGUMENT, "shape %s needs %d numbers in pad_width, not %zu",
                      SHAPE_TEXT(&self->shape), 2 * self->shape.ndim, pad->widths.count);
    }
    NDArray *padded = self->data;
    const int64_t *widths = pad->widths.values;
    for (int axis = 0; axis < self->shape.ndim; axis++, widths += 2) {
        if (widths[0] < 0 || widths[1] < 0) {
            return REFUSE(ND_ERROR_ARGUMENT, "the widths of axis %d cannot be negative", axis);
        }
        if (widths[0] > 0 || widths[1] > 0) {
            NDArray *before = border(padded, &pad->options, axis, widths[0], false);
            NDArray *after = border(padded, &pad->options, axis, widths[1], true);
            padded = nd_concat(ND_LIST(before, padded, after), axis);
        }
    }
    return padded;
}

PARAMETERS_SCHEMA(pad_schema, NDPadOptions, Pad,
                  CHOICE_KEYWORD("mode", "constant edge reflect", Pad, options.mode, "'constant'",
                                 "What the new elements are."),
                  KEYWORD("pad_width", INTEGERS, Pad, widths, REQUIRED,
                          "For each axis, how many go before and how many after."),
                  KEYWORD("constant_value", DOUBLE, Pad, options.constant_value, "0",
                          "The value in mode 'constant'."));
COMPOSED_OPERATOR(pad, "Pad", "data", "Adds elements at both ends of each axis.",
                  .schema = &pad_schema);

NDArray *(nd_pad)(NDArray *data, NDIntegers pad_width, const NDPadOptions *options) {
    return operator_call(&pad_operator, ND_LIST(data), options, &(Pad){.widths = pad_width});
}

const Operator *const repeating_operators[] = {&broadcast_axis_operator,
                                               &broadcast_like_operator,
                                               &tile_operator,
                                               &repeat_operator,
                                               &pad_operator,
                                               NULL};
