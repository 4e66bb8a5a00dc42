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

#endif
