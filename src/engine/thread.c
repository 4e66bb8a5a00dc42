/* A new thread inherits its signal mask, so the mask is changed round its creation. */
#include "engine/thread.h"

#include "base/memory.h"
#include <signal.h>

int thread_start(uv_thread_t *thread, uv_thread_cb body, void *argument) {
    sigset_t blocked;
    sigset_t previous;
    sigfillset(&blocked);
    const int raised_by_faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF};
    for (size_t item = 0; item < COUNT_OF(raised_by_faults); item++) {
        sigdelset(&blocked, raised_by_faults[item]);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
    int status = uv_thread_create(thread, body, argument);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return status;
}
