/* From a public call's handles and options to a call on arrays. */
#include "dispatch/anomaly.h"
#include "dispatch/keywords.h"
#include "ndarray/devices.h"
#include "ops/families.h"
#include <math.h>
#include <string.h>

enum {
    MOST_ARRAY_KEYWORDS = 4
};

typedef struct Operands {
    NDList positional;
    NDArray *keywords[MOST_ARRAY_KEYWORDS];
    int count;
    Array **arrays;
    Array *usual[USUAL_INPUTS];
    Array *out;
} Operands;

static NDArray *array_option(const void *parameters, size_t offset) {
    NDArray *handle = NULL;
    memcpy(&handle, (const char *)parameters + offset, sizeof(NDArray *));
    return handle;
}

static NDArray *handle_at(const Operands *operands, int item) {
    size_t positional = operands->positional.count;
    return (size_t)item < positional ? operands->positional.arrays[item]
                                     : operands->keywords[(size_t)item - positional];
}

static bool list_operands(Operands *operands, const Operator *op, const void *parameters) {
    NDList list = operands->positional;
    if (!list_check(list)) {
        return false;
    }
    int keyword_count = 0;
    for (const Parameter *keyword = operator_schema(op)->keywords; keyword->info.name; keyword++) {
        if (keyword->field == FIELD_CHOICE && !keyword_check_choice(keyword, parameters)) {
            return false;
        }
        if (keyword->field == FIELD_ARRAY &&
            array_option(parameters, keyword->offset) != ND_ABSENT) {
            operands->keywords[keyword_count++] = array_option(parameters, keyword->offset);
        }
    }
    size_t count = list.count + (size_t)keyword_count;
    operands->arrays =
        count > USUAL_INPUTS ? allocate_zeroed(count, sizeof(Array *)) : operands->usual;
    operands->count = operands->arrays != NULL ? (int)count : 0;
    return operands->arrays != NULL;
}

/* A number takes its dtype from the first input that is not an index, or else from `out`. */
static Array *resolve_number(const Operands *operands, const Operator *op, int position,
                             Number number) {
    const Array *model = operands->out;
    const Array *neighbour = operands->out;
    for (int item = operands->count - 1; item >= 0; item--) {
        Number unused = 0;
        if (!handle_is_number(handle_at(operands, item), &unused)) {
            neighbour = operands->arrays[item];
            model = input_set_has(op->index_inputs, item) ? model : neighbour;
        }
    }
    NDDType dtype = model != NULL ? array_dtype(model) : ND_FLOAT32;
    if (input_set_has(op->index_inputs, position)) {
        dtype = number == truncl(number) && fabsl(number) < 0x1p63 ? ND_INT64 : ND_FLOAT32;
    }
    Device *device =
        neighbour != NULL ? array_device(neighbour) : device_for_context((NDContext){0});
    Array *array = array_from_number(number, dtype, device);
    if (array != NULL && (op->traits & (ARITHMETIC | WIDENS)) != 0) {
        number_keep_digits(array);
    }
    return array;
}

static bool resolve_operands(Operands *operands, const Operator *op, NDArray *out) {
    Number number = 0;
    for (int item = 0; item < operands->count; item++) {
        NDArray *handle = handle_at(operands, item);
        operands->arrays[item] = array_if_handle_is_one(handle);
        if (operands->arrays[item] == NULL && !handle_is_number(handle, &number)) {
            return array_from_handle(handle) != NULL; /* which says what is wrong with it */
        }
    }
    operands->out = out != ND_ABSENT ? array_from_target_handle(out) : NULL;
    bool resolved = out == ND_ABSENT || operands->out != NULL;
    for (int item = 0; item < operands->count && resolved; item++) {
        if (operands->arrays[item] == NULL &&
            handle_is_number(handle_at(operands, item), &number)) {
            operands->arrays[item] = resolve_number(operands, op, item, number);
            resolved = operands->arrays[item] != NULL;
        }
    }
    return resolved;
}

static void release_operands(Operands *operands) {
    for (int item = 0; item < operands->count; item++) {
        array_release(operands->arrays[item]);
    }
    array_release(operands->out);
    if (operands->arrays != operands->usual) {
        free(operands->arrays);
    }
}

/* Writing to x[positions] would be lost without a word, as that is a copy. Updating it is meant. */
static bool check_not_gathered(const Operands *operands) {
    bool is_lost = operands->out != NULL && operands->out->is_gathered && call_is_outermost();
    for (int item = 0; item < operands->count; item++) {
        is_lost = is_lost && operands->arrays[item] != operands->out;
    }
    return !is_lost ||
           FAIL(ND_ERROR_ARGUMENT, "the target is a copy, made by indexing with an array; "
                                   "write to the original with nd_assign_at");
}

/* An array that is made from nothing may hold an infinity on purpose, as a mask does. */
static Array *apply_and_watch(const Call *call) {
    if (!call_is_outermost() || !nd_is_detecting_anomalies()) {
        return operator_apply(call);
    }
    Health inputs =
        call->input_count > 0 ? anomaly_measure(call->inputs, call->input_count) : HEALTH_INFINITE;
    OWNED Array *result = call_status() == ND_OK ? operator_apply(call) : NULL;
    bool is_healthy = result != NULL && anomaly_check_result(result, inputs);
    for (size_t item = 0; is_healthy && call->results != NULL && item < call->results->count;
         item++) {
        is_healthy = anomaly_check_result(call->results->items[item], inputs);
    }
    return is_healthy ? array_retain(result) : NULL;
}

static Array *invoke(const Operator *op, NDList inputs, const void *parameters, Results *earlier) {
    Operands operands = {.positional = inputs};
    Array *result = NULL;
    if (list_operands(&operands, op, parameters) &&
        resolve_operands(&operands, op, array_option(parameters, offsetof(NDOptions, out))) &&
        check_not_gathered(&operands)) {
        result = apply_and_watch(
            &(Call){op, parameters, operands.arrays, operands.count, operands.out, earlier});
    }
    release_operands(&operands);
    return result;
}

NDArray *operator_invoke(const Operator *op, NDList inputs, const void *parameters) {
    NDArray *out = array_option(parameters, offsetof(NDOptions, out));
    OWNED Array *result = invoke(op, inputs, parameters, NULL);
    if (result == NULL) {
        return NULL;
    }
    return out != ND_ABSENT ? out : array_into_handle(array_retain(result));
}

static NDList outs_of(const Operator *op, const void *parameters) {
    NDList outs = {0};
    if ((op->traits & SEVERAL_RESULTS) != 0) {
        memcpy(&outs, (const char *)parameters + offsetof(NDOutsOptions, outs), sizeof outs);
    }
    return outs;
}

bool results_write_to(Results *results, NDList outs) {
    if (outs.count != 0 && outs.count != results->count) {
        return FAIL(ND_ERROR_ARGUMENT, "there are %zu results, but outs lists %zu arrays",
                    results->count, outs.count);
    }
    Results targets = {0};
    bool written = list_check(outs);
    for (size_t item = 0; item < outs.count && written; item++) {
        const Array *result = results->items[item];
        Signature signature = {*array_shape(result), array_dtype(result), array_device(result)};
        written = results_add(&targets, array_from_target_handle(outs.arrays[item])) &&
                  operator_check_out(targets.items[item], &signature);
    }
    for (size_t item = 0; item < outs.count && written; item++) {
        OWNED Array *value = results->items[item];
        results->items[item] =
            operator_apply_to(&identity_operator, value, NULL, targets.items[item]);
        written = results->items[item] != NULL;
    }
    results_clear(&targets);
    return written;
}

bool operator_invoke_several(const Operator *op, NDList inputs, const void *parameters,
                             Results *results) {
    return results_add(results, invoke(op, inputs, parameters, results)) &&
           results_write_to(results, outs_of(op, parameters));
}

/* `parameters` holds the positional parameters, or is `space`, which gets every default. */
static bool complete_parameters(const Operator *op, const void *options, void *parameters,
                                const void *space) {
    const Schema *schema = operator_schema(op);
    memcpy(parameters, schema->defaults, parameters != space ? schema->options_size : schema->size);
    return call_read_options(parameters, schema->options_size, options);
}

NDArray *operator_call(const Operator *op, NDList inputs, const void *options, void *parameters) {
    PUBLIC_CALL_AS(op->info.function, options);
    ParameterSpace space;
    void *complete = parameters != NULL ? parameters : &space;
    return complete_parameters(op, options, complete, &space)
               ? operator_invoke(op, inputs, complete)
               : NULL;
}

NDStatus operator_call_several(const Operator *op, NDList inputs, const void *options,
                               void *parameters, NDArray **results, size_t count) {
    PUBLIC_CALL_AS(op->info.function, options);
    ParameterSpace space;
    void *complete = parameters != NULL ? parameters : &space;
    Results arrays = {0};
    bool invoked = results_check_room(results) &&
                   complete_parameters(op, options, complete, &space) &&
                   operator_invoke_several(op, inputs, complete, &arrays);
    NDArray *out = invoked ? array_option(complete, offsetof(NDOptions, out)) : ND_ABSENT;
    NDList outs = invoked ? outs_of(op, complete) : NO_INPUTS;
    outs = out != ND_ABSENT ? (NDList){1, &out} : outs;
    if (outs.count == 0) {
        return results_hand_over(&arrays, results, count);
    }
    for (size_t item = 0; item < count; item++) {
        results[item] = item < outs.count ? outs.arrays[item] : NULL;
    }
    results_clear(&arrays);
    return ND_OK;
}
