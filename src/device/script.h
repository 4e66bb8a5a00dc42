/* A script is a run of tiny kernels that the host runs as one. All that each kernel would work out
 * from its description is worked out once, when the script is written. */
#ifndef DEVICE_SCRIPT_H
#define DEVICE_SCRIPT_H

#include "device/kernel.h"
#include <stdatomic.h>

enum {
    MOST_SCRIPT_OPERANDS = 256
};

/* The kernel's operands have no buffers. Each lies in the buffer of one of the script's own
 * operands, which have no axes, and its offset counts from that operand's. */
typedef struct ScriptLine {
    const Kernel *kernel;
    uint8_t sources[PROGRAM_MOST_OPERANDS];
} ScriptLine;

/* The start of one block of memory, whose rest is the back end's own. */
typedef struct Script {
    atomic_size_t references; /* queued tasks have their own */
    bool is_brief;            /* it counts as a tiny kernel */
} Script;

/* It needs no lock. */
void script_release(Script *script);

#endif
