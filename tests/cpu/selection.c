/* The greatest few, against the start of a whole sort. */
#include "cpu/helpers.h"

#include "base/memory.h"

enum {
    ROWS = 5,
    LENGTH = 2700
};

/* Rows of few ties, of many, in each order, and of the extremes of the dtype. */
static NDArray *rows_of(NDDType dtype) {
    NDArray *rows = nd_cast(nd_random_randint(-9000, 9000, ND_SHAPE(ROWS, LENGTH)), dtype);
    nd_assign(nd_index(rows, ND_AT(1)), small_integers(ND_SHAPE(LENGTH), dtype));
    nd_assign(nd_index(rows, ND_AT(2)), nd_sort(nd_index(rows, ND_AT(0))));
    nd_assign(nd_index(rows, ND_AT(3)), nd_sort(nd_index(rows, ND_AT(0)), .is_ascend = false));
    const double oddities[] = {NAN, INFINITY, -INFINITY, -0.0};
    for (int item = 0; item < 4 && dtype_is_float(dtype); item++) {
        nd_assign(nd_index(rows, ND_AT(4), ND_SLICE(item, LENGTH, 97)), nd_scalar(oddities[item]));
    }
    if (dtype == ND_INT64) {
        nd_assign(nd_index(rows, ND_AT(4), ND_SLICE(0, LENGTH, 97)), nd_scalar(-0x1p63));
    }
    return rows;
}

REPEATED_TEST(the_greatest_and_least_few_are_those_of_a_stable_sort, ON_HOST, WIDTHS) {
    choose_width();
    const NDDType dtypes[] = {ND_FLOAT32, ND_FLOAT64, ND_FLOAT16, ND_INT32, ND_INT64, ND_UINT8};
    const int64_t counts[] = {1, 20, 21, 50, 700, 1400, LENGTH};
    for (int number = 0; number < 2 * (int)COUNT_OF(dtypes); number++) {
        ND_SCOPE;
        bool ascends = number % 2 == 0;
        int axis = number % 3 != 0;
        NDArray *rows = rows_of(dtypes[number / 2]);
        NDArray *order = nd_argsort(rows, .is_ascend = ascends);
        NDArray *data = axis == 1 ? rows : nd_transpose(rows);
        for (size_t item = 0; item < COUNT_OF(counts); item++) {
            NDArray *best = nd_topk(data, counts[item], .axis = axis, .is_ascend = ascends);
            check_exactly(axis == 1 ? best : nd_transpose(best),
                          read_doubles(nd_index(order, ND_ALL, ND_SLICE(0, counts[item], 1))),
                          "selection", number);
        }
    }
}

/* A whole sort's positions alone would take 8 MB. */
TEST(the_greatest_few_need_no_room_for_the_rest, ON_HOST) {
    nd_set_memory_limit(nd_cpu(0), 5 << 20);
    CHECK_VALUES(nd_topk(nd_arange(0, 1 << 20), 2), (1 << 20) - 1, (1 << 20) - 2);
}
