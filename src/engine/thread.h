/* Starting a thread of the library's own, and asking about this one. */
#ifndef ENGINE_THREAD_H
#define ENGINE_THREAD_H

#include <signal.h>
#include <stdbool.h>
#include <uv.h>

/* As uv_thread_create, but the thread, and those that it starts, leave the program's signals to the
 * program's own threads. */
int thread_start(uv_thread_t *thread, uv_thread_cb body, void *argument);

/* Gives this thread the mask that thread_start would, and returns the one that it had. */
sigset_t thread_block_signals(void);

/* This thread's rounding, and its treatment of subnormal numbers. A new thread inherits them. */
uint64_t thread_float_mode(void);

/* Whether this thread has room for any kernel. A coroutine's stack is unknown, and has not. */
bool thread_has_deep_stack(void);

/* Tells the processor that this thread is spinning. */
static inline void thread_relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

#endif
