/* Python's operators and brackets, on arrays. */
#include "values/arrays.h"

bool array_is_true(Value *array) {
    int64_t size = nd_size(array->array);
    if (size > 1) {
        raise_error(ERROR_VALUE,
                    "the truth of an array of %lld elements is ambiguous; use .any() or .all()",
                    (long long)size);
    }
    return size == 1 && is_true(array_scalar(array));
}

Value *array_unary(Operation operation, Value *array) {
    if (operation == OP_PLUS) {
        return new_array(nd_identity(array->array, HERE), array->kind);
    }
    if (operation == OP_INVERT && nd_dtype(array->array) != ND_BOOL) {
        refuse_operands(operation, array, NULL);
    }
    return new_array(operation == OP_NEGATE ? nd_negative(array->array, HERE)
                                            : nd_logical_not(array->array, HERE),
                     array->kind);
}

static NDArray *matmul(NDArray *a, NDArray *b, const NDOptions *options) {
    return nd_matmul(a, b, .out = options->out, HERE);
}

typedef NDArray *(*BinaryFunction)(NDArray *a, NDArray *b, const NDOptions *options);

static const BinaryFunction binary_functions[OP_LIMIT] = {
    [OP_ADD] = nd_add,
    [OP_SUBTRACT] = nd_subtract,
    [OP_MULTIPLY] = nd_multiply,
    [OP_DIVIDE] = nd_divide,
    [OP_FLOOR_DIVIDE] = nd_floor_divide,
    [OP_MODULO] = nd_modulo,
    [OP_POWER] = nd_power,
    [OP_MATMUL] = matmul,
    [OP_AND] = nd_logical_and,
    [OP_OR] = nd_logical_or,
    [OP_XOR] = nd_logical_xor,
    [OP_EQUAL] = nd_equal,
    [OP_NOT_EQUAL] = nd_not_equal,
    [OP_LESS] = nd_lesser,
    [OP_LESS_EQUAL] = nd_lesser_equal,
    [OP_GREATER] = nd_greater,
    [OP_GREATER_EQUAL] = nd_greater_equal,
};

/* NULL for what cannot be one. */
static NDArray *operand_of(Value *value, const Value *model) {
    if (is_number(value)) {
        return temporary(nd_scalar(exact_number(value)));
    }
    if (model->kind == KIND_NUMPY && is_sequence(value)) {
        return host_array_of(value);
    }
    return value->kind == model->kind ? value->array : NULL;
}

void check_division(const Value *dividend, const Value *divisor) {
    const Value *array = is_array(dividend) ? dividend : divisor;
    const Value *other = is_array(dividend) ? divisor : dividend;
    if (is_array(array) && other->kind == KIND_FLOAT && !is_float_dtype(nd_dtype(array->array))) {
        raise_error(ERROR_TYPE,
                    "dividing with an array of %s would drop the fraction; cast it first with "
                    ".astype('float32'), or use // or nd.floor_divide",
                    nd_dtype_name(nd_dtype(array->array)));
    }
}

Value *array_binary(Operation operation, Value *left, Value *right, bool in_place) {
    Value *model = is_array(left) ? left : right;
    Value *values[] = {left, right};
    NDArray *operands[] = {operand_of(left, model), operand_of(right, model)};
    bool is_logical = operation >= OP_AND && operation <= OP_XOR;
    if (operands[0] == NULL || operands[1] == NULL || binary_functions[operation] == NULL ||
        (is_logical && nd_dtype(model->array) != ND_BOOL)) {
        refuse_operands(operation, left, right);
    }
    if (model->kind == KIND_NUMPY) {
        numpy_promote(operation, values, operands, in_place);
    } else if (operation == OP_DIVIDE) {
        check_division(left, right);
    }
    bool writes_directly = in_place && model->kind != KIND_NUMPY;
    NDOptions options = {sizeof options, current_line(), writes_directly ? left->array : ND_ABSENT};
    NDArray *result = binary_functions[operation](operands[0], operands[1], &options);
    check_library();
    if (model->kind == KIND_NUMPY) {
        return numpy_result(operation, operands, temporary(result), in_place ? left : NULL);
    }
    return in_place ? left : new_array(result, KIND_ARRAY);
}

static int64_t bound_of(Value *bound) {
    return bound == NONE ? ND_NONE : as_integer(bound, "a slice's bound");
}

/* The device may lack float64. */
static NDArray *as_whole_numbers(NDArray *positions) {
    NDArray *integers = temporary(nd_cast(positions, ND_INT64, HERE));
    if (!nd_allclose(temporary(nd_cast(integers, ND_FLOAT64, HERE)), positions, .rtol = 0,
                     .atol = 0, HERE)) {
        check_library();
        raise_error(ERROR_INDEX, "an index is not a whole number");
    }
    return integers;
}

/* Lists and NumPy's arrays have no context of their own, so they follow the indexed array. */
static NDIndex index_of(Value *item, NDContext ctx) {
    if (item == NONE || item == ELLIPSIS) {
        return item == NONE ? ND_NEW_AXIS : ND_ELLIPSIS;
    }
    if (item->kind == KIND_SLICE) {
        return ND_SLICE(bound_of(item->items[0]), bound_of(item->items[1]),
                        bound_of(item->items[2]));
    }
    if (item->kind == KIND_ARRAY) {
        return ND_TAKE(item->array);
    }
    if (is_sequence(item) || item->kind == KIND_RANGE || item->kind == KIND_NUMPY) {
        NDArray *positions = host_array_of(item);
        positions = nd_dtype(positions) == ND_FLOAT64 ? as_whole_numbers(positions) : positions;
        return ND_TAKE(temporary(nd_as_in_context(positions, ctx, HERE)));
    }
    if (item->kind == KIND_BOOL) {
        raise_error(ERROR_TYPE, "an array cannot be indexed by True or False; use 1 or 0");
    }
    return ND_AT(as_integer(item, "an index"));
}

NDIndices as_indices(Value *key, NDContext ctx) {
    const Value *items = key->kind == KIND_TUPLE ? key : append(new_value(KIND_TUPLE), key);
    if (items->count > ND_MAX_INDICES) {
        raise_error(ERROR_INDEX, "%zu indices are too many", items->count);
    }
    NDIndex *indices = allocate(NULL, ND_MAX_INDICES, sizeof *indices);
    for (size_t item = 0; item < items->count; item++) {
        indices[item] = index_of(items->items[item], ctx);
    }
    return (NDIndices){items->count, indices};
}

Value *array_item_get(Value *array, Value *key) {
    NDIndices indices = as_indices(key, nd_context(array->array));
    NDIndexOptions options = {sizeof options, current_line(), ND_ABSENT, {{0}}};
    int positions = 0;
    for (size_t item = 0; item < indices.count; item++) {
        options.indices[item] = indices.items[item];
        positions += indices.items[item].kind == ND_INDEX_AT;
    }
    Value *part = new_array((nd_index)(array->array, &options), array->kind);
    bool is_element = positions == (int)indices.count && positions == nd_shape(array->array).ndim;
    return array->kind == KIND_NUMPY && is_element ? array_scalar(part) : part;
}

/* The library refuses a number that does not fit, but converts an array: so a float is truncated.
 */
static NDArray *value_to_assign(Value *value, NDDType dtype) {
    if (is_array(value)) {
        return value->array;
    }
    if (is_integer(value) && dtype != ND_BOOL) {
        return temporary(nd_scalar(value->integer));
    }
    return is_number(value) && is_float_dtype(dtype)
               ? temporary(nd_scalar(as_number(value, "a value")))
               : host_array_for(value, dtype);
}

void array_item_set(Value *array, Value *key, Value *value) {
    NDIndices indices = as_indices(key, nd_context(array->array));
    NDIndexUpdateOptions options = {sizeof options, current_line(), ND_ABSENT, false, {{0}}};
    memcpy(options.indices, indices.items, sizeof options.indices);
    (nd_assign_at)(array->array, value_to_assign(value, nd_dtype(array->array)), &options);
    check_library();
}
