/* What libuv leaves out about threads. */
#include "engine/thread.h"

#include "base/memory.h"
#include <fenv.h>

enum {
    DEEP_STACK = 4 << 20 /* some builds of OpenBLAS keep megabytes there */
};

sigset_t thread_block_signals(void) {
    sigset_t blocked;
    sigset_t previous;
    sigfillset(&blocked);
    const int raised_by_faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF};
    for (size_t item = 0; item < COUNT_OF(raised_by_faults); item++) {
        sigdelset(&blocked, raised_by_faults[item]);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
    return previous;
}

/* A new thread inherits its signal mask, so the mask is changed round its creation. */
int thread_start(uv_thread_t *thread, uv_thread_cb body, void *argument) {
    sigset_t previous = thread_block_signals();
    int status = uv_thread_create(thread, body, argument);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return status;
}

uint64_t thread_float_mode(void) {
#if defined(__x86_64__)
    const unsigned raised_flags = 0x3F;
    return __builtin_ia32_stmxcsr() & ~raised_flags;
#elif defined(__aarch64__)
    uint64_t control = 0;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    return control;
#else
    return (uint64_t)fegetround();
#endif
}

bool thread_has_deep_stack(void) {
    static _Thread_local bool has_asked;
    static _Thread_local void *bottom;
    static _Thread_local size_t size;
    pthread_attr_t attributes;
    if (!has_asked && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &bottom, &size);
        pthread_attr_destroy(&attributes);
    }
    has_asked = true;
    uintptr_t room = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)bottom;
    return room >= DEEP_STACK && room < size;
}
