/* The methods of lists and tuples. */
#include "modules/modules.h"

static Value *list_append(Value **arguments) {
    append(arguments[0], arguments[1]);
    return NONE;
}

static Value *list_extend(Value **arguments) {
    extend(arguments[0], arguments[1]);
    return NONE;
}

static Value *list_insert(Value **arguments) {
    as_integer(arguments[1], "an index");
    Value *gap = append(append(new_value(KIND_SLICE), arguments[1]), arguments[1]);
    item_set(arguments[0], append(gap, NONE), append(new_value(KIND_LIST), arguments[2]));
    return NONE;
}

static Value *list_pop(Value **arguments) {
    size_t position = position_in(arguments[0], arguments[1] != NULL ? arguments[1] : new_int(-1));
    Value *item = autorelease(arguments[0]->items[position]);
    splice(arguments[0], position, 1, NULL);
    return item;
}

static bool is_at(const Value *list, size_t position, Value *wanted) {
    return list->items[position] == wanted || values_equal(list->items[position], wanted);
}

static Value *list_index(Value **arguments) {
    for (size_t item = 0; item < arguments[0]->count; item++) {
        if (is_at(arguments[0], item, arguments[1])) {
            return new_int((int64_t)item);
        }
    }
    raise_error(ERROR_VALUE, "%s is not in list", repr_of(arguments[1])->bytes);
}

static Value *list_count(Value **arguments) {
    int64_t count = 0;
    for (size_t item = 0; item < arguments[0]->count; item++) {
        count += is_at(arguments[0], item, arguments[1]);
    }
    return new_int(count);
}

static Value *list_remove(Value **arguments) {
    item_delete(arguments[0], list_index(arguments));
    return NONE;
}

static Value *list_sort(Value **arguments) {
    sort_list(arguments[0], arguments[2], arguments[3] != NULL && is_true(arguments[3]));
    return NONE;
}

static Value *list_reverse(Value **arguments) {
    Value **items = arguments[0]->items;
    for (size_t low = 0, high = arguments[0]->count; low + 1 < high; low++) {
        Value *swapped = items[low];
        items[low] = items[--high];
        items[high] = swapped;
    }
    return NONE;
}

static Value *list_clear(Value **arguments) {
    splice(arguments[0], 0, arguments[0]->count, NULL);
    return NONE;
}

static Value *list_copy(Value **arguments) {
    return list_of(arguments[0]);
}

const Builtin list_methods[] = {
    {"append", "self, item", list_append, "Adds an item at the end."},
    {"extend", "self, iterable", list_extend, "Adds each item at the end."},
    {"insert", "self, index, item", list_insert, "Adds an item before the index."},
    {"pop", "self, index=-1", list_pop, "Removes an item, and gives it."},
    {"remove", "self, item", list_remove, "Removes the first item that is equal."},
    {"sort", "self, *, key=None, reverse=False", list_sort, "Puts the items in order."},
    {"reverse", "self", list_reverse, "Reverses the order."},
    {"clear", "self", list_clear, "Removes every item."},
    {"copy", "self", list_copy, "A new list of the same items."},
    {0},
};

/* Lists have these too. */
const Builtin tuple_methods[] = {
    {"index", "self, item", list_index, "The position of the first item that is equal."},
    {"count", "self, item", list_count, "How many items are equal."},
    {0},
};
