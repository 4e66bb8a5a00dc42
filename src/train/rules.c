/* Creating each kind of optimizer. */
#include "base/call.h"
#include "ndarray/fusion/screen.h"
#include "train/optimizer.h"
#include <math.h>

/* Half the root leaves a square room for weight decay and rounding. */
double gradient_limit(const Optimizer *optimizer, size_t position) {
    const Hyperparameters *values = &optimizer->values;
    NDDType dtype = array_dtype(optimizer->slots[position].parameter);
    double largest_state = largest_float(dtype_widened(dtype));
    if (optimizer->rule.method != UPDATE_SGD) {
        return sqrt(largest_state) / 2;
    }
    return fmin(largest_float(dtype) / optimizer_rate_of(optimizer, position),
                largest_state * (values->beta1 < 1 ? 1 - values->beta1 : 1));
}

static bool check_common(const Hyperparameters *values) {
    return check_range("the learning rate", values->learning_rate, INFINITY) &&
           check_range("weight_decay", values->weight_decay, INFINITY) &&
           check_range("epsilon", values->epsilon, INFINITY);
}

NDOptimizer *(nd_sgd)(NDDict *parameters, double learning_rate, const NDSgdOptions *options) {
    static const Rule rules[] = {{"SGD", UPDATE_SGD},
                                 {"SGD with momentum", UPDATE_SGD, 1, {"velocity"}}};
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
    Rule rule = {values->is_variant ? "AdamW" : "Adam", UPDATE_ADAM, 2, {"mean", "mean_square"}};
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
        {{"RMSProp", UPDATE_RMSPROP, 1, {"mean_square"}},
         {"RMSProp with momentum", UPDATE_RMSPROP, 2, {"mean_square", "velocity"}}},
        {{"centered RMSProp", UPDATE_RMSPROP, 2, {"mean_square", "mean"}},
         {"centered RMSProp with momentum",
          UPDATE_RMSPROP,
          3,
          {"mean_square", "velocity", "mean"}}},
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
