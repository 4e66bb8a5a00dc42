/* The profiler's table and trace. */
#include "support.h"

#include <pthread.h>
#include <unistd.h>

enum {
    SIDE = 100,
    ARRAY_BYTES = SIDE * SIDE * 4
};

/* The text lasts until the next call. */
static const char *read_text(const char *path) {
    static char text[1 << 16];
    FILE *stream = fopen(path, "r");
    REQUIRE(stream != NULL, "cannot open %s", path);
    text[fread(text, 1, sizeof text - 1, stream)] = '\0';
    fclose(stream);
    return text;
}

static const char *table(void) {
    FILE *stream = fopen(scratch_path("table"), "w");
    ck_assert_int_eq(nd_profiler_print(.stream = stream), ND_OK);
    fclose(stream);
    return read_text(scratch_path("table"));
}

static const char *trace(void) {
    ck_assert_int_eq(nd_profiler_save(scratch_path("trace.json")), ND_OK);
    return read_text(scratch_path("trace.json"));
}

static void check_row(const char *name, int calls, int kernels, int bytes) {
    char start[64];
    snprintf(start, sizeof start, "\n%-32s", name);
    const char *row = strstr(table(), start);
    REQUIRE(row != NULL, "no row for %s in\n%s", name, table());
    char *next = NULL;
    ck_assert_int_eq(strtol(row + strlen(start), &next, 10), calls);
    strtod(next, &next);
    ck_assert_int_eq(strtol(next, &next, 10), kernels);
    ck_assert_int_eq(strtol(strchr(next, '%') + 1, NULL, 10), bytes);
}

static int count_lines_with(const char *text, const char *first, const char *second) {
    int count = 0;
    for (const char *end = strchr(text, '\n'); end != NULL;
         text = end + 1, end = strchr(text, '\n')) {
        size_t length = (size_t)(end - text);
        count += memmem(text, length, first, strlen(first)) != NULL &&
                 memmem(text, length, second, strlen(second)) != NULL;
    }
    return count;
}

static NDArray *square(void) {
    setenv("NDARRAY_FUSION", "1", 1);
    return nd_random_uniform(0, 1, ND_SHAPE(SIDE, SIDE));
}

TEST(the_table_counts_calls_kernels_and_bytes_by_operator, EVERYWHERE) {
    NDArray *x = with_grad(square());
    NDArray *y = square();
    nd_profiler_start();
    {
        ND_RECORD;
        nd_backward(nd_dot(nd_negative(nd_negative(x)), y), .out_grad = y);
    }
    nd_shape(x);
    nd_profiler_stop();
    nd_dot(x, y);
    check_row("nd_dot", 1, 1, 3 * ARRAY_BYTES);
    check_row("nd_dot backward", 1, 1, 3 * ARRAY_BYTES);
    check_row("nd_negative", 2, 1, 2 * ARRAY_BYTES);
    ck_assert_ptr_null(strstr(table(), "nd_shape"));
    nd_profiler_start();
    ck_assert_ptr_null(strstr(table(), "nd_dot"));
}

static void *add_on_another_thread(void *array) {
    nd_free(nd_add(array, array));
    return NULL;
}

TEST(the_trace_has_a_track_for_each_caller_worker_and_device, ON_OPENCL) {
    NDArray *x = square();
    nd_profiler_start();
    nd_sum(x, .where = "train.c:12");
    nd_sum(nd_as_in_context(x, nd_cpu(0)));
    pthread_t thread;
    pthread_create(&thread, NULL, add_on_another_thread, x);
    pthread_join(thread, NULL);
    nd_profiler_stop();
    const char *const tracks[] = {"\"caller 1\"", "\"caller 2\"", "\"gpu(0) worker\"", "\"gpu(0)\"",
                                  "\"cpu(0)\""};
    for (int item = 0; item < 5; item++) {
        ck_assert_int_eq(count_lines_with(trace(), "thread_name", tracks[item]), 1);
    }
    ck_assert_int_eq(count_lines_with(trace(), "\"nd_sum\"", "\"line\":\"train.c:12\""), 3);
    ck_assert_int_eq(count_lines_with(trace(), "\"ph\":\"X\"", "\"line\":\"\""), 0);
}

TEST(deferred_work_and_gradients_carry_the_line_that_asked_for_them, ON_HOST) {
    NDArray *x = with_grad(square());
    nd_profiler_start();
    ND_RECORD;
    NDArray *y = nd_exp(x, .where = "a \"b\"\\\t\xC3\xA9\xFF\xC2\x9B.c:3");
    nd_backward(nd_dot(y, y, .where = "model.c:4"));
    const char *escaped =
        "\"a \\u0022b\\u0022\\u005c\\u0009\xC3\xA9\\u00ff\\u009b.c:3\",\"kernel\"";
    ck_assert_int_eq(count_lines_with(trace(), "\"nd_exp\"", escaped), 2);
    ck_assert_int_ge(count_lines_with(trace(), "\"nd_dot backward\"", "model.c:4\",\"kernel"), 4);
}

TEST(profiler_mistakes_get_clear_errors, ON_HOST) {
    CHECK_ERROR(nd_profiler_print() != ND_OK, ND_ERROR_STATE, "call nd_profiler_start first");
    nd_profiler_start();
    CHECK_ERROR(nd_profiler_save(NULL) != ND_OK, ND_ERROR_ARGUMENT, "NULL");
    CHECK_ERROR(nd_profiler_save(scratch_path("no/such.json")) != ND_OK, ND_ERROR_FILE,
                "no/such.json");
    FILE *full = fopen("/dev/full", "w");
    CHECK_ERROR(nd_profiler_print(.stream = full) != ND_OK, ND_ERROR_FILE, "no space");
    fclose(full);
}

TEST(a_full_trace_leaves_the_table_counting, ON_HOST) {
    NDArray *x = VECTOR(1);
    nd_profiler_start();
    for (int round = 0; round < 350000; round++) {
        nd_free(nd_negative(x));
    }
    check_row("nd_negative", 350000, 350000, 350000 * 8);
    ck_assert_ptr_nonnull(strstr(table(), "only the first 1048576 events"));
}

static void exit_with_work_queued(void *folder) {
    REQUIRE(chdir(folder) == 0 && freopen("table", "w", stderr) != NULL, "no folder");
    setenv("NDARRAY_PROFILE", "trace.json", 1);
    ND_SCOPE;
    nd_dot(square(), square());
    REQUIRE(chdir("/") == 0, "no root");
    exit(0);
}

BARE_TEST(the_variable_profiles_a_whole_program) {
    ck_assert_int_eq(run_in_child(exit_with_work_queued, (void *)scratch_path("")), 0);
    ck_assert_int_eq(count_lines_with(read_text(scratch_path("table")), "nd_dot", "120000"), 1);
    ck_assert_int_eq(count_lines_with(read_text(scratch_path("trace.json")), "nd_dot", __FILE__),
                     3);
}
