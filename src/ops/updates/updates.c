/* MXNet's update operators. Each is one kernel over the weight and its states, which is skipped if
 * the gradient has failed or is not finite, as an optimizer's step is. */
#include "ops/updates/updates.h"
#include "ndarray/capture.h"
#include "ndarray/fusion/screen.h"
#include "ndarray/fusion/stack.h"
#include "ndarray/interop/transfer.h"
#include <math.h>
#include <string.h>

/* An operator's variant is its UpdateMethod, or this. */
enum {
    NESTEROV = UPDATE_LAMB + 1
};

/* The input that sums squares of the gradient, or 0 if none does. */
static int squares_input(const Call *call) {
    static const int inputs[NESTEROV + 1] = {
        [UPDATE_ADAM] = SECOND_STATE, [UPDATE_RMSPROP] = FIRST_STATE, [UPDATE_GRAVES] = FIRST_STATE,
        [UPDATE_FTRL] = SECOND_STATE, [UPDATE_FTML] = SECOND_STATE,   [UPDATE_LAMB] = SECOND_STATE};
    return inputs[call->op->variant];
}

static Hyperparameters hyperparameters_of(const Call *call) {
    const UpdateParameters *given = call->parameters;
    const NDUpdateOptions *options = &given->options;
    bool has_betas = squares_input(call) == SECOND_STATE;
    return (Hyperparameters){given->lr,
                             options->wd,
                             has_betas ? options->beta1 : options->momentum,
                             has_betas ? options->beta2 : options->gamma1,
                             options->epsilon,
                             call->op->variant == NESTEROV || given->bias_correction,
                             given->t};
}

/* Beyond it, the step or the average of squares would overflow. */
static double gradient_limit(const Call *call) {
    const UpdateParameters *update = call->parameters;
    const NDUpdateOptions *options = &update->options;
    NDDType dtype = array_dtype(call->inputs[WEIGHT]);
    double limit = largest_float(dtype) / fabs(update->lr);
    if (squares_input(call) != 0) {
        double kept = call->op->variant == UPDATE_FTRL ? 0 : hyperparameters_of(call).beta2;
        double stored = largest_float(array_dtype(call->inputs[squares_input(call)]));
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
    return storage_compute_single(source->storage) ? array_hold(source, HELD_BY_RECIPE) : NULL;
}

static bool prepare_target(Array *array, Updated *target) {
    *target = (Updated){array, needs_master(array) ? temporary(master_of(array)) : NULL};
    return (!needs_master(array) || (target->master != NULL && write_prepare(target->master))) &&
           write_prepare(array);
}

static bool note_writes(const Update *update) {
    master_note_write(update->weight.array);
    bool noted = true;
    for (int item = 0; item < update->state_count && noted; item++) {
        master_note_write(update->states[item].array);
        noted = tape_note_write(update->states[item].array, NULL);
    }
    return noted;
}

/* A skipped update leaves its cause in `report`. */
static bool update_in_place(const Call *call, Array *weight, Variable *report) {
    static Variable verdict;
    TEMPORARIES;
    Update update = {call->op->variant == NESTEROV ? UPDATE_SGD : (UpdateMethod)call->op->variant,
                     hyperparameters_of(call),
                     call->parameters,
                     temporary(hold_gradient(call->inputs[GRADIENT])),
                     .state_count = call->input_count - FIRST_STATE,
                     .verdict = &verdict};
    bool is_ready = update.gradient != NULL && prepare_target(weight, &update.weight);
    for (int item = 0; item < update.state_count && is_ready; item++) {
        is_ready = prepare_target(call->inputs[FIRST_STATE + item], &update.states[item]);
    }
    return is_ready &&
           screen_gradients(&(Screened){update.gradient, gradient_limit(call)}, 1, &verdict, report,
                            NULL) &&
           update_launch(&update) && note_writes(&update);
}

static bool report_skip(void *report, Array *unused) {
    (void)unused;
    bool has_run = engine_take_poison(report);
    if (!has_run) {
        fault_prefix("an update was skipped: ");
    }
    return has_run;
}

/* The weight must not be lost, so the first such call to learn of a skip returns its cause. */
static bool update_weight(const Call *call, Array *weight) {
    static Variable report;
    if (!update_in_place(call, weight, &report)) {
        return false;
    }
    capture_action(&(Action){report_skip, &report});
    if (report_skip(&report, NULL)) {
        return true;
    }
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
static bool update_single(const Call *call, Array *target) {
    Array *weight = call->inputs[WEIGHT];
    if (target->storage == weight->storage && layout_equal(&target->layout, &weight->layout)) {
        return update_weight(call, target);
    }
    OWNED Array *result = array_copy(weight, array_dtype(weight));
    if (result == NULL || !storage_compute_single(result->storage) ||
        !pass_on_master(weight, result) || (call->out != NULL && !write_prepare(target))) {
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

static bool update_write(const Call *call, Array *target);

static Array *example_to_write(Array *array, Level level, int64_t example) {
    Array *rows = stack_promote(array->storage, level);
    return rows != NULL ? temporary(rows_view_one(rows, &array->layout, example)) : NULL;
}

/* Under nd_vmap the examples take turns, since each update is skipped or not by itself. */
static bool update_example(const Call *call, Array *target, Level level, int64_t example) {
    TEMPORARIES;
    Array *inputs[THIRD_STATE + 1] = {NULL};
    Call own = *call;
    own.inputs = inputs;
    own.out = example_to_write(target, level, example);
    for (int item = 0; item < call->input_count && call_status() == ND_OK; item++) {
        inputs[item] = item >= FIRST_STATE
                           ? example_to_write(call->inputs[item], level, example)
                           : temporary(stack_read_one(call->inputs[item], level, example));
    }
    return call_status() == ND_OK && update_write(&own, own.out);
}

static bool update_examples(const Call *call, Array *target, Level level) {
    bool is_done = true;
    for (int item = FIRST_STATE; item <= call->input_count && is_done; item++) {
        Array *written = item < call->input_count ? call->inputs[item] : target;
        Write write = write_to(written, WRITE_MAYBE);
        is_done = write_reserve(&write) && tape_note_write(written, NULL);
        storage_note_write(written->storage);
    }
    for (int64_t example = 0; example < level.size && is_done; example++) {
        is_done = update_example(call, target, level, example);
    }
    return is_done;
}

static bool update_write(const Call *call, Array *target) {
    if (array_size(target) == 0) {
        return true;
    }
    const Level *level = NULL;
    for (int item = 0; item <= call->input_count && caller->levels != NULL; item++) {
        Storage *storage =
            array_source(item < call->input_count ? call->inputs[item] : target)->storage;
        if (!storage_compute(storage)) {
            return false;
        }
        level = newer_level(level, storage_level(storage));
    }
    return level != NULL ? update_examples(call, target, *level) : update_single(call, target);
}

static bool is_keyword(const Schema *schema, size_t offset) {
    const Keyword *keyword = schema->keywords;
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
    } options[] = {OPTION(momentum), OPTION(beta1),        OPTION(beta2),  OPTION(gamma1),
                   OPTION(epsilon),  OPTION(clip_weights), OPTION(gamma2), OPTION(lamda1),
                   OPTION(beta),     OPTION(wd_lh)};
    const Schema *schema = call->op->schema;
    for (size_t item = 0; item < COUNT_OF(options) && schema->keywords != NULL; item++) {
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
        fits = item == squares_input(call)
                   ? check_average(call, item, call->op->variant == UPDATE_ADAM ? "var" : "n",
                                   &result->shape)
                   : check_state(call, item, "the state", &result->shape);
    }
    const UpdateParameters *given = call->parameters;
    bool divides_by_rate = call->op->variant == UPDATE_FTRL || call->op->variant == UPDATE_FTML;
    return fits && check_options_apply(call) &&
           (!divides_by_rate || given->lr != 0 ||
            FAIL(ND_ERROR_ARGUMENT, "this rule divides by lr, which is 0"));
}

#define OPTION_KEYWORD(name, help) KEYWORD(NDUpdateOptions, name, help)
#define MOMENTUM OPTION_KEYWORD(momentum, "The share of mom that stays.")
#define EPSILON OPTION_KEYWORD(epsilon, "Keeps the divisor above 0.")
#define CLIP_WEIGHTS                                                                               \
    OPTION_KEYWORD(clip_weights, "Unless negative, bounds each element of the result.")
#define LAZY KEYWORD(UpdateParameters, lazy_update, "Ignored: no array is sparse.")
#define COMMON                                                                                     \
    OPTION_KEYWORD(wd, "The weight decay."),                                                       \
        OPTION_KEYWORD(rescale_grad, "Multiplies the gradient."),                                  \
        OPTION_KEYWORD(clip_gradient, "Unless negative, bounds each element of the gradient.")
#define WITH_ONE_STATE EXAMPLE("x, x, x * 0, lr=0.1", "x, x, nd_zeros_like(x), 0.1")

#define RULE(method)                                                                               \
    .variant = (method), .accepts = ACCEPTS_FLOATS, .traits = WIDENS | NO_HISTORY, STATE_ROLES,    \
    PRIMITIVE(.infer = update_infer, .write = update_write, .writes_anywhere = true)

#define UPDATE(name, method, inputs, help, example, ...)                                           \
    SCHEMA(name##_schema, NDUpdateOptions, UpdateParameters,                                       \
           (.options = {ND_DEFAULTS(NDUpdateOptions)}, .lazy_update = true),                       \
           KEYWORD(UpdateParameters, lr, "The learning rate.", REQUIRED), __VA_ARGS__);            \
    OPERATOR(name, "", inputs, help, .schema = &name##_schema, example, RULE(method))

UPDATE(sgd_update, UPDATE_SGD, "weight grad",
       "The weight after a step of SGD. Pass out=weight to change it.",
       EXAMPLE("x, x, lr=0.1, out=x", "x, x, 0.1, .out = x"), COMMON, LAZY);
UPDATE(sgd_mom_update, UPDATE_SGD, "weight grad mom",
       "The weight after a step of SGD with momentum. It changes mom in place.", WITH_ONE_STATE,
       MOMENTUM, COMMON, LAZY);
UPDATE(nag_mom_update, NESTEROV, "weight grad mom",
       "The weight after a step of SGD with Nesterov's momentum. It changes mom in place.",
       WITH_ONE_STATE, MOMENTUM, COMMON);
UPDATE(adam_update, UPDATE_ADAM, "weight grad mean var",
       "The weight after a step of Adam without bias correction. It changes mean and var in place.",
       EXAMPLE("x, x, x * 0, x * 0, lr=0.1", "x, x, nd_zeros_like(x), nd_zeros_like(x), 0.1"),
       OPTION_KEYWORD(beta1, "The share of mean that stays."),
       OPTION_KEYWORD(beta2, "The share of var that stays."), EPSILON, COMMON, LAZY);
UPDATE(rmsprop_update, UPDATE_RMSPROP, "weight grad n",
       "The weight after a step of RMSProp. It changes n in place.", WITH_ONE_STATE,
       OPTION_KEYWORD(gamma1, "The share of n that stays."), EPSILON, COMMON, CLIP_WEIGHTS);
UPDATE(rmspropalex_update, UPDATE_GRAVES, "weight grad n g delta",
       "The weight after a step of Graves's RMSProp. It changes n, g and delta in place.",
       EXAMPLE("x, x, x * 0, x * 0, x * 0, lr=0.1",
               "x, x, nd_zeros_like(x), nd_zeros_like(x), nd_zeros_like(x), 0.1"),
       OPTION_KEYWORD(gamma1, "The share of n and of g that stays."),
       OPTION_KEYWORD(gamma2, "The share of delta that stays."), EPSILON, COMMON, CLIP_WEIGHTS);
UPDATE(ftrl_update, UPDATE_FTRL, "weight grad z n",
       "The weight after a step of FTRL. It changes z and n in place.",
       EXAMPLE("x, x, x * 0, x * 0, lr=0.1", "x, x, nd_zeros_like(x), nd_zeros_like(x), 0.1"),
       OPTION_KEYWORD(lamda1, "The L1 penalty."),
       OPTION_KEYWORD(beta, "Keeps the first steps short."), COMMON);
UPDATE(signsgd_update, UPDATE_SIGN, "weight grad",
       "The weight after a step against the gradient's sign.", EXAMPLE("x, x, lr=0.1", "x, x, 0.1"),
       COMMON);
UPDATE(signum_update, UPDATE_SIGN, "weight grad mom",
       "The weight after a step by the momentum's sign. It changes mom in place.", WITH_ONE_STATE,
       MOMENTUM, COMMON, OPTION_KEYWORD(wd_lh, "The weight decay that stays out of mom."));

/* These have defaults of their own, and so reach their rules through options of their own. */
PRIVATE_OPERATOR(ftml, "ftml_update", "weight grad d v z",
                 .schema = PRIVATE_SCHEMA(UpdateParameters), RULE(UPDATE_FTML));
PRIVATE_OPERATOR(lamb, "lamb_update_phase1", "weight grad mean var",
                 .schema = PRIVATE_SCHEMA(UpdateParameters), RULE(UPDATE_LAMB));

Array *apply_update(const Composition *self, UpdateMethod method, Inputs inputs,
                    const UpdateParameters *parameters) {
    const Operator *op = method == UPDATE_FTML   ? &ftml_operator
                         : method == UPDATE_LAMB ? &lamb_operator
                                                 : &sgd_update_operator;
    return op_apply_into(self->out, op, inputs, parameters);
}

static NDArray *call_update(const Operator *op, NDList inputs, double lr,
                            const NDUpdateOptions *options) {
    return operator_call(op, inputs, options, &(UpdateParameters){.lr = lr});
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

NDArray *(nd_rmspropalex_update)(NDArray *weight, NDArray *grad, NDArray *n, NDArray *g,
                                 NDArray *delta, double lr, const NDUpdateOptions *options) {
    return call_update(&rmspropalex_update_operator, ND_LIST(weight, grad, n, g, delta), lr,
                       options);
}

NDArray *(nd_ftrl_update)(NDArray *weight, NDArray *grad, NDArray *z, NDArray *n, double lr,
                          const NDUpdateOptions *options) {
    return call_update(&ftrl_update_operator, ND_LIST(weight, grad, z, n), lr, options);
}

NDArray *(nd_signsgd_update)(NDArray *weight, NDArray *grad, double lr,
                             const NDUpdateOptions *options) {
    return call_update(&signsgd_update_operator, ND_LIST(weight, grad), lr, options);
}

NDArray *(nd_signum_update)(NDArray *weight, NDArray *grad, NDArray *mom, double lr,
                            const NDUpdateOptions *options) {
    return call_update(&signum_update_operator, ND_LIST(weight, grad, mom), lr, options);
}
