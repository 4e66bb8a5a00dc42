/* Times calls by name against direct ones, on arrays so small that the call is all the work. */
#include "clock.h"
#include <ndarray.h>
#include <stdlib.h>

enum {
    CALLS = 20000,
    TURNS = 41
};

static const NDKeywords no_keywords = {0, NULL};

static NDArray *add(NDArray *x) {
    return nd_add(x, x);
}

static NDArray *add_by_name(NDArray *x) {
    return nd_invoke("broadcast_add", ND_LIST(x, x), no_keywords);
}

static NDArray *squash(NDArray *x) {
    return nd_tanh(x);
}

static NDArray *squash_by_name(NDArray *x) {
    return nd_invoke("tanh", ND_LIST(x), no_keywords);
}

static NDArray *sum(NDArray *x) {
    return nd_sum(x, .axis = 1, .keepdims = true);
}

static NDArray *sum_by_name(NDArray *x) {
    const NDKeyword keywords[] = {{"axis", ND_VALUE_INTEGER, {.integer = 1}},
                                  {"keepdims", ND_VALUE_BOOL, {.boolean = true}}};
    return nd_invoke("sum", ND_LIST(x), ((NDKeywords){2, keywords}));
}

static NDArray *reshape(NDArray *x) {
    return nd_reshape(x, ND_SHAPE(16));
}

static NDArray *reshape_by_name(NDArray *x) {
    const NDKeyword shape = {"shape", ND_VALUE_INTEGER, {.integer = 16}};
    return nd_invoke("reshape", ND_LIST(x), ((NDKeywords){1, &shape}));
}

static double nanoseconds_for(NDArray *(*call)(NDArray *), NDArray *x) {
    double start = seconds_now();
    for (int item = 0; item < CALLS; item++) {
        nd_free(call(x));
    }
    return (seconds_now() - start) * 1e9 / CALLS;
}

static int compare(const void *left, const void *right) {
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static double median(double *values) {
    qsort(values, TURNS, sizeof *values, compare);
    return values[TURNS / 2];
}

static void measure(const char *name, NDArray *(*direct)(NDArray *),
                    NDArray *(*by_name)(NDArray *)) {
    NDArray *x = nd_random_normal(0, 1, ND_SHAPE(4, 4));
    double times[TURNS];
    double ratios[TURNS];
    for (int turn = 0; turn < TURNS; turn++) {
        times[turn] = nanoseconds_for(direct, x);
        ratios[turn] = nanoseconds_for(by_name, x) / times[turn];
    }
    printf("| %s | %.0f | %.2f |\n", name, median(times), median(ratios));
}

int main(void) {
    nd_set_error_handler(nd_exit_on_error, NULL);
    ND_SCOPE;
    printf("| Operator | Direct, ns | By name, over direct |\n|---|---|---|\n");
    measure("add", add, add_by_name);
    measure("tanh", squash, squash_by_name);
    measure("sum, with two keywords", sum, sum_by_name);
    measure("reshape, with one", reshape, reshape_by_name);
    return 0;
}
