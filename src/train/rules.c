/* The update rules, with PyTorch's formulas. Each is one pass over a parameter's memory. */
#include "base/call.h"
#include "ndarray/fusion/screen.h"
#include "train/optimizer.h"
#include <math.h>

static Register times(const Update *update, double factor, Register value) {
    return APPLY(update->program, OP_MULTIPLY,
                 program_number(update->program, factor, update->dtype), value);
}

static Register plus(const Update *update, Register left, Register right) {
    return APPLY(update->program, OP_ADD, left, right);
}

static Register decayed_gradient(const Hyperparameters *values, const Update *update) {
    if (values->weight_decay == 0) {
        return update->gradient;
    }
    return plus(update, update->gradient, times(update, values->weight_decay, update->weight));
}

static void build_sgd(const Hyperparameters *values, Update *update) {
    Register direction = decayed_gradient(values, update);
    if (values->beta1 != 0) {
        Register velocity =
            plus(update, times(update, values->beta1, update->states[0]), direction);
        update->states[0] = velocity;
        direction = values->is_variant
                        ? plus(update, direction, times(update, values->beta1, velocity))
                        : velocity;
    }
    update->weight = plus(update, update->weight, times(update, -values->learning_rate, direction));
}

static Register moving_average(const Update *update, double beta, Register average,
                               Register value) {
    Register kept = times(update, beta, average);
    return plus(update, kept, times(update, 1 - beta, value));
}

/* Sets the first two constants of Adam's program. */
static void correct_bias(const Schedule *schedule, int64_t step, Program *program) {
    double learning_rate = schedule->settings[0];
    double first_correction = 1 - pow(schedule->settings[1], (double)step);
    double second_correction = 1 - pow(schedule->settings[2], (double)step);
    NDDType dtype = dtype_widened(program->instructions[0].dtype);
    program->constants[0] = scalar_from_double(dtype, -learning_rate / first_correction);
    program->constants[1] = scalar_from_double(dtype, 1 / sqrt(second_correction));
}

static void build_adam(const Hyperparameters *values, Update *update) {
    Program *program = update->program;
    Register step_size = program_number(program, 0, update->dtype);
    Register root_scale = program_number(program, 0, update->dtype);
    update->schedule =
        (Schedule){NULL, correct_bias, {values->learning_rate, values->beta1, values->beta2}};

    Register gradient = values->is_variant ? update->gradient : decayed_gradient(values, update);
    if (values->is_variant) {
        update->weight =
            times(update, 1 - values->learning_rate * values->weight_decay, update->weight);
    }
    Register mean = moving_average(update, values->beta1, update->states[0], gradient);
    Register squared = APPLY(program, OP_SQUARE, gradient);
    Register variance = moving_average(update, values->beta2, update->states[1], squared);
    Register root = APPLY(program, OP_MULTIPLY, APPLY(program, OP_SQRT, variance), root_scale);
    Register divisor = plus(update, root, program_number(program, values->epsilon, update->dtype));
    Register direction = APPLY(program, OP_DIVIDE, mean, divisor);
    update->weight =
        plus(update, update->weight, APPLY(program, OP_MULTIPLY, step_size, direction));
    update->states[0] = mean;
    update->states[1] = variance;
}

/* The states are the mean square, then the velocity and the mean if they are used. */
static void build_rmsprop(const Hyperparameters *values, Update *update) {
    Program *program = update->program;
    bool has_momentum = values->beta1 != 0;
    Register gradient = decayed_gradient(values, update);
    Register squared = APPLY(program, OP_SQUARE, gradient);
    Register variance = moving_average(update, values->beta2, update->states[0], squared);
    update->states[0] = variance;
    if (values->is_variant) {
        Register *mean = &update->states[1 + has_momentum];
        *mean = moving_average(update, values->beta2, *mean, gradient);
        /* Rounding can take the difference below 0 when the gradient is steady. */
        variance = APPLY(program, OP_SUBTRACT, variance, APPLY(program, OP_SQUARE, *mean));
        variance = APPLY(program, OP_MAXIMUM, variance, program_number(program, 0, update->dtype));
    }
    Register root = APPLY(program, OP_SQRT, variance);
    Register divisor = plus(update, root, program_number(program, values->epsilon, update->dtype));
    Register direction = APPLY(program, OP_DIVIDE, gradient, divisor);
    if (has_momentum) {
        direction = plus(update, times(update, values->beta1, update->states[1]), direction);
        update->states[1] = direction;
    }
    update->weight = plus(update, update->weight, times(update, -values->learning_rate, direction));
}

/* Half the root leaves a square room for weight decay and rounding. */
double gradient_limit(const Optimizer *optimizer, NDDType dtype) {
    const Hyperparameters *values = &optimizer->values;
    double largest_state = largest_float(dtype_widened(dtype));
    if (optimizer->rule.build != build_sgd) {
        return sqrt(largest_state) / 2;
    }
    return fmin(largest_float(dtype) / values->learning_rate,
                largest_state * (values->beta1 < 1 ? 1 - values->beta1 : 1));
}

static bool check_common(const Hyperparameters *values) {
    return check_range("the learning rate", values->learning_rate, INFINITY) &&
           check_range("weight_decay", values->weight_decay, INFINITY) &&
           check_range("epsilon", values->epsilon, INFINITY);
}

NDOptimizer *(nd_sgd)(NDDict *parameters, double learning_rate, const NDSgdOptions *options) {
    static const Rule rules[] = {{"SGD", build_sgd},
                                 {"SGD with momentum", build_sgd, 1, {"velocity"}}};
    PUBLIC_CALL(options);
    NDSgdOptions chosen = {ND_DEFAULTS(NDSgdOptions)};
    if (!call_read_options(&chosen, sizeof chosen, options)) {
        return NULL;
    }
    if (chosen.nesterov && chosen.momentum == 0) {
        return REFUSE(ND_ERROR_ARGUMENT, "nesterov needs a momentum");
    }
    Hyperparameters values = {learning_rate, chosen.weight_decay, chosen.momentum,
                              .is_variant = chosen.nesterov};
    bool valid = check_common(&values) && check_range("momentum", chosen.momentum, INFINITY);
    return valid ? optimizer_create(parameters, rules[chosen.momentum != 0], &values) : NULL;
}

static NDOptimizer *create_adam(NDDict *parameters, const Hyperparameters *values) {
    Rule rule = {values->is_variant ? "AdamW" : "Adam", build_adam, 2, {"mean", "mean_square"}};
    bool valid = check_common(values) && check_range("beta1", values->beta1, 1) &&
                 check_range("beta2", values->beta2, 1);
    return valid ? optimizer_create(parameters, rule, values) : NULL;
}

NDOptimizer *(nd_adam)(NDDict *parameters, double learning_rate, const NDAdamOptions *options) {
    PUBLIC_CALL(options);
    NDAdamOptions chosen = {ND_DEFAULTS(NDAdamOptions)};
    if (!call_read_options(&chosen, sizeof chosen, options)) {
        return NULL;
    }
    return create_adam(parameters,
                       &(Hyperparameters){learning_rate, chosen.weight_decay, chosen.beta1,
                                          chosen.beta2, chosen.epsilon, false});
}

NDOptimizer *(nd_adamw)(NDDict *parameters, double learning_rate, const NDAdamWOptions *options) {
    PUBLIC_CALL(options);
    NDAdamWOptions chosen = {ND_DEFAULTS(NDAdamWOptions)};
    if (!call_read_options(&chosen, sizeof chosen, options)) {
        return NULL;
    }
    return create_adam(parameters,
                       &(Hyperparameters){learning_rate, chosen.weight_decay, chosen.beta1,
                                          chosen.beta2, chosen.epsilon, true});
}

NDOptimizer *(nd_rmsprop)(NDDict *parameters, double learning_rate,
                          const NDRmsPropOptions *options) {
    static const Rule rules[2][2] = {
        {{"RMSProp", build_rmsprop, 1, {"mean_square"}},
         {"RMSProp with momentum", build_rmsprop, 2, {"mean_square", "velocity"}}},
        {{"centered RMSProp", build_rmsprop, 2, {"mean_square", "mean"}},
         {"centered RMSProp with momentum", build_rmsprop, 3, {"mean_square", "velocity", "mean"}}},
    };
    PUBLIC_CALL(options);
    NDRmsPropOptions chosen = {ND_DEFAULTS(NDRmsPropOptions)};
    if (!call_read_options(&chosen, sizeof chosen, options)) {
        return NULL;
    }
    Hyperparameters values = {learning_rate, chosen.weight_decay, chosen.momentum,
                              chosen.alpha,  chosen.epsilon,      chosen.centered};
    bool valid = check_common(&values) && check_range("alpha", chosen.alpha, 1) &&
                 check_range("momentum", chosen.momentum, INFINITY);
    return valid
               ? optimizer_create(parameters, rules[chosen.centered][chosen.momentum != 0], &values)
               : NULL;
}
