/* Where histories start: attach_grad and detach. */
#include "autograd/tape.h"
#include "base/call.h"
#include "ndarray/array_handle.h"
#include "ndarray/capture.h"
#include "ndarray/fusion/recipe.h"
#include "ndarray/interop/transfer.h"

/* The gradient may be NULL, for zeros. */
static bool attach(Array *array, NDGradReq request, Array *gradient) {
    NDDType dtype = array_dtype(array);
    if (!dtype_is_float(dtype)) {
        return FAIL(ND_ERROR_DTYPE, "only floats have gradients, but the array is %s",
                    nd_dtype_name(dtype));
    }
    if ((unsigned)request > ND_GRAD_NULL) {
        return FAIL(ND_ERROR_ARGUMENT, "%d is not a grad_req", (int)request);
    }
    TapeNode *leaf = node_create(NODE_LEAF, 0);
    if (leaf == NULL) {
        return false;
    }
    node_set_region(leaf, array);
    leaf->request = request;
    leaf->gradient = gradient != NULL
                         ? array_view(gradient, &gradient->layout)
                         : array_constant(array_shape(array), dtype, array_device(array), 0);
    bool attached = leaf->gradient != NULL && array_restart_history(array);
    if (attached) {
        history_set_node(array->history, leaf);
        /* A plan cannot know of views that are made in its own function. */
        array->storage->attachments += !is_capturing() || is_from_outside(array->maker);
    }
    node_release(leaf);
    return attached;
}

bool tape_attach(Array *array, NDGradReq request) {
    return attach(array, request, NULL);
}

static bool attach_with_gradient(Array *array, NDGradReq request, NDArray *handle) {
    OWNED Array *gradient = array_from_target_handle(handle);
    if (gradient == NULL || !array_check_writable(gradient)) {
        return false;
    }
    bool suits =
        shape_equal(array_shape(gradient), array_shape(array)) &&
        array_dtype(gradient) == array_dtype(array) &&
        array_device(gradient) == array_device(array) && layout_is_dense(&gradient->layout) &&
        array_size(gradient) == gradient->storage->count && gradient->storage != array->storage;
    return suits ? attach(array, request, gradient)
                 : FAIL(ND_ERROR_ARGUMENT, "grad must have the array's shape, dtype and context, "
                                           "and be a whole array of its own, not a view");
}

bool leaf_receive_gradient(const TapeNode *leaf, Array *value) {
    Formula addition = {OP_ADD, leaf->dtype, {leaf->gradient, value}};
    return (leaf->request == ND_GRAD_ADD ? array_compute_into(leaf->gradient, &addition)
                                         : array_assign_last_use(leaf->gradient, value)) &&
           tape_note_write(leaf->gradient, NULL);
}

NDStatus(nd_attach_grad)(NDArray *array, const NDAttachGradOptions *options) {
    PUBLIC_CALL(options);
    NDAttachGradOptions chosen = {ND_DEFAULTS(NDAttachGradOptions)};
    OWNED Array *self = array_from_target_handle(array);
    bool attached =
        self != NULL && call_read_options(&chosen, sizeof chosen, options) &&
        (chosen.grad == ND_ABSENT ? tape_attach(self, chosen.grad_req)
                                  : attach_with_gradient(self, chosen.grad_req, chosen.grad));
    return attached ? ND_OK : call_status();
}

NDArray *(nd_grad)(NDArray *array, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED Array *self = array_from_handle(array);
    if (self == NULL) {
        return NULL;
    }
    const TapeNode *leaf = tape_leaf_of(self);
    if (leaf == NULL) {
        fault_record(ND_ERROR_AUTOGRAD, "this array has no gradient: pass the very array that was "
                                        "given to nd_attach_grad, not a result or a part of it");
        return NULL;
    }
    capture_reach(leaf->gradient->storage);
    capture_reach(self->storage);
    /* With a history of its own, so that recording a write to it cannot tie the leaf in a cycle. */
    return array_into_handle(array_view(leaf->gradient, &leaf->gradient->layout));
}

int64_t(nd_grad_count)(NDArray *array, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED Array *self = array_from_handle(array);
    if (self == NULL) {
        return -1;
    }
    const TapeNode *leaf = tape_leaf_of(self);
    return leaf != NULL ? (int64_t)leaf->deliveries : 0;
}

NDArray *(nd_detach)(NDArray *array, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED Array *self = array_from_handle(array);
    return self != NULL ? array_into_handle(array_view(self, &self->layout)) : NULL;
}
