/* What a driver changes in the process as it starts. PoCL's LLVM, for one, takes over fifteen
 * signals, SIGINT and SIGTERM among them. */
#ifndef OPENCL_RUNTIME_HOST_STATE_H
#define OPENCL_RUNTIME_HOST_STATE_H

#include <fenv.h>
#include <signal.h>

typedef struct HostState {
    struct sigaction handlers[NSIG];
    stack_t signal_stack;
    sigset_t mask;
    fenv_t floats;
} HostState;

/* In between, signals wait, so that threads which the driver starts never take them. */
void host_state_save(HostState *state);
void host_state_restore(const HostState *state);

#endif
