/* Assertions on arrays and errors, and other helpers of the tests. */
#include "support.h"

#include "base/call.h"
#include "base/dtype.h"
#include "ndarray/devices.h"
#include <ftw.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <zlib.h>

static _Thread_local int unchecked_errors;
static char scratch_folder[4096];

void fail_test(const char *file, int line, const char *format, ...) {
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    const NDError *error = nd_last_error();
    ck_abort_msg("%s:%d: %s%s%.1000s", file, line, message, error != NULL ? "; last error: " : "",
                 error != NULL ? error->message : "");
    abort();
}

static void count_error(const NDError *error, void *unused) {
    (void)error;
    (void)unused;
    unchecked_errors++;
}

void support_begin(void) {
    nd_set_error_handler(count_error, NULL);
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk) {
    (void)facts;
    (void)kind;
    (void)walk;
    return remove(path);
}

void support_end(void) {
    if (scratch_folder[0] != '\0') {
        nftw(scratch_folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    }
    REQUIRE(unchecked_errors == 0, "%d errors were not expected", unchecked_errors);
}

void check_error(const char *file, int line, bool failed, NDStatus status, const char *words) {
    const NDError *error = nd_last_error();
    if (!failed || error == NULL || error->status != status ||
        strstr(error->message, words) == NULL) {
        fail_test(file, line, "expected %s saying '%s'; the call %s, with %s",
                  nd_status_name(status), words, failed ? "failed" : "succeeded",
                  nd_status_name(error != NULL ? error->status : ND_OK));
    }
    if (unchecked_errors != 1) {
        fail_test(file, line, "the handler was called %d times, not once", unchecked_errors);
    }
    unchecked_errors = 0;
    nd_clear_error();
}

double *read_doubles(NDArray *array) {
    int64_t count = nd_size(array);
    REQUIRE(count >= 0, "there is no array to read");
    NDDType dtype = nd_dtype(array);
    double *numbers = calloc((size_t)count + 1, sizeof *numbers);
    REQUIRE(numbers != NULL, "out of memory");
    REQUIRE(nd_to_host(array, numbers, (size_t)count * sizeof *numbers) == ND_OK, "a read failed");
    for (int64_t item = count - 1; item >= 0; item--) {
        numbers[item] = scalar_to_double(dtype, element_read(dtype, numbers, item));
    }
    return numbers;
}

uint64_t add_to_digest(uint64_t digest, NDArray *array) {
    Bytef bytes[80 << 10];
    if (nd_to_host(array, bytes, sizeof bytes) != ND_OK) {
        return digest + 1;
    }
    return crc32_z(digest, bytes, (size_t)nd_size(array) * nd_dtype_size(nd_dtype(array)));
}

void check_values(const char *file, int line, NDArray *array, NDValues expected, double tolerance) {
    if (nd_size(array) != (int64_t)expected.count || nd_wait(array) != ND_OK) {
        fail_test(file, line, "expected %zu values, but got %lld", expected.count,
                  (long long)nd_size(array));
    }
    double *actual = read_doubles(array);
    for (size_t item = 0; item < expected.count; item++) {
        double wanted = expected.values[item];
        bool is_same = actual[item] == wanted || (isnan(actual[item]) && isnan(wanted));
        if (!is_same &&
            !(isfinite(wanted) && fabs(actual[item] - wanted) <= tolerance * (1 + fabs(wanted)))) {
            fail_test(file, line, "element %zu is %.17g, not %.17g", item, actual[item], wanted);
        }
    }
    free(actual);
}

void check_shape(const char *file, int line, NDArray *array, NDShape expected) {
    NDShape actual = nd_shape(array);
    if (!nd_shape_equal(actual, expected)) {
        fail_test(file, line, "the shape is %s, not %s", SHAPE_TEXT(&actual),
                  SHAPE_TEXT(&expected));
    }
}

NDArray *with_grad(NDArray *array) {
    nd_attach_grad(array);
    return array;
}

NDArray *poisoned_array(void) {
    return nd_cross_entropy(nd_ones(ND_SHAPE(1, 3)), VECTOR(7));
}

int64_t counter(NDCounter which) {
    return nd_counter(nd_default_context(), which);
}

Device *default_device(void) {
    PUBLIC_CALL(NULL);
    return device_for_context(nd_default_context());
}

bool device_has(NDDType dtype) {
    return dtype != ND_FLOAT64 || default_device()->has_float64;
}

bool is_full(void) {
    const char *value = getenv("NDARRAY_TEST_FULL");
    return value != NULL && *value != '\0';
}

bool is_thorough(void) {
    return getenv("NDARRAY_TEST_THOROUGH") != NULL;
}

void report_count(const char *what, long count) {
    const char *path = getenv("NDARRAY_TEST_COUNTS");
    FILE *file = path != NULL ? fopen(path, "a") : NULL;
    if (file != NULL) {
        fprintf(file, "%s\t%ld\n", what, count);
        fclose(file);
    }
}

/* SplitMix64's constants. */
double random_unit(Random *random) {
    uint64_t bits = random->state += 0x9E3779B97F4A7C15U;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    return (double)((bits ^ bits >> 31) >> 11) * 0x1p-53;
}

int random_below(Random *random, int bound) {
    return (int)(random_unit(random) * bound);
}

typedef struct Job {
    pthread_t thread;
    void (*function)(int number);
    int number;
    NDContext ctx;
} Job;

static void *run_job(void *argument) {
    const Job *job = argument;
    ND_CONTEXT(job->ctx);
    job->function(job->number);
    REQUIRE(unchecked_errors == 0, "%d errors were not expected on a thread", unchecked_errors);
    return NULL;
}

void run_in_threads(int count, void (*function)(int number)) {
    Job *jobs = calloc((size_t)count, sizeof *jobs);
    REQUIRE(jobs != NULL, "out of memory");
    for (int number = 0; number < count; number++) {
        jobs[number] = (Job){.function = function, number, nd_default_context()};
        REQUIRE(pthread_create(&jobs[number].thread, NULL, run_job, &jobs[number]) == 0,
                "cannot start a thread");
    }
    for (int number = 0; number < count; number++) {
        pthread_join(jobs[number].thread, NULL);
    }
    free(jobs);
}

const char *scratch_path(const char *name) {
    static char paths[4][sizeof scratch_folder + 256];
    static unsigned next;
    if (scratch_folder[0] == '\0') {
        const char *parent = getenv("TMPDIR");
        snprintf(scratch_folder, sizeof scratch_folder, "%s/ndarray-XXXXXX",
                 parent != NULL ? parent : "/tmp");
        REQUIRE(mkdtemp(scratch_folder) != NULL, "cannot make %s", scratch_folder);
    }
    char *path = paths[next++ % 4];
    snprintf(path, sizeof paths[0], "%s/%s", scratch_folder, name);
    return path;
}

struct Gate {
    uv_sem_t reached;
    uv_sem_t opened;
    uv_sem_t passed;
};

static bool wait_at_gate(void *payload) {
    Gate *gate = *(Gate **)payload;
    uv_sem_post(&gate->reached);
    uv_sem_wait(&gate->opened);
    uv_sem_post(&gate->passed);
    return true;
}

Gate *close_gate(NDContext ctx) {
    static Gate gates[4];
    static unsigned next;
    Gate *gate = &gates[next++ % 4];
    uv_sem_init(&gate->reached, 0);
    uv_sem_init(&gate->opened, 0);
    uv_sem_init(&gate->passed, 0);
    PUBLIC_CALL(NULL);
    Task *task = task_create(&device_for_context(ctx)->lane, wait_at_gate, sizeof(Gate *), 0);
    *(Gate **)task_payload(task) = gate;
    engine_push(task, (Cost){0});
    uv_sem_wait(&gate->reached);
    return gate;
}

void open_gate(Gate *gate) {
    uv_sem_post(&gate->opened);
    uv_sem_wait(&gate->passed);
}
