/* References for the operators that copy, view and rearrange. */
#include "conformance/conformance.h"

static void copy(const Problem *problem, Tensor *result) {
    EACH_ELEMENT(item, result) {
        result->values[item] = problem->inputs[0].values[item];
    }
}

static void stretch(const Problem *problem, Tensor *result) {
    result->shape =
        keyword(problem, "shape") != NULL ? integers_of(problem, "shape") : ND_SHAPE(2, 3, 4);
    EACH_ELEMENT(item, result) {
        NDShape at = coordinates_of(&result->shape, item);
        result->values[item] = value_at(&problem->inputs[0], &at);
    }
}

/* Only -1 among the codes; the others have tests of their own. */
static void reshape(const Problem *problem, Tensor *result) {
    NDShape shape = integers_of(problem, "shape");
    int64_t known = llabs(shape_size(&shape));
    for (int axis = 0; axis < shape.ndim; axis++) {
        shape.dims[axis] =
            shape.dims[axis] < 0 ? shape_size(&result->shape) / known : shape.dims[axis];
    }
    result->shape = shape;
    copy(problem, result);
}

static void transpose(const Problem *problem, Tensor *result) {
    const Tensor *input = &problem->inputs[0];
    int ndim = input->shape.ndim;
    NDShape order = integers_of(problem, "axes");
    for (int axis = 0; axis < ndim; axis++) {
        order.dims[axis] = order.ndim == 0 ? ndim - 1 - axis : (order.dims[axis] + ndim) % ndim;
        result->shape.dims[axis] = input->shape.dims[order.dims[axis]];
    }
    EACH_ELEMENT(item, result) {
        NDShape at = coordinates_of(&result->shape, item);
        NDShape from = at;
        for (int axis = 0; axis < ndim; axis++) {
            from.dims[order.dims[axis]] = at.dims[axis];
        }
        result->values[item] = value_at(input, &from);
    }
}

static void concat(const Problem *problem, Tensor *result) {
    int axis = axis_or(problem, "dim", 1, result->shape.ndim);
    for (int item = 1; item < problem->input_count; item++) {
        result->shape.dims[axis] += problem->inputs[item].shape.dims[axis];
    }
    EACH_ELEMENT(item, result) {
        NDShape at = coordinates_of(&result->shape, item);
        const Tensor *input = problem->inputs;
        for (; at.dims[axis] >= input->shape.dims[axis]; input++) {
            at.dims[axis] -= input->shape.dims[axis];
        }
        result->values[item] = value_at(input, &at);
    }
}

/* data[1, None, ::-2, ..., 1:3] of shape (2, 5, 2, 4). */
static void mixed_index(const Problem *problem, Tensor *result) {
    result->shape = ND_SHAPE(1, 3, 2, 2);
    EACH_ELEMENT(item, result) {
        NDShape at = coordinates_of(&result->shape, item);
        NDShape from = ND_SHAPE(1, 4 - 2 * at.dims[1], at.dims[2], 1 + at.dims[3]);
        result->values[item] = value_at(&problem->inputs[0], &from);
    }
}

const Case shaping_cases[] = {
    {"identity", ANY_DTYPE, "3x5", "", copy},
    {"identity", ANY_DTYPE, "0d", "", copy},
    {"identity", ANY_DTYPE, "2x0", "", copy},
    {"stop_gradient", ANY_DTYPE, "3x5", "", copy},
    {"stop_gradient", ANY_DTYPE, "0d", "", copy},
    {"stop_gradient", ANY_DTYPE, "0", "", copy},
    {"cast", ANY_DTYPE, "3x20", "dtype=float32", copy},
    {"cast", ANY_DTYPE, "3x20", "dtype=float64", copy},
    {"cast", ANY_DTYPE, "3x20", "dtype=float16", copy},
    {"cast", ANY_DTYPE, "3x20", "dtype=bfloat16", copy},
    {"cast", ANY_DTYPE, "3x20", "dtype=int8", copy},
    {"cast", ANY_DTYPE, "3x20", "dtype=uint8", copy},
    {"cast", ANY_DTYPE, "0d", "dtype=int32", copy},
    {"cast", ANY_DTYPE, "3x20", "dtype=int64", copy},
    {"cast", ANY_DTYPE, "3x20", "dtype=bool", copy},
    {"cast", ANY_DTYPE, "0", "dtype=float16", copy},
    {"copyto", ANY_DTYPE, "3x5", "ctx=cpu", copy},
    {"copyto", ANY_DTYPE, "0d", "ctx=here", copy},
    {"copyto", ANY_DTYPE, "0x2", "ctx=cpu", copy},
    {"as_in_context", ANY_DTYPE, "3x5", "ctx=cpu", copy},
    {"as_in_context", ANY_DTYPE, "0d", "ctx=here", copy},
    {"as_in_context", ANY_DTYPE, "0", "ctx=cpu", copy},
    {"assign", ANY_DTYPE, "3x1", "", stretch},
    {"assign", ANY_DTYPE, "0d", "", stretch},
    {"assign", ANY_DTYPE, "0x2", "", copy},
    {"broadcast_to", ANY_DTYPE, "3x1", "shape=(2,3,4)", stretch},
    {"broadcast_to", ANY_DTYPE, "0d", "shape=(5)", stretch},
    {"broadcast_to", ANY_DTYPE, "1x0", "shape=(2,0)", stretch},
    {"reshape", ANY_DTYPE, "2x3x4", "shape=(4,-1)", reshape},
    {"reshape", ANY_DTYPE, "0d", "shape=(1,1)", reshape},
    {"reshape", ANY_DTYPE, "0x4", "shape=(2,-1)", reshape},
    {"transpose", ANY_DTYPE, "2x3x4", "axes=(1,-1,0)", transpose},
    {"transpose", ANY_DTYPE, "4x4", "", transpose},
    {"transpose", ANY_DTYPE, "0d", "", transpose},
    {"transpose", ANY_DTYPE, "0x3", "", transpose},
    {"concat", ANY_DTYPE, "2x3x2 2x1x2 2x2x2", "", concat},
    {"concat", ANY_DTYPE, "0x2 3x2", "dim=-2", concat},
    {"concat", ANY_DTYPE, "0d 0d", "dim=0", refused},
    {"index", ANY_DTYPE, "2x5x2x4", "key=1,None,::-2,...,1:3", mixed_index},
    {"index", ANY_DTYPE, "0d", "key=...", copy},
    {"index", ANY_DTYPE, "0x3", "key=2:", copy},
    {NULL},
};
