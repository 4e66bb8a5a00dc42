/* The stable sort behind sorted() and list.sort(). */
#include "modules/modules.h"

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
    Value **pairs = allocate(2 * items->count, sizeof(Value *));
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
