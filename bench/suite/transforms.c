/* Gradients for each example of the MLP, and a Hessian. The size counts examples, or variables. */
#include "suite.h"

static const char *const parameters[] = {"hidden.weight", "hidden.bias", "output.weight",
                                         "output.bias"};

enum {
    PARAMETERS = sizeof parameters / sizeof *parameters
};

static void create_per_sample(const Problem *problem) {
    add_input(problem, "x", ND_SHAPE(problem->size, 784));
    add_integers(problem, "labels", 10, ND_SHAPE(problem->size));
    nd_dict_set(problem->arrays, parameters[0], nd_random_xavier(ND_SHAPE(256, 784)));
    nd_dict_set(problem->arrays, parameters[1], nd_zeros(ND_SHAPE(256)));
    nd_dict_set(problem->arrays, parameters[2], nd_random_xavier(ND_SHAPE(10, 256)));
    nd_dict_set(problem->arrays, parameters[3], nd_zeros(ND_SHAPE(10)));
}

/* The inputs are the parameters, and the example is the user data. */
static NDArray *example_loss(NDArray *const *inputs, void *argument) {
    NDArray *const *example = argument;
    NDArray *hidden =
        nd_fully_connected(example[0], inputs[0], .bias = inputs[1], .flatten = false);
    NDArray *scores =
        nd_fully_connected(nd_relu(hidden), inputs[2], .bias = inputs[3], .flatten = false);
    return nd_cross_entropy(scores, example[1]);
}

static NDArray *example_gradients(NDArray *const *example, void *argument) {
    const Problem *problem = argument;
    NDArray *weights[PARAMETERS];
    NDArray *gradients[PARAMETERS];
    for (int item = 0; item < PARAMETERS; item++) {
        weights[item] = input(problem, parameters[item]);
    }
    nd_value_and_grad(example_loss, ((NDList){PARAMETERS, weights}), gradients,
                      .user_data = (void *)example);
    for (int item = 0; item < PARAMETERS && problem->is_checked; item++) {
        gradients[item] = nd_norm(gradients[item]);
    }
    NDList list = {PARAMETERS, gradients};
    return problem->is_checked ? nd_concat(list, 0) : nd_tuple(list);
}

static NDArray *per_sample(const Problem *problem) {
    return nd_vmap(example_gradients, ND_LIST(input(problem, "x"), input(problem, "labels")),
                   .user_data = (void *)problem);
}

static void create_hessian(const Problem *problem) {
    add_input(problem, "x", ND_SHAPE(problem->size));
    nd_dict_set(problem->arrays, "a", nd_random_xavier(ND_SHAPE(problem->size, problem->size)));
}

static NDArray *energy(NDArray *const *inputs, void *matrix) {
    return nd_sum(nd_square(nd_tanh(nd_dot(matrix, inputs[0]))));
}

static NDArray *hessian(const Problem *problem) {
    return nd_hessian(energy, ND_LIST(input(problem, "x")), .user_data = input(problem, "a"));
}

const Workload transform_workloads[] = {
    {"per_sample", create_per_sample, per_sample},
    {"hessian", create_hessian, hessian},
    {0},
};
