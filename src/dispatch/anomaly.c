/* The greatest magnitude tells all: it is NaN if any element is, and otherwise infinite if any is.
 */
#include "dispatch/anomaly.h"

#include "base/call.h"
#include "ndarray/fusion/fusion.h"
#include "ndarray/interop/transfer.h"
#include <math.h>

/* These kernels are no operators, so no tape or trace sees them. NaN stands for a failure too. */
static double greatest_magnitude(Array *array) {
    NDDType dtype = array_dtype(array);
    const NDShape *shape = array_shape(array);
    OWNED Array *magnitudes = array_defer(&(Formula){OP_ABS, dtype, {array}}, shape, dtype);
    OWNED Array *greatest = array_create(&ND_SHAPE(1), dtype, array_device(array));
    Scalar stored = {0};
    bool is_read =
        magnitudes != NULL && greatest != NULL &&
        fusion_reduce(&(ReduceKernel){FOLD_MAX, REDUCE_VALUE, ~0U}, magnitudes, greatest) &&
        array_read(greatest, &stored);
    return is_read ? scalar_to_double(dtype, element_read(dtype, &stored, 0)) : NAN;
}

static Health health_of(Array *array) {
    if (array == NULL || !dtype_is_float(array_dtype(array)) || array_size(array) == 0) {
        return HEALTH_FINITE;
    }
    double greatest = greatest_magnitude(array);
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
