/* How much working memory a device keeps, and for how long. */
#include "opencl/runtime/scratch.h"

#include "base/settings.h"
#include "opencl/runtime/memory.h"
#include "opencl/runtime/progress.h"

enum {
    SMALLEST_ALLOWANCE = 1 << 18,
    ALWAYS_KEPT_BYTES = 1 << 22,
    PATIENCE = 4096, /* in kernels: more than a step of training takes */
};

static void release(Driver *driver, Scratch *scratch) {
    if (scratch->memory != NULL) {
        clReleaseMemObject(scratch->memory);
    }
    driver->bytes_held -= scratch->bytes;
    pool_release_scratch(&driver->device, scratch->bytes);
    scratch->memory = NULL;
    scratch->bytes = 0;
}

static void forget_copies(Driver *driver) {
    pool_release_scratch(&driver->device, driver->bytes_of_copies);
    driver->bytes_of_copies = 0;
}

/* The driver frees CLBlast's buffers only as their commands end. */
static bool await_copies(Driver *driver) {
    bool have_ended = driver->bytes_of_copies == 0 || progress_finish(driver);
    forget_copies(driver);
    return have_ended;
}

static bool lacks_room(const Driver *driver, size_t bytes) {
    return bytes > pool_room_for_scratch(&driver->device);
}

/* What an earlier kernel left may be in the way, and a second attempt starts without it. */
static bool charge(Driver *driver, size_t bytes) {
    if (lacks_room(driver, bytes) && !await_copies(driver)) {
        return false;
    }
    bool is_charged = pool_charge_scratch(&driver->device, bytes);
    driver->lacked_memory = !is_charged && driver->scratch.bytes > 0;
    return is_charged;
}

static bool grow(Driver *driver, Scratch *scratch, size_t bytes) {
    release(driver, scratch);
    if (!charge(driver, bytes)) {
        return false;
    }
    scratch->memory = memory_create(driver, bytes);
    if (scratch->memory == NULL) {
        pool_release_scratch(&driver->device, bytes);
        return false;
    }
    scratch->bytes = bytes;
    driver->device.own_allocations++;
    return true;
}

static bool was_needed_lately(const Driver *driver, const Scratch *scratch) {
    return scratch->last_need > 0 && driver->kernels_run < scratch->last_need + PATIENCE;
}

static void note_need(const Driver *driver, Scratch *scratch, size_t bytes) {
    uint64_t kernel = driver->kernels_run + 1;
    if (bytes > ALWAYS_KEPT_BYTES && bytes > scratch->bytes / 2 && scratch->last_need < kernel) {
        scratch->recurs = was_needed_lately(driver, scratch);
        scratch->last_need = kernel;
    }
}

/* Even a kernel that leaves it alone must be given one. */
bool memory_reserve(Driver *driver, size_t bytes) {
    Scratch *scratch = &driver->scratch;
    bytes = bytes > sizeof(cl_long2) ? bytes : sizeof(cl_long2);
    if (bytes > driver->device.largest_buffer) {
        return FAIL(
            ND_ERROR_MEMORY,
            "this needs %zu bytes of working memory, but %s allows at most %zu in one piece", bytes,
            driver->device.name, driver->device.largest_buffer);
    }
    note_need(driver, scratch, bytes);
    return (bytes <= scratch->bytes || grow(driver, scratch, bytes)) &&
           (!settings()->fills_with_nan || memory_fill_with_nan(driver, scratch->memory, bytes));
}

bool memory_admit_copies(Driver *driver, size_t bytes) {
    if (driver->bytes_of_copies + bytes > MOST_COPIED_BYTES && !await_copies(driver)) {
        return false;
    }
    if (lacks_room(driver, bytes)) {
        release(driver, &driver->scratch);
    }
    if (!charge(driver, bytes)) {
        return false;
    }
    driver->bytes_of_copies += bytes;
    return true;
}

size_t memory_allowance(const Driver *driver, size_t most) {
    size_t kept = driver->scratch.bytes + driver->bytes_of_copies;
    size_t half = pool_room_for_scratch(&driver->device) / 2 + kept / 2;
    half = half > SMALLEST_ALLOWANCE ? half : SMALLEST_ALLOWANCE;
    most = most < driver->device.largest_buffer ? most : driver->device.largest_buffer;
    return half < most ? half : most;
}

static void free_if_stale(Driver *driver, Scratch *scratch) {
    if (scratch->bytes > ALWAYS_KEPT_BYTES &&
        !(scratch->recurs && was_needed_lately(driver, scratch))) {
        release(driver, scratch);
    }
}

void memory_end_kernel(Driver *driver) {
    driver->kernels_run++;
    free_if_stale(driver, &driver->scratch);
    if (driver->progress.finished == driver->progress.enqueued) {
        forget_copies(driver);
    }
}

void memory_free_scratch(Driver *driver) {
    release(driver, &driver->scratch);
    forget_copies(driver);
}
