/* The CPU's team of threads. */
#include "support.h"

#include "base/memory.h"
#include "cpu/runtime/parallel.h"
#include <dirent.h>
#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>

enum {
    MOST_ITEMS = 300,
    MUCH_WORK = 1 << 30,
    RESULTS = 12,
};

static atomic_int visits[MOST_ITEMS];

static void visit(const void *job, int64_t first, int64_t end) {
    for (int64_t item = first; item < end; item++) {
        visits[*(const int64_t *)job + item]++;
    }
}

static void visit_in_a_nested_job(const void *job, int64_t first, int64_t end) {
    (void)job;
    parallel_for(end - first, MUCH_WORK, visit, &first);
}

BARE_TEST(each_item_of_a_job_is_done_exactly_once) {
    setenv("NDARRAY_NUM_THREADS", "5", 1);
    for (int round = 0; round < 2000; round++) {
        int count = round % MOST_ITEMS;
        parallel_for(count, round % 2 == 0 ? MUCH_WORK : 20L * round, visit_in_a_nested_job, NULL);
        for (int item = 0; item < MOST_ITEMS; item++) {
            REQUIRE(atomic_exchange(&visits[item], 0) == (item < count), "round %d", round);
        }
    }
}

static int thread_count(void) {
    DIR *tasks = opendir("/proc/self/task");
    REQUIRE(tasks != NULL, "cannot list the threads");
    int count = 0;
    for (const struct dirent *entry = readdir(tasks); entry != NULL; entry = readdir(tasks)) {
        count += entry->d_name[0] != '.';
    }
    closedir(tasks);
    return count;
}

/* The worker starts first, and with it any thread that a sanitizer adds. */
static int team_size_seen(void) {
    ND_SCOPE;
    nd_wait(nd_arange(0, 3));
    int before = thread_count();
    NDArray *square = nd_random_uniform(0, 1, ND_SHAPE(400, 400));
    nd_wait(nd_dot(square, square));
    return 1 + thread_count() - before;
}

BARE_TEST(the_number_of_threads_is_obeyed) {
    setenv("OMP_NUM_THREADS", "2", 1);
    setenv("NDARRAY_NUM_THREADS", "3", 1);
    ck_assert_int_eq(team_size_seen(), 3);
}

BARE_TEST(the_number_of_threads_defaults_to_that_of_openmp) {
    setenv("OMP_NUM_THREADS", "4,1", 1);
    unsetenv("NDARRAY_NUM_THREADS");
    ck_assert_int_eq(team_size_seen(), 4);
}

BARE_TEST(a_process_that_is_bound_to_one_core_gets_no_helpers) {
    unsetenv("OMP_NUM_THREADS");
    unsetenv("NDARRAY_NUM_THREADS");
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(sched_getcpu(), &cores);
    ck_assert_int_eq(sched_setaffinity(0, sizeof cores, &cores), 0);
    ck_assert_int_eq(team_size_seen(), 1);
}

typedef struct Outcome {
    const char *threads;
    uint64_t hashes[RESULTS];
} Outcome;

static uint64_t hash_of(NDArray *array) {
    double *values = read_doubles(array);
    uint64_t hash = 0;
    for (int64_t item = 0, size = nd_size(array); item < size; item++) {
        uint64_t bits = 0;
        memcpy(&bits, &values[item], sizeof bits);
        hash = (hash ^ bits >> 29) * 1099511628211U;
    }
    free(values);
    return hash;
}

static void hash_results(void *argument) {
    Outcome *outcome = argument;
    setenv("NDARRAY_NUM_THREADS", outcome->threads, 1);
    ND_SCOPE;
    ND_CONTEXT(nd_cpu(0));
    nd_random_seed(1);
    NDArray *x = with_grad(nd_random_normal(0, 1, ND_SHAPE(28, 16, 16, 16)));
    NDArray *narrow = with_grad(nd_random_normal(0, 1, ND_SHAPE(16, 16, 3, 3)));
    NDArray *wide = with_grad(nd_random_normal(0, 1, ND_SHAPE(5, 16, 5, 5)));
    ND_RECORD;
    nd_backward(nd_convolution(nd_convolution(x, narrow, .pad = ND_SHAPE(1)), wide));
    NDArray *large = with_grad(nd_random_normal(0, 1, ND_SHAPE(1, 7, 100, 190)));
    NDArray *many = with_grad(nd_random_normal(0, 1, ND_SHAPE(2, 7, 9, 9)));
    NDArray *in_regions = nd_convolution(large, many, .pad = ND_SHAPE(4));
    nd_backward(nd_square(in_regions));
    NDArray *lone = nd_index(x, ND_SLICE(0, 1, 1));
    NDArray *rows = nd_reshape(x, ND_SHAPE(-1, 896));
    NDArray *tall = nd_reshape(x, ND_SHAPE(-1, 16));
    NDArray *results[RESULTS] = {
        nd_grad(x),
        nd_grad(narrow),
        nd_grad(wide),
        in_regions,
        nd_grad(large),
        nd_grad(many),
        nd_deconvolution(lone, nd_random_normal(0, 1, ND_SHAPE(16, 13, 5, 5))),
        nd_dot(rows, rows, .transpose_b = true),
        nd_dot(tall, tall, .transpose_a = true),
        nd_sum(nd_cast(rows, ND_FLOAT64), .axis = 0),
        nd_sum(nd_exp(nd_cast(rows, ND_FLOAT64))),
        nd_softmax(rows)};
    for (int item = 0; item < RESULTS; item++) {
        outcome->hashes[item] = hash_of(results[item]);
    }
}

BARE_TEST(results_have_the_same_bits_with_any_number_of_threads) {
    const char *const counts[] = {"1", "2", "7"};
    size_t bytes = COUNT_OF(counts) * sizeof(Outcome);
    Outcome *outcomes =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(outcomes != MAP_FAILED, "no shared memory");
    for (size_t item = 0; item < COUNT_OF(counts); item++) {
        outcomes[item].threads = counts[item];
        ck_assert_int_eq(run_in_child(hash_results, &outcomes[item]), 0);
        ck_assert_mem_eq(outcomes[item].hashes, outcomes[0].hashes, sizeof outcomes->hashes);
    }
    munmap(outcomes, bytes);
}

static void *wait_for_a_chain(void *array) {
    for (int round = 0; round < 20; round++) {
        ND_SCOPE;
        nd_wait(nd_softmax(nd_exp(array)));
    }
    return array;
}

TEST(a_thread_with_a_small_stack_leaves_large_kernels_to_the_worker, ON_HOST) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, (size_t)max_int64(64 << 10, PTHREAD_STACK_MIN));
    pthread_t thread;
    NDArray *array = nd_random_uniform(0, 1, ND_SHAPE(100, 100));
    void *result = NULL;
    ck_assert_int_eq(pthread_create(&thread, &attributes, wait_for_a_chain, array), 0);
    pthread_join(thread, &result);
    ck_assert_ptr_eq(result, array);
}

TEST(the_callers_rounding_mode_does_not_reach_queued_kernels, ON_HOST) {
    NDArray *x = nd_random_uniform(1, 2, ND_SHAPE(100, 100));
    uint64_t expected = hash_of(nd_square(x));
    fesetround(FE_UPWARD);
    for (int round = 0; round < 20; round++) {
        ck_assert_uint_eq(hash_of(nd_square(x)), expected);
    }
}
