/* References for the losses, and for the update operators' results. */
#include "conformance/conformance.h"

static void reduce(const Problem *problem, Tensor *result, double count) {
    if (keyword(problem, "reduction") == NULL && !is_op(problem, "softmax_cross_entropy")) {
        return;
    }
    double total = 0;
    EACH_ELEMENT(item, result) {
        total += result->values[item];
    }
    result->shape = ND_SHAPE(1);
    result->values[0] = says(problem, "reduction", "mean") ? total / count : total;
}

static double row_loss(const Problem *problem, NDShape at, int axis, int64_t label) {
    const Tensor *scores = &problem->inputs[0];
    int64_t classes = scores->shape.dims[axis];
    double smoothing = number_or(problem, "label_smoothing", 0);
    double total = 0;
    double expected_score = 0;
    for (at.dims[axis] = 0; at.dims[axis] < classes; at.dims[axis]++) {
        double target = (at.dims[axis] == label) * (1 - smoothing) + smoothing / (double)classes;
        total += exp(value_at(scores, &at));
        expected_score += target * value_at(scores, &at);
    }
    return log(total) - expected_score;
}

static void cross_entropy(const Problem *problem, Tensor *result) {
    int axis = axis_or(problem, "axis", -1, result->shape.ndim);
    NDShape rows = result->shape;
    rows.dims[axis] = 1;
    result->shape = problem->inputs[1].shape;
    double count = 0;
    EACH_ELEMENT(item, result) {
        double label = problem->inputs[1].values[item];
        bool counts = label != number_or(problem, "ignore_label", -1);
        result->values[item] =
            counts ? row_loss(problem, coordinates_of(&rows, item), axis, (int64_t)label) : 0;
        count += counts;
    }
    reduce(problem, result, fmax(count, 1));
}

static double element_loss(const Problem *problem, const NDShape *at) {
    double x = value_at(&problem->inputs[0], at);
    double target = problem->input_count > 1 ? value_at(&problem->inputs[1], at) : 0;
    double error = fabs(x - target);
    if (is_op(problem, "binary_cross_entropy")) {
        double chance = 1 / (1 + exp(-x));
        double weight = problem->input_count > 2 ? value_at(&problem->inputs[2], at) : 1;
        return -weight * target * log(chance) - (1 - target) * log(1 - chance);
    }
    if (is_op(problem, "huber_loss")) {
        double delta = number_or(problem, "delta", 1);
        return error < delta ? error * error / 2 : delta * (error - delta / 2);
    }
    if (is_op(problem, "smooth_l1")) {
        double sharpness = pow(number_or(problem, "scalar", 1), 2);
        return error < 1 / sharpness ? sharpness * error * error / 2 : error - 0.5 / sharpness;
    }
    return is_op(problem, "l1_loss") ? error : error * error;
}

static void loss(const Problem *problem, Tensor *result) {
    EACH_ELEMENT(item, result) {
        NDShape at = coordinates_of(&result->shape, item);
        result->values[item] = element_loss(problem, &at);
    }
    reduce(problem, result, (double)shape_size(&result->shape));
}

static double held(const Problem *problem, const char *name, double value) {
    double bound = number_or(problem, name, INFINITY);
    return fmax(-bound, fmin(value, bound));
}

static double blend(const Problem *problem, const char *name, double usual, double old,
                    double new) {
    return old + (1 - number_or(problem, name, usual)) * (new - old);
}

static double updated(const Problem *problem, int64_t item) {
    double weight = problem->inputs[0].values[item];
    double state = problem->inputs[2].values[item];
    double rate = number_or(problem, "lr", 0);
    double decay = number_or(problem, "wd", 0) * weight;
    double rescaled = number_or(problem, "rescale_grad", 1) * problem->inputs[1].values[item];
    double g = held(problem, "clip_gradient", rescaled + decay);
    if (is_op(problem, "adam_update")) {
        double squares = blend(problem, "beta2", 0.999, problem->inputs[3].values[item], g * g);
        return weight - rate * blend(problem, "beta1", 0.9, state, g) / (sqrt(squares) + 1e-8);
    }
    if (is_op(problem, "rmsprop_update")) {
        double squares = blend(problem, "gamma1", 0.95, state, g * g);
        return held(problem, "clip_weights", weight - rate * g / sqrt(squares + 1e-8));
    }
    double momentum = number_or(problem, "momentum", 0);
    double step = -rate * (held(problem, "clip_gradient", rescaled) + decay);
    double velocity = momentum * state + step;
    return weight + (is_op(problem, "nag_mom_update") ? momentum * velocity + step : velocity);
}

static void update(const Problem *problem, Tensor *result) {
    EACH_ELEMENT(item, result) {
        result->values[item] = updated(problem, item);
    }
}

/* clang-format off */
#define LOSS(op, keywords)                                                                         \
    {op, FLOATS, "3x4 3x4:small", keywords, loss},                                                 \
    {op, FLOATS, "5 0d:small", "reduction=mean", loss},                                            \
    {op, FLOATS, "0x2 0x2", "reduction=sum", loss},                                                \
    {op, FLOATS, "3x1 3", "", refused}
#define UPDATE(op, STATES, keywords)                                                               \
    {op, FLOATS, "9 9" STATES("9"), "lr=0.25 wd=0.5 rescale_grad=2 clip_gradient=1.5" keywords,    \
     update},                                                                                      \
    {op, FLOATS, "0d 0d" STATES("0d"), "lr=0.5", update},                                          \
    {op, FLOATS, "0 0" STATES("0"), "lr=0.5", update},                                             \
    {op, FLOATS, "3 1" STATES("3"), "lr=0.5", refused}
#define NO_STATE(shape) ""
#define ONE_STATE(shape) " " shape ":state"
#define TWO_STATES(shape) ONE_STATE(shape) ONE_STATE(shape)
/* clang-format on */

const Case training_cases[] = {
    {"cross_entropy", FLOATS, "6x10 6:index10", "", cross_entropy},
    {"cross_entropy", FLOATS, "2x4x3 2x3:index4f", "axis=1", cross_entropy},
    {"cross_entropy", FLOATS, "8x3 8:index3", "label_smoothing=0.25 ignore_label=1 reduction=mean",
     cross_entropy},
    {"cross_entropy", FLOATS, "2x3 2:index1", "ignore_label=0 reduction=mean", cross_entropy},
    {"cross_entropy", FLOATS, "5 0d:index5", "", cross_entropy},
    {"cross_entropy", FLOATS, "0x4 0:index4", "", cross_entropy},
    {"softmax_cross_entropy", FLOATS, "4x5 4:index5f", "", cross_entropy},
    {"softmax_cross_entropy", FLOATS, "0x5 0:index5f", "", cross_entropy},
    {"softmax_cross_entropy", FLOATS, "5 0d:index5", "", refused},
    LOSS("binary_cross_entropy", ""),
    {"binary_cross_entropy", FLOATS, "2x3 2x3:small 3:positive", "pos_weight=@2", loss},
    LOSS("l1_loss", ""),
    LOSS("l2_loss", ""),
    LOSS("huber_loss", "delta=0.75"),
    {"smooth_l1", FLOATS, "3x4", "scalar=1.25", loss},
    {"smooth_l1", FLOATS, "0d", "", loss},
    {"smooth_l1", FLOATS, "0", "", loss},
    UPDATE("sgd_update", NO_STATE, ""),
    UPDATE("sgd_mom_update", ONE_STATE, " momentum=0.75"),
    UPDATE("nag_mom_update", ONE_STATE, " momentum=0.75"),
    UPDATE("adam_update", TWO_STATES, " beta1=0.5 beta2=0.75"),
    UPDATE("rmsprop_update", ONE_STATE, " gamma1=0.5 clip_weights=1"),
    {NULL},
};
