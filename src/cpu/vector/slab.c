/* Windows over SLAB channels at once, which lie innermost. */
#include "cpu/vector/lanes.h"

#include <math.h>
#include <string.h>

#define T float

enum {
    SLAB_VECTORS = SLAB / LANES,
    /* Enough sums in flight to hide the latency of each. */
    WINDOWS_AT_ONCE = 8 / SLAB_VECTORS,
};

static void find_maxima(int32_t *chosen, const float *pixels, int origin, const Window *window,
                        int width, Reach down, Reach across) {
    for (int lane = 0; lane < SLAB; lane += LANES) {
        Vector best = REPEATED(-INFINITY);
        Mask argmaxes = down.first * width + across.first - (Mask){0};
        for (int y = down.first; y < down.end; y += window->down.dilate) {
            for (int x = across.first; x < across.end; x += window->across.dilate) {
                int position = y * width + x;
                Vector value =
                    *(const Vector *)(pixels + (int64_t)(position - origin) * SLAB + lane);
                Mask wins = ~(value <= best) & (best == best); /* NOLINT(misc-redundant-*) */
                best = choose_lanes(wins, value, best);
                argmaxes = (wins & position) | (~wins & argmaxes);
            }
        }
        *(Mask *)(chosen + lane) = argmaxes;
    }
}

/* A finite number times zero has no bit of the exponent set. */
static bool are_finite(const float *runs, int64_t count, int channels) {
    const int32_t exponent = 0x7F800000;
    Mask seen[SLAB_VECTORS] = {{0}};
    for (int64_t run = 0; run < count; run++) {
        UNROLL for (int part = 0; part < SLAB_VECTORS; part++) {
            seen[part] |= (Mask)(((const Vector *)(runs + run * SLAB))[part] * 0.0F);
        }
    }
    int32_t lanes[SLAB];
    memcpy(lanes, seen, sizeof lanes);
    int32_t all = 0;
    for (int lane = 0; lane < SLAB; lane++) {
        all |= lane < channels ? lanes[lane] : 0;
    }
    return (all & exponent) == 0;
}

SPECIALISED void use_tap(Role wanted, Vector *pixel, Vector *weight, Vector *feature) {
    if (wanted == ROLE_FEATURES) {
        *feature = FUSED(*pixel, *weight, *feature);
    } else if (wanted == ROLE_IMAGE) {
        *pixel = FUSED(*feature, *weight, *pixel);
    } else {
        *weight = FUSED(*feature, *pixel, *weight);
    }
}

/* Some neighbouring windows, which share each load of a tap's weights. */
SPECIALISED void slide_windows(const SlabConvolution *slab, Role wanted, int count, float *image,
                               Vector *features) {
    Vector *weights = (Vector *)slab->operands[ROLE_WEIGHTS];
    Vector sums[WINDOWS_AT_ONCE * SLAB_VECTORS] = {{0}};
    UNROLL for (int item = 0; item < count * SLAB_VECTORS; item++) {
        if (wanted != ROLE_FEATURES) {
            sums[item] = features[item];
        }
    }
    for (int64_t tap = 0; tap < slab->taps; tap++, weights += SLAB_VECTORS) {
        float *pixels = image + slab->tap_offsets[tap];
        UNROLL for (int part = 0; part < SLAB_VECTORS; part++) {
            Vector weight = weights[part];
            UNROLL for (int window = 0; window < count; window++) {
                use_tap(wanted, (Vector *)(pixels + window * slab->step_across) + part, &weight,
                        &sums[window * SLAB_VECTORS + part]);
            }
            if (wanted == ROLE_WEIGHTS) {
                weights[part] = weight;
            }
        }
    }
    UNROLL for (int item = 0; item < count * SLAB_VECTORS; item++) {
        if (wanted == ROLE_FEATURES) {
            features[item] = sums[item];
        }
    }
}

/* By value, so that the stores cannot be thought to change it. */
SPECIALISED void slide_for(SlabConvolution slab, Role wanted) {
    for (int64_t row = 0; row < slab.windows_down; row++) {
        float *image = slab.operands[ROLE_IMAGE] + row * slab.step_down;
        Vector *features =
            (Vector *)(slab.operands[ROLE_FEATURES] + row * slab.windows_across * SLAB);
        int64_t column = 0;
        for (; column + WINDOWS_AT_ONCE <= slab.windows_across; column += WINDOWS_AT_ONCE) {
            slide_windows(&slab, wanted, WINDOWS_AT_ONCE, image + column * slab.step_across,
                          features + column * SLAB_VECTORS);
        }
        for (; column < slab.windows_across; column++) {
            slide_windows(&slab, wanted, 1, image + column * slab.step_across,
                          features + column * SLAB_VECTORS);
        }
    }
}

static void slide(const SlabConvolution *slab, Role wanted) {
    if (wanted == ROLE_FEATURES) {
        slide_for(*slab, ROLE_FEATURES);
    } else if (wanted == ROLE_IMAGE) {
        slide_for(*slab, ROLE_IMAGE);
    } else {
        slide_for(*slab, ROLE_WEIGHTS);
    }
}

void FOR_THIS_WIDTH(add_slab_loops)(Loops *table) {
    table->find_maxima = find_maxima;
    table->slide = slide;
    table->are_finite = are_finite;
}
