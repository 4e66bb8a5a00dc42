/* Windows over SLAB channels at once, which lie innermost. */
#include "cpu/vector/lanes.h"

#include <math.h>
#include <string.h>

#define T float

enum {
    SLAB_VECTORS = SLAB / LANES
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

SPECIALISED void slide_window(const SlabConvolution *slab, Role wanted, float *image,
                              Vector *features) {
    Vector *weights = (Vector *)slab->operands[ROLE_WEIGHTS];
    Vector sums[SLAB_VECTORS] = {{0}};
    UNROLL for (int part = 0; part < SLAB_VECTORS && wanted != ROLE_FEATURES; part++) {
        sums[part] = features[part];
    }
    for (int64_t tap = 0; tap < slab->taps; tap++, weights += SLAB_VECTORS) {
        Vector *pixel = (Vector *)(image + slab->tap_offsets[tap]);
        UNROLL for (int part = 0; part < SLAB_VECTORS; part++) {
            if (wanted == ROLE_FEATURES) {
                sums[part] = FUSED(pixel[part], weights[part], sums[part]);
            } else if (wanted == ROLE_IMAGE) {
                pixel[part] = FUSED(sums[part], weights[part], pixel[part]);
            } else {
                weights[part] = FUSED(sums[part], pixel[part], weights[part]);
            }
        }
    }
    UNROLL for (int part = 0; part < SLAB_VECTORS && wanted == ROLE_FEATURES; part++) {
        features[part] = sums[part];
    }
}

/* By value, so that the stores cannot be thought to change it. */
SPECIALISED void slide_for(SlabConvolution slab, Role wanted) {
    Vector *features = (Vector *)slab.operands[ROLE_FEATURES];
    for (int64_t row = 0; row < slab.windows_down; row++) {
        float *image = slab.operands[ROLE_IMAGE] + row * slab.step_down;
        for (int64_t column = 0; column < slab.windows_across; column++) {
            slide_window(&slab, wanted, image + column * slab.step_across, features);
            features += SLAB_VECTORS;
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
