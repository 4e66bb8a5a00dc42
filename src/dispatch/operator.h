/* What an operator is. There are two kinds:
 *
 * - A *primitive* has a shape rule, a kernel and a backward rule. The tape records primitives.
 * - A *composite* is a function over other operators, and has nothing else (see composite.h).
 *
 * Everything here needs the library lock. */
#ifndef DISPATCH_OPERATOR_H
#define DISPATCH_OPERATOR_H

#include "autograd/replay.h"
#include "base/call.h"
#include "base/memory.h"
#include "dispatch/keywords/schema.h"
#include "dispatch/temporaries.h"
#include "ndarray/array_handle.h"
#include <ndarray.h>

typedef struct Operator Operator;
typedef struct Composition Composition;

enum {
    MOST_ARRAY_KEYWORDS = 4
};

typedef struct Call {
    const Operator *op;
    const void *parameters; /* as the operator's schema describes them */
    Array *const *inputs;
    int input_count;
    Array *out;              /* NULL if there is none */
    ArrayList *more_results; /* takes the results after the first; NULL if only one is expected */
    TapeNode *node;          /* while a primitive's kernel is queued: its node, if it is recorded */
    int keyword_count;       /* of the last inputs, which were given by keyword */
    uint8_t keyword_roles[MOST_ARRAY_KEYWORDS];
} Call;

/* What a call will give. Before the shape rule, it describes the first input that is a value. */
typedef struct Signature {
    NDShape shape; /* these three are of the first result */
    NDDType dtype;
    Device *device;
    int result_count;
    size_t state_size; /* bytes that the node should set aside, after its copy of the parameters */
} Signature;

/* A node's turn in backward. A rule is a formula of temporaries, so it can be recorded in turn. */
typedef struct Backward {
    const Operator *op;
    const void *parameters;
    const Edge *edges; /* each input's shape, dtype and device */
    int input_count;
    Array *const *gradients; /* one for each result; of several, some may be NULL for zero */
    Array *const *inputs;    /* these three hold NULL where nothing was saved */
    Array *const *results;
    Array *const *extras;

    /* The rule sets one for each input that is wanted, or leaves NULL for zero. A share is then
     * summed to its input's shape, and converted to its dtype and device. */
    Array **shares;
    const Flow *flow;
    bool lends_totals; /* see backward_take_total */
} Backward;

enum {
    SAVES_FIRST = 1 << 0,
    SAVES_SECOND = 1 << 1,
    SAVES_BOTH = SAVES_FIRST | SAVES_SECOND,
};

typedef struct Primitive {
    /* The shape rule, which makes every check. NULL leaves the signature as it is. */
    bool (*infer)(const Call *call, Signature *result);

    /* The kernel has either form, or both. `write` sets every element of a target, which is dense
     * and apart from the inputs unless `writes_anywhere`. `produce` returns a new reference to a
     * result that it may defer, and adds any others to the call's `more_results`. */
    bool (*write)(const Call *call, Array *target);
    Array *(*produce)(const Call *call, const Signature *result);
    bool writes_anywhere;

    /* Called once for all the inputs. NULL means that every gradient is zero. */
    void (*backward)(const Backward *step);
    uint8_t saves[MOST_SAVED_INPUTS]; /* what each input's gradient needs */
    uint8_t always_saves;
    int extra_count; /* of values that the kernel saves with call_save_extra */

    /* A *fused* primitive equals this formula, which a recorded backward differentiates in place of
     * the rule, since extras have no history. */
    Array *(*unfused)(const Composition *self);

    /* Whether the result is a mask (see masks.h). NULL means never. */
    bool (*gives_mask)(const Call *call);
} Primitive;

#define PRIMITIVE(...) .primitive = (&(const Primitive){__VA_ARGS__})

typedef enum Accepts {
    ACCEPTS_ANY,
    ACCEPTS_NUMBERS, /* all but bool */
    ACCEPTS_FLOATS,
} Accepts;

typedef enum Trait {
    /* The values need not share a dtype or a context. */
    MIXES_INPUTS = 1 << 0,
    /* It computes in at least float32, so a scalar operand is not rounded to 16 bits first. A
     * composite gets its 16-bit values as float32, and its result is rounded only once. */
    WIDENS = 1 << 1,
    /* The result is not recorded, whatever the inputs are. */
    NO_HISTORY = 1 << 2,
    /* A composite's result may share memory with its input. */
    GIVES_VIEW = 1 << 3,
    /* The options start with NDOutsOptions. */
    SEVERAL_RESULTS = 1 << 4,
    /* Under ND_AUTOCAST, its values are cast to the 16-bit dtype, or else to float32. */
    AUTOCAST_NARROW = 1 << 5,
    AUTOCAST_WIDE = 1 << 6,
} Trait;

struct Operator {
    NDOperatorInfo info;  /* first, so that each can be found from the other */
    const Schema *schema; /* NULL: only NDOptions */
    Accepts accepts;
    unsigned traits;
    /* A bit for an input that is a *weight*, which kernels read as it is stored. It may be
     * quantised, and beside float32 data it may be a 16-bit float. */
    unsigned weights;
    int variant;            /* tells apart the operators that share functions */
    const char *example[2]; /* the arguments, in each NDLanguage; NULL: just the arrays */

    /* Exactly one of these. */
    const Primitive *primitive;
    Array *(*compose)(const Composition *self);
};

#define ROLES(...) .info.roles = {__VA_ARGS__}
#define EXAMPLE(python, c) .example = {python, c}

/* The linker gathers these entries into the registry's table, so no list names the operators. */
#define REGISTER(op)                                                                               \
    static const Operator *const op##_entry __attribute__((used, section("ndarray_operators"))) =  \
        &(op)

/* Defines function_operator, which users call as nd_function, or by its name or an alias. */
#define NAMED_OPERATOR(function, name, aliases, inputs, help, ...)                                 \
    static const Operator function##_operator = {{name, "nd_" #function, aliases, inputs, help},   \
                                                 __VA_ARGS__};                                     \
    REGISTER(function##_operator)
#define OPERATOR(name, ...) NAMED_OPERATOR(name, #name, __VA_ARGS__)

/* Another name for nd_function, whose schema overrides some defaults, as MXNet's has others. */
#define NAMED_ALIAS_OF(function, alias, name, inputs, help, ...)                                   \
    static const Operator alias##_operator = {{name, "nd_" #function, "", inputs, help},           \
                                              __VA_ARGS__};                                        \
    REGISTER(alias##_operator)
#define ALIAS_OF(function, name, ...) NAMED_ALIAS_OF(function, name, #name, __VA_ARGS__)

/* Defines name_operator, a primitive that users reach only through other operators. The tape and
 * the profiler show it by its label. */
#define PRIVATE_OPERATOR(name, label, inputs, ...)                                                 \
    static const Operator name##_operator = {{label, NULL, "", inputs, ""}, __VA_ARGS__};          \
    REGISTER(name##_operator)

/* Every operator, private ones too, in no order. NULL past the last. */
const Operator *registry_entry(size_t position);

/* For operators with no keywords, and with one result or several. */
extern const Schema plain_schema;
extern const Schema several_schema;

static inline const Schema *operator_schema(const Operator *op) {
    return op->schema != NULL ? op->schema : &plain_schema;
}

static inline NDInputRole input_role(const Call *call, int input) {
    int keyword = input - (call->input_count - call->keyword_count);
    if (keyword >= 0) {
        return (NDInputRole)call->keyword_roles[keyword];
    }
    return input < (int)COUNT_OF(call->op->info.roles) ? call->op->info.roles[input]
                                                       : ND_ROLE_VALUE;
}

/* Only a value must match the other values' dtype, and only a value gets a gradient. */
static inline bool input_is_value(const Call *call, int input) {
    return input_role(call, input) == ND_ROLE_VALUE;
}

static inline bool input_is_weight(const Call *call, int input) {
    return input_set_has(call->op->weights, input);
}

/* The first input that is a value, or failing that the first. */
int call_leading_input(const Call *call);

/* Gives each scalar operand a dtype and a device. The call's inputs may then be in `bound`. */
bool call_bind_scalars(Call *call, ArrayList *bound);

/* Does that, and checks that the inputs exist, agree, and suit the operator. */
bool call_check_inputs(Call *call, ArrayList *bound, Signature *result);

/* Replaces a user's inputs, which are the call's own, by their casts under ND_AUTOCAST. */
bool autocast_inputs(const Call *call, ArrayList *inputs);

/* Fails unless the result can be written to `out`. */
bool operator_check_out(const Array *out, const Signature *result);

/* Lays a creating operator's dtype and ctx options over the signature. */
bool signature_place(const Call *call, NDDType dtype, NDContext ctx, Signature *result);

/* These check a call, record it and queue it. They return a new reference to the first result,
 * which is `out` if there is one. A NULL input, from an earlier failure, gives NULL. */
Array *primitive_apply(Call *call);
Array *composite_apply(Call *call);

/* For a kernel: keeps a by-product for the backward rule. The call must have a node. */
bool call_save_extra(const Call *call, int extra, const Array *value);

static inline const NDShape *input_shape(const Backward *step, int input) {
    return &step->edges[input].layout.shape;
}

/* A rule with only one input that can have a gradient need not ask. */
static inline bool backward_wants(const Backward *step, int input) {
    return flow_wants(step->flow, input);
}

/* Sets an input's share, and computes it only if it is wanted. */
#define SHARE(step, input, formula)                                                                \
    ((step)->shares[input] = backward_wants(step, input) ? (formula) : NULL)

/* For a kernel that can add as it computes: takes the input's earlier shares, if there are any, in
 * some shape of its size. The share that the rule then sets must include them. */
static inline Array *backward_take_total(const Backward *step, int input) {
    return step->lends_totals ? temporary(flow_take_total(step->flow, input)) : NULL;
}

#endif
