/* What the tests of the CPU's own loops share. */
#ifndef TESTS_CPU_HELPERS_H
#define TESTS_CPU_HELPERS_H

#include "support.h"

enum {
    WIDTHS = 3
};

/* For a test that is repeated WIDTHS times. A width that the processor lacks gives the next. */
static inline void choose_width(void) {
    const char *const widths[WIDTHS] = {"128", "256", "512"};
    setenv("NDARRAY_VECTOR_BITS", widths[test_repeat()], 1);
}

/* Sums of their products are exact, in whatever order they are taken. */
static inline NDArray *small_integers(NDShape shape, NDDType dtype) {
    return nd_cast(nd_random_randint(-3, 4, shape), dtype);
}

/* Frees the expected values. */
static inline void check_exactly(NDArray *array, double *expected, const char *what, int number) {
    double *actual = read_doubles(array);
    for (int64_t item = 0, size = nd_size(array); item < size; item++) {
        REQUIRE(actual[item] == expected[item] || (isnan(actual[item]) && isnan(expected[item])),
                "%s %d: element %lld is %g, not %g", what, number, (long long)item, actual[item],
                expected[item]);
    }
    free(actual);
    free(expected);
}

#endif
