/* The workloads of the benchmark, written as a user would write them. */
#ifndef BENCH_SUITE_H
#define BENCH_SUITE_H

#include <ndarray.h>

typedef struct Problem {
    NDDict *arrays;  /* the inputs, and a network's parameters; the peers get copies */
    int64_t size;    /* means what the workload says it does */
    bool is_checked; /* the peers must get the same result, so nothing may be random */
} Problem;

typedef struct Workload {
    const char *name;
    void (*create)(const Problem *problem);
    NDArray *(*compute)(const Problem *problem); /* a result, or a network's loss */
} Workload;

/* Each list ends with a zeroed workload. */
extern const Workload operator_workloads[];
extern const Workload network_workloads[];
extern const Workload transform_workloads[];
extern const Workload science_workloads[];
extern const Workload decoding_workload;

static inline NDArray *input(const Problem *problem, const char *name) {
    return nd_dict_get(problem->arrays, name);
}

static inline void add_input(const Problem *problem, const char *name, NDShape shape) {
    nd_dict_set(problem->arrays, name, nd_random_uniform(-1, 1, shape));
}

static inline void add_integers(const Problem *problem, const char *name, int64_t end,
                                NDShape shape) {
    nd_dict_set(problem->arrays, name, nd_random_randint(0, end, shape, .dtype = ND_INT32));
}

#endif
