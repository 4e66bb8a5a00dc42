/* References for the normalisations, embedding and attention. */
#include "conformance/conformance.h"

static bool is_along_last_axis(const Problem *problem) {
    return is_op(problem, "layer_norm") || is_op(problem, "rms_norm");
}

/* Elements with the same number share their statistics. */
static int64_t set_of(const Problem *problem, int64_t item) {
    const NDShape *shape = &problem->inputs[0].shape;
    NDShape at = coordinates_of(shape, item);
    const char *op = problem->source->op;
    if (strcasestr(op, "batch") != NULL) {
        return at.dims[axis_or(problem, "axis", 1, shape->ndim)];
    }
    if (is_along_last_axis(problem) || says(problem, "mode", "channel")) {
        at.dims[axis_or(problem, "axis", is_along_last_axis(problem) ? -1 : 1, shape->ndim)] = 0;
        return element_at(shape, &at);
    }
    bool is_per_channel = strcasestr(op, "instance") != NULL || says(problem, "mode", "spatial");
    int64_t groups = is_per_channel ? shape->dims[1] : (int64_t)number_or(problem, "num_groups", 1);
    return at.dims[0] * groups + at.dims[1] / (shape->dims[1] / groups);
}

typedef struct Sums {
    double count;
    double values;
    double squares; /* about a given centre */
} Sums;

static Sums sums_over_set(const Problem *problem, int64_t item, double centre) {
    const Tensor *data = &problem->inputs[0];
    int64_t set = set_of(problem, item);
    Sums sums = {0};
    EACH_ELEMENT(other, data) {
        if (set_of(problem, other) == set) {
            sums.count++;
            sums.values += data->values[other];
            sums.squares += pow(data->values[other] - centre, 2);
        }
    }
    return sums;
}

static double of_channel(const Problem *problem, int input, int64_t item) {
    const NDShape *shape = &problem->inputs[0].shape;
    int axis = axis_or(problem, "axis", is_along_last_axis(problem) ? -1 : 1, shape->ndim);
    const Tensor *numbers = &problem->inputs[input];
    int64_t channel = coordinates_of(shape, item).dims[axis];
    return numbers->values[channel * shape_size(&numbers->shape) / shape->dims[axis]];
}

static void normalise(const Problem *problem, Tensor *result) {
    bool has_old_defaults = is_op(problem, "BatchNorm") || is_op(problem, "InstanceNorm");
    double eps = number_or(problem, "eps", has_old_defaults ? 1e-3 : 1e-5);
    bool fixes_gamma = number_or(problem, "fix_gamma", is_op(problem, "BatchNorm")) != 0;
    bool uses_moving = problem->input_count == 5 &&
                       (!problem->is_training || keyword(problem, "use_global_stats") != NULL);
    EACH_ELEMENT(item, result) {
        Sums sums = sums_over_set(problem, item, 0);
        double mean = uses_moving ? of_channel(problem, 3, item) : sums.values / sums.count;
        double variance = uses_moving ? of_channel(problem, 4, item)
                                      : sums_over_set(problem, item, mean).squares / sums.count;
        double standard = (problem->inputs[0].values[item] - mean) / sqrt(variance + eps);
        result->values[item] = (fixes_gamma ? 1 : of_channel(problem, 1, item)) * standard +
                               of_channel(problem, 2, item);
    }
}

static void rms_norm(const Problem *problem, Tensor *result) {
    EACH_ELEMENT(item, result) {
        Sums sums = sums_over_set(problem, item, 0);
        result->values[item] = of_channel(problem, 1, item) * problem->inputs[0].values[item] /
                               sqrt(sums.squares / sums.count + number_or(problem, "eps", 1e-5));
    }
}

static void l2_normalization(const Problem *problem, Tensor *result) {
    EACH_ELEMENT(item, result) {
        double squares = sums_over_set(problem, item, 0).squares;
        result->values[item] =
            problem->inputs[0].values[item] / sqrt(squares + number_or(problem, "eps", 1e-10));
    }
}

static void embedding(const Problem *problem, Tensor *result) {
    int64_t width = problem->inputs[1].shape.dims[1];
    EACH_ELEMENT(item, result) {
        int64_t row = (int64_t)problem->inputs[0].values[item / width];
        result->values[item] = problem->inputs[1].values[row * width + item % width];
    }
}

static double matrix_at(const Tensor *tensor, NDShape at, int64_t row, int64_t column) {
    at.dims[at.ndim - 2] = row;
    at.dims[at.ndim - 1] = column;
    return value_at(tensor, &at);
}

static int64_t from_end(const Tensor *tensor, int axis) {
    return tensor->shape.dims[tensor->shape.ndim - axis];
}

/* Of the key or the value. With four axes, neighbouring query heads share one of its heads. */
static double shared_at(const Problem *problem, int input, NDShape at, int64_t key,
                        int64_t column) {
    const Tensor *tensor = &problem->inputs[input];
    if (at.ndim == 4) {
        at.dims[1] /= problem->inputs[0].shape.dims[1] / tensor->shape.dims[1];
    }
    return matrix_at(tensor, at, key, column);
}

/* Before it is normalised. */
static double attention_weight(const Problem *problem, const NDShape *at, int64_t key) {
    const Tensor *inputs = problem->inputs;
    int64_t query = at->dims[at->ndim - 2];
    int64_t features = from_end(&inputs[0], 1);
    bool is_later = from_end(&inputs[1], 2) - key < from_end(&inputs[0], 2) - query;
    int64_t distance = llabs(key - query - from_end(&inputs[1], 2) + from_end(&inputs[0], 2));
    if ((is_later && keyword(problem, "causal") != NULL) ||
        (double)distance >= number_or(problem, "window", INFINITY) ||
        (keyword(problem, "mask") != NULL && matrix_at(&inputs[3], *at, query, key) == 0)) {
        return 0;
    }
    double score = 0;
    for (int64_t feature = 0; feature < features; feature++) {
        score +=
            matrix_at(&inputs[0], *at, query, feature) * shared_at(problem, 1, *at, key, feature);
    }
    score *= number_or(problem, "scale", 1 / sqrt((double)features));
    const Tensor *bias =
        keyword(problem, "bias") != NULL ? &inputs[problem->input_count - 1] : NULL;
    return exp(score + (bias != NULL ? matrix_at(bias, *at, query, key) : 0));
}

static void attention(const Problem *problem, Tensor *result) {
    EACH_ELEMENT(item, result) {
        NDShape at = coordinates_of(&result->shape, item);
        double total = 0;
        double weights = 0;
        for (int64_t key = 0; key < from_end(&problem->inputs[1], 2); key++) {
            double weight = attention_weight(problem, &at, key);
            total += weight * shared_at(problem, 2, at, key, at.dims[at.ndim - 1]);
            weights += weight;
        }
        result->values[item] = weights > 0 ? total / weights : 0;
    }
}

static void rotary_embedding(const Problem *problem, Tensor *result) {
    const Tensor *inputs = problem->inputs;
    int64_t pairs = from_end(&inputs[1], 1);
    bool is_interleaved = keyword(problem, "interleaved") != NULL;
    EACH_ELEMENT(item, result) {
        NDShape at = coordinates_of(&result->shape, item);
        int64_t feature = at.dims[at.ndim - 1];
        result->values[item] = inputs[0].values[item];
        if (feature < 2 * pairs) {
            int64_t side = (is_interleaved ? feature % 2 == 1 : feature >= pairs) ? 1 : -1;
            double partner = inputs[0].values[item - side * (is_interleaved ? 1 : pairs)];
            at.dims[at.ndim - 1] = is_interleaved ? feature / 2 : feature % pairs;
            result->values[item] = inputs[0].values[item] * value_at(&inputs[1], &at) +
                                   (double)side * partner * value_at(&inputs[2], &at);
        }
    }
}

static double dense_score(const Problem *problem, int64_t row, int64_t class) {
    const Tensor *inputs = problem->inputs;
    int64_t width = from_end(&inputs[1], 1);
    double score = problem->input_count > 3 ? inputs[3].values[class] : 0;
    for (int64_t item = 0; item < width; item++) {
        score += inputs[0].values[row * width + item] * inputs[1].values[class * width + item];
    }
    return score;
}

static void linear_cross_entropy(const Problem *problem, Tensor *result) {
    int64_t classes = from_end(&problem->inputs[1], 2);
    double smoothing = number_or(problem, "label_smoothing", 0);
    result->shape = problem->inputs[2].shape;
    EACH_ELEMENT(row, result) {
        double label = problem->inputs[2].values[row];
        double total = 0;
        double target = (1 - smoothing) * dense_score(problem, row, (int64_t)label);
        for (int64_t class = 0; class < classes; class ++) {
            total += exp(dense_score(problem, row, class));
            target += smoothing / (double)classes * dense_score(problem, row, class);
        }
        bool is_ignored = label == number_or(problem, "ignore_label", -1);
        result->values[row] = is_ignored ? 0 : log(total) - target;
    }
}

const Case layer_cases[] = {
    {"batch_norm", FLOATS, "4x2x3 2 2 2:state 2:state", "training", normalise},
    {"batch_norm", FLOATS, "1x2x33 2 2 2:state 2:state", "training", normalise},
    {"batch_norm", FLOATS, "6x3 3 3 3:state 3:state", "axis=-1 eps=0.5 training", normalise},
    {"batch_norm", FLOATS, "4x2x3 2 2 2:state 2:state", "", normalise},
    {"batch_norm", FLOATS, "2x2 0d 0d 2:state 2:state", "use_global_stats=True training",
     normalise},
    {"batch_norm", FLOATS, "0x2 2 2 2:state 2:state", "", normalise},
    {"batch_norm", FLOATS, "4x2 3 2 2:state 2:state", "", refused},
    {"batch_norm", FLOATS, "4x2 2 2 2:state 3:state", "training", refused},
    {"batch_norm", FLOATS, "1x2 2 2 2:state 2:state", "training", refused},
    {"BatchNorm", FLOATS, "4x2x3 2 2 2:state 2:state", "training", normalise},
    {"BatchNorm", FLOATS, "4x2x3 2 2 2:state 2:state", "fix_gamma=False", normalise},
    {"BatchNorm", FLOATS, "0x2 0d 0d 2:state 2:state", "", normalise},
    {"layer_norm", FLOATS, "3x7 7 7", "", normalise},
    {"layer_norm", FLOATS, "2x5x2 5 0d", "axis=1 eps=0.25", normalise},
    {"layer_norm", FLOATS, "0x3 3 3", "", normalise},
    {"layer_norm", FLOATS, "2x3 2 3", "", refused},
    {"rms_norm", FLOATS, "3x7 7", "", rms_norm},
    {"rms_norm", FLOATS, "2x5x2 0d", "axis=1 eps=0.25", rms_norm},
    {"rms_norm", FLOATS, "0x3 3", "", rms_norm},
    {"rms_norm", FLOATS, "2x3 2", "", refused},
    {"rotary_embedding", FLOATS, "2x3x4 3x2 3x2", "", rotary_embedding},
    {"rotary_embedding", FLOATS, "2x2x5 2x1x2 2x1x2", "interleaved=True", rotary_embedding},
    {"rotary_embedding", FLOATS, "0x4 2 2", "", rotary_embedding},
    {"rotary_embedding", FLOATS, "0d 0d 0d", "", refused},
    {"rotary_embedding", FLOATS, "3x4 3x4 3x4", "", refused},
    {"group_norm", FLOATS, "2x4x3 4 4", "num_groups=2", normalise},
    {"group_norm", FLOATS, "1x4x2x2 2 0d", "num_groups=2", normalise},
    {"group_norm", FLOATS, "0x2x3 2 2", "", normalise},
    {"group_norm", FLOATS, "1x4x2 4 4", "num_groups=3", refused},
    {"instance_norm", FLOATS, "2x2x6 2 2", "", normalise},
    {"instance_norm", FLOATS, "0x2x3 0d 0d", "", normalise},
    {"InstanceNorm", FLOATS, "2x2x6 2 2", "", normalise},
    {"InstanceNorm", FLOATS, "0x2x3 0d 0d", "", normalise},
    {"l2_normalization", FLOATS, "2x3x2", "", l2_normalization},
    {"l2_normalization", FLOATS, "2x4x2", "mode=channel eps=0.5", l2_normalization},
    {"l2_normalization", FLOATS, "1x2x2x3", "mode=spatial", l2_normalization},
    {"l2_normalization", FLOATS, "0x2", "", l2_normalization},
    {"l2_normalization", FLOATS, "0d", "", refused},
    {"embedding", ANY_DTYPE, "2x4:index3 3x5", ">2x4x5", embedding},
    {"embedding", ANY_DTYPE, "0d:index3f 3x2", "input_dim=3 output_dim=2 >2", embedding},
    {"embedding", ANY_DTYPE, "0:index3 3x2", ">0x2", embedding},
    {"embedding", ANY_DTYPE, "2:index3 3x2", "input_dim=4", refused},
    {"attention", FLOATS, "2x3x4 2x3x4 2x3x4", "causal=True", attention},
    {"attention", FLOATS, "2x2x3 4x3 1x4x2", "causal=True scale=0.75 >2x2x2", attention},
    {"attention", FLOATS, "4x2 2x2 2x2", "causal=True", attention},
    {"attention", FLOATS, "6x2 2x2 2x2 6x2:index2 2", "mask=@3 bias=@4", attention},
    {"attention", FLOATS, "1x4x3x2 1x2x5x2 1x2x5x2", "causal=True window=2", attention},
    {"attention", FLOATS, "5x2 5x2 5x2", "window=2", attention},
    {"attention", FLOATS, "4x3x2 2x3x2 2x3x2", "", refused},
    {"attention", FLOATS, "2x2 0x2 0x2", "", attention},
    {"attention", FLOATS, "0d 0d 0d", "", refused},
    {"attention", FLOATS, "2x2 3x2 3x2 2x2:index2", "mask=@3", refused},
    {"linear_cross_entropy", FLOATS, "2x2x3 4x3 2x2:index4", "", linear_cross_entropy},
    {"linear_cross_entropy", FLOATS, "5x2 3x2 5:index3 3",
     "bias=@3 label_smoothing=0.25 ignore_label=1", linear_cross_entropy},
    {"linear_cross_entropy", FLOATS, "0x2 3x2 0:index3", "", linear_cross_entropy},
    {"linear_cross_entropy", FLOATS, "0d 3x2 0d:index3", "", refused},
    {"linear_cross_entropy", FLOATS, "2x2 3x2 3:index3", "", refused},
    {NULL},
};
