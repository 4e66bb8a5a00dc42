/* A model is a graph of operators, as a file describes one. Importing reads a model and then runs
 * it, and exporting traces one and then writes it. Everything here needs the library lock.
 *
 * All of a model's parts come from model_allocate, and last as long as it does. */
#ifndef MODELS_CORE_MODEL_H
#define MODELS_CORE_MODEL_H

#include "base/memory.h"
#include "dispatch/array_list.h"
#include "models/core/arena.h"
#include "ndarray/dict_object.h"
#include <ndarray/models.h>

enum {
    MOST_NODES = 1000000,
    DEEPEST_NESTING = 32
};

typedef struct Node Node;
typedef struct NodeCall NodeCall;

/* What flows from one node to others. */
typedef struct Value {
    size_t number; /* among the model's values */
    const char *name;
    Node *maker;   /* NULL for an input, a weight or a constant */
    NDDType dtype; /* these two are ND_DTYPE_DEFAULT and have -1 axes, unless they are known */
    NDShape shape;

    /* What the file gave. A weight is then moved to the model's dict. */
    Array *on_host;
    Array *on_device; /* only of a constant with several elements that kernels read */
    bool may_be_weight;
    bool is_weight;
    bool is_state; /* a weight that is not trained, such as a moving mean */

    /* These belong to the passes. */
    bool is_used;
    bool is_static;   /* it follows from constants and from the inputs' shapes */
    bool is_steering; /* it is static, and some node reads it on the host */
    bool is_operand;  /* a node on the device takes it */
    bool is_derived;  /* it follows from constants and weights */
    bool is_cached;   /* it is derived, and something that is not takes it */
    bool has_expiry;
    bool is_drawn; /* by nd_print_graph */
    struct Value *next_to_expire;

    /* These belong to the exporter. */
    const void *elements; /* of a constant */
    bool follows_inputs;
} Value;

/* An optional input or output that is left out is NULL. */
typedef struct ValueList {
    size_t count;
    Value **items;
} ValueList;

#define VALUES(...)                                                                                \
    ((ValueList){sizeof((Value *[]){__VA_ARGS__}) / sizeof(Value *), (Value *[]){__VA_ARGS__}})

/* A list of nodes, each after those whose outputs it takes. */
typedef struct Body {
    ValueList inputs;
    ValueList outputs;
    Node *first;
    Node *last;
} Body;

/* It has one of the five. A single number or text is a list of one. */
typedef struct Attribute {
    const char *name;
    NDIntegers integers;
    NDValues numbers;
    NDNames texts;
    Array *tensor;
    Body *body;
    bool is_list;
    struct Attribute *next;
} Attribute;

/* How to run one type of node. The sets of inputs have a bit for each of the first. */
typedef struct Rule {
    const char *type;
    NDArray *(*run)(NodeCall *self); /* returns the first output */
    size_t fewest_inputs;
    size_t most_inputs;
    /* Those that it understands, with spaces between. "mode=a|b" lists the texts that one may have,
     * of which the first is its default, and "to:dtype" is an element type. */
    const char *attributes;
    unsigned host_inputs;  /* which it reads on the host, such as a new shape */
    unsigned shape_inputs; /* of which it needs only the shape and the dtype */
    size_t more_outputs;   /* the most that it gives beyond the first */
    bool is_impure;        /* it draws random numbers, or has a body */
    int variant;
} Rule;

/* Inference takes a shorter way, on which a batch norm is folded into the weights before it. */
typedef enum Path {
    PATH_BOTH,
    PATH_PLAIN,
    PATH_FOLDED
} Path;

struct Node {
    const Rule *rule;
    const char *type;
    const char *name;
    int64_t opset;
    ValueList inputs;
    ValueList outputs;
    unsigned state_inputs;
    Attribute *attributes;
    Node *previous;
    Node *next;

    Path path;
    bool is_on_host;
    bool is_derived;
    Value *expiring; /* a list of the values that nothing needs after this node */
};

/* A value's contents during a run. A static one may be in both places. */
typedef struct Slot {
    Array *array;
    Array *on_host;
} Slot;

typedef struct Model {
    size_t references;
    Arena arena;
    ArrayList arrays; /* of attributes */
    Value **values;
    size_t value_count;
    size_t value_capacity;
    size_t node_count;

    const char *format;
    Body body;
    NDPortInfo *ports; /* the inputs', and then the outputs' */
    Device *device;
    Dict *weights;
    size_t attached; /* how many of the first values have been given any gradient that is due */

    Slot *cache; /* of the derived values, for the weights that had the stamp */
    uint64_t cache_stamp;
} Model;

Model *model_create(void);

/* NULL is ignored. */
void model_release(Model *model);

static inline void model_release_at(Model *const *model) {
    model_release(*model);
}

#define OWNED_MODEL __attribute__((cleanup(model_release_at)))

/* Releases the arrays of a slot for each value, and frees the slots. NULL is ignored. */
void slots_free(const Model *model, Slot *slots);

static inline void *model_allocate(Model *model, size_t count, size_t item_size) {
    return arena_allocate(&model->arena, count, item_size);
}

void *model_copy(Model *model, const void *items, size_t count, size_t item_size);
char *model_format(Model *model, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Takes over the reference, and returns the array. */
Array *model_keep(Model *model, Array *array);

Value *value_create(Model *model, const char *name);

/* Takes over the reference to an array on the host, even when it fails. */
bool value_set_constant(Value *value, Array *array);

/* Whether it is a constant with one element, and if so that number. */
bool value_is_number(const Value *value, Number *number);

bool value_list_create(Model *model, ValueList *list, size_t count);

/* The node is in no body yet, and its inputs and outputs are all NULL. */
Node *node_allocate(Model *model, const char *type, size_t input_count, size_t output_count);

/* Puts the node before another, or last if that is NULL, and makes it the maker of its outputs. */
void body_insert(Body *body, Node *node, Node *before);
void body_remove(Body *body, Node *node);

static inline Value *node_input(const Node *node, size_t position) {
    return position < node->inputs.count ? node->inputs.items[position] : NULL;
}

static inline bool is_among(unsigned inputs, size_t position) {
    return position < 32 && (inputs >> position & 1U) != 0;
}

/* NULL, with no fault, if there is none. */
const Attribute *attribute_find(const Node *node, const char *name);

/* The name must last. Lists are copied. */
Attribute *attribute_add(Model *model, Node *node, const char *name);
bool attribute_add_integers(Model *model, Node *node, const char *name, NDIntegers integers);
bool attribute_add_integer(Model *model, Node *node, const char *name, int64_t integer);
bool attribute_add_number(Model *model, Node *node, const char *name, double number);
bool attribute_add_text(Model *model, Node *node, const char *name, const char *text);

/* These give the fallback, or an empty list, unless the node has an attribute of that kind. */
int64_t attribute_integer(const Node *node, const char *name, int64_t fallback);
double attribute_number(const Node *node, const char *name, double fallback);
NDIntegers attribute_integers(const Node *node, const char *name);
const char *attribute_text(const Node *node, const char *name, const char *fallback);

/* Calls the function for each value that the node takes, or that its bodies take or give. */
void node_visit_uses(const Node *node, void (*visit)(Value *value, void *argument), void *argument);

/* Removes the nodes that no output depends on, and sets each value's `is_used`. */
void model_prune(Model *model);

#endif
