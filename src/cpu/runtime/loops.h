/* The innermost loops. The files of vector/ are compiled once for each vector width, and the widest
 * that the processor runs is chosen at start-up.
 *
 * A tile is a short dense run of values in a compute type. A loop's result may replace an argument,
 * and an element's result never depends on where in the tile it lies. */
#ifndef CPU_RUNTIME_LOOPS_H
#define CPU_RUNTIME_LOOPS_H

#include "cpu/runtime/matrix.h"
#include "device/kernel.h"

enum {
    TILE = 512,
    SLAB = 16
};

/* So that each use is built for its own constant arguments, with no test inside its loops. */
#ifndef SPECIALISED
#define SPECIALISED static inline __attribute__((always_inline))
#endif

typedef struct Tile {
    _Alignas(64) char bytes[TILE * sizeof(Scalar)];
} Tile;

/* The coordinates of a window's taps that lie inside the image, in steps of the dilation. */
typedef struct Reach {
    int first;
    int end;
} Reach;

typedef void (*MapLoop)(void *result, const void *a, const void *b, const void *c, int count);

/* (x + its bias) + (y + its bias), held within two bounds. A bias of -0 changes no number. */
typedef struct BiasedSum {
    const float *terms[2]; /* the second may be NULL */
    float biases[2];
    float least;
    float greatest;
    bool is_rectified; /* in place of the lower bound, which would keep a -0 */
} BiasedSum;

typedef void (*BiasedSumLoop)(float *results, const BiasedSum *sum, int64_t count);

/* Between a tile and elements in memory, `stride` elements apart. */
typedef void (*LoadLoop)(void *tile, const void *memory, int64_t stride, int count);
typedef void (*StoreLoop)(void *memory, int64_t stride, const void *tile, int count);

/* Folds keep totals as_double for floats and as_long for integers, so long sums stay accurate.
 * The first has a total for each dense row, and takes a row a tile at a time. The second has a
 * total for each column. */
typedef void (*FoldLoop)(Scalar *totals, const void *values, int64_t rows, int64_t length);
typedef void (*ColumnLoop)(Scalar *totals, const void *values, int64_t row_stride, int64_t rows,
                           int64_t columns);

/* result = (value - shift) * scale + addend, with an Affine for each dense row. */
typedef struct Affine {
    double shift;
    double scale;
    double addend;
} Affine;

typedef void (*AffineLoop)(void *results, const void *values, const Affine *maps, int64_t rows,
                           int64_t length);

/* The same with no addend, and then times a scale and plus a shift for each element. */
typedef void (*RescaleLoop)(void *results, const void *const *operands, const Affine *maps,
                            int64_t rows, int64_t length);

/* For each of SLAB channels, which lie innermost in `pixels`, the first of these places that holds
 * the greatest value, or NaN. The pixels start at place `origin`. */
typedef void (*FindLoop)(int32_t *chosen, const float *pixels, int origin, const Window *window,
                         int width, Reach down, Reach across);

/* to[column][row] = from[row][column] */
typedef void (*TransposeLoop)(void *to, int64_t to_stride, const void *from, int64_t from_stride,
                              int64_t rows, int64_t columns);

/* Between matrices that have no row starts. */
typedef void (*BlockLoop)(const Matrix *to, const Matrix *from, int64_t rows, int64_t columns);

/* The changes of basis of Winograd's convolution, each named for what goes in. */
typedef enum Transform {
    TRANSFORM_IMAGE,        /* 4 by 4 to 4 by 4 */
    TRANSFORM_WEIGHTS,      /* 3 by 3 to 4 by 4 */
    TRANSFORM_FEATURES,     /* 2 by 2 to 4 by 4 */
    TRANSFORM_WEIGHT_SUMS,  /* 4 by 4 to 3 by 3 */
    TRANSFORM_FEATURE_SUMS, /* 4 by 4 to 2 by 2 */
    TRANSFORM_LIMIT
} Transform;

/* Each element of these matrices is a run of SLAB floats, one for each of as many channels. */
typedef void (*TransformLoop)(const Matrix *to, const Matrix *from);

/* `packing` has PACKING_BYTES. For patches, b fits a block once its rows are rounded up to panels.
 * For dots, a and b are dense along the depth. */
typedef void (*ProductLoop)(const Product *product, void *packing);

/* Packs all of a product's b as its panels, padding the last with zeros. */
typedef void (*PackLoop)(void *panels, const Product *product);

/* Weights of a float dtype or a block format, from the one with this number on, as float32. */
typedef void (*WidenLoop)(float *results, const void *weights, int64_t first, int64_t count);

/* A float product of one dense row, by a b that is dense along the depth and is read as stored. */
typedef void (*RowProductLoop)(const Product *product);

/* Where a format has one of these, its product takes the row as this leaves it, a quarter longer.
 */
typedef void (*ArrangeLoop)(float *arranged, const float *row, int64_t depth);

/* A convolution of SLAB channels that do not mix, and lie innermost in each operand. */
typedef struct SlabConvolution {
    float *operands[ROLE_LIMIT]; /* the image includes its padding */
    const int64_t *tap_offsets;  /* these and the steps count floats of the image */
    int64_t taps;
    int64_t step_down;
    int64_t step_across;
    int64_t windows_down;
    int64_t windows_across;
} SlabConvolution;

/* Sets the features, but adds to either of the others. */
typedef void (*SlideLoop)(const SlabConvolution *slab, Role wanted);

/* The steps of attention between its products. A tile of scores has a row of QUERY_TILE floats for
 * each key, of which `width` are in use. That and every other count of scores is a whole number of
 * vectors. A running softmax keeps the greatest score so far, and the total of exp(score - that).
 */
enum {
    QUERY_TILE = 64
};

typedef struct RunningSoftmax {
    float greatest[QUERY_TILE];
    float total[QUERY_TILE];
} RunningSoftmax;

typedef struct AttentionLoops {
    /* Adds the offsets. One of -inf replaces the score, whatever that was. */
    void (*offset)(float *scores, const float *offsets, int64_t count);

    /* These turn scores into weights, and rescale the sums that earlier weights went into. The
     * first has a row of sums for each output. The second is for one query, and returns the factor.
     */
    void (*weigh_tile)(RunningSoftmax *softmax, float *scores, int64_t keys, int64_t width,
                       float *sums, int64_t outputs);
    float (*weigh_row)(float *greatest, float *total, float *scores, int64_t count);

    /* Turns scores into weights, after dropout's factors if there are any, and the weights'
     * gradients into the scores'. `expected` is each query's sum of weight times gradient. */
    void (*differentiate)(float *scores, float *gradients, const float *factors, int64_t keys,
                          int64_t width, const float *greatest, const float *expected);

    /* These take any count. The first sets an offset to -inf where its mask is 0. */
    void (*hide)(float *offsets, const uint8_t *mask, int64_t stride, int64_t count);
    void (*scale)(float *values, float factor, int64_t count);
    float (*dot)(const float *left, const float *right, int64_t count);
    void (*survive)(float *factors, const int64_t *draws, int64_t threshold, float scale,
                    int64_t count);
} AttentionLoops;

/* Sums over a norm's data. A deviation is a value less a pivot, and a pull is the result's gradient
 * times gamma. */
typedef struct NormSums {
    double deviations;
    double squares;
    double pulls;
    double products; /* of pull and deviation */
} NormSums;

/* With standard = (x - mean) * inverse, the gradient is (pull - level - along * standard) *
 * inverse.
 */
typedef struct NormSlope {
    double mean;
    double inverse;
    double level;
    double along;
} NormSlope;

/* A gamma for each element, and the sums of its gradient and of beta's. */
typedef struct NormChannels {
    const float *gammas;
    double *gamma_sums;
    double *beta_sums;
} NormChannels;

/* These compute in double, where no float32 can overflow or cancel. A gradient of 0 wins over NaN.
 */
typedef struct NormLoops {
    /* Without gammas each is 1, and without gradients only the first two sums are found. */
    NormSums (*measure)(const float *data, const float *gradients, const float *gammas, float pivot,
                        int64_t count);
    /* These replace the result's gradients by the data's. */
    void (*pull_run)(float *gradients, const float *data, const NormSlope *slope, double gamma,
                     int64_t count);
    void (*pull_row)(float *gradients, const float *data, const NormSlope *slope,
                     const NormChannels *channels, int64_t count);
} NormLoops;

/* The operands are a row of data, its cosines and its sines. */
typedef void (*RotateLoop)(float *results, const float *const *operands, int64_t pairs,
                           const RotateKernel *settings);

/* Its numbers are complex, with a vector of real parts and then one of imaginary parts. Each run of
 * `span` of them becomes `radix` shorter runs that are still to be transformed. */
typedef struct FourierPass {
    void *numbers;
    int64_t count;
    int64_t span;
    int radix;
    const void *roots; /* pairs of a cosine and a sine, clockwise round the circle */
    int64_t root_step; /* between the roots of the span */
} FourierPass;

/* Copies such numbers from the places, and scales them. */
typedef void (*PickLoop)(void *results, const void *numbers, const int32_t *places, int64_t count,
                         double scale);

/* The same for a transform of real numbers, whose neighbours were taken as complex ones. A result
 * comes from its own place and from its mirror's, which count down, and has a root of its own. */
typedef void (*UntangleLoop)(void *results, const void *numbers, const int32_t *places,
                             const int32_t *mirrors, const void *roots, int64_t count,
                             double scale);

typedef struct Loops {
    int vector_bits;
    MapLoop map[OPCODE_LIMIT][COMPUTE_LIMIT];
    MapLoop convert[COMPUTE_LIMIT][COMPUTE_LIMIT]; /* [from][to] */
    MapLoop round[DTYPE_LIMIT];                    /* NULL where the compute type is the dtype */
    void (*count_from)(int64_t *tile, int64_t first, int count);
    /* A copy that bypasses the cache where it can. A fence must follow the last. */
    void (*stream)(void *memory, const void *tile, size_t bytes);
    LoadLoop load[DTYPE_LIMIT];
    StoreLoop store[DTYPE_LIMIT];
    FoldLoop fold[FOLD_LIMIT][COMPUTE_LIMIT];
    ColumnLoop fold_columns[FOLD_LIMIT][COMPUTE_LIMIT];
    AffineLoop affine[COMPUTE_LIMIT];
    RescaleLoop rescale[COMPUTE_LIMIT];
    TransposeLoop transpose[COMPUTE_LIMIT];
    BlockLoop copy_block[COMPUTE_LIMIT];
    BlockLoop add_block[COMPUTE_LIMIT];
    TransformLoop transform[TRANSFORM_LIMIT];
    /* Whether `count` runs of SLAB floats are, in their first `channels`. */
    bool (*are_finite)(const float *runs, int64_t count, int channels);
    /* Whether any float's bits, without its sign, are greater than the bound. */
    bool (*exceeds[DTYPE_LIMIT])(const void *floats, int64_t count, uint64_t bound);
    FindLoop find_maxima;
    SlideLoop slide;
    BiasedSumLoop biased_sum;
    int panel_bytes;
    PackLoop pack[COMPUTE_LIMIT];
    ProductLoop product_by_patches[COMPUTE_LIMIT];
    ProductLoop product_by_dots[COMPUTE_LIMIT];
    /* For a b that is dense along rows of whole vectors. It copies nothing, so a has any strides.
     */
    void (*product_in_place)(const Product *product);
    WidenLoop widen[FORMAT_LIMIT];
    RowProductLoop product_of_row[FORMAT_LIMIT];
    ArrangeLoop arrange_row[FORMAT_LIMIT];
    AttentionLoops attention;
    NormLoops norm;
    RotateLoop rotate;
    void (*fourier[COMPUTE_LIMIT])(const FourierPass *pass);
    PickLoop pick_numbers[COMPUTE_LIMIT];
    UntangleLoop untangle[COMPUTE_LIMIT];
} Loops;

/* Filled by loops_choose before any kernel runs, and constant from then on. */
extern Loops loops;
void loops_choose(void);

/* Widens a narrow matrix into the space, along whichever of its axes is dense. */
Matrix matrix_widened(const Matrix *matrix, int64_t rows, int64_t columns, float *space);

/* Each file of vector/ fills in its own part of the table. */
#define LOOP_SETS(SET, bits)                                                                       \
    SET(map, bits)                                                                                 \
    SET(activation, bits)                                                                          \
    SET(random, bits)                                                                              \
    SET(memory, bits)                                                                              \
    SET(weights, bits)                                                                             \
    SET(attention, bits)                                                                           \
    SET(norm, bits)                                                                                \
    SET(fourier, bits)                                                                             \
    SET(rotate, bits)                                                                              \
    SET(fold, bits) SET(block, bits) SET(product, bits) SET(winograd, bits) SET(slab, bits)

#define DECLARE_LOOP_SET(name, bits) void add_##name##_loops_##bits(Loops *table);
LOOP_SETS(DECLARE_LOOP_SET, 128)
LOOP_SETS(DECLARE_LOOP_SET, 256)
LOOP_SETS(DECLARE_LOOP_SET, 512)
#undef DECLARE_LOOP_SET

#endif
