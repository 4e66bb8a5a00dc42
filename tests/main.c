/* Collects the tests into a suite for each folder and a case for each file, and runs them.
 * CK_RUN_SUITE=ndarray or CK_RUN_CASE=views picks some, and NDARRAY_TEST_JOBS says how many run at
 * once (by default, one for each core). */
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
    MOST_TESTS = 1024,
    SECONDS_PER_TEST = 600
};

typedef struct Entry {
    const char *file;
    const TTest *test;
    Where where;
    int repeats;
} Entry;

static Entry entries[MOST_TESTS];
static int entry_count;
static int opencl_devices;
static int current_repeat;

void register_test(const char *file, const TTest *test, Where where, int repeats) {
    if (entry_count == MOST_TESTS) {
        abort();
    }
    entries[entry_count++] = (Entry){file, test, where, repeats};
}

int opencl_device_total(void) {
    return opencl_devices;
}

int test_repeat(void) {
    return current_repeat;
}

static int settings_of(Where where) {
    const int counts[] = {1, 1, opencl_devices > 0, 1 + opencl_devices, 2 * (1 + opencl_devices)};
    return counts[where];
}

static void check_nothing_is_left(NDContext ctx) {
    nd_wait_all();
    REQUIRE(handle_live_count() == 0, "%zu handles were left", handle_live_count());
    int64_t bytes = nd_counter(ctx, ND_COUNTER_BYTES_IN_USE);
    REQUIRE(bytes <= 0, "%lld bytes are still in use", (long long)bytes);
}

void run_test_body(TestBody body, Where where, int repeats, int iteration) {
    current_repeat = iteration % repeats;
    if (where == BARE) {
        support_begin();
        body();
        return;
    }
    int setting = iteration / repeats;
    int device = where == ON_OPENCL ? 1 : setting % (1 + opencl_devices);
    if (setting > opencl_devices) {
        setenv("NDARRAY_ENGINE", "sync", 1);
    }
    NDContext ctx = device == 0 ? nd_cpu(0) : nd_gpu(device - 1);
    support_begin();
    {
        ND_SCOPE;
        ND_CONTEXT(ctx);
        body();
    }
    support_end();
    check_nothing_is_left(nd_cpu(0));
    check_nothing_is_left(ctx);
}

/* In a child, since a driver that was opened here would not survive the fork of each test. */
static void exit_with_device_count(void *unused) {
    (void)unused;
    _exit(nd_num_gpus());
}

typedef struct Tally {
    int run;
    int failed;
} Tally;

/* "tests/ndarray/views.c" gives the suite "ndarray" and the case "views". */
static void run_one(const Entry *entry, int iteration, Tally *tally) {
    char folder[32];
    char file[32];
    sscanf(entry->file, "tests/%31[^/]/%31[^.]", folder, file);
    TCase *group = tcase_create(file);
    tcase_set_timeout(group, is_thorough() ? 6 * SECONDS_PER_TEST : SECONDS_PER_TEST);
    tcase_add_loop_test(group, entry->test, iteration, iteration + 1);
    Suite *suite = suite_create(folder);
    suite_add_tcase(suite, group);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_SILENT);
    tally->run += srunner_ntests_run(runner);
    tally->failed += srunner_ntests_failed(runner);
    if (srunner_ntests_failed(runner) > 0) {
        srunner_print(runner, CK_NORMAL);
        fflush(stdout);
    }
    srunner_free(runner);
}

/* Tests differ a thousandfold in length, so each job takes the next one whenever it is free. A
 * test's settings are far apart, or two jobs would compile the same kernels at the same time. */
static Tally run_share(atomic_int *next_turn) {
    Tally tally = {0};
    int turn = 0;
    int own_turn = atomic_fetch_add(next_turn, 1);
    for (int setting = 0; setting < settings_of(EVERYWHERE); setting++) {
        for (const Entry *entry = entries; entry < entries + entry_count; entry++) {
            int repeats = setting < settings_of(entry->where) ? entry->repeats : 0;
            for (int repeat = 0; repeat < repeats; repeat++) {
                if (turn++ == own_turn) {
                    run_one(entry, setting * repeats + repeat, &tally);
                    own_turn = atomic_fetch_add(next_turn, 1);
                }
            }
        }
    }
    return tally;
}

/* A job that dies without a word counts as one failed test. */
static Tally run_jobs(int jobs) {
    int channel[2];
    atomic_int *next_turn =
        mmap(NULL, sizeof *next_turn, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (next_turn == MAP_FAILED || pipe(channel) != 0) {
        return (Tally){1, 1};
    }
    for (int job = 0; job < jobs; job++) {
        if (fork() == 0) {
            Tally share = run_share(next_turn);
            exit(write(channel[1], &share, sizeof share) != sizeof share);
        }
    }
    close(channel[1]);
    Tally total = {0};
    for (int job = 0; job < jobs; job++) {
        Tally share = {0};
        share = read(channel[0], &share, sizeof share) == sizeof share ? share : (Tally){1, 1};
        total.run += share.run;
        total.failed += share.failed;
        wait(NULL);
    }
    return total;
}

int main(void) {
    setenv("NDARRAY_QUIET", "1", 1);
    /* Otherwise PoCL compiles each kernel again for each size of work-group. */
    setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);
    opencl_devices = run_in_child(exit_with_device_count, NULL);
    if (opencl_devices >= 128) {
        fprintf(stderr, "The OpenCL driver crashed while its devices were counted.\n");
        return 1;
    }
    const char *wanted = getenv("NDARRAY_TEST_JOBS");
    int jobs = wanted != NULL ? (int)strtol(wanted, NULL, 10) : usable_cores();
    Tally total = run_jobs(jobs > 0 ? jobs : 1);
    if (opencl_devices == 0) {
        printf("No OpenCL driver was found, so nothing was tested on gpu(0).\n");
    }
    printf("%d passed, %d failed\n", total.run - total.failed, total.failed);
    return total.failed == 0 && total.run > 0 ? 0 : 1;
}
