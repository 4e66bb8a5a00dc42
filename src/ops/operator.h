/* What an operator is, and the one path by which each is invoked: check, record, queue. */
#ifndef OPS_OPERATOR_H
#define OPS_OPERATOR_H

#include "autograd/tape.h"
#include "base/call.h"
#include "base/memory.h"
#include "ndarray/array_handle.h"
#include <ndarray.h>

typedef struct Operator Operator;

typedef struct Call {
    const Operator *op;
    const void *parameters; /* the public options struct, then any positional parameters */
    Array *const *inputs;   /* array keywords that were given come last */
    int input_count;
    Array *out; /* NULL if there is none */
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
} Backward;

/* The C type behind a keyword. */
typedef enum Field {
    FIELD_BOOL,
    FIELD_INT,
    FIELD_INT64,
    FIELD_DOUBLE,
    FIELD_SHAPE,
    FIELD_AXES,
    FIELD_VALUES,
    FIELD_DTYPE,
    FIELD_CONTEXT,
    FIELD_ARRAY,
    FIELD_INDICES,
} Field;

typedef struct Parameter {
    NDParameterInfo info;
    Field field;
    size_t offset;
} Parameter;

#define VALUE_OF_BOOL ND_VALUE_BOOL
#define VALUE_OF_INT ND_VALUE_INTEGER
#define VALUE_OF_INT64 ND_VALUE_INTEGER
#define VALUE_OF_DOUBLE ND_VALUE_NUMBER
#define VALUE_OF_SHAPE ND_VALUE_INTEGERS
#define VALUE_OF_AXES ND_VALUE_INTEGERS
#define VALUE_OF_VALUES ND_VALUE_NUMBERS
#define VALUE_OF_DTYPE ND_VALUE_DTYPE
#define VALUE_OF_CONTEXT ND_VALUE_CONTEXT
#define VALUE_OF_ARRAY ND_VALUE_ARRAY
#define VALUE_OF_INDICES ND_VALUE_INDICES
#define REQUIRED NULL
#define KEYWORD(name, field, Struct, member, default_text, help)                                   \
    { {name, VALUE_OF_##field, default_text, help}, FIELD_##field, offsetof(Struct, member) }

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
    /* A kernel may fail on bad values; the gradients then fail too. */
    MAY_FAIL = 1 << 3,
} Trait;

enum {
    FIRST_INPUT = 1 << 0,
    SECOND_INPUT = 1 << 1,
    SAVES_FIRST = FIRST_INPUT,
    SAVES_SECOND = SECOND_INPUT,
    SAVES_THIRD = 1 << 2,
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

    /* NULL: the gradient is zero. A broadcast input's share is summed to its shape afterwards. */
    NDArray *(*gradient)(const Backward *step);
    uint8_t saves[MOST_SAVED_INPUTS]; /* what each input's gradient needs */
};

const Schema *operator_schema(const Operator *op);

/* The body of a public operator. `parameters` holds the positional parameters, and gets the
 * options; it may be NULL when there are none but the options. */
NDArray *operator_call(const Operator *op, NDList inputs, const void *options, void *parameters);

/* The same once the parameters are complete, inside a public call. */
NDArray *operator_invoke(const Operator *op, NDList inputs, const void *parameters);

/* The same for arrays. The result is a new reference, to `out` if there is one. */
Array *operator_apply(const Call *call);

/* For an operator that has no parameters. */
Array *operator_apply_to(const Operator *op, Array *first, Array *second, Array *out);

/* Lays a creating operator's dtype and ctx options over the signature. */
bool signature_place(const Call *call, NDDType dtype, NDContext ctx, Signature *result);

/* The tape's gradient function for every operator. */
Array *operator_differentiate(const TapeNode *node, int input, Array *gradient);

static inline const NDShape *input_shape(const Backward *step, int input) {
    return &step->edges[input].layout.shape;
}

enum {
    MOST_PARAMETER_BYTES = 1024
};

typedef struct ParameterSpace {
    _Alignas(max_align_t) char bytes[MOST_PARAMETER_BYTES];
} ParameterSpace;

#endif
