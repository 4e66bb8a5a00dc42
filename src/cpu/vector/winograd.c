/* The transforms of F(2 by 2, 3 by 3), from Lavin and Gray, "Fast algorithms for convolutional
 * neural networks" (2016). Each multiplies a square by a matrix and by its transpose. */
#include "cpu/vector/lanes.h"

#define T float

enum {
    SIDE = 4
};

typedef struct Basis {
    int inputs;
    int outputs;
    float factors[SIDE][SIDE];
} Basis;

static const Basis bases[TRANSFORM_LIMIT] = {
    [TRANSFORM_IMAGE] = {4, 4, {{1, 0, -1, 0}, {0, 1, 1, 0}, {0, -1, 1, 0}, {0, 1, 0, -1}}},
    [TRANSFORM_WEIGHTS] = {3, 4, {{1, 0, 0}, {0.5F, 0.5F, 0.5F}, {0.5F, -0.5F, 0.5F}, {0, 0, 1}}},
    [TRANSFORM_FEATURES] = {2, 4, {{1, 0}, {1, 1}, {1, -1}, {0, -1}}},
    [TRANSFORM_WEIGHT_SUMS] = {4, 3, {{1, 0.5F, 0.5F, 0}, {0, 0.5F, -0.5F, 0}, {0, 0.5F, 0.5F, 1}}},
    [TRANSFORM_FEATURE_SUMS] = {4, 2, {{1, 1, 1, 0}, {0, 1, -1, -1}}},
};

/* The factors are constants here, so all that remains is the additions. A sum starts from -0,
 * since that alone changes no number. */
SPECIALISED void change_basis(const Basis *basis, float *to, int64_t to_stride, const float *from,
                              int64_t from_stride) {
    Vector terms[SIDE];
    UNROLL for (int input = 0; input < basis->inputs; input++) {
        terms[input] = VECTOR_AT(from + input * from_stride);
    }
    UNROLL for (int output = 0; output < basis->outputs; output++) {
        Vector sum = REPEATED(-0.0F);
        UNROLL for (int input = 0; input < basis->inputs; input++) {
            if (basis->factors[output][input] != 0) {
                sum += basis->factors[output][input] * terms[input];
            }
        }
        VECTOR_AT(to + output * to_stride) = sum;
    }
}

SPECIALISED void transform(const Basis *basis, Matrix to, Matrix from) {
    for (int lane = 0; lane < SLAB; lane += LANES) {
        Vector middle[SIDE][SIDE];
        UNROLL for (int column = 0; column < basis->inputs; column++) {
            change_basis(basis, (float *)&middle[0][column], (int64_t)SIDE * LANES,
                         (const float *)from.elements + column * from.column_stride + lane,
                         from.row_stride);
        }
        UNROLL for (int row = 0; row < basis->outputs; row++) {
            change_basis(basis, (float *)to.elements + row * to.row_stride + lane, to.column_stride,
                         (const float *)middle[row], LANES);
        }
    }
}

#define TRANSFORMS(ROW) ROW(IMAGE) ROW(WEIGHTS) ROW(FEATURES) ROW(WEIGHT_SUMS) ROW(FEATURE_SUMS)
#define DEFINE(name)                                                                               \
    static void transform_##name(const Matrix *to, const Matrix *from) {                           \
        transform(&bases[TRANSFORM_##name], *to, *from);                                           \
    }
TRANSFORMS(DEFINE)

#define ADD(name) table->transform[TRANSFORM_##name] = transform_##name;

void FOR_THIS_WIDTH(add_winograd_loops)(Loops *table) {
    TRANSFORMS(ADD)
}
