/* Waiting for all work, on request and at exit.
 *
 * An atexit handler alone comes too late: a driver's compiler registers destructors while
 * it works, and those run first, under the feet of a worker. glibc runs the exiting thread's
 * thread-local destructors before any of them, so that is where the work is drained. Nothing is
 * torn down, and the program's own exit handlers may still use the library. */
#include "base/call.h"
#include "engine/thread.h"
#include "ndarray/devices.h"
#include <dlfcn.h>
#include <stdlib.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): these are glibc's and the linker's names */
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *library)
    __attribute__((weak));
extern void *__dso_handle;
/* NOLINTEND(bugprone-reserved-identifier) */

static _Thread_local bool thread_is_watched;

/* The first device from this one on that has given its OpenCL driver any work, or NULL. */
static Device *next_driver(Device *device) {
    while (device != NULL && (device->is_host || device->pool.requests == 0)) {
        device = device->next_in_use;
    }
    return device;
}

bool finish_all_work(void) {
    if (!call_check_process()) {
        return false;
    }
    profile_note_work();
    engine_drain();
    bool finished = true;
    for (Device *device = next_driver(devices_in_use); device != NULL;
         device = next_driver(device->next_in_use)) {
        finished = device_finish(device) && finished;
    }
    return finished;
}

/* A rank that has failed must be able to exit, though the others never come to its collectives. */
static void drain_at_exit(void *process_ends) {
    UNNAMED_CALL;
    bool prepares = !call_in_forked_child() && engine_drain_unless_stalled() && finish_all_work() &&
                    *(const bool *)process_ends;
    Device *device = prepares ? next_driver(devices_in_use) : NULL;
    if (device != NULL) {
        device->backend->prepare_exit();
    }
    fault_clear();
}

/* A driver's thread-local data may be destroyed already, so a new thread makes the calls. */
static void drain_on_a_safe_thread(bool process_ends) {
    UNNAMED_CALL;
    uv_thread_t thread;
    if (!call_in_forked_child() && next_driver(devices_in_use) != NULL &&
        thread_start(&thread, drain_at_exit, &process_ends) == 0) {
        call_unlock();
        uv_thread_join(&thread);
        call_relock();
    } else {
        drain_at_exit(&process_ends);
    }
}

static void before_thread_ends(void *unused) {
    (void)unused;
    drain_on_a_safe_thread(false);
}

static void before_process_ends(void) {
    drain_on_a_safe_thread(true);
}

/* The loading thread is usually the one that exits, whether or not it ever queues work. */
__attribute__((constructor)) static void watch_this_thread(void) {
    thread_is_watched = true;
    if (__cxa_thread_atexit_impl != NULL) {
        __cxa_thread_atexit_impl(before_thread_ends, NULL, &__dso_handle);
    }
}

/* Our threads outlive a dlclose, so their code must too, even inside a plugin that was linked with
 * the static library. In a program's own file this finds nothing to do. */
__attribute__((constructor)) static void stay_loaded(void) {
    Dl_info self;
    if (dladdr(&__dso_handle, &self) != 0 &&
        dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) == NULL) {
        dlerror();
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
