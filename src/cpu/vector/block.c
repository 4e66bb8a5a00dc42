/* Loops over two axes at once, for rows that are too short to repay a call each. */
#include "cpu/vector/lanes.h"

#include <string.h>

#define ZIP_LOW(a, b) __builtin_shufflevector(a, b, 0, 4, 1, 5)
#define ZIP_HIGH(a, b) __builtin_shufflevector(a, b, 2, 6, 3, 7)

#define SQUARE_OF_FOUR(T)                                                                          \
    typedef T Line_##T __attribute__((vector_size(4 * sizeof(T)), aligned(4), may_alias));         \
    static inline void square_##T##_4(T *to, int64_t to_stride, const T *from,                     \
                                      int64_t from_stride) {                                       \
        Line_##T first = *(const Line_##T *)from;                                                  \
        Line_##T second = *(const Line_##T *)(from + from_stride);                                 \
        Line_##T third = *(const Line_##T *)(from + 2 * from_stride);                              \
        Line_##T fourth = *(const Line_##T *)(from + 3 * from_stride);                             \
        Line_##T low[] = {ZIP_LOW(first, third), ZIP_LOW(second, fourth)};                         \
        Line_##T high[] = {ZIP_HIGH(first, third), ZIP_HIGH(second, fourth)};                      \
        *(Line_##T *)to = ZIP_LOW(low[0], low[1]);                                                 \
        *(Line_##T *)(to + to_stride) = ZIP_HIGH(low[0], low[1]);                                  \
        *(Line_##T *)(to + 2 * to_stride) = ZIP_LOW(high[0], high[1]);                             \
        *(Line_##T *)(to + 3 * to_stride) = ZIP_HIGH(high[0], high[1]);                            \
    }

SQUARE_OF_FOUR(float)
SQUARE_OF_FOUR(double)

/* Squares cover as much as they can, and `edge` takes what is left to the right and below. A band
 * of rows fills whole cache lines of the target. */
#define TRANSPOSE_LOOP(name, T, side, edge)                                                        \
    static void name(void *target, int64_t to_stride, const void *source, int64_t from_stride,     \
                     int64_t rows, int64_t columns) {                                              \
        T *to = target;                                                                            \
        const T *from = source;                                                                    \
        const int64_t band = 64 / sizeof(T);                                                       \
        int64_t whole_rows = rows / (side) * (side);                                               \
        int64_t whole_columns = columns / (side) * (side);                                         \
        for (int64_t first = 0; first < whole_rows; first += band) {                               \
            int64_t end = min_int64(first + band, whole_rows);                                     \
            for (int64_t column = 0; column < whole_columns; column += (side)) {                   \
                for (int64_t row = first; row < end; row += (side)) {                              \
                    square_##T##_##side(to + column * to_stride + row, to_stride,                  \
                                        from + row * from_stride + column, from_stride);           \
                }                                                                                  \
            }                                                                                      \
        }                                                                                          \
        if (whole_columns < columns) {                                                             \
            edge(to + whole_columns * to_stride, to_stride, from + whole_columns, from_stride,     \
                 whole_rows, columns - whole_columns);                                             \
        }                                                                                          \
        if (whole_rows < rows) {                                                                   \
            edge(to + whole_rows, to_stride, from + whole_rows * from_stride, from_stride,         \
                 rows - whole_rows, columns);                                                      \
        }                                                                                          \
    }

#define ONE_BY_ONE(T)                                                                              \
    static inline void one_by_one_##T(T *to, int64_t to_stride, const T *from,                     \
                                      int64_t from_stride, int64_t rows, int64_t columns) {        \
        for (int64_t row = 0; row < rows; row++) {                                                 \
            for (int64_t column = 0; column < columns; column++) {                                 \
                to[column * to_stride + row] = from[row * from_stride + column];                   \
            }                                                                                      \
        }                                                                                          \
    }

ONE_BY_ONE(float)
ONE_BY_ONE(double)
TRANSPOSE_LOOP(transpose_double, double, 4, one_by_one_double)

#if VECTOR_BITS > 128 && defined(__FMA__)
/* The loads put rows n and n + 4 side by side, so no shuffle has to cross a vector's halves. */
static inline void square_float_8(float *to, int64_t to_stride, const float *from,
                                  int64_t from_stride) {
    UNROLL for (int half = 0; half < 2; half++, from += 4, to += 4 * to_stride) {
        __m256 lines[4];
        UNROLL for (int row = 0; row < 4; row++) {
            lines[row] =
                _mm256_loadu2_m128(from + (row + 4) * from_stride, from + row * from_stride);
        }
        __m256 low[] = {_mm256_unpacklo_ps(lines[0], lines[2]),
                        _mm256_unpacklo_ps(lines[1], lines[3])};
        __m256 high[] = {_mm256_unpackhi_ps(lines[0], lines[2]),
                         _mm256_unpackhi_ps(lines[1], lines[3])};
        _mm256_storeu_ps(to, _mm256_unpacklo_ps(low[0], low[1]));
        _mm256_storeu_ps(to + to_stride, _mm256_unpackhi_ps(low[0], low[1]));
        _mm256_storeu_ps(to + 2 * to_stride, _mm256_unpacklo_ps(high[0], high[1]));
        _mm256_storeu_ps(to + 3 * to_stride, _mm256_unpackhi_ps(high[0], high[1]));
    }
}

TRANSPOSE_LOOP(transpose_edge, float, 4, one_by_one_float)
TRANSPOSE_LOOP(transpose_float, float, 8, transpose_edge)
#else
TRANSPOSE_LOOP(transpose_float, float, 4, one_by_one_float)
#endif

/* In moves of a constant size, of which the last overlaps the one before. With a step of 0, each
 * move repeats the row's one element. */
#define COPY_IN_MOVES(T, bytes, step)                                                              \
    for (int64_t row = 0; row < rows; row++, to += to_stride, from += from_stride) {               \
        typedef T Move __attribute__((vector_size(bytes), aligned(4), may_alias));                 \
        const int64_t width = (bytes) / sizeof(T);                                                 \
        Move last = *from - (Move){0};                                                             \
        if ((step) != 0) {                                                                         \
            last = *(const Move *)(from + columns - width);                                        \
        }                                                                                          \
        for (int64_t column = 0; column < columns - width; column += width) {                      \
            memcpy(to + column, (step) == 0 ? (const void *)&last : from + column, bytes);         \
        }                                                                                          \
        *(Move *)(to + columns - width) = last;                                                    \
    }

#define EACH_ELEMENT(statement, to_step, from_step)                                                \
    for (int64_t row = 0; row < rows; row++, to += to_stride, from += from_stride) {               \
        VECTORISE                                                                                  \
        for (int64_t column = 0; column < columns; column++) {                                     \
            to[column * (to_step)] statement from[column * (from_step)];                           \
        }                                                                                          \
    }

#define OPEN_BLOCKS(T)                                                                             \
    T *to = target->elements;                                                                      \
    const T *from = source->elements;                                                              \
    const int64_t to_stride = target->row_stride;                                                  \
    const int64_t from_stride = source->row_stride;                                                \
    const int64_t to_step = target->column_stride;                                                 \
    const int64_t from_step = source->column_stride

#define COPY_LOOP(T)                                                                               \
    static void copy_##T(const Matrix *target, const Matrix *source, int64_t rows,                 \
                         int64_t columns) {                                                        \
        OPEN_BLOCKS(T);                                                                            \
        int64_t bytes = to_step == 1 ? columns * (int64_t)sizeof(T) : 0;                           \
        if (from_step == 1 && bytes >= VECTOR_BITS / 8) {                                          \
            COPY_IN_MOVES(T, VECTOR_BITS / 8, 1)                                                   \
        } else if (from_step == 0 && bytes >= VECTOR_BITS / 8) {                                   \
            COPY_IN_MOVES(T, VECTOR_BITS / 8, 0)                                                   \
        } else if (from_step == 1 && bytes >= 16) {                                                \
            COPY_IN_MOVES(T, 16, 1)                                                                \
        } else if (from_step == 0 && bytes >= 16) {                                                \
            COPY_IN_MOVES(T, 16, 0)                                                                \
        } else if (from_step == 2 && to_step == 1) {                                               \
            EACH_ELEMENT(=, 1, 2)                                                                  \
        } else {                                                                                   \
            EACH_ELEMENT(=, to_step, from_step)                                                    \
        }                                                                                          \
    }

#define ADD_LOOP(T)                                                                                \
    static void add_##T(const Matrix *target, const Matrix *source, int64_t rows,                  \
                        int64_t columns) {                                                         \
        OPEN_BLOCKS(T);                                                                            \
        if (from_step == 1 && to_step == 1) {                                                      \
            EACH_ELEMENT(+=, 1, 1)                                                                 \
        } else {                                                                                   \
            EACH_ELEMENT(+=, to_step, from_step)                                                   \
        }                                                                                          \
    }

COPY_LOOP(uint32_t)
COPY_LOOP(uint64_t)
ADD_LOOP(float)
ADD_LOOP(double)

void FOR_THIS_WIDTH(add_block_loops)(Loops *table) {
    for (Compute compute = 0; compute < COMPUTE_LIMIT; compute++) {
        bool is_wide = compute_size(compute) == sizeof(double);
        /* Integers pass through float registers unchanged. */
        table->transpose[compute] = is_wide ? transpose_double : transpose_float;
        table->copy_block[compute] = is_wide ? copy_uint64_t : copy_uint32_t;
    }
    table->add_block[COMPUTE_FLOAT] = add_float;
    table->add_block[COMPUTE_DOUBLE] = add_double;
}
