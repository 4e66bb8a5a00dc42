/* How errors reach the caller, and the options that carry the caller's line. */
#include "support.h"

#include <uv.h>

TEST(an_error_names_the_function_the_cause_and_the_line, ON_HOST) {
    NDArray *matrix = nd_ones(ND_SHAPE(2, 3));
    const char *line = nd_add(matrix, nd_ones(ND_SHAPE(4))) == NULL ? ND_HERE : "";
    ck_assert_str_eq(nd_last_error()->where, line);
    CHECK_ERROR(true, ND_ERROR_SHAPE, "nd_add: shapes (2, 3) and (4,) do not broadcast");
}

TEST(null_flows_quietly_through_every_kind_of_argument, ON_HOST) {
    NDArray *fine = nd_ones(ND_SHAPE(1, 1));
    NDArray *failed = nd_ones(ND_SHAPE(-1));
    ck_assert_ptr_null(nd_exp(failed));
    ck_assert_ptr_null(nd_exp(fine, .out = failed));
    ck_assert_ptr_null(nd_fully_connected(fine, fine, .bias = failed));
    ck_assert_ptr_null(nd_zeros(nd_shape(failed)));
    ck_assert_ptr_null(nd_cast(fine, nd_dtype(failed)));
    ck_assert_ptr_null(nd_copyto(fine, nd_context(failed)));
    CHECK_ERROR(isnan(nd_asscalar(failed)), ND_ERROR_SHAPE, "negative extent");
    CHECK_ERROR(nd_exp(NULL) == NULL, ND_ERROR_HANDLE, "got NULL");
}

TEST(sizes_that_overflow_or_exceed_the_device_are_refused, EACH_DEVICE) {
    CHECK_ERROR(nd_zeros(ND_SHAPE(1LL << 32, 1LL << 32)) == NULL, ND_ERROR_SHAPE,
                "too many elements");
    CHECK_ERROR(nd_wait(nd_zeros(ND_SHAPE(1LL << 50))) != ND_OK, ND_ERROR_MEMORY, "bytes");
    CHECK_VALUES(nd_ones(ND_SHAPE(1)), 1);
}

TEST(a_refused_call_changes_nothing, EACH_DEVICE) {
    NDArray *out = VECTOR(1, 2);
    CHECK_ERROR(nd_exp(VECTOR(1, 2, 3), .out = out) == NULL, ND_ERROR_SHAPE, "out has (2,)");
    CHECK_ERROR(nd_cast(out, ND_INT32, .out = out) == NULL, ND_ERROR_DTYPE, "out is float32");
    CHECK_ERROR(nd_add(out, nd_cast(out, ND_INT8), .out = out) == NULL, ND_ERROR_DTYPE, "nd_cast");
    CHECK_VALUES(out, 1, 2);
}

TEST(options_from_an_older_header_keep_the_newer_defaults, ON_HOST) {
    NDArray *matrix = nd_ones(ND_SHAPE(2, 3));
    NDReduceOptions older = {.size = sizeof(NDOptions), .out = ND_ABSENT, .axis = 1};
    CHECK_VALUES((nd_sum)(matrix, &older), 6);
    CHECK_VALUES((nd_sum)(matrix, NULL), 6);
    older.size = sizeof older + 8;
    CHECK_ERROR((nd_sum)(matrix, &older) == NULL, ND_ERROR_ARGUMENT, "newer header");
    older.size = 0;
    CHECK_ERROR((nd_sum)(matrix, &older) == NULL, ND_ERROR_ARGUMENT, "ND_DEFAULTS");
}

static void compute_in_handler(const NDError *error, void *result) {
    (void)error;
    *(double *)result = nd_asscalar(nd_sum(VECTOR(1, 2)));
}

TEST(a_handler_may_use_the_library, ON_HOST) {
    double result = 0;
    nd_set_error_handler(compute_in_handler, &result);
    ck_assert_ptr_null(nd_ones(ND_SHAPE(-1)));
    ck_assert_double_eq(result, 3);
}

static void look_at_state(void *is_clean) {
    *(bool *)is_clean =
        nd_last_error() == NULL && !nd_is_recording() && nd_default_context().id == 0;
}

TEST(errors_modes_and_contexts_belong_to_their_thread, ON_HOST) {
    ND_RECORD;
    ND_CONTEXT(nd_gpu(7));
    NDArray *failed = nd_exp(NULL);
    bool is_clean = false;
    uv_thread_t thread;
    uv_thread_create(&thread, look_at_state, &is_clean);
    uv_thread_join(&thread);
    ck_assert(is_clean);
    CHECK_ERROR(failed == NULL, ND_ERROR_HANDLE, "got NULL");
}

static void fail_under_exit_handler(void *unused) {
    (void)unused;
    nd_set_error_handler(nd_exit_on_error, NULL);
    if (freopen("/dev/null", "w", stderr) != NULL) {
        nd_exp(NULL);
    }
}

BARE_TEST(the_handler_for_scripts_exits_with_status_1) {
    ck_assert_int_eq(run_in_child(fail_under_exit_handler, NULL), 1);
}

TEST(the_handlers_and_the_formatter_take_null, ON_HOST) {
    capture_standard_error();
    nd_print_error(NULL, NULL);
    nd_print_error(&(NDError){ND_ERROR_SHAPE}, NULL);
    nd_print_error(&(NDError){ND_ERROR_SHAPE, "wrong"}, NULL);
    ck_assert_str_eq(capture_standard_error(), "wrong\n");
    char name[8];
    const char *(*format_name)(char *, size_t, const char *, ...) = nd_format_name;
    CHECK_ERROR(format_name(NULL, sizeof name, "a") == NULL, ND_ERROR_ARGUMENT, "");
    CHECK_ERROR(format_name(name, sizeof name, NULL) == NULL, ND_ERROR_ARGUMENT, "");
    CHECK_ERROR(format_name(name, 0, "a") == NULL, ND_ERROR_ARGUMENT, "");
}
