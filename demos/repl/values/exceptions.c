/* Errors as values, which a program can catch, keep and raise again. */
#include "syntax/stack_limit.h"
#include "values/value.h"

static Value *out_of_memory;

void errors_initialize(void) {
    stack_limit_initialize();
    out_of_memory = retain(new_error(ERROR_MEMORY, new_text("the host is out of memory")));
}

Value *new_error(ErrorKind kind, Value *message) {
    return append(new_tagged(KIND_ERROR, kind), message);
}

bool error_is(const Value *error, ErrorKind kind) {
    return error_kind_is((ErrorKind)error->integer, kind);
}

/* The error is in the pool or is immortal, and no jump drains the pool. */
void raise_value(Value *error) {
    if (error->count == 1 && error != out_of_memory) {
        /* The pending error owns the text, in case making a value of it fails. */
        set_pending_error((PendingError){.traceback = format_traceback(current_call)});
        if (pending_error.traceback == NULL) {
            raise_out_of_memory();
        }
        append(error, new_text(pending_error.traceback));
    }
    jump_to_handler((PendingError){.exception = error});
}

static Value *pending_exception(void) {
    if (pending_error.exception != NULL) {
        return pending_error.exception;
    }
    if (pending_error.message == NULL || pending_error.traceback == NULL) {
        return out_of_memory;
    }
    Value *error = new_error(pending_error.kind, new_text(pending_error.message));
    return append(error, new_text(pending_error.traceback));
}

Value *run_protected(void (*body)(void *state), void *state) {
    jmp_buf handler;
    jmp_buf *const outer = error_handler;
    CallRecord *const call = current_call;
    const Location *const location = call->location;
    Value *volatile error = NULL;
    error_handler = &handler;
    if (setjmp(handler) == 0) {
        body(state);
    } else {
        current_call = call;
        call->location = location;
        error = pending_exception(); /* jumps here once more if memory runs out */
    }
    error_handler = outer;
    call->location = location;
    return error;
}
