/* Moving elements round. */
#include "ops/shape/shape.h"

typedef struct Roll {
    NDRollOptions options;
    NDIntegers shift;
} Roll;

static Array *roll_along(Array *array, int axis, int64_t shift) {
    int64_t extent = layout_of(array).shape.dims[axis];
    int64_t moved = extent > 0 ? (shift % extent + extent) % extent : 0;
    return op_concat(INPUTS(view_slice(array, axis, extent - moved, moved),
                            view_slice(array, axis, 0, extent - moved)),
                     axis);
}

static Array *roll_compose(const Composition *self) {
    const Roll *roll = self->parameters;
    NDAxes axes =
        roll->options.axis != ND_NO_AXIS ? ND_AXES(roll->options.axis) : roll->options.axes;
    if (!integers_check("shift", roll->shift, ND_MAX_AXES)) {
        return NULL;
    }
    if (axes.count < 0 || axes.count > ND_MAX_AXES ||
        (roll->options.axis != ND_NO_AXIS && roll->options.axes.count != 0) ||
        (roll->shift.count != 1 && (axes.count == 0 || roll->shift.count != (size_t)axes.count))) {
        return REFUSE(ND_ERROR_ARGUMENT, "give one shift, or one for each of a list of axes");
    }
    if (axes.count == 0) {
        Array *flat = reshape_exactly(self->data, &ND_SHAPE(shape_size(&self->shape)));
        return reshape_exactly(roll_along(flat, 0, roll->shift.values[0]), &self->shape);
    }
    Array *result = self->data;
    for (int item = 0; item < axes.count; item++) {
        int axis = 0;
        if (!axis_resolve(axes.axes[item], self->shape.ndim, &axis)) {
            return NULL;
        }
        result = roll_along(result, axis, roll->shift.values[roll->shift.count > 1 ? item : 0]);
    }
    return result;
}

PARAMETERS_SCHEMA(roll_schema, NDRollOptions, Roll,
                  KEYWORD(Roll, shift, "How far, for all the axes or for each.", REQUIRED),
                  KEYWORD(NDRollOptions, axes,
                          "The axes to move along; by default the flattened array.",
                          NAMED("axis")));
COMPOSITE(roll, "", "a", "Moves the elements on. Those that leave at the end come in at the start.",
          .schema = &roll_schema, EXAMPLE("x, 1, axis=1", "x, ND_INTEGERS(1), .axis = 1"));

NDArray *(nd_roll)(NDArray *a, NDIntegers shift, const NDRollOptions *options) {
    return operator_call(&roll_operator, ND_LIST(a), options, &(Roll){.shift = shift});
}
