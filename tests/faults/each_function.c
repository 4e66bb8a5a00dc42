/* Each allocation fails in turn in a good call of every public function, and in the kernels and
 * gradients that follow from it. A call that fails says so, and changes no array. */
#include "autograd/tape.h"
#include "base/call.h"
#include "calls/sweep.h"
#include "faults/injection.h"
#include "ndarray/array_handle.h"
#include "ndarray/handle.h"

enum {
    /* Beyond this a call is repeating itself, as nd_check_gradient does for each element. */
    LONGEST_SWEEP = 2000
};

static Injection due;
static uint64_t digests_before[ARRAY_PROPS];

/* In a run of its own, since reading an array would change what the call has to do. */
static void note_digests(Stage *stage) {
    for (int slot = 0; slot < ARRAY_PROPS; slot++) {
        NDArray *array = stage->handles[KIND_ARRAY][slot];
        digests_before[slot] = array != NULL ? add_to_digest(0, array) : 0;
    }
}

/* On OpenCL a value gets its memory when it is first needed, so its kernel may be what failed. */
static bool found_no_memory(NDArray *array) {
    return nd_context(array).type == ND_DEVICE_GPU && nd_wait(array) == ND_ERROR_MEMORY;
}

static bool props_are_unchanged(Stage *stage) {
    for (int slot = 0; slot < ARRAY_PROPS; slot++) {
        NDArray *array = stage->handles[KIND_ARRAY][slot];
        if (array != NULL && add_to_digest(0, array) != digests_before[slot] &&
            !found_no_memory(array)) {
            return false;
        }
    }
    return true;
}

static void arm(Stage *stage) {
    (void)stage;
    nd_empty_cache(nd_cpu(0));
    injection_begin(due);
}

/* These queue a kernel for each array that they write, and memory may run out between two. */
static bool writes_several_arrays(const char *name) {
    const char *const parts[] = {"_update",   "nd_batch_norm",  "nd_optimizer_step",
                                 "nd_invoke", "nd_dict_assign", "nd_load_checkpoint"};
    for (size_t item = 0; item < sizeof parts / sizeof *parts; item++) {
        if (strstr(name, parts[item]) != NULL) {
            return true;
        }
    }
    return false;
}

/* Memory ran out between a recorded write and the tape's note of it, so backward refuses it. */
static bool has_lost_history(Stage *stage) {
    PUBLIC_CALL(NULL);
    bool is_lost = false;
    for (int slot = 0; slot < ARRAY_PROPS; slot++) {
        NDArray *handle = stage->handles[KIND_ARRAY][slot];
        OWNED Array *array = handle != NULL ? array_from_handle(handle) : NULL;
        const TapeNode *node = array != NULL ? tape_node_of(array) : NULL;
        is_lost = is_lost || (node != NULL && node->released &&
                              strcmp(node->site.function, "a failed call") == 0);
    }
    return is_lost;
}

static bool call_with_fault(const PublicFunction *function, uint64_t seed) {
    Stage stage = {.seed = seed, .before_call = arm, .folder = scratch_path("")};
    stage_begin(&stage);
    stage_call(&stage, function);
    const NDError *error = nd_last_error();
    if (error == NULL) {
        stage_use_results(&stage);
    }
    const char *victim = injection_end();
    if (error != NULL) {
        REQUIRE(error->status == ND_ERROR_MEMORY, "%s blamed something else", function->name);
        bool may_have_written = writes_several_arrays(function->name) || has_lost_history(&stage);
        REQUIRE(may_have_written || props_are_unchanged(&stage),
                "%s failed at allocation %ld, but wrote", function->name, due.ordinal);
    }
    stage_end(&stage);
    REQUIRE(handle_live_count() == 0 && nd_counter(nd_cpu(0), ND_COUNTER_BYTES_IN_USE) == 0,
            "%s leaked at allocation %ld", function->name, due.ordinal);
    return victim != NULL;
}

static long fail_each_allocation(const PublicFunction *function, uint64_t seed) {
    Stage stage = {.seed = seed, .before_call = note_digests, .folder = scratch_path("")};
    stage_begin(&stage);
    stage_call(&stage, function);
    stage_end(&stage);
    long faults = 0;
    due = (Injection){FAULT_ALLOCATION, 1};
    while (call_with_fault(function, seed)) {
        faults++;
        due.ordinal += is_thorough() && due.ordinal < LONGEST_SWEEP ? 1 : 1 + due.ordinal / 4;
    }
    return faults;
}

REPEATED_TEST(each_allocation_of_every_function_fails_in_turn, BARE_EACH_DEVICE, SWEEP_PARTS) {
    long faults = sweep_functions(fail_each_allocation);
    REQUIRE(faults > 0 || getenv("NDARRAY_TEST_FUNCTION") != NULL, "no fault was injected");
    report_count("allocations", faults);
}
