/* Whether a backward would fail, and the leaves that a failed one would have reached. */
#include "autograd/failure.h"

#include "base/call.h"
#include "ndarray/array_handle.h"
#include "ndarray/capture.h"

static _Thread_local char this_thread;

void leaf_note_new_gradient(TapeNode *leaf) {
    bool keeps_flawed_sum = leaf->request == ND_GRAD_ADD && leaf_awaits_step(leaf);
    leaf->missed_backward = leaf->missed_backward && keeps_flawed_sum;
}

static bool note_delivery(void *subject, Array *loss_scale) {
    TapeNode *leaf = subject;
    leaf->deliveries++;
    leaf_note_new_gradient(leaf);
    leaf->replay = 0;
    leaf->delivering_thread = &this_thread;
    array_retain(loss_scale);
    array_release(leaf->loss_scale);
    leaf->loss_scale = loss_scale;
    return true;
}

static void note_miss(void *leaf) {
    ((TapeNode *)leaf)->missed_backward = true;
}

void leaf_note_delivery(TapeNode *leaf, const Replay *replay) {
    Array *scale = replay->loss_scale != NULL ? replay->loss_scale->state : NULL;
    note_delivery(leaf, scale);
    leaf->replay = replay->number;
    if (is_from_outside(leaf->maker) &&
        capture_action(&(Action){note_delivery, leaf, node_release_subject, note_miss, scale})) {
        node_retain(leaf);
        array_retain(scale);
        capture_reach(leaf->gradient->storage);
        capture_reach_tracked_inputs();
    }
}

static void mark_own_leaves(void) {
    for (TapeNode *leaf = newest_leaf(); leaf != NULL; leaf = leaf->older_leaf) {
        leaf->missed_backward |= leaf->delivering_thread == &this_thread && leaf_awaits_step(leaf);
    }
}

typedef struct Walk {
    uint64_t mark;
    TapeNode *pending;
    uint64_t latest_replay; /* whose leaves are marked already */
} Walk;

static void add_pending(Walk *walk, TapeNode *node) {
    if (node != NULL && node->visit != walk->mark) {
        node->visit = walk->mark;
        node->next_pending = walk->pending;
        walk->pending = node;
    }
}

static void add_sources(Walk *walk, const TapeNode *node) {
    for (int item = 0; item < node->edge_count; item++) {
        add_pending(walk, node->edges[item].node);
    }
    add_pending(walk, node->previous);
}

/* A released node has lost its edges, but the replay that released it reached all that lay behind.
 */
static void mark_behind_released(Walk *walk, const TapeNode *node) {
    if (node->replay == walk->latest_replay) {
        return;
    }
    walk->latest_replay = node->replay;
    for (TapeNode *leaf = newest_leaf(); leaf != NULL; leaf = leaf->older_leaf) {
        leaf->missed_backward |= leaf->replay == node->replay && leaf_awaits_step(leaf);
    }
}

static void add_heads(Walk *walk, NDList heads) {
    for (size_t item = 0; item < heads.count; item++) {
        OWNED Array *head = array_if_handle_is_one(heads.arrays[item]);
        TapeNode *node = head != NULL ? tape_node_of(head) : NULL;
        if (node != NULL) {
            add_pending(walk, node);
        } else {
            mark_own_leaves();
        }
    }
}

void replay_mark_missed_leaves(const Replay *replay, NDList heads) {
    Walk walk = {node_new_mark(), NULL, replay->number};
    if (call_check_list("arrays", heads.arrays, heads.count)) {
        add_heads(&walk, heads);
    }
    for (size_t item = 0; item < replay->count; item++) {
        add_pending(&walk, replay->sums[item].node);
    }
    while (walk.pending != NULL) {
        TapeNode *node = walk.pending;
        walk.pending = node->next_pending;
        node->missed_backward = node->kind == NODE_LEAF;
        if (node->released) {
            mark_behind_released(&walk, node);
        }
        add_sources(&walk, node);
    }
}

bool(nd_tape_is_released)(NDArray *array, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED Array *self = array_from_handle(array);
    Walk walk = {node_new_mark()};
    add_pending(&walk, self != NULL ? tape_node_of(self) : NULL);
    while (walk.pending != NULL && !walk.pending->released) {
        const TapeNode *node = walk.pending;
        walk.pending = node->next_pending;
        add_sources(&walk, node);
    }
    return walk.pending != NULL;
}
