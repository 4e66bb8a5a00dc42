/* The vendors' matrix instructions, through local memory. Each lane puts the elements of its
 * registers where the vendor's manual says that they belong, and takes its results from the whole
 * matrices. UNIT is a MatrixUnit. This text takes the place of the real instruction. */

#define EACH(item, count) _Pragma("nounroll") for (int item = 0; item < (count); item++)

#define PER_WORD (4 / CELL_BYTES)
#define DEPTH (8 * PER_WORD)
#define COPIES (UNIT == 3 ? 2 : 1) /* each half of an RDNA 3 wave has the whole of both */

#if CELL_BYTES == 4
typedef uint Element;
#define VALUE_OF(bits) as_float((bits) + 0x1000 & 0xFFFFE000)
#elif CELL_IS_BFLOAT16
typedef ushort Element;
#define VALUE_OF widen_bfloat16
#else
typedef ushort Element;
#define VALUE_OF widen_float16
#endif

typedef struct Warp {
    Element a[COPIES][FRAGMENT_ROWS][DEPTH];
    Element b[COPIES][DEPTH][FRAGMENT_COLUMNS];
} Warp;

#define INSTRUCTION_SPACE Warp warps[ITEMS / LANES];
#define MATRIX_INSTRUCTION(sums, a, b) emulate(&tiles->warps[get_local_id(0) / LANES], sums, a, b)
#define ELEMENT(words, number) (Element)((words)[(number) / PER_WORD] >> (number) % PER_WORD * 16)

static void deposit(__local Warp *warp, int lane, const uint *a, const uint *b) {
#if UNIT == 1 || UNIT == 2
    int g = lane / 4;
    int t = lane % 4;
    EACH(item, 4 * PER_WORD) {
        int r = item / PER_WORD;
        int k = PER_WORD == 2 ? 2 * t + 8 * (r / 2) + item % 2 : t + 4 * (r / 2);
        warp->a[0][g + 8 * (r % 2)][k] = ELEMENT(a, item);
    }
    EACH(item, 2 * PER_WORD) {
        int r = item / PER_WORD;
        warp->b[0][PER_WORD == 2 ? 2 * t + 8 * r + item % 2 : t + 4 * r][g] = ELEMENT(b, item);
    }
#elif UNIT == 3
    EACH(k, 16) {
        warp->a[lane / 16][lane % 16][k] = ELEMENT(a, k);
        warp->b[lane / 16][k][lane % 16] = ELEMENT(b, k);
    }
#elif UNIT == 4
    EACH(item, 8) {
        int k = item / 4 * 8 + lane / 16 * 4 + item % 4;
        warp->a[0][lane % 16][k] = ELEMENT(a, item);
        warp->b[0][k][lane % 16] = ELEMENT(b, item);
    }
#elif UNIT == 5 || UNIT == 6
    EACH(item, 4) {
        warp->a[0][lane % 16][4 * (lane / 16) + item] = ELEMENT(a, item);
        warp->b[0][4 * (lane / 16) + item][lane % 16] = ELEMENT(b, item);
    }
#else
    EACH(row, 8) {
        EACH(item, 16 / LANES) {
            warp->a[0][row][lane * (16 / LANES) + item] = ELEMENT(a, 2 * row + item);
        }
    }
    EACH(k, 16) {
        warp->b[0][k][lane] = ELEMENT(b, k);
    }
#endif
}

/* The row and the column of a lane's result. */
static int2 place_of(int lane, int result) {
#if UNIT == 1 || UNIT == 2
    return (int2)(lane / 4 + 8 * (result / 2), 2 * (lane % 4) + result % 2);
#elif UNIT == 3
    return (int2)(2 * result + lane / 16, lane % 16);
#elif UNIT == 4
    return (int2)(8 * (lane / 16) + result, lane % 16);
#elif UNIT == 5 || UNIT == 6
    return (int2)(4 * (lane / 16) + result, lane % 16);
#else
    return (int2)(result, lane);
#endif
}

static void emulate(__local Warp *warp, float *sums, const uint *a, const uint *b) {
    int lane = get_local_id(0) % LANES;
    int copy = lane / 16 % COPIES;
    barrier(CLK_LOCAL_MEM_FENCE);
    deposit(warp, lane, a, b);
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH(result, FRAGMENT_ROWS * FRAGMENT_COLUMNS / LANES) {
        int2 place = place_of(lane, result);
        float sum = sums[result];
        EACH(k, DEPTH) {
            sum += VALUE_OF(warp->a[copy][place.x][k]) * VALUE_OF(warp->b[copy][k][place.y]);
        }
        sums[result] = sum;
    }
}
