/* Each allocation, OpenCL call and file operation of a scenario fails in turn, alone and then with
 * all that follow it. The run gives a clear error or else the right bits, nothing leaks, and the
 * next run is right. Unless the run is thorough, a long sweep takes only some of the ordinals. */
#include "faults/injection.h"
#include "faults/scenarios.h"
#include "ndarray/handle.h"
#include "opencl/mock.h"
#include <stdio.h>
#include <unistd.h>

static const char *const kind_names[] = {"allocations", "OpenCL calls", "file operations"};

static struct {
    int count;
    NDStatus status;
    char message[512];
} first_error;

static void note_error(const NDError *error, void *unused) {
    (void)unused;
    if (first_error.count++ == 0) {
        first_error.status = error->status;
        snprintf(first_error.message, sizeof first_error.message, "%s", error->message);
    }
}

static bool names_the_cause(FaultKind kind) {
    NDStatus status = first_error.status;
    const char *message = first_error.message;
    switch (kind) {
    case FAULT_ALLOCATION:
        return status == ND_ERROR_MEMORY;
    case FAULT_OPENCL:
        return strstr(message, "CL_") != NULL || strstr(message, "out of memory") != NULL;
    default:
        return status == ND_ERROR_FILE && strstr(message, "i/o error") != NULL;
    }
}

static uint64_t run_cleanly(Scenario scenario) {
    first_error.count = 0;
    nd_clear_error();
    uint64_t digest = scenario();
    REQUIRE(nd_wait_all() == ND_OK && first_error.count == 0, "a run with no fault failed: %s",
            first_error.message);
    return digest;
}

typedef struct Holdings {
    int files;
    long buffers;
} Holdings;

static Holdings release_and_count(void) {
    nd_empty_cache(nd_default_context());
    nd_empty_cache(nd_cpu(0));
    REQUIRE(nd_wait_all() == ND_OK && handle_live_count() == 0, "handles were left");
    REQUIRE(counter(ND_COUNTER_BYTES_IN_USE) + nd_counter(nd_cpu(0), ND_COUNTER_BYTES_IN_USE) == 0,
            "memory was left in use");
    REQUIRE(mock.events <= MARKERS + STAGING_SLOTS, "%ld events are held", mock.events);
    return (Holdings){count_open_files(), mock.buffers};
}

/* Returns whether the fault was reached. */
static bool run_with_fault(Scenario scenario, Injection injection, uint64_t right_digest) {
    first_error.count = 0;
    nd_clear_error();
    injection_begin(injection);
    uint64_t digest = scenario();
    nd_wait_all();
    const char *victim = injection_end();
    nd_wait_all();
    REQUIRE(first_error.count > 0 ? victim != NULL && names_the_cause(injection.kind)
                                  : digest == right_digest,
            "call %ld%s, of %s, gave %s", injection.ordinal, injection.persists ? " and on" : "",
            victim, first_error.count > 0 ? first_error.message : "a wrong result");
    check_saved_files();
    REQUIRE(run_cleanly(scenario) == right_digest, "the run after call %ld, of %s, was wrong",
            injection.ordinal, victim);
    return victim != NULL;
}

static void sweep(Scenario scenario, FaultKind kind, int quick_stride) {
    nd_set_error_handler(note_error, NULL);
    uint64_t right_digest = run_cleanly(scenario);
    Holdings before = release_and_count();
    long faults = 0;
    int stride = is_thorough() ? 1 : quick_stride;
    for (int persists = 0; persists < 2; persists++) {
        Injection injection = {kind, 1 + persists * stride / 2, persists};
        for (; run_with_fault(scenario, injection, right_digest); injection.ordinal += stride) {
            Holdings after = release_and_count();
            REQUIRE(after.files == before.files && after.buffers == before.buffers,
                    "call %ld left %d files and %ld buffers", injection.ordinal,
                    after.files - before.files, after.buffers - before.buffers);
            faults++;
        }
        release_and_count();
    }
    REQUIRE(faults > 0, "no fault was injected");
    report_count(kind_names[kind], faults);
}

static bool is_on_host(void) {
    return nd_default_context().type == ND_DEVICE_CPU;
}

static const Scenario scenarios[] = {train_and_resume, exchange_files, use_the_device,
                                     transform_functions};

TEST(each_allocation_for_a_model_fails_in_turn, ON_HOST) {
    save_models();
    sweep(exchange_models, FAULT_ALLOCATION, 7);
}

REPEATED_TEST(each_allocation_fails_in_turn, EVERYWHERE, 4) {
    sweep(scenarios[test_repeat()], FAULT_ALLOCATION, is_on_host() ? 7 : 41);
}

REPEATED_TEST(each_opencl_call_fails_in_turn, ON_OPENCL, 4) {
    sweep(scenarios[test_repeat()], FAULT_OPENCL, 13);
}

REPEATED_TEST(each_file_operation_fails_in_turn, ON_HOST, 2) {
    sweep(scenarios[test_repeat()], FAULT_FILE, 1);
}

/* What happens only once in a process needs a new process for each fault. */
typedef struct ColdRun {
    Injection injection;
    bool has_empty_cache;
    bool was_reached;
    uint64_t right_digest;
} ColdRun;

static void run_cold(void *argument) {
    ColdRun *run = argument;
    if (run->has_empty_cache) {
        setenv("NDARRAY_CACHE_DIR", scratch_path(ND_NAME("cache%ld", (long)getpid())), 1);
    }
    nd_set_error_handler(note_error, NULL);
    ND_CONTEXT(test_context());
    if (run->injection.ordinal == 0) {
        run->right_digest = run_cleanly(start_up);
    } else {
        run->was_reached = run_with_fault(start_up, run->injection, run->right_digest);
    }
    release_and_count();
}

static void sweep_new_processes(ColdRun plan, int quick_stride) {
    ColdRun *run = shared_with_children(sizeof *run);
    *run = plan;
    scratch_path("");
    ck_assert_int_eq(run_in_child(run_cold, run), 0);
    int stride = is_thorough() ? 1 : quick_stride;
    long faults = 0;
    for (run->injection.ordinal = 1; faults == 0 || run->was_reached;
         run->injection.ordinal += stride) {
        ck_assert_int_eq(run_in_child(run_cold, run), 0);
        REQUIRE(run->was_reached || faults > 0, "no fault was injected");
        faults += run->was_reached;
    }
    report_count(kind_names[run->injection.kind], faults);
    support_end();
}

TEST(each_allocation_of_a_new_process_fails_in_turn, BARE) {
    sweep_new_processes((ColdRun){{FAULT_ALLOCATION}}, 1);
}

REPEATED_TEST(each_call_that_opens_a_driver_fails_in_turn, BARE_OPENCL, 4) {
    const ColdRun plans[] = {
        {{FAULT_ALLOCATION}}, {{FAULT_OPENCL}}, {{FAULT_FILE}}, {{FAULT_FILE}, true}};
    sweep_new_processes(plans[test_repeat()], 19);
}
