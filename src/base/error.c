/* Each thread's last error, and the process's handler. */
#include "base/error.h"

#include "base/escape.h"
#include <ndarray/error.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local NDError last_error;
static _Thread_local char last_message[ERROR_MESSAGE_SIZE];
static _Thread_local bool inside_handler;

static pthread_mutex_t handler_lock = PTHREAD_MUTEX_INITIALIZER;
static NDErrorHandler handler = nd_print_error;
static void *handler_data;

const NDError *nd_last_error(void) {
    return last_error.status == ND_OK ? NULL : &last_error;
}

void nd_clear_error(void) {
    last_error.status = ND_OK;
}

const char *nd_status_name(NDStatus status) {
#define NAME(constant) [constant] = #constant
    static const char *const names[] = {
        NAME(ND_OK),           NAME(ND_ERROR_ARGUMENT), NAME(ND_ERROR_SHAPE),
        NAME(ND_ERROR_DTYPE),  NAME(ND_ERROR_CONTEXT),  NAME(ND_ERROR_HANDLE),
        NAME(ND_ERROR_INDEX),  NAME(ND_ERROR_KEY),      NAME(ND_ERROR_MEMORY),
        NAME(ND_ERROR_DEVICE), NAME(ND_ERROR_AUTOGRAD), NAME(ND_ERROR_FILE),
        NAME(ND_ERROR_FORMAT), NAME(ND_ERROR_STATE),    NAME(ND_ERROR_NUMERIC),
        NAME(ND_ERROR_FROZEN), NAME(ND_ERROR_WORLD),
    };
#undef NAME
    return (size_t)status < sizeof names / sizeof *names ? names[status] : "unknown";
}

void error_after_fork(void) {
    pthread_mutex_init(&handler_lock, NULL);
}

void nd_set_error_handler(NDErrorHandler new_handler, void *user_data) {
    pthread_mutex_lock(&handler_lock);
    handler = new_handler;
    handler_data = user_data;
    pthread_mutex_unlock(&handler_lock);
}

void nd_print_error(const NDError *error, void *user_data) {
    (void)user_data;
    if (error != NULL && error->message != NULL) {
        char where[FAULT_MESSAGE_SIZE] = "";
        append_escaped(where, sizeof where, error->where != NULL ? error->where : "", "");
        fprintf(stderr, "%s%s%s\n", where, *where != '\0' ? ": " : "", error->message);
    }
}

void nd_exit_on_error(const NDError *error, void *user_data) {
    nd_print_error(error, user_data);
    exit(EXIT_FAILURE);
}

static void call_handler(void) {
    pthread_mutex_lock(&handler_lock);
    NDErrorHandler chosen = handler;
    void *user_data = handler_data;
    pthread_mutex_unlock(&handler_lock);

    /* A handler whose own calls fail must not recurse without end. */
    if (chosen != NULL && !inside_handler) {
        inside_handler = true;
        chosen(&last_error, user_data);
        inside_handler = false;
    }
}

NDError error_from_fault(const Fault *fault, Site call, char message[ERROR_MESSAGE_SIZE]) {
    Site site = fault->site.function != NULL ? fault->site : call;
    snprintf(message, ERROR_MESSAGE_SIZE, "%s: %s", site.function, fault->message);
    return (NDError){fault->status, message, site.where != NULL ? site.where : ""};
}

void error_publish(Site call) {
    const Fault *fault = fault_current();
    if (fault->quiet) {
        fault_clear();
        return;
    }
    last_error = error_from_fault(fault, call, last_message);
    fault_clear();
    call_handler();
}

void errors_mute(Muting *muting) {
    *muting = (Muting){last_error, inside_handler};
    memcpy(muting->message, last_message, sizeof last_message);
    inside_handler = true;
}

void errors_unmute(const Muting *muting) {
    last_error = muting->error;
    memcpy(last_message, muting->message, sizeof last_message);
    inside_handler = muting->was_muted;
}

bool fault_from_failed_call(NDStatus status, const char *message) {
    Fault *fault = fault_current();
    if (fault->status == ND_OK && last_error.status != ND_OK) {
        fault->status = last_error.status;
        fault->quiet = true;
    }
    return FAIL(status, "%s", message);
}
