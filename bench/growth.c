/* growth NAME SIZE: runs one of the workloads of growth.py, whose cost could outgrow the problem.
 * Prints the least seconds of a few runs, and the peak resident bytes beyond those at the start. */
#include "clock.h"
#include <math.h>
#include <ndarray.h>
#include <stdlib.h>
#include <string.h>

enum {
    RUNS = 3
};

typedef struct Problem {
    int64_t size;
    NDArray *a;
    NDArray *b;
    NDDict *model;
    NDOptimizer *adam;
} Problem;

static NDArray *uniform(NDShape shape) {
    NDArray *array = nd_random_uniform(0, 1, shape);
    nd_wait(array);
    return array;
}

static NDArray *leaf(NDArray *array) {
    nd_attach_grad(array);
    return array;
}

static void prepare_filter(Problem *problem) {
    problem->a = uniform(ND_SHAPE(1, 1, problem->size));
    problem->b = uniform(ND_SHAPE(1, 1, 1001));
}

static void prepare_image(Problem *problem) {
    problem->a = uniform(ND_SHAPE(1, 32, problem->size, problem->size));
    problem->b = uniform(ND_SHAPE(32, 32, 7, 7));
}

static void convolve(const Problem *problem) {
    nd_wait(nd_convolution(problem->a, problem->b));
}

static void prepare_matmul(Problem *problem) {
    problem->a = leaf(uniform(ND_SHAPE(1024, 1024)));
    problem->b = leaf(uniform(ND_SHAPE(problem->size, 1024, 1)));
}

static void differentiate_matmul(const Problem *problem) {
    ND_RECORD;
    nd_backward(nd_sum(nd_matmul(problem->a, problem->b)));
    nd_wait(nd_grad(problem->a));
    nd_wait(nd_grad(problem->b));
}

static void prepare_table(Problem *problem) {
    problem->a = leaf(uniform(ND_SHAPE(problem->size, 64)));
    problem->b = nd_random_randint(0, problem->size, ND_SHAPE(35, 32));
}

static void look_up(const Problem *problem) {
    ND_RECORD;
    NDArray *loss = nd_zeros(ND_SHAPE(1));
    for (int step = 0; step < 35; step++) {
        loss = nd_add(loss, nd_sum(nd_embedding(nd_index(problem->b, ND_AT(step)), problem->a)));
    }
    nd_backward(loss);
    nd_wait(nd_grad(problem->a));
}

static void prepare_cholesky(Problem *problem) {
    problem->a = leaf(nd_add(nd_eye(problem->size), nd_scalar(0.01)));
}

static void factorise(const Problem *problem) {
    int64_t side = problem->size;
    NDArray *factor = nd_zeros(ND_SHAPE(side, side));
    ND_RECORD;
    for (int64_t j = 0; j < side; j++) {
        ND_SCOPE;
        NDArray *known = nd_dot(nd_index(factor, ND_RANGE(j, side), ND_RANGE(0, j)),
                                nd_index(factor, ND_AT(j), ND_RANGE(0, j)));
        NDArray *column = nd_subtract(nd_index(problem->a, ND_RANGE(j, side), ND_AT(j)), known);
        nd_assign(nd_index(factor, ND_RANGE(j, side), ND_AT(j)),
                  nd_divide(column, nd_sqrt(nd_index(column, ND_AT(0)))));
    }
    nd_backward(factor);
    nd_wait(nd_grad(problem->a));
}

static void prepare_dict(Problem *problem) {
    problem->model = nd_dict();
    for (int item = 0; item < problem->size; item++) {
        ND_SCOPE;
        nd_dict_set(problem->model, ND_NAME("p%d", item), uniform(ND_SHAPE(4)));
    }
}

static void prepare_model(Problem *problem) {
    problem->model = nd_dict();
    for (int item = 0; item < problem->size; item++) {
        ND_SCOPE;
        nd_parameter(problem->model, ND_NAME("p%d", item), uniform(ND_SHAPE(4)));
    }
    problem->adam = nd_adam(problem->model, 1e-3);
}

static void copy_model(const Problem *problem) {
    nd_dict_copy(problem->model);
    nd_wait_all();
}

static void step_adam(const Problem *problem) {
    for (int item = 0; item < problem->size; item++) {
        ND_SCOPE;
        nd_assign(nd_grad(nd_dict_get(problem->model, ND_NAME("p%d", item))), nd_scalar(1));
    }
    nd_optimizer_step(problem->adam);
    nd_wait_all();
}

static void prepare_file(Problem *problem) {
    prepare_model(problem);
    nd_save("many.safetensors", problem->model);
}

static void load_by_name(const Problem *problem) {
    size_t count = (size_t)problem->size / 5;
    const char **names = calloc(count, sizeof *names);
    for (size_t item = 0; names != NULL && item < count; item++) {
        names[item] = nd_dict_name(problem->model, 5 * (int64_t)item);
    }
    nd_load("many.safetensors", .names = ((NDNames){count, names}));
    free(names);
}

static void prepare_layer(Problem *problem) {
    problem->a = uniform(ND_SHAPE(problem->size, 256));
    problem->b = leaf(uniform(ND_SHAPE(1024, 256)));
}

static void vary_the_batch(const Problem *problem) {
    for (int64_t step = 0; step < 40; step++) {
        ND_SCOPE;
        ND_RECORD;
        NDArray *batch =
            nd_index(problem->a, ND_RANGE(0, problem->size * (step * 17 % 40 + 1) / 40));
        nd_backward(nd_mean(nd_tanh(nd_fully_connected(batch, problem->b))));
        nd_wait(nd_grad(problem->b));
    }
}

static void prepare_vector(Problem *problem) {
    problem->a = uniform(ND_SHAPE(problem->size));
}

static void square(const Problem *problem) {
    nd_wait(nd_power(problem->a, nd_scalar(2)));
}

static void prepare_scores(Problem *problem) {
    problem->a = uniform(ND_SHAPE(320, problem->size));
}

static void select_best(const Problem *problem) {
    nd_wait(nd_topk(problem->a, 50));
}

typedef struct Workload {
    const char *name;
    void (*prepare)(Problem *problem);
    void (*run)(const Problem *problem);
} Workload;

static const Workload workloads[] = {
    {"filter", prepare_filter, convolve},
    {"image", prepare_image, convolve},
    {"matmul", prepare_matmul, differentiate_matmul},
    {"lookups", prepare_table, look_up},
    {"cholesky", prepare_cholesky, factorise},
    {"dict", prepare_dict, copy_model},
    {"model", prepare_model, copy_model},
    {"adam", prepare_model, step_adam},
    {"load", prepare_file, load_by_name},
    {"batches", prepare_layer, vary_the_batch},
    {"square", prepare_vector, square},
    {"topk", prepare_scores, select_best},
};

/* Not from getrusage, whose figure starts at that of the parent process. */
static long peak_bytes(void) {
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];
    long kilobytes = 0;
    while (status != NULL && fgets(line, sizeof line, status) != NULL) {
        kilobytes = strncmp(line, "VmHWM:", 6) == 0 ? strtol(line + 6, NULL, 10) : kilobytes;
    }
    if (status != NULL) {
        fclose(status);
    }
    return 1024 * kilobytes;
}

static void measure(const Workload *workload, int64_t size) {
    ND_SCOPE;
    uniform(ND_SHAPE(1));
    long at_start = peak_bytes();
    Problem problem = {size, NULL, NULL, NULL, NULL};
    workload->prepare(&problem);
    double least = INFINITY;
    for (int run = 0; run < RUNS; run++) {
        ND_SCOPE;
        double start = seconds_now();
        workload->run(&problem);
        least = fmin(least, seconds_now() - start);
    }
    printf("%g %ld\n", least, peak_bytes() - at_start);
}

int main(int argc, char **argv) {
    nd_set_error_handler(nd_exit_on_error, NULL);
    for (size_t item = 0; argc == 3 && item < sizeof workloads / sizeof *workloads; item++) {
        if (strcmp(argv[1], workloads[item].name) == 0) {
            measure(&workloads[item], strtoll(argv[2], NULL, 10));
            return 0;
        }
    }
    fprintf(stderr, "usage: growth NAME SIZE\n");
    return 2;
}
