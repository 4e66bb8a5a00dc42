/* Operators that take indices. */
#include "ops/index/index.h"

#define MODE_KEYWORD(Options)                                                                      \
    KEYWORD(                                                                                       \
        Options, mode,                                                                             \
        "What an index out of range does. 'check' fails, but counts a negative one from the end.", \
        CHOICES("clip wrap raise check"))

static IndexMode kernel_mode(NDIndexMode mode) {
    static const IndexMode modes[] = {INDEX_CLIP, INDEX_WRAP, INDEX_RAISE, INDEX_PYTHON};
    return modes[mode];
}

/* As MXNet does, a single element gets shape (1,). */
static Array *reshape_result(Array *array, const NDShape *shape) {
    return reshape_exactly(array, shape->ndim > 0 ? shape : &ND_SHAPE(1));
}

static Array *as_one_row(Array *array) {
    return reshape_exactly(array, &ND_SHAPE(1, size_of(array), 1));
}

static Array *take_compose(const Composition *self) {
    const NDTakeOptions *options = self->parameters;
    NDShape indices = shape_of(self->inputs[1]);
    NDShape result;
    int axis = 0;
    if (!axis_resolve(options->axis, self->shape.ndim, &axis) ||
        !shape_splice(&self->shape, axis, axis + 1, &indices, &result)) {
        return NULL;
    }
    Array *positions =
        resolve_indices(self->inputs[1], self->shape.dims[axis], kernel_mode(options->mode));
    return reshape_result(gather(reshape_around(self->data, axis), as_one_row(positions)), &result);
}

OPTIONS_SCHEMA(take_schema, NDTakeOptions, KEYWORD(NDTakeOptions, axis, "The axis to take from."),
               MODE_KEYWORD(NDTakeOptions));
COMPOSITE(take, "", "a indices",
          "The slices at these indices, whose shape takes the place of the axis.",
          .schema = &take_schema, ROLES(ND_ROLE_VALUE, ND_ROLE_INDEX),
          EXAMPLE("x, i, axis=1", "x, i, .axis = 1"));

Array *op_take(Array *data, Array *indices, int axis, NDIndexMode mode) {
    return op_apply(&take_operator, INPUTS(data, indices),
                    &(NDTakeOptions){.axis = axis, .mode = mode});
}

PUBLIC_BINARY(take, NDTakeOptions)

/* `shape` is that of the data, but for the axis. */
static Array *gather_along(const Composition *self, const NDShape *shape, int axis,
                           IndexMode mode) {
    Array *positions = resolve_indices(self->inputs[1], self->shape.dims[axis], mode);
    NDShape around = shape_around(shape, axis);
    return gather(reshape_around(self->data, axis), reshape_exactly(positions, &around));
}

static Array *pick_compose(const Composition *self) {
    const NDPickOptions *options = self->parameters;
    int axis = 0;
    if (!axis_resolve(options->axis, self->shape.ndim, &axis)) {
        return NULL;
    }
    NDShape given = shape_of(self->inputs[1]);
    NDShape without = shape_without_axis(&self->shape, axis);
    NDShape kept = self->shape;
    kept.dims[axis] = 1;
    if (!shape_equal(&given, &without) && !shape_equal(&given, &kept)) {
        return REFUSE(ND_ERROR_SHAPE, "data of shape %s needs an index of shape %s, not %s",
                      SHAPE_TEXT(&self->shape), SHAPE_TEXT(&without), SHAPE_TEXT(&given));
    }
    return reshape_result(gather_along(self, &kept, axis, kernel_mode(options->mode)),
                          options->keepdims ? &kept : &without);
}

OPTIONS_SCHEMA(pick_schema, NDPickOptions, KEYWORD(NDPickOptions, axis, "The axis to pick along."),
               KEYWORD(NDPickOptions, keepdims, "Keep that axis, with extent 1."),
               MODE_KEYWORD(NDPickOptions));
COMPOSITE(
    pick, "", "data index",
    "One element along the axis for each index, which has the data's shape without that axis.",
    .schema = &pick_schema, ROLES(ND_ROLE_VALUE, ND_ROLE_INDEX), EXAMPLE("x, i", "x, i"));
PUBLIC_BINARY(pick, NDPickOptions)

static Array *take_along_axis_compose(const Composition *self) {
    int axis = 0;
    if (!axis_resolve(((const AxisParameters *)self->parameters)->axis, self->shape.ndim, &axis)) {
        return NULL;
    }
    NDShape given = shape_of(self->inputs[1]);
    NDShape expected = self->shape;
    expected.dims[axis] = given.dims[axis];
    if (!shape_equal(&given, &expected)) {
        return REFUSE(ND_ERROR_SHAPE,
                      "data of shape %s and indices of shape %s may differ only along axis %d",
                      SHAPE_TEXT(&self->shape), SHAPE_TEXT(&given), axis);
    }
    return reshape_exactly(gather_along(self, &given, axis, INDEX_PYTHON), &given);
}

PARAMETERS_SCHEMA(along_schema, NDOptions, AxisParameters,
                  KEYWORD(AxisParameters, axis, "The axis to take along.", REQUIRED));
COMPOSITE(take_along_axis, "", "data indices",
          "The elements at these indices along an axis. The indices have the data's shape "
          "but for that axis.",
          .schema = &along_schema, ROLES(ND_ROLE_VALUE, ND_ROLE_INDEX),
          EXAMPLE("x, x.argsort(), axis=1", "x, nd_argsort(x), 1"));

NDArray *(nd_take_along_axis)(NDArray *data, NDArray *indices, int axis, const NDOptions *options) {
    return operator_call(&take_along_axis_operator, ND_LIST(data, indices), options,
                         &(AxisParameters){.axis = axis});
}

typedef struct OneHot {
    NDOneHotOptions options;
    int64_t depth;
} OneHot;

static Array *one_hot_compose(const Composition *self) {
    const OneHot *hot = self->parameters;
    NDShape result = self->shape;
    NDShape column = self->shape;
    if (!shape_append(&result, hot->depth) || !shape_check(&result) || !shape_append(&column, 1)) {
        return NULL;
    }
    Array *indices = reshape_exactly(whole_numbers(self->data), &column);
    Array *is_on = op_equal(indices, counting_along(&result, result.ndim - 1, self->ctx));
    NDDType dtype = chosen_dtype(self, hot->options.dtype, ND_FLOAT32);
    Array *on = op_full(ND_SHAPE_0D, hot->options.on_value, dtype, self->ctx);
    return choose(is_on, on, op_scalar(hot->options.off_value));
}

PARAMETERS_SCHEMA(one_hot_schema, NDOneHotOptions, OneHot,
                  KEYWORD(OneHot, depth, "The extent of the new axis.", REQUIRED),
                  KEYWORD(NDOneHotOptions, on_value, "The value at each index."),
                  KEYWORD(NDOneHotOptions, off_value, "The value elsewhere."),
                  KEYWORD(NDOneHotOptions, dtype, "The result's dtype.", DTYPE,
                          IMPLIES("'float32'")));
COMPOSITE(one_hot, "", "indices",
          "Appends an axis that is on at each index. An index out of range is on nowhere.",
          .schema = &one_hot_schema, ROLES(ND_ROLE_INDEX), EXAMPLE("i, depth=3", "i, 3"));

NDArray *(nd_one_hot)(NDArray *indices, int64_t depth, const NDOneHotOptions *options) {
    return operator_call(&one_hot_operator, ND_LIST(indices), options, &(OneHot){.depth = depth});
}

static bool check_coordinates(const NDShape *coordinates, const NDShape *shape, int fewest) {
    return (coordinates->ndim > 0 && coordinates->dims[0] >= fewest &&
            coordinates->dims[0] <= shape->ndim) ||
           FAIL(ND_ERROR_SHAPE,
                "the first axis of indices of shape %s does not run over the axes of shape %s",
                SHAPE_TEXT(coordinates), SHAPE_TEXT(shape));
}

/* Row-major numbers within the leading axes of the shape, as one row. */
static Array *ravel(Array *coordinates, const NDShape *shape, IndexMode mode) {
    Array *numbers = op_scalar(0);
    for (int axis = 0; axis < shape_of(coordinates).dims[0]; axis++) {
        Array *positions =
            resolve_indices(view_slice(coordinates, 0, axis, 1), shape->dims[axis], mode);
        numbers =
            axis == 0 ? positions : op_add(times(numbers, (double)shape->dims[axis]), positions);
    }
    return as_one_row(numbers);
}

/* The shape as (1, the axes that coordinates choose in, the rest), and that of what they choose. */
static bool plan_coordinates(Array *indices, const NDShape *shape, NDShape *rows, NDShape *chosen) {
    NDShape coordinates = shape_of(indices);
    if (!shape_check(shape) || !check_coordinates(&coordinates, shape, 1)) {
        return false;
    }
    int used = (int)coordinates.dims[0];
    NDShape points = shape_without_axis(&coordinates, 0);
    *rows = ND_SHAPE(1, shape_product(shape, 0, used), shape_product(shape, used, shape->ndim));
    return shape_splice(shape, 0, used, &points, chosen);
}

static Array *gather_nd_compose(const Composition *self) {
    NDShape rows;
    NDShape chosen;
    if (!plan_coordinates(self->inputs[1], &self->shape, &rows, &chosen)) {
        return NULL;
    }
    Array *positions = ravel(self->inputs[1], &self->shape, INDEX_PYTHON);
    return reshape_result(gather(reshape_exactly(self->data, &rows), positions), &chosen);
}

COMPOSITE(gather_nd, "", "data indices",
          "data[indices[0], indices[1], ...]: the first axis of the indices runs over coordinates.",
          ROLES(ND_ROLE_VALUE, ND_ROLE_INDEX),
          EXAMPLE("x, nd.stack(i, i)", "x, nd_stack(ND_LIST(i, i), 0)"));
PUBLIC_BINARY(gather_nd, NDOptions)

typedef struct Shaped {
    NDOptions options;
    NDShape shape;
} Shaped;

PARAMETERS_SCHEMA(shaped_schema, NDOptions, Shaped,
                  KEYWORD(Shaped, shape, "The shape that the coordinates lie in.", REQUIRED));

static Array *scatter_nd_compose(const Composition *self) {
    const NDShape *shape = &((const Shaped *)self->parameters)->shape;
    NDShape rows;
    NDShape chosen;
    if (!plan_coordinates(self->inputs[1], shape, &rows, &chosen)) {
        return NULL;
    }
    if (!shape_equal(&self->shape, &chosen) && (chosen.ndim > 0 || shape_size(&self->shape) != 1)) {
        return REFUSE(ND_ERROR_SHAPE, "the indices choose shape %s, but the data has %s",
                      SHAPE_TEXT(&chosen), SHAPE_TEXT(&self->shape));
    }
    Array *positions = ravel(self->inputs[1], shape, INDEX_PYTHON);
    Array *values = reshape_exactly(self->data, &ND_SHAPE(1, size_of(positions), rows.dims[2]));
    Array *zeros = op_zeros(rows, self->dtype, self->ctx);
    return reshape_exactly(scatter(zeros, positions, values, false, NULL), shape);
}

COMPOSITE(scatter_nd, "", "data indices",
          "Zeros of the shape, with the data at these coordinates. The last of duplicates wins.",
          .schema = &shaped_schema, ROLES(ND_ROLE_VALUE, ND_ROLE_INDEX),
          EXAMPLE("i + 5, nd.stack(i, i), shape=(2, 2)",
                  "nd_add(i, nd_scalar(5)), nd_stack(ND_LIST(i, i), 0), ND_SHAPE(2, 2)"));

NDArray *(nd_scatter_nd)(NDArray *data, NDArray *indices, NDShape shape, const NDOptions *options) {
    return operator_call(&scatter_nd_operator, ND_LIST(data, indices), options,
                         &(Shaped){.shape = shape});
}

/* A first extent of -1 is open: it is then as large as the dtype allows. */
static bool close_shape(const Composition *self, NDShape *shape) {
    *shape = ((const Shaped *)self->parameters)->shape;
    bool is_open = shape->ndim > 0 && shape->dims[0] == -1;
    shape->dims[0] = is_open ? 1 : shape->dims[0];
    if (!shape_check(shape)) {
        return false;
    }
    if (is_open) {
        int64_t most = min_int64(dtype_exact_limit(self->dtype), (int64_t)1 << 53);
        shape->dims[0] = (most + 1) / max_int64(shape_size(shape), 1);
    }
    return shape->ndim > 0 || FAIL(ND_ERROR_SHAPE, "the shape has no axes");
}

static Array *ravel_multi_index_compose(const Composition *self) {
    NDShape shape;
    if (!close_shape(self, &shape) || !check_coordinates(&self->shape, &shape, shape.ndim) ||
        !check_positions_fit(self->dtype, shape_size(&shape))) {
        return NULL;
    }
    NDShape points = shape_without_axis(&self->shape, 0);
    return reshape_result(op_cast(ravel(self->data, &shape, INDEX_RAISE), self->dtype), &points);
}

COMPOSITE(ravel_multi_index, "", "data",
          "Row-major numbers from coordinates, which run along the first axis.",
          .schema = &shaped_schema, .accepts = ACCEPTS_NUMBERS,
          EXAMPLE("nd.stack(i, i), shape=(2, 3)", "nd_stack(ND_LIST(i, i), 0), ND_SHAPE(2, 3)"));

NDArray *(nd_ravel_multi_index)(NDArray *data, NDShape shape, const NDOptions *options) {
    return operator_call(&ravel_multi_index_operator, ND_LIST(data), options,
                         &(Shaped){.shape = shape});
}

static Array *unravel_index_compose(const Composition *self) {
    NDShape shape;
    if (!close_shape(self, &shape)) {
        return NULL;
    }
    Array *coordinates[ND_MAX_AXES];
    Array *rest = resolve_indices(self->data, shape_size(&shape), INDEX_RAISE);
    for (int axis = shape.ndim - 1; axis >= 0; axis--) {
        Array *extent = op_scalar((double)shape.dims[axis]);
        coordinates[axis] = op_modulo(rest, extent);
        rest = op_divide(rest, extent);
    }
    return op_cast(op_stack((Inputs){coordinates, shape.ndim}, 0), self->dtype);
}

COMPOSITE(unravel_index, "", "data", "Coordinates, along a new first axis, from row-major numbers.",
          .schema = &shaped_schema, .accepts = ACCEPTS_NUMBERS,
          EXAMPLE("x[0], shape=(2, 2)", "nd_index(x, ND_AT(0)), ND_SHAPE(2, 2)"));

NDArray *(nd_unravel_index)(NDArray *data, NDShape shape, const NDOptions *options) {
    return operator_call(&unravel_index_operator, ND_LIST(data), options,
                         &(Shaped){.shape = shape});
}

static Array *fill_element_0index_compose(const Composition *self) {
    NDShape column = ND_SHAPE(self->shape.dims[0], 1, 1);
    if (self->shape.ndim != 2 || size_of(self->inputs[1]) != column.dims[0] ||
        size_of(self->inputs[2]) != column.dims[0]) {
        return REFUSE(ND_ERROR_SHAPE,
                      "needs a matrix, and a value and an index for each of its rows");
    }
    Array *positions = resolve_indices(self->inputs[2], self->shape.dims[1], INDEX_PYTHON);
    return reshape_exactly(scatter(reshape_around(self->data, 1),
                                   reshape_exactly(positions, &column),
                                   reshape_exactly(self->inputs[1], &column), false, NULL),
                           &self->shape);
}

COMPOSITE(fill_element_0index, "", "lhs mhs rhs",
          "A copy of lhs, with mhs[i] in column rhs[i] of each row i.", ROLES([2] = ND_ROLE_INDEX),
          EXAMPLE("x, -i, i", "x, nd_negative(i), i"));
PUBLIC_TERNARY(fill_element_0index, NDOptions)
