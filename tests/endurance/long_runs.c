/* Runs that must stay flat, and runs that must repeat themselves. */
#include "support.h"

#include "ndarray/handle.h"
#include "opencl/mock.h"
#include <stdio.h>
#include <unistd.h>

typedef struct Trainee {
    NDDict *model;
    NDOptimizer *adam;
    NDLoader *loader;
    NDArray *total;
} Trainee;

static Trainee create_trainee(int64_t width) {
    NDDict *model = nd_dict();
    nd_parameter(model, "table", nd_random_randn(ND_SHAPE(5, width)));
    nd_parameter(model, "weight", nd_random_he(ND_SHAPE(5, width)));
    NDArray *tokens = nd_random_randint(0, 5, ND_SHAPE(10 * width), .ctx = nd_cpu(0));
    NDLoader *loader =
        nd_loader(ND_LIST(tokens), width, .shuffle = true, .ctx = nd_default_context());
    return (Trainee){model, nd_adam(model, 0.001), loader, nd_zeros(ND_SHAPE(1))};
}

static void train(Trainee trainee, long steps) {
    for (long step = 0; step < steps; step++) {
        ND_SCOPE;
        ND_RECORD;
        REQUIRE(nd_loader_next(trainee.loader) || nd_loader_next(trainee.loader), "no batch");
        NDArray *tokens = nd_loader_batch(trainee.loader, 0);
        NDArray *x = nd_dropout(nd_embedding(tokens, nd_dict_get(trainee.model, "table")), 0.5);
        NDArray *loss =
            nd_cross_entropy(nd_fully_connected(x, nd_dict_get(trainee.model, "weight")), tokens,
                             .reduction = ND_REDUCTION_MEAN);
        nd_backward(loss);
        nd_optimizer_step(trainee.adam);
        nd_add(trainee.total, loss, .out = trainee.total);
    }
    REQUIRE(nd_wait_all() == ND_OK, "a kernel failed");
}

static long resident_kilobytes(void) {
    char text[64] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    REQUIRE(file != NULL && fgets(text, sizeof text, file) != NULL, "cannot read statm");
    fclose(file);
    return strtol(strchr(text, ' '), NULL, 10) * (sysconf(_SC_PAGESIZE) / 1024);
}

TEST(training_keeps_memory_handles_and_events_flat, EACH_DEVICE) {
    long steps = is_thorough() ? 1000000 : 1000;
    Trainee trainee = create_trainee(4);
    train(trainee, steps / 5);
    size_t heap = heap_bytes();
    long resident = resident_kilobytes();
    size_t handles = handle_live_count();
    int64_t allocations = counter(ND_COUNTER_SYSTEM_ALLOCATIONS);
    train(trainee, steps - steps / 5);
    ck_assert_uint_eq(handle_live_count(), handles);
    ck_assert_int_eq(counter(ND_COUNTER_SYSTEM_ALLOCATIONS), allocations);
    ck_assert_int_le(mock.events, MARKERS + STAGING_SLOTS);
    ck_assert_uint_le(heap_bytes(), heap + (64 << 10));
    ck_assert(IS_SANITIZED || resident_kilobytes() <= resident + 2048);
    report_count(ND_NAME("KB more resident after a million steps on %.6s",
                         nd_describe_context(nd_default_context())),
                 resident_kilobytes() - resident);
}

static int64_t peak_after_unwaited_rounds(int rounds) {
    ND_SCOPE;
    static const float host[64 * 64];
    NDArray *weight = nd_ones(ND_SHAPE(64, 64));
    NDArray *total = nd_zeros(ND_SHAPE(1));
    for (int round = 0; round < rounds; round++) {
        NDArray *former = total;
        ND_SCOPE;
        NDArray *batch = nd_from_host(host, sizeof host, ND_SHAPE(64, 64));
        total = nd_escape(nd_add(former, nd_mean(nd_dot(batch, weight))));
        nd_free(former);
    }
    CHECK_VALUES(total, 0);
    return counter(ND_COUNTER_BYTES_IN_USE) + counter(ND_COUNTER_BYTES_CACHED) +
           nd_counter(nd_cpu(0), ND_COUNTER_BYTES_CACHED);
}

TEST(a_loop_that_never_waits_needs_no_more_memory_for_running_longer, EACH_DEVICE) {
    int64_t short_run = peak_after_unwaited_rounds(200);
    ck_assert_int_le(peak_after_unwaited_rounds(2000), short_run);
}

typedef struct Run {
    uint64_t seed;
    uint64_t digest;
} Run;

static void train_from_seed(void *argument) {
    Run *run = argument;
    nd_set_error_handler(nd_exit_on_error, NULL);
    ND_SCOPE;
    ND_CONTEXT(test_context());
    nd_random_seed(run->seed);
    Trainee trainee = create_trainee(400); /* wide enough for threads to share its kernels */
    train(trainee, 12);
    run->digest =
        add_to_digest(add_to_digest(0, trainee.total), nd_dict_get(trainee.model, "table"));
}

TEST(a_seed_gives_the_same_bits_in_every_process, BARE_EACH_DEVICE) {
    Run *run = shared_with_children(sizeof *run);
    setenv("NDARRAY_NUM_THREADS", "3", 1);
    uint64_t first = 0;
    int rounds = is_thorough() ? 30 : 3;
    for (int round = 0; round < rounds; round++) {
        run->seed = round == rounds - 1;
        ck_assert_int_eq(run_in_child(train_from_seed, run), 0);
        first = round == 0 ? run->digest : first;
        ck_assert((run->digest == first) == (run->seed == 0));
    }
}
