/* Random weights whose variance suits their shape. */
#include "ops/random/random.h"
#include <math.h>

typedef enum Scheme {
    XAVIER,
    HE
} Scheme;

typedef struct Initializer {
    NDInitializerOptions options;
    NDShape shape;
} Initializer;

static bool check_initializer(const Initializer *given) {
    if (!shape_check(&given->shape)) {
        return false;
    }
    if (given->shape.ndim < 2) {
        return FAIL(ND_ERROR_SHAPE, "a weight is (outputs, inputs, kernel...), not %s",
                    SHAPE_TEXT(&given->shape));
    }
    return check_not_negative("gain", given->options.gain);
}

static Array *initializer_compose(const Composition *self) {
    const Call *call = self->call;
    const NDInitializerOptions *options = self->parameters;
    const NDShape *shape = &((const Initializer *)self->parameters)->shape;
    Signature result = {*shape, ND_FLOAT32};
    if (!check_initializer(self->parameters) ||
        !signature_place(call, options->dtype, options->ctx, &result) ||
        (self->out != NULL && !operator_check_out(self->out, &result))) {
        return NULL;
    }
    double taps = (double)shape_product(shape, 2, shape->ndim);
    double fans =
        taps * (double)(shape->dims[1] + (call->op->variant == XAVIER ? shape->dims[0] : 0));
    double deviation = options->gain * sqrt(2 / fmax(fans, 1));
    double bound = sqrt(3) * deviation;
    NDRandomOptions place = {
        .dtype = result.dtype, .ctx = result.device->context, .key = options->key};
    return options->normal ? op_random_normal(0, deviation, *shape, &place)
                           : (op_random_uniform)(-bound, bound, *shape, &place);
}

PARAMETERS_SCHEMA(initializer_schema, NDInitializerOptions, Initializer,
                  KEYWORD(Initializer, shape, "(outputs, inputs, kernel...).", REQUIRED),
                  KEYWORD(NDInitializerOptions, gain, "Multiplies the weights."),
                  KEYWORD(NDInitializerOptions, normal, "Normal samples, not uniform."),
                  PLACE_KEYWORDS(NDInitializerOptions), KEY_KEYWORD(NDInitializerOptions));

#define INITIALIZER(name, scheme, help, example)                                                   \
    NAMED_OPERATOR(random_##name, "random." #name, "", "", help, .schema = &initializer_schema,    \
                   .accepts = ACCEPTS_FLOATS, example, .variant = (scheme),                        \
                   .compose = initializer_compose);                                                \
    NDArray *(nd_random_##name)(NDShape shape, const NDInitializerOptions *options) {              \
        return operator_call(&random_##name##_operator, NO_INPUTS, options,                        \
                             &(Initializer){.shape = shape});                                      \
    }

INITIALIZER(xavier, XAVIER, "Glorot's weights, of variance 2 / (fan_in + fan_out).",
            EXAMPLE("(4, 3)", "ND_SHAPE(4, 3)"))
INITIALIZER(he, HE, "He's weights, for rectifiers, of variance 2 / fan_in.",
            EXAMPLE("(8, 1, 3, 3), normal=True", "ND_SHAPE(8, 1, 3, 3), .normal = true"))
