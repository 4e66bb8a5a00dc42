/* Raising and catching, and the guards against runaway programs. */
#include "values/errors.h"

#include <setjmp.h>
#include <sys/resource.h>

enum {
    MOST_STACK_BYTES = 64 << 20
};

static const struct {
    const char *name;
    ErrorKind parents[2];
} kinds[] = {
#define ERROR_ROW(constant, name, parent, second) {name, {ERROR_##parent, ERROR_##second}},
    ERROR_KINDS(ERROR_ROW)};

static Activity outermost;
Activity *activity = &outermost;
volatile sig_atomic_t was_interrupted;

static jmp_buf *handler;
static Value *in_flight;
static Value *out_of_memory;
static uintptr_t stack_floor;

const char *error_name(ErrorKind kind) {
    return kinds[kind].name;
}

static bool descends(ErrorKind kind, ErrorKind ancestor) {
    return kind == ancestor || (kind != ERROR_BASE && (descends(kinds[kind].parents[0], ancestor) ||
                                                       descends(kinds[kind].parents[1], ancestor)));
}

bool error_is(const Value *error, ErrorKind kind) {
    return descends((ErrorKind)error->integer, kind);
}

/* A quarter of the stack is left for the library and for reporting. */
void errors_begin(void) {
    struct rlimit limit = {MOST_STACK_BYTES, 0};
    getrlimit(RLIMIT_STACK, &limit);
    size_t bytes = limit.rlim_cur < MOST_STACK_BYTES ? limit.rlim_cur : MOST_STACK_BYTES;
    stack_floor = (uintptr_t)__builtin_frame_address(0) - bytes / 4 * 3;
    out_of_memory = retain(new_error(ERROR_MEMORY, new_text("the host is out of memory")));
}

Value *new_error(ErrorKind kind, Value *message) {
    return append(new_tagged(KIND_ERROR, kind), message);
}

/* The error is in the pool, or immortal, and no jump drains the pool. */
static _Noreturn void jump_with(Value *error) {
    if (handler == NULL) {
        fputs("ndrepl: the host is out of memory\n", stderr);
        exit(1);
    }
    in_flight = error;
    longjmp(*handler, 1);
}

void raise_out_of_memory(void) {
    jump_with(out_of_memory);
}

void raise_value(Value *error) {
    if (error->count == 1 && error != out_of_memory) {
        append(error, describe_activity());
    }
    jump_with(error);
}

void raise_error(ErrorKind kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    Value *message = add_formatted_list(new_text(""), format, arguments);
    va_end(arguments);
    raise_value(new_error(kind, message));
}

void raise_at(Place place, ErrorKind kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    Value *message = add_formatted_list(new_text(""), format, arguments);
    va_end(arguments);
    static Place failing;
    failing = place;
    activity->place = &failing;
    raise_value(new_error(kind, message));
}

Value *attempt(void (*body)(void *state), void *state) {
    jmp_buf here;
    jmp_buf *const outer = handler;
    Activity *const running = activity;
    const Place *const place = activity->place;
    handler = &here;
    if (setjmp(here) == 0) {
        body(state);
        in_flight = NULL;
    }
    handler = outer;
    activity = running;
    activity->place = place;
    return in_flight;
}

void check_stack(void) {
    if ((uintptr_t)__builtin_frame_address(0) < stack_floor) {
        raise_error(ERROR_RECURSION, "an expression or a value is nested too deeply");
    }
}

void check_interrupt(void) {
    if (was_interrupted) {
        was_interrupted = 0;
        raise_value(new_error(ERROR_INTERRUPT, new_text("")));
    }
}

void check_item_count(size_t count) {
    if (count > MOST_ITEMS) {
        raise_error(ERROR_MEMORY, "a list or a dict may hold at most %d items; use an array",
                    MOST_ITEMS);
    }
}
