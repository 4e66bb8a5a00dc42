/* The gradients that await a step: finding, discarding and clipping them. */
#include "ndarray/transfer.h"
#include "ops/compose.h"
#include "train/parameters.h"

TapeNode *leaf_with_gradient(const Array *array) {
    TapeNode *leaf = tape_leaf_of(array);
    return leaf != NULL && leaf->request != ND_GRAD_NULL ? leaf : NULL;
}

TapeNode *leaf_with_new_gradient(const Array *array) {
    TapeNode *leaf = leaf_with_gradient(array);
    return leaf != NULL && leaf_awaits_step(leaf) ? leaf : NULL;
}

bool leaf_consume_gradient(TapeNode *leaf, bool zeroes) {
    if (zeroes) {
        OWNED Array *zero = array_constant(&ND_SHAPE_0D, leaf->dtype, leaf->device, 0);
        if (zero == NULL || !array_assign(leaf->gradient, zero) ||
            !tape_note_write(leaf->gradient, NULL)) {
            return false;
        }
    }
    leaf->consumed_version = leaf->gradient->storage->version;
    leaf->missed_backward = false;
    return true;
}

bool dict_check_gradients_writable(const Dict *dict) {
    for (size_t item = 0; item < dict->count; item++) {
        const TapeNode *leaf = leaf_with_gradient(dict->entries[item]->array);
        if (leaf != NULL && !array_check_writable(leaf->gradient)) {
            fault_prefix("the gradient of '%s': ", dict->entries[item]->name);
            return false;
        }
    }
    return true;
}

bool dict_zero_gradients(const Dict *dict) {
    bool zeroed = true;
    for (size_t item = 0; item < dict->count && zeroed; item++) {
        TapeNode *leaf = leaf_with_gradient(dict->entries[item]->array);
        zeroed = leaf == NULL || leaf_consume_gradient(leaf, true);
    }
    return zeroed;
}

NDStatus(nd_zero_grad)(NDDict *parameters, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED_DICT Dict *dict = dict_from_handle(parameters);
    if (dict != NULL && dict_check_gradients_writable(dict)) {
        dict_zero_gradients(dict);
    }
    return call_status();
}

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

/* The scale is an array, so the host never learns it, and never waits. */
static NDArray *clip(NDArray *const *gradients, size_t count, double max_norm) {
    /* PyTorch's guard against dividing by 0. */
    static const double epsilon = 1e-6;
    NDArray *squares = NULL;
    for (size_t item = 0; item < count; item++) {
        NDArray *own = nd_square(nd_norm(widened(gradients[item])));
        squares = item == 0 ? own : nd_add(squares, like(own, squares));
    }
    NDArray *norm = nd_sqrt(squares);
    NDArray *scale = nd_minimum(nd_divide(nd_scalar(max_norm), plus(norm, epsilon)), nd_scalar(1));
    scale = reshape_exactly(scale, &ND_SHAPE_0D);
    for (size_t item = 0; item < count && call_status() == ND_OK; item++) {
        NDArray *gradient = widened(gradients[item]);
        nd_assign(gradients[item], nd_multiply(gradient, like(scale, gradient)));
    }
    return call_status() == ND_OK ? norm : NULL;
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
    Array *norm =
        call_status() == ND_OK ? array_from_handle(clip(gradients, count, max_norm)) : NULL;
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
