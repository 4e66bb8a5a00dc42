/* From a public call's handles and options to a call on arrays. */
#include "ndarray/devices.h"
#include "ops/operator.h"
#include <math.h>
#include <string.h>

enum {
    USUAL_INPUTS = 8,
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
    if (list.count > INT32_MAX / 2 || (list.count > 0 && list.arrays == NULL)) {
        return FAIL(ND_ERROR_ARGUMENT, "the list of %zu arrays is not valid", list.count);
    }
    int keyword_count = 0;
    for (const Parameter *keyword = operator_schema(op)->keywords; keyword->info.name; keyword++) {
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

/* Numbers copy the first array that is not an index; failing that, `out`; failing that, an index.
 */
static Array *resolve_number(const Operands *operands, const Operator *op, int position,
                             double number) {
    const Array *model = operands->out;
    const Array *neighbour = operands->out;
    for (int item = operands->count - 1; item >= 0; item--) {
        double unused = 0;
        if (!handle_is_number(handle_at(operands, item), &unused)) {
            neighbour = operands->arrays[item];
            model = input_set_has(op->index_inputs, item) ? model : neighbour;
        }
    }
    NDDType dtype = model != NULL ? array_dtype(model) : ND_FLOAT32;
    if (input_set_has(op->index_inputs, position)) {
        dtype = number == trunc(number) && fabs(number) < 0x1p62 ? ND_INT64 : ND_FLOAT32;
    }
    Device *device =
        neighbour != NULL ? array_device(neighbour) : device_for_context((NDContext){0});
    return array_from_number(number, dtype, device);
}

static bool resolve_operands(Operands *operands, const Operator *op, NDArray *out) {
    double number = 0;
    for (int item = 0; item < operands->count; item++) {
        if (!handle_is_number(handle_at(operands, item), &number)) {
            operands->arrays[item] = array_from_handle(handle_at(operands, item));
            if (operands->arrays[item] == NULL) {
                return false;
            }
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

NDArray *operator_invoke(const Operator *op, NDList inputs, const void *parameters) {
    NDArray *out = array_option(parameters, offsetof(NDOptions, out));
    Operands operands = {.positional = inputs};
    OWNED Array *result = NULL;
    if (list_operands(&operands, op, parameters) && resolve_operands(&operands, op, out)) {
        result =
            operator_apply(&(Call){op, parameters, operands.arrays, operands.count, operands.out});
    }
    release_operands(&operands);
    if (result == NULL) {
        return NULL;
    }
    return out != ND_ABSENT ? out : array_into_handle(array_retain(result));
}

NDArray *operator_call(const Operator *op, NDList inputs, const void *options, void *parameters) {
    PUBLIC_CALL_AS(op->info.function, options);
    const Schema *schema = operator_schema(op);
    ParameterSpace space;
    void *complete = parameters != NULL ? parameters : &space;
    memcpy(complete, schema->defaults, parameters != NULL ? schema->options_size : schema->size);
    if (!call_read_options(complete, schema->options_size, options)) {
        return NULL;
    }
    return operator_invoke(op, inputs, complete);
}
