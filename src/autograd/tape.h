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
} Edge;

/* Something that can compute again the values that its nodes have dropped. */
typedef struct Recomputer {
    size_t references;
    void (*destroy)(struct Recomputer *self);
} Recomputer;

typedef enum NodeKind {
    NODE_LEAF,
    NODE_OPERATION, /* with no rule, its inputs' gradients are zero */
    NODE_CONSTANT,  /* an unrecorded write to a part of the storage */
    NODE_RESULT,    /* one of several results; its one edge leads to their operation */
    NODE_SAVED,     /* a saved value, in a recorded backward; its edge leads to the original */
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
    uint32_t maker; /* see is_from_outside */
    Levels *levels; /* that the thread was at. A leaf has none. */
    const Level
        *exit; /* the one of those whose examples it shows, which its result lacks; or NULL */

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
    Array *loss_scale; /* the state of the one that its latest gradient was found under, or NULL */
    const void *delivering_thread;
    Lineage lineage;
    TapeNode *newer_leaf; /* in the list of all leaves */
    TapeNode *older_leaf;

    /* An operation. */
    const char *name;
    const void *rule; /* the operator, which the tape hands back but never looks at */
    void *parameters;
    int result_count; /* if more than 1, the node has no region, and each result has a node */
    size_t slot;      /* a result's number, or where the node's values start in its recomputer */
    Recomputer *recomputer;
    struct Callback *release; /* of a custom function's data, or NULL */
    bool saves_results;
    int saved_count;
    Array **saved; /* held values, or NULL: for each input, then each result, then each extra */
    int edge_count;

    Layout region; /* the elements that it wrote; a new node is zeroed only up to here */
    Edge edges[];
};

/* What a gradient needs: bit i for input i, and these. */
enum {
    SAVES_EVERY_INPUT = 1 << 6,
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
    const void *rule;
    const void *parameters; /* copied */
    size_t parameters_size;
    size_t state_size; /* bytes to set aside after those */
    Array *const *inputs;
    int input_count;
    unsigned constant_inputs; /* these get no gradient */
    const uint8_t *saves;     /* for each of the first MOST_SAVED_INPUTS inputs' gradients */
    unsigned always_saves;
    int result_count;
    int extra_count;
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

/* In place of that, for each of several results. They are new arrays. */
bool tape_note_result(TapeNode *operation, int slot, Array *result);

/* Holds one of the operation's `extra_count` by-products. */
bool tape_save_extra(TapeNode *operation, int extra_count, int extra, const Array *value);

/* One of the values in `saved`. While recording, its history leads back to the original, so that a
 * gradient which uses the value can be differentiated in turn. */
Array *tape_revive(TapeNode *operation, int slot);

/* Writes or adds a gradient of the leaf's shape, as it asked. It may take the value's buffer. */
bool leaf_receive_gradient(const TapeNode *leaf, Array *value);

/* Whether the gradient was written since an optimizer last used it. */
static inline bool leaf_awaits_step(const TapeNode *leaf) {
    return leaf->gradient != NULL && leaf->gradient->storage->version != leaf->consumed_version;
}

/* For a watch or an action. */
void node_release_subject(void *node);

/* Makes the array a new leaf. */
bool tape_attach(Array *array, NDGradReq request);

/* The node ends with so many bytes to spare. */
TapeNode *node_create(NodeKind kind, size_t spare_bytes);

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
    return node->kind == NODE_OPERATION && node->rule == NULL;
}

/* Fails if a backward has emptied it. Another thread's may, whenever this one lets go of the lock.
 */
bool node_check_not_released(const TapeNode *node);

/* Releases its saved values. */
void node_drop_saved(TapeNode *node);

/* Frees what an operation holds, and marks it as released. */
void node_empty(TapeNode *node);

/* Retains the node, which may be NULL. */
void history_set_node(History *history, TapeNode *node);

#endif
