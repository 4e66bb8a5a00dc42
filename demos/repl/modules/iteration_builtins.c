/* The builtin functions that walk over items. Where Python gives an iterator, they give a list. */
#include "modules/modules.h"

/* A list of a loader's batches would hold the whole epoch, and a checkpoint in the loop
 * would save a position at its end. */
static Value *builtin_zip(Value **arguments) {
    Value *zip = extend(new_value(KIND_ZIP), arguments[0]);
    for (size_t item = 0; item < zip->count; item++) {
        if (is_lazy_iterable(zip->items[item])) {
            return zip;
        }
    }
    return list_of(zip);
}

/* There is one more number than there are items, since a loader ends its epoch only when it is
 * asked for another batch. */
static Value *builtin_enumerate(Value **arguments) {
    int64_t start = arguments[1] != NULL ? as_integer(arguments[1], "start") : 0;
    Value *items = is_lazy_iterable(arguments[0]) ? arguments[0] : list_of(arguments[0]);
    Value *end = apply_binary(OP_ADD, new_int(start), new_int(length_of(items) + 1));
    Value *pair = new_pair(new_range(start, end->integer, 1), items);
    return builtin_zip(&pair);
}

static Value *builtin_map(Value **arguments) {
    Value *rows = list_of(builtin_zip(&arguments[1]));
    for (size_t item = 0; item < rows->count; item++) {
        replace(rows, item, call_value(arguments[0], rows->items[item], NULL));
    }
    return rows;
}

static Value *builtin_filter(Value **arguments) {
    Value *kept = new_value(KIND_LIST);
    Iterator iterator = iterate(arguments[1]);
    size_t mark = pool_mark();
    for (Value *item = NULL; iterator_next(&iterator, &item); pool_drain(mark)) {
        if (is_true(arguments[0] != NONE ? call_with(arguments[0], item) : item)) {
            append(kept, item);
        }
    }
    return kept;
}

static Value *builtin_reversed(Value **arguments) {
    Value *slice = append(append(new_value(KIND_SLICE), NONE), NONE);
    return item_get(list_of(arguments[0]), append(slice, new_int(-1)));
}

static Value *builtin_sorted(Value **arguments) {
    Value *list = list_of(arguments[0]);
    sort_list(list, arguments[2], arguments[3] != NULL && is_true(arguments[3]));
    return list;
}

static Value *builtin_sum(Value **arguments) {
    Iterator iterator = iterate(arguments[0]);
    Value *total = arguments[1] != NULL ? arguments[1] : new_int(0);
    size_t mark = pool_mark();
    for (Value *item = NULL; iterator_next(&iterator, &item);) {
        total = pool_drain_except(mark, apply_binary(OP_ADD, total, item));
    }
    return total;
}

static Value *extreme(Value **arguments, Operation order) {
    Iterator iterator = iterate(arguments[0]->count == 1 ? arguments[0]->items[0] : arguments[0]);
    Value *best = NULL; /* a pair of the key and the item */
    size_t mark = pool_mark();
    for (Value *item = NULL; iterator_next(&iterator, &item);) {
        Value *key = is_given(arguments[1]) ? call_with(arguments[1], item) : item;
        bool wins = best == NULL || is_true(apply_comparison(order, key, best->items[0]));
        best = pool_drain_except(mark, wins ? new_pair(key, item) : best);
    }
    if (best == NULL && arguments[2] == NULL) {
        raise_error(ERROR_VALUE, "%s() needs at least one item", order == OP_LESS ? "min" : "max");
    }
    return best != NULL ? best->items[1] : arguments[2];
}

static Value *builtin_min(Value **arguments) {
    return extreme(arguments, OP_LESS);
}

static Value *builtin_max(Value **arguments) {
    return extreme(arguments, OP_GREATER);
}

static bool has_item_that_is(bool truth, Value *iterable) {
    Iterator iterator = iterate(iterable);
    size_t mark = pool_mark();
    for (Value *item = NULL; iterator_next(&iterator, &item); pool_drain(mark)) {
        if (is_true(item) == truth) {
            return true;
        }
    }
    return false;
}

static Value *builtin_any(Value **arguments) {
    return new_bool(has_item_that_is(true, arguments[0]));
}

static Value *builtin_all(Value **arguments) {
    return new_bool(!has_item_that_is(false, arguments[0]));
}

const Builtin iteration_builtins[] = {
    {"zip", "*iterables", builtin_zip, "A list of tuples, with one item of each."},
    {"enumerate", "iterable, start=0", builtin_enumerate, "A list of (number, item)."},
    {"map", "function, *iterables", builtin_map, "A list of the function's results."},
    {"filter", "function, iterable", builtin_filter, "A list of the items that it accepts."},
    {"reversed", "sequence", builtin_reversed, "A list of the items from the last."},
    {"sorted", "iterable, *, key=None, reverse=False", builtin_sorted, "A list, in order."},
    {"sum", "iterable, start=0", builtin_sum, "The total of the items."},
    {"min", "*values, key=None, default=None", builtin_min, "The least item or argument."},
    {"max", "*values, key=None, default=None", builtin_max, "The greatest item or argument."},
    {"any", "iterable", builtin_any, "Whether some item is true."},
    {"all", "iterable", builtin_all, "Whether every item is true."},
    {0},
};
