/* The fault that is on its way up this thread's stack. */
#include "base/fault.h"

#include <errno.h>
#include <ndarray/error.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <uv.h>

static _Thread_local Fault current;

Fault *fault_current(void) {
    return &current;
}

void fault_record(NDStatus status, const char *format, ...) {
    if (current.status != ND_OK) {
        return;
    }
    current.status = status;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(current.message, sizeof current.message, format, arguments);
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
    current.site = (Site){0};
}

void fault_prefix(const char *format, ...) {
    char cause[FAULT_MESSAGE_SIZE];
    memcpy(cause, current.message, sizeof cause);
    va_list arguments;
    va_start(arguments, format);
    /* However long the prefix, half of the room stays for the cause. */
    vsnprintf(current.message, sizeof current.message / 2, format, arguments);
    va_end(arguments);
    size_t length = strlen(current.message);
    snprintf(current.message + length, sizeof current.message - length, "%s", cause);
}

void fault_append(const char *format, ...) {
    char *message = fault_current()->message;
    size_t length = strlen(message);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + length, FAULT_MESSAGE_SIZE - length, format, arguments);
    va_end(arguments);
}

bool fault_from_failed_call(NDStatus status, const char *message) {
    const NDError *standing = nd_last_error();
    if (current.status == ND_OK && standing != NULL) {
        current.status = standing->status;
        current.quiet = true;
    }
    return FAIL(status, "%s", message);
}

bool fault_from_errno(const char *action) {
    char cause[128];
    NDStatus status = errno == ENOMEM ? ND_ERROR_MEMORY : ND_ERROR_FILE;
    uv_strerror_r(uv_translate_sys_error(errno), cause, sizeof cause);
    return action != NULL ? FAIL(status, "cannot %s: %s", action, cause)
                          : FAIL(status, "%s", cause);
}
