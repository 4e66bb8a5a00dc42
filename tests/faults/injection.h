/* Making the library's own calls of malloc, OpenCL and the file system fail. The linker sends those
 * calls to the wrappers of this folder, which pass them on unless a fault is due. */
#ifndef TESTS_FAULTS_INJECTION_H
#define TESTS_FAULTS_INJECTION_H

#include <stdbool.h>

typedef enum FaultKind {
    FAULT_ALLOCATION, /* a thread's start too */
    FAULT_OPENCL,
    FAULT_FILE,
    FAULT_KINDS
} FaultKind;

typedef struct Injection {
    FaultKind kind;
    long ordinal;  /* of the call that fails, from 1 */
    bool persists; /* every later one fails too */
} Injection;

void injection_begin(Injection injection);

/* The first function that was made to fail, or NULL if there were fewer calls than that. */
const char *injection_end(void);

/* For the wrappers. Counts a call, and says whether it fails. */
bool fault_is_due(FaultKind kind, const char *function);

/* Which of several ways to fail, so that a sweep meets them all. */
long fault_ordinal(void);

/* NOLINTBEGIN(bugprone-reserved-identifier): these are the linker's names */
#define WRAP(kind, Result, function, parameters, arguments, failure)                               \
    Result __real_##function parameters;                                                           \
    Result __wrap_##function parameters;                                                           \
    Result __wrap_##function parameters {                                                          \
        return fault_is_due(kind, #function) ? (failure) : __real_##function arguments;            \
    }
/* NOLINTEND(bugprone-reserved-identifier) */

#endif
