/* The update operators that are told the step's number, and the second half of LAMB. */
#include "ops/updates/updates.h"
#include <inttypes.h>

typedef struct Ftml {
    NDFtmlOptions options;
    double lr;
    int64_t t;
} Ftml;

typedef struct Lamb {
    NDLambOptions options;
    int64_t t;
} Lamb;

typedef struct Trust {
    NDTrustOptions options;
    double lr;
} Trust;

static Array *apply_at_step(const Composition *self, UpdateMethod method,
                            const UpdateParameters *parameters) {
    return parameters->t > 0
               ? apply_update(self, method, (Inputs){self->inputs, self->input_count}, parameters)
               : REFUSE(ND_ERROR_ARGUMENT, "t counts from 1, but is %" PRId64, parameters->t);
}

#define SHARED_OPTIONS(given)                                                                      \
    .beta1 = (given).beta1, .beta2 = (given).beta2, .epsilon = (given).epsilon, .wd = (given).wd,  \
    .rescale_grad = (given).rescale_grad

static Array *ftml_update_compose(const Composition *self) {
    const Ftml *ftml = self->parameters;
    return apply_at_step(self, UPDATE_FTML,
                         &(UpdateParameters){{SHARED_OPTIONS(ftml->options),
                                              .clip_gradient = ftml->options.clip_grad},
                                             ftml->lr,
                                             ftml->t});
}

static Array *lamb_update_phase1_compose(const Composition *self) {
    const Lamb *lamb = self->parameters;
    return apply_at_step(self, UPDATE_LAMB,
                         &(UpdateParameters){{SHARED_OPTIONS(lamb->options),
                                              .clip_gradient = lamb->options.clip_gradient},
                                             1,
                                             lamb->t,
                                             lamb->options.bias_correction});
}

/* It is a step of SGD, so it too is skipped if that is not finite. */
static Array *lamb_update_phase2_compose(const Composition *self) {
    UNRECORDED;
    const Trust *trust = self->parameters;
    if (array_size(self->inputs[2]) != 1 || array_size(self->inputs[3]) != 1) {
        return REFUSE(ND_ERROR_SHAPE, "r1 and r2 must be single numbers");
    }
    Array *of_weight = reshape_exactly(self->inputs[2], &ND_SHAPE_0D);
    Array *of_step = reshape_exactly(self->inputs[3], &ND_SHAPE_0D);
    double lower = trust->options.lower_bound;
    double upper = trust->options.upper_bound;
    of_weight = lower >= 0 ? op_maximum(of_weight, op_scalar(lower)) : of_weight;
    of_weight = upper >= 0 ? op_minimum(of_weight, op_scalar(upper)) : of_weight;
    Array *ratio =
        choose(op_logical_and(of_weight, of_step), op_divide(of_weight, of_step), op_scalar(1));
    return apply_update(self, UPDATE_SGD, INPUTS(self->data, op_multiply(self->inputs[1], ratio)),
                        &(UpdateParameters){{ND_DEFAULTS(NDUpdateOptions)}, trust->lr});
}

#define MOMENT_KEYWORDS(Options)                                                                   \
    KEYWORD(Options, beta1, "The share of the first moment that stays."),                          \
        KEYWORD(Options, beta2, "The share of the second that stays."),                            \
        KEYWORD(Options, epsilon, "Keeps the divisor above 0.")
#define STEP_KEYWORD(Struct) KEYWORD(Struct, t, "The step's number, from 1.", REQUIRED)
#define RATE_KEYWORD(Struct) KEYWORD(Struct, lr, "The learning rate.", REQUIRED)
#define GRADIENT_KEYWORDS(Options, clip)                                                           \
    KEYWORD(Options, wd, "The weight decay."),                                                     \
        KEYWORD(Options, rescale_grad, "Multiplies the gradient."),                                \
        KEYWORD(Options, clip, "Unless negative, bounds each element of the gradient.")

PARAMETERS_SCHEMA(ftml_schema, NDFtmlOptions, Ftml, RATE_KEYWORD(Ftml),
                  MOMENT_KEYWORDS(NDFtmlOptions), STEP_KEYWORD(Ftml),
                  GRADIENT_KEYWORDS(NDFtmlOptions, clip_grad));
PARAMETERS_SCHEMA(lamb_schema, NDLambOptions, Lamb, MOMENT_KEYWORDS(NDLambOptions),
                  STEP_KEYWORD(Lamb),
                  KEYWORD(NDLambOptions, bias_correction, "Correct the moments as Adam does."),
                  GRADIENT_KEYWORDS(NDLambOptions, clip_gradient));
PARAMETERS_SCHEMA(trust_schema, NDTrustOptions, Trust, RATE_KEYWORD(Trust),
                  KEYWORD(NDTrustOptions, lower_bound,
                          "Unless negative, the least that r1 counts as."),
                  KEYWORD(NDTrustOptions, upper_bound, "Unless negative, the greatest."));

COMPOSITE(ftml_update, "", "weight grad d v z",
          "The weight after a step of FTML. It changes d, v and z in place.",
          .schema = &ftml_schema, .accepts = ACCEPTS_FLOATS, .traits = NO_HISTORY, STATE_ROLES,
          EXAMPLE("x, x, x * 0, x * 0, x * 0, lr=0.1, t=1",
                  "x, x, nd_zeros_like(x), nd_zeros_like(x), nd_zeros_like(x), 0.1, 1"));
COMPOSITE(lamb_update_phase1, "", "weight grad mean var",
          "The direction of a step of LAMB. It changes mean and var in place.",
          .schema = &lamb_schema, .accepts = ACCEPTS_FLOATS, .traits = NO_HISTORY, STATE_ROLES,
          EXAMPLE("x, x, x * 0, x * 0, t=1", "x, x, nd_zeros_like(x), nd_zeros_like(x), 1"));
COMPOSITE(lamb_update_phase2, "", "weight g r1 r2",
          "The weight after that step, given the norms of the weight and of the direction.",
          .schema = &trust_schema, .accepts = ACCEPTS_FLOATS, .traits = NO_HISTORY,
          EXAMPLE("x, x, x.norm(), x.norm(), lr=0.1", "x, x, nd_norm(x), nd_norm(x), 0.1"));

NDArray *(nd_ftml_update)(NDArray *weight, NDArray *grad, NDArray *d, NDArray *v, NDArray *z,
                          double lr, int64_t t, const NDFtmlOptions *options) {
    return operator_call(&ftml_update_operator, ND_LIST(weight, grad, d, v, z), options,
                         &(Ftml){.lr = lr, .t = t});
}

NDArray *(nd_lamb_update_phase1)(NDArray *weight, NDArray *grad, NDArray *mean, NDArray *var,
                                 int64_t t, const NDLambOptions *options) {
    return operator_call(&lamb_update_phase1_operator, ND_LIST(weight, grad, mean, var), options,
                         &(Lamb){.t = t});
}

NDArray *(nd_lamb_update_phase2)(NDArray *weight, NDArray *g, NDArray *r1, NDArray *r2, double lr,
                                 const NDTrustOptions *options) {
    return operator_call(&lamb_update_phase2_operator, ND_LIST(weight, g, r1, r2), options,
                         &(Trust){.lr = lr});
}
