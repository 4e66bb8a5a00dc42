/* Writing formulas over operators: composites, and the backward rules of primitives.
 *
 * A formula works on arrays, with op_ functions that return temporaries (see temporaries.h). A
 * failure gives NULL, which every function here passes on, so a formula need not check each step.
 */
#ifndef DISPATCH_COMPOSITE_H
#define DISPATCH_COMPOSITE_H

#include "dispatch/copy.h"
#include "dispatch/views.h"

struct Composition {
    const Call *call;
    const void *parameters;
    Array *const *inputs;
    int input_count;
    Array *out; /* NULL, or a target that the last operator may be given */

    /* Of the first input that is a value, or failing that of the first. */
    Array *data;
    NDShape shape;
    NDDType dtype;
    NDContext ctx;
};

/* Defines name_operator, whose formula is name_compose. */
#define COMPOSITE(name, ...) OPERATOR(name, __VA_ARGS__, .compose = name##_compose)

/* For a kernel that is a formula, whose steps the tape must not record one by one. */
#define UNRECORDED ND_DETAIL_MODE(false, nd_is_training())

/* A view of the call's arrays, for a formula. */
Composition composition_of(const Call *call);

/* A formula returns its first result, and hands over any others with this, in order. */
bool add_result(const Composition *self, Array *result);

static inline Array *operator_apply(Call *call) {
    return call->op->primitive != NULL ? primitive_apply(call) : composite_apply(call);
}

typedef struct Inputs {
    Array *const *arrays;
    int count;
} Inputs;

#define INPUTS(...)                                                                                \
    ((Inputs){(Array *[]){__VA_ARGS__}, sizeof((Array *[]){__VA_ARGS__}) / sizeof(Array *)})

/* NULL parameters are the defaults. Their `out` is ignored, and `out` here may be NULL. */
Array *op_apply_into(Array *out, const Operator *op, Inputs inputs, const void *parameters);

static inline Array *op_apply(const Operator *op, Inputs inputs, const void *parameters) {
    return op_apply_into(NULL, op, inputs, parameters);
}

/* An operand that takes its dtype and device from the others, as nd_scalar's does. Only an operator
 * may be given one. */
static inline Array *op_scalar(Number number) {
    return temporary(array_unbound(number));
}

static inline Array *op_identity(Array *array) {
    return temporary(recorded_copy(array, NULL));
}

static inline Array *op_cast(Array *array, NDDType dtype) {
    return temporary(recorded_cast(array, dtype));
}

/* The array itself if it has that dtype already. */
static inline Array *as_dtype(Array *array, NDDType dtype) {
    return dtype_of(array) == dtype ? array : op_cast(array, dtype);
}

/* The dtype option if it was given, else that of `out`, else the fallback. */
NDDType chosen_dtype(const Composition *self, NDDType option, NDDType fallback);

/* An axis option, where ND_NO_AXIS flattens the array first. */
typedef struct Along {
    Array *data;
    NDShape shape;
    int axis;
} Along;

bool along_axis(const Composition *self, int axis, Along *along);

#endif
