/* The fault that is on its way up this thread's stack. */
#include "base/fault.h"

#include "base/escape.h"
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <uv.h>

static _Thread_local Fault current;

Fault *fault_current(void) {
    return &current;
}

__attribute__((format(printf, 2, 0))) static void add_to_message(size_t size, const char *format,
                                                                 va_list arguments) {
    char text[FAULT_MESSAGE_SIZE];
    vsnprintf(text, sizeof text, format, arguments);
    append_escaped(current.message, size, text, "");
}

void fault_record(NDStatus status, const char *format, ...) {
    if (current.status != ND_OK) {
        return;
    }
    current.status = status;
    current.message[0] = '\0';
    va_list arguments;
    va_start(arguments, format);
    add_to_message(sizeof current.message, format, arguments);
    va_end(arguments);
}

void fault_adopt(const Fault *fault) {
    if (current.status == ND_OK) {
        current = *fault;
    }
}

void fault_clear(void) {
    current.status = ND_OK;
    current.quiet = false;
    current.is_expected = false;
    current.site = (Site){0};
}

void fault_prefix(const char *format, ...) {
    char cause[FAULT_MESSAGE_SIZE];
    memcpy(cause, current.message, sizeof cause);
    current.message[0] = '\0';
    va_list arguments;
    va_start(arguments, format);
    /* However long the prefix, half of the room stays for the cause. */
    add_to_message(sizeof current.message / 2, format, arguments);
    va_end(arguments);
    fault_append_lines(cause);
}

void fault_append(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_to_message(sizeof current.message, format, arguments);
    va_end(arguments);
}

void fault_append_lines(const char *lines) {
    append_escaped(current.message, sizeof current.message, lines, "\t\n");
}

bool fault_from_errno(const char *action) {
    char cause[128];
    NDStatus status = errno == ENOMEM ? ND_ERROR_MEMORY : ND_ERROR_FILE;
    uv_strerror_r(uv_translate_sys_error(errno), cause, sizeof cause);
    return action != NULL ? FAIL(status, "cannot %s: %s", action, cause)
                          : FAIL(status, "%s", cause);
}
