/* Runs one workload on request, for bench/ours.py: `suite NAME SIZE`, then commands on standard
 * input. "arrays" and "check" answer with arrays, and "time CALLS" with seconds. After
 * "autocast", a network runs under ND_AUTOCAST with bfloat16, and after "jit" through nd_jit. */
#include "suite.h"

#include "../clock.h"
#include <stdlib.h>
#include <string.h>

static const double learning_rate = 1.0 / 128;

typedef struct Runner {
    const Workload *workload;
    Problem problem;
    NDOptimizer *sgd; /* NULL but for a network */
    NDDType autocast;
    NDGraph *graph; /* optional */
} Runner;

static const Workload *find_workload(const Workload *list, const char *name) {
    while (list->name != NULL && strcmp(list->name, name) != 0) {
        list++;
    }
    return list->name != NULL ? list : NULL;
}

static NDArray *compute(NDArray *const *inputs, void *argument) {
    (void)inputs;
    const Runner *runner = argument;
    if (runner->sgd == NULL) {
        return runner->workload->compute(&runner->problem);
    }
    ND_RECORD;
    ND_AUTOCAST(runner->autocast);
    NDArray *loss = runner->workload->compute(&runner->problem);
    nd_backward(loss);
    nd_optimizer_step(runner->sgd);
    return loss;
}

/* Returns only when every output exists. */
static NDArray *run_once(Runner *runner) {
    NDArray *result =
        runner->graph != NULL ? nd_call(runner->graph, (NDList){0}) : compute(NULL, runner);
    if (runner->sgd != NULL) {
        nd_wait_all();
    } else if (nd_tuple_size(result) == 0) {
        nd_wait(result);
    } else {
        for (int64_t item = 0; item < nd_tuple_size(result); item++) {
            nd_wait(nd_tuple_get(result, item));
        }
    }
    return result;
}

static double seconds_for(Runner *runner, long calls) {
    double start = seconds_now();
    for (long call = 0; call < calls; call++) {
        ND_SCOPE;
        run_once(runner);
    }
    return seconds_now() - start;
}

/* A line with the name, the dtype and the extents, and then the elements' bytes. */
static void send_array(const char *name, NDArray *array) {
    array = nd_dtype(array) == ND_BFLOAT16 ? nd_cast(array, ND_FLOAT32) : array; /* for NumPy */
    NDShape shape = nd_shape(array);
    printf("%s %s", name, nd_dtype_name(nd_dtype(array)));
    for (int axis = 0; axis < shape.ndim; axis++) {
        printf(" %lld", (long long)shape.dims[axis]);
    }
    printf("\n");
    size_t bytes = (size_t)nd_size(array) * nd_dtype_size(nd_dtype(array));
    void *elements = malloc(bytes);
    nd_to_host(array, elements, bytes);
    fwrite(elements, 1, bytes, stdout);
    free(elements);
}

static void answer(Runner *runner, const char *command) {
    ND_SCOPE;
    NDDict *arrays = runner->problem.arrays;
    runner->problem.is_checked = strcmp(command, "check\n") == 0;
    if (runner->problem.is_checked) {
        send_array("result", run_once(runner));
    } else if (strncmp(command, "time ", 5) == 0) {
        printf("%.9f", seconds_for(runner, strtol(command + 5, NULL, 10)));
    } else if (strcmp(command, "autocast\n") == 0) {
        runner->autocast = ND_BFLOAT16;
    } else if (strcmp(command, "jit\n") == 0) {
        runner->graph =
            nd_keep(nd_jit(compute, .user_data = runner, .user_data_size = sizeof *runner));
    } else {
        for (int64_t item = 0; item < nd_dict_size(arrays); item++) {
            const char *name = nd_dict_name(arrays, item);
            send_array(name, nd_dict_get(arrays, name));
        }
    }
    printf("\n");
    fflush(stdout);
}

int main(int argc, char **argv) {
    nd_set_error_handler(nd_exit_on_error, NULL);
    ND_SCOPE;
    const char *name = argc == 3 ? argv[1] : "";
    const Workload *network = find_workload(network_workloads, name);
    Runner runner = {.workload = network ? network : find_workload(operator_workloads, name)};
    runner.workload =
        strcmp(name, decoding_workload.name) == 0 ? &decoding_workload : runner.workload;
    runner.workload = runner.workload ? runner.workload : find_workload(transform_workloads, name);
    runner.workload = runner.workload ? runner.workload : find_workload(science_workloads, name);
    if (runner.workload == NULL) {
        fprintf(stderr, "usage: suite WORKLOAD SIZE\n");
        return 2;
    }
    runner.problem = (Problem){nd_dict(), strtol(argv[2], NULL, 10), false};
    runner.workload->create(&runner.problem);
    runner.sgd = network != NULL ? nd_sgd(runner.problem.arrays, learning_rate) : NULL;
    char command[64];
    while (fgets(command, sizeof command, stdin) != NULL) {
        answer(&runner, command);
    }
    nd_free(runner.graph);
    return 0;
}
