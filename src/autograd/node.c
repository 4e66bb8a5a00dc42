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

TapeNode *node_create(NodeKind kind, int edge_count, size_t parameters_size) {
    static uint64_t next_sequence;
    size_t bytes = sizeof(TapeNode) + (size_t)edge_count * sizeof(Edge) + parameters_size;
    TapeNode *node = allocate_recycled(bytes);
    if (node != NULL) {
        *node = (TapeNode){.references = 1, .sequence = ++next_sequence, .kind = kind};
        node->bytes = bytes;
        node->site = call_site();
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
static void drop_contents(TapeNode *node, TapeNode **dead) {
    for (int item = 0; item < node->edge_count; item++) {
        drop_reference(node->edges[item].node, dead);
        array_release(node->edges[item].saved);
    }
    drop_reference(node->previous, dead);
    array_release(node->saved_output);
    if (node->keeper != NULL && --node->keeper->references == 0) {
        node->keeper->destroy(node->keeper);
    }
    node->keeper = NULL;
    node->edge_count = 0;
    node->previous = NULL;
    node->saved_output = NULL;
}

static void free_dead(TapeNode *dead) {
    while (dead != NULL) {
        TapeNode *node = dead;
        dead = node->next_pending;
        drop_contents(node, &dead);
        if (node->kind == NODE_LEAF) {
            unlist_leaf(node);
            array_release(node->gradient);
        }
        recycle(node, node->bytes);
    }
}

void node_release(TapeNode *node) {
    TapeNode *dead = NULL;
    drop_reference(node, &dead);
    free_dead(dead);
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
