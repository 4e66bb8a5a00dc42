/* Loops that fold tiles into wide totals, for reductions and softmax. */
#include "cpu/vector/width.h"

#include <string.h>

enum {
    /* Independent running totals. The same at every width, so the order of a sum is too. */
    LANES = 32
};

#define PLAIN(x) (x)
#define MAGNITUDE(x) ((x) < 0 ? -(x) : (x))
#define SQUARED(x) ((x) * (x))
#define PLUS(total, x) ((total) + (x))
#define TIMES(total, x) ((total) * (x))
#define LARGER(total, x) ((((x) > (total)) | ((x) != (x))) ? (x) : (total))
#define SMALLER(total, x) ((((x) < (total)) | ((x) != (x))) ? (x) : (total))

#define FOLD_LOOPS(name, T, Wide, field, term, combine)                                            \
    static void fold_##name##_##T(Scalar *total, const void *tile, int count) {                    \
        const T *values = tile;                                                                    \
        Wide result = total->field;                                                                \
        int done = 0;                                                                              \
        if (count >= LANES) {                                                                      \
            Wide lanes[LANES];                                                                     \
            for (; done < LANES; done++) {                                                         \
                lanes[done] = term((Wide)values[done]);                                            \
            }                                                                                      \
            for (; done + LANES <= count; done += LANES) {                                         \
                VECTORISE                                                                          \
                for (int lane = 0; lane < LANES; lane++) {                                         \
                    lanes[lane] = combine(lanes[lane], term((Wide)values[done + lane]));           \
                }                                                                                  \
            }                                                                                      \
            for (int half = LANES / 2; half > 0; half /= 2) {                                      \
                for (int lane = 0; lane < half; lane++) {                                          \
                    lanes[lane] = combine(lanes[lane], lanes[lane + half]);                        \
                }                                                                                  \
            }                                                                                      \
            result = combine(result, lanes[0]);                                                    \
        }                                                                                          \
        for (; done < count; done++) {                                                             \
            result = combine(result, term((Wide)values[done]));                                    \
        }                                                                                          \
        total->field = result;                                                                     \
    }                                                                                              \
    static void columns_##name##_##T(Scalar *totals, const void *tile, int count) {                \
        const T *values = tile;                                                                    \
        Wide *results = &totals->field;                                                            \
        VECTORISE                                                                                  \
        for (int item = 0; item < count; item++) {                                                 \
            results[item] = combine(results[item], term((Wide)values[item]));                      \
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
    FOLD_LOOPS(name, float, double, as_double, term, combine)                                      \
    FOLD_LOOPS(name, double, double, as_double, term, combine)                                     \
    FOLD_LOOPS(name, int32_t, int64_t, as_long, term, combine)                                     \
    FOLD_LOOPS(name, int64_t, int64_t, as_long, term, combine)
FOLDS(DEFINE)

#define AFFINE_LOOP(T)                                                                             \
    static void affine_##T(void *results, const void *tile, double shift, double scale,            \
                           double addend, int count) {                                             \
        VECTORISE                                                                                  \
        for (int item = 0; item < count; item++) {                                                 \
            ((T *)results)[item] = (((const T *)tile)[item] - (T)shift) * (T)scale + (T)addend;    \
        }                                                                                          \
    }
AFFINE_LOOP(float)
AFFINE_LOOP(double)

#define EACH_TYPE(prefix)                                                                          \
    { prefix##_float, prefix##_double, prefix##_int32_t, prefix##_int64_t }
#define FOLD_ROW(name, ...) [FOLD_##name] = EACH_TYPE(fold_##name),
#define COLUMNS_ROW(name, ...) [FOLD_##name] = EACH_TYPE(columns_##name),

void FOR_THIS_WIDTH(add_fold_loops)(Loops *table) {
    static const FoldLoop fold[FOLD_LIMIT][COMPUTE_LIMIT] = {FOLDS(FOLD_ROW)};
    static const ColumnLoop columns[FOLD_LIMIT][COMPUTE_LIMIT] = {FOLDS(COLUMNS_ROW)};
    memcpy(table->fold, fold, sizeof fold);
    memcpy(table->fold_columns, columns, sizeof columns);
    table->affine[COMPUTE_FLOAT] = affine_float;
    table->affine[COMPUTE_DOUBLE] = affine_double;
}
