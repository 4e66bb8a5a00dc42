/* Single operators, and the element-wise chain. The size is the side of a square array. */
#include "suite.h"

static void create_square(const Problem *problem) {
    add_input(problem, "a", ND_SHAPE(problem->size, problem->size));
}

static void create_pair(const Problem *problem) {
    create_square(problem);
    add_input(problem, "b", ND_SHAPE(problem->size, problem->size));
}

static void create_narrow_pair(const Problem *problem) {
    create_pair(problem);
    nd_dict_set(problem->arrays, "a", nd_cast(input(problem, "a"), ND_BFLOAT16));
    nd_dict_set(problem->arrays, "b", nd_cast(input(problem, "b"), ND_BFLOAT16));
}

/* The MLP's first layer. */
static void create_long_pair(const Problem *problem) {
    add_input(problem, "a", ND_SHAPE(problem->size, 784));
    add_input(problem, "b", ND_SHAPE(784, problem->size));
}

static void create_norm(const Problem *problem) {
    create_square(problem);
    add_input(problem, "gamma", ND_SHAPE(problem->size));
    add_input(problem, "beta", ND_SHAPE(problem->size));
}

static void create_vector(const Problem *problem) {
    add_input(problem, "a", ND_SHAPE(problem->size * problem->size));
}

static void create_indexed(const Problem *problem) {
    int64_t count = problem->size * problem->size;
    create_vector(problem);
    add_integers(problem, "indices", count, ND_SHAPE(count));
}

static void create_indexed_rows(const Problem *problem) {
    create_square(problem);
    add_integers(problem, "indices", problem->size, ND_SHAPE(problem->size));
}

static NDArray *chain(const Problem *problem) {
    NDArray *a = input(problem, "a");
    NDArray *b = input(problem, "b");
    NDArray *gated = nd_multiply(nd_sigmoid(nd_add(nd_multiply(a, b), a)), nd_tanh(b));
    return nd_add(nd_multiply(gated, nd_scalar(0.5)), nd_scalar(1));
}

static NDArray *gemm(const Problem *problem) {
    return nd_dot(input(problem, "a"), input(problem, "b"));
}

static NDArray *gemv(const Problem *problem) {
    return nd_fully_connected(nd_expand_dims(input(problem, "gamma"), 0), input(problem, "a"));
}

static NDArray *add(const Problem *problem) {
    return nd_add(input(problem, "a"), input(problem, "b"));
}

static NDArray *exponential(const Problem *problem) {
    return nd_exp(input(problem, "a"));
}

static NDArray *sum(const Problem *problem) {
    return nd_sum(input(problem, "a"));
}

static NDArray *sum_axis_0(const Problem *problem) {
    return nd_sum(input(problem, "a"), .axis = 0);
}

static NDArray *sum_axis_1(const Problem *problem) {
    return nd_sum(input(problem, "a"), .axis = 1);
}

static NDArray *softmax(const Problem *problem) {
    return nd_softmax(input(problem, "a"));
}

static NDArray *layer_norm(const Problem *problem) {
    return nd_layer_norm(input(problem, "a"), input(problem, "gamma"), input(problem, "beta"));
}

/* A transpose is free until it is written somewhere. */
static NDArray *transpose(const Problem *problem) {
    NDArray *a = input(problem, "a");
    return nd_transpose(a, .out = nd_empty(nd_shape(a)));
}

static NDArray *take(const Problem *problem) {
    return nd_take(input(problem, "a"), input(problem, "indices"));
}

static NDArray *sort(const Problem *problem) {
    return nd_sort(input(problem, "a"));
}

static NDArray *normal(const Problem *problem) {
    return nd_random_normal(0, 1, nd_shape(input(problem, "a")));
}

const Workload operator_workloads[] = {
    {"chain", create_pair, chain},
    {"gemm", create_pair, gemm},
    {"gemm_bfloat16", create_narrow_pair, gemm},
    {"gemm_784", create_long_pair, gemm},
    {"gemv", create_norm, gemv},
    {"add", create_pair, add},
    {"exp", create_square, exponential},
    {"sum", create_square, sum},
    {"sum_axis_0", create_square, sum_axis_0},
    {"sum_axis_1", create_square, sum_axis_1},
    {"softmax", create_square, softmax},
    {"layer_norm", create_norm, layer_norm},
    {"transpose", create_square, transpose},
    {"take", create_indexed, take},
    {"take_rows", create_indexed_rows, take},
    {"sort", create_vector, sort},
    {"normal", create_square, normal},
    {0},
};
