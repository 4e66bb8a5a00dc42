/* A plan is what one run of a function queued, in a form that can be queued again. A capture makes
 * one, and src/jit improves and replays it. Everything here needs the library lock.
 *
 * Its buffers are numbers. Each stands for one buffer, from when that leaves the pool, or is found
 * in a storage, until it goes back. */
#ifndef NDARRAY_PLAN_H
#define NDARRAY_PLAN_H

#include "ndarray/array.h"

enum {
    NO_NUMBER = -1,
    MOST_TIES = 2,
    /* Besides a program's constants, a key may be that of attention's dropout. */
    KEY_OF_ATTENTION = PROGRAM_MOST_CONSTANTS,
    KEY_PLACES
};

typedef struct PlanBuffer {
    Device *device;
    size_t bytes;
    bool is_suspect;        /* as it was found in a storage */
    bool is_unread_literal; /* the caller has filled it, and no step has that yet */
} PlanBuffer;

/* A storage from outside the function. It is a given one, or that of an input, or both. */
typedef struct Binding {
    Storage *storage; /* NULL, once the capture is over, if any input's will do */
    int input;        /* the first that has the storage, or NO_NUMBER */
    int64_t offset;   /* of that input, as it was captured */
    bool is_reached;  /* in some other way than as an input */
    bool is_read;     /* or written only in part */
    bool is_written;
    uint64_t state; /* see binding_state */

    /* Only while it is captured: its first version, and what it has had since the last barrier. */
    uint64_t version;
    int buffer;
    size_t bind_step;
} Binding;

/* The plan holds only while `read` gives `value`. */
typedef struct Watch {
    uint64_t (*read)(const void *subject);
    void *subject;
    void (*release)(void *subject); /* optional */
    uint64_t value;
} Watch;

/* A draw from the seeded stream, or else an earlier key folded with some data. */
typedef struct PlanKey {
    int parent;
    uint64_t data;
} PlanKey;

/* Bookkeeping that a replay does again, on objects from outside. */
typedef struct Action {
    bool (*run)(void *subject, Array *argument);
    void *subject;
    void (*release)(void *subject); /* optional */
    void (*abandon)(void *subject); /* optional: in place of `run`, once the replay has failed */
    Array *argument;                /* optional */
    bool is_barrier;                /* it uses the values of arrays, and queues kernels itself */
} Action;

typedef struct PlanOperand {
    int buffer;
    NDDType dtype;
    bool is_written;
    bool covers; /* these two are as task_write_buffer takes them */
    bool is_suspect;
    Layout layout;
} PlanOperand;

/* An access to a variable that is not an operand's: a buffer's, or one that lasts for good. */
typedef struct Tie {
    Variable *variable;
    AccessMode mode;
    int buffer;
} Tie;

typedef struct PlanLaunch {
    Device *device;
    Kernel kernel; /* with no operands. It owns a batch's members, or a reference to a script. */
    Bound bound;   /* of a screen, which has one input */
    int tie_count;
    Tie ties[MOST_TIES];
    bool has_keys;
    int keys[KEY_PLACES]; /* the key that goes in each place, or NO_NUMBER */
    int operand_count;
    PlanOperand operands[];
} PlanLaunch;

typedef enum StepKind {
    STEP_NONE,
    STEP_BIND,     /* `buffer` is now that of the binding's storage */
    STEP_EXCHANGE, /* the storage takes `buffer`, and gives up `former` */
    STEP_UNBIND,   /* the storage has been written, and holds `truths` */
    STEP_LITERAL,  /* fills `buffer` with `bytes` */
    STEP_LAUNCH,
    STEP_ACTION,
} StepKind;

typedef struct PlanStep {
    StepKind kind;
    Site site;
    int binding;
    int buffer;
    int former;
    bool is_written; /* a binding is, before the next barrier */
    Truths truths;
    union {
        void *bytes;
        PlanLaunch *launch;
        Action *action;
    };
    size_t releases_end; /* of the plan's `releases` that are due once it is queued */
} PlanStep;

/* A view of a binding's storage, or else of a new one with the buffer. */
typedef struct PlanResult {
    int binding;
    int buffer;
    NDDType dtype;
    int64_t count;
    Truths truths;
    Layout layout;
} PlanResult;

/* Two runs did the same if their marks are the same. */
typedef struct Mark {
    uint64_t fingerprint;
    Site site;
} Mark;

#define LIST_OF(Item)                                                                              \
    struct {                                                                                       \
        Item *items;                                                                               \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

typedef struct Plan {
    LIST_OF(PlanBuffer) buffers;
    LIST_OF(Binding) bindings;
    LIST_OF(Watch) watches;
    LIST_OF(PlanKey) keys;
    LIST_OF(PlanStep) steps;
    LIST_OF(PlanResult) results;
    LIST_OF(Mark) marks;
    int *releases; /* the buffers, in the order of their last use */
    bool gives_tuple;
    int64_t peak_bytes; /* the most that the captured run took from the host's pool at once */
} Plan;

/* All that an operator may choose by, besides a storage's form. The first 8 bits say nothing of the
 * tape's leaves. One that has been suspect is made so again, so that its plans need not alternate.
 */
uint64_t binding_state(Storage *storage);
#define STATE_SUSPECT (UINT64_C(1) << 4)

/* Returns its number, or NO_NUMBER. */
int plan_add_buffer(Plan *plan, Device *device, size_t bytes);

/* Zeroed but for its count of operands, and with no keys. */
PlanLaunch *plan_launch_create(int operand_count);

/* The launch as a kernel whose operands have no buffers. They go in the room that is given. */
Kernel plan_launch_describe(const PlanLaunch *launch, Operand *operands);

/* Frees what it owns, and makes it STEP_NONE. */
void plan_step_clear(PlanStep *step);

/* NULL is ignored. */
void plan_free(Plan *plan);

#endif
