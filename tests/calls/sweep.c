/* Finding good calls of each function. */
#include "calls/sweep.h"

enum {
    THOROUGH_SEEDS = 12
};

long sweep_functions(long (*visit)(const PublicFunction *function, uint64_t seed)) {
    const char *wanted = getenv("NDARRAY_TEST_FUNCTION");
    /* Printing is tested too, and is of no interest. */
    REQUIRE(freopen("/dev/null", "w", stdout) != NULL, "cannot silence the output");
    nd_set_error_handler(NULL, NULL);
    long total = 0;
    for (int number = test_repeat(); number < public_function_count; number += SWEEP_PARTS) {
        const PublicFunction *function = &public_functions[number];
        if ((wanted != NULL && strcmp(wanted, function->name) != 0) ||
            needs_opencl(function) != (test_context().type == ND_DEVICE_GPU)) {
            continue;
        }
        _mark_point(function->name, 0); /* so that Check names it after a crash */
        uint64_t seed = 0;
        for (int round = 0; round < (is_thorough() ? THOROUGH_SEEDS : 1); round++) {
            seed = find_good_seed(function, seed + 1, scratch_path(""));
            REQUIRE(seed != 0, "no call of %s succeeded", function->name);
            total += visit(function, seed);
        }
    }
    support_end();
    return total;
}
