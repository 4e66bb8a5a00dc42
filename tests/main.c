/* Runs the tests in two stages, first those of the CPU and then those that need an OpenCL driver,
 * and prints the slowest. Arguments such as tests/ndarray or tests/ops/large.c pick some, as do
 * Check's CK_RUN_SUITE=folder and CK_RUN_CASE=file. CONTRIBUTING.md lists the other variables. */
#include "opencl/mock.h"
#include "support.h"

#include "base/memory.h"
#include "base/settings.h"
#include "ndarray/handle.h"
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uv.h>

enum {
    MOST_TESTS = 2048,
    MOST_RUNS = 1 << 15,
    SECONDS_PER_TEST = 600,
    SLOWEST_SHOWN = 10
};

typedef struct Test {
    const char *file;
    const TTest *test;
    Where where;
    int repeats;
    bool is_chosen;
} Test;

typedef enum Verdict {
    UNFINISHED, /* its job died, which counts as a failure */
    LEFT_OUT,
    PASSED,
    FAILED
} Verdict;

/* One repeat of a test, on one device and engine. */
typedef struct Run {
    const Test *test;
    NDContext ctx;
    bool is_synchronous;
    int repeat;
    Verdict verdict;
    double seconds;
    atomic_int programs;
} Run;

/* Shared between the jobs, each of which takes the next run whenever it is free. */
typedef struct Plan {
    int count;
    atomic_int next;
    Run runs[MOST_RUNS];
} Plan;

static Test tests[MOST_TESTS];
static int test_count;
static Run *current;

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

void register_test(const char *file, const TTest *test, Where where, int repeats) {
    if (test_count == MOST_TESTS) {
        abort();
    }
    /* The conformance suite goes first. Its tests are the longest, and compile once the programs
     * that two of the others would compile side by side. */
    int place = starts_with(file, "tests/conformance/") ? 0 : test_count;
    memmove(&tests[place + 1], &tests[place], (size_t)(test_count++ - place) * sizeof *tests);
    tests[place] = (Test){file, test, where, repeats};
}

int test_repeat(void) {
    return current->repeat;
}

NDContext test_context(void) {
    return current->ctx;
}

void count_compiled_program(void) {
    if (current != NULL) {
        current->programs++;
    }
}

/* Drops every test whose path starts with none of the arguments. False if one matches no test. */
static bool keep_chosen_tests(int count, char **paths) {
    for (int item = 0; item < count; item++) {
        bool is_matched = false;
        for (Test *test = tests; test < tests + test_count; test++) {
            bool matches = starts_with(test->file, paths[item]);
            test->is_chosen |= matches;
            is_matched |= matches;
        }
        if (!is_matched) {
            fprintf(stderr, "There are no tests in %s.\n", paths[item]);
            return false;
        }
    }
    for (Test *test = tests; test < tests + test_count && count > 0; test++) {
        test->repeats *= test->is_chosen;
    }
    return true;
}

static void check_nothing_is_left(NDContext ctx) {
    nd_wait_all();
    REQUIRE(handle_live_count() == 0, "%zu handles were left", handle_live_count());
    int64_t bytes = nd_counter(ctx, ND_COUNTER_BYTES_IN_USE);
    REQUIRE(bytes <= 0, "%lld bytes are still in use", (long long)bytes);
    if (ctx.type == ND_DEVICE_GPU && !mock.allows_failed_routes) {
        ND_CONTEXT(ctx);
        unsigned failed = default_driver()->routes.failed;
        REQUIRE(failed == 0, "routes %#x gave way to others", failed);
    }
}

void run_test_body(TestBody body) {
    Where where = current->test->where;
    if (current->is_synchronous) {
        setenv("NDARRAY_ENGINE", "sync", 1);
    }
    support_begin();
    if ((where & WITHOUT_SCOPE) != 0) {
        body();
        return;
    }
    NDContext ctx = (where & WITH_CPU_AS_DEFAULT) != 0 ? nd_cpu(0) : current->ctx;
    {
        ND_SCOPE;
        ND_CONTEXT(ctx);
        body();
    }
    support_end();
    check_nothing_is_left(nd_cpu(0));
    check_nothing_is_left(ctx);
}

static void print_name(const Run *run) {
    printf("%s: %s, on %s(%d)%s", run->test->file, run->test->test->name,
           run->ctx.type == ND_DEVICE_CPU ? "cpu" : "gpu", run->ctx.id,
           run->is_synchronous ? ", synchronous" : "");
    printf(run->test->repeats > 1 ? ", repeat %d\n" : "\n", run->repeat);
}

/* "tests/ndarray/views.c" gives the suite "ndarray" and the case "views". */
static void execute(Run *run) {
    char folder[32];
    char file[32];
    sscanf(run->test->file, "tests/%31[^/]", folder);
    sscanf(strrchr(run->test->file, '/'), "/%31[^.]", file);
    TCase *group = tcase_create(file);
    tcase_set_timeout(group, (is_thorough() || is_full() ? 6 : 1) * SECONDS_PER_TEST);
    tcase_add_loop_test(group, run->test->test, run->repeat, run->repeat + 1);
    Suite *suite = suite_create(folder);
    suite_add_tcase(suite, group);
    SRunner *runner = srunner_create(suite);
    current = run;
    uint64_t start = uv_hrtime();
    srunner_run_all(runner, CK_SILENT);
    run->seconds = (double)(uv_hrtime() - start) / 1e9;
    run->verdict = srunner_ntests_run(runner) > 0 ? PASSED : LEFT_OUT;
    if (srunner_ntests_failed(runner) > 0) {
        TestResult **failures = srunner_failures(runner);
        run->verdict = FAILED;
        printf("FAILED: ");
        print_name(run);
        printf("    %s:%d: %s\n", tr_lfile(*failures), tr_lno(*failures), tr_msg(*failures));
        fflush(stdout);
        free(failures);
    }
    srunner_free(runner);
}

/* The other folders test layers that never ask which back end they are on, and each new expression
 * there would cost OpenCL a compile. */
static bool waits_for_full_run(const Test *test) {
    const char *const folders[] = {"tests/calls/",  "tests/endurance/", "tests/engine/",
                                   "tests/faults/", "tests/opencl/",    "tests/conformance/"};
    bool is_sampled = (test->where & IN_OPENCL_SAMPLE) != 0;
    for (size_t item = 0; item < COUNT_OF(folders); item++) {
        is_sampled |= starts_with(test->file, folders[item]);
    }
    return !is_sampled && (test->where & ON_HOST) != 0;
}

static bool is_planned(const Test *test, NDContext ctx, bool is_synchronous) {
    Where where = test->where;
    if (ctx.type == ND_DEVICE_GPU && !is_full() && waits_for_full_run(test)) {
        return false;
    }
    /* A test that opens its device itself knows only of the first. */
    bool opens_device = (where & (WITHOUT_SCOPE | WITH_CPU_AS_DEFAULT)) != 0;
    return (where & (ctx.type == ND_DEVICE_CPU ? ON_HOST : ON_OPENCL)) != 0 &&
           (!is_synchronous || (where & UNDER_EACH_ENGINE) != 0) && (ctx.id == 0 || !opens_device);
}

/* A test's engines are far apart, or two jobs would compile the same kernels at the same time. */
static void plan_device(Plan *plan, NDContext ctx) {
    for (int is_synchronous = 0; is_synchronous < 2; is_synchronous++) {
        for (const Test *test = tests; test < tests + test_count; test++) {
            int repeats = is_planned(test, ctx, is_synchronous) ? test->repeats : 0;
            for (int repeat = 0; repeat < repeats; repeat++) {
                if (plan->count == MOST_RUNS) {
                    abort();
                }
                plan->runs[plan->count++] = (Run){test, ctx, is_synchronous, repeat};
            }
        }
    }
}

static void run_jobs(Plan *plan) {
    const char *wanted = getenv("NDARRAY_TEST_JOBS");
    int jobs = wanted != NULL ? (int)strtol(wanted, NULL, 10) : usable_cores();
    fflush(stdout);
    for (int job = 0; job < max_int64(jobs, 1); job++) {
        if (fork() == 0) {
            for (int turn = plan->next++; turn < plan->count; turn = plan->next++) {
                execute(&plan->runs[turn]);
            }
            exit(0);
        }
    }
    while (wait(NULL) > 0) {
    }
}

static int count_verdicts(const Plan *plan, int first, Verdict verdict) {
    int count = 0;
    for (int turn = first; turn < plan->count; turn++) {
        count += plan->runs[turn].verdict == verdict;
    }
    return count;
}

/* Of the runs from `first` on. Returns whether any passed, and none failed. */
static bool print_tally(const Plan *plan, int first) {
    int passed = count_verdicts(plan, first, PASSED);
    int failed = count_verdicts(plan, first, FAILED) + count_verdicts(plan, first, UNFINISHED);
    printf("%d passed, %d failed\n", passed, failed);
    return passed > 0 && failed == 0;
}

/* Runs whatever the plan has gained since it had `first` runs. */
static void run_stage(Plan *plan, int first, const char *title) {
    uint64_t start = uv_hrtime();
    plan->next = first;
    run_jobs(plan);
    int programs = 0;
    for (int turn = first; turn < plan->count; turn++) {
        programs += plan->runs[turn].programs;
    }
    printf("%s took %.0f s and compiled %d OpenCL programs: ", title,
           (double)(uv_hrtime() - start) / 1e9, programs);
    print_tally(plan, first);
}

/* In a child, since a driver that was opened here would not survive the fork of each test. */
static void exit_with_device_count(void *unused) {
    (void)unused;
    _exit(nd_num_gpus());
}

/* False if the driver crashes. */
static bool run_opencl_stage(Plan *plan) {
    int devices = run_in_child(exit_with_device_count, NULL);
    if (devices == 0 || devices >= 128) {
        puts(devices == 0 ? "SKIPPED: the OpenCL tests, since no driver was found."
                          : "FAILED: the OpenCL driver crashed while its devices were counted.");
        return devices == 0;
    }
    int first = plan->count;
    for (int device = 0; device < devices; device++) {
        plan_device(plan, nd_gpu(device));
    }
    run_stage(plan, first, is_full() ? "The OpenCL tests" : "A sample of the OpenCL tests");
    return true;
}

static int slower_first(const void *left, const void *right) {
    double gap = ((const Run *)right)->seconds - ((const Run *)left)->seconds;
    return (gap > 0) - (gap < 0);
}

static void print_slowest(Plan *plan) {
    qsort(plan->runs, (size_t)plan->count, sizeof(Run), slower_first);
    const char *wanted = getenv("NDARRAY_TEST_SLOWEST");
    int64_t shown = wanted != NULL ? strtol(wanted, NULL, 10) : SLOWEST_SHOWN;
    printf("Seconds  Programs  The slowest tests\n");
    for (const Run *run = plan->runs; run < plan->runs + min_int64(shown, plan->count); run++) {
        if (run->verdict != LEFT_OUT) {
            printf("%7.1f  %8d  ", run->seconds, run->programs);
            print_name(run);
        }
    }
}

static bool wants_stage(const char *stage) {
    const char *wanted = getenv("NDARRAY_TEST_STAGE");
    return wanted == NULL || strcmp(wanted, stage) == 0;
}

int main(int argc, char **argv) {
    if (!keep_chosen_tests(argc - 1, argv + 1)) {
        return 2;
    }
    setenv("NDARRAY_QUIET", "1", 1);
    /* Otherwise PoCL compiles each kernel again for each size of work-group. */
    setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);
    Plan *plan =
        mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (plan == MAP_FAILED) {
        perror("The tests cannot share memory");
        return 1;
    }
    if (wants_stage("cpu")) {
        plan_device(plan, nd_cpu(0));
        run_stage(plan, 0, "The CPU's tests");
    }
    if (wants_stage("opencl") && !run_opencl_stage(plan)) {
        return 1;
    }
    print_slowest(plan);
    return print_tally(plan, 0) ? 0 : 1;
}
