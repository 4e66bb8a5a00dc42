/* Resolving a call's handles, and making handles of its results. */
#include "dispatch/invoke.h"

#include "dispatch/anomaly.h"
#include <string.h>

static NDArray *array_option(const void *parameters, size_t offset) {
    NDArray *handle = NULL;
    memcpy(&handle, (const char *)parameters + offset, sizeof(NDArray *));
    return handle;
}

static NDArray *out_option(const void *parameters) {
    return array_option(parameters, offsetof(NDOptions, out));
}

static bool read_keyword(const Keyword *keyword, Call *call, ArrayList *inputs) {
    if (keyword->field != FIELD_ARRAY) {
        return keyword->field != FIELD_CHOICE || keyword_check_choice(keyword, call->parameters);
    }
    NDArray *handle = array_option(call->parameters, keyword->offset);
    if (handle == ND_ABSENT) {
        return true;
    }
    call->keyword_roles[call->keyword_count++] = (uint8_t)keyword->info.role;
    return array_list_add(inputs, operand_from_handle(handle));
}

static bool resolve_inputs(Call *call, NDList positional, ArrayList *inputs) {
    bool resolved = list_check(positional);
    for (size_t item = 0; item < positional.count && resolved; item++) {
        resolved = array_list_add(inputs, operand_from_handle(positional.arrays[item]));
    }
    EACH_KEYWORD (keyword, operator_schema(call->op)) {
        resolved = resolved && read_keyword(keyword, call, inputs);
    }
    call->inputs = inputs->items;
    call->input_count = (int)inputs->count;
    return resolved;
}

/* Writing to x[positions] would be lost without a word, as that is a copy. Updating it is meant. */
static bool check_not_gathered(const Call *call) {
    bool is_lost = call->out->is_gathered && call_is_outermost();
    for (int item = 0; item < call->input_count; item++) {
        is_lost = is_lost && call->inputs[item] != call->out;
    }
    return !is_lost ||
           FAIL(ND_ERROR_ARGUMENT, "the target is a copy, made by indexing with an array; "
                                   "write to the original with nd_assign_at");
}

/* An array that is made from nothing may hold an infinity on purpose, as a mask does. */
static Array *apply_detecting_anomalies(Call *call) {
    OWNED_LIST ArrayList bound = {0};
    if (!call_bind_scalars(call, &bound)) {
        return NULL;
    }
    Health inputs =
        call->input_count > 0 ? anomaly_measure(call->inputs, call->input_count) : HEALTH_INFINITE;
    OWNED Array *result = call_status() == ND_OK ? operator_apply(call) : NULL;
    bool is_healthy = result != NULL && anomaly_check_result(result, inputs);
    const ArrayList *more = call->more_results;
    for (size_t item = 0; is_healthy && more != NULL && item < more->count; item++) {
        is_healthy = anomaly_check_result(more->items[item], inputs);
    }
    return is_healthy ? array_retain(result) : NULL;
}

/* Returns a new reference to the first result. */
static Array *invoke(const Operator *op, NDList handles, const void *parameters,
                     ArrayList *more_results) {
    OWNED_LIST ArrayList inputs = {0};
    Call call = {op, parameters, .more_results = more_results};
    if (!resolve_inputs(&call, handles, &inputs)) {
        return NULL;
    }
    NDArray *out = out_option(parameters);
    OWNED Array *target = out != ND_ABSENT ? array_from_target_handle(out) : NULL;
    call.out = target;
    if (out != ND_ABSENT && (target == NULL || !check_not_gathered(&call))) {
        return NULL;
    }
    if (caller->autocast != ND_DTYPE_DEFAULT && !autocast_inputs(&call, &inputs)) {
        return NULL;
    }
    return caller_detects_anomalies() && call_is_outermost() ? apply_detecting_anomalies(&call)
                                                             : operator_apply(&call);
}

NDArray *operator_invoke(const Operator *op, NDList inputs, const void *parameters) {
    NDArray *out = out_option(parameters);
    Array *result = invoke(op, inputs, parameters, NULL);
    if (result == NULL || out == ND_ABSENT) {
        return array_into_handle(result);
    }
    array_release(result);
    return out;
}

/* Checks every target, then writes each result to its own, which takes its place. */
static bool write_to_outs(const ArrayList *results, NDList outs) {
    if (outs.count != 0 && outs.count != results->count) {
        return FAIL(ND_ERROR_ARGUMENT, "there are %zu results, but outs lists %zu arrays",
                    results->count, outs.count);
    }
    OWNED_LIST ArrayList targets = {0};
    bool written = list_check(outs);
    for (size_t item = 0; item < outs.count && written; item++) {
        const Array *result = results->items[item];
        Signature signature = {*array_shape(result), array_dtype(result), array_device(result)};
        written = array_list_add(&targets, array_from_target_handle(outs.arrays[item])) &&
                  operator_check_out(targets.items[item], &signature);
    }
    for (size_t item = 0; item < outs.count && written; item++) {
        OWNED Array *value = results->items[item];
        results->items[item] = recorded_copy(value, targets.items[item]);
        written = results->items[item] != NULL;
    }
    return written;
}

bool operator_invoke_several(const Operator *op, NDList inputs, const void *parameters, NDList outs,
                             ArrayList *results) {
    if (!array_list_resize(results, 1)) {
        return false;
    }
    Array *first = invoke(op, inputs, parameters, results);
    results->items[0] = first;
    return first != NULL && write_to_outs(results, outs);
}

/* Returns the complete parameters, or NULL. The caller's options often serve as they are. */
static const void *complete_parameters(const Operator *op, const void *options, void *parameters,
                                       ParameterSpace *space) {
    const Schema *schema = operator_schema(op);
    size_t given_size = 0;
    if (parameters == NULL && options != NULL) {
        memcpy(&given_size, options, sizeof given_size);
    }
    if (given_size == schema->size && given_size == schema->options_size) {
        return options;
    }
    void *complete = parameters != NULL ? parameters : space;
    memcpy(complete, schema->defaults, parameters != NULL ? schema->options_size : schema->size);
    return call_read_options(complete, schema->options_size, options) ? complete : NULL;
}

NDArray *operator_call(const Operator *op, NDList inputs, const void *options, void *parameters) {
    PUBLIC_CALL_AS(op->info.function, options);
    ParameterSpace space;
    const void *complete = complete_parameters(op, options, parameters, &space);
    return complete != NULL ? operator_invoke(op, inputs, complete) : NULL;
}

static NDList outs_option(const Operator *op, const void *parameters) {
    NDList outs = {0};
    if ((op->traits & SEVERAL_RESULTS) != 0) {
        memcpy(&outs, (const char *)parameters + offsetof(NDOutsOptions, outs), sizeof outs);
    }
    return outs;
}

NDStatus operator_call_several(const Operator *op, NDList inputs, const void *options,
                               void *parameters, NDArray **results, size_t count) {
    PUBLIC_CALL_AS(op->info.function, options);
    ParameterSpace space;
    OWNED_LIST ArrayList arrays = {0};
    const void *complete = check_room_for_handles(results)
                               ? complete_parameters(op, options, parameters, &space)
                               : NULL;
    bool invoked = complete != NULL && operator_invoke_several(op, inputs, complete,
                                                               outs_option(op, complete), &arrays);
    NDArray *out = invoked ? out_option(complete) : ND_ABSENT;
    NDList outs = invoked ? outs_option(op, complete) : NO_INPUTS;
    outs = out != ND_ABSENT ? (NDList){1, &out} : outs;
    if (outs.count == 0) {
        return array_list_hand_over(&arrays, results, count);
    }
    for (size_t item = 0; item < count; item++) {
        results[item] = item < outs.count ? outs.arrays[item] : NULL;
    }
    return ND_OK;
}
