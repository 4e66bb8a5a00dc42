/* Compares each gradient with central differences of the plain reference, in float64. */
#include "conformance/conformance.h"

static Tensor head;
static Tensor result;
static Tensor expected[MOST_CASE_INPUTS];

/* The number whose gradient backward gives: the result, weighted by the head. */
static double weighted_result(const Problem *problem) {
    problem_solve(problem, &result);
    double total = 0;
    EACH_ELEMENT(item, &result) {
        total += head.values[item] * result.values[item];
    }
    return total;
}

static void differentiate(Problem *problem, int input) {
    const double step = 1e-6;
    Tensor *tensor = &problem->inputs[input];
    expected[input].shape = tensor->shape;
    EACH_ELEMENT(item, tensor) {
        double centre = tensor->values[item];
        tensor->values[item] = centre + step;
        double above = weighted_result(problem);
        tensor->values[item] = centre - step;
        double below = weighted_result(problem);
        tensor->values[item] = centre;
        expected[input].values[item] = (above - below) / (2 * step);
    }
}

static void run_backward(const Problem *problem, NDArray *const *inputs) {
    ND_SCOPE;
    ND_RECORD;
    problem_solve(problem, &result);
    bool needs_out = strcmp(problem->source->op, "assign") == 0;
    NDArray *out = needs_out ? nd_empty(result.shape, .dtype = result.dtype) : ND_ABSENT;
    NDArray *value = problem_invoke(problem, inputs, out);
    head.dtype = result.dtype;
    ND_CONTEXT(nd_context(value));
    nd_backward(value, .out_grad = upload(&head, false));
}

/* Under ND_GRAD_ADD, two passes must give twice one. */
static void check_backward(const Case *source, NDDType dtype, NDGradReq request) {
    ND_SCOPE;
    Problem *problem = problem_create(source, dtype);
    NDArray *inputs[MOST_CASE_INPUTS];
    for (int item = 0; item < problem->input_count; item++) {
        inputs[item] = upload(&problem->inputs[item], request == ND_GRAD_ADD);
        if (!problem->inputs[item].is_index) {
            nd_attach_grad(inputs[item], .grad_req = request);
        }
    }
    run_backward(problem, inputs);
    run_backward(problem, inputs);
    double tolerance = fmax(1e-6, 10 * fmax(tolerance_of(dtype), tolerance_of(result.dtype)));
    for (int item = 0; item < problem->input_count; item++) {
        if (!problem->inputs[item].is_index) {
            expected[item].dtype = dtype;
            NDArray *gradient = nd_grad(inputs[item]);
            compare(problem, request == ND_GRAD_ADD ? "an added gradient" : "a gradient",
                    request == ND_GRAD_ADD ? nd_divide(gradient, nd_scalar(2)) : gradient,
                    &expected[item], tolerance);
        }
    }
    free(problem);
}

/* Their results have no history, since they only borrow a shape. */
static bool ignores_values(const char *op) {
    return strstr(op, "s_like") != NULL;
}

void check_gradients(const Case *source) {
    Problem *problem = problem_create(source, ND_FLOAT64);
    problem_solve(problem, &head);
    Random random = {7};
    EACH_ELEMENT(item, &head) {
        head.values[item] = (random_below(&random, 15) - 7) / 4.0;
    }
    bool has_gradient = false;
    for (int item = 0; item < problem->input_count && dtype_is_float(head.dtype); item++) {
        if (!problem->inputs[item].is_index && !ignores_values(source->op)) {
            differentiate(problem, item);
            has_gradient = true;
        }
    }
    free(problem);
    if (has_gradient && device_has(ND_FLOAT64)) {
        check_backward(source, ND_FLOAT64, ND_GRAD_WRITE);
    }
    if (has_gradient && (strstr(source->keywords, "float64") == NULL || device_has(ND_FLOAT64))) {
        check_backward(source, ND_FLOAT32, ND_GRAD_ADD);
    }
}
