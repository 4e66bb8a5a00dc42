/* The tape: a graph of nodes, each of which describes one value of one storage. It knows no
 * operator. Everything here needs the library lock.
 *
 * Views are never recorded. An edge says which elements of a node's storage were read, and a node
 * says which it wrote; the rest of the storage is as its `previous` node left it. */
#ifndef AUTOGRAD_TAPE_H
#define AUTOGRAD_TAPE_H

#include "ndarray/array.h"
#include <ndarray/autograd.h>

typedef struct Edge {
    TapeNode *node; /* NULL when this input needs no gradient */
    Layout layout;
    NDDType dtype;
    Device *device;
    Array *saved; /* the input's value, if some gradient needs it */
} Edge;

/* One node's turn in backward: see replay.h. */
typedef struct Flow Flow;
typedef bool (*GradientFunction)(TapeNode *node, const Flow *flow);

/* Something that can bring back the saved values of the nodes that refer to it. */
typedef struct Keeper {
    size_t references;
    void (*destroy)(struct Keeper *keeper);
} Keeper;

typedef enum NodeKind {
    NODE_LEAF,
    NODE_OPERATION, /* with no gradient function, its inputs' gradients are zero */
    NODE_CONSTANT,  /* an unrecorded write to a part of the storage */
    NODE_RESULT,    /* one of several results; its one edge leads to their operation */
} NodeKind;

/* How a parameter came by its value, from which ranks can tell that theirs are still equal. */
typedef struct Lineage {
    uint64_t checkpoint; /* a digest of the training state that was last loaded with it, or 0 */
    uint64_t rates;      /* a digest of the learning rates of its steps */
    uint64_t version;    /* of its storage, when those two last accounted for its value */
} Lineage;

struct TapeNode {
    size_t references;
    uint64_t sequence; /* greater than that of every node that this one refers to */
    uint64_t visit;
    size_t place; /* among the sums of the last replay that reached it */
    size_t bytes;
    TapeNode *next_pending; /* for walks of the tape that may neither recurse nor allocate */
    NodeKind kind;
    bool released;
    uint64_t replay; /* the number of the replay that released it, or last gave it a gradient */
    Site site;

    Layout region;
    int64_t storage_count;
    NDDType dtype;
    Device *device;
    TapeNode *previous;

    /* A leaf. */
    NDGradReq request;
    Array *gradient;
    uint64_t deliveries;       /* how many backward passes have reached it */
    uint64_t consumed_version; /* of the gradient's storage, at the last optimizer step */
    bool missed_backward;      /* one that would have reached it failed: see failure.h */
    const void *delivering_thread;
    Lineage lineage;
    TapeNode *newer_leaf; /* in the list of all leaves */
    TapeNode *older_leaf;

    /* An operation. */
    const char *name;
    GradientFunction differentiate;
    const void *rule;
    const void *parameters;
    int result_count; /* if not 0, the node has no region, and its results have nodes of their own
                       */
    size_t slot;      /* a result's number, or the node's number in its keeper */
    Keeper *keeper;
    bool saves_output;
    Array *saved_output;
    int edge_count;
    Edge edges[];
};

/* What a gradient needs: bit i for input i, and this bit for the output. */
enum {
    SAVES_OUTPUT = 1 << 7,
    MOST_SAVED_INPUTS = 5
};

/* A set of inputs has a bit for each of the first few. */
static inline bool input_set_has(unsigned set, int input) {
    return input < MOST_SAVED_INPUTS && (set >> input & 1U) != 0;
}

/* An operation, as the operator layer describes it. */
typedef struct TapeEntry {
    const char *name;
    GradientFunction differentiate;
    const void *rule;
    const void *parameters; /* copied */
    size_t parameters_size;
    Array *const *inputs;
    int input_count;
    unsigned constant_inputs; /* these get no gradient */
    const uint8_t *saves;     /* for each of the first MOST_SAVED_INPUTS inputs' gradients */
} TapeEntry;

/* Borrowed: the node that a gradient of this array would flow to, or NULL. */
TapeNode *tape_node_of(const Array *array);

/* Fails if it has none. `what` names the array in the message. */
bool tape_check_history(const Array *array, const char *what);

/* Borrowed: the array's leaf, if the array is exactly that leaf. */
TapeNode *tape_leaf_of(const Array *array);

/* Fails if the target is frozen, or if the thread is recording and the target belongs to a leaf. */
bool tape_check_write(const Array *target);

/* Call before the operation runs, while the inputs still have their values. `*node` is NULL if
 * there is nothing to record; otherwise the caller releases it. */
bool tape_begin(const TapeEntry *entry, TapeNode **node);

/* Call after any write to `target`, with tape_begin's node or NULL. */
bool tape_note_write(Array *target, TapeNode *node);

/* An edge that reads the array as it is now. It saves nothing yet. */
Edge tape_edge_to(const Array *array);

/* Gives an array that has no history the node of one of an operation's several results. */
bool tape_add_result(TapeNode *operation, size_t slot, Array *result);

/* A view of a saved value. While recording, its history leads back along the edge, whose own
 * `saved` is ignored, so that a gradient which uses the value can be differentiated in turn. */
Array *tape_revive(const Array *saved, const Edge *edge);

/* Writes or adds a gradient of the leaf's shape, as it asked. It may take the value's buffer. */
bool leaf_receive_gradient(const TapeNode *leaf, Array *value);

/* Whether the gradient was written since an optimizer last used it. */
static inline bool leaf_awaits_step(const TapeNode *leaf) {
    return leaf->gradient != NULL && leaf->gradient->storage->version != leaf->consumed_version;
}

/* Makes the array a new leaf. */
bool tape_attach(Array *array, NDGradReq request);

TapeNode *node_create(NodeKind kind, int edge_count, size_t parameters_size);

/* The start of the list of all leaves. */
TapeNode *newest_leaf(void);

/* A value for `visit` that no node has yet. */
uint64_t node_new_mark(void);

void node_set_region(TapeNode *node, const Array *array);
TapeNode *node_retain(TapeNode *node);

/* Never recurses, however long the tape. NULL is ignored. */
void node_release(TapeNode *node);

/* Whether no gradient flows through the node. */
static inline bool node_is_flat(const TapeNode *node) {
    return node->kind == NODE_OPERATION && node->differentiate == NULL;
}

/* Frees what an operation holds, and marks it as released. */
void node_empty(TapeNode *node);

/* Retains the node, which may be NULL. */
void history_set_node(History *history, TapeNode *node);

#endif
