/* Recording a failure, and handing it to libndarray. */
#include "refusal.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void refusal_record(Refusal *refusal, NDStatus status, const char *format, ...) {
    if (refusal->status == ND_OK) {
        refusal->status = status;
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(refusal->message, sizeof refusal->message, format, arguments);
        va_end(arguments);
    }
}

bool refusal_from_errno(Refusal *refusal) {
    char text[128];
    return REFUSED(refusal, errno == ENOMEM ? ND_ERROR_MEMORY : ND_ERROR_FILE, "%s",
                   strerror_r(errno, text, sizeof text));
}

void read_options(void *chosen, size_t size, const void *given) {
    const NDCallOptions *head = given;
    ((NDCallOptions *)chosen)->where = NULL;
    if (head != NULL) {
        memcpy(chosen, given, head->size < size ? head->size : size);
    }
}

void *refusal_allocate(Refusal *refusal, size_t count, size_t item_size) {
    void *memory = calloc(count > 0 ? count : 1, item_size);
    if (memory == NULL) {
        refusal_record(refusal, ND_ERROR_MEMORY, "out of host memory");
    }
    return memory;
}

void refusal_report(const Refusal *refusal, const char *function, const char *subject,
                    const char *where) {
    if (refusal->status != ND_OK) {
        char message[PATH_MAX + sizeof refusal->message];
        snprintf(message, sizeof message, "%.1000s%s%s", subject != NULL ? subject : "",
                 subject != NULL ? ": " : "", refusal->message);
        nd_report_error(function, refusal->status, message, .where = where);
    }
}
