/* NVIDIA's tensor cores, through inline PTX. Turing has only half the depth, and so takes two
 * instructions. For tf32, a word is one element, and otherwise it is two. */

#define LANES 32
#define FRAGMENT_ROWS 16
#define FRAGMENT_COLUMNS 8
#define LEFT_WORDS 4
#define RIGHT_WORDS 2
#define LEFT_LINE(lane, word) ((lane) / 4 + (word) % 2 * 8)
#define LEFT_PLACE(lane, word) ((lane) % 4 + (word) / 2 * 4)
#define RIGHT_LINE(lane) ((lane) / 4)
#define RIGHT_PLACE(lane, word) ((lane) % 4 + (word)*4)
#define SUM_ROW(lane, sum) ((lane) / 4 + (sum) / 2 * 8)
#define SUM_COLUMN(lane, sum) ((lane) % 4 * 2 + (sum) % 2)

#ifndef MATRIX_INSTRUCTION
#define MATRIX_INSTRUCTION mma_sync
#define FOUR_SUMS "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])

#if CELL_BYTES == 4
#define FORM "m16n8k8.row.col.f32.tf32.tf32.f32"
static inline uint operand(uint bits) {
    uint rounded;
    __asm__("cvt.rna.tf32.f32 %0, %1;" : "=r"(rounded) : "f"(as_float(bits)));
    return rounded;
}
#else
#define operand(bits) (bits)
#if CELL_IS_BFLOAT16
#define FORM "m16n8k16.row.col.f32.bf16.bf16.f32"
#else
#define FORM "m16n8k16.row.col.f32.f16.f16.f32"
#endif
#endif

static inline void mma_sync(float *sums, const uint *a, const uint *b) {
#if VARIANT == 8
    UNROLLED(part, 2) {
        __asm__ volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
                         "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                         : FOUR_SUMS
                         : "r"(a[2 * part]), "r"(a[2 * part + 1]), "r"(b[part]));
    }
#else
    __asm__ volatile("mma.sync.aligned." FORM " "
                     "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                     : FOUR_SUMS
                     : "r"(operand(a[0])), "r"(operand(a[1])), "r"(operand(a[2])),
                       "r"(operand(a[3])), "r"(operand(b[0])), "r"(operand(b[1])));
#endif
}
#endif
