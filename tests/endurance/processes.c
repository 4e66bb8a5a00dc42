/* Exits, forks and subprocesses. */
#include "repl/shell.h"

#include <pthread.h>
#include <unistd.h>

enum {
    OWN_STATUS = 42,
    THOROUGH_EXITS = 200
};

typedef struct Ending {
    bool on_opencl;
    bool while_compiling;
    bool from_a_stranger; /* a thread that has never called the library */
    int quick_rounds;
    int round;
} Ending;

static void *exit_now(void *unused) {
    (void)unused;
    exit(OWN_STATUS);
}

/* Nothing can run before a driver's own exit handlers on a thread that the library has never seen.
 */
static void *wait_and_exit(void *unused) {
    nd_wait_all();
    return exit_now(unused);
}

static void queue_work_and_exit(void *argument) {
    const Ending *ending = argument;
    if (ending->while_compiling) {
        setenv("NDARRAY_KERNEL_CACHE", "0", 1);
        setenv("POCL_KERNEL_CACHE", "0", 1);
    }
    nd_set_error_handler(nd_exit_on_error, NULL);
    ND_CONTEXT(ending->on_opencl ? nd_gpu(0) : nd_cpu(0));
    ND_SCOPE;
    NDArray *matrix = nd_ones(ND_SHAPE(128, 128));
    for (int round = 0; round < 50; round++) {
        matrix = ending->while_compiling ? nd_add(matrix, matrix, .out = matrix)
                                         : nd_divide(nd_dot(matrix, matrix), nd_scalar(128));
    }
    /* Each round finds the compiler at another stage. */
    usleep(ending->while_compiling ? (unsigned)(ending->round * 37 % 200) * 2000 : 0);
    pthread_t stranger;
    if (ending->from_a_stranger &&
        pthread_create(&stranger, NULL, ending->on_opencl ? wait_and_exit : exit_now, NULL) == 0) {
        pthread_join(stranger, NULL);
    }
    exit(OWN_STATUS);
}

static void check_exits(Ending ending) {
    for (; ending.round < (is_thorough() ? THOROUGH_EXITS : ending.quick_rounds); ending.round++) {
        ck_assert_int_eq(run_in_child(queue_work_and_exit, &ending), OWN_STATUS);
    }
}

REPEATED_TEST(an_exit_with_work_queued_gives_the_programs_own_status, BARE, 2) {
    check_exits((Ending){.from_a_stranger = test_repeat(), .quick_rounds = 5});
}

REPEATED_TEST(an_exit_while_a_driver_works_or_compiles_gives_that_status_too, BARE_OPENCL, 3) {
    const Ending endings[] = {
        {true, false, false, 3}, {true, true, false, 2}, {true, true, true, 2}};
    check_exits(endings[test_repeat()]);
}

TEST(the_shell_ends_cleanly_with_work_queued, BARE_EACH_DEVICE) {
    const char script[] = "x = nd.ones((128, 128))\nfor _ in range(50): x = nd.dot(x, x) / 128\n";
    const char *ctx = test_context().type == ND_DEVICE_GPU ? "gpu:0" : "cpu:0";
    for (int round = 0; round < (is_thorough() ? THOROUGH_EXITS / 2 : 1); round++) {
        CHECK_OUTCOME(run_shell(ARGUMENTS("--ctx", ctx, "-i", "-c", ""), script, strlen(script)), 0,
                      "");
    }
}

static void use_the_library(void *inherited) {
    bool is_refused =
        isnan(nd_asscalar(nd_sum(inherited))) && nd_last_error()->status == ND_ERROR_STATE;
    _exit(is_refused && nd_wait_all() == ND_ERROR_STATE ? OWN_STATUS : 1);
}

static void run_another_program(void *unused) {
    (void)unused;
    execl("/bin/sh", "sh", "-c", "exit 42", (char *)NULL);
}

static void just_exit(void *unused) {
    exit_now(unused);
}

TEST(a_forked_child_gets_an_error_or_leaves_and_the_parent_works_on, EACH_DEVICE) {
    NDArray *ones = nd_ones(ND_SHAPE(128, 128));
    NDArray *product = nd_dot(ones, ones);
    ck_assert_int_eq(run_in_child(use_the_library, product), OWN_STATUS);
    ck_assert_int_eq(run_in_child(run_another_program, NULL), OWN_STATUS);
    for (int round = 0; round < 5 && !IS_SANITIZED; round++) { /* a leak check needs the threads */
        nd_dot(ones, ones, .out = product);
        ck_assert_int_eq(run_in_child(just_exit, NULL), OWN_STATUS);
    }
    CHECK_VALUES(nd_mean(product), 128);
}

static void compute_round_subprocesses(int number) {
    (void)number;
    for (int round = 0; round < (is_thorough() ? 100 : 5); round++) {
        ND_SCOPE;
        NDArray *ones = nd_ones(ND_SHAPE(128, 128));
        NDArray *product = nd_dot(ones, ones);
        ck_assert_int_eq(run_in_child(run_another_program, NULL), OWN_STATUS);
        CHECK_VALUES(nd_mean(product), 128);
    }
}

TEST(threads_start_subprocesses_while_kernels_run, EACH_DEVICE) {
    run_in_threads(4, compute_round_subprocesses);
}
