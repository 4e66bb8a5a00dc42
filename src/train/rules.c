/* The update rules, with PyTorch's formulas. Each is one pass over a parameter's memory. */
#include "base/call.h"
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
        direction = plus(update, times(update, values->beta1, update->states[0]), direction);
        update->states[0] = direction;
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

    Register gradient = decayed_gradient(values, update);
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

static bool check_range(const char *name, double value, double limit) {
    return (value >= 0 && value < limit) ||
           FAIL(ND_ERROR_ARGUMENT, "%s is %g, but must be at least 0 and less than %g", name, value,
                limit);
}

static bool check_common(const Hyperparameters *values) {
    return check_range("the learning rate", values->learning_rate, INFINITY) &&
           check_range("weight_decay", values->weight_decay, INFINITY);
}

NDOptimizer *(nd_sgd)(NDDict *parameters, double learning_rate, const NDSgdOptions *options) {
    PUBLIC_CALL(options);
    NDSgdOptions chosen = {ND_DEFAULTS(NDSgdOptions)};
    if (!call_read_options(&chosen, sizeof chosen, options)) {
        return NULL;
    }
    Hyperparameters values = {learning_rate, chosen.weight_decay, chosen.momentum, 0, 0};
    bool valid = check_common(&values) && check_range("momentum", chosen.momentum, INFINITY);
    return valid ? optimizer_create(parameters, (Rule){chosen.momentum != 0, build_sgd}, &values)
                 : NULL;
}

NDOptimizer *(nd_adam)(NDDict *parameters, double learning_rate, const NDAdamOptions *options) {
    PUBLIC_CALL(options);
    NDAdamOptions chosen = {ND_DEFAULTS(NDAdamOptions)};
    if (!call_read_options(&chosen, sizeof chosen, options)) {
        return NULL;
    }
    Hyperparameters values = {learning_rate, chosen.weight_decay, chosen.beta1, chosen.beta2,
                              chosen.epsilon};
    bool valid = check_common(&values) && check_range("beta1", chosen.beta1, 1) &&
                 check_range("beta2", chosen.beta2, 1) &&
                 check_range("epsilon", chosen.epsilon, INFINITY);
    return valid ? optimizer_create(parameters, (Rule){2, build_adam}, &values) : NULL;
}
