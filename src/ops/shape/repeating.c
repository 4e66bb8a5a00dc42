/* Operators that repeat elements: broadcasts, tiles and padding. */
#include "ops/shape/shape.h"
#include <inttypes.h>

typedef struct BroadcastAxis {
    NDOptions options;
    NDAxes axes;
    NDIntegers sizes;
} BroadcastAxis;

static Array *broadcast_axes_to(const Composition *self, const NDAxes *axes, NDIntegers sizes) {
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

static Array *broadcast_axis_compose(const Composition *self) {
    const BroadcastAxis *broadcast = self->parameters;
    return broadcast_axes_to(self, &broadcast->axes, broadcast->sizes);
}

PARAMETERS_SCHEMA(broadcast_axis_schema, NDOptions, BroadcastAxis,
                  KEYWORD(BroadcastAxis, axes, "Axes of extent 1.", NAMED("axis"), IMPLIES("()")),
                  KEYWORD(BroadcastAxis, sizes, "Their new extents.", NAMED("size")));
COMPOSITE(broadcast_axis, "broadcast_axes", "data",
          "Repeats the array along some axes of extent 1.", .schema = &broadcast_axis_schema,
          EXAMPLE("x[:1], axis=0, size=2",
                  "nd_index(x, ND_RANGE(0, 1)), ND_AXES(0), ND_INTEGERS(2)"));

NDArray *(nd_broadcast_axis)(NDArray *data, NDAxes axes, NDIntegers sizes,
                             const NDOptions *options) {
    return operator_call(&broadcast_axis_operator, ND_LIST(data), options,
                         &(BroadcastAxis){.axes = axes, .sizes = sizes});
}

static Array *broadcast_like_compose(const Composition *self) {
    const NDBroadcastLikeOptions *options = self->parameters;
    const NDAxes *taken = &options->rhs_axes;
    NDShape other = shape_of(self->inputs[1]);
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
               KEYWORD(NDBroadcastLikeOptions, lhs_axes, "Repeat only along these axes."),
               KEYWORD(NDBroadcastLikeOptions, rhs_axes,
                       "The axes of rhs that give their extents."));
COMPOSITE(broadcast_like, "", "lhs rhs", "Repeats lhs to the shape of rhs.",
          .schema = &broadcast_like_schema, ROLES(ND_ROLE_VALUE, ND_ROLE_SHAPE),
          EXAMPLE("x[:1], x", "nd_index(x, ND_RANGE(0, 1)), x"));
PUBLIC_BINARY(broadcast_like, NDBroadcastLikeOptions)

/* Repeats each block of the axes from `first_in_block` on, which lengthens `axis`. */
static Array *repeat_blocks(Array *array, int axis, int first_in_block, int64_t count) {
    NDShape shape = shape_of(array);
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

static Array *tile_compose(const Composition *self) {
    NDIntegers reps = ((const Tiling *)self->parameters)->reps;
    if (!integers_check("reps", reps, ND_MAX_AXES)) {
        return NULL;
    }
    Array *tiled = self->data;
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
                  KEYWORD(Tiling, reps, "How many times, along each of the last axes.", REQUIRED));
COMPOSITE(tile, "", "data", "Repeats the whole array.", .schema = &tile_schema,
          EXAMPLE("x, reps=(1, 2)", "x, ND_INTEGERS(1, 2)"));

NDArray *(nd_tile)(NDArray *data, NDIntegers reps, const NDOptions *options) {
    return operator_call(&tile_operator, ND_LIST(data), options, &(Tiling){.reps = reps});
}

typedef struct Repeat {
    NDRepeatOptions options;
    int64_t repeats;
} Repeat;

static Array *repeat_compose(const Composition *self) {
    const Repeat *repeat = self->parameters;
    Along along;
    return along_axis(self, repeat->options.axis, &along)
               ? repeat_blocks(along.data, along.axis, along.axis + 1, repeat->repeats)
               : NULL;
}

PARAMETERS_SCHEMA(repeat_schema, NDRepeatOptions, Repeat,
                  KEYWORD(Repeat, repeats, "How many times.", REQUIRED),
                  KEYWORD(NDRepeatOptions, axis,
                          "The axis to repeat along; by default the flattened array."));
COMPOSITE(repeat, "", "data", "Repeats each element.", .schema = &repeat_schema,
          EXAMPLE("x, repeats=2, axis=1", "x, 2, .axis = 1"));

NDArray *(nd_repeat)(NDArray *data, int64_t repeats, const NDRepeatOptions *options) {
    return operator_call(&repeat_operator, ND_LIST(data), options, &(Repeat){.repeats = repeats});
}

typedef struct Pad {
    NDPadOptions options;
    NDIntegers widths;
} Pad;

static Array *border(Array *array, const NDPadOptions *options, int axis, int64_t width,
                     bool is_after) {
    NDShape shape = layout_of(array).shape;
    int64_t extent = shape.dims[axis];
    shape.dims[axis] = width;
    if (options->mode == ND_PAD_CONSTANT || width == 0) {
        return op_full(shape, width > 0 ? options->constant_value : 0, dtype_of(array),
                       context_of(array));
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

static Array *pad_compose(const Composition *self) {
    const Pad *pad = self->parameters;
    if (!integers_check("pad_width", pad->widths, (size_t)2 * ND_MAX_AXES)) {
        return NULL;
    }
    if (pad->widths.count != 2 * (size_t)self->shape.ndim) {
        return REFUSE(ND_ERROR_ARGUMENT, "shape %s needs %d numbers in pad_width, not %zu",
                      SHAPE_TEXT(&self->shape), 2 * self->shape.ndim, pad->widths.count);
    }
    Array *padded = self->data;
    const int64_t *widths = pad->widths.values;
    for (int axis = 0; axis < self->shape.ndim; axis++, widths += 2) {
        if (widths[0] < 0 || widths[1] < 0) {
            return REFUSE(ND_ERROR_ARGUMENT, "the widths of axis %d cannot be negative", axis);
        }
        if (widths[0] > 0 || widths[1] > 0) {
            Array *before = border(padded, &pad->options, axis, widths[0], false);
            Array *after = border(padded, &pad->options, axis, widths[1], true);
            padded = op_concat(INPUTS(before, padded, after), axis);
        }
    }
    return padded;
}

PARAMETERS_SCHEMA(pad_schema, NDPadOptions, Pad,
                  KEYWORD(NDPadOptions, mode, "What the new elements are.",
                          CHOICES("constant edge reflect")),
                  KEYWORD(Pad, widths, "For each axis, how many go before and how many after.",
                          NAMED("pad_width"), REQUIRED),
                  KEYWORD(NDPadOptions, constant_value, "The value in mode 'constant'."));
COMPOSITE(pad, "Pad", "data", "Adds elements at both ends of each axis.", .schema = &pad_schema,
          EXAMPLE("x, mode='edge', pad_width=(0, 0, 1, 1)",
                  "x, ND_INTEGERS(0, 0, 1, 1), .mode = ND_PAD_EDGE"));

NDArray *(nd_pad)(NDArray *data, NDIntegers pad_width, const NDPadOptions *options) {
    return operator_call(&pad_operator, ND_LIST(data), options, &(Pad){.widths = pad_width});
}
