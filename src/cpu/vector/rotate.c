/* The loop of the rotary embedding. */
#include "cpu/vector/width.h"

/* A pair's first feature is `step` after the last pair's, and its second is `gap` after that. */
SPECIALISED void rotate_pairs(float *results, const float *const *operands, int64_t pairs,
                              float sign, int64_t step, int64_t gap) {
    const float *data = operands[0];
    const float *cosines = operands[1];
    const float *sines = operands[2];
    VECTORISE
    for (int64_t pair = 0; pair < pairs; pair++) {
        float first = data[pair * step];
        float second = data[pair * step + gap];
        float sine = sines[pair] * sign;
        results[pair * step] = first * cosines[pair] - second * sine;
        results[pair * step + gap] = second * cosines[pair] + first * sine;
    }
}

static void rotate(float *results, const float *const *operands, int64_t pairs,
                   const RotateKernel *settings) {
    float sign = settings->turns_back ? -1 : 1;
    if (settings->pairs_neighbours) {
        rotate_pairs(results, operands, pairs, sign, 2, 1);
    } else {
        rotate_pairs(results, operands, pairs, sign, 1, pairs);
    }
}

void FOR_THIS_WIDTH(add_rotate_loops)(Loops *table) {
    table->rotate = rotate;
}
