/* The notice of a long compile. */
#include "opencl/runtime/notice.h"

#include "base/settings.h"
#include "engine/thread.h"
#include <stdio.h>

static const uint64_t patience = 2000000000;

static void watch(void *argument) {
    CompileTimer *timer = argument;
    Driver *driver = timer->driver;
    uint64_t deadline = timer->start + patience - driver->compile_nanoseconds;
    uv_mutex_lock(&timer->lock);
    for (uint64_t now = uv_hrtime(); !timer->is_over && now < deadline; now = uv_hrtime()) {
        uv_cond_timedwait(&timer->ended, &timer->lock, deadline - now);
    }
    if (!timer->is_over) {
        fprintf(stderr,
                "libndarray: compiling kernels for %s and checking them, which can take a minute\n",
                driver->device.description);
        driver->has_told_of_compiling = true;
    }
    uv_mutex_unlock(&timer->lock);
}

void compile_timer_start(CompileTimer *timer, Driver *driver) {
    *timer = (CompileTimer){.driver = driver, .start = uv_hrtime()};
    uv_mutex_init(&timer->lock);
    uv_cond_init(&timer->ended);
    timer->is_watched = !settings()->quiet && !driver->has_told_of_compiling &&
                        thread_start(&timer->thread, watch, timer) == 0;
}

void compile_timer_stop(CompileTimer *timer) {
    uv_mutex_lock(&timer->lock);
    timer->is_over = true;
    uv_cond_signal(&timer->ended);
    uv_mutex_unlock(&timer->lock);
    if (timer->is_watched) {
        uv_thread_join(&timer->thread);
    }
    uv_cond_destroy(&timer->ended);
    uv_mutex_destroy(&timer->lock);
    timer->driver->compile_nanoseconds += uv_hrtime() - timer->start;
}
