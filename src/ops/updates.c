/* MXNet's update operators. Their states are index inputs, so they are written, not widened copies.
 */
#include "ops/layer.h"
#include <string.h>

enum {
    FIRST_STATE = 2,
    SECOND_STATE = 3
};

typedef struct Update {
    NDUpdateOptions options;
    double lr;
    bool is_lazy; /* only sparse arrays would care */
} Update;

static NDArray *clipped(NDArray *x, double bound) {
    return bound >= 0 ? nd_clip(x, -bound, bound) : x;
}

static NDArray *decayed(const Composition *self, NDArray *gradient) {
    double decay = ((const NDUpdateOptions *)self->parameters)->wd;
    return decay != 0 ? nd_add(gradient, times(self->data, decay)) : gradient;
}

static NDArray *descent(const Composition *self) {
    const Update *update = self->parameters;
    NDArray *rescaled = times(self->inputs[1], update->options.rescale_grad);
    return times(decayed(self, clipped(rescaled, update->options.clip_gradient)), -update->lr);
}

static NDArray *adaptive_gradient(const Composition *self) {
    const NDUpdateOptions *options = self->parameters;
    NDArray *rescaled = times(self->inputs[1], options->rescale_grad);
    return clipped(decayed(self, rescaled), options->clip_gradient);
}

/* state = kept * state + addend. Returns the new value. */
static NDArray *move_state(const Composition *self, int input, double kept, NDArray *addend) {
    NDArray *state = self->inputs[input];
    nd_assign(state, nd_add(times(as_dtype(state, self->dtype), kept), addend));
    return as_dtype(state, self->dtype);
}

static NDArray *average_into(const Composition *self, int input, double kept, NDArray *value) {
    return move_state(self, input, kept, times(value, 1 - kept));
}

static NDArray *sgd_update_rule(const Composition *self, const Update *update) {
    (void)update;
    return nd_add(self->data, descent(self));
}

static NDArray *sgd_mom_update_rule(const Composition *self, const Update *update) {
    return nd_add(self->data,
                  move_state(self, FIRST_STATE, update->options.momentum, descent(self)));
}

static NDArray *nag_mom_update_rule(const Composition *self, const Update *update) {
    double momentum = update->options.momentum;
    NDArray *step = descent(self);
    NDArray *ahead = times(move_state(self, FIRST_STATE, momentum, step), momentum);
    return nd_add(self->data, nd_add(ahead, step));
}

static NDArray *adam_update_rule(const Composition *self, const Update *update) {
    NDArray *gradient = adaptive_gradient(self);
    NDArray *mean = average_into(self, FIRST_STATE, update->options.beta1, gradient);
    NDArray *variance =
        average_into(self, SECOND_STATE, update->options.beta2, nd_square(gradient));
    NDArray *divisor = plus(nd_sqrt(variance), update->options.epsilon);
    return nd_subtract(self->data, nd_divide(times(mean, update->lr), divisor));
}

static NDArray *rmsprop_update_rule(const Composition *self, const Update *update) {
    NDArray *gradient = adaptive_gradient(self);
    NDArray *squares = average_into(self, FIRST_STATE, update->options.gamma1, nd_square(gradient));
    NDArray *step = nd_divide(gradient, nd_sqrt(plus(squares, update->options.epsilon)));
    return clipped(nd_subtract(self->data, times(step, update->lr)), update->options.clip_weights);
}

static bool is_keyword(const Schema *schema, size_t offset) {
    const Parameter *keyword = schema->keywords;
    while (keyword->info.name != NULL && keyword->offset != offset) {
        keyword++;
    }
    return keyword->info.name != NULL;
}

/* In C they all share one struct of options, and one that this rule would ignore is a mistake. */
static bool check_options_apply(const Composition *self) {
#define OPTION(name)                                                                               \
    { #name, offsetof(NDUpdateOptions, name) }
    static const struct {
        const char *name;
        size_t offset;
    } options[] = {OPTION(momentum), OPTION(beta1),   OPTION(beta2),
                   OPTION(gamma1),   OPTION(epsilon), OPTION(clip_weights)};
    const Schema *schema = self->call->op->schema;
    for (size_t item = 0; item < COUNT_OF(options); item++) {
        size_t offset = options[item].offset;
        if (!is_keyword(schema, offset) &&
            memcmp((const char *)self->parameters + offset, (const char *)schema->defaults + offset,
                   sizeof(double)) != 0) {
            return FAIL(ND_ERROR_ARGUMENT, "this rule has no %s", options[item].name);
        }
    }
    return true;
}

static bool check_update(const Composition *self) {
    NDShape gradient = nd_shape(self->inputs[1]);
    bool fits = shape_equal(&gradient, &self->shape) ||
                FAIL(ND_ERROR_SHAPE, "the weight has shape %s, but grad has %s",
                     SHAPE_TEXT(&self->shape), SHAPE_TEXT(&gradient));
    for (int item = FIRST_STATE; item < self->input_count && fits; item++) {
        fits = check_state(self, item, "the state", &self->shape);
    }
    return fits && check_options_apply(self);
}

#define NUMBER(name, default_text, help)                                                           \
    KEYWORD(#name, DOUBLE, Update, options.name, default_text, help)
#define RATE KEYWORD("lr", DOUBLE, Update, lr, REQUIRED, "The learning rate.")
#define MOMENTUM NUMBER(momentum, "0", "The share of mom that stays.")
#define EPSILON NUMBER(epsilon, "1e-8", "Keeps the divisor above 0.")
#define LAZY KEYWORD("lazy_update", BOOL, Update, is_lazy, "True", "Ignored: no array is sparse.")
#define COMMON                                                                                     \
    NUMBER(wd, "0", "The weight decay."), NUMBER(rescale_grad, "1", "Multiplies the gradient."),   \
        NUMBER(clip_gradient, "-1", "Unless negative, bounds each element of the gradient.")

#define UPDATE(name, inputs, help, ...)                                                            \
    static NDArray *name##_compose(const Composition *self) {                                      \
        ND_PAUSE;                                                                                  \
        return check_update(self) ? name##_rule(self, self->parameters) : NULL;                    \
    }                                                                                              \
    PARAMETERS_SCHEMA(name##_schema, NDUpdateOptions, Update, RATE, __VA_ARGS__);                  \
    COMPOSED_OPERATOR(name, "", inputs, help, .schema = &name##_schema, .accepts = ACCEPTS_FLOATS, \
                      .traits = WIDENS | IGNORES_VALUES,                                           \
                      .index_inputs = 1U << FIRST_STATE | 1U << SECOND_STATE,                      \
                      .infer = infer_checking_out)

UPDATE(sgd_update, "weight grad", "The weight after a step of SGD. Pass out=weight to change it.",
       COMMON, LAZY);
UPDATE(sgd_mom_update, "weight grad mom", "The same with momentum. It changes mom in place.",
       MOMENTUM, COMMON, LAZY);
UPDATE(nag_mom_update, "weight grad mom",
       "The same with Nesterov's momentum. It changes mom in place.", MOMENTUM, COMMON);
UPDATE(adam_update, "weight grad mean var",
       "The weight after a step of Adam without bias correction. It changes mean and var in place.",
       NUMBER(beta1, "0.9", "The share of mean that stays."),
       NUMBER(beta2, "0.999", "The share of var that stays."), EPSILON, COMMON, LAZY);
UPDATE(rmsprop_update, "weight grad n",
       "The weight after a step of RMSProp. It changes n in place.",
       NUMBER(gamma1, "0.95", "The share of n that stays."), EPSILON, COMMON,
       NUMBER(clip_weights, "-1", "Unless negative, bounds each element of the result."));

static NDArray *call_update(const Operator *op, NDList inputs, double lr,
                            const NDUpdateOptions *options) {
    return operator_call(op, inputs, options, &(Update){.lr = lr});
}

NDArray *(nd_sgd_update)(NDArray *weight, NDArray *grad, double lr,
                         const NDUpdateOptions *options) {
    return call_update(&sgd_update_operator, ND_LIST(weight, grad), lr, options);
}

NDArray *(nd_sgd_mom_update)(NDArray *weight, NDArray *grad, NDArray *mom, double lr,
                             const NDUpdateOptions *options) {
    return call_update(&sgd_mom_update_operator, ND_LIST(weight, grad, mom), lr, options);
}

NDArray *(nd_nag_mom_update)(NDArray *weight, NDArray *grad, NDArray *mom, double lr,
                             const NDUpdateOptions *options) {
    return call_update(&nag_mom_update_operator, ND_LIST(weight, grad, mom), lr, options);
}

NDArray *(nd_adam_update)(NDArray *weight, NDArray *grad, NDArray *mean, NDArray *var, double lr,
                          const NDUpdateOptions *options) {
    return call_update(&adam_update_operator, ND_LIST(weight, grad, mean, var), lr, options);
}

NDArray *(nd_rmsprop_update)(NDArray *weight, NDArray *grad, NDArray *n, double lr,
                             const NDUpdateOptions *options) {
    return call_update(&rmsprop_update_operator, ND_LIST(weight, grad, n), lr, options);
}

const Operator *const update_operators[] = {
    &sgd_update_operator,  &sgd_mom_update_operator, &nag_mom_update_operator,
    &adam_update_operator, &rmsprop_update_operator, NULL,
};
