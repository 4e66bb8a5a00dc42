/* Saving and restoring the program's signals and floating-point environment. */
#include "opencl/runtime/host_state.h"

#include "engine/thread.h"

void host_state_save(HostState *state) {
    *state = (HostState){.mask = thread_block_signals()};
    for (int signal = 1; signal < NSIG; signal++) {
        sigaction(signal, NULL, &state->handlers[signal]);
    }
    sigaltstack(NULL, &state->signal_stack);
    feholdexcept(&state->floats);
}

/* A kernel may divide an integer by zero, which a CPU driver survives by catching SIGFPE. It may
 * keep that one, unless the program has a handler of its own. */
void host_state_restore(const HostState *state) {
    for (int signal = 1; signal < NSIG; signal++) {
        const struct sigaction *former = &state->handlers[signal];
        struct sigaction present;
        bool has_changed =
            sigaction(signal, NULL, &present) == 0 && present.sa_handler != former->sa_handler;
        if (has_changed && (signal != SIGFPE || former->sa_handler != SIG_DFL)) {
            sigaction(signal, former, NULL);
        }
    }
    sigaltstack(&state->signal_stack, NULL);
    fesetenv(&state->floats);
    pthread_sigmask(SIG_SETMASK, &state->mask, NULL);
}
