/* Waiting for all work, on request and at exit.
 *
 * An atexit handler alone comes too late: oneDNN and a driver's compiler register destructors while
 * they work, and those run first, under the feet of a worker. glibc runs the exiting thread's
 * thread-local destructors before any of them, so that is where the work is drained. Nothing is
 * torn down, and the program's own exit handlers may still use the library. */
#include "ndarray/lifecycle.h"

#include "base/call.h"
#include "ndarray/devices.h"
#include "ndarray/readiness.h"
#include <ndarray/reading.h>
#include <stdlib.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): these are glibc's and the linker's names */
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *library)
    __attribute__((weak));
extern void *__dso_handle;
/* NOLINTEND(bugprone-reserved-identifier) */

static _Thread_local bool thread_is_watched;

static bool finish_all_work(void) {
    if (!call_check_process()) {
        return false;
    }
    call_unlock();
    engine_drain();
    call_relock();
    bool finished = true;
    for (size_t position = 0; device_in_use(position) != NULL; position++) {
        Device *device = device_in_use(position);
        finished =
            (device->is_host || device->pool.requests == 0 || device_finish(device)) && finished;
    }
    return finished;
}

NDStatus(nd_wait_all)(const NDCallOptions *options) {
    PUBLIC_CALL(options);
    finish_all_work();
    if (!call_in_forked_child()) {
        readiness_await_callbacks();
        engine_take_unreported();
    }
    return call_status();
}

static void before_thread_ends(void *unused) {
    (void)unused;
    PUBLIC_CALL(NULL);
    finish_all_work();
    fault_clear();
}

static void before_process_ends(void) {
    PUBLIC_CALL(NULL);
    bool finished = finish_all_work();
    for (size_t position = 0; finished && device_in_use(position) != NULL; position++) {
        Device *device = device_in_use(position);
        if (device->backend->prepare_exit != NULL && device->pool.requests > 0) {
            device->backend->prepare_exit(device);
        }
    }
    fault_clear();
}

/* The loading thread is usually the one that exits, whether or not it ever queues work. */
__attribute__((constructor)) static void watch_this_thread(void) {
    thread_is_watched = true;
    if (__cxa_thread_atexit_impl != NULL) {
        __cxa_thread_atexit_impl(before_thread_ends, NULL, &__dso_handle);
    }
}

void lifecycle_watch_thread(void) {
    static bool process_is_watched;
    if (!thread_is_watched) {
        watch_this_thread();
    }
    if (!process_is_watched) {
        process_is_watched = atexit(before_process_ends) == 0;
    }
}
