/* Derivatives in a direction, Jacobians and Hessians, all from the rules of backward.
 *
 * A backward pass is linear in its heads' gradients: it multiplies them by the transposed Jacobian.
 * Recording that pass, and differentiating it by those gradients, multiplies by the Jacobian
 * itself.
 */
#include "dispatch/examples.h"
#include "dispatch/views.h"
#include "transforms/callback.h"
#include "transforms/transforms.h"
#include "transforms/variables.h"

enum {
    /* Each row of a Jacobian needs a backward pass's memory, so only so many are found at once. */
    MOST_ROWS_AT_ONCE = 256,
    /* Finding a column costs about as much as this many rows. */
    COST_OF_COLUMN = 2,
};

static bool check_inputs(NDList inputs) {
    bool are_valid = list_check(inputs);
    for (size_t item = 0; item < inputs.count && are_valid; item++) {
        OWNED Array *input = operand_from_handle(inputs.arrays[item]);
        are_valid = input != NULL;
    }
    return are_valid;
}

static NDArray *zeros_to_differentiate(NDArray *value) {
    return nd_zeros_like(nd_detach(value), .dtype = is_float(value) ? nd_dtype(value) : ND_FLOAT32);
}

/* Its gradient is wanted, and its value does not matter. */
static NDArray *probe_for(NDArray *head) {
    NDArray *probe = nd_ones_like(nd_detach(head));
    nd_attach_grad(probe);
    return probe;
}

static bool record_backward(NDList heads, NDList probes, NDList variables, NDArray **gradients) {
    bool was_transposing = caller->is_transposing;
    caller->is_transposing = true;
    nd_autograd_grad(heads, variables, gradients, .head_grads = probes, .create_graph = true,
                     .allow_unused = true, .train_mode = nd_is_training());
    caller->is_transposing = was_transposing;
    return call_status() == ND_OK;
}

/* Each list is in one block, with room for every input or every value. */
typedef struct Jvp {
    NDArray **arguments;
    NDArray **variables; /* the arguments that have a tangent */
    NDArray **tangents;
    NDArray **gradients;
    size_t variable_count;
} Jvp;

static bool add_variable(Jvp *jvp, size_t position, NDArray *input, NDArray *tangent) {
    jvp->arguments[position] = input;
    if (tangent == ND_ABSENT) {
        return true;
    }
    OWNED Array *array = array_from_handle(input);
    OWNED Array *direction = array != NULL ? array_from_handle(tangent) : NULL;
    if (direction == NULL) {
        return false;
    }
    if (!dtype_is_float(array_dtype(array)) || array_dtype(direction) != array_dtype(array) ||
        !shape_equal(array_shape(direction), array_shape(array))) {
        return FAIL(
            ND_ERROR_ARGUMENT,
            "input %zu is %s %s and its tangent is %s %s, but both must be the same floats; "
            "ND_ABSENT is the tangent of an input that stays",
            position, nd_dtype_name(array_dtype(array)), SHAPE_TEXT(array_shape(array)),
            nd_dtype_name(array_dtype(direction)), SHAPE_TEXT(array_shape(direction)));
    }
    jvp->arguments[position] = variable_for(input);
    jvp->variables[jvp->variable_count] = jvp->arguments[position];
    jvp->tangents[jvp->variable_count++] = tangent;
    return call_status() == ND_OK;
}

/* `block` has room for four lists of the values. */
static bool push_tangents(const Jvp *jvp, const Results *values, NDArray **block,
                          Results *derivatives) {
    size_t count = values->arrays.count;
    NDArray **all = block;
    NDArray **heads = all + count;
    NDArray **probes = heads + count;
    NDArray **rates = probes + count;
    size_t used = 0;
    for (size_t item = 0; item < count; item++) {
        all[item] = array_into_handle(array_retain(values->arrays.items[item]));
        if (jvp->variable_count > 0 && is_tracked(all[item])) {
            heads[used] = all[item];
            probes[used++] = probe_for(all[item]);
        }
    }
    NDList variables = {jvp->variable_count, jvp->variables};
    if (used > 0 &&
        record_backward((NDList){used, heads}, (NDList){used, probes}, variables, jvp->gradients)) {
        nd_autograd_grad(((NDList){variables.count, jvp->gradients}), ((NDList){used, probes}),
                         rates, .head_grads = {variables.count, jvp->tangents},
                         .allow_unused = true, .create_graph = nd_is_recording(),
                         .train_mode = nd_is_training());
    }
    for (size_t item = 0, head = 0; item < count && call_status() == ND_OK; item++) {
        bool is_head = head < used && heads[head] == all[item];
        NDArray *rate = is_head ? rates[head++] : zeros_to_differentiate(all[item]);
        array_list_add(&derivatives->arrays, array_from_handle(rate));
    }
    derivatives->is_tuple = values->is_tuple;
    return call_status() == ND_OK;
}

static bool run_recorded(NDFunction function, NDArray *const *inputs, void *user_data,
                         Results *values) {
    ND_DETAIL_MODE(true, nd_is_training());
    return callback_run_all(function, inputs, user_data, values);
}

static bool find_jvp(NDFunction function, NDList inputs, NDList tangents, void *user_data,
                     Results results[2]) {
    ND_SCOPE;
    size_t count = inputs.count;
    NDArray **lists = allocate_zeroed(4 * count + 1, sizeof(NDArray *));
    if (lists == NULL) {
        return false;
    }
    Jvp jvp = {lists, lists + count, lists + 2 * count, lists + 3 * count};
    bool is_found = true;
    for (size_t item = 0; item < count && is_found; item++) {
        is_found = add_variable(&jvp, item, inputs.arrays[item], tangents.arrays[item]);
    }
    is_found = is_found && run_recorded(function, jvp.arguments, user_data, &results[0]);
    NDArray **block =
        is_found ? allocate_zeroed(4 * results[0].arrays.count, sizeof(NDArray *)) : NULL;
    is_found = block != NULL && push_tangents(&jvp, &results[0], block, &results[1]);
    free(block);
    free(lists);
    return is_found && (nd_is_recording() || results_detach(&results[0]));
}

NDArray *(nd_jvp)(NDFunction function, NDList inputs, NDList tangents, NDArray **derivative,
                  const NDJvpOptions *options) {
    PUBLIC_CALL(options);
    NDJvpOptions chosen = {ND_DEFAULTS(NDJvpOptions)};
    if (!check_room_for_handles(derivative)) {
        return NULL;
    }
    Results results[2] = {0};
    bool is_found = call_read_options(&chosen, sizeof chosen, options) && check_inputs(inputs) &&
                    list_check(tangents) &&
                    (tangents.count == inputs.count ||
                     FAIL(ND_ERROR_ARGUMENT, "there are %zu inputs but %zu tangents", inputs.count,
                          tangents.count)) &&
                    find_jvp(function, inputs, tangents, chosen.user_data, results);
    NDArray *value = is_found ? results_into_handle(&results[0]) : NULL;
    *derivative = value != NULL ? results_into_handle(&results[1]) : NULL;
    results_end(&results[0]);
    results_end(&results[1]);
    if (*derivative == NULL) {
        nd_free(value);
    }
    return *derivative != NULL ? value : NULL;
}

/* One backward pass, in which each example's gradient of the head is 1 at one element. */
static NDArray *some_rows(NDArray *head, NDArray *variable, int64_t first, int64_t count) {
    TEMPORARIES;
    NDArray *ones = nd_eye(count, .columns = nd_size(head), .k = first, .dtype = nd_dtype(head),
                           .ctx = nd_context(head));
    Level level = {storage_take_serial(), count};
    AT_LEVELS(caller->levels);
    if (ones == NULL || !levels_add(&caller->levels, level)) {
        return NULL;
    }
    NDShape shape = nd_shape(head);
    Array *seed = reshape_exactly(hide_examples(temporary(array_from_handle(ones)), level), &shape);
    NDArray *gradient =
        nd_gradient(head, variable, .head_grads = ND_LIST(array_into_handle(array_retain(seed))),
                    .retain_graph = true, .create_graph = nd_is_recording(), .allow_unused = true,
                    .train_mode = nd_is_training());
    Array *row =
        reshape_exactly(temporary(array_from_handle(gradient)), &ND_SHAPE(nd_size(variable)));
    return array_into_handle(array_retain(row != NULL ? show_examples(row, level) : NULL));
}

/* A matrix, with a row for each element of the head. */
static NDArray *all_rows(NDArray *head, NDArray *variable) {
    int64_t size = nd_size(head);
    size_t count = (size_t)divide_up(size, MOST_ROWS_AT_ONCE);
    NDArray **parts = size > 0 ? allocate_zeroed(count, sizeof(NDArray *)) : NULL;
    if (parts == NULL) {
        return NULL;
    }
    for (size_t part = 0; part < count && call_status() == ND_OK; part++) {
        ND_SCOPE;
        int64_t first = (int64_t)part * MOST_ROWS_AT_ONCE;
        parts[part] =
            nd_escape(some_rows(head, variable, first, min_int64(MOST_ROWS_AT_ONCE, size - first)));
    }
    NDArray *rows = count == 1 ? parts[0] : nd_concat(((NDList){count, parts}), 0);
    free(parts);
    return rows;
}

static NDArray *all_columns(NDArray *head, NDArray *variable) {
    NDArray *probe = probe_for(head);
    NDArray *gradient = NULL;
    return record_backward(ND_LIST(head), ND_LIST(probe), ND_LIST(variable), &gradient)
               ? nd_transpose(all_rows(gradient, probe))
               : NULL;
}

/* It has the variable's dtype and context, by whichever way it is found. */
static NDArray *jacobian_of(NDArray *head, NDArray *variable, bool may_use_columns) {
    TEMPORARIES;
    NDShape shape = nd_shape(head);
    NDShape of_variable = nd_shape(variable);
    if (call_status() != ND_OK || !shape_extend(&shape, &of_variable, 0, of_variable.ndim) ||
        !shape_check(&shape)) {
        return NULL;
    }
    if (shape_size(&shape) == 0 || !is_tracked(head)) {
        return nd_zeros(shape, .dtype = nd_dtype(variable), .ctx = nd_context(variable));
    }
    bool by_columns = may_use_columns && nd_size(head) > COST_OF_COLUMN * nd_size(variable) &&
                      nd_dtype(head) == nd_dtype(variable) &&
                      nd_context_equal(nd_context(head), nd_context(variable));
    Array *matrix =
        temporary(array_from_handle((by_columns ? all_columns : all_rows)(head, variable)));
    return array_into_handle(array_retain(reshape_exactly(matrix, &shape)));
}

static NDArray *hessian_of(NDArray *value, NDArray *variable) {
    if (nd_size(value) != 1) {
        NDShape shape = nd_shape(value);
        return REFUSE(ND_ERROR_SHAPE,
                      "the function's value must be one number, but has shape %s; sum it, or nest "
                      "two calls of nd_jacobian",
                      SHAPE_TEXT(&shape));
    }
    NDArray *gradient = is_tracked(value)
                            ? nd_gradient(value, variable, .create_graph = true,
                                          .allow_unused = true, .train_mode = nd_is_training())
                            : nd_zeros_like(nd_detach(variable));
    return jacobian_of(gradient, variable, false);
}

static NDArray *value_of(NDFunction function, NDArray **arguments,
                         const NDJacobianOptions *options) {
    NDArray **variable = &arguments[options->input];
    *variable = variable_for(*variable);
    if (*variable == NULL || !is_float(*variable)) {
        return REFUSE(ND_ERROR_DTYPE, "input %d is not a float", options->input);
    }
    ND_DETAIL_MODE(true, nd_is_training());
    NDArray *value = callback_run(function, arguments, options->user_data);
    return value == NULL || is_float(value)
               ? value
               : REFUSE(ND_ERROR_DTYPE, "the function's value is %s, not a float",
                        nd_dtype_name(nd_dtype(value)));
}

static NDArray *derivatives_of(NDFunction function, NDList inputs, const NDJacobianOptions *options,
                               bool is_second) {
    ND_SCOPE;
    NDJacobianOptions chosen = {ND_DEFAULTS(NDJacobianOptions)};
    if (!call_read_options(&chosen, sizeof chosen, options) || !check_inputs(inputs)) {
        return NULL;
    }
    if ((size_t)chosen.input >= inputs.count) {
        return REFUSE(ND_ERROR_ARGUMENT, "there is no input %d among %zu", chosen.input,
                      inputs.count);
    }
    NDArray **arguments = list_copy(inputs);
    NDArray *value = arguments != NULL ? value_of(function, arguments, &chosen) : NULL;
    NDArray *variable = value != NULL ? arguments[chosen.input] : NULL;
    free(arguments);
    if (value == NULL) {
        return NULL;
    }
    NDArray *result = is_second ? hessian_of(value, variable) : jacobian_of(value, variable, true);
    return call_status() == ND_OK ? nd_escape(result) : NULL;
}

NDArray *(nd_jacobian)(NDFunction function, NDList inputs, const NDJacobianOptions *options) {
    PUBLIC_CALL(options);
    return derivatives_of(function, inputs, options, false);
}

NDArray *(nd_hessian)(NDFunction function, NDList inputs, const NDJacobianOptions *options) {
    PUBLIC_CALL(options);
    return derivatives_of(function, inputs, options, true);
}
