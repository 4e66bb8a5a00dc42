/* Every public function, with each argument in turn replaced by each hostile variant, in a call
 * that would otherwise succeed. NDARRAY_TEST_FUNCTION picks one. */
#include "calls/sweep.h"

#include "ndarray/handle.h"

/* Returns how many arguments the function has. */
static int call_spoiled(const PublicFunction *function, uint64_t seed, Spoiling *spoiling) {
    Stage stage = {.seed = seed, .spoiling = *spoiling, .folder = scratch_path("")};
    stage_begin(&stage);
    stage_call(&stage, function);
    const NDError *error = nd_last_error();
    *spoiling = stage.spoiling;
    REQUIRE(error != NULL || !spoiling->is_bad_handle, "%s took a bad handle as %s", function->name,
            spoiling->argument);
    REQUIRE(error == NULL || strstr(error->message, "(null)") == NULL, "a NULL was printed");
    stage_use_results(&stage);
    stage_end(&stage);
    REQUIRE(handle_live_count() == 0 && nd_counter(nd_cpu(0), ND_COUNTER_BYTES_IN_USE) == 0,
            "%s leaked with a bad %s", function->name, spoiling->argument);
    return stage.position;
}

static long spoil_each_argument(const PublicFunction *function, uint64_t seed) {
    long calls = 0;
    int arguments = call_spoiled(function, seed, &(Spoiling){0});
    for (int position = 1; position <= arguments; position++) {
        Spoiling spoiling = {.has_happened = true};
        for (int variant = 0; spoiling.has_happened; variant++) {
            spoiling = (Spoiling){position, variant};
            call_spoiled(function, seed, &spoiling);
            calls += spoiling.has_happened;
        }
    }
    return calls;
}

REPEATED_TEST(every_function_survives_hostile_arguments, BARE_EACH_DEVICE, SWEEP_PARTS) {
    report_count("hostile arguments", sweep_functions(spoil_each_argument));
}
