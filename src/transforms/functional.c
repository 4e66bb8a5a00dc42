/* Gradients of C functions: nd_value_and_grad, and the gradient checker that is built on it. */
#include "ops/random/random.h"
#include "transforms/callback.h"
#include "transforms/variables.h"
#include <inttypes.h>
#include <math.h>

/* Replaces each float variable by its gradient, and any other by NULL. */
static void differentiate_value(NDArray *value, NDArray **variables, size_t count,
                                bool creates_graph) {
    NDArray **floats = allocate_zeroed(2 * count + 1, sizeof(NDArray *));
    size_t float_count = 0;
    for (size_t item = 0; item < count && floats != NULL; item++) {
        floats[float_count] = variables[item];
        float_count += is_float(variables[item]);
    }
    bool has_history = float_count > 0 && is_tracked(value);
    if (has_history) {
        nd_autograd_grad(ND_LIST(value), ((NDList){float_count, floats}), floats + count,
                         .create_graph = creates_graph, .allow_unused = true);
    }
    for (size_t item = 0, used = 0; item < count && floats != NULL; item++) {
        if (!is_float(variables[item])) {
            variables[item] = NULL;
        } else {
            variables[item] = has_history ? floats[count + used++] : nd_zeros_like(variables[item]);
        }
    }
    free(floats);
}

static NDArray *find_value_and_grad(NDFunction function, NDArray **variables, size_t count,
                                    void *user_data) {
    bool creates_graph = nd_is_recording();
    for (size_t item = 0; item < count; item++) {
        variables[item] = variable_for(variables[item]);
    }
    if (call_status() != ND_OK) {
        return NULL;
    }
    ND_RECORD;
    NDArray *value = callback_run(function, variables, user_data);
    if (value != NULL && !is_float(value)) {
        return REFUSE(ND_ERROR_DTYPE, "the function's value is %s, not a float",
                      nd_dtype_name(nd_dtype(value)));
    }
    if (value != NULL) {
        differentiate_value(value, variables, count, creates_graph);
    }
    return creates_graph ? value : nd_detach(value);
}

NDArray *(nd_value_and_grad)(NDFunction function, NDList inputs, NDArray **grads,
                             const NDValueAndGradOptions *options) {
    PUBLIC_CALL(options);
    NDValueAndGradOptions chosen = {ND_DEFAULTS(NDValueAndGradOptions)};
    NDArray **variables = check_room_for_handles(grads) ? list_copy(inputs) : NULL;
    if (variables == NULL) {
        return NULL;
    }
    ND_SCOPE;
    NDArray *value = call_read_options(&chosen, sizeof chosen, options)
                         ? find_value_and_grad(function, variables, inputs.count, chosen.user_data)
                         : NULL;
    bool succeeded = call_status() == ND_OK;
    for (size_t item = 0; item < inputs.count; item++) {
        grads[item] = succeeded && variables[item] != NULL ? nd_escape(variables[item]) : NULL;
    }
    free(variables);
    return succeeded ? nd_escape(value) : NULL;
}

typedef struct Check {
    NDFunction function;
    NDCheckGradientOptions options;
    NDArray **inputs;
    RandomStream stream;
} Check;

/* Fixed random weights, because a plain sum would hide faults: that of a softmax is always 1. */
static NDArray *weighted_value(NDArray *const *inputs, void *argument) {
    const Check *check = argument;
    {
        UNNAMED_CALL;
        random_restore(check->stream);
    }
    NDArray *value = check->function(inputs, check->options.user_data);
    if (value == NULL) {
        return NULL;
    }
    return nd_multiply(value, nd_random_uniform_like(value, 0.5, 1.5, .key = nd_random_key(0)));
}

static NDArray *exactly_on_host(NDArray *array) {
    return nd_cast(nd_as_in_context(array, nd_cpu(0)), ND_FLOAT64);
}

static NDArray *element_of(NDArray *dense, int64_t element) {
    return nd_index(nd_reshape(dense, ND_SHAPE(-1)), ND_AT(element));
}

/* Also gives the element's new value, which rounding may have moved by more or less than asked. */
static NDArray *value_after_shift(Check *check, size_t input, int64_t element, double shift,
                                  double *shifted) {
    NDArray *original = check->inputs[input];
    check->inputs[input] = nd_identity(original);
    NDArray *cell = element_of(check->inputs[input], element);
    *shifted = nd_asscalar(nd_add(cell, nd_scalar(shift), .out = cell));
    NDArray *value =
        call_status() == ND_OK ? callback_run(weighted_value, check->inputs, check) : NULL;
    check->inputs[input] = original;
    return exactly_on_host(value);
}

static double chosen_or(double option, bool is_double, double for_double, double otherwise) {
    if (option != 0) {
        return option;
    }
    return is_double ? for_double : otherwise;
}

static bool check_element(Check *check, size_t input, int64_t element, NDArray *gradient) {
    ND_SCOPE;
    bool is_double = nd_dtype(gradient) == ND_FLOAT64;
    double step = chosen_or(check->options.step, is_double, 1e-6, 1e-3);
    double high = 0;
    double low = 0;
    NDArray *above = value_after_shift(check, input, element, step, &high);
    NDArray *below = value_after_shift(check, input, element, -step, &low);
    double numeric = nd_asscalar(nd_sum(nd_subtract(above, below))) / (high - low);
    double recorded = nd_asscalar(element_of(gradient, element));
    double allowed = chosen_or(check->options.atol, is_double, 1e-7, 1e-3) +
                     chosen_or(check->options.rtol, is_double, 1e-5, 1e-2) * fabs(numeric);
    return fabs(recorded - numeric) <= allowed ||
           FAIL(ND_ERROR_AUTOGRAD,
                "element %" PRId64
                " of input %zu has the gradient %.9g, but finite differences give %.9g",
                element, input, recorded, numeric);
}

static void check_inputs(Check *check, NDList inputs, NDArray **gradients) {
    ND_SCOPE;
    ND_DETAIL_MODE(false, true);
    bool agrees = nd_value_and_grad(weighted_value, inputs, gradients, .user_data = check) != NULL;
    int64_t checked = 0;
    for (size_t input = 0; input < inputs.count && agrees; input++) {
        int64_t size = gradients[input] != NULL ? nd_size(gradients[input]) : 0;
        for (int64_t element = 0; element < size && agrees; element++, checked++) {
            agrees = check_element(check, input, element, gradients[input]);
        }
    }
    if (checked == 0) {
        fault_record(ND_ERROR_ARGUMENT,
                     "no input has a float element, so there is nothing to check");
    }
}

NDStatus(nd_check_gradient)(NDFunction function, NDList inputs,
                            const NDCheckGradientOptions *options) {
    PUBLIC_CALL(options);
    Check check = {
        function, {ND_DEFAULTS(NDCheckGradientOptions)}, list_copy(inputs), random_save()};
    NDArray **gradients = list_copy(inputs);
    if (check.inputs != NULL && gradients != NULL &&
        call_read_options(&check.options, sizeof check.options, options) &&
        (function != NULL || FAIL(ND_ERROR_ARGUMENT, "the function is NULL"))) {
        check_inputs(&check, inputs, gradients);
    }
    free(gradients);
    free(check.inputs);
    return call_status();
}
