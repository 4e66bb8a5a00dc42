/* Starts every kernel. For each dtype NAME it defines NAME_stored (the type in memory), NAME_value
 * (the compute type), NAME_load, NAME_store and NAME_round. None needs an extension but float64. */

/* Fusing two operators must not change a bit of their result. */
#pragma OPENCL FP_CONTRACT OFF

#define PASTE(left, right) left##right
#define JOIN(left, right) PASTE(left, right)

#define int32_t int
#define uint32_t uint
#define int64_t long
#define uint64_t ulong

/* Not every driver's saturating conversion turns NaN into 0, as the standard asks. */
#define SATURATE(type, value) (isnan(value) ? 0 : convert_##type##_sat(value))

/* Mesa 22 forgets the sign of an int that a cast has widened, when it compares that with a
 * constant. */
#define WIDEN(value) upsample((int)(value) >> 31, (uint)(value))

#define DTYPE(name, Stored, Value, widen, narrow)                                                  \
    typedef Stored name##_stored;                                                                  \
    typedef Value name##_value;                                                                    \
    static inline Value name##_load(__global const Stored *memory, long position) {                \
        return widen(memory[position]);                                                            \
    }                                                                                              \
    static inline void name##_store(__global Stored *memory, long position, Value value) {         \
        memory[position] = (Stored)narrow(value);                                                  \
    }                                                                                              \
    static inline Value name##_round(Value value) {                                                \
        return widen((Stored)narrow(value));                                                       \
    }

static inline float widen_float16(ushort bits) {
    return vload_half(0, (const half *)&bits);
}

static inline ushort narrow_float16(float value) {
    ushort bits;
    vstore_half_rte(value, 0, (half *)&bits);
    return bits;
}

static inline float widen_bfloat16(ushort bits) {
    return as_float((uint)bits << 16);
}

/* To nearest, ties to even. Rounding would carry some NaNs into infinity. */
static inline ushort narrow_bfloat16(float value) {
    uint bits = as_uint(value);
    return (isnan(value) ? bits | 0x400000U : bits + 0x7FFFU + ((bits >> 16) & 1U)) >> 16;
}

#define SAME(value) (value)
#define NONZERO(value) ((value) != 0)

DTYPE(float32, float, float, SAME, SAME)
DTYPE(float16, ushort, float, widen_float16, narrow_float16)
DTYPE(bfloat16, ushort, float, widen_bfloat16, narrow_bfloat16)
DTYPE(int8, char, int, SAME, SAME)
DTYPE(uint8, uchar, int, SAME, SAME)
DTYPE(int32, int, int, SAME, SAME)
DTYPE(int64, long, long, SAME, SAME)
DTYPE(bool, uchar, int, NONZERO, NONZERO)

#if USES_DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
DTYPE(float64, double, double, SAME, SAME)
#endif

typedef struct Layout {
    long ndim;
    long offset;
    long dims[8];
    long strides[8];
} Layout;

/* The position of the element with this row-major number. With a fixed count of turns, a GPU keeps
 * the layout in registers; with any other, Mesa 22 crashes as it compiles. */
static inline long layout_position(const Layout *layout, long element) {
    long position = layout->offset;
    for (int axis = SERIAL ? layout->ndim - 1 : 7; axis > 0; axis--) {
        if (axis < layout->ndim) {
            position += element % layout->dims[axis] * layout->strides[axis];
            element /= layout->dims[axis];
        }
    }
    return position + element * layout->strides[0];
}

/* Where a row along the middle axis of (outer, length, inner) starts. */
static inline long row_start(const Layout *layout, long row) {
    return layout->offset + row / layout->dims[2] * layout->strides[0] +
           row % layout->dims[2] * layout->strides[2];
}

/* A work-item's coordinates in (outer, length, inner). Past the last element, `outer` is too large.
 */
typedef struct Cell {
    long outer;
    long middle;
    long inner;
} Cell;

static inline Cell find_cell(const Layout *layout) {
    long element = get_global_id(0);
    long row = element / layout->dims[2];
    Cell cell;
    cell.outer = row / layout->dims[1];
    cell.middle = row - cell.outer * layout->dims[1];
    cell.inner = element - row * layout->dims[2];
    return cell;
}

/* The position of another element of the cell's row. */
static inline long cell_position(const Layout *layout, Cell cell, long middle) {
    return layout->offset + cell.outer * layout->strides[0] + middle * layout->strides[1] +
           cell.inner * layout->strides[2];
}

/* For any dtype. Written out, it would draw a warning for integers. */
#define IS_NAN(value) ((value) != (value))

#define IS_INT(Type) (sizeof(Type) == sizeof(int) ? (Type)0.5F == 0 : false)

/* For any dtype: the factor makes a float of an integer, for which trunc is not defined. */
#define IS_WHOLE(value) ((value)-trunc((value)*1.0F) == 0)

/* An index of any dtype. A float that is not a whole number becomes one that is out of range. */
#define AS_INDEX(Type, value)                                                                      \
    (IS_INT(Type)      ? WIDEN(value)                                                              \
     : (Type)0.5F == 0 ? (long)(value)                                                             \
     : IS_WHOLE(value) ? clamp(convert_long_sat(value), -(1L << 62), 1L << 62)                     \
                       : LONG_MIN)

/* Tells the host of the first element whose index is out of range. */
static inline void report_bad_index(__global int *status, long element) {
    atomic_min(status, (int)min(element, (long)INT_MAX - 1));
}

#if SERIAL
/* Eight neighbours at any address. Some drivers' vload8 reads them in pieces. */
typedef float8 __attribute__((aligned(4))) float32_eight;
#if USES_DOUBLE
typedef double8 __attribute__((aligned(8))) float64_eight;
#endif
#endif
