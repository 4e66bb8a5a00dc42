/* A rule's view of its node's inputs and outputs. */
#include "models/core/run.h"

#include "ndarray/array_handle.h"
#include "ndarray/interop/transfer.h"
#include <math.h>

enum {
    /* Shapes and the like are short. This keeps a bad file from reading back a whole tensor. */
    LONGEST_LIST = 1 << 24
};

NDArray *input_at(NodeCall *self, size_t position) {
    const Value *value = node_input(self->node, position);
    if (value == NULL) {
        return ND_ABSENT;
    }
    bool is_on_host = is_among(self->node->rule->shape_inputs, position)
                          ? slot_is_known(self->run, value)
                          : self->node->is_on_host;
    return array_into_handle(
        array_retain((is_on_host ? slot_on_host : slot_on_device)(self->run, value)));
}

NDList inputs_from(NodeCall *self, size_t position) {
    size_t count = self->node->inputs.count - position;
    NDArray **arrays = node_scratch(self, count, sizeof(NDArray *));
    for (size_t item = 0; item < count && arrays != NULL; item++) {
        arrays[item] = input_at(self, position + item);
    }
    return (NDList){arrays != NULL ? count : 0, arrays};
}

typedef struct Numbers {
    size_t count;
    Number *values;
} Numbers;

static Numbers read_numbers(NodeCall *self, const Value *value) {
    Array *array = value != NULL ? slot_on_host(self->run, value) : NULL;
    if (array == NULL || (array_size(array) > LONGEST_LIST &&
                          !FAIL(ND_ERROR_SHAPE, "'%s' is too long for a list", value->name))) {
        return (Numbers){0};
    }
    ASIDE(nd_cpu(0));
    NDDType dtype = array_dtype(array);
    size_t count = (size_t)array_size(array);
    Number *numbers = node_scratch(self, count, sizeof *numbers);
    void *elements = numbers != NULL ? node_scratch(self, count, dtype_size(dtype)) : NULL;
    if (elements == NULL || !array_read(array, elements)) {
        return (Numbers){0};
    }
    for (size_t item = 0; item < count; item++) {
        numbers[item] = element_number(dtype, elements, (int64_t)item);
    }
    return (Numbers){count, numbers};
}

static int64_t truncated(Number number) {
    return isnan(number) ? 0 : (int64_t)fmaxl(fminl(number, INT64_MAX), INT64_MIN);
}

NDIntegers input_integers(NodeCall *self, size_t position) {
    Numbers numbers = read_numbers(self, node_input(self->node, position));
    int64_t *integers = node_scratch(self, numbers.count, sizeof *integers);
    for (size_t item = 0; item < numbers.count && integers != NULL; item++) {
        integers[item] = truncated(numbers.values[item]);
    }
    return (NDIntegers){integers != NULL ? numbers.count : 0, integers};
}

NDValues input_numbers(NodeCall *self, size_t position) {
    Numbers numbers = read_numbers(self, node_input(self->node, position));
    double *doubles = node_scratch(self, numbers.count, sizeof *doubles);
    for (size_t item = 0; item < numbers.count && doubles != NULL; item++) {
        doubles[item] = (double)numbers.values[item];
    }
    return (NDValues){doubles != NULL ? numbers.count : 0, doubles};
}

static Number value_number(NodeCall *self, const Value *value) {
    Number number = 0;
    if (value_is_number(value, &number)) {
        return number;
    }
    Numbers numbers = read_numbers(self, value);
    if (numbers.count != 1) {
        fault_record(ND_ERROR_SHAPE, "'%s' must be one number, not %zu", value->name,
                     numbers.count);
        return 0;
    }
    return numbers.values[0];
}

int64_t value_integer(NodeCall *self, const Value *value) {
    return truncated(value_number(self, value));
}

Number input_number(NodeCall *self, size_t position, Number fallback) {
    const Value *value = node_input(self->node, position);
    return value != NULL ? value_number(self, value) : fallback;
}

int64_t input_integer(NodeCall *self, size_t position, int64_t fallback) {
    return truncated(input_number(self, position, (Number)fallback));
}

bool wants_output(const NodeCall *self, size_t position) {
    return position < self->node->outputs.count && self->node->outputs.items[position] != NULL;
}

void give_output(NodeCall *self, size_t position, NDArray *array) {
    OWNED Array *given = wants_output(self, position) ? array_from_handle(array) : NULL;
    if (given != NULL) {
        slot_set(self->run, self->node->outputs.items[position],
                 self->node->is_on_host ? (Slot){.on_host = given} : (Slot){.array = given});
    }
}
