/* Chooses the vector width, and drives loops over a whole matrix. */
#include "cpu/runtime/loops.h"

#include "base/settings.h"

Loops loops;

#define ADD_LOOP_SET(name, bits) add_##name##_loops_##bits(&loops);
#define USE_LOOP_SETS(bits)                                                                        \
    do {                                                                                           \
        loops.vector_bits = (bits);                                                                \
        LOOP_SETS(ADD_LOOP_SET, bits)                                                              \
    } while (0)

void loops_choose(void) {
    USE_LOOP_SETS(128);
#ifdef HAS_WIDE_VECTORS
    __builtin_cpu_init();
    bool has_256 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    bool has_512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                   __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
    if (has_512 && settings()->vector_bits >= 512) {
        USE_LOOP_SETS(512);
    } else if (has_256 && settings()->vector_bits >= 256) {
        USE_LOOP_SETS(256);
    }
#endif
}

Matrix matrix_widened(const Matrix *matrix, int64_t rows, int64_t columns, float *space) {
    bool by_rows = matrix->column_stride == 1 && (matrix->row_stride != 1 || columns >= rows);
    int64_t length = by_rows ? columns : rows;
    int64_t stride = by_rows ? matrix->row_stride : matrix->column_stride;
    for (int64_t run = 0; run < (by_rows ? rows : columns); run++) {
        loops.widen[matrix->narrow](space + run * length, matrix->elements,
                                    matrix->first_weight + run * stride, length);
    }
    return by_rows ? (Matrix){space, length, 1} : (Matrix){space, 1, length};
}
