/* Comparing an OpenCL device with the CPU. */
#ifndef TESTS_OPENCL_AGREEMENT_H
#define TESTS_OPENCL_AGREEMENT_H

#include "base/memory.h"
#include "opencl/mock.h"
#include "support.h"

static inline NDArray *integers(NDShape shape, int64_t low, int64_t end, NDDType dtype) {
    return nd_cast(nd_random_randint(low, end, shape, .ctx = nd_cpu(0)), dtype);
}

static inline NDArray *reals(NDShape shape) {
    return nd_random_uniform(-3, 3, shape, .ctx = nd_cpu(0));
}

static inline void compare(const char *file, int line, NDArray *actual, NDArray *expected,
                           double tolerance) {
    double *values = read_doubles(expected);
    check_values(file, line, actual, (NDValues){(size_t)nd_size(expected), values}, tolerance);
    free(values);
}

/* Evaluates the expression on both devices, with `x` and `y` as copies of two host arrays. */
#define CHECK_AGREES(tolerance, first, second, expression)                                         \
    {                                                                                              \
        ND_SCOPE;                                                                                  \
        NDArray *given[] = {first, second};                                                        \
        NDArray *results[2];                                                                       \
        for (int whose = 0; whose < 2; whose++) {                                                  \
            ND_CONTEXT(whose == 0 ? nd_default_context() : nd_cpu(0));                             \
            NDArray *x = nd_copyto(given[0], nd_default_context());                                \
            NDArray *y __attribute__((unused)) =                                                   \
                given[1] != NULL ? nd_copyto(given[1], nd_default_context()) : NULL;               \
            results[whose] = expression;                                                           \
        }                                                                                          \
        compare(__FILE__, __LINE__, results[0], results[1], tolerance);                            \
    }

static inline NDArray *flattened(NDList arrays) {
    NDArray *flat[4];
    for (size_t item = 0; item < arrays.count; item++) {
        flat[item] = nd_cast(nd_reshape(nd_detach(arrays.arrays[item]), ND_SHAPE(-1)), ND_FLOAT32);
    }
    return nd_concat(((NDList){arrays.count, flat}), 0);
}

#endif
