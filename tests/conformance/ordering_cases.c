/* References for sorting and counting. */
#include "conformance/conformance.h"

/* An element's place in a stable sort is the number of those that go before it. */
static int64_t rank_of(const Problem *problem, const NDShape *shape, NDShape at, int axis) {
    const double *values = problem->inputs[0].values;
    double sign = number_or(problem, "is_ascend", !is_op(problem, "topk")) != 0 ? 1 : -1;
    double own = sign * values[element_at(shape, &at)];
    int64_t position = at.dims[axis];
    int64_t rank = 0;
    for (at.dims[axis] = 0; at.dims[axis] < shape->dims[axis]; at.dims[axis]++) {
        double other = sign * values[element_at(shape, &at)];
        rank += other < own || (other == own && at.dims[axis] < position);
    }
    return rank;
}

static void ranked(const Problem *problem, Tensor *result) {
    bool is_flat = number_or(problem, "axis", -1) == ND_NO_AXIS;
    NDShape shape = is_flat ? ND_SHAPE(shape_size(&result->shape)) : result->shape;
    int axis = is_flat ? 0 : axis_or(problem, "axis", -1, shape.ndim);
    bool is_mask = says(problem, "ret_typ", "mask");
    bool gives_values =
        is_op(problem, "sort") || says(problem, "ret_typ", "value") || problem->result == 0;
    int64_t kept =
        (int64_t)number_or(problem, "k", is_op(problem, "topk") ? 1 : (double)shape.dims[axis]);
    result->shape = shape;
    result->shape.dims[axis] = is_mask ? shape.dims[axis] : kept;
    result->dtype =
        gives_values || is_mask || keyword(problem, "dtype") != NULL ? result->dtype : ND_FLOAT32;
    for (int64_t item = 0; item < shape_size(&shape); item++) {
        NDShape at = coordinates_of(&shape, item);
        double found = gives_values ? problem->inputs[0].values[item] : (double)at.dims[axis];
        at.dims[axis] = rank_of(problem, &shape, at, axis);
        if (is_mask) {
            result->values[item] = at.dims[axis] < kept;
        } else if (at.dims[axis] < kept) {
            result->values[element_at(&result->shape, &at)] = found;
        }
    }
}

/* Six bins over [-1, 2]. */
static void histogram(const Problem *problem, Tensor *result) {
    const Tensor *input = &problem->inputs[0];
    result->shape = ND_SHAPE(6 + problem->result);
    result->dtype = problem->result == 0 ? ND_INT64 : input->dtype;
    EACH_ELEMENT(bin, result) {
        double left = -1 + (double)bin / 2;
        result->values[bin] = problem->result == 0 ? 0 : left;
        for (int64_t item = 0; item < shape_size(&input->shape) && problem->result == 0; item++) {
            double value = input->values[item];
            result->values[bin] +=
                value >= left && (value < left + 0.5 || (bin == 5 && value == 2));
        }
    }
}

/* clang-format off */
#define SORT(op)                                                                                   \
    {op, ANY_DTYPE, "2x70:wide", "", ranked},                                                      \
    {op, ANY_DTYPE, "2x5x3", "axis=1 is_ascend=False", ranked},                                    \
    {op, ANY_DTYPE, "70:index3f", "is_ascend=False", ranked},                                      \
    {op, ANY_DTYPE, "0d", "axis=None", ranked},                                                    \
    {op, ANY_DTYPE, "0d", "", refused},                                                            \
    {op, ANY_DTYPE, "3x0", "", ranked}
/* clang-format on */

const Case ordering_cases[] = {
    SORT("sort"),
    SORT("argsort"),
    {"argsort", ANY_DTYPE, "2x3", "axis=None dtype=int64", ranked},
    {"topk", ANY_DTYPE, "3x9", "k=4 ret_typ=value", ranked},
    {"topk", ANY_DTYPE, "3x9", "", ranked},
    {"topk", ANY_DTYPE, "5x3", "axis=0 k=2 ret_typ=mask is_ascend=True", ranked},
    {"topk", ANY_DTYPE, "3x4", "k=4 ret_typ=both #0", ranked},
    {"topk", ANY_DTYPE, "3x4", "k=2 ret_typ=both dtype=int32 #1", ranked},
    {"topk", ANY_DTYPE, "0d", "axis=None", ranked},
    {"topk", ANY_DTYPE, "0x3", "k=2", ranked},
    {"topk", ANY_DTYPE, "3", "k=4", refused},
    {"histogram", NUMBERS, "5x20", "bins=6 range=(-1,2) #0", histogram},
    {"histogram", NUMBERS, "0d", "bins=6 range=(-1,2) #1", histogram},
    {"histogram", NUMBERS, "0x2", "bins=6 range=(-1,2) #0", histogram},
    {NULL},
};
