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

static double sign_of(double value) {
    return (value > 0) - (value < 0);
}

/* The rules that take the gradient after rescaling and clipping, and then the weight's decay. */
static double updated_by_others(const Problem *problem, int64_t item, double g, double decay) {
    const Tensor *inputs = problem->inputs;
    double weight = inputs[0].values[item];
    double first = inputs[2].values[item];
    double second = inputs[3].values[item];
    double rate = number_or(problem, "lr", 0);
    if (is_op(problem, "signsgd_update")) {
        return weight - rate * (decay + sign_of(g));
    }
    if (is_op(problem, "signum_update")) {
        return weight + rate * (sign_of(blend(problem, "momentum", 0, first, -g - decay)) -
                                number_or(problem, "wd_lh", 0) * weight);
    }
    if (is_op(problem, "ftrl_update")) {
        double z = first + g - (sqrt(second + g * g) - sqrt(second)) * weight / rate;
        double penalty = number_or(problem, "lamda1", 0.01);
        return fabs(z) > penalty ? (sign_of(z) * penalty - z) / ((1 + sqrt(second + g * g)) / rate +
                                                                 number_or(problem, "wd", 0))
                                 : 0;
    }
    double t = number_or(problem, "t", 0);
    double mean =
        blend(problem, "beta1", 0.9, first, g) / (1 - pow(number_or(problem, "beta1", 0.9), t));
    double squares = blend(problem, "beta2", 0.999, second, g * g) /
                     (1 - pow(number_or(problem, "beta2", 0.999), t));
    return mean / (sqrt(squares) + 1e-6) + decay;
}

/* These two take the gradient with the decay in it. */
static double updated_with_three_states(const Problem *problem, int64_t item, double g) {
    const Tensor *inputs = problem->inputs;
    double weight = inputs[0].values[item];
    double rate = number_or(problem, "lr", 0);
    if (is_op(problem, "rmspropalex_update")) {
        double variance = blend(problem, "gamma1", 0.95, inputs[2].values[item], g * g) -
                          pow(blend(problem, "gamma1", 0.95, inputs[3].values[item], g), 2);
        return weight + 0.9 * inputs[4].values[item] -
               rate * g / sqrt(fmax(variance, 0) + number_or(problem, "epsilon", 1e-8));
    }
    double t = number_or(problem, "t", 0);
    double d =
        (1 - pow(0.6, t)) / rate *
        (sqrt(blend(problem, "beta2", 0.999, inputs[3].values[item], g * g) / (1 - pow(0.999, t))) +
         1e-8);
    return ((d - 0.6 * inputs[2].values[item]) * weight -
            blend(problem, "beta1", 0.6, inputs[4].values[item], g)) /
           d;
}

static double updated(const Problem *problem, int64_t item) {
    double weight = problem->inputs[0].values[item];
    double state = problem->inputs[2].values[item];
    double rate = number_or(problem, "lr", 0);
    double decay = number_or(problem, "wd", 0) * weight;
    double rescaled = number_or(problem, "rescale_grad", 1) * problem->inputs[1].values[item];
    double g = held(problem, "clip_gradient", rescaled + decay);
    if (problem->input_count == 5) {
        return updated_with_three_states(problem, item, held(problem, "clip_grad", g));
    }
    if (strstr(problem->source->op, "sign") != NULL || is_op(problem, "ftrl_update") ||
        keyword(problem, "t") != NULL) {
        return updated_by_others(problem, item, held(problem, "clip_gradient", rescaled), decay);
    }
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

static void trusted_step(const Problem *problem, Tensor *result) {
    const Tensor *inputs = problem->inputs;
    double ratio = fmin(inputs[2].values[0], number_or(problem, "upper_bound", INFINITY)) /
                   inputs[3].values[0];
    EACH_ELEMENT(item, result) {
        result->values[item] =
            inputs[0].values[item] - number_or(problem, "lr", 0) * ratio * inputs[1].values[item];
    }
}

static void output_layer(const Problem *problem, Tensor *result) {
    const double *data = problem->inputs[0].values;
    EACH_ELEMENT(item, result) {
        double total = 0;
        for (int64_t other = 0; is_op(problem, "softmax_output") && other < result->shape.dims[1];
             other++) {
            total += exp(data[item - item % result->shape.dims[1] + other]);
        }
        result->values[item] = total > 0 ? exp(data[item]) / total
                               : is_op(problem, "logistic_regression_output")
                                   ? 1 / (1 + exp(-data[item]))
                                   : data[item];
    }
}

static double class_probability(const Tensor *scores, int64_t time, int64_t example,
                                int64_t chosen) {
    double total = 0;
    for (int64_t other = 0; other < scores->shape.dims[2]; other++) {
        total += exp(value_at(scores, &ND_SHAPE(time, example, other)));
    }
    return exp(value_at(scores, &ND_SHAPE(time, example, chosen))) / total;
}

/* The probability of every way to go on from a step, after the class `last`, that spells the
 * labels. */
static double ways_to_spell(const Problem *problem, int64_t example, Range steps, double last,
                            NDValues labels) {
    const Tensor *scores = &problem->inputs[0];
    double blank = says(problem, "blank_label", "last") ? (double)scores->shape.dims[2] - 1 : 0;
    double total = steps.first == steps.end && labels.count == 0;
    for (int64_t chosen = 0; chosen < scores->shape.dims[2] && steps.first < steps.end; chosen++) {
        bool spells = (double)chosen != blank && (double)chosen != last;
        if (!spells || (labels.count > 0 && labels.values[0] == (double)chosen)) {
            total +=
                class_probability(scores, steps.first, example, chosen) *
                ways_to_spell(problem, example, (Range){steps.first + 1, steps.end}, (double)chosen,
                              (NDValues){labels.count - spells, labels.values + spells});
        }
    }
    return total;
}

static void ctc(const Problem *problem, Tensor *result) {
    const Tensor *inputs = problem->inputs;
    int64_t most = inputs[1].shape.dims[1];
    result->shape = ND_SHAPE(inputs[0].shape.dims[1]);
    EACH_ELEMENT(item, result) {
        NDValues labels = {0, inputs[1].values + item * most};
        bool has_lengths = keyword(problem, "label_lengths") != NULL;
        while (has_lengths ? (double)labels.count < inputs[2].values[item]
                           : (int64_t)labels.count < most && labels.values[labels.count] != 0) {
            labels.count++;
        }
        int64_t steps = keyword(problem, "data_lengths") != NULL ? (int64_t)inputs[2].values[item]
                                                                 : inputs[0].shape.dims[0];
        result->values[item] = -log(ways_to_spell(problem, item, (Range){0, steps}, -1, labels));
    }
}

/* clang-format off */
#define OUTPUT_LAYER(op)                                                                           \
    {op, FLOATS, "3x2 3x2:below2", "", output_layer},                                              \
    {op, FLOATS, "0x2 0x2:below2", "", output_layer},                                              \
    {op, FLOATS, "0d 3:below2", "", refused}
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
#define THREE_STATES(shape) TWO_STATES(shape) ONE_STATE(shape)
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
    {"rmspropalex_update", FLOATS, "9 9" THREE_STATES("9"),
     "lr=0.25 wd=0.5 clip_gradient=1.5 gamma1=0.5 epsilon=0.5", update},
    {"rmspropalex_update", FLOATS, "0 0" THREE_STATES("0"), "lr=0.5", update},
    {"rmspropalex_update", FLOATS, "0d 1" THREE_STATES("0d"), "lr=0.5", refused},
    UPDATE("ftrl_update", TWO_STATES, " lamda1=1"),
    UPDATE("signsgd_update", NO_STATE, ""),
    UPDATE("signum_update", ONE_STATE, " momentum=0.5 wd_lh=0.25"),
    {"ftml_update", FLOATS, "9 9" THREE_STATES("9"),
     "lr=0.25 t=3 wd=0.5 rescale_grad=2 clip_grad=1.5", update},
    {"ftml_update", FLOATS, "0d 0d" THREE_STATES("0d"), "lr=0.5 t=1", update},
    {"ftml_update", FLOATS, "0 0" THREE_STATES("0"), "lr=0.5 t=1", update},
    {"lamb_update_phase1", FLOATS, "9 9" TWO_STATES("9"),
     "t=2 wd=0.5 rescale_grad=2 clip_gradient=1.5 beta1=0.5 beta2=0.75", update},
    {"lamb_update_phase1", FLOATS, "0d 0d" TWO_STATES("0d"), "t=1", update},
    {"lamb_update_phase1", FLOATS, "0 0" TWO_STATES("0"), "t=1", update},
    {"lamb_update_phase2", FLOATS, "9 9 1:above_one 1:above_one", "lr=0.25 upper_bound=1",
     trusted_step},
    {"lamb_update_phase2", FLOATS, "0 0 0d:positive 0d:positive", "lr=0.5", trusted_step},
    {"make_loss", FLOATS, "3x2", "", output_layer},
    {"make_loss", FLOATS, "0", "", output_layer},
    {"make_loss", FLOATS, "0d", "", output_layer},
    OUTPUT_LAYER("linear_regression_output"),
    OUTPUT_LAYER("logistic_regression_output"),
    OUTPUT_LAYER("mae_regression_output"),
    OUTPUT_LAYER("softmax_output"),
    {"ctc_loss", FLOATS, "5x3x3 3x3:index3", "", ctc},
    {"ctc_loss", FLOATS, "4x2x3 2x2:index2 2:index3", "label_lengths=@2 blank_label=last", ctc},
    {"ctc_loss", FLOATS, "3x3x2 3x1:index2 3:length3", "data_lengths=@2", ctc},
    {"ctc_loss", FLOATS, "2x2x2 2x0:index2", "", ctc},
    {"ctc_loss", FLOATS, "2x0x2 0x1:index2", "", ctc},
    {"ctc_loss", FLOATS, "0d 0d:index2", "", refused},
    {NULL},
};
