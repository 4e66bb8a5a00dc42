/* What an operator is, and the one path by which each is invoked: check, record, queue. */
#ifndef DISPATCH_OPERATOR_H
#define DISPATCH_OPERATOR_H

#include "autograd/tape.h"
#include "base/call.h"
#include "base/memory.h"
#include "dispatch/array_list.h"
#include "ndarray/array_handle.h"
#include <ndarray.h>

typedef struct Operator Operator;
typedef struct Composition Composition;

typedef struct Call {
    const Operator *op;
    const void *parameters; /* the public options struct, then any positional parameters */
    Array *const *inputs;   /* array keywords that were given come last */
    int input_count;
    Array *out;       /* NULL if there is none */
    Results *results; /* takes all results but the last; NULL where only one is expected */
} Call;

/* A result's description. Before `infer`, it is that of the first input that is not an index. */
typedef struct Signature {
    NDShape shape;
    NDDType dtype;
    Device *device;
} Signature;

/* One input's turn in backward. Gradients are written with public operators, inside a scope. */
typedef struct Backward {
    const Operator *op;
    const void *parameters;
    int input;
    const Edge *edges; /* every input's shape, dtype and device */
    int input_count;
    NDArray *gradient;
    NDArray *output; /* these are NULL unless `saves` asks for them */
    NDArray *inputs[MOST_SAVED_INPUTS];
    const Flow *flow;        /* NULL where each share must stay apart: see flow_take_total */
    int64_t elements_before; /* in all the inputs before this one */
} Backward;

/* The C type behind a keyword. */
typedef enum Field {
    FIELD_BOOL,
    FIELD_INT,
    FIELD_INT64,
    FIELD_DOUBLE,
    FIELD_NUMBER, /* a Number, for a value that may become an int64 element */
    FIELD_SHAPE,
    FIELD_AXES,
    FIELD_VALUES,
    FIELD_DTYPE,
    FIELD_CONTEXT,
    FIELD_ARRAY,
    FIELD_INDICES,
    FIELD_INTEGERS,
    FIELD_SECTIONS,
    FIELD_KEY,
    FIELD_CHOICE, /* an enumeration that counts from 0 */
} Field;

/* Either a number of equal parts, or the indices to cut at. */
typedef struct Sections {
    bool is_count;
    int64_t count;
    NDIntegers indices;
} Sections;

typedef struct Parameter {
    NDParameterInfo info;
    Field field;
    size_t offset;
} Parameter;

#define VALUE_OF_BOOL ND_VALUE_BOOL
#define VALUE_OF_INT ND_VALUE_INTEGER
#define VALUE_OF_INT64 ND_VALUE_INTEGER
#define VALUE_OF_DOUBLE ND_VALUE_NUMBER
#define VALUE_OF_NUMBER ND_VALUE_NUMBER
#define VALUE_OF_SHAPE ND_VALUE_INTEGERS
#define VALUE_OF_AXES ND_VALUE_INTEGERS
#define VALUE_OF_VALUES ND_VALUE_NUMBERS
#define VALUE_OF_DTYPE ND_VALUE_DTYPE
#define VALUE_OF_CONTEXT ND_VALUE_CONTEXT
#define VALUE_OF_ARRAY ND_VALUE_ARRAY
#define VALUE_OF_INDICES ND_VALUE_INDICES
#define VALUE_OF_INTEGERS ND_VALUE_INTEGERS
#define VALUE_OF_SECTIONS ND_VALUE_INTEGERS
#define VALUE_OF_KEY ND_VALUE_KEY
#define REQUIRED NULL
#define NO_KEYWORDS                                                                                \
    { {0}, 0, 0 }
#define KEYWORD(name, field, Struct, member, default_text, help)                                   \
    { {name, VALUE_OF_##field, default_text, help}, FIELD_##field, offsetof(Struct, member) }
#define CHOICE_KEYWORD(name, choices, Struct, member, default_text, help)                          \
    { {name, ND_VALUE_STRING, default_text, help, choices}, FIELD_CHOICE, offsetof(Struct, member) }

/* An operator's parameters: their struct, its defaults, and the keywords that set it by name. */
typedef struct Schema {
    size_t options_size;
    size_t size;
    const void *defaults;
    const Parameter *keywords; /* ends with a zeroed one */
} Schema;

/* `Struct` is `Options`, or starts with one. `defaults` is a Struct's initialisers in parentheses.
 */
#define UNPACK(...) __VA_ARGS__
#define SCHEMA(name, Options, Struct, defaults, ...)                                               \
    static const Schema name = {sizeof(Options), sizeof(Struct), &(const Struct){UNPACK defaults}, \
                                (const Parameter[]){__VA_ARGS__, {{0}, 0, 0}}}
#define OPTIONS_SCHEMA(name, Options, ...)                                                         \
    SCHEMA(name, Options, Options, (ND_DEFAULTS(Options)), __VA_ARGS__)

typedef enum Accepts {
    ACCEPTS_ANY,
    ACCEPTS_NUMBERS, /* all but bool */
    ACCEPTS_FLOATS,
} Accepts;

typedef enum Trait {
    /* `write` takes any target, even a strided one that overlaps an input. */
    WRITES_ANYWHERE = 1 << 0,
    /* `produce` gives a view, or calls operators that record themselves, and may hand `out` to the
     * last of them. There is no `write`. */
    COMPOSITE = 1 << 1,
    /* The inputs lend only their shapes and types, so the result has no history. */
    IGNORES_VALUES = 1 << 2,
    /* `compose` gets 16-bit floats as float32, so that its result is rounded only once. */
    WIDENS = 1 << 3,
    /* The options start with NDOutsOptions. */
    SEVERAL_RESULTS = 1 << 4,
    /* The inputs need not share a dtype or a context. */
    MIXES_INPUTS = 1 << 5,
    /* A number among the inputs is not rounded to the arrays' dtype first. WIDENS implies this. */
    ARITHMETIC = 1 << 6,
} Trait;

enum {
    FIRST_INPUT = 1 << 0,
    SECOND_INPUT = 1 << 1,
    SAVES_FIRST = FIRST_INPUT,
    SAVES_SECOND = SECOND_INPUT,
    SAVES_BOTH = SAVES_FIRST | SAVES_SECOND,
};

struct Operator {
    NDOperatorInfo info;  /* first, so that each can be found from the other */
    const Schema *schema; /* NULL: only NDOptions */
    Accepts accepts;
    unsigned traits;
    unsigned index_inputs; /* a bit for each input that may have any dtype, and gets no gradient */
    int variant;           /* tells apart the operators that share functions */

    /* Makes every check. NULL leaves the signature as it is. */
    bool (*infer)(const Call *call, Signature *result);

    /* At least one of these. `produce` may defer. `write` sets every element of a target, which is
     * dense and apart from the inputs unless the operator WRITES_ANYWHERE. */
    Array *(*produce)(const Call *call, const Signature *result);
    bool (*write)(const Call *call, Array *target);

    /* In their place: the operator written with others (see compose.h). Without a `gradient` those
     * record themselves, and it makes its own checks. With one, they run unrecorded. */
    NDArray *(*compose)(const Composition *self);

    /* Whether the result is a mask (see masks.h). NULL means never. A composite needs none. */
    bool (*gives_mask)(const Call *call);

    /* NULL, like a share that is ND_ABSENT, means zero. A broadcast input's share is summed to its
     * shape afterwards. */
    NDArray *(*gradient)(const Backward *step);
    uint8_t saves[MOST_SAVED_INPUTS]; /* what each input's gradient needs */
};

const Schema *operator_schema(const Operator *op);

static inline bool operator_is_composite(const Operator *op) {
    return (op->traits & COMPOSITE) != 0 || (op->compose != NULL && op->gradient == NULL);
}

/* The body of a public operator. `parameters` holds the positional parameters, and gets the
 * options; it may be NULL when there are none but the options. */
NDArray *operator_call(const Operator *op, NDList inputs, const void *options, void *parameters);

/* The same once the parameters are complete, inside a public call. */
NDArray *operator_invoke(const Operator *op, NDList inputs, const void *parameters);

/* Those two for any number of results. The first fills `count` places, with NULL where it must. */
NDStatus operator_call_several(const Operator *op, NDList inputs, const void *options,
                               void *parameters, NDArray **results, size_t count);
bool operator_invoke_several(const Operator *op, NDList inputs, const void *parameters,
                             Results *results);

/* Checks every target, then writes each result to its own, which takes its place. */
bool results_write_to(Results *results, NDList outs);

/* Fails unless the result can be written to `out`. */
bool operator_check_out(const Array *out, const Signature *result);

/* The same as operator_invoke, for arrays. The result is a new reference, to `out` if there is one.
 */
Array *operator_apply(const Call *call);

/* For an operator that has no parameters. */
Array *operator_apply_to(const Operator *op, Array *first, Array *second, Array *out);

/* Lays a creating operator's dtype and ctx options over the signature. */
bool signature_place(const Call *call, NDDType dtype, NDContext ctx, Signature *result);

/* The tape's gradient function for every operator. */
bool operator_differentiate(TapeNode *node, const Flow *flow);

static inline const NDShape *input_shape(const Backward *step, int input) {
    return &step->edges[input].layout.shape;
}

enum {
    USUAL_INPUTS = 8, /* more than this many need the heap */
    MOST_PARAMETER_BYTES = 1024
};

typedef struct ParameterSpace {
    _Alignas(max_align_t) char bytes[MOST_PARAMETER_BYTES];
} ParameterSpace;

#endif
