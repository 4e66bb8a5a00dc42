/* Adding operations and writes to the tape. */
#include "autograd/replay.h"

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
    return !nd_is_recording() || !is_leaf(current_node(target)) ||
           FAIL(ND_ERROR_AUTOGRAD, "cannot write to an array with an attached gradient while "
                                   "recording; do it under ND_PAUSE");
}

/* No gradient flows through an operation that has no gradient function, so there a released input
 * is as good as a constant. */
static TapeNode *edge_target(const TapeEntry *entry, int input) {
    if (input_set_has(entry->constant_inputs, input)) {
        return NULL;
    }
    TapeNode *node = tape_node_of(entry->inputs[input]);
    return node != NULL && node->released && entry->differentiate == NULL ? NULL : node;
}

static bool add_edges(TapeNode *node, const TapeEntry *entry, unsigned saves) {
    for (int item = 0; item < entry->input_count; item++) {
        Array *input = entry->inputs[item];
        Edge *edge = &node->edges[node->edge_count++];
        *edge = (Edge){node_retain(edge_target(entry, item)), input->layout, array_dtype(input),
                       array_device(input), NULL};
        if (input_set_has(saves, item)) {
            edge->saved = array_hold(input, HELD_BY_TAPE);
            if (edge->saved == NULL) {
                return false;
            }
        }
    }
    return true;
}

static TapeNode *create_operation(const TapeEntry *entry, unsigned saves) {
    TapeNode *node = node_create(NODE_OPERATION, entry->input_count, entry->parameters_size);
    if (node == NULL) {
        return NULL;
    }
    node->name = entry->name;
    node->differentiate = entry->differentiate;
    node->rule = entry->rule;
    node->parameters =
        memcpy(node->edges + entry->input_count, entry->parameters, entry->parameters_size);
    node->saves_output = (saves & SAVES_OUTPUT) != 0;
    if (!add_edges(node, entry, saves)) {
        node_release(node);
        return NULL;
    }
    return node;
}

bool tape_begin(const TapeEntry *entry, TapeNode **node) {
    *node = NULL;
    bool is_tracked = false;
    unsigned saves = 0;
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
    TapeNode *node = node_create(NODE_CONSTANT, 0, 0);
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
        node->saved_output = node->saves_output ? array_hold(target, HELD_BY_TAPE) : NULL;
        if (node->saves_output && node->saved_output == NULL) {
            return lose_history(history);
        }
    }
    history_set_node(history, node);
    return true;
}

bool tape_note_write(Array *target, TapeNode *node) {
    bool noted = true;
    History *next = NULL;
    for (History *history = target->storage->histories; history != NULL; history = next) {
        next = history->next;
        if (node == NULL || history != target->history) {
            noted = make_region_constant(history, target) && noted;
        }
    }
    return (node == NULL || (array_history(target) != NULL && attach_operation(target, node))) &&
           noted;
}

Edge tape_edge_to(const Array *array) {
    return (Edge){node_retain(tape_node_of(array)), array->layout, array_dtype(array),
                  array_device(array), NULL};
}

/* A node with one edge, as the whole history of an array that had none. */
static TapeNode *start_history(Array *array, NodeKind kind, const Edge *edge) {
    History *history = array_history(array);
    TapeNode *node = history != NULL ? node_create(kind, 1, 0) : NULL;
    if (node != NULL) {
        node_set_region(node, array);
        node->edges[node->edge_count++] =
            (Edge){node_retain(edge->node), edge->layout, edge->dtype, edge->device, NULL};
        history_set_node(history, node);
        node_release(node);
    }
    return node;
}

bool tape_add_result(TapeNode *operation, size_t slot, Array *result) {
    TapeNode *node = start_history(result, NODE_RESULT, &(Edge){.node = operation});
    if (node != NULL) {
        node->name = "result";
        node->slot = slot;
    }
    return node != NULL;
}

static bool pass_gradient_on(TapeNode *node, const Flow *flow) {
    (void)node;
    return !flow_wants(flow, 0) || flow_give(flow, 0, flow->gradients[0]);
}

Array *tape_revive(const Array *saved, const Edge *edge) {
    OWNED Array *view = array_view(saved, &saved->layout);
    if (view == NULL || !nd_is_recording() || edge->node == NULL) {
        return array_retain(view);
    }
    TapeNode *node = start_history(view, NODE_OPERATION, edge);
    if (node == NULL) {
        return NULL;
    }
    node->name = "saved";
    node->differentiate = pass_gradient_on;
    return array_retain(view);
}
