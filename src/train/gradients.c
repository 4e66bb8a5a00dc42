/* The gradients that await a step: finding and discarding them. */
#include "base/call.h"
#include "ndarray/capture.h"
#include "ndarray/fusion/write.h"
#include "ndarray/interop/transfer.h"
#include "train/parameters.h"

TapeNode *leaf_with_gradient(const Array *array) {
    TapeNode *leaf = tape_leaf_of(array);
    return leaf != NULL && leaf->request != ND_GRAD_NULL ? leaf : NULL;
}

static uint64_t awaits_step(const void *leaf) {
    return leaf_awaits_step(leaf);
}

TapeNode *leaf_with_new_gradient(const Array *array) {
    TapeNode *leaf = leaf_with_gradient(array);
    if (leaf != NULL && is_capturing()) {
        capture_reach(leaf->gradient->storage);
        if (capture_finds_unchanged(leaf->gradient->storage) &&
            capture_watch(awaits_step, leaf, node_release_subject)) {
            node_retain(leaf);
        }
    }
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

bool dict_prepare_gradients(const Dict *dict) {
    bool is_ready = true;
    for (size_t item = 0; item < dict->count && is_ready; item++) {
        const TapeNode *leaf = leaf_with_gradient(dict->entries[item]->array);
        is_ready = leaf == NULL || write_prepare(leaf->gradient);
    }
    return is_ready;
}

bool dict_zero_gradients(const Dict *dict) {
    bool zeroed = true;
    for (size_t item = 0; item < dict->count && zeroed; item++) {
        TapeNode *leaf = leaf_with_gradient(dict->entries[item]->array);
        zeroed = leaf == NULL || leaf_consume_gradient(leaf, true);
    }
    return zeroed;
}

bool dict_prepare_for_barrier(Dict *dict, bool writes_parameters) {
    if (!is_from_outside(dict->maker)) {
        capture_spoil();
    }
    dict_note_use(dict);
    bool is_ready = true;
    for (size_t item = 0; item < dict->count && is_ready; item++) {
        const Array *parameter = dict->entries[item]->array;
        const TapeNode *leaf = leaf_with_gradient(parameter);
        if (leaf != NULL) {
            capture_reach(leaf->gradient->storage);
            bool writes_gradient = !writes_parameters || leaf->request == ND_GRAD_ADD;
            is_ready = (!writes_parameters || write_prepare(parameter)) &&
                       (!writes_gradient || write_prepare(leaf->gradient));
        }
    }
    return is_ready;
}

static bool zero_gradients(void *dict, Array *unused) {
    (void)unused;
    return dict_check_gradients_writable(dict) && dict_prepare_gradients(dict) &&
           dict_zero_gradients(dict);
}

NDStatus(nd_zero_grad)(NDDict *parameters, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED_DICT Dict *dict = dict_from_handle(parameters);
    if (dict != NULL && (!is_capturing() || dict_prepare_for_barrier(dict, false))) {
        dict->references += capture_action(
            &(Action){zero_gradients, dict, dict_release_subject, .is_barrier = true});
        UNCAPTURED;
        zero_gradients(dict, NULL);
    }
    return call_status();
}
