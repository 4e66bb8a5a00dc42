/* cl_intel_subgroup_matrix_multiply_accumulate, in the device's smallest sub-groups. A lane holds a
 * whole column of the right fragment, and its share of the depth of each of the left one's rows. */

#define LANES VARIANT
#define FRAGMENT_ROWS 8
#define FRAGMENT_COLUMNS LANES
#define LEFT_WORDS 8
#define RIGHT_WORDS 8
#define RIGHT_LINE(lane) (lane)
#define RIGHT_PLACE(lane, word) (word)
#define SUM_ROW(lane, sum) (sum)
#define SUM_COLUMN(lane, sum) (lane)

#if LANES == 8
#define LEFT_LINE(lane, word) (word)
#define LEFT_PLACE(lane, word) (lane)
#else
#define LEFT_WORD(cells, lane, word, depths) (cells)[CELL_AT(word, lane, depths)]
#endif

#ifndef MATRIX_INSTRUCTION
#define MATRIX_INSTRUCTION matrix_mad
#define WARP_ATTRIBUTE __attribute__((intel_reqd_sub_group_size(LANES)))

static inline void matrix_mad(float *sums, const uint *a, const uint *b) {
#if LANES == 8
    int8 left = as_int8(vload8(0, a));
#else
    short8 left = as_short8(convert_ushort8(vload8(0, a)));
#endif
    int8 right = as_int8(vload8(0, b));
#if CELL_IS_BFLOAT16
    float8 results = intel_sub_group_bf16_bf16_matrix_mad_k16(left, right, vload8(0, sums));
#else
    float8 results = intel_sub_group_f16_f16_matrix_mad_k16(left, right, vload8(0, sums));
#endif
    SPREAD_8(sums, 1, results)
}
#endif
