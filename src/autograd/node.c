/* The life of a tape node. */
#include "autograd/tape.h"

#include "base/call.h"
#include "base/recycling.h"

static TapeNode *leaves;

TapeNode *newest_leaf(void) {
    return leaves;
}

static void list_leaf(TapeNode *leaf) {
    leaf->older_leaf = leaves;
    if (leaves != NULL) {
        leaves->newer_leaf = leaf;
    }
    leaves = leaf;
}

static void unlist_leaf(const TapeNode *leaf) {
    *(leaf->newer_leaf != NULL ? &leaf->newer_leaf->older_leaf : &leaves) = leaf->older_leaf;
    if (leaf->older_leaf != NULL) {
        leaf->older_leaf->newer_leaf = leaf->newer_leaf;
    }
}

TapeNode *node_create(NodeKind kind, size_t spare_bytes) {
    static uint64_t next_sequence;
    size_t bytes = sizeof(TapeNode) + spare_bytes;
    TapeNode *node = allocate_recycled(bytes);
    if (node != NULL) {
        memset(node, 0, offsetof(TapeNode, region));
        node->references = 1;
        node->sequence = ++next_sequence;
        node->kind = kind;
        node->bytes = bytes;
        node->site = caller->site;
        node->maker = caller->capture_number;
        node->levels = kind != NODE_LEAF ? levels_retain(caller->levels) : NULL;
    }
    if (node != NULL && kind == NODE_LEAF) {
        list_leaf(node);
    }
    return node;
}

uint64_t node_new_mark(void) {
    static uint64_t last_mark;
    return ++last_mark;
}

void node_set_region(TapeNode *node, const Array *array) {
    node->region = array->layout;
    node->storage_count = array->storage->count;
    node->dtype = array_dtype(array);
    node->device = array_device(array);
}

TapeNode *node_retain(TapeNode *node) {
    if (node != NULL) {
        node->references++;
    }
    return node;
}

static void drop_reference(TapeNode *node, TapeNode **dead) {
    if (node != NULL && --node->references == 0) {
        node->next_pending = *dead;
        *dead = node;
    }
}

/* Saved values and gradients have no history, so releasing them reaches no other node. */
void node_drop_saved(TapeNode *node) {
    for (int slot = 0; slot < node->saved_count; slot++) {
        array_release(node->saved[slot]);
        node->saved[slot] = NULL;
    }
}

static void drop_contents(TapeNode *node, TapeNode **dead) {
    for (int item = 0; item < node->edge_count; item++) {
        drop_reference(node->edges[item].node, dead);
    }
    drop_reference(node->previous, dead);
    node_drop_saved(node);
    if (node->recomputer != NULL && --node->recomputer->references == 0) {
        node->recomputer->destroy(node->recomputer);
    }
    if (node->release != NULL) {
        call_afterwards(node->release);
    }
    node->release = NULL;
    node->recomputer = NULL;
    node->edge_count = 0;
    node->saved_count = 0;
    node->previous = NULL;
}

static void free_dead(TapeNode *dead) {
    while (dead != NULL) {
        TapeNode *node = dead;
        dead = node->next_pending;
        drop_contents(node, &dead);
        if (node->kind == NODE_LEAF) {
            unlist_leaf(node);
            array_release(node->gradient);
            array_release(node->loss_scale);
        }
        if (node->levels != NULL) {
            levels_release(node->levels);
        }
        recycle(node, node->bytes);
    }
}

void node_release(TapeNode *node) {
    TapeNode *dead = NULL;
    drop_reference(node, &dead);
    free_dead(dead);
}

void node_release_subject(void *node) {
    node_release(node);
}

bool node_check_not_released(const TapeNode *node) {
    const char *where = node->site.where;
    return !node->released ||
           FAIL(ND_ERROR_AUTOGRAD,
                "this depends on the result of %s%s%s, whose tape an earlier backward released. "
                "Carry values from step to step with nd_detach, or keep the tape with "
                ".retain_graph = true",
                node->site.function, where != NULL ? " at " : "", where != NULL ? where : "");
}

void node_empty(TapeNode *node) {
    TapeNode *dead = NULL;
    node->released = true;
    drop_contents(node, &dead);
    free_dead(dead);
}

void history_set_node(History *history, TapeNode *node) {
    TapeNode *former = history->node;
    history->node = node_retain(node);
    history->release_node = node_release;
    history_list(history, node != NULL && node->kind != NODE_LEAF);
    node_release(former);
}
