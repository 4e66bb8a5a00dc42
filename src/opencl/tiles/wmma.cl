/* The matrix instruction of AMD's RDNA 3 and 4, in waves of 32. In RDNA 3 both halves of a wave
 * hold whole lines, and in RDNA 4 each holds half of their depth. */

#define LANES 32
#define FRAGMENT_ROWS 16
#define FRAGMENT_COLUMNS 16
#define LEFT_WORDS (VARIANT == 3 ? 8 : 4)
#define RIGHT_WORDS LEFT_WORDS
#define LEFT_LINE(lane, word) ((lane) % 16)
#define LEFT_PLACE(lane, word) (VARIANT == 3 ? (word) : (lane) / 16 * 4 + (word))
#define RIGHT_LINE(lane) ((lane) % 16)
#define RIGHT_PLACE LEFT_PLACE
#define SUM_ROW(lane, sum) (VARIANT == 3 ? (sum)*2 + (lane) / 16 : (lane) / 16 * 8 + (sum))
#define SUM_COLUMN(lane, sum) ((lane) % 16)

#ifndef MATRIX_INSTRUCTION
#define MATRIX_INSTRUCTION wmma
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#if CELL_IS_BFLOAT16
#define AS_ELEMENTS as_short
#define BUILTIN __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32
#else
#define AS_ELEMENTS as_half
#define BUILTIN __builtin_amdgcn_wmma_f32_16x16x16_f16_w32
#endif

static inline void wmma(float *sums, const uint *a, const uint *b) {
#if VARIANT == 3
    float8 results = BUILTIN(JOIN(AS_ELEMENTS, 16)(vload8(0, a)),
                             JOIN(AS_ELEMENTS, 16)(vload8(0, b)), vload8(0, sums));
#else
    float8 results = JOIN(BUILTIN, _gfx12)(JOIN(AS_ELEMENTS, 8)(vload4(0, a)),
                                           JOIN(AS_ELEMENTS, 8)(vload4(0, b)), vload8(0, sums));
#endif
    SPREAD_8(sums, 1, results)
}
#endif
