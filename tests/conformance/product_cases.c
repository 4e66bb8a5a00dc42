/* References for matrix products. */
#include "conformance/conformance.h"

static void dot(const Problem *problem, Tensor *result) {
    const Tensor *a = &problem->inputs[0];
    const Tensor *b = &problem->inputs[1];
    bool a_first = number_or(problem, "transpose_a", false) != 0;
    bool b_last = number_or(problem, "transpose_b", false) != 0;
    int64_t depth = a->shape.dims[a_first ? 0 : a->shape.ndim - 1];
    NDShape rows = shape_without_axis(&a->shape, a_first ? 0 : a->shape.ndim - 1);
    NDShape columns = shape_without_axis(&b->shape, b_last ? b->shape.ndim - 1 : 0);
    result->shape = rows.ndim + columns.ndim > 0 ? rows : ND_SHAPE(1);
    for (int axis = 0; axis < columns.ndim; axis++) {
        shape_append(&result->shape, columns.dims[axis]);
    }
    EACH_ELEMENT(item, result) {
        int64_t row = item / shape_size(&columns);
        int64_t column = item % shape_size(&columns);
        result->values[item] = 0;
        for (int64_t term = 0; term < depth; term++) {
            result->values[item] +=
                a->values[a_first ? term * shape_size(&rows) + row : row * depth + term] *
                b->values[b_last ? column * depth + term : term * shape_size(&columns) + column];
        }
    }
}

static void dense(const Problem *problem, Tensor *result) {
    const Tensor *weight = &problem->inputs[1];
    int64_t outputs = weight->shape.dims[0];
    int64_t depth = weight->shape.dims[1];
    result->shape.ndim = number_or(problem, "flatten", true) != 0 ? 1 : result->shape.ndim - 1;
    shape_append(&result->shape, outputs);
    EACH_ELEMENT(item, result) {
        result->values[item] =
            problem->input_count > 2 ? problem->inputs[2].values[item % outputs] : 0;
        for (int64_t term = 0; term < depth; term++) {
            result->values[item] += problem->inputs[0].values[item / outputs * depth + term] *
                                    weight->values[item % outputs * depth + term];
        }
    }
}

/* A vector is one row on the left, or one column on the right. */
static double matrix_element(const Tensor *tensor, NDShape at, int64_t term, bool is_left,
                             bool transposed) {
    int last = at.ndim - 1;
    int64_t other = at.dims[is_left ? last - 1 : last];
    bool term_is_last = is_left != transposed || tensor->shape.ndim == 1;
    at.dims[last] = term_is_last ? term : other;
    at.dims[last - 1] = term_is_last ? other : term;
    return value_at(tensor, &at);
}

static void matmul(const Problem *problem, Tensor *result) {
    const Tensor *a = &problem->inputs[0];
    const Tensor *b = &problem->inputs[1];
    bool flip_a = number_or(problem, "transpose_a", false) != 0;
    bool flip_b = number_or(problem, "transpose_b", false) != 0;
    NDShape a_batch = a->shape;
    NDShape b_batch = b->shape;
    a_batch.ndim = a->shape.ndim > 2 ? a->shape.ndim - 2 : 0;
    b_batch.ndim = b->shape.ndim > 2 ? b->shape.ndim - 2 : 0;
    shape_broadcast(&a_batch, &b_batch, &result->shape);
    shape_append(&result->shape, a->shape.ndim > 1 ? a->shape.dims[a->shape.ndim - 2 + flip_a] : 1);
    shape_append(&result->shape, b->shape.ndim > 1 ? b->shape.dims[b->shape.ndim - 1 - flip_b] : 1);
    EACH_ELEMENT(item, result) {
        NDShape at = coordinates_of(&result->shape, item);
        result->values[item] = 0;
        for (int64_t term = 0; term < a->shape.dims[a->shape.ndim - 1 - flip_a]; term++) {
            result->values[item] += matrix_element(a, at, term, true, flip_a) *
                                    matrix_element(b, at, term, false, flip_b);
        }
    }
    if (a->shape.ndim == 1 || b->shape.ndim == 1) {
        result->shape =
            shape_without_axis(&result->shape, result->shape.ndim - (a->shape.ndim == 1 ? 2 : 1));
    }
}

const Case product_cases[] = {
    {"dot", FLOATS, "17x19 19x21", "", dot},
    {"dot", FLOATS, "4x4 4x4", "", dot},
    {"dot", FLOATS, "4x2x3 4x5", "transpose_a=True", dot},
    {"dot", FLOATS, "3x4 2x5x4", "transpose_b=True", dot},
    {"dot", FLOATS, "4x3 5x4", "transpose_a=True transpose_b=True", dot},
    {"dot", FLOATS, "5 5", "", dot},
    {"dot", FLOATS, "3x5 5", "", dot},
    {"dot", FLOATS, "2x0 0x3", "", dot},
    {"dot", FLOATS, "0x2 2x3", "", dot},
    {"fully_connected", FLOATS, "3x2x4 5x8 5", "bias=@2", dense},
    {"fully_connected", FLOATS, "3x2x4 4x4", "flatten=False", dense},
    {"fully_connected", FLOATS, "3x0 2x0 2", "bias=@2", dense},
    {"fully_connected", FLOATS, "0x4 2x4 2", "bias=@2", dense},
    {"dot", FLOATS, "0d 2", "", refused},
    {"fully_connected", FLOATS, "0d 1x1", "", refused},
    {"matmul", FLOATS, "2x1x3x4 3x4x5", "", matmul},
    {"matmul", FLOATS, "2x3x3 3x3", "", matmul},
    {"matmul", FLOATS, "4x3 9x4x2", "transpose_a=True", matmul},
    {"matmul", FLOATS, "2x3x4 5x4", "transpose_b=True", matmul},
    {"matmul", FLOATS, "4 2x4x3", "", matmul},
    {"matmul", FLOATS, "2x3x4 4", "", matmul},
    {"matmul", FLOATS, "4 4", "", matmul},
    {"matmul", FLOATS, "0x2x3 3x2", "", matmul},
    {"matmul", FLOATS, "0d 3", "", refused},
    {"matmul", FLOATS, "2x3x4 3x4x5", "", refused},
    {"batch_dot", FLOATS, "2x3x4 2x4x5", "", matmul},
    {"batch_dot", FLOATS, "2x2x4x3 2x2x5x4", "transpose_a=True transpose_b=True", matmul},
    {"batch_dot", FLOATS, "2x3x3 2x3x3", "transpose_b=True", matmul},
    {"batch_dot", FLOATS, "2x3x0 2x0x2", "", matmul},
    {"batch_dot", FLOATS, "0d 0d", "", refused},
    {"batch_dot", FLOATS, "1x2x2 3x2x2", "", refused},
    {NULL},
};
