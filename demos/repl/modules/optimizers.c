/* Optimizers, and schedules for their rates. */
#include "modules/modules.h"

static double number_or(Value *value, const char *what, double fallback) {
    return is_given(value) ? as_number(value, what) : fallback;
}

static double rate_of(Value **arguments) {
    return as_number(arguments[1], "learning_rate");
}

static Value *create_sgd(Value **arguments) {
    return new_handle(nd_sgd(as_library_dict(arguments[0]), rate_of(arguments),
                             .momentum = number_or(arguments[2], "momentum", 0),
                             .weight_decay = number_or(arguments[3], "weight_decay", 0),
                             .nesterov = flag_or(arguments[4], false), HERE),
                      KIND_OPTIMIZER);
}

#define ADAM_KEYWORDS(default_decay)                                                               \
    .beta1 = number_or(arguments[2], "beta1", 0.9),                                                \
    .beta2 = number_or(arguments[3], "beta2", 0.999),                                              \
    .epsilon = number_or(arguments[4], "epsilon", 1e-8),                                           \
    .weight_decay = number_or(arguments[5], "weight_decay", default_decay), HERE

static Value *create_adam(Value **arguments) {
    return new_handle(nd_adam(as_library_dict(arguments[0]), rate_of(arguments), ADAM_KEYWORDS(0)),
                      KIND_OPTIMIZER);
}

static Value *create_adamw(Value **arguments) {
    return new_handle(
        nd_adamw(as_library_dict(arguments[0]), rate_of(arguments), ADAM_KEYWORDS(0.01)),
        KIND_OPTIMIZER);
}

static Value *create_rmsprop(Value **arguments) {
    return new_handle(nd_rmsprop(as_library_dict(arguments[0]), rate_of(arguments),
                                 .alpha = number_or(arguments[2], "alpha", 0.99),
                                 .epsilon = number_or(arguments[3], "epsilon", 1e-8),
                                 .momentum = number_or(arguments[4], "momentum", 0),
                                 .weight_decay = number_or(arguments[5], "weight_decay", 0),
                                 .centered = flag_or(arguments[6], false), HERE),
                      KIND_OPTIMIZER);
}

static Value *checked_float(double number) {
    check_library();
    return new_float(number);
}

static NDScheduleOptions schedule_options(Value **keywords) {
    return (NDScheduleOptions){sizeof(NDScheduleOptions), current_line(),
                               is_given(keywords[0]) ? as_integer(keywords[0], "warmup") : 0,
                               number_or(keywords[1], "final_rate", 0)};
}

static Value *decay(Value **arguments,
                    double (*schedule)(double, int64_t, int64_t, const NDScheduleOptions *)) {
    NDScheduleOptions options = schedule_options(&arguments[3]);
    return checked_float(schedule(as_number(arguments[0], "rate"), as_integer(arguments[1], "step"),
                                  as_integer(arguments[2], "last_step"), &options));
}

static Value *schedule_cosine(Value **arguments) {
    return decay(arguments, nd_schedule_cosine);
}

static Value *schedule_linear(Value **arguments) {
    return decay(arguments, nd_schedule_linear);
}

static Value *schedule_stepwise(Value **arguments) {
    NDScheduleOptions options = schedule_options(&arguments[4]);
    return checked_float((nd_schedule_stepwise)(as_number(arguments[0], "rate"),
                                                as_integer(arguments[1], "step"),
                                                as_integer(arguments[2], "period"),
                                                as_number(arguments[3], "factor"), &options));
}

const Builtin optimizer_functions[] = {
    {"sgd", "parameters, learning_rate, momentum=0, weight_decay=0, nesterov=False", create_sgd,
     "An optimizer for a dict or a list of arrays, as it is now. Call its step() after "
     "backward()."},
    {"adam", "parameters, learning_rate, beta1=0.9, beta2=0.999, epsilon=1e-8, weight_decay=0",
     create_adam, "The same for Adam."},
    {"adamw", "parameters, learning_rate, beta1=0.9, beta2=0.999, epsilon=1e-8, weight_decay=0.01",
     create_adamw, "The same for AdamW."},
    {"rmsprop",
     "parameters, learning_rate, alpha=0.99, epsilon=1e-8, momentum=0, weight_decay=0, "
     "centered=False",
     create_rmsprop, "The same for RMSProp."},
    {"schedule_cosine", "rate, step, last_step, warmup=0, final_rate=0", schedule_cosine,
     "The rate at a step: a warm-up, then half a cosine."},
    {"schedule_linear", "rate, step, last_step, warmup=0, final_rate=0", schedule_linear,
     "The rate at a step: a warm-up, then a straight line."},
    {"schedule_stepwise", "rate, step, period, factor, warmup=0, final_rate=0", schedule_stepwise,
     "The rate at a step: it is multiplied by the factor after each period."},
    {0},
};

static Value *optimizer_step(Value **arguments) {
    nd_optimizer_step(arguments[0]->handle, HERE);
    check_library();
    return NONE;
}

static Value *optimizer_set_learning_rate(Value **arguments) {
    nd_optimizer_set_learning_rate(arguments[0]->handle, rate_of(arguments), HERE);
    check_library();
    return NONE;
}

static Value *optimizer_exempt_from_decay(Value **arguments) {
    nd_optimizer_exempt_from_decay(arguments[0]->handle, as_text(arguments[1], "a pattern"), HERE);
    check_library();
    return NONE;
}

const Builtin optimizer_methods[] = {
    {"step", "self", optimizer_step, "Updates each parameter that has a new gradient."},
    {"set_learning_rate", "self, learning_rate", optimizer_set_learning_rate,
     "The rate of later steps."},
    {"exempt_from_decay", "self, pattern", optimizer_exempt_from_decay,
     "Spares the names that match a pattern, such as '*.bias', from weight decay."},
    {0},
};

static Value *optimizer_learning_rate(Value **arguments) {
    return checked_float(nd_optimizer_learning_rate(arguments[0]->handle));
}

const Builtin optimizer_properties[] = {{"learning_rate", "self", optimizer_learning_rate, ""},
                                        {0}};
