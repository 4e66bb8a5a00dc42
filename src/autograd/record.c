/* Adding operations and writes to the tape. */
#include "autograd/tape.h"

#include "base/call.h"
#include "ndarray/fusion/write.h"
#include <string.h>

static TapeNode *current_node(const Array *array) {
    return array->history != NULL ? array->history->node : NULL;
}

static bool is_leaf(const TapeNode *node) {
    return node != NULL && node->kind == NODE_LEAF;
}

TapeNode *tape_node_of(const Array *array) {
    TapeNode *node = current_node(array);
    return is_leaf(node) && node->request == ND_GRAD_NULL ? NULL : node;
}

bool tape_check_history(const Array *array, const char *what) {
    return tape_node_of(array) != NULL ||
           FAIL(ND_ERROR_AUTOGRAD,
                "%s has no recorded history: compute it under ND_RECORD, from an "
                "array that was given to nd_attach_grad",
                what);
}

TapeNode *tape_leaf_of(const Array *array) {
    TapeNode *node = current_node(array);
    return is_leaf(node) && layout_equal(&node->region, &array->layout) ? node : NULL;
}

bool tape_check_write(const Array *target) {
    if (!array_check_writable(target)) {
        return false;
    }
    if (caller->mode.recording && caller->levels != NULL &&
        target->storage->serial < caller->levels->newest.serial) {
        return FAIL(ND_ERROR_AUTOGRAD, "under nd_vmap, a write to an array from outside the "
                                       "function cannot be recorded; do it under ND_PAUSE");
    }
    return !caller->mode.recording || !is_leaf(current_node(target)) ||
           FAIL(ND_ERROR_AUTOGRAD, "cannot write to an array with an attached gradient while "
                                   "recording; do it under ND_PAUSE");
}

/* No gradient flows through an operation that has no rule, so there a released input
 * is as good as a constant. */
static TapeNode *edge_target(const TapeEntry *entry, int input) {
    if (input_set_has(entry->constant_inputs, input)) {
        return NULL;
    }
    TapeNode *node = tape_node_of(entry->inputs[input]);
    return node != NULL && node->released && entry->rule == NULL ? NULL : node;
}

static bool save(TapeNode *node, int slot, const Array *value) {
    node->saved[slot] = array_hold(value, HELD_BY_TAPE);
    return node->saved[slot] != NULL;
}

static bool add_edges(TapeNode *node, const TapeEntry *entry, unsigned saves) {
    for (int item = 0; item < entry->input_count; item++) {
        Array *input = entry->inputs[item];
        Edge *edge = &node->edges[node->edge_count++];
        edge->node = node_retain(edge_target(entry, item));
        edge->layout = input->layout;
        edge->dtype = array_dtype(input);
        edge->device = array_device(input);
        bool is_needed = (saves & SAVES_EVERY_INPUT) != 0 || input_set_has(saves, item);
        if (is_needed && !save(node, item, input)) {
            return false;
        }
    }
    return true;
}

/* After the edges come the saved values, and then the parameters at the strictest alignment. */
static TapeNode *create_operation(const TapeEntry *entry, unsigned saves) {
    int saved_count = entry->input_count + entry->result_count + entry->extra_count;
    size_t bytes =
        (size_t)entry->input_count * sizeof(Edge) + (size_t)saved_count * sizeof(Array *);
    size_t padding = -(offsetof(TapeNode, edges) + bytes) % _Alignof(max_align_t);
    TapeNode *node =
        node_create(NODE_OPERATION, bytes + padding + entry->parameters_size + entry->state_size);
    if (node == NULL) {
        return NULL;
    }
    node->name = entry->name;
    node->rule = entry->rule;
    node->result_count = entry->result_count;
    node->saves_results = (saves & SAVES_OUTPUT) != 0;
    node->saved = (Array **)(node->edges + entry->input_count);
    for (; node->saved_count < saved_count; node->saved_count++) {
        node->saved[node->saved_count] = NULL;
    }
    node->parameters = (char *)node->edges + bytes + padding;
    if (entry->parameters_size > 0) {
        memcpy(node->parameters, entry->parameters, entry->parameters_size);
    }
    if (!add_edges(node, entry, saves)) {
        node_release(node);
        return NULL;
    }
    return node;
}

bool tape_begin(const TapeEntry *entry, TapeNode **node) {
    *node = NULL;
    bool is_tracked = false;
    unsigned saves = entry->always_saves;
    for (int item = 0; item < entry->input_count; item++) {
        TapeNode *source = edge_target(entry, item);
        if (source != NULL && source->released) {
            /* The result is only marked, so a running total grows no tape. */
            *node = node_retain(source);
            return true;
        }
        is_tracked = is_tracked || source != NULL;
        saves |= source != NULL && item < MOST_SAVED_INPUTS ? entry->saves[item] : 0;
    }
    *node = is_tracked ? create_operation(entry, saves) : NULL;
    return !is_tracked || *node != NULL;
}

static bool is_whole(const Array *array) {
    return array_size(array) == array->storage->count;
}

/* A history that could not follow a write must never give a gradient, so it counts as released. */
static bool lose_history(History *history) {
    static TapeNode lost = {
        .references = 1, .kind = NODE_CONSTANT, .released = true, .site = {"a failed call", NULL}};
    history_set_node(history, &lost);
    return false;
}

static bool make_region_constant(History *history, const Array *target) {
    TapeNode *old = history->node;
    if (array_size(target) == 0) {
        return true;
    }
    if (is_whole(target)) {
        history_set_node(history, NULL);
        return true;
    }
    if (old->released ||
        (old->kind == NODE_CONSTANT && layout_equal(&old->region, &target->layout))) {
        return true;
    }
    TapeNode *node = node_create(NODE_CONSTANT, 0);
    if (node == NULL) {
        return lose_history(history);
    }
    node_set_region(node, target);
    node->previous = node_retain(old);
    history_set_node(history, node);
    node_release(node);
    return true;
}

static bool attach_operation(Array *target, TapeNode *node) {
    History *history = target->history;
    TapeNode *rest = is_whole(target) ? NULL : history->node;
    if (rest != NULL && rest->released) {
        return true;
    }
    if (!node->released) {
        node_set_region(node, target);
        node->previous = node_retain(rest);
        if (node->saves_results && !save(node, node->edge_count, target)) {
            return lose_history(history);
        }
    }
    history_set_node(history, node);
    return true;
}

bool tape_note_write(Array *target, TapeNode *node) {
    bool noted = true;
    History *next = NULL;
    for (History *history = LIST_FIRST(&target->storage->histories); history != NULL;
         history = next) {
        next = LIST_NEXT(history, link);
        if (node == NULL || history != target->history) {
            noted = make_region_constant(history, target) && noted;
        }
    }
    return (node == NULL || (array_history(target) != NULL && attach_operation(target, node))) &&
           noted;
}

/* Gives an array that has no history a node with one edge. */
static bool start_history(Array *array, NodeKind kind, const Edge *edge, int slot) {
    History *history = array_history(array);
    TapeNode *node = history != NULL ? node_create(kind, sizeof(Edge)) : NULL;
    if (node != NULL) {
        node_set_region(node, array);
        node->name = kind == NODE_RESULT ? "result" : "saved";
        node->slot = (size_t)slot;
        node->edges[node->edge_count++] = *edge;
        node_retain(edge->node);
        history_set_node(history, node);
        node_release(node);
    }
    return node != NULL;
}

static bool add_result(TapeNode *operation, int slot, Array *result) {
    return !dtype_is_float(array_dtype(result)) ||
           start_history(result, NODE_RESULT, &(Edge){.node = operation}, slot);
}

bool tape_note_result(TapeNode *operation, int slot, Array *result) {
    if (operation->released) {
        return !dtype_is_float(array_dtype(result)) || tape_note_write(result, operation);
    }
    return (!operation->saves_results || save(operation, operation->edge_count + slot, result)) &&
           add_result(operation, slot, result);
}

bool tape_save_extra(TapeNode *operation, int extra_count, int extra, const Array *value) {
    return save(operation, operation->saved_count - extra_count + extra, value);
}

static bool link_to_original(TapeNode *operation, int slot, Array *view) {
    int result = slot - operation->edge_count;
    if (result < 0) {
        const Edge *edge = &operation->edges[slot];
        return edge->node == NULL || start_history(view, NODE_SAVED, edge, 0);
    }
    if (operation->result_count > 1) {
        return add_result(operation, result, view);
    }
    Edge edge = {operation, operation->region, operation->dtype, operation->device};
    return start_history(view, NODE_SAVED, &edge, 0);
}

Array *tape_revive(TapeNode *operation, int slot) {
    Array *saved = operation->saved[slot];
    if (!caller->mode.recording || slot >= operation->edge_count + operation->result_count) {
        return array_retain(saved);
    }
    OWNED Array *view = array_view(saved, &saved->layout);
    return view != NULL && link_to_original(operation, slot, view) ? array_retain(view) : NULL;
}
