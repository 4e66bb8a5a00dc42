/* Reports the errors that a program did not catch. */
#include "terminal/terminal.h"

void report_error(Value *error) {
    const Value *message = error->items[0];
    bool has_message = message->kind == KIND_STRING && message->length > 0;
    fflush(stdout);
    fprintf(stderr, "%s%s%s%s\n", error->count > 1 ? error->items[1]->bytes : "", type_name(error),
            has_message ? ": " : "", has_message ? message->bytes : "");
}

int exit_status_for(Value *error) {
    if (error_is(error, ERROR_EXIT)) {
        const Value *status = error->items[0];
        if (status->kind == KIND_STRING && status->length > 0) {
            fprintf(stderr, "%s\n", status->bytes);
        }
        return is_integer(status) ? (int)status->integer : status->length > 0;
    }
    report_error(error);
    return error_is(error, ERROR_INTERRUPT) ? 128 + SIGINT : 1;
}
