/* Telling the user why a program has gone quiet. Once a device's compiler has taken two seconds in
 * all, one line goes to standard error. A thread keeps the time, since one build may take longer.
 */
#ifndef OPENCL_RUNTIME_NOTICE_H
#define OPENCL_RUNTIME_NOTICE_H

#include "opencl/runtime/driver.h"

typedef struct CompileTimer {
    Driver *driver;
    uint64_t start;
    bool is_watched;
    bool is_over;
    uv_thread_t thread;
    uv_mutex_t lock;
    uv_cond_t ended;
} CompileTimer;

/* Round a call that may compile. */
void compile_timer_start(CompileTimer *timer, Driver *driver);
void compile_timer_stop(CompileTimer *timer);

#endif
