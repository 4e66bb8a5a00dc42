/* Reading the environment. A bad value is an error at first use, never a silent default. */
#include "base/settings.h"

#include "base/cgroup.h"
#include "base/fault.h"
#include "base/shape.h"
#include <libgen.h>
#include <limits.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

enum {
    LONGEST_NUMBER = 6
};

static uv_once_t once = UV_ONCE_INIT;
static Settings values = {.context = {ND_DEVICE_CPU, 0},
                          .fusion = true,
                          .caches_kernels = true,
                          .tunes_gemm = true,
                          .vector_bits = 512};
static char problem[256];
static atomic_bool is_read; /* quicker to test than `once` */

/* Reads digits, and returns what follows them, or NULL if there are none or too many. */
static const char *read_number(const char *text, int *number) {
    size_t digits = strspn(text, "0123456789");
    if (digits == 0 || digits > LONGEST_NUMBER) {
        return NULL;
    }
    *number = (int)strtol(text, NULL, 10);
    return text + digits;
}

bool context_from_text(const char *text, NDContext *context) {
    bool is_cpu = strncmp(text, "cpu", 3) == 0;
    if (!is_cpu && strncmp(text, "gpu", 3) != 0) {
        return false;
    }
    int id = 0;
    const char *rest = text + 3;
    if (*rest != '\0') {
        const char *end = *rest == ':' || *rest == '(' ? read_number(rest + 1, &id) : NULL;
        if (end == NULL || strcmp(end, *rest == '(' ? ")" : "") != 0) {
            return false;
        }
    }
    *context = (NDContext){is_cpu ? ND_DEVICE_CPU : ND_DEVICE_GPU, id};
    return true;
}

static bool read_context(const char *text) {
    return context_from_text(text, &values.context);
}

static bool read_engine(const char *text) {
    values.synchronous = strcmp(text, "sync") == 0;
    return values.synchronous || strcmp(text, "async") == 0;
}

static bool read_products(const char *text) {
    bool is_tiles = strcmp(text, "tiles") == 0;
    values.products = is_tiles ? PRODUCTS_BY_TILES : PRODUCTS_BY_CLBLAST;
    return is_tiles || strcmp(text, "clblast") == 0;
}

static bool read_lapack(const char *text) {
    return (size_t)snprintf(values.lapack, sizeof values.lapack, "%s", text) < sizeof values.lapack;
}

static bool read_jit(const char *text) {
    bool checks = strcmp(text, "check") == 0;
    bool is_off = strcmp(text, "0") == 0;
    values.jit = is_off ? JIT_OFF : JIT_REPLAYS;
    values.jit = checks ? JIT_CHECKS : values.jit;
    return checks || is_off || strcmp(text, "1") == 0;
}

static bool read_threads(const char *text) {
    int threads = 0;
    const char *end = read_number(text, &threads);
    bool is_valid = end != NULL && *end == '\0' && threads >= 1 && threads <= MOST_THREADS;
    values.threads = is_valid ? threads : values.threads;
    return is_valid;
}

static bool read_vector_bits(const char *text) {
    const char *end = read_number(text, &values.vector_bits);
    int bits = values.vector_bits;
    return end != NULL && *end == '\0' && (bits == 128 || bits == 256 || bits == 512);
}

/* The profiler starts by itself. This only keeps a long run from ending with nowhere to write. */
static bool read_profile(const char *text) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", text);
    return access(dirname(folder), W_OK | X_OK) == 0;
}

static void read_variable(const char *name, bool (*read)(const char *), const char *expected) {
    const char *text = getenv(name);
    if (text != NULL && *text != '\0' && !read(text)) {
        snprintf(problem, sizeof problem, "%s is '%.64s', but must be %s", name, text, expected);
    }
}

static void read_switch(const char *name, bool *value) {
    const char *text = getenv(name);
    if (text == NULL || *text == '\0') {
        return;
    }
    *value = strcmp(text, "1") == 0;
    if (!*value && strcmp(text, "0") != 0) {
        snprintf(problem, sizeof problem, "%s is '%.64s', but must be 1 or 0", name, text);
    }
}

/* The cache holds code, so a privileged program must not let its user say where that is. */
static bool read_cache_folder(const char *name, const char *below) {
    const char *text = secure_getenv(name);
    bool is_usable = text != NULL && *text != '\0' && strlen(text) + strlen(below) < PATH_MAX;
    if (is_usable) {
        stpcpy(stpcpy(values.cache_folder, text), below);
    }
    return is_usable;
}

int usable_cores(void) {
    cpu_set_t cores;
    bool is_bound = sched_getaffinity(0, sizeof cores, &cores) == 0;
    int64_t count = is_bound ? CPU_COUNT(&cores) : sysconf(_SC_NPROCESSORS_ONLN);
    return (int)max_int64(min_int64(count, cgroup_limits("").cores), 1);
}

/* Schedulers set OpenMP's variable to a job's share of a machine. */
static int default_threads(void) {
    const char *text = getenv("OMP_NUM_THREADS");
    int threads = 0;
    if (text == NULL || read_number(text, &threads) == NULL || threads < 1) {
        threads = usable_cores();
    }
    return threads < MOST_THREADS ? threads : MOST_THREADS;
}

static void read_environment(void) {
    values.threads = default_threads();
    read_variable("NDARRAY_CONTEXT", read_context, "like cpu:0 or gpu:0");
    read_variable("NDARRAY_ENGINE", read_engine, "async or sync");
    read_switch("NDARRAY_FUSION", &values.fusion);
    read_variable("NDARRAY_JIT", read_jit, "1, 0 or check");
    read_switch("NDARRAY_ANOMALIES", &values.anomalies);
    read_switch("NDARRAY_FILL_NAN", &values.fills_with_nan);
    read_switch("NDARRAY_KERNEL_CACHE", &values.caches_kernels);
    read_switch("NDARRAY_GEMM_TUNING", &values.tunes_gemm);
    read_variable("NDARRAY_PRODUCTS", read_products, "tiles or clblast");
    read_switch("NDARRAY_TF32", &values.allows_tf32);
    read_switch("NDARRAY_QUIET", &values.quiet);
    read_variable("NDARRAY_NUM_THREADS", read_threads, "a number from 1 to 1024");
    read_variable("NDARRAY_PROFILE", read_profile, "a file in a folder that can be written");
    read_variable("NDARRAY_LAPACK", read_lapack, "the name of a library, or none");
    read_variable("NDARRAY_VECTOR_BITS", read_vector_bits, "128, 256 or 512");
    if (!read_cache_folder("NDARRAY_CACHE_DIR", "") &&
        !read_cache_folder("XDG_CACHE_HOME", "/libndarray")) {
        read_cache_folder("HOME", "/.cache/libndarray");
    }
}

const Settings *settings(void) {
    if (!atomic_load_explicit(&is_read, memory_order_acquire)) {
        uv_once(&once, read_environment);
        is_read = true;
    }
    return &values;
}

bool settings_check(void) {
    uv_once(&once, read_environment);
    return problem[0] == '\0' || FAIL(ND_ERROR_STATE, "%s", problem);
}
