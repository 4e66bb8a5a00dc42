/* Random weights whose variance suits their shape. */
#include "dispatch/composite.h"
#include <math.h>

typedef enum Scheme {
    XAVIER,
    HE
} Scheme;

typedef struct Initializer {
    NDInitializerOptions options;
    NDShape shape;
} Initializer;

static bool initializer_infer(const Call *call, Signature *result) {
    const Initializer *given = call->parameters;
    result->shape = given->shape;
    if (!shape_check(&given->shape)) {
        return false;
    }
    if (given->shape.ndim < 2) {
        return FAIL(ND_ERROR_SHAPE, "a weight is (outputs, inputs, kernel...), not %s",
                    SHAPE_TEXT(&given->shape));
    }
    return check_not_negative("gain", given->options.gain) &&
           signature_place(call, given->options.dtype, given->options.ctx, result);
}

static Array *initializer_produce(const Call *call, const Signature *result) {
    const NDInitializerOptions *options = call->parameters;
    const NDShape *shape = &result->shape;
    double taps = (double)shape_product(shape, 2, shape->ndim);
    double fans =
        taps * (double)(shape->dims[1] + (call->op->variant == XAVIER ? shape->dims[0] : 0));
    double deviation = options->gain * sqrt(2 / fmax(fans, 1));
    double bound = sqrt(3) * deviation;
    NDRandomOptions place = {ND_DEFAULTS(NDRandomOptions).dtype = result->dtype,
                             .ctx = result->device->context, .key = options->key};
    ND_SCOPE;
    return array_from_handle(options->normal ? (nd_random_normal)(0, deviation, *shape, &place)
                                             : (nd_random_uniform)(-bound, bound, *shape, &place));
}

PARAMETERS_SCHEMA(
    initializer_schema, NDInitializerOptions, Initializer,
    KEYWORD("shape", SHAPE, Initializer, shape, REQUIRED, "(outputs, inputs, kernel...)."),
    KEYWORD("gain", DOUBLE, Initializer, options.gain, "1", "Multiplies the weights."),
    KEYWORD("normal", BOOL, Initializer, options.normal, "False", "Normal samples, not uniform."),
    PLACE_KEYWORDS(Initializer, options), KEY_KEYWORD(Initializer, options.key));

#define INITIALIZER(name, scheme, help)                                                            \
    static const Operator name##_operator = {{"random." #name, "nd_random_" #name, "", "", help},  \
                                             &initializer_schema,                                  \
                                             .accepts = ACCEPTS_FLOATS,                            \
                                             .traits = IGNORES_VALUES,                             \
                                             .variant = (scheme),                                  \
                                             .infer = initializer_infer,                           \
                                             .produce = initializer_produce};                      \
    NDArray *(nd_random_##name)(NDShape shape, const NDInitializerOptions *options) {              \
        return operator_call(&name##_operator, NO_INPUTS, options,                                 \
                             &(Initializer){.shape = shape});                                      \
    }

INITIALIZER(xavier, XAVIER, "Glorot's weights, of variance 2 / (fan_in + fan_out).")
INITIALIZER(he, HE, "He's weights, for rectifiers, of variance 2 / fan_in.")

const Operator *const initializer_operators[] = {&xavier_operator, &he_operator, NULL};
