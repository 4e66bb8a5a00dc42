/* Convolution: cached oneDNN plans for float32, and plain loops for float64, which oneDNN lacks. */
#include "cpu/kernels.h"

#include "cpu/convolution_plan.h"
#include "cpu/parallel.h"
#include "cpu/walk.h"
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_PLANS = 512 /* three for each layer and batch size */
};

/* Compared as memory, so it has no padding. */
typedef struct PlanKey {
    ConvolutionKernel convolution;
    int64_t dims[ROLE_LIMIT][4];
    int64_t threads;
} PlanKey;

typedef struct CacheEntry {
    PlanKey key;
    Plan *plan;
    uint64_t last_use;
} CacheEntry;

/* Under the synchronous engine, any of the user's threads may come here. */
static struct {
    pthread_mutex_t lock;
    CacheEntry entries[MOST_PLANS];
    uint64_t uses;
    void *scratch;
    size_t scratch_bytes;
} cache = {PTHREAD_MUTEX_INITIALIZER};

/* The entry with this key, or else the one that has gone unused for longest. */
static CacheEntry *entry_for(const PlanKey *key) {
    CacheEntry *oldest = cache.entries;
    for (CacheEntry *entry = cache.entries; entry < cache.entries + MOST_PLANS; entry++) {
        if (entry->plan != NULL && memcmp(&entry->key, key, sizeof *key) == 0) {
            return entry;
        }
        oldest = entry->last_use < oldest->last_use ? entry : oldest;
    }
    plan_destroy(oldest->plan);
    *oldest = (CacheEntry){*key};
    return oldest;
}

static dnnl_status_t find_plan(const Kernel *kernel, const Plan **plan) {
    PlanKey key = {kernel->convolution, .threads = parallel_thread_count()};
    for (Role role = 0; role < ROLE_LIMIT; role++) {
        memcpy(key.dims[role], convolution_operand(kernel, role)->layout.shape.dims,
               sizeof key.dims[role]);
    }
    CacheEntry *entry = entry_for(&key);
    dnnl_status_t status = entry->plan != NULL ? dnnl_success : plan_create(&entry->plan, kernel);
    if (status != dnnl_success) {
        plan_destroy(entry->plan);
        entry->plan = NULL;
    }
    entry->last_use = ++cache.uses;
    *plan = entry->plan;
    return status;
}

static bool reserve_scratch(size_t bytes) {
    if (bytes > cache.scratch_bytes) {
        free(cache.scratch);
        cache.scratch = aligned_alloc(SCRATCH_ALIGNMENT, bytes);
        cache.scratch_bytes = cache.scratch != NULL ? bytes : 0;
    }
    return cache.scratch != NULL;
}

static bool convolve_with_onednn(const Kernel *kernel) {
    int threads = parallel_limit_threads();
    pthread_mutex_lock(&cache.lock);
    const Plan *plan = NULL;
    dnnl_status_t status = find_plan(kernel, &plan);
    if (status == dnnl_success) {
        status = reserve_scratch(plan_scratch_bytes(plan)) ? plan_run(plan, kernel, cache.scratch)
                                                           : dnnl_out_of_memory;
    }
    pthread_mutex_unlock(&cache.lock);
    parallel_restore_threads(threads);
    return onednn_check(status, "convolution");
}

static const int64_t *dims_of(const Kernel *kernel, Role role) {
    return convolution_operand(kernel, role)->layout.shape.dims;
}

static double *plane_of(const Kernel *kernel, Role role, int64_t outer, int64_t inner) {
    const int64_t *dims = dims_of(kernel, role);
    double *elements = operand_elements(convolution_operand(kernel, role));
    return elements + (outer * dims[1] + inner) * dims[2] * dims[3];
}

/* Adds the terms of one tap to the plane that is wanted. There is a plane for each role. */
static void add_tap(const Kernel *kernel, double *const *planes, int tap) {
    const Slide *down = &kernel->convolution.window.down;
    const Slide *across = &kernel->convolution.window.across;
    const int64_t *image = dims_of(kernel, ROLE_IMAGE);
    const int64_t *features = dims_of(kernel, ROLE_FEATURES);
    Role wanted = kernel->convolution.wanted;
    int top = tap / across->size * down->dilate - down->pad;
    int left = tap % across->size * across->dilate - across->pad;
    for (int row = 0; row < features[2]; row++) {
        int y = top + row * down->stride;
        for (int column = 0; column < features[3] && y >= 0 && y < image[2]; column++) {
            int x = left + column * across->stride;
            if (x >= 0 && x < image[3]) {
                double *terms[] = {planes[ROLE_IMAGE] + y * image[3] + x,
                                   planes[ROLE_WEIGHTS] + tap,
                                   planes[ROLE_FEATURES] + row * features[3] + column};
                *terms[wanted] +=
                    *terms[(wanted + 1) % ROLE_LIMIT] * *terms[(wanted + 2) % ROLE_LIMIT];
            }
        }
    }
}

static void add_pair(const Kernel *kernel, int64_t sample, int64_t filter) {
    const int64_t *weights = dims_of(kernel, ROLE_WEIGHTS);
    int64_t first_channel = filter / (weights[0] / kernel->convolution.groups) * weights[1];
    for (int64_t channel = 0; channel < weights[1]; channel++) {
        double *planes[] = {plane_of(kernel, ROLE_IMAGE, sample, first_channel + channel),
                            plane_of(kernel, ROLE_WEIGHTS, filter, channel),
                            plane_of(kernel, ROLE_FEATURES, sample, filter)};
        for (int tap = 0; tap < weights[2] * weights[3]; tap++) {
            add_tap(kernel, planes, tap);
        }
    }
}

/* A range of the output's first axis, which counts filters or samples. */
static void convolve_doubles(const void *job, int64_t first, int64_t end) {
    const Kernel *kernel = job;
    Role wanted = kernel->convolution.wanted;
    double *start = plane_of(kernel, wanted, first, 0);
    memset(start, 0, (size_t)(plane_of(kernel, wanted, end, 0) - start) * sizeof *start);
    bool counts_filters = wanted == ROLE_WEIGHTS;
    int64_t others = dims_of(kernel, ROLE_FEATURES)[counts_filters ? 0 : 1];
    for (int64_t own = first; own < end; own++) {
        for (int64_t other = 0; other < others; other++) {
            add_pair(kernel, counts_filters ? other : own, counts_filters ? own : other);
        }
    }
}

bool cpu_run_convolution(const Kernel *kernel) {
    const Operand *output = kernel_output(kernel);
    if (output->dtype == ND_FLOAT32) {
        return convolve_with_onednn(kernel);
    }
    int64_t work = shape_size(&convolution_operand(kernel, ROLE_FEATURES)->layout.shape);
    parallel_for(output->layout.shape.dims[0], work * 16, convolve_doubles, kernel);
    return true;
}
