/* Arrays and their storage. Everything here needs the library lock. A function that returns an
 * array gives a new reference, unless it says "borrowed".
 *
 * An array is a strided view of a storage. A storage's contents are a buffer or, until someone
 * needs them, a recipe. A *held* array keeps its value: before a write would change it, it is moved
 * to a storage of its own (see write.h). */
#ifndef NDARRAY_ARRAY_H
#define NDARRAY_ARRAY_H

#include "base/call.h"
#include "device/device.h"
#include "ndarray/levels.h"
#include <sys/queue.h>

typedef struct Array Array;
typedef struct Storage Storage;
typedef struct TapeNode TapeNode;

/* An argument of a recipe: a held array, or else a constant. */
typedef struct Ingredient {
    Array *held;
    NDDType dtype;
    Scalar constant;
} Ingredient;

typedef enum RecipeKind {
    RECIPE_NONE,
    RECIPE_CONSTANT, /* ingredient 0 throughout */
    RECIPE_ALIAS,    /* the value of ingredient 0, which has the recipe's shape */
    RECIPE_INSTRUCTION,
    /* It has a value for each example of the recipe's level. Those are the rows of ingredient 0,
     * which is no hold. Such a storage counts as computed, but has no buffer: see stack.h. */
    RECIPE_STACK,
} RecipeKind;

/* Upper bounds on a recipe together with those that it would absorb. */
typedef struct RecipeSize {
    int length;
    int leaves;
    int cost; /* in additions for each element */
    int64_t kept_elements;
} RecipeSize;

typedef struct Recipe {
    RecipeKind kind;
    Opcode opcode;
    NDDType dtype; /* of the instruction; its arguments and result are converted as needed */
    bool was_absorbed;
    RecipeSize size;
    Origin origin;
    Level level;
    NDShape shape;
    Ingredient ingredients[MOST_ARGUMENTS];
} Recipe;

/* What the tape knows of a storage's value. Views share one; detach and attach_grad start another.
 */
typedef struct History {
    size_t references;
    Storage *storage;
    bool is_listed;
    LIST_ENTRY(History) link; /* in the storage's list */
    TapeNode *node;
    void (*release_node)(TapeNode *node);
} History;

typedef enum Holder {
    HELD_BY_NOBODY,
    HELD_BY_RECIPE,
    HELD_BY_TAPE
} Holder;

/* Whether a storage holds nothing but 0s and 1s, as far as it is known: see dispatch/masks.h. */
typedef enum Truths {
    TRUTHS_NONE,
    TRUTHS_ZEROS,
    TRUTHS_ONES,
    TRUTHS_MASK /* those of a comparison */
} Truths;

struct Storage {
    size_t references;
    Device *device;
    NDDType dtype;
    int64_t count;
    uint64_t serial;      /* greater than that of every older storage */
    uint64_t version;     /* counts writes */
    uint32_t maker;       /* see is_from_outside */
    uint32_t attachments; /* counts the gradients that were attached to its arrays */
    bool was_suspect;     /* see binding_state */
    bool is_frozen;
    bool is_loaded; /* from a file, which makes any dict that holds it a loaded model */
    bool is_mapped; /* its memory is that file, which nothing is meant to change */
    Truths truths;
    bool is_number; /* stands for the number from nd_scalar, which is then `number` */
    Number number;
    Buffer *buffer;
    LIST_HEAD(, History) histories; /* only those that a write must change: see history_list */
    LIST_HEAD(, Array) holds;
    Range held_range; /* covers every hold, so that most writes need not look at them */
    size_t tape_holds;
    Array *master; /* see master_of */
    uint64_t master_version;
    Array *narrowed; /* its latest cast under ND_AUTOCAST */
    uint64_t narrowed_version;
    Recipe recipe; /* only its kind means anything while that is RECIPE_NONE */
};

struct Array {
    size_t references;
    Storage *storage;
    History *history; /* made when first needed */
    uint32_t maker;
    Holder holder;
    bool is_gathered;      /* a copy made by indexing, which its owner may mistake for a view */
    int64_t writes_passed; /* as a hold: those that had to look at it, and missed it */
    LIST_ENTRY(Array) hold_link;
    Layout layout;
};

/* Whether this thread is being captured (see capture.h), and the object was not made under that
 * capture. An object's maker is the number of the capture that it was made under, or 0. */
static inline bool is_from_outside(uint32_t maker) {
    return caller->capture_number != 0 && maker != caller->capture_number;
}

/* A capture must not take in a recipe from outside, since the array may be written before a replay.
 */
static inline bool storage_has_recipe(const Storage *storage, RecipeKind kind) {
    return storage->recipe.kind == kind && !is_from_outside(storage->maker);
}

static inline bool storage_is_stack(const Storage *storage) {
    return storage->recipe.kind == RECIPE_STACK;
}

static inline void storage_note_write(Storage *storage) {
    if (caller->tracer != NULL) {
        caller->tracer->note_write(storage->serial);
    }
    storage->version++;
    storage->truths = TRUTHS_NONE;
    storage->is_number = false;
}

static inline NDDType array_dtype(const Array *array) {
    return array->storage->dtype;
}

static inline Device *array_device(const Array *array) {
    return array->storage->device;
}

static inline const NDShape *array_shape(const Array *array) {
    return &array->layout.shape;
}

static inline int64_t array_size(const Array *array) {
    return shape_size(&array->layout.shape);
}

static inline size_t array_bytes(const Array *array) {
    return dtype_bytes(array_dtype(array), array_size(array));
}

static inline bool array_is_quantised(const Array *array) {
    return dtype_is_quantised(array->storage->dtype);
}

static inline bool array_is_mask(const Array *array) {
    return array->storage->dtype == ND_BOOL || array->storage->truths == TRUTHS_MASK;
}

static inline bool array_is_constant(const Array *array) {
    return storage_has_recipe(array->storage, RECIPE_CONSTANT);
}

/* Whether the user can reach its memory, and so may change it unannounced. It then keeps its buffer
 * for good, and nothing is held in it. */
static inline bool array_is_shared(const Array *array) {
    const Buffer *buffer = array->storage->buffer;
    return buffer != NULL && atomic_load_explicit(&buffer->is_shared, memory_order_relaxed);
}

void array_destroy(Array *array);

/* Both ignore NULL. */
static inline Array *array_retain(Array *array) {
    if (array != NULL) {
        array->references++;
    }
    return array;
}

static inline void array_release(Array *array) {
    if (array != NULL && --array->references == 0) {
        array_destroy(array);
    }
}

static inline void array_release_at(Array *const *array) {
    array_release(*array);
}

/* Marks a local variable whose reference is released at the closing brace. */
#define OWNED __attribute__((cleanup(array_release_at)))

/* Dense, with no contents yet: the caller writes every element before anyone reads one. */
Array *array_create(const NDShape *shape, NDDType dtype, Device *device);

/* The number must suit the dtype. It takes no memory until a kernel needs it spelled out. */
Array *array_constant(const NDShape *shape, NDDType dtype, Device *device, Number value);

/* A scalar operand, with no dtype and no device until an operator gives it those of the others. */
Array *array_unbound(Number number);

static inline bool array_is_unbound(const Array *array) {
    return array->storage->device == NULL;
}

/* The same storage through another layout, with no history. */
Array *array_view(const Array *array, const Layout *layout);

/* The same, sharing the array's history, as users' views do. */
Array *array_view_with_history(Array *array, const Layout *layout);

/* Borrowed. */
History *array_history(Array *array);

/* Puts the history on its storage's list, or takes it off. Views that are leaves, or have no node,
 * stay off it, so that a write does not slow down with their number. */
void history_list(History *history, bool is_listed);

/* Gives the array a new, empty history, which its earlier views do not share. */
bool array_restart_history(Array *array);

/* Borrowed: what a whole alias stands for, and otherwise the array itself. */
static inline Array *array_source(Array *array) {
    const Recipe *recipe = &array->storage->recipe;
    bool is_whole_alias = storage_has_recipe(array->storage, RECIPE_ALIAS) &&
                          shape_equal(array_shape(array), &recipe->shape) &&
                          layout_is_dense(&array->layout);
    return is_whole_alias ? recipe->ingredients[0].held : array;
}

/* Whether the ranges that the two span meet, in one storage or in memory that the user shares. */
bool arrays_overlap(const Array *left, const Array *right);

/* Fails if the array is frozen. */
bool array_check_writable(const Array *array);

/* The serial that the next storage will get. */
uint64_t storage_next_serial(void);

/* One that no storage will have. */
uint64_t storage_take_serial(void);

/* For write.c and recipe.c. */
Storage *storage_create(int64_t count, NDDType dtype, Device *device);
void storage_release(Storage *storage);
Recipe *storage_begin_recipe(Storage *storage, RecipeKind kind, const NDShape *shape);
void storage_drop_recipe(Storage *storage);
void storage_make_stack(Storage *storage, Array *rows, Level level);
Array *hold_create(const Array *array, Holder holder);
void hold_move(Array *held, Storage *storage, const Layout *layout);

#endif
