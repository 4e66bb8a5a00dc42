/* Calling any public function with drawn arguments. A stage holds the handles that calls work on,
 * and makes the choices: from a fuzzer's bytes, or from a seed.
 *
 * Each argument is first drawn as something sensible, and may then be *spoiled*: replaced by one of
 * a few hostile variants. With a seed, only the chosen argument is, and no other changes. */
#ifndef TESTS_CALLS_STAGE_H
#define TESTS_CALLS_STAGE_H

#include <ndarray.h>

enum {
    SLOTS = 32,
    MOST_PLACES = 64,
    MOST_LOANS = 1024,
    LONGEST_TRANSCRIPT = 512,
    /* Larger arrays are refused, so that no call takes long. */
    LARGEST_ARRAY = 1 << 16,
};

typedef enum HandleKind {
    KIND_ARRAY,
    KIND_DICT,
    KIND_OPTIMIZER,
    KIND_LOADER,
    KIND_REPLICAS,
    KIND_GRAPH,
    KIND_PROGRESS,
    KIND_WORLD,
    HANDLE_KINDS
} HandleKind;

typedef struct Spoiling {
    int position; /* of the argument, from 1; keywords count too */
    int variant;
    bool has_happened;
    bool is_bad_handle;
    const char *argument;
} Spoiling;

/* Something to give back when the stage ends. */
typedef struct Loan {
    void (*end)(void *object);
    void *object;
} Loan;

typedef struct Stage {
    const uint8_t *bytes; /* or NULL, to use the seed */
    size_t size;
    uint64_t seed;
    Spoiling spoiling;
    void (*before_call)(struct Stage *stage); /* optional: runs once the arguments are drawn */
    const char *folder;                       /* for files */

    /* The rest starts zeroed. */
    bool is_traced; /* NDARRAY_TEST_TRACE prints each call as it ends */
    const char *function;
    const char *argument;
    int position;
    uint64_t draws;
    int depth;                              /* of calls from callbacks */
    uint8_t transcript[LONGEST_TRANSCRIPT]; /* bytes that would make the seed's choices */
    size_t transcript_size;
    void *handles[HANDLE_KINDS][SLOTS];
    unsigned results[HANDLE_KINDS]; /* how many calls have given */
    NDArray *places[MOST_PLACES];
    Loan loans[MOST_LOANS];
    int loan_count;
    const NDOperatorInfo *invoked;
    bool has_empty_list; /* then a callback must not look at its inputs */
} Stage;

typedef struct PublicFunction {
    const char *name;
    void (*call)(Stage *stage);
} PublicFunction;

/* Generated from the headers. */
extern const PublicFunction public_functions[];
extern const int public_function_count;

bool needs_opencl(const PublicFunction *function);

/* The one that is open, for callbacks. */
extern Stage *current_stage;

/* Ending frees every handle, and undoes whatever the calls set for this thread. */
void stage_begin(Stage *stage);
void stage_end(Stage *stage);
void stage_call(Stage *stage, const PublicFunction *function);

/* One call of a function that the bytes choose. */
void stage_call_any(Stage *stage);

/* Waits for each array that the calls gave, and asks for its gradients. */
void stage_use_results(Stage *stage);

/* The first seed from `seed` on with which the call succeeds, or 0 if none is near. */
uint64_t find_good_seed(const PublicFunction *function, uint64_t seed, const char *folder);

/* For the generated code. */
void begin_argument(Stage *stage, const char *name);
bool begin_keyword(Stage *stage, const char *name);
void begin_call(Stage *stage);
void *keep_handle(Stage *stage, HandleKind kind, void *handle);

/* For the draws. */
int draw_below(Stage *stage, int bound);
int spoil(Stage *stage, int variants); /* -1 to leave the argument as it is */
bool is_argument(const Stage *stage, const char *name);
void *lend(Stage *stage, void (*end)(void *), void *object);
void *lend_handle(Stage *stage, void *handle);
void *lend_items(Stage *stage, size_t count, size_t item_size); /* zeroed, and no larger */

#define ONE_OF(stage, items) ((items)[draw_below(stage, sizeof(items) / sizeof *(items))])

/* It takes whatever is written. */
FILE *discarding_stream(void);

/* props.c: the handle in a slot. One that is empty is first filled with something useful. */
enum {
    PROP_MATRIX_LEAF,
    PROP_VECTOR_LEAF,
    PROP_LOSS,
    PROP_STATE,
    PROP_RECURRENT_PARAMETERS,
    PROP_SEQUENCES,
    PROP_IMAGES,
    PROP_LABELS = 21,
    PROP_AFFINE_MAPS,
    PROP_REGIONS,
    ARRAY_PROPS
};
void *prop(Stage *stage, HandleKind kind, int slot);

#endif
