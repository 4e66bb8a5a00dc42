/* What every test uses. Each test runs in a process of its own, inside a scope, and fails if it
 * leaves an error that it did not expect, a handle, or memory in use. */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include "device/device.h"
#include <check.h>
#include <math.h>
#include <ndarray.h>
#include <stdlib.h>
#include <string.h>

/* Where a test runs. One that needs OpenCL is skipped where there is no driver. */
typedef enum Where {
    ON_HOST = 1 << 0,
    ON_OPENCL = 1 << 1, /* with each OpenCL device in turn as the default context */
    UNDER_EACH_ENGINE = 1 << 2,
    WITH_CPU_AS_DEFAULT = 1 << 3,
    WITHOUT_SCOPE = 1 << 4,
    /* In most folders (see main.c), a test for both kinds of device runs on OpenCL only if the run
     * is full, or if it has this flag. */
    IN_OPENCL_SAMPLE = 1 << 5,

    EACH_DEVICE = ON_HOST | ON_OPENCL,
    EVERYWHERE = EACH_DEVICE | UNDER_EACH_ENGINE,
    /* The driver is not open yet, so that the body can set it up before it turns to gpu(0). */
    BEFORE_OPENCL = ON_OPENCL | WITH_CPU_AS_DEFAULT,
    /* These have no scope, context or checks, for tests whose children use the library. */
    BARE = ON_HOST | WITHOUT_SCOPE,
    BARE_OPENCL = ON_OPENCL | WITHOUT_SCOPE,
    BARE_EACH_DEVICE = EACH_DEVICE | WITHOUT_SCOPE,
} Where;

typedef void (*TestBody)(void);

void register_test(const char *file, const TTest *test, Where where, int repeats);
void run_test_body(TestBody body);

/* Around each body: errors are counted, and none may be left. */
void support_begin(void);
void support_end(void);

/* The device that a test is for. Unlike nd_default_context, this does not start the library. */
NDContext test_context(void);

/* For the list of the slowest tests. */
void count_compiled_program(void);

/* Which of its repeats a test is in. */
int test_repeat(void);

/* A test's process must not touch the library before its body does, so that the body may still set
 * the NDARRAY_* variables. */
#define REPEATED_TEST(name, where, repeats)                                                        \
    static void name##_body(void);                                                                 \
    START_TEST(name) {                                                                             \
        run_test_body(name##_body);                                                                \
    }                                                                                              \
    END_TEST                                                                                       \
    __attribute__((constructor)) static void name##_register(void) {                               \
        register_test(__FILE__, name, where, repeats);                                             \
    }                                                                                              \
    static void name##_body(void)
#define TEST(name, where) REPEATED_TEST(name, where, 1)
#define BARE_TEST(name) TEST(name, BARE)

/* Unlike ck_assert, this costs nothing when it holds, so it suits loops. */
#define REQUIRE(condition, ...) ((condition) ? (void)0 : FAIL_TEST(__VA_ARGS__))
#define FAIL_TEST(...) fail_test(__FILE__, __LINE__, __VA_ARGS__)
_Noreturn void fail_test(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The elements as doubles. The caller frees them. */
double *read_doubles(NDArray *array);

/* Mixes an array's bits, of at most 80 KB, into a digest. It allocates nothing. */
uint64_t add_to_digest(uint64_t digest, NDArray *array);

void check_values(const char *file, int line, NDArray *array, NDValues expected, double tolerance);
#define CHECK_VALUES(array, ...) check_values(__FILE__, __LINE__, array, ND_VALUES(__VA_ARGS__), 0)
#define CHECK_CLOSE(array, ...)                                                                    \
    check_values(__FILE__, __LINE__, array, ND_VALUES(__VA_ARGS__), 1e-5)

void check_shape(const char *file, int line, NDArray *array, NDShape expected);
#define CHECK_SHAPE(array, ...) check_shape(__FILE__, __LINE__, array, ND_SHAPE(__VA_ARGS__))

/* Requires that `failed` holds, and that exactly one error, with this status and these words, was
 * reported since the last check. */
void check_error(const char *file, int line, bool failed, NDStatus status, const char *words);
#define CHECK_ERROR(failed, status, words) check_error(__FILE__, __LINE__, failed, status, words)

/* A vector on the default context, and one that is also a leaf. */
#define VECTOR(...)                                                                                \
    nd_array(ND_VALUES(__VA_ARGS__), ND_SHAPE((int64_t)ND_VALUES(__VA_ARGS__).count))
#define LEAF(...) with_grad(VECTOR(__VA_ARGS__))
NDArray *with_grad(NDArray *array);

/* A (1,) array on the default context whose kernel fails: "label 7 is out of range". */
NDArray *poisoned_array(void);

/* These are of the default context. */
int64_t counter(NDCounter which);
Device *default_device(void);
bool device_has(NDDType dtype);

/* Whether NDARRAY_TEST_FULL is set: OpenCL then gets every test, operator and dtype. */
bool is_full(void);

/* Whether NDARRAY_TEST_THOROUGH is set: sweeps then skip nothing, and long runs are long. */
bool is_thorough(void);

/* Adds a line to the file that NDARRAY_TEST_COUNTS names, if it names one. */
void report_count(const char *what, long count);

/* A small seeded generator, apart from the library's. */
typedef struct Random {
    uint64_t state;
} Random;
double random_unit(Random *random);
int random_below(Random *random, int bound);

/* Runs a function in a child process, and returns its exit status, or 128 plus its signal. This
 * process must not have used the library yet, unless the child is meant to see that. */
int run_in_child(void (*function)(void *), void *argument);

/* Zeroed memory in which a child can leave its results. */
void *shared_with_children(size_t bytes);

/* Runs a function on that many threads at once, with this one's default context, and waits. */
void run_in_threads(int count, void (*function)(int number));

int count_open_files(void);

/* What malloc has handed out, in all threads. */
size_t heap_bytes(void);

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define IS_SANITIZED true
#else
#define IS_SANITIZED false
#endif

/* A path in a folder of this test's own, which is removed afterwards. */
const char *scratch_path(const char *name);

/* From now on, standard error goes to a file. Returns what has been written there so far. */
const char *capture_standard_error(void);

/* Holds back a device's worker until the gate is opened, so that tests of order need no clock. */
typedef struct Gate Gate;
Gate *close_gate(NDContext ctx);
void open_gate(Gate *gate);

#endif
