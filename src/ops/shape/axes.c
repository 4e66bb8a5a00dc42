/* Operators that add, remove and reorder axes. */
#include "ops/shape/shape.h"
#include <inttypes.h>

static Array *flatten_compose(const Composition *self) {
    const NDShape *shape = &self->shape;
    return reshape_exactly(self->data, &ND_SHAPE(shape->ndim > 0 ? shape->dims[0] : 1,
                                                 shape_product(shape, 1, shape->ndim)));
}

COMPOSITE(flatten, "Flatten", "data", "Two axes: the first, and all the rest.");
PUBLIC_UNARY(flatten, NDOptions)

static Array *expand_dims_compose(const Composition *self) {
    return view_with_new_axis(self->data, ((const AxisParameters *)self->parameters)->axis);
}

PARAMETERS_SCHEMA(expand_schema, NDOptions, AxisParameters,
                  KEYWORD(AxisParameters, axis, "Its place in the result.", REQUIRED));
COMPOSITE(expand_dims, "", "data", "Inserts an axis of extent 1.", .schema = &expand_schema,
          EXAMPLE("x, axis=0", "x, 0"));

NDArray *(nd_expand_dims)(NDArray *data, int axis, const NDOptions *options) {
    return operator_call(&expand_dims_operator, ND_LIST(data), options,
                         &(AxisParameters){.axis = axis});
}

static Array *squeeze_compose(const Composition *self) {
    const NDSqueezeOptions *options = self->parameters;
    AxisSet listed = 0;
    if (!axes_choose(options->axis, &options->axes, self->shape.ndim, &listed)) {
        return NULL;
    }
    NDShape result = {0};
    for (int axis = 0; axis < self->shape.ndim; axis++) {
        int64_t extent = self->shape.dims[axis];
        if (axis_set_has(listed, axis) && extent != 1) {
            return REFUSE(ND_ERROR_SHAPE, "axis %d of shape %s does not have extent 1", axis,
                          SHAPE_TEXT(&self->shape));
        }
        if (listed != 0 ? !axis_set_has(listed, axis) : extent != 1) {
            shape_append(&result, extent);
        }
    }
    return reshape_exactly(self->data,
                           result.ndim > 0 || self->shape.ndim == 0 ? &result : &ND_SHAPE(1));
}

OPTIONS_SCHEMA(squeeze_schema, NDSqueezeOptions,
               KEYWORD(NDSqueezeOptions, axes, "The axes to remove; by default all of extent 1.",
                       NAMED("axis")));
COMPOSITE(squeeze, "", "data", "Removes axes of extent 1. A single element keeps shape (1,).",
          .schema = &squeeze_schema,
          EXAMPLE("x[:1], axis=0", "nd_index(x, ND_RANGE(0, 1)), .axis = 0"));

Array *op_squeeze(Array *array, int axis) {
    return op_apply(&squeeze_operator, INPUTS(array), &(NDSqueezeOptions){.axis = axis});
}

PUBLIC_UNARY(squeeze, NDSqueezeOptions)

static bool resolve_axis_range(int begin, int end, const NDShape *shape, Range *range) {
    range->first = begin < 0 ? (int64_t)begin + shape->ndim : begin;
    range->end = end < 0 ? (int64_t)end + shape->ndim : end;
    range->end = end == ND_NO_AXIS ? shape->ndim : range->end;
    return (range->first >= 0 && range->first <= range->end && range->end <= shape->ndim) ||
           FAIL(ND_ERROR_SHAPE, "axes %" PRId64 " up to %" PRId64 " are not a range in shape %s",
                range->first, range->end, SHAPE_TEXT(shape));
}

static Array *reshape_like_compose(const Composition *self) {
    const NDReshapeLikeOptions *options = self->parameters;
    NDShape other = shape_of(self->inputs[1]);
    Range replaced;
    Range taken;
    NDShape middle = {0};
    NDShape result;
    if (!resolve_axis_range(options->lhs_begin, options->lhs_end, &self->shape, &replaced) ||
        !resolve_axis_range(options->rhs_begin, options->rhs_end, &other, &taken) ||
        !shape_extend(&middle, &other, (int)taken.first, (int)taken.end) ||
        !shape_splice(&self->shape, (int)replaced.first, (int)replaced.end, &middle, &result)) {
        return NULL;
    }
    if (shape_size(&result) != shape_size(&self->shape)) {
        return REFUSE(ND_ERROR_SHAPE, "cannot reshape %s to %s: the sizes differ",
                      SHAPE_TEXT(&self->shape), SHAPE_TEXT(&result));
    }
    return reshape_exactly(self->data, &result);
}

OPTIONS_SCHEMA(reshape_like_schema, NDReshapeLikeOptions,
               KEYWORD(NDReshapeLikeOptions, lhs_begin, "The first axis of lhs to replace."),
               KEYWORD(NDReshapeLikeOptions, lhs_end, "The axis after the last."),
               KEYWORD(NDReshapeLikeOptions, rhs_begin, "The first axis of rhs to take."),
               KEYWORD(NDReshapeLikeOptions, rhs_end, "The axis after the last."));
COMPOSITE(reshape_like, "", "lhs rhs", "The elements of lhs in the shape of rhs.",
          .schema = &reshape_like_schema, ROLES(ND_ROLE_VALUE, ND_ROLE_SHAPE),
          EXAMPLE("x, x.T", "x, nd_transpose(x)"));
PUBLIC_BINARY(reshape_like, NDReshapeLikeOptions)

typedef struct Swap {
    NDOptions options;
    int first;
    int second;
} Swap;

static Array *swapaxes_compose(const Composition *self) {
    const Swap *swap = self->parameters;
    int first = 0;
    int second = 0;
    if (!axis_resolve(swap->first, self->shape.ndim, &first) ||
        !axis_resolve(swap->second, self->shape.ndim, &second)) {
        return NULL;
    }
    NDAxes order = {self->shape.ndim, {0, 1, 2, 3, 4, 5, 6, 7}};
    order.axes[first] = second;
    order.axes[second] = first;
    return op_transpose(self->data, order);
}

PARAMETERS_SCHEMA(swap_schema, NDOptions, Swap, KEYWORD(Swap, first, "One axis.", NAMED("dim1")),
                  KEYWORD(Swap, second, "The other.", NAMED("dim2")));
COMPOSITE(swapaxes, "SwapAxis", "data", "Exchanges two axes.", .schema = &swap_schema,
          EXAMPLE("x, 0, 1", "x, 0, 1"));

NDArray *(nd_swapaxes)(NDArray *data, int dim1, int dim2, const NDOptions *options) {
    return operator_call(&swapaxes_operator, ND_LIST(data), options,
                         &(Swap){.first = dim1, .second = dim2});
}

typedef struct Move {
    NDOptions options;
    NDAxes source;
    NDAxes destination;
} Move;

static Array *moveaxis_compose(const Composition *self) {
    const Move *move = self->parameters;
    int ndim = self->shape.ndim;
    AxisSet moved = 0;
    AxisSet filled = 0;
    if (!axes_resolve(&move->source, ndim, &moved) ||
        !axes_resolve(&move->destination, ndim, &filled)) {
        return NULL;
    }
    if (move->source.count != move->destination.count) {
        return REFUSE(ND_ERROR_ARGUMENT, "source lists %d axes, but destination lists %d",
                      move->source.count, move->destination.count);
    }
    NDAxes order = {ndim, {0}};
    for (int item = 0; item < move->source.count; item++) {
        order.axes[(move->destination.axes[item] + ndim) % ndim] = move->source.axes[item];
    }
    for (int place = 0, staying = 0; place < ndim; place++) {
        while (axis_set_has(moved, staying)) {
            staying++;
        }
        order.axes[place] = axis_set_has(filled, place) ? order.axes[place] : staying++;
    }
    return op_transpose(self->data, order);
}

PARAMETERS_SCHEMA(move_schema, NDOptions, Move,
                  KEYWORD(Move, source, "The axes to move.", REQUIRED),
                  KEYWORD(Move, destination, "Their new places.", REQUIRED));
COMPOSITE(moveaxis, "", "tensor", "Moves axes to new places; the others keep their order.",
          .schema = &move_schema, EXAMPLE("x, 0, -1", "x, ND_AXES(0), ND_AXES(-1)"));

NDArray *(nd_moveaxis)(NDArray *data, NDAxes source, NDAxes destination, const NDOptions *options) {
    return operator_call(&moveaxis_operator, ND_LIST(data), options,
                         &(Move){.source = source, .destination = destination});
}

typedef struct Blocks {
    NDOptions options;
    int64_t size;
} Blocks;

PARAMETERS_SCHEMA(blocks_schema, NDOptions, Blocks,
                  KEYWORD(Blocks, size, "The side of a block.", NAMED("block_size"), REQUIRED));

static bool check_blocks(const Composition *self, int64_t size, bool is_to_space) {
    const int64_t *dims = self->shape.dims;
    bool fits =
        self->shape.ndim == 4 && size > 0 && size <= INT32_MAX &&
        (is_to_space ? dims[1] % (size * size) == 0 : dims[2] % size == 0 && dims[3] % size == 0);
    return fits ||
           FAIL(ND_ERROR_SHAPE,
                "shape %s is not (batch, channels, height, width) in whole blocks of side %" PRId64,
                SHAPE_TEXT(&self->shape), size);
}

static Array *regroup(Array *data, NDShape split, const int *order, NDShape result) {
    return shape_check(&split)
               ? reshape_exactly(view_permuted(reshape_exactly(data, &split), order), &result)
               : NULL;
}

static Array *depth_to_space_compose(const Composition *self) {
    int64_t side = ((const Blocks *)self->parameters)->size;
    if (!check_blocks(self, side, true)) {
        return NULL;
    }
    const int64_t *dims = self->shape.dims;
    int64_t channels = dims[1] / side / side;
    return regroup(self->data, ND_SHAPE(dims[0], side, side, channels, dims[2], dims[3]),
                   (const int[]){0, 3, 4, 1, 5, 2},
                   ND_SHAPE(dims[0], channels, dims[2] * side, dims[3] * side));
}

static Array *space_to_depth_compose(const Composition *self) {
    int64_t side = ((const Blocks *)self->parameters)->size;
    if (!check_blocks(self, side, false)) {
        return NULL;
    }
    const int64_t *dims = self->shape.dims;
    int64_t height = dims[2] / side;
    int64_t width = dims[3] / side;
    return regroup(self->data, ND_SHAPE(dims[0], dims[1], height, side, width, side),
                   (const int[]){0, 3, 5, 1, 2, 4},
                   ND_SHAPE(dims[0], dims[1] * side * side, height, width));
}

COMPOSITE(depth_to_space, "", "data", "Moves channels into square blocks of pixels.",
          .schema = &blocks_schema,
          EXAMPLE("nd.ones((1, 4, 1, 1)), 2", "nd_ones(ND_SHAPE(1, 4, 1, 1)), 2"));
COMPOSITE(space_to_depth, "", "data", "Moves square blocks of pixels into channels.",
          .schema = &blocks_schema,
          EXAMPLE("nd.ones((1, 1, 2, 2)), 2", "nd_ones(ND_SHAPE(1, 1, 2, 2)), 2"));

NDArray *(nd_depth_to_space)(NDArray *data, int64_t block_size, const NDOptions *options) {
    return operator_call(&depth_to_space_operator, ND_LIST(data), options,
                         &(Blocks){.size = block_size});
}

NDArray *(nd_space_to_depth)(NDArray *data, int64_t block_size, const NDOptions *options) {
    return operator_call(&space_to_depth_operator, ND_LIST(data), options,
                         &(Blocks){.size = block_size});
}
