/* Host tensors: their coordinates, and their way to a device and back. */
#include "conformance/conformance.h"

NDShape coordinates_of(const NDShape *shape, int64_t element) {
    NDShape coordinates = {shape->ndim, {0}};
    for (int axis = shape->ndim - 1; axis >= 0; axis--) {
        coordinates.dims[axis] = element % shape->dims[axis];
        element /= shape->dims[axis];
    }
    return coordinates;
}

int64_t element_at(const NDShape *shape, const NDShape *coordinates) {
    int64_t element = 0;
    for (int axis = 0; axis < shape->ndim; axis++) {
        int64_t coordinate = coordinates->dims[axis + coordinates->ndim - shape->ndim];
        element = element * shape->dims[axis] + (shape->dims[axis] == 1 ? 0 : coordinate);
    }
    return element;
}

double value_at(const Tensor *tensor, const NDShape *coordinates) {
    return tensor->values[element_at(&tensor->shape, coordinates)];
}

NDArray *upload(const Tensor *tensor, bool strided) {
    size_t count = (size_t)shape_size(&tensor->shape);
    if (!strided || tensor->shape.ndim == 0 || count == 0) {
        return nd_array(((NDValues){count, tensor->values}), tensor->shape, .dtype = tensor->dtype);
    }
    NDShape wide = tensor->shape;
    int64_t row = wide.dims[wide.ndim - 1];
    wide.dims[wide.ndim - 1] = 2 * row + 1;
    static double spaced[3 * MOST_ELEMENTS];
    NDValues values = {(size_t)shape_size(&wide), spaced};
    for (int64_t item = 0; item < (int64_t)values.count; item++) {
        int64_t column = item % (2 * row + 1);
        int64_t original = item / (2 * row + 1) * row + (row - 1 - column / 2);
        double guard = dtype_is_float(tensor->dtype) ? NAN : 1;
        spaced[item] = column % 2 == 1 ? tensor->values[original] : guard;
    }
    return nd_index(nd_array(values, wide, .dtype = tensor->dtype), ND_ELLIPSIS,
                    ND_SLICE(-2, ND_NONE, -2));
}

double tolerance_of(NDDType dtype) {
    const double tolerances[DTYPE_LIMIT] = {
        [ND_FLOAT32] = 1e-5, [ND_FLOAT64] = 1e-12, [ND_FLOAT16] = 2e-3, [ND_BFLOAT16] = 2e-2};
    return tolerances[dtype];
}

void compare(const Problem *problem, const char *what, NDArray *actual, const Tensor *expected,
             double tolerance) {
    char label[400];
    snprintf(label, sizeof label, "%s(%s; %s) in %s, %s", problem->source->op,
             problem->source->inputs, problem->source->keywords, nd_dtype_name(expected->dtype),
             what);
    check_shape(label, 0, actual, expected->shape);
    REQUIRE(nd_dtype(actual) == expected->dtype, "%s: the dtype is %s", label,
            nd_dtype_name(nd_dtype(actual)));
    static double values[MOST_ELEMENTS];
    EACH_ELEMENT(item, expected) {
        values[item] = rounded(expected->dtype, expected->values[item]);
    }
    check_values(label, 0, actual, (NDValues){(size_t)shape_size(&expected->shape), values},
                 tolerance);
}

void rearrange(const Problem *problem, Tensor *result, Move move, double fill) {
    EACH_ELEMENT(item, result) {
        NDShape at = coordinates_of(&result->shape, item);
        result->values[item] = move(problem, &at) ? value_at(&problem->inputs[0], &at) : fill;
    }
}
