/* MXNet's update operators. Each is one kernel over the weight and its states, which is skipped if
 * the gradient has failed or is not finite, as an optimizer's step is. */
#include "ndarray/fusion/master.h"
#include "ndarray/fusion/screen.h"
#include "ndarray/interop/transfer.h"
#include "ops/nn/layer.h"
#include <math.h>
#include <string.h>

enum {
    WEIGHT,
    GRADIENT,
    FIRST_STATE,
    SECOND_STATE,
    MOST_INPUTS
};

typedef enum UpdateRule {
    RULE_SGD,
    RULE_MOMENTUM,
    RULE_NESTEROV,
    RULE_ADAM,
    RULE_RMSPROP
} UpdateRule;

typedef struct Update {
    NDUpdateOptions options;
    double lr;
    bool is_lazy; /* only sparse arrays would care */
} Update;

typedef struct Builder {
    const Call *call;
    const NDUpdateOptions *options;
    double lr;
    Fusion *fusion;
    Program *program;
    Array *const *masters; /* for each input, or NULL */
    NDDType dtype;         /* at least float32 */
    Register weight;
    Register gradient; /* rescaled */
} Builder;

static Register with_number(const Builder *self, Opcode opcode, Register x, double number) {
    return APPLY(self->program, opcode, x, program_number(self->program, number, self->dtype));
}

static Register scaled(const Builder *self, Register x, double factor) {
    return with_number(self, OP_MULTIPLY, x, factor);
}

static Register sum(const Builder *self, Register left, Register right) {
    return APPLY(self->program, OP_ADD, left, right);
}

static Register load(const Builder *self, Array *array, Array *master) {
    return program_convert(self->program, master_load(self->fusion, array, master), self->dtype);
}

/* Negating the bound saves one of the program's few constants. */
static Register clipped(const Builder *self, Register x, double bound) {
    if (!(bound >= 0)) {
        return x;
    }
    Program *program = self->program;
    Register greatest = program_number(program, bound, self->dtype);
    Register raised = APPLY(program, OP_MAXIMUM, x, APPLY(program, OP_NEGATIVE, greatest));
    return APPLY(program, OP_MINIMUM, raised, greatest);
}

static Register decayed(const Builder *self, Register gradient) {
    double decay = self->options->wd;
    return decay != 0 ? sum(self, gradient, scaled(self, self->weight, decay)) : gradient;
}

static Register descent(const Builder *self) {
    Register gradient = clipped(self, self->gradient, self->options->clip_gradient);
    return scaled(self, decayed(self, gradient), -self->lr);
}

static Register adaptive_gradient(const Builder *self) {
    return clipped(self, decayed(self, self->gradient), self->options->clip_gradient);
}

/* state = kept * state + addend. Returns the new value, before it is rounded. */
static Register move_state(const Builder *self, int input, double kept, Register addend) {
    Array *state = self->call->inputs[input];
    Array *master = self->masters[input];
    Register stored = master_load(self->fusion, state, master);
    Register former = program_convert(self->program, stored, self->dtype);
    Register moved = sum(self, scaled(self, former, kept), addend);
    NDDType wide = dtype_widened(array_dtype(state));
    master_store(self->fusion, state, master, stored, program_convert(self->program, moved, wide));
    return moved;
}

static Register average_into(const Builder *self, int input, double kept, Register value) {
    return move_state(self, input, kept, scaled(self, value, 1 - kept));
}

static Register build_sgd(const Builder *self) {
    return sum(self, self->weight, descent(self));
}

static Register build_momentum(const Builder *self) {
    return sum(self, self->weight,
               move_state(self, FIRST_STATE, self->options->momentum, descent(self)));
}

static Register build_nesterov(const Builder *self) {
    double momentum = self->options->momentum;
    Register step = descent(self);
    Register ahead = scaled(self, move_state(self, FIRST_STATE, momentum, step), momentum);
    return sum(self, self->weight, sum(self, ahead, step));
}

static Register build_adam(const Builder *self) {
    Program *program = self->program;
    Register gradient = adaptive_gradient(self);
    Register mean = average_into(self, FIRST_STATE, self->options->beta1, gradient);
    Register variance =
        average_into(self, SECOND_STATE, self->options->beta2, APPLY(program, OP_SQUARE, gradient));
    Register divisor =
        with_number(self, OP_ADD, APPLY(program, OP_SQRT, variance), self->options->epsilon);
    Register step = APPLY(program, OP_DIVIDE, scaled(self, mean, self->lr), divisor);
    return APPLY(program, OP_SUBTRACT, self->weight, step);
}

static Register build_rmsprop(const Builder *self) {
    Program *program = self->program;
    Register gradient = adaptive_gradient(self);
    Register squares =
        average_into(self, FIRST_STATE, self->options->gamma1, APPLY(program, OP_SQUARE, gradient));
    Register divisor =
        APPLY(program, OP_SQRT, with_number(self, OP_ADD, squares, self->options->epsilon));
    Register step = scaled(self, APPLY(program, OP_DIVIDE, gradient, divisor), self->lr);
    return clipped(self, APPLY(program, OP_SUBTRACT, self->weight, step),
                   self->options->clip_weights);
}

static bool keeps_squares(const Call *call) {
    return call->op->variant == RULE_ADAM || call->op->variant == RULE_RMSPROP;
}

/* Beyond it, the step or the average of squares would overflow. */
static double gradient_limit(const Call *call) {
    const Update *update = call->parameters;
    const NDUpdateOptions *options = &update->options;
    NDDType dtype = array_dtype(call->inputs[WEIGHT]);
    double limit = largest_float(dtype) / fabs(update->lr);
    if (keeps_squares(call)) {
        double kept = call->op->variant == RULE_ADAM ? options->beta2 : options->gamma1;
        double stored = largest_float(array_dtype(call->inputs[call->input_count - 1]));
        limit = sqrt(fmin(largest_float(dtype_widened(dtype)), stored / fabs(1 - kept))) / 2;
    }
    bool is_clipped = options->clip_gradient >= 0 && options->clip_gradient <= limit;
    return is_clipped ? INFINITY : limit / fabs(options->rescale_grad);
}

/* Dense, and safe from the update's writes. */
static Array *hold_gradient(Array *gradient) {
    Array *source = array_source(gradient);
    if (!layout_is_dense(&source->layout)) {
        return array_copy(gradient, array_dtype(gradient));
    }
    return storage_compute(source->storage) ? array_hold(source, HELD_BY_RECIPE) : NULL;
}

/* `*master` stays NULL unless the array has 16 bits. */
static bool prepare_target(Array *array, Array **master) {
    if (!needs_master(array)) {
        return write_prepare(array);
    }
    *master = master_of(array);
    return *master != NULL && write_prepare(*master) && write_prepare(array);
}

static bool queue_update(const Call *call, Array *weight, Array *gradient, Array *const *masters,
                         Variable *verdict) {
    static Register (*const rules[])(const Builder *) = {build_sgd, build_momentum, build_nesterov,
                                                         build_adam, build_rmsprop};
    const Update *update = call->parameters;
    Fusion fusion;
    fusion_begin(&fusion, array_shape(weight));
    Builder self = {call,
                    &update->options,
                    update->lr,
                    &fusion,
                    fusion_program(&fusion),
                    masters,
                    dtype_widened(array_dtype(weight))};
    self.weight = load(&self, weight, masters[WEIGHT]);
    self.gradient = scaled(&self, load(&self, gradient, NULL), update->options.rescale_grad);
    master_store(&fusion, weight, masters[WEIGHT], self.weight, rules[call->op->variant](&self));
    bool is_done = fusion_run(&fusion, verdict, NULL);
    master_note_write(weight);
    for (int item = FIRST_STATE; item < call->input_count && is_done; item++) {
        master_note_write(call->inputs[item]);
        is_done = tape_note_write(call->inputs[item], NULL);
    }
    return is_done;
}

/* A skipped update leaves its cause in `report`. */
static bool update_in_place(const Call *call, Array *weight, Variable *report) {
    static Variable verdict;
    Array *masters[MOST_INPUTS] = {NULL};
    OWNED Array *gradient = hold_gradient(call->inputs[GRADIENT]);
    bool is_ready = gradient != NULL && prepare_target(weight, &masters[WEIGHT]);
    for (int item = FIRST_STATE; item < call->input_count && is_ready; item++) {
        is_ready = prepare_target(call->inputs[item], &masters[item]);
    }
    bool is_done =
        is_ready &&
        screen_gradients(&(Screened){gradient, gradient_limit(call)}, 1, &verdict, report) &&
        queue_update(call, weight, gradient, masters, &verdict);
    for (int item = 0; item < MOST_INPUTS; item++) {
        array_release(masters[item]);
    }
    return is_done;
}

/* The weight must not be lost, so the first such call to learn of a skip returns its cause. */
static bool update_weight(const Call *call, Array *weight) {
    static Variable report;
    if (!update_in_place(call, weight, &report)) {
        return false;
    }
    if (engine_take_poison(&report)) {
        return true;
    }
    fault_prefix("an update was skipped: ");
    tape_note_write(weight, NULL);
    return false;
}

/* So that small updates also add up when each result becomes the next weight. */
static bool pass_on_master(const Array *from, const Array *to) {
    if (from->storage->master == NULL || !needs_master(to)) {
        return true;
    }
    OWNED Array *source = master_of(from);
    OWNED Array *target = source != NULL ? master_of(to) : NULL;
    return target != NULL && array_assign(target, source);
}

/* A result that is not the weight fails, as any operator's does. */
static bool update_write(const Call *call, Array *target) {
    Array *weight = call->inputs[WEIGHT];
    if (array_size(target) == 0) {
        return true;
    }
    if (target->storage == weight->storage && layout_equal(&target->layout, &weight->layout)) {
        return update_weight(call, target);
    }
    OWNED Array *result = array_copy(weight, array_dtype(weight));
    if (result == NULL || !pass_on_master(weight, result) ||
        (call->out != NULL && !write_prepare(target))) {
        return false;
    }
    Buffer *buffer = result->storage->buffer;
    buffer->suspect = true;
    if (!update_in_place(call, result, &buffer->variable)) {
        return false;
    }
    return needs_master(result) ? array_assign(target, result) && pass_on_master(result, target)
                                : array_assign_last_use(target, result);
}

static bool is_keyword(const Schema *schema, size_t offset) {
    const Parameter *keyword = schema->keywords;
    while (keyword->info.name != NULL && keyword->offset != offset) {
        keyword++;
    }
    return keyword->info.name != NULL;
}

/* In C they all share one struct of options, and one that this rule would ignore is a mistake. */
static bool check_options_apply(const Call *call) {
#define OPTION(name)                                                                               \
    { #name, offsetof(NDUpdateOptions, name) }
    static const struct {
        const char *name;
        size_t offset;
    } options[] = {OPTION(momentum), OPTION(beta1),   OPTION(beta2),
                   OPTION(gamma1),   OPTION(epsilon), OPTION(clip_weights)};
    const Schema *schema = call->op->schema;
    for (size_t item = 0; item < COUNT_OF(options); item++) {
        size_t offset = options[item].offset;
        if (!is_keyword(schema, offset) &&
            memcmp((const char *)call->parameters + offset, (const char *)schema->defaults + offset,
                   sizeof(double)) != 0) {
            return FAIL(ND_ERROR_ARGUMENT, "this rule has no %s", options[item].name);
        }
    }
    return true;
}

static bool update_infer(const Call *call, Signature *result) {
    const NDShape *gradient = array_shape(call->inputs[GRADIENT]);
    bool fits = shape_equal(gradient, &result->shape) ||
                FAIL(ND_ERROR_SHAPE, "the weight has shape %s, but grad has %s",
                     SHAPE_TEXT(&result->shape), SHAPE_TEXT(gradient));
    for (int item = FIRST_STATE; item < call->input_count && fits; item++) {
        fits = keeps_squares(call) && item == call->input_count - 1
                   ? check_average(call, item, item == FIRST_STATE ? "n" : "var", &result->shape)
                   : check_state(call, item, "the state", &result->shape);
    }
    return fits && check_options_apply(call);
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

#define UPDATE(name, rule, inputs, help, ...)                                                      \
    PARAMETERS_SCHEMA(name##_schema, NDUpdateOptions, Update, RATE, __VA_ARGS__);                  \
    static const Operator name##_operator = {{#name, "nd_" #name, "", inputs, help},               \
                                             .schema = &name##_schema,                             \
                                             .variant = (rule),                                    \
                                             .accepts = ACCEPTS_FLOATS,                            \
                                             .traits = WRITES_ANYWHERE | WIDENS | IGNORES_VALUES,  \
                                             .index_inputs =                                       \
                                                 1U << FIRST_STATE | 1U << SECOND_STATE,           \
                                             .infer = update_infer,                                \
                                             .write = update_write}

UPDATE(sgd_update, RULE_SGD, "weight grad",
       "The weight after a step of SGD. Pass out=weight to change it.", COMMON, LAZY);
UPDATE(sgd_mom_update, RULE_MOMENTUM, "weight grad mom",
       "The same with momentum. It changes mom in place.", MOMENTUM, COMMON, LAZY);
UPDATE(nag_mom_update, RULE_NESTEROV, "weight grad mom",
       "The same with Nesterov's momentum. It changes mom in place.", MOMENTUM, COMMON);
UPDATE(adam_update, RULE_ADAM, "weight grad mean var",
       "The weight after a step of Adam without bias correction. It changes mean and var in place.",
       NUMBER(beta1, "0.9", "The share of mean that stays."),
       NUMBER(beta2, "0.999", "The share of var that stays."), EPSILON, COMMON, LAZY);
UPDATE(rmsprop_update, RULE_RMSPROP, "weight grad n",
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
