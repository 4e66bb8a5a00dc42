/* The steps of attention between its products. */
#include "cpu/vector/exponential.h"

#include <math.h>

static void offset(float *scores, const float *offsets, int64_t count) {
    for (int64_t item = 0; item < count; item += LANES) {
        Vector own = VECTOR_AT(offsets + item);
        VECTOR_AT(scores + item) =
            choose_lanes(own == -INFINITY, own, VECTOR_AT(scores + item) + own);
    }
}

/* While a query has seen no key, subtracting its greatest score would give NaN. */
static inline Vector shift_for(Vector greatest) {
    return choose_lanes(greatest == -INFINITY, (Vector){0}, greatest);
}

static void weigh_tile(RunningSoftmax *softmax, float *scores, int64_t keys, int64_t width,
                       float *sums, int64_t outputs) {
    for (int64_t query = 0; query < width; query += LANES) {
        Vector former = VECTOR_AT(softmax->greatest + query);
        Vector greatest = former;
        for (int64_t key = 0; key < keys; key++) {
            greatest = GREATER_OF(VECTOR_AT(scores + key * QUERY_TILE + query), greatest);
        }
        Vector shift = shift_for(greatest);
        Vector total = {0};
        for (int64_t key = 0; key < keys; key++) {
            Vector *score = (Vector *)(scores + key * QUERY_TILE + query);
            *score = vector_decay(*score - shift);
            total += *score;
        }
        Vector factor = vector_decay(former - shift);
        VECTOR_AT(softmax->greatest + query) = greatest;
        VECTOR_AT(softmax->total + query) = FUSED(VECTOR_AT(softmax->total + query), factor, total);
        for (int64_t output = 0; output < outputs; output++) {
            VECTOR_AT(sums + output * QUERY_TILE + query) *= factor;
        }
    }
}

static float weigh_row(float *greatest, float *total, float *scores, int64_t count) {
    Vector former = REPEATED(*greatest);
    Vector in_lanes = former;
    for (int64_t key = 0; key < count; key += LANES) {
        in_lanes = GREATER_OF(VECTOR_AT(scores + key), in_lanes);
    }
    for (int lane = 0; lane < LANES; lane++) {
        *greatest = in_lanes[lane] > *greatest ? in_lanes[lane] : *greatest;
    }
    Vector shift = shift_for(REPEATED(*greatest));
    Vector totals = {0};
    for (int64_t key = 0; key < count; key += LANES) {
        VECTOR_AT(scores + key) = vector_decay(VECTOR_AT(scores + key) - shift);
        totals += VECTOR_AT(scores + key);
    }
    float factor = vector_decay(former - shift)[0];
    *total = *total * factor + lane_sum_float(totals);
    return factor;
}

/* A hidden score's gradient is 0, even if its value made that of its weight NaN. */
static void differentiate(float *scores, float *gradients, const float *factors, int64_t keys,
                          int64_t width, const float *greatest, const float *expected) {
    for (int64_t query = 0; query < width; query += LANES) {
        Vector shift = shift_for(VECTOR_AT(greatest + query));
        Vector level = VECTOR_AT(expected + query);
        for (int64_t item = query; item < keys * QUERY_TILE; item += QUERY_TILE) {
            Vector weight = vector_decay(VECTOR_AT(scores + item) - shift);
            Vector factor = SPLAT(1.0);
            if (factors != NULL) {
                factor = VECTOR_AT(factors + item);
            }
            Vector excess = FUSED(VECTOR_AT(gradients + item), factor, -level);
            VECTOR_AT(gradients + item) = choose_lanes(weight == 0, weight, weight * excess);
            VECTOR_AT(scores + item) = weight * factor;
        }
    }
}

static void hide(float *offsets, const uint8_t *mask, int64_t stride, int64_t count) {
    if (stride == 1) {
        VECTORISE
        for (int64_t item = 0; item < count; item++) {
            offsets[item] = mask[item] != 0 ? offsets[item] : -INFINITY;
        }
        return;
    }
    for (int64_t item = 0; item < count; item++) {
        offsets[item] = mask[item * stride] != 0 ? offsets[item] : -INFINITY;
    }
}

static void scale(float *values, float factor, int64_t count) {
    VECTORISE
    for (int64_t item = 0; item < count; item++) {
        values[item] *= factor;
    }
}

static float dot(const float *left, const float *right, int64_t count) {
    Vector sums = {0};
    int64_t item = 0;
    for (; item + LANES <= count; item += LANES) {
        sums = FUSED(VECTOR_AT(left + item), VECTOR_AT(right + item), sums);
    }
    float sum = lane_sum_float(sums);
    for (; item < count; item++) {
        sum += left[item] * right[item];
    }
    return sum;
}

static void survive(float *factors, const int64_t *draws, int64_t threshold, float survivor,
                    int64_t count) {
    VECTORISE
    for (int64_t item = 0; item < count; item++) {
        factors[item] = (int32_t)draws[item] >= (int32_t)threshold ? survivor : 0;
    }
}

void FOR_THIS_WIDTH(add_attention_loops)(Loops *table) {
    table->attention =
        (AttentionLoops){offset, weigh_tile, weigh_row, differentiate, hide, scale, dot, survive};
}
