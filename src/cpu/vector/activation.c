/* The float32 functions that dominate a network's element-wise work, with no branches or calls.
 * The polynomials are minimax fits, and tests bound each function's error in ULPs. */
#include "cpu/vector/exponential.h"

#include <string.h>

/* With e = exp(2x) - 1, it is e / (e + 2), which does not cancel near 0. */
static inline Vector vector_tanh(Vector x) {
    Vector doubled = LESSER_OF(SPLAT(20.0), magnitude_of(x + x));
    Reduced reduced = count_halvings(doubled, EXPONENT_BIAS);
    Vector growth = growth_of(fine_rest(coarse_rest(doubled, reduced), reduced));
    Vector power = power_of_two(reduced.exponent);
    Vector excess = FUSED(growth, power, power - 1);
    return (Vector)((Bits)(excess / (excess + 2)) | ((Bits)x & 0x80000000U));
}

/* Never takes exp of a positive number, so both tails keep their precision. */
static inline Vector vector_sigmoid(Vector x) {
    Vector negative = GREATER_OF(SPLAT(-104.0), (Vector)((Bits)x | 0x80000000U));
    Reduced reduced = count_halvings(negative, EXPONENT_BIAS + 32);
    Vector growth = growth_of(fine_rest(coarse_rest(negative, reduced), reduced));
    Vector power = power_of_two(reduced.exponent);
    Vector decay = FUSED(growth, power, power);
    Vector one = SPLAT(0x1p32);
    return choose_lanes(x >= 0, one, decay) / (one + decay);
}

/* exp(-x^2) times a smooth function of x / (x + 2). The square is taken in two parts, since exp
 * would magnify its rounding. */
static inline Vector vector_erfc(Vector x) {
    static const float series[] = {
        -0.0239644978F, -0.0276234417F, 0.233200707F, -0.176464197F, -0.106899816F,
        -0.2200951F,    0.426780898F,   0.972704643F, -2.51350875F,  2.0F};
    Vector size = LESSER_OF(SPLAT(10.1), magnitude_of(x));
    Vector head = (Vector)((Bits)size & 0xFFFFF000U);
    Vector high = -head * head;
    Vector low = (head - size) * (head + size);
    Reduced reduced = count_halvings(high + low, EXPONENT_BIAS + 32);
    Vector growth = growth_of(coarse_rest(high, reduced) + fine_rest(low, reduced));
    Vector inverse = 1 / (size + 2);
    Vector smooth = polynomial(size * inverse, series, 10) * inverse;
    Vector tail = FUSED(growth, smooth, smooth) * power_of_two(reduced.exponent) * 0x1p-32F;
    return choose_lanes(x < 0, 2 - tail, tail);
}

/* The last vector is padded, so that every element goes through the same code. */
#define FUNCTION_LOOP(name)                                                                        \
    static void name##_loop(void *results, const void *as, const void *bs, const void *cs,         \
                            int count) {                                                           \
        const Vector *inputs = as;                                                                 \
        Vector *outputs = results;                                                                 \
        int whole = count / LANES;                                                                 \
        for (int item = 0; item < whole; item++) {                                                 \
            outputs[item] = vector_##name(inputs[item]);                                           \
        }                                                                                          \
        if (count % LANES != 0) {                                                                  \
            Vector last = {0};                                                                     \
            memcpy(&last, inputs + whole, (size_t)(count % LANES) * sizeof(T));                    \
            last = vector_##name(last);                                                            \
            memcpy(outputs + whole, &last, (size_t)(count % LANES) * sizeof(T));                   \
        }                                                                                          \
        (void)bs;                                                                                  \
        (void)cs;                                                                                  \
    }
FUNCTION_LOOP(exp)
FUNCTION_LOOP(tanh)
FUNCTION_LOOP(sigmoid)
FUNCTION_LOOP(erfc)

SPECIALISED void sum_with_biases(float *results, BiasedSum sum, int64_t count, bool has_second,
                                 bool is_rectified) {
    VECTORISE
    for (int64_t item = 0; item < count; item++) {
        float value = sum.terms[0][item] + sum.biases[0];
        value = has_second ? value + (sum.terms[1][item] + sum.biases[1]) : value;
        value = is_rectified ? (value <= 0 ? 0 : value) : (value < sum.least ? sum.least : value);
        results[item] = value > sum.greatest ? sum.greatest : value;
    }
}

static void biased_sum(float *results, const BiasedSum *sum, int64_t count) {
    bool has_second = sum->terms[1] != NULL;
    if (has_second && sum->is_rectified) {
        sum_with_biases(results, *sum, count, true, true);
    } else if (has_second) {
        sum_with_biases(results, *sum, count, true, false);
    } else if (sum->is_rectified) {
        sum_with_biases(results, *sum, count, false, true);
    } else {
        sum_with_biases(results, *sum, count, false, false);
    }
}

/* The four functions replace the instruction table's loops. */
void FOR_THIS_WIDTH(add_activation_loops)(Loops *table) {
    table->map[OP_EXP][COMPUTE_FLOAT] = exp_loop;
    table->map[OP_TANH][COMPUTE_FLOAT] = tanh_loop;
    table->map[OP_SIGMOID][COMPUTE_FLOAT] = sigmoid_loop;
    table->map[OP_ERFC][COMPUTE_FLOAT] = erfc_loop;
    table->biased_sum = biased_sum;
}
