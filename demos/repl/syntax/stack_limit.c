/* Measures how much of the C stack is in use. */
#include "syntax/stack_limit.h"

#include <stddef.h>
#include <stdint.h>
#include <sys/resource.h>

enum {
    MAX_STACK_BYTES = 64 << 20
};

static uintptr_t stack_floor;

/* A quarter of the stack is left for the library and for reporting errors. */
void stack_limit_initialize(void) {
    struct rlimit limit = {MAX_STACK_BYTES, 0};
    getrlimit(RLIMIT_STACK, &limit);
    size_t bytes = limit.rlim_cur < MAX_STACK_BYTES ? limit.rlim_cur : MAX_STACK_BYTES;
    stack_floor = (uintptr_t)__builtin_frame_address(0) - bytes / 4 * 3;
}

bool stack_is_nearly_full(void) {
    return (uintptr_t)__builtin_frame_address(0) < stack_floor;
}
