/* Creating, copying and rearranging arrays, for formulas (see dispatch/composite.h). */
#ifndef OPS_SHAPE_SHAPE_H
#define OPS_SHAPE_SHAPE_H

#include "dispatch/invoke.h"

#define CTX_KEYWORD(Options) KEYWORD(Options, ctx, "Where the result lives.")
#define DTYPE_KEYWORD(Options) KEYWORD(Options, dtype, "The element type.", DTYPE)
#define PLACE_KEYWORDS(Options) CTX_KEYWORD(Options), DTYPE_KEYWORD(Options)

/* For an operator whose one parameter is an axis. */
typedef struct AxisParameters {
    NDOptions options;
    int axis;
} AxisParameters;

Array *op_full(NDShape shape, Number value, NDDType dtype, NDContext ctx);

static inline Array *op_zeros(NDShape shape, NDDType dtype, NDContext ctx) {
    return op_full(shape, 0, dtype, ctx);
}

static inline Array *op_full_like(const Array *model, Number value) {
    return model != NULL
               ? op_full(*array_shape(model), value, array_dtype(model), context_of(model))
               : NULL;
}

Array *op_array(const double *values, NDShape shape, NDDType dtype, NDContext ctx);

/* 0, 1, 2 and so on, up to but not including `count`. */
Array *op_arange(int64_t count, NDDType dtype, NDContext ctx);

/* The same as int64 along one axis, in a shape that broadcasts against the given one. */
Array *counting_along(const NDShape *shape, int axis, NDContext ctx);

/* The shape of a vector that lies along one axis, and broadcasts against the given shape. */
static inline NDShape line_along(const NDShape *shape, int axis) {
    return (NDShape){shape->ndim - axis, {shape->dims[axis], 1, 1, 1, 1, 1, 1, 1}};
}

/* Fails unless the dtype holds every position below `extent` exactly. */
bool check_positions_fit(NDDType dtype, int64_t extent);

bool op_assign(Array *target, Array *value);
Array *op_transpose(Array *array, NDAxes axes);
Array *op_squeeze(Array *array, int axis);

/* nd_broadcast_to without special codes. */
Array *broadcast_exactly(Array *array, const NDShape *shape);

Array *op_concat(Inputs arrays, int axis);
Array *op_stack(Inputs arrays, int axis);

#endif
