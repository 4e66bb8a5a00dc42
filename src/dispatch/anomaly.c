/* The greatest magnitude tells all: it is NaN if any element is, and otherwise infinite if any is.
 */
#include "dispatch/anomaly.h"

#include "transforms/recompute.h"
#include <math.h>

static Health health_of(Array *array) {
    if (array == NULL || !dtype_is_float(array_dtype(array)) || array_size(array) == 0) {
        return HEALTH_FINITE;
    }
    ND_SCOPE;
    ND_PAUSE;
    OUTSIDE_CHECKPOINT;
    double greatest = nd_asscalar(nd_max(nd_abs(array_into_handle(array_retain(array)))));
    if (isnan(greatest)) {
        return HEALTH_NAN;
    }
    return isinf(greatest) ? HEALTH_INFINITE : HEALTH_FINITE;
}

Health anomaly_measure(Array *const *arrays, int count) {
    Health worst = HEALTH_FINITE;
    for (int item = 0; item < count; item++) {
        Health health = health_of(arrays[item]);
        worst = health > worst ? health : worst;
    }
    return worst;
}

static const char *name_of(Health health) {
    return health == HEALTH_NAN ? "NaN" : "infinity";
}

bool anomaly_check_result(Array *result, Health inputs) {
    Health health = health_of(result);
    return call_status() == ND_OK &&
           (health <= inputs ||
            FAIL(ND_ERROR_NUMERIC, "the first %s arose in this result", name_of(health)));
}

bool anomaly_check_gradient(const TapeNode *node, int input, Array *share, Health incoming) {
    Health health = health_of(share);
    if (call_status() == ND_OK && health > incoming) {
        fault_record(ND_ERROR_NUMERIC,
                     "in backward, the first %s arose in the gradient of input %d of %s",
                     name_of(health), input, node->name);
        fault_current()->site = node->site;
    }
    return call_status() == ND_OK;
}
