/* Truth, equality, order and membership. */
#include "values/arrays.h"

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
    Value *keys = dict_column(left, 0);
    bool equal = left->length == right->length;
    for (size_t item = 0; item < keys->count && equal; item++) {
        Value *other = dict_get(right, keys->items[item]);
        equal = other != NULL && values_equal(dict_get(left, keys->items[item]), other);
    }
    return equal;
}

static bool is_identical(const Value *left, const Value *right) {
    bool is_tag = left->kind == KIND_INT || left->kind == KIND_TYPE || left->kind == KIND_DTYPE ||
                  left->kind == KIND_ERROR_TYPE;
    return left == right ||
           (is_tag && left->kind == right->kind && left->integer == right->integer);
}

static bool is_dtype_named(const Value *dtype, const Value *name) {
    return dtype->kind == KIND_DTYPE && name->kind == KIND_STRING &&
           text_is(name, nd_dtype_name((NDDType)dtype->integer));
}

bool values_equal(Value *left, Value *right) {
    check_stack();
    check_interrupt();
    if (is_number(left) && is_number(right)) {
        return exact_number(left) == exact_number(right);
    }
    if (is_array(left) || is_array(right)) {
        return is_true(apply_comparison(OP_EQUAL, left, right));
    }
    if (left->kind != right->kind) {
        return is_dtype_named(left, right) || is_dtype_named(right, left);
    }
    if (left->kind == KIND_STRING) {
        return left->length == right->length &&
               memcmp(left->bytes, right->bytes, left->length) == 0;
    }
    if (is_sequence(left) || left->kind == KIND_RANGE || left->kind == KIND_SLICE) {
        return left->count == right->count && first_difference(left, right) == left->count;
    }
    if (left->kind == KIND_CONTEXT) {
        return nd_context_equal(left->ctx, right->ctx);
    }
    return left->kind == KIND_DICT ? dicts_equal(left, right) : is_identical(left, right);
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
        refuse_operands(operation, left, right);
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

/* qsort is neither stable nor safe to jump out of. The items are pairs of a key and a value. */
static void merge_sort(Value **pairs, Value **spare, size_t count, Operation order) {
    if (count < 2) {
        return;
    }
    size_t half = count / 2;
    merge_sort(pairs, spare, half, order);
    merge_sort(pairs + half, spare, count - half, order);
    memcpy(spare, pairs, half * sizeof(Value *));
    size_t mark = pool_mark();
    for (size_t left = 0, right = half; left < half; pool_drain(mark)) {
        check_interrupt();
        size_t target = left + right - half;
        bool overtakes = right < count && is_true(apply_comparison(order, pairs[right]->items[0],
                                                                   spare[left]->items[0]));
        pairs[target] = overtakes ? pairs[right++] : spare[left++];
    }
}

void sort_list(Value *list, Value *key_function, bool reverse) {
    Value *items = list_of(list);
    Value **pairs = allocate(NULL, 2 * items->count, sizeof(Value *));
    for (size_t item = 0; item < items->count; item++) {
        Value *value = items->items[item];
        pairs[item] =
            new_pair(is_given(key_function) ? call_with(key_function, value) : value, value);
    }
    merge_sort(pairs, pairs + items->count, items->count, reverse ? OP_GREATER : OP_LESS);
    for (size_t item = 0; item < items->count; item++) {
        replace(items, item, pairs[item]->items[1]);
    }
    splice(list, 0, list->count, items);
}
