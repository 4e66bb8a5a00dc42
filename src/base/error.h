/* Turns a fault into the error that users see. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include "base/fault.h"
#include <ndarray/error.h>

/* A fault as users see it. The error points into `message`. */
enum {
    ERROR_MESSAGE_SIZE = FAULT_MESSAGE_SIZE + 64
};
NDError error_from_fault(const Fault *fault, Site call, char message[ERROR_MESSAGE_SIZE]);

/* Makes this thread's fault its last error, clears the fault, and calls the handler. */
void error_publish(Site call);

/* For a NULL or invalid argument, which a failed call may have returned: quiet while that call's
 * error stands, and an error of its own otherwise. Returns false. */
bool fault_from_failed_call(NDStatus status, const char *message);

/* In the child: a thread that is no more may have held the lock of the handler. */
void error_after_fork(void);

/* For a trial that may fail. Between these two, this thread's errors do not reach the handler, and
 * afterwards its last error is as it was. */
typedef struct Muting {
    NDError error;
    bool was_muted;
    char message[ERROR_MESSAGE_SIZE];
} Muting;

void errors_mute(Muting *muting);
void errors_unmute(const Muting *muting);

#endif
