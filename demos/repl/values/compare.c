/* Truth, equality, order and membership. */
#include "values/operations.h"

static bool array_is_true(Value *array) {
    int64_t size = nd_size(array->array);
    if (size > 1) {
        raise_error(ERROR_VALUE,
                    "the truth of an array of %lld elements is ambiguous; use .any() or .all()",
                    (long long)size);
    }
    return size == 1 && is_true(array_scalar(array));
}

bool is_true(Value *value) {
    if (is_number(value)) {
        return as_number(value, "a condition") != 0;
    }
    if (is_array(value)) {
        return array_is_true(value);
    }
    bool has_length = value->kind >= KIND_STRING && value->kind <= KIND_RANGE;
    return has_length ? length_of(value) > 0 : value != NONE;
}

static size_t first_difference(const Value *left, const Value *right) {
    size_t item = 0;
    while (item < left->count && item < right->count &&
           (left->items[item] == right->items[item] ||
            values_equal(left->items[item], right->items[item]))) {
        item++;
    }
    return item;
}

static bool dicts_equal(Value *left, Value *right) {
    Value *keys = dict_keys(left);
    bool equal = left->length == right->length;
    for (size_t item = 0; item < keys->count && equal; item++) {
        Value *other = dict_get(right, keys->items[item]);
        equal = other != NULL && values_equal(dict_get(left, keys->items[item]), other);
    }
    return equal;
}

bool values_equal(Value *left, Value *right) {
    check_stack();
    check_interrupt();
    if (is_array(left) || is_array(right)) {
        return is_true(apply_comparison(OP_EQUAL, left, right));
    }
    if (are_comparable_by_items(left, right)) {
        return left->count == right->count && first_difference(left, right) == left->count;
    }
    bool are_dicts = left->kind == KIND_DICT && right->kind == KIND_DICT;
    return are_dicts ? dicts_equal(left, right) : scalars_equal(left, right);
}

static bool is_in_order(Operation operation, long double left, long double right) {
    if (operation == OP_LESS || operation == OP_LESS_EQUAL) {
        return left < right || (operation == OP_LESS_EQUAL && left == right);
    }
    return left > right || (operation == OP_GREATER_EQUAL && left == right);
}

static bool are_ordered(Operation operation, Value *left, Value *right) {
    check_stack();
    if (is_number(left) && is_number(right)) {
        return is_in_order(operation, exact_number(left), exact_number(right));
    }
    if (left->kind == KIND_STRING && right->kind == KIND_STRING) {
        int order = strcmp(left->bytes, right->bytes);
        return is_in_order(operation, order, 0);
    }
    if (!is_sequence(left) || left->kind != right->kind) {
        raise_unsupported_operands(operation, left, right);
    }
    size_t item = first_difference(left, right);
    return item < left->count && item < right->count
               ? is_true(apply_comparison(operation, left->items[item], right->items[item]))
               : is_in_order(operation, left->count, right->count);
}

static bool contains(Value *container, Value *wanted) {
    if (container->kind == KIND_DICT) {
        return dict_get(container, wanted) != NULL;
    }
    if (container->kind == KIND_STRING) {
        return strstr(container->bytes, as_text(wanted, "what is sought in a string")) != NULL;
    }
    Iterator iterator = iterate(container);
    size_t mark = pool_mark();
    for (Value *item = NULL; iterator_next(&iterator, &item); pool_drain(mark)) {
        if (item == wanted || values_equal(item, wanted)) {
            return true;
        }
    }
    return false;
}

static bool is_operand(const Value *value) {
    return is_array(value) || is_number(value) || is_sequence(value);
}

Value *apply_comparison(Operation operation, Value *left, Value *right) {
    if (operation == OP_IS || operation == OP_IS_NOT) {
        return new_bool(is_identical(left, right) == (operation == OP_IS));
    }
    if (operation == OP_IN || operation == OP_NOT_IN) {
        return new_bool(contains(right, left) == (operation == OP_IN));
    }
    bool has_array = is_array(left) || is_array(right);
    if (has_array && is_operand(left) && is_operand(right)) {
        return array_binary(operation, left, right, false);
    }
    if (operation == OP_EQUAL || operation == OP_NOT_EQUAL) {
        return new_bool((!has_array && values_equal(left, right)) == (operation == OP_EQUAL));
    }
    return new_bool(are_ordered(operation, left, right));
}
