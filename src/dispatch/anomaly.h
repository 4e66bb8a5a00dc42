/* Finding where the first NaN or infinity arises. These wait, and need the library lock. */
#ifndef DISPATCH_ANOMALY_H
#define DISPATCH_ANOMALY_H

#include "autograd/tape.h"

/* In rising order: a result is an anomaly if it is worse than everything that it was made from. */
typedef enum Health {
    HEALTH_FINITE,
    HEALTH_INFINITE,
    HEALTH_NAN,
} Health;

/* The worst among the arrays, of which any may be NULL. A failure is left in the thread's fault. */
Health anomaly_measure(Array *const *arrays, int count);

bool anomaly_check_result(Array *result, Health inputs);

/* The fault names the call that recorded the node. */
bool anomaly_check_gradient(const TapeNode *node, int input, Array *share, Health incoming);

#endif
