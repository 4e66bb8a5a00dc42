/* References for the samplers, from the bits of the first draw after seed 0: the runner seeds
 * before each call. Those that reject draws have their distributions tested in tests/ops/random.c.
 */
#include "conformance/conformance.h"

#include "device/scalar_math.h"

static uint64_t first_key(void) {
    return threefry(0, 0);
}

static uint32_t word_at(uint64_t key, int64_t position) {
    uint64_t words = threefry(key, (uint64_t)position);
    return (uint32_t)(words ^ words >> 32);
}

static double unit_at(int64_t position, NDDType dtype) {
    return dtype == ND_FLOAT64 ? (double)(threefry(first_key(), (uint64_t)position) >> 12) * 0x1p-52
                               : (double)(word_at(first_key(), position) >> 9) * 0x1p-23;
}

static void take_shape(const Problem *problem, Tensor *result) {
    if (problem->input_count == 0) {
        result->shape = integers_of(problem, "shape");
    }
}

static void uniform(const Problem *problem, Tensor *result) {
    double low = number_or(problem, "low", 0);
    take_shape(problem, result);
    EACH_ELEMENT(item, result) {
        result->values[item] =
            low + (number_or(problem, "high", 1) - low) * unit_at(item, result->dtype);
    }
}

static void normal(const Problem *problem, Tensor *result) {
    take_shape(problem, result);
    EACH_ELEMENT(item, result) {
        double centred = 2 * unit_at(item, result->dtype) - 1 +
                         (result->dtype == ND_FLOAT64 ? 0x1p-53 : 0x1p-24);
        result->values[item] = number_or(problem, "loc", 0) +
                               number_or(problem, "scale", 1) * sqrt(2) * inverse_erf(centred);
    }
}

static void initializer(const Problem *problem, Tensor *result) {
    take_shape(problem, result);
    const int64_t *dims = result->shape.dims;
    int64_t fans = (dims[1] + is_op(problem, "random.xavier") * dims[0]) * dims[2];
    double deviation = number_or(problem, "gain", 1) * sqrt(2.0 / (double)fans);
    normal(problem, result);
    EACH_ELEMENT(item, result) {
        double flat = sqrt(3) * (2 * unit_at(item, result->dtype) - 1);
        result->values[item] =
            deviation * (keyword(problem, "normal") != NULL ? result->values[item] : flat);
    }
}

/* A case's only shared axis is its first. */
static void dropout(const Problem *problem, Tensor *result) {
    double p = number_or(problem, "p", 0.5);
    bool drops = problem->is_training || says(problem, "mode", "always");
    int64_t draws =
        shape_product(&result->shape, keyword(problem, "axes") != NULL, result->shape.ndim);
    EACH_ELEMENT(item, result) {
        double factor = unit_at(item % draws, ND_FLOAT32) >= p ? 1 / (1 - p) : 0;
        result->values[item] = problem->inputs[0].values[item] * (drops ? factor : 1);
    }
}

static void exponential(const Problem *problem, Tensor *result) {
    take_shape(problem, result);
    EACH_ELEMENT(item, result) {
        result->values[item] =
            -number_or(problem, "scale", 1) * log(1 - unit_at(item, result->dtype));
    }
}

/* Two draws make one number of twice the width. */
static void integers(const Problem *problem, Tensor *result) {
    __extension__ typedef unsigned __int128 Wide;
    double low = number_or(problem, "low", 0);
    uint64_t span = (uint64_t)(number_or(problem, "high", 0) - low);
    const uint64_t keys[] = {threefry(first_key(), 0), threefry(first_key(), 1)};
    take_shape(problem, result);
    EACH_ELEMENT(item, result) {
        Wide number =
            result->dtype == ND_INT64
                ? (Wide)threefry(keys[0], (uint64_t)item) << 64 | threefry(keys[1], (uint64_t)item)
                : (Wide)word_at(keys[0], item) << 32 | word_at(keys[1], item);
        result->values[item] = low + (double)(number % span);
    }
}

static void zeros(const Problem *problem, Tensor *result) {
    take_shape(problem, result);
    EACH_ELEMENT(item, result) {
        result->values[item] = 0;
    }
}

/* Its parameters are arrays of one shape. */
static void from_arrays(const Problem *problem, Tensor *result) {
    const Tensor *inputs = problem->inputs;
    NDShape draws = integers_of(problem, "shape");
    shape_extend(&result->shape, &draws, 0, draws.ndim);
    result->dtype = dtype_is_float(result->dtype) ? result->dtype : ND_FLOAT32;
    (is_op(problem, "sample_normal")    ? normal
     : is_op(problem, "sample_uniform") ? uniform
                                        : exponential)(problem, result);
    EACH_ELEMENT(item, result) {
        double first = inputs[0].values[item / shape_size(&draws)];
        double second = inputs[problem->input_count - 1].values[item / shape_size(&draws)];
        double plain = result->values[item];
        result->values[item] = is_op(problem, "sample_normal")    ? first + second * plain
                               : is_op(problem, "sample_uniform") ? first + (second - first) * plain
                               : is_op(problem, "sample_exponential") ? plain / first
                                                                      : 0;
    }
}

static void exponential_by_rate(const Problem *problem, Tensor *result) {
    exponential(problem, result);
    EACH_ELEMENT(item, result) {
        result->values[item] /= number_or(problem, "lam", 1);
    }
}

/* With so few rows there is one round: a row's new place is the rank of its draw. */
static void shuffle(const Problem *problem, Tensor *result) {
    uint64_t key = threefry(first_key(), 1);
    int64_t width = shape_product(&result->shape, 1, result->shape.ndim);
    EACH_ELEMENT(item, result) {
        int64_t rank = 0;
        for (int64_t row = 0; row < result->shape.dims[0]; row++) {
            rank += word_at(key, row) < word_at(key, item / width);
        }
        result->values[rank * width + item % width] = problem->inputs[0].values[item];
    }
}

static void multinomial(const Problem *problem, Tensor *result) {
    const Tensor *weights = &problem->inputs[0];
    int64_t count = weights->shape.dims[1];
    int64_t draws = integers_of(problem, "shape").dims[0];
    result->shape.dims[1] = draws;
    result->dtype = problem->result == 1 ? weights->dtype : ND_INT32;
    EACH_ELEMENT(item, result) {
        const double *row = weights->values + item / draws * count;
        double dart = 0;
        for (int64_t position = 0; position < count; position++) {
            dart += row[position] * unit_at(item, weights->dtype);
        }
        int64_t chosen = 0;
        for (; dart >= row[chosen]; chosen++) {
            dart -= row[chosen];
        }
        result->values[item] = problem->result == 1 ? log(row[chosen]) : (double)chosen;
    }
}

/* clang-format off */
#define SAMPLER(op, dtypes, keywords, reference)                                                   \
    {op, dtypes, "", keywords " shape=(3,40)", reference},                                         \
    {op, dtypes, "", keywords " shape=()", reference},                                             \
    {op, dtypes, "", keywords " shape=(0)", reference}
#define SAMPLER_LIKE(op, keywords, reference)                                                      \
    {op, FLOATS, "3x5", keywords, reference},                                                      \
    {op, FLOATS, "0d", keywords, reference},                                                       \
    {op, FLOATS, "0x2", "", reference}
/* Each float dtype has draws of its own, so the gradients' reference needs one named. */
#define FROM_ONE(op, first)                                                                        \
    {op, NUMBERS, "2x2:" first, "shape=(3) dtype=float32", from_arrays},                                         \
    {op, NUMBERS, "0d:" first, "dtype=float32", from_arrays},                                                   \
    {op, NUMBERS, "0:" first, "shape=(2)", from_arrays}
#define FROM_TWO(op, first, second)                                                                \
    {op, NUMBERS, "3:" first " 3:" second, "shape=(2,2) dtype=float32", from_arrays},                            \
    {op, NUMBERS, "0d:" first " 0d:" second, "dtype=float32", from_arrays},                                     \
    {op, NUMBERS, "0:" first " 0:" second, "dtype=float32", from_arrays}
/* clang-format on */

const Case random_cases[] = {
    SAMPLER("random.uniform", FLOATS, "low=-1 high=3", uniform),
    SAMPLER("random.normal", FLOATS, "loc=1 scale=0.5", normal),
    SAMPLER("random.randn", FLOATS, "", normal),
    SAMPLER("random.exponential", FLOATS, "scale=2", exponential),
    SAMPLER("random.randint", NUMBERS, "low=3 high=100", integers),
    SAMPLER("random.gamma", FLOATS, "alpha=2 beta=0", zeros),
    SAMPLER("random.poisson", FLOATS, "lam=0", zeros),
    SAMPLER_LIKE("random.uniform_like", "low=2 high=5", uniform),
    SAMPLER_LIKE("random.normal_like", "loc=-1 scale=2", normal),
    SAMPLER("random.negative_binomial", FLOATS, "k=3", zeros),
    SAMPLER("random.generalized_negative_binomial", FLOATS, "mu=0", zeros),
    SAMPLER_LIKE("random.exponential_like", "lam=4", exponential_by_rate),
    SAMPLER_LIKE("random.gamma_like", "beta=0", zeros),
    SAMPLER_LIKE("random.poisson_like", "lam=0", zeros),
    SAMPLER_LIKE("random.negative_binomial_like", "k=0 p=0.5", zeros),
    SAMPLER_LIKE("random.generalized_negative_binomial_like", "mu=0 alpha=0", zeros),
    FROM_TWO("sample_uniform", "chance", "above_one"),
    FROM_TWO("sample_normal", "wide", "positive"),
    FROM_ONE("sample_exponential", "positive"),
    FROM_TWO("sample_gamma", "below3", "below1"),
    FROM_ONE("sample_poisson", "below1"),
    {"sample_negative_binomial", NUMBERS, "3:below5 3:uptill1", "shape=(2)", from_arrays},
    {"sample_negative_binomial", NUMBERS, "0:below5 0d:uptill1", ">0", from_arrays},
    FROM_TWO("sample_generalized_negative_binomial", "below1", "below3"),
    {"random.xavier", FLOATS, "", "shape=(5,3,4)", initializer},
    {"random.xavier", FLOATS, "", "shape=(0,3,4) gain=2", initializer},
    {"random.he", FLOATS, "", "shape=(5,3,4) gain=2", initializer},
    {"random.he", FLOATS, "", "shape=(5,3,4) normal=True", initializer},
    {"random.he", FLOATS, "", "shape=(5)", refused},
    {"dropout", FLOATS, "4x6", "p=0.25 training", dropout},
    {"dropout", FLOATS, "3x8", "axes=0 mode=always", dropout},
    {"dropout", FLOATS, "5", "", dropout},
    {"dropout", FLOATS, "0d", "p=1 training", dropout},
    {"dropout", FLOATS, "0x2", "training", dropout},
    {"random.shuffle", ANY_DTYPE, "9x2", "", shuffle},
    {"random.shuffle", ANY_DTYPE, "0x2", "", shuffle},
    {"random.shuffle", ANY_DTYPE, "0d", "", refused},
    {"random.multinomial", FLOATS, "3x7:positive", "shape=(20)", multinomial},
    {"random.multinomial", FLOATS, "2x1:positive", "shape=(3) get_prob=True #1", multinomial},
    {"random.multinomial", FLOATS, "0x3:positive", "shape=(2)", multinomial},
    {"random.multinomial", FLOATS, "0d:positive", "", refused},
    {NULL},
};
