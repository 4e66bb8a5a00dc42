/* Starting a thread of the library's own. */
#ifndef ENGINE_THREAD_H
#define ENGINE_THREAD_H

#include <uv.h>

/* As uv_thread_create, but the thread, and those that it starts, leave the program's signals to the
 * program's own threads. */
int thread_start(uv_thread_t *thread, uv_thread_cb body, void *argument);

/* Tells the processor that this thread is spinning. */
static inline void thread_relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

#endif
