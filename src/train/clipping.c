/* Clipping gradients by their joint norm. */
#include "ndarray/interop/transfer.h"
#include "ops/math/math.h"
#include "train/parameters.h"
#include <math.h>

/* The gradients that are due, with a tied weight's only once. */
static size_t list_gradients(const Dict *dict, Array **gradients) {
    uint64_t mark = node_new_mark();
    size_t count = 0;
    for (size_t item = 0; item < dict->count; item++) {
        TapeNode *leaf = leaf_with_new_gradient(dict->entries[item]->array);
        if (leaf != NULL && leaf->visit != mark && array_check_writable(leaf->gradient)) {
            leaf->visit = mark;
            gradients[count++] = temporary(array_retain(leaf->gradient));
        }
    }
    return count;
}

static Array *widened(Array *array) {
    return array != NULL ? as_dtype(array, dtype_widened(dtype_of(array))) : NULL;
}

static Array *like(Array *value, Array *model) {
    value = as_dtype(value, dtype_of(model));
    if (value == NULL || model == NULL) {
        return NULL;
    }
    return temporary(array_on_device(value, array_device(model)));
}

/* A power of two that keeps the norm of so many finite elements finite. */
static double headroom(Array *const *gradients, size_t count) {
    double elements = 1;
    for (size_t item = 0; item < count; item++) {
        elements += (double)size_of(gradients[item]);
    }
    return ldexp(1, -(ilogb(elements) / 2 + 2));
}

/* A gradient whose context and dtype can hold the total. */
static Array *widest(Array *const *gradients, size_t count) {
    for (size_t item = 0; item < count; item++) {
        if (dtype_of(gradients[item]) == ND_FLOAT64) {
            return gradients[item];
        }
    }
    return widened(gradients[0]);
}

/* By halves, so that rounding errors and the depth of recursion grow only as a logarithm. It
 * returns a new reference. */
static Array *scaled_norm(Array *const *gradients, size_t count, double scale, Array *model) {
    TEMPORARIES;
    Array *norm = NULL;
    if (count == 1) {
        norm = like(op_norm(times(widened(gradients[0]), scale)), model);
    } else {
        Array *front = temporary(scaled_norm(gradients, count / 2, scale, model));
        norm = op_hypot(
            front, temporary(scaled_norm(gradients + count / 2, count - count / 2, scale, model)));
    }
    return array_retain(norm);
}

/* The norm is an array, so the host never waits for it. Dividing by it and then multiplying avoids
 * a ratio that could underflow. A norm that is not finite clips nothing, so that the step can name
 * the gradient at fault. */
static Array *clip(Array *const *gradients, size_t count, double max_norm) {
    double scale = headroom(gradients, count);
    Array *norm = temporary(scaled_norm(gradients, count, scale, widest(gradients, count)));
    Array *point = reshape_exactly(norm, &ND_SHAPE_0D);
    Array *bound = op_full(ND_SHAPE_0D, max_norm * scale, dtype_of(point), context_of(point));
    Array *clips = op_logical_and(op_greater(point, bound), op_lesser(point, op_scalar(INFINITY)));
    Array *divisor = choose(clips, point, op_scalar(1));
    Array *factor = choose(clips, bound, op_scalar(1));
    for (size_t item = 0; item < count && call_status() == ND_OK; item++) {
        TEMPORARIES;
        Array *gradient = widened(gradients[item]);
        Array *share = op_divide(gradient, like(divisor, gradient));
        op_assign(gradients[item], op_multiply(share, like(factor, gradient)));
    }
    return call_status() == ND_OK ? times(norm, 1 / scale) : NULL;
}

static Array *clip_dict(const Dict *dict, double max_norm) {
    TEMPORARIES;
    ND_PAUSE;
    Array **gradients = allocate_zeroed(dict->count + 1, sizeof(Array *));
    size_t count = gradients != NULL ? list_gradients(dict, gradients) : 0;
    if (count == 0) {
        fault_record(ND_ERROR_AUTOGRAD, "no parameter's gradient was written since the last step; "
                                        "clip after nd_backward, and before the step");
    }
    Array *norm =
        count > 0 && call_status() == ND_OK ? array_retain(clip(gradients, count, max_norm)) : NULL;
    free(gradients);
    return norm;
}

NDArray *(nd_clip_global_norm)(NDDict *parameters, double max_norm, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED_DICT Dict *dict = dict_from_handle(parameters);
    if (dict != NULL && !(max_norm > 0)) {
        return REFUSE(ND_ERROR_ARGUMENT, "max_norm must be positive, not %g", max_norm);
    }
    return dict != NULL ? array_into_handle(clip_dict(dict, max_norm)) : NULL;
}
