/* Turns a fault into the error that users see. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include "base/fault.h"

/* Makes this thread's fault its last error, clears the fault, and calls the handler. */
void error_publish(Site call);

#endif
