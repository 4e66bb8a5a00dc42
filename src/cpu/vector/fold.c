/* Loops that fold tiles into wide totals, for reductions and softmax. */
#include "cpu/vector/lanes.h"

#include <math.h>
#include <string.h>

enum {
    /* Independent running totals. The same at every width, so the order of a sum is too. */
    STRANDS = 16,
    DOUBLES = VECTOR_BITS / 64,
    FLOATS = VECTOR_BITS / 32,
    ROWS_AT_ONCE = 4,
};

#define PLAIN(x) (x)
#define MAGNITUDE(x) ((x) < 0 ? -(x) : (x))
#define SQUARED(x) ((x) * (x))
#define PLUS(total, x) ((total) + (x))
#define TIMES(total, x) ((total) * (x))
#define LARGER(total, x) ((((x) > (total)) | ((x) != (x))) ? (x) : (total))
#define SMALLER(total, x) ((((x) < (total)) | ((x) != (x))) ? (x) : (total))

/* The leading multiple of STRANDS values, of which there is at least one. */
#define STRAND_FOLD(name, T, Wide, term, combine)                                                  \
    static inline Wide strands_##name##_##T(const T *values, int64_t count) {                      \
        Wide strands[STRANDS];                                                                     \
        for (int strand = 0; strand < STRANDS; strand++) {                                         \
            strands[strand] = term((Wide)values[strand]);                                          \
        }                                                                                          \
        for (int64_t done = STRANDS; done < count; done += STRANDS) {                              \
            VECTORISE                                                                              \
            for (int strand = 0; strand < STRANDS; strand++) {                                     \
                strands[strand] = combine(strands[strand], term((Wide)values[done + strand]));     \
            }                                                                                      \
        }                                                                                          \
        for (int half = STRANDS / 2; half > 0; half /= 2) {                                        \
            for (int strand = 0; strand < half; strand++) {                                        \
                strands[strand] = combine(strands[strand], strands[strand + half]);                \
            }                                                                                      \
        }                                                                                          \
        return strands[0];                                                                         \
    }

/* The same order for float sums, which compilers widen poorly. */
SPECIALISED double sum_floats(const float *values, int64_t count, bool squares) {
    Vector_double sums[STRANDS / DOUBLES] = {{0}};
    for (int64_t done = 0; done < count; done += STRANDS) {
        UNROLL for (int part = 0; part < STRANDS / DOUBLES; part++) {
            Vector_double wide = WIDENED(values + done + (int64_t)part * DOUBLES);
            if (squares) {
                wide *= wide;
            }
            sums[part] += wide;
        }
    }
    UNROLL for (int half = STRANDS / DOUBLES / 2; half > 0; half /= 2) {
        UNROLL for (int part = 0; part < half; part++) {
            sums[part] += sums[part + half];
        }
    }
    double lanes[DOUBLES];
    memcpy(lanes, sums, sizeof lanes);
    UNROLL for (int half = DOUBLES / 2; half > 0; half /= 2) {
        UNROLL for (int lane = 0; lane < half; lane++) {
            lanes[lane] += lanes[lane + half];
        }
    }
    return lanes[0];
}

/* A maximum needs no wider type. */
static inline double greatest_float(const float *values, int64_t count) {
    Vector_float best[STRANDS / FLOATS];
    Mask is_nan = {0};
    memcpy(best, values, sizeof best);
    for (int64_t done = 0; done < count; done += STRANDS) {
        UNROLL for (int part = 0; part < STRANDS / FLOATS; part++) {
            Vector_float next = ((const Vector_float *)(values + done))[part];
            best[part] = GREATER_OF(next, best[part]);
            is_nan |= next != next; /* NOLINT(misc-redundant-expression) */
        }
    }
    UNROLL for (int part = 1; part < STRANDS / FLOATS; part++) {
        best[0] = GREATER_OF(best[part], best[0]);
    }
    float greatest = best[0][0];
    int32_t has_nan = 0;
    for (int lane = 0; lane < FLOATS; lane++) {
        greatest = best[0][lane] > greatest ? best[0][lane] : greatest;
        has_nan |= is_nan[lane];
    }
    return has_nan != 0 ? NAN : greatest;
}

#define FLOAT_STRANDS(name)                                                                        \
    static inline double float_strands_##name(const float *values, int64_t count) {                \
        const Fold fold = FOLD_##name;                                                             \
        if (fold == FOLD_SUM || fold == FOLD_SUM_SQUARES) {                                        \
            return sum_floats(values, count, fold == FOLD_SUM_SQUARES);                            \
        }                                                                                          \
        return (fold == FOLD_MAX ? greatest_float : strands_##name##_float)(values, count);        \
    }

#define FOLD_LOOPS(name, T, Wide, field, term, combine, fold_strands)                              \
    static void fold_##name##_##T(Scalar *totals, const void *start, int64_t rows,                 \
                                  int64_t length) {                                                \
        for (int64_t row = 0; row < rows; row++) {                                                 \
            const T *values = (const T *)start + row * length;                                     \
            Wide total = totals[row].field;                                                        \
            int64_t whole = length / STRANDS * STRANDS;                                            \
            for (int64_t done = 0; done < whole; done += TILE) {                                   \
                Wide part = fold_strands(values + done, min_int64(TILE, whole - done));            \
                total = combine(total, part);                                                      \
            }                                                                                      \
            for (int64_t done = whole; done < length; done++) {                                    \
                total = combine(total, term((Wide)values[done]));                                  \
            }                                                                                      \
            totals[row].field = total;                                                             \
        }                                                                                          \
    }                                                                                              \
    SPECIALISED void rows_##name##_##T(Wide *totals, const T *values, int64_t row_stride,          \
                                       int rows, int64_t columns) {                                \
        VECTORISE                                                                                  \
        for (int64_t column = 0; column < columns; column++) {                                     \
            Wide total = totals[column];                                                           \
            UNROLL for (int row = 0; row < rows; row++) {                                          \
                total = combine(total, term((Wide)values[row * row_stride + column]));             \
            }                                                                                      \
            totals[column] = total;                                                                \
        }                                                                                          \
    }                                                                                              \
    static void columns_##name##_##T(Scalar *totals, const void *start, int64_t row_stride,        \
                                     int64_t rows, int64_t columns) {                              \
        const T *values = start;                                                                   \
        int64_t row = 0;                                                                           \
        for (; row + ROWS_AT_ONCE <= rows; row += ROWS_AT_ONCE) {                                  \
            rows_##name##_##T(&totals->field, values + row * row_stride, row_stride, ROWS_AT_ONCE, \
                              columns);                                                            \
        }                                                                                          \
        for (; row < rows; row++) {                                                                \
            rows_##name##_##T(&totals->field, values + row * row_stride, 0, 1, columns);           \
        }                                                                                          \
    }

#define FOLDS(ROW)                                                                                 \
    ROW(SUM, PLAIN, PLUS)                                                                          \
    ROW(SUM_ABS, MAGNITUDE, PLUS)                                                                  \
    ROW(SUM_SQUARES, SQUARED, PLUS)                                                                \
    ROW(PRODUCT, PLAIN, TIMES)                                                                     \
    ROW(MAX, PLAIN, LARGER)                                                                        \
    ROW(MIN, PLAIN, SMALLER)

#define DEFINE(name, term, combine)                                                                \
    STRAND_FOLD(name, float, double, term, combine)                                                \
    STRAND_FOLD(name, double, double, term, combine)                                               \
    STRAND_FOLD(name, int32_t, int64_t, term, combine)                                             \
    STRAND_FOLD(name, int64_t, int64_t, term, combine)                                             \
    FLOAT_STRANDS(name)                                                                            \
    FOLD_LOOPS(name, float, double, as_double, term, combine, float_strands_##name)                \
    FOLD_LOOPS(name, double, double, as_double, term, combine, strands_##name##_double)            \
    FOLD_LOOPS(name, int32_t, int64_t, as_long, term, combine, strands_##name##_int32_t)           \
    FOLD_LOOPS(name, int64_t, int64_t, as_long, term, combine, strands_##name##_int64_t)
FOLDS(DEFINE)

#define AFFINE_LOOP(T)                                                                             \
    static void affine_##T(void *results, const void *values, const Affine *maps, int64_t rows,    \
                           int64_t length) {                                                       \
        for (int64_t row = 0; row < rows; row++) {                                                 \
            const T shift = (T)maps[row].shift;                                                    \
            const T scale = (T)maps[row].scale;                                                    \
            const T addend = (T)maps[row].addend;                                                  \
            VECTORISE                                                                              \
            for (int64_t item = row * length; item < (row + 1) * length; item++) {                 \
                ((T *)results)[item] = (((const T *)values)[item] - shift) * scale + addend;       \
            }                                                                                      \
        }                                                                                          \
    }

#define RESCALE_LOOP(T)                                                                            \
    static void rescale_##T(void *results, const void *const *operands, const Affine *maps,        \
                            int64_t rows, int64_t length) {                                        \
        const T *values = operands[0];                                                             \
        const T *scales = operands[1];                                                             \
        const T *shifts = operands[2];                                                             \
        for (int64_t row = 0; row < rows; row++) {                                                 \
            const T mean = (T)maps[row].shift;                                                     \
            const T inverse = (T)maps[row].scale;                                                  \
            VECTORISE                                                                              \
            for (int64_t item = row * length; item < (row + 1) * length; item++) {                 \
                ((T *)results)[item] =                                                             \
                    (values[item] - mean) * inverse * scales[item] + shifts[item];                 \
            }                                                                                      \
        }                                                                                          \
    }

RESCALE_LOOP(float)
RESCALE_LOOP(double)
AFFINE_LOOP(float)
AFFINE_LOOP(double)

/* Subtracting a greater magnitude from the bound sets the sign bit. */
#define EXCEEDS_LOOP(bits)                                                                         \
    static bool exceeds_##bits(const void *floats, int64_t count, uint64_t bound) {                \
        typedef uint##bits##_t __attribute__((may_alias)) Word;                                    \
        const Word *words = floats;                                                                \
        Word signs = 0;                                                                            \
        for (int64_t item = 0; item < count; item++) {                                             \
            signs |= (Word)((Word)bound - (words[item] & INT##bits##_MAX));                        \
        }                                                                                          \
        return signs > INT##bits##_MAX;                                                            \
    }

EXCEEDS_LOOP(16)
EXCEEDS_LOOP(32)
EXCEEDS_LOOP(64)

#define EACH_TYPE(prefix)                                                                          \
    { prefix##_float, prefix##_double, prefix##_int32_t, prefix##_int64_t }
#define FOLD_ROW(name, ...) [FOLD_##name] = EACH_TYPE(fold_##name),
#define COLUMNS_ROW(name, ...) [FOLD_##name] = EACH_TYPE(columns_##name),

void FOR_THIS_WIDTH(add_fold_loops)(Loops *table) {
    static const FoldLoop fold[FOLD_LIMIT][COMPUTE_LIMIT] = {FOLDS(FOLD_ROW)};
    static const ColumnLoop columns[FOLD_LIMIT][COMPUTE_LIMIT] = {FOLDS(COLUMNS_ROW)};
    memcpy(table->fold, fold, sizeof fold);
    memcpy(table->fold_columns, columns, sizeof columns);
    table->exceeds[ND_FLOAT16] = exceeds_16;
    table->exceeds[ND_BFLOAT16] = exceeds_16;
    table->exceeds[ND_FLOAT32] = exceeds_32;
    table->exceeds[ND_FLOAT64] = exceeds_64;
    table->rescale[COMPUTE_FLOAT] = rescale_float;
    table->rescale[COMPUTE_DOUBLE] = rescale_double;
    table->affine[COMPUTE_FLOAT] = affine_float;
    table->affine[COMPUTE_DOUBLE] = affine_double;
}
