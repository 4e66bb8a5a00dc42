/* The matrix instruction of AMD's CDNA, in waves of 64. Each quarter of a wave holds a quarter of
 * the depth. */

#define LANES 64
#define FRAGMENT_ROWS 16
#define FRAGMENT_COLUMNS 16
#define LEFT_WORDS 2
#define RIGHT_WORDS 2
#define LEFT_LINE(lane, word) ((lane) % 16)
#define LEFT_PLACE(lane, word) ((lane) / 16 * 2 + (word))
#define RIGHT_LINE(lane) ((lane) % 16)
#define RIGHT_PLACE LEFT_PLACE
#define SUM_ROW(lane, sum) ((lane) / 16 * 4 + (sum))
#define SUM_COLUMN(lane, sum) ((lane) % 16)

#ifndef MATRIX_INSTRUCTION
#define MATRIX_INSTRUCTION mfma
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

static inline void mfma(float *sums, const uint *a, const uint *b) {
    uint2 left = (uint2)(a[0], a[1]);
    uint2 right = (uint2)(b[0], b[1]);
    float4 results = (float4)(sums[0], sums[1], sums[2], sums[3]);
#if CELL_IS_BFLOAT16
    results = __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(as_short4(left), as_short4(right), results,
                                                        0, 0, 0);
#else
    results =
        __builtin_amdgcn_mfma_f32_16x16x16f16(as_half4(left), as_half4(right), results, 0, 0, 0);
#endif
    sums[0] = results.x;
    sums[1] = results.y;
    sums[2] = results.z;
    sums[3] = results.w;
}
#endif
