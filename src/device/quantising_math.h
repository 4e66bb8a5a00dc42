/* Choosing the scales and codes of one block from finite weights. Like block_math.h, which
 * describes the formats, this text is compiled both as C and as OpenCL C. */
#ifndef DEVICE_QUANTISING_MATH_H
#define DEVICE_QUANTISING_MATH_H

#ifndef __OPENCL_VERSION__
#include "device/block_math.h"
#endif

/* The nearest code to value / step within the bounds. */
static inline int nearest_code(float value, float step, int lowest, int highest) {
    float code = step != 0 ? rintf(value / step) : 0;
    return code < (float)lowest ? lowest : code > (float)highest ? highest : (int)code;
}

/* The weight of the greatest magnitude, with its sign. */
static inline float extreme_of(IN_BUFFER const float *weights, int count) {
    float extreme = 0;
    for (int item = 0; item < count; item++) {
        extreme = fabsf(weights[item]) > fabsf(extreme) ? weights[item] : extreme;
    }
    return extreme;
}

/* For codes from -levels to levels - 1. The extreme weight goes near the lowest code, which has no
 * positive twin. Of a few such steps, each refitted by least squares, the one that fits best wins.
 */
static inline float symmetric_step(IN_BUFFER const float *weights, int count, int levels) {
    float extreme = extreme_of(weights, count);
    float best_step = 0;
    float best_fit = 0;
    for (int trial = 0; trial < 5; trial++) {
        int nudge =
            trial % 2 == 0 ? trial / 2 : -(trial + 1) / 2; /* of equals, the first is exact */
        float step = -extreme / ((float)levels + 0.4F * (float)nudge);
        float products = 0;
        float squares = 0;
        for (int item = 0; item < count; item++) {
            float code = (float)nearest_code(weights[item], step, -levels, levels - 1);
            products += code * weights[item];
            squares += code * code;
        }
        if (squares > 0 && products * products > best_fit * squares) {
            best_step = products / squares;
            best_fit = best_step * products;
        }
    }
    return best_step;
}

/* A scale that is rounded down would cut off what it was chosen to reach, and near float16's
 * smallest numbers it would do so by much. */
static inline float put_covering_half(IN_BUFFER uint8_t *bytes, float value) {
    float stored = put_half(bytes, value);
    return fabsf(stored) < 0.999F * fabsf(value)
               ? put_half(bytes, stored + (value > 0 ? 0x1p-24F : -0x1p-24F))
               : stored;
}

static inline void q8_0_quantise(IN_BUFFER uint8_t *block, IN_BUFFER const float *weights) {
    float step = put_covering_half(block, fabsf(extreme_of(weights, 32)) / 127);
    for (int item = 0; item < 32; item++) {
        block[2 + item] = nearest_code(weights[item], step, -127, 127) & 255;
    }
}

static inline void q4_0_quantise(IN_BUFFER uint8_t *block, IN_BUFFER const float *weights) {
    float step = put_covering_half(block, symmetric_step(weights, 32, 8));
    for (int item = 0; item < 16; item++) {
        block[2 + item] = (nearest_code(weights[item], step, -8, 7) + 8) |
                          (nearest_code(weights[item + 16], step, -8, 7) + 8) << 4;
    }
}

static inline void clear_bytes(IN_BUFFER uint8_t *bytes, int count) {
    for (int item = 0; item < count; item++) {
        bytes[item] = 0;
    }
}

static inline void q5_0_quantise(IN_BUFFER uint8_t *block, IN_BUFFER const float *weights) {
    clear_bytes(block, Q5_0_CODES + 16);
    float step = put_covering_half(block, symmetric_step(weights, 32, 16));
    for (int item = 0; item < 32; item++) {
        int code = nearest_code(weights[item], step, -16, 15) + 16;
        block[Q5_0_CODES + item % 16] |= (code & 15) << item / 16 * 4;
        block[2 + item / 8] |= (code >> 4) << item % 8;
    }
}

static inline void q6_k_quantise(IN_BUFFER uint8_t *block, IN_BUFFER const float *weights) {
    float steps[16];
    float extreme = 0;
    for (int64_t group = 0; group < 16; group++) {
        steps[group] = symmetric_step(weights + 16 * group, 16, 32);
        extreme = fabsf(steps[group]) > fabsf(extreme) ? steps[group] : extreme;
    }
    clear_bytes(block, Q6_K_SCALES);
    float scale = put_covering_half(block + Q6_K_SCALE, -extreme / 128);
    for (int item = 0; item < 256; item++) {
        int factor = nearest_code(steps[item / 16], scale, -128, 127);
        int code = nearest_code(weights[item], scale * (float)factor, -32, 31) + 32;
        block[Q6_K_SCALES + item / 16] = factor & 255;
        block[item / 128 * 64 + item % 64] |= (code & 15) << item % 128 / 64 * 4;
        block[Q6_K_TOPS + item / 128 * 32 + item % 32] |= (code >> 4) << item % 128 / 32 * 2;
    }
}

/* A group of Q4_K stands for step * code - minimum. Neither number is negative. */
typedef struct Ramp {
    float step;
    float minimum;
} Ramp;

/* Least squares for the codes that the ramp gives now. */
static inline Ramp refitted_ramp(IN_BUFFER const float *weights, Ramp ramp) {
    float codes = 0;
    float squares = 0;
    float total = 0;
    float products = 0;
    for (int item = 0; item < 32; item++) {
        float code = (float)nearest_code(weights[item] + ramp.minimum, ramp.step, 0, 15);
        codes += code;
        squares += code * code;
        total += weights[item];
        products += code * weights[item];
    }
    float spread = 32 * squares - codes * codes;
    Ramp fit = {spread > 0 ? (32 * products - codes * total) / spread : 0, 0};
    fit.minimum = (fit.step * codes - total) / 32;
    return fit.step > 0 && fit.minimum >= 0 ? fit : ramp;
}

static inline Ramp ramp_of(IN_BUFFER const float *weights) {
    float least = 0;
    float greatest = weights[0];
    for (int item = 0; item < 32; item++) {
        least = weights[item] < least ? weights[item] : least;
        greatest = weights[item] > greatest ? weights[item] : greatest;
    }
    Ramp ramp = {(greatest - least) / 15, -least};
    for (int round = 0; round < 3; round++) {
        ramp = refitted_ramp(weights, ramp);
    }
    return ramp;
}

static inline void put_q4_k_factor(IN_BUFFER uint8_t *block, int group, int part, int factor) {
    IN_BUFFER uint8_t *packed = block + Q4_K_SCALES;
    if (group < 4) {
        packed[4 * part + group] |= factor;
    } else {
        packed[group + 4] |= (factor & 15) << 4 * part;
        packed[4 * part + group - 4] |= (factor >> 4) << 6;
    }
}

static inline void q4_k_quantise(IN_BUFFER uint8_t *block, IN_BUFFER const float *weights) {
    Ramp ramps[8];
    Ramp most = {0, 0};
    for (int64_t group = 0; group < 8; group++) {
        ramps[group] = ramp_of(weights + 32 * group);
        most.step = ramps[group].step > most.step ? ramps[group].step : most.step;
        most.minimum = ramps[group].minimum > most.minimum ? ramps[group].minimum : most.minimum;
    }
    clear_bytes(block, Q4_K_CODES + 128);
    Ramp unit = {put_covering_half(block, most.step / 63),
                 put_covering_half(block + 2, most.minimum / 63)};
    for (int group = 0; group < 8; group++) {
        int steps = nearest_code(ramps[group].step, unit.step, 0, 63);
        int minima = nearest_code(ramps[group].minimum, unit.minimum, 0, 63);
        put_q4_k_factor(block, group, 0, steps);
        put_q4_k_factor(block, group, 1, minima);
        for (int item = 0; item < 32; item++) {
            int code = nearest_code(weights[32 * group + item] + unit.minimum * (float)minima,
                                    unit.step * (float)steps, 0, 15);
            block[Q4_K_CODES + group / 2 * 32 + item] |= code << group % 2 * 4;
        }
    }
}

#endif
