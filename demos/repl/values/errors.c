/* Raising errors, and the checks that stop a runaway program. */
#include "values/errors.h"

#include "syntax/stack_limit.h"
#include <stdarg.h>

static const struct {
    const char *name;
    ErrorKind parents[2];
} kinds[] = {
#define ERROR_ROW(constant, name, parent, second) {name, {ERROR_##parent, ERROR_##second}},
    ERROR_KINDS(ERROR_ROW)};

static CallRecord top_level;
CallRecord *current_call = &top_level;
jmp_buf *error_handler;
PendingError pending_error;
volatile sig_atomic_t was_interrupted;

const char *error_name(ErrorKind kind) {
    return kinds[kind].name;
}

bool error_kind_is(ErrorKind kind, ErrorKind ancestor) {
    return kind == ancestor ||
           (kind != ERROR_BASE && (error_kind_is(kinds[kind].parents[0], ancestor) ||
                                   error_kind_is(kinds[kind].parents[1], ancestor)));
}

void set_pending_error(PendingError error) {
    free(pending_error.message);
    free(pending_error.traceback);
    pending_error = error;
}

/* Before there is a handler, only an allocation can fail. */
void jump_to_handler(PendingError error) {
    if (error_handler == NULL) {
        fputs("ndrepl: the host is out of memory\n", stderr);
        exit(1);
    }
    set_pending_error(error);
    longjmp(*error_handler, 1);
}

void raise_out_of_memory(void) {
    jump_to_handler((PendingError){.kind = ERROR_MEMORY});
}

void raise_error(ErrorKind kind, const char *format, ...) {
    char *message = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&message, format, arguments);
    va_end(arguments);
    if (length < 0) {
        raise_out_of_memory();
    }
    jump_to_handler((PendingError){NULL, kind, message, format_traceback(current_call)});
}

void check_stack(void) {
    if (stack_is_nearly_full()) {
        raise_error(ERROR_RECURSION, NESTED_TOO_DEEPLY);
    }
}

void check_interrupt(void) {
    if (was_interrupted) {
        was_interrupted = 0;
        raise_error(ERROR_INTERRUPT, "%s", "");
    }
}

void check_item_count(size_t count) {
    if (count > MAX_ITEMS) {
        raise_error(ERROR_MEMORY, "a list or a dict may hold at most %d items; use an array",
                    MAX_ITEMS);
    }
}

void check_overflow(bool overflows) {
    if (overflows) {
        raise_error(ERROR_OVERFLOW, "the result does not fit in a 64-bit integer; use floats");
    }
}
