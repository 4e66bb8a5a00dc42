/* Nodes are replayed in reverse order of creation, which is always a valid order. */
#include "autograd/replay.h"

#include "base/memory.h"
#include "ndarray/recipe.h"
#include "ndarray/transfer.h"

static bool check_not_released(const TapeNode *node) {
    const char *where = node->site.where;
    return !node->released ||
           FAIL(ND_ERROR_AUTOGRAD,
                "this depends on the result of %s%s%s, whose tape an earlier backward released. "
                "Carry values from step to step with nd_detach, or keep the tape with "
                ".retain_graph = true",
                node->site.function, where != NULL ? " at " : "", where != NULL ? where : "");
}

static bool visit(Replay *replay, TapeNode *node, uint64_t mark) {
    if (node == NULL || node->visit == mark) {
        return true;
    }
    if (!check_not_released(node) ||
        !reserve_items(&replay->sums, &replay->capacity, replay->count + 1, sizeof(Accumulator))) {
        return false;
    }
    node->visit = mark;
    replay->sums[replay->count++] =
        (Accumulator){.node = node_retain(node), .arithmetic = replay->arithmetic};
    return true;
}

static bool visit_sources(Replay *replay, const TapeNode *node, uint64_t mark) {
    for (int item = 0; item < node->edge_count; item++) {
        TapeNode *source = node->edges[item].node;
        bool is_unneeded = source != NULL && source->released && node->differentiate == NULL;
        if (!is_unneeded && !visit(replay, source, mark)) {
            return false;
        }
    }
    return visit(replay, node->previous, mark);
}

static int newest_first(const void *left, const void *right) {
    uint64_t left_sequence = ((const Accumulator *)left)->node->sequence;
    uint64_t right_sequence = ((const Accumulator *)right)->node->sequence;
    return (left_sequence < right_sequence) - (left_sequence > right_sequence);
}

bool replay_collect(Replay *replay, Array *const *heads, size_t head_count) {
    static uint64_t last_mark;
    uint64_t mark = ++last_mark;
    for (size_t item = 0; item < head_count; item++) {
        TapeNode *node = tape_node_of(heads[item]);
        if (node == NULL) {
            return FAIL(ND_ERROR_AUTOGRAD,
                        "the array has no recorded history: compute it under ND_RECORD, from an "
                        "array that was given to nd_attach_grad");
        }
        if (!visit(replay, node, mark)) {
            return false;
        }
    }
    for (size_t item = 0; item < replay->count; item++) {
        if (!visit_sources(replay, replay->sums[item].node, mark)) {
            return false;
        }
    }
    qsort(replay->sums, replay->count, sizeof(Accumulator), newest_first);
    return true;
}

static Accumulator *sum_of(const Replay *replay, TapeNode *node) {
    if (node == NULL) {
        return NULL;
    }
    const Accumulator key = {.node = node};
    return bsearch(&key, replay->sums, replay->count, sizeof(Accumulator), newest_first);
}

bool replay_seed(Replay *replay, const Array *head, Array *gradient) {
    return accumulator_add(sum_of(replay, tape_node_of(head)), &head->layout, gradient);
}

static bool propagate_node(Replay *replay, Accumulator *sum) {
    const TapeNode *node = sum->node;
    OWNED Array *gradient = NULL;
    /* Another thread may have run backward over this node while we waited for something. */
    if (!check_not_released(node) ||
        !accumulator_take(sum, &gradient, sum_of(replay, node->previous))) {
        return false;
    }
    if (gradient == NULL || node->differentiate == NULL) {
        return true;
    }
    for (int item = 0; item < node->edge_count; item++) {
        const Edge *edge = &node->edges[item];
        if (edge->node == NULL) {
            continue;
        }
        OWNED Array *share = node->differentiate(node, item, gradient);
        if (share == NULL || !accumulator_add(sum_of(replay, edge->node), &edge->layout, share)) {
            return false;
        }
    }
    return true;
}

bool replay_propagate(Replay *replay, bool retain) {
    for (size_t item = 0; item < replay->count; item++) {
        Accumulator *sum = &replay->sums[item];
        if (sum->node->kind == NODE_LEAF) {
            continue;
        }
        if (!propagate_node(replay, sum)) {
            return false;
        }
        if (!retain) {
            node_empty(sum->node);
        }
    }
    return true;
}

static bool deliver(Accumulator *sum) {
    const TapeNode *leaf = sum->node;
    OWNED Array *value = NULL;
    if (!accumulator_take(sum, &value, NULL)) {
        return false;
    }
    if (value == NULL) {
        value = array_constant(&leaf->region.shape, leaf->dtype, leaf->device, 0);
    }
    Formula addition = {OP_ADD, leaf->dtype, {leaf->gradient, value}};
    bool adds = leaf->request == ND_GRAD_ADD;
    return value != NULL &&
           (adds ? array_compute_into(leaf->gradient, &addition)
                 : array_assign_last_use(leaf->gradient, value)) &&
           tape_note_write(leaf->gradient, NULL);
}

bool replay_deliver(Replay *replay) {
    for (size_t item = 0; item < replay->count; item++) {
        if (replay->sums[item].node->kind == NODE_LEAF && !deliver(&replay->sums[item])) {
            return false;
        }
    }
    return true;
}

void replay_end(Replay *replay) {
    for (size_t item = 0; item < replay->count; item++) {
        array_release(replay->sums[item].value);
        node_release(replay->sums[item].node);
    }
    free(replay->sums);
}
