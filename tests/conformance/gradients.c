/* Compares each gradient with central differences of the plain reference, in float64. */
#include "conformance/conformance.h"

static Tensor head;
static Tensor result;
static Tensor expected[MOST_CASE_INPUTS];

/* The second order is the gradient of the first, weighted by a direction for each input. It is
 * taken for the head too, where even a linear operator has one. */
static Tensor directions[MOST_CASE_INPUTS];
static Tensor expected_second[MOST_CASE_INPUTS];
static Tensor expected_for_head;

/* The number whose gradient backward gives: the result, weighted by the head. */
static double weighted_result(const Problem *problem) {
    problem_solve(problem, &result);
    double total = 0;
    EACH_ELEMENT(item, &result) {
        result.values[item] *= !is_op(problem, "stop_gradient");
        total += head.values[item] * result.values[item];
    }
    return total;
}

static void move_along_directions(Problem *problem, double distance) {
    for (int input = 0; input < problem->input_count; input++) {
        EACH_ELEMENT(item, &problem->inputs[input]) {
            problem->inputs[input].values[item] +=
                problem->inputs[input].is_index ? 0 : distance * directions[input].values[item];
        }
    }
}

/* Also leaves each element's slope along the directions in expected_for_head. */
static double directional_slope(const Problem *problem) {
    const double step = 1e-4;
    static Problem moved;
    memcpy(&moved, problem, sizeof moved);
    move_along_directions(&moved, step);
    double above = weighted_result(&moved);
    expected_for_head.shape = result.shape;
    memcpy(expected_for_head.values, result.values,
           (size_t)shape_size(&result.shape) * sizeof(double));
    move_along_directions(&moved, -2 * step);
    double below = weighted_result(&moved);
    EACH_ELEMENT(item, &result) {
        expected_for_head.values[item] =
            (expected_for_head.values[item] - result.values[item]) / (2 * step);
    }
    return (above - below) / (2 * step);
}

static void differentiate(Problem *problem, int input, double (*function)(const Problem *),
                          double step, Tensor *slopes) {
    Tensor *tensor = &problem->inputs[input];
    slopes->shape = tensor->shape;
    EACH_ELEMENT(item, tensor) {
        double centre = tensor->values[item];
        tensor->values[item] = centre + step;
        double above = function(problem);
        tensor->values[item] = centre - step;
        double below = function(problem);
        tensor->values[item] = centre;
        slopes->values[item] = (above - below) / (2 * step);
    }
}

static NDArray *record_call(const Problem *problem, NDArray *const *inputs) {
    ND_RECORD;
    problem_solve(problem, &result);
    NDArray *out =
        is_op(problem, "assign") ? nd_empty(result.shape, .dtype = result.dtype) : ND_ABSENT;
    head.dtype = result.dtype;
    return problem_invoke(problem, inputs, out);
}

static NDArray *upload_head(NDArray *value) {
    ND_CONTEXT(nd_context(value));
    return upload(&head, false);
}

static void run_backward(const Problem *problem, NDArray *const *inputs) {
    ND_SCOPE;
    NDArray *value = record_call(problem, inputs);
    nd_backward(value, .out_grad = upload_head(value));
}

static double gradient_tolerance(NDDType dtype, double least) {
    return fmax(least, 10 * fmax(tolerance_of(dtype), tolerance_of(result.dtype)));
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
    double tolerance = gradient_tolerance(dtype, 1e-6);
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

static void check_second_order(const Case *source, NDDType dtype) {
    ND_SCOPE;
    Problem *problem = problem_create(source, dtype);
    NDArray *inputs[MOST_CASE_INPUTS];
    NDArray *variables[MOST_CASE_INPUTS + 1];
    NDArray *weights[MOST_CASE_INPUTS];
    Tensor *wanted[MOST_CASE_INPUTS + 1];
    size_t count = 0;
    for (int item = 0; item < problem->input_count; item++) {
        inputs[item] = upload(&problem->inputs[item], false);
        if (!problem->inputs[item].is_index) {
            directions[item].dtype = expected_second[item].dtype = dtype;
            weights[count] = upload(&directions[item], false);
            wanted[count] = &expected_second[item];
            variables[count++] = with_grad(inputs[item]);
        }
    }
    NDArray *value = record_call(problem, inputs);
    variables[count] = with_grad(upload_head(value));
    wanted[count] = &expected_for_head;
    expected_for_head.dtype = head.dtype;
    NDArray *first[MOST_CASE_INPUTS];
    NDArray *second[MOST_CASE_INPUTS + 1];
    nd_autograd_grad(ND_LIST(value), ((NDList){count, variables}), first,
                     .head_grads = {1, &variables[count]}, .create_graph = true,
                     .allow_unused = true);
    nd_autograd_grad(((NDList){count, first}), ((NDList){count + 1, variables}), second,
                     .head_grads = {count, weights}, .allow_unused = true);
    for (size_t item = 0; item <= count; item++) {
        compare(problem, "a second-order gradient", second[item], wanted[item],
                gradient_tolerance(dtype, 2e-5));
    }
    free(problem);
}

static NDArray *invoke_with_zeros_as_out(NDArray *const *inputs, void *problem) {
    NDArray *out =
        is_op(problem, "assign") ? nd_zeros(result.shape, .dtype = result.dtype) : ND_ABSENT;
    return problem_invoke(problem, inputs, out);
}

static void check_jvp(const Case *source, NDDType dtype) {
    ND_SCOPE;
    Problem *problem = problem_create(source, dtype);
    NDArray *inputs[MOST_CASE_INPUTS];
    NDArray *tangents[MOST_CASE_INPUTS];
    for (int item = 0; item < problem->input_count; item++) {
        inputs[item] = upload(&problem->inputs[item], false);
        directions[item].dtype = dtype;
        tangents[item] =
            problem->inputs[item].is_index ? ND_ABSENT : upload(&directions[item], false);
    }
    problem_solve(problem, &result);
    size_t count = (size_t)problem->input_count;
    NDArray *derivative = NULL;
    NDArray *value = nd_jvp(invoke_with_zeros_as_out, ((NDList){count, inputs}),
                            ((NDList){count, tangents}), &derivative, .user_data = problem);
    expected_for_head.dtype = result.dtype;
    compare(problem, "the value of nd_jvp", value, &result, tolerance_of(result.dtype));
    compare(problem, "the derivative of nd_jvp", derivative, &expected_for_head,
            gradient_tolerance(dtype, 2e-5));
    free(problem);
}

bool ignores_values(const Problem *problem) {
    const char *op = problem->source->op;
    return keyword(problem, "lr") != NULL || keyword(problem, "t") != NULL ||
           is_op(problem, "zeros_like") || is_op(problem, "ones_like") ||
           is_op(problem, "histogram") || is_op(problem, "all_finite") ||
           (strstr(op, "random.") != NULL && strstr(op, "_like") != NULL) ||
           strstr(op, "_output") != NULL || is_op(problem, "make_loss");
}

static void fill_with_quarters(Tensor *tensor, Random *random) {
    EACH_ELEMENT(item, tensor) {
        tensor->values[item] = (random_below(random, 15) - 7) / 4.0;
    }
}

/* Returns whether there is any gradient to check. */
static bool find_expected_gradients(Problem *problem, GradientChecks checks) {
    Random random = {7};
    problem_solve(problem, &head);
    fill_with_quarters(&head, &random);
    bool has_gradient = false;
    for (int item = 0; item < problem->input_count; item++) {
        directions[item].shape = problem->inputs[item].shape;
        fill_with_quarters(&directions[item], &random);
    }
    for (int item = 0; item < problem->input_count && dtype_is_float(head.dtype); item++) {
        if (!problem->inputs[item].is_index && !ignores_values(problem)) {
            differentiate(problem, item, weighted_result, 1e-6, &expected[item]);
            if (checks != FIRST_ORDER) {
                differentiate(problem, item, directional_slope, 1e-4, &expected_second[item]);
            }
            has_gradient = true;
        }
    }
    directional_slope(problem);
    return has_gradient;
}

void check_gradients(const Case *source, GradientChecks checks) {
    Problem *problem = problem_create(source, ND_FLOAT64);
    bool has_gradient = find_expected_gradients(problem, checks);
    free(problem);
    if (has_gradient && checks == BOTH_ORDERS_AND_WIDTHS && device_has(ND_FLOAT64)) {
        check_backward(source, ND_FLOAT64, ND_GRAD_WRITE);
        check_second_order(source, ND_FLOAT64);
    }
    if (has_gradient && (strstr(source->keywords, "float64") == NULL || device_has(ND_FLOAT64))) {
        check_backward(source, ND_FLOAT32, ND_GRAD_ADD);
        if (checks != FIRST_ORDER) {
            check_second_order(source, ND_FLOAT32);
            check_jvp(source, ND_FLOAT32);
        }
    }
}
