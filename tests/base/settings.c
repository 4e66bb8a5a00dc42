/* The NDARRAY_* variables, and the names of contexts. */
#include "support.h"

#include "base/memory.h"

static const char *const bad_settings[][2] = {
    {"NDARRAY_CONTEXT", "cuda:0"},
    {"NDARRAY_CONTEXT", "gpu:"},
    {"NDARRAY_ENGINE", "naive"},
    {"NDARRAY_FUSION", "off"},
    {"NDARRAY_NUM_THREADS", "0"},
    {"NDARRAY_VECTOR_BITS", "64"},
    {"NDARRAY_PROFILE", "/no/such/trace.json"},
};

static void expect_refusal(void *setting) {
    const char *const *pair = setting;
    setenv(pair[0], pair[1], 1);
    bool refused = nd_ones(ND_SHAPE(1)) == NULL && nd_last_error()->status == ND_ERROR_STATE;
    exit(refused && strstr(nd_last_error()->message, pair[0]) != NULL ? 0 : 1);
}

BARE_TEST(a_bad_setting_is_an_error_that_names_it) {
    for (size_t item = 0; item < COUNT_OF(bad_settings); item++) {
        REQUIRE(run_in_child(expect_refusal, (void *)bad_settings[item]) == 0, "%s=%s was accepted",
                bad_settings[item][0], bad_settings[item][1]);
    }
}

BARE_TEST(the_environment_sets_the_default_context_and_a_guard_overrides_it) {
    setenv("NDARRAY_CONTEXT", "gpu:3", 1);
    {
        ND_CONTEXT(nd_cpu(0));
        ck_assert(nd_context_equal(nd_default_context(), nd_cpu(0)));
    }
    ck_assert(nd_context_equal(nd_default_context(), nd_gpu(3)));
}

TEST(contexts_are_read_in_each_spelling, ON_HOST) {
    ck_assert(nd_context_equal(nd_parse_context("cpu"), nd_cpu(0)));
    ck_assert(nd_context_equal(nd_parse_context("gpu:12"), nd_gpu(12)));
    ck_assert(nd_context_equal(nd_parse_context("gpu(1)"), nd_gpu(1)));
    const char *const wrong[] = {"", "gpu:-1", "gpu(1", "gpu:1x", "gpu:99999999999", "tpu:0", NULL};
    for (size_t item = 0; item < COUNT_OF(wrong); item++) {
        CHECK_ERROR(nd_parse_context(wrong[item]).type == ND_DEVICE_INVALID, ND_ERROR_CONTEXT,
                    "not a context");
    }
}
