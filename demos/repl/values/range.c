/* Ranges of integers, whose items are their start, stop and step. */
#include "values/value.h"

Value *new_range(int64_t start, int64_t stop, int64_t step) {
    if (step == 0) {
        raise_error(ERROR_VALUE, "a step cannot be zero");
    }
    Value *range = new_value(KIND_RANGE);
    return append(append(append(range, new_int(start)), new_int(stop)), new_int(step));
}

/* This works in unsigned numbers, which can hold the distance between any two integers. */
int64_t range_length(const Value *range) {
    int64_t step = range->items[2]->integer;
    int64_t low = range->items[step > 0 ? 0 : 1]->integer;
    int64_t high = range->items[step > 0 ? 1 : 0]->integer;
    uint64_t stride = step > 0 ? (uint64_t)step : -(uint64_t)step;
    uint64_t count = low < high ? ((uint64_t)high - (uint64_t)low - 1) / stride + 1 : 0;
    if (count > INT64_MAX) {
        raise_error(ERROR_OVERFLOW, "this range's length does not fit in a 64-bit integer");
    }
    return (int64_t)count;
}

int64_t range_at(const Value *range, int64_t position) {
    return (int64_t)((uint64_t)range->items[0]->integer +
                     (uint64_t)position * (uint64_t)range->items[2]->integer);
}

Value *range_to_list(const Value *range) {
    int64_t length = range_length(range);
    check_item_count((size_t)length);
    Value *list = new_value(KIND_LIST);
    size_t mark = pool_mark();
    for (int64_t position = 0; position < length; position++) {
        check_interrupt();
        append(list, new_int(range_at(range, position)));
        pool_drain(mark);
    }
    return list;
}
