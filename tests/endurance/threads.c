/* Many threads at once. `make test-thread` runs these under ThreadSanitizer. */
#include "support.h"

#include "ndarray/handle.h"
#include <malloc.h>
#include <pthread.h>

enum {
    THREADS = 8,
    WIDTH = 24 /* a batch is then too large to be computed on the spot */
};

static NDArray *shared;
static uint64_t digests[THREADS];

/* Odd threads only infer. The others train a head of their own on the shared layer's features. */
static void train_or_infer(int number) {
    ND_SCOPE;
    NDRandomKey key = nd_random_key((uint64_t)number);
    NDDict *model = nd_dict();
    NDArray *head = nd_parameter(model, "head", nd_random_he(ND_SHAPE(WIDTH, WIDTH), .key = key));
    NDOptimizer *adam = nd_adam(model, 0.01);
    uint64_t digest = 0;
    for (uint64_t step = 0; step < (is_thorough() ? 2000 : 15); step++) {
        ND_SCOPE;
        NDMode mode = nd_mode_begin(number % 2 == 0, false);
        NDArray *x = nd_random_randn(ND_SHAPE(WIDTH, WIDTH), .key = nd_random_fold_in(key, step));
        NDArray *y = nd_dot(nd_tanh(nd_dot(nd_dot(x, head), shared)), head);
        if (nd_is_recording()) {
            nd_backward(nd_mean(nd_square(nd_subtract(y, x))));
            nd_optimizer_step(adam);
        }
        nd_mode_end(mode);
        digest = add_to_digest(digest, y);
    }
    digests[number] = digest;
}

TEST(threads_that_share_weights_get_the_bits_that_each_gets_alone, EVERYWHERE) {
    shared = nd_tanh(nd_random_he(ND_SHAPE(WIDTH, WIDTH))); /* deferred, until some thread asks */
    nd_freeze(shared);
    run_in_threads(THREADS, train_or_infer);
    for (int number = 0; number < THREADS; number++) {
        uint64_t together = digests[number];
        train_or_infer(number);
        ck_assert_uint_eq(digests[number], together);
    }
}

static void multiply_and_fail(int number) {
    NDMode mode = nd_mode_begin(number % 2 == 0, false);
    for (int round = 0; round < (is_thorough() ? 2000 : 50); round++) {
        ND_SCOPE;
        NDArray *row = nd_full(ND_SHAPE(1, 8), number);
        REQUIRE(nd_sum(row, .axis = 2 + number) == NULL, "a bad axis was taken");
        REQUIRE(nd_asscalar(nd_sum(nd_dot(row, shared))) == 64 * number, "a product is wrong");
        CHECK_ERROR(true, ND_ERROR_SHAPE, ND_NAME("axis %d", 2 + number));
        REQUIRE(nd_is_recording() == (number % 2 == 0), "another thread's mode is here");
    }
    nd_mode_end(mode);
}

TEST(each_thread_has_its_own_mode_and_error, EACH_DEVICE) {
    shared = nd_ones(ND_SHAPE(8, 8));
    run_in_threads(THREADS, multiply_and_fail);
}

static void leave_in_the_middle(int number) {
    ND_SCOPE;
    ND_RECORD;
    NDArray *x = with_grad(nd_ones(ND_SHAPE(WIDTH, WIDTH)));
    REQUIRE(nd_tanh(nd_dot(x, x)) != NULL, "the product failed");
    if (number % 2 == 0) {
        pthread_exit(NULL);
    }
}

static void end_threads(int rounds) {
    for (int round = 0; round < rounds; round++) {
        run_in_threads(THREADS, leave_in_the_middle);
        ck_assert_uint_eq(handle_live_count(), 0);
        nd_empty_cache(nd_default_context());
        nd_wait_all();
    }
}

/* Blocks in the workers' own caches count as in use, and those take some 50 rounds to fill. The
 * sanitizers have a heap of their own, where LeakSanitizer does the counting. */
TEST(a_thread_that_ends_leaves_nothing, EACH_DEVICE) {
    const size_t smallest_block = 32;
    int rounds = IS_SANITIZED ? 30 : 300;
    mallopt(M_ARENA_MAX, 1); /* each further arena would count as growth */
    end_threads(rounds / 3);
    size_t settled = heap_bytes();
    end_threads(rounds);
    ck_assert_uint_lt(heap_bytes(), settled + smallest_block * THREADS * (size_t)rounds * 3 / 4);
}
