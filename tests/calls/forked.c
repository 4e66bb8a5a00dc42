/* Every public function in a forked child, with the parent's handles, while another thread of the
 * parent is taking the library's locks. */
#include "calls/sweep.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SECONDS_TO_HANG = 60
};

static atomic_bool is_over;
static pid_t child;

static void *keep_busy(void *unused) {
    while (!is_over) {
        nd_set_error_handler(NULL, NULL);
        nd_num_gpus();
    }
    return unused;
}

static void fork_here(Stage *stage) {
    (void)stage;
    pthread_t thread;
    is_over = false;
    ck_assert_int_eq(pthread_create(&thread, NULL, keep_busy, NULL), 0);
    sched_yield();
    child = fork();
    if (child == 0) {
        signal(SIGALRM, SIG_DFL);
        alarm(SECONDS_TO_HANG);
        return;
    }
    is_over = true;
    pthread_join(thread, NULL);
}

/* A function that needs no device may still work. */
static long call_in_a_child(const PublicFunction *function, uint64_t seed) {
    Stage stage = {.seed = seed, .before_call = fork_here, .folder = scratch_path("")};
    stage_begin(&stage);
    stage_call(&stage, function);
    if (child == 0) {
        const NDError *error = nd_last_error();
        _exit(error == NULL ? 0 : error->status == ND_ERROR_STATE ? 1 : 2);
    }
    stage_end(&stage);
    int status = 0;
    REQUIRE(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) < 2,
            "%s hung, crashed or gave another error in a child", function->name);
    return WEXITSTATUS(status);
}

REPEATED_TEST(every_function_returns_in_a_forked_child, BARE_EACH_DEVICE, SWEEP_PARTS) {
    long refusals = sweep_functions(call_in_a_child);
    int fewest = test_context().type == ND_DEVICE_CPU ? public_function_count / SWEEP_PARTS / 2 : 0;
    ck_assert(refusals > fewest || getenv("NDARRAY_TEST_FUNCTION") != NULL);
}
