/* Clipping gradients by their joint norm. */
#include "dispatch/composite.h"
#include "train/parameters.h"
#include <math.h>

/* Handles to the gradients that are due, with a tied weight's only once. */
static size_t list_gradients(const Dict *dict, NDArray **gradients) {
    uint64_t mark = node_new_mark();
    size_t count = 0;
    for (size_t item = 0; item < dict->count; item++) {
        TapeNode *leaf = leaf_with_new_gradient(dict->entries[item]->array);
        if (leaf != NULL && leaf->visit != mark && array_check_writable(leaf->gradient)) {
            leaf->visit = mark;
            gradients[count++] = array_into_handle(array_retain(leaf->gradient));
        }
    }
    return count;
}

static NDArray *widened(NDArray *array) {
    return array != NULL ? as_dtype(array, dtype_widened(nd_dtype(array))) : NULL;
}

static NDArray *like(NDArray *value, NDArray *model) {
    NDContext ctx = nd_context(model);
    value = as_dtype(value, nd_dtype(model));
    return nd_context_equal(nd_context(value), ctx) ? value : nd_as_in_context(value, ctx);
}

/* A power of two that keeps the norm of so many finite elements finite. */
static double headroom(NDArray *const *gradients, size_t count) {
    double elements = 1;
    for (size_t item = 0; item < count; item++) {
        elements += (double)nd_size(gradients[item]);
    }
    return ldexp(1, -(ilogb(elements) / 2 + 2));
}

/* A gradient whose context and dtype can hold the total. */
static NDArray *widest(NDArray *const *gradients, size_t count) {
    for (size_t item = 0; item < count; item++) {
        if (nd_dtype(gradients[item]) == ND_FLOAT64) {
            return gradients[item];
        }
    }
    return widened(gradients[0]);
}

/* By halves, so that rounding errors and the depth of recursion grow only as a logarithm. */
static NDArray *scaled_norm(NDArray *const *gradients, size_t count, double scale, NDArray *model) {
    ND_SCOPE;
    NDArray *norm = NULL;
    if (count == 1) {
        norm = like(nd_norm(times(widened(gradients[0]), scale)), model);
    } else {
        NDArray *front = scaled_norm(gradients, count / 2, scale, model);
        norm = nd_hypot(front, scaled_norm(gradients + count / 2, count - count / 2, scale, model));
    }
    return norm != NULL ? nd_escape(norm) : NULL;
}

/* The norm is an array, so the host never waits for it. Dividing by it and then multiplying avoids
 * a ratio that could underflow. A norm that is not finite clips nothing, so that the step can name
 * the gradient at fault. */
static NDArray *clip(NDArray *const *gradients, size_t count, double max_norm) {
    double scale = headroom(gradients, count);
    NDArray *norm = scaled_norm(gradients, count, scale, widest(gradients, count));
    NDArray *point = reshape_exactly(norm, &ND_SHAPE_0D);
    NDArray *bound =
        nd_full(ND_SHAPE_0D, max_norm * scale, .dtype = nd_dtype(point), .ctx = nd_context(point));
    NDArray *clips =
        nd_logical_and(nd_greater(point, bound), nd_lesser(point, nd_scalar(INFINITY)));
    NDArray *divisor = choose(clips, point, nd_scalar(1));
    NDArray *factor = choose(clips, bound, nd_scalar(1));
    for (size_t item = 0; item < count && call_status() == ND_OK; item++) {
        ND_SCOPE;
        NDArray *gradient = widened(gradients[item]);
        NDArray *share = nd_divide(gradient, like(divisor, gradient));
        nd_assign(gradients[item], nd_multiply(share, like(factor, gradient)));
    }
    return call_status() == ND_OK ? times(norm, 1 / scale) : NULL;
}

static Array *clip_dict(const Dict *dict, double max_norm) {
    ND_SCOPE;
    ND_PAUSE;
    NDArray **gradients = allocate_zeroed(dict->count + 1, sizeof(NDArray *));
    size_t count = gradients != NULL ? list_gradients(dict, gradients) : 0;
    if (count == 0) {
        fault_record(ND_ERROR_AUTOGRAD, "no parameter's gradient was written since the last step; "
                                        "clip after nd_backward, and before the step");
    }
    Array *norm = count > 0 && call_status() == ND_OK
                      ? array_from_handle(clip(gradients, count, max_norm))
                      : NULL;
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
