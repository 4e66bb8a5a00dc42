/* The two passes of a norm's gradient. */
#include "cpu/vector/lanes.h"

#include <math.h>

#define T double

typedef int64_t Bits __attribute__((vector_size(VECTOR_BITS / 8)));

typedef float Narrowed __attribute__((vector_size(VECTOR_BITS / 16), aligned(4), may_alias));

typedef struct VectorSums {
    Vector deviations;
    Vector squares;
    Vector pulls;
    Vector products;
} VectorSums;

static inline Vector chain_lanes(Vector gradient, Vector slope) {
    return (Vector)((Bits)(gradient * slope) & (Bits)(gradient != 0));
}

static inline double chain(double gradient, double slope) {
    return gradient != 0 ? gradient * slope : 0;
}

/* The operands are the data, the gradients and the gammas, as far as `used` goes. */
SPECIALISED void add_terms(VectorSums *sums, const float *const *operands, int used, int64_t first,
                           float pivot) {
    Vector deviation = WIDENED(operands[0] + first) - (double)pivot;
    sums->deviations += deviation;
    sums->squares = FUSED(deviation, deviation, sums->squares);
    if (used > 1) {
        Vector pull = WIDENED(operands[1] + first);
        pull = used > 2 ? chain_lanes(pull, WIDENED(operands[2] + first)) : pull;
        sums->pulls += pull;
        sums->products += chain_lanes(pull, deviation);
    }
}

SPECIALISED NormSums measure_operands(const float *const *operands, int used, float pivot,
                                      int64_t count) {
    VectorSums even = {{0}};
    VectorSums odd = {{0}};
    int64_t done = 0;
    for (; done + 2L * LANES <= count; done += 2L * LANES) {
        add_terms(&even, operands, used, done, pivot);
        add_terms(&odd, operands, used, done + LANES, pivot);
    }
    for (; done < count; done += LANES) {
        float last[3][LANES]; /* padded with terms that add nothing */
        for (int item = 0; item < used; item++) {
            for (int lane = 0; lane < LANES; lane++) {
                float padding = item == 0 ? pivot : 0;
                last[item][lane] = done + lane < count ? operands[item][done + lane] : padding;
            }
        }
        add_terms(&even, (const float *[]){last[0], last[1], last[2]}, used, 0, pivot);
    }
    return (NormSums){lane_sum_double(even.deviations + odd.deviations),
                      lane_sum_double(even.squares + odd.squares),
                      lane_sum_double(even.pulls + odd.pulls),
                      lane_sum_double(even.products + odd.products)};
}

static NormSums measure(const float *data, const float *gradients, const float *gammas, float pivot,
                        int64_t count) {
    const float *operands[] = {data, gradients, gammas};
    if (gradients == NULL) {
        return measure_operands(operands, 1, pivot, count);
    }
    return gammas == NULL ? measure_operands(operands, 2, pivot, count)
                          : measure_operands(operands, 3, pivot, count);
}

static inline float gradient_of_data(NormSlope slope, double pull, double standard) {
    return (float)chain(pull - slope.level - chain(slope.along, standard), slope.inverse);
}

static void pull_run(float *gradients, const float *data, const NormSlope *given, double gamma,
                     int64_t count) {
    const NormSlope slope = *given;
    double by_gradient = gamma * slope.inverse;
    double by_data = -slope.along * slope.inverse * slope.inverse;
    double level = -slope.level * slope.inverse - by_data * slope.mean;
    int64_t done = 0;
    /* With nothing for a gradient of 0 to win over, it is a plain sum of two products. */
    for (; isfinite(by_gradient + by_data + level) && done + LANES <= count; done += LANES) {
        Vector of_data = FUSED(WIDENED(data + done), REPEATED(by_data), REPEATED(level));
        Vector sum = FUSED(WIDENED(gradients + done), REPEATED(by_gradient), of_data);
        *(Narrowed *)(gradients + done) = __builtin_convertvector(sum, Narrowed);
    }
    for (int64_t item = done; item < count; item++) {
        double standard = (data[item] - slope.mean) * slope.inverse;
        gradients[item] = gradient_of_data(slope, chain(gradients[item], gamma), standard);
    }
}

static void pull_row(float *gradients, const float *data, const NormSlope *given,
                     const NormChannels *channels, int64_t count) {
    const NormSlope slope = *given;
    const float *gammas = channels->gammas;
    double *gamma_sums = channels->gamma_sums;
    double *beta_sums = channels->beta_sums;
    VECTORISE
    for (int64_t item = 0; item < count; item++) {
        double standard = (data[item] - slope.mean) * slope.inverse;
        double gradient = gradients[item];
        double gamma = gammas[item];
        gamma_sums[item] += chain(gradient, standard);
        beta_sums[item] += gradient;
        gradients[item] = gradient_of_data(slope, chain(gradient, gamma), standard);
    }
}

void FOR_THIS_WIDTH(add_norm_loops)(Loops *table) {
    table->norm = (NormLoops){measure, pull_run, pull_row};
}
