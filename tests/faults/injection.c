/* Counting calls, on any thread. Relaxed, so as to hide no race from ThreadSanitizer. */
#include "faults/injection.h"

#include <stdatomic.h>
#include <stddef.h>

#define LOAD(variable) atomic_load_explicit(&(variable), memory_order_relaxed)

static atomic_int armed_kind = FAULT_KINDS;
static atomic_long ordinal;
static atomic_bool persists;
static atomic_long calls;
static const char *_Atomic victim;

void injection_begin(Injection injection) {
    ordinal = injection.ordinal;
    persists = injection.persists;
    calls = 0;
    victim = NULL;
    armed_kind = injection.kind;
}

const char *injection_end(void) {
    armed_kind = FAULT_KINDS;
    return victim;
}

bool fault_is_due(FaultKind kind, const char *function) {
    if (LOAD(armed_kind) != (int)kind) {
        return false;
    }
    long number = atomic_fetch_add_explicit(&calls, 1, memory_order_relaxed) + 1;
    if (number == LOAD(ordinal)) {
        victim = function;
    }
    return number == LOAD(ordinal) || (number > LOAD(ordinal) && LOAD(persists));
}

long fault_ordinal(void) {
    return LOAD(ordinal);
}
