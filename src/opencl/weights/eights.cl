/* NAME_load8 reads eight neighbouring elements of a dtype at once. For a block format, the first
 * one's position is a multiple of 8, and the results have the bits that NAME_load gives. */

#if SERIAL
/* Some CPU drivers' vload8 reads in pieces. */
#define EIGHT(Type)                                                                                \
    typedef Type##8 __attribute__((aligned(1))) Loose_##Type;                                      \
    static inline Type##8 eight_##Type(__global const Type *memory, uint position) {               \
        return *(__global const Loose_##Type *)(memory + position);                                \
    }
#else
/* A GPU has wide loads only for aligned addresses. */
#define EIGHT(Type)                                                                                \
    static inline Type##8 eight_##Type(__global const Type *memory, uint position) {               \
        return position % 8 == 0 ? ((__global const Type##8 *)memory)[position / 8]                \
                                 : vload8(0, memory + position);                                   \
    }
#endif

EIGHT(float)
EIGHT(ushort)
#define float32_load8 eight_float

#if USES_DOUBLE
EIGHT(double)
#define float64_load8 eight_double
#endif

static inline float8 float16_load8(__global const ushort *memory, uint position) {
    ushort8 bits = eight_ushort(memory, position);
    return vload_half8(0, (const half *)&bits);
}

static inline float8 bfloat16_load8(__global const ushort *memory, uint position) {
    return as_float8(convert_uint8(eight_ushort(memory, position)) << 16);
}

/* Every part of a block starts at an even address. */
static inline uchar8 bytes_at(__global const uchar *bytes) {
#if SERIAL
    typedef uchar8 __attribute__((aligned(1))) Loose;
    return *(__global const Loose *)bytes;
#else
    return as_uchar8(vload4(0, (__global const ushort *)bytes));
#endif
}

static inline int8 bits_at(__global const uchar *bytes, int shift, int mask) {
    return convert_int8(bytes_at(bytes)) >> shift & mask;
}

static inline float8 q8_0_weights(__global const uchar *block, uint item) {
    return half_at(block) * convert_float8(as_char8(bytes_at(block + 2 + item)));
}

static inline float8 q4_0_weights(__global const uchar *block, uint item) {
    return half_at(block) * convert_float8(bits_at(block + 2 + item % 16, item / 16 * 4, 15) - 8);
}

static inline float8 q5_0_weights(__global const uchar *block, uint item) {
    int8 low = bits_at(block + Q5_0_CODES + item % 16, item / 16 * 4, 15);
    int8 top = (int8)block[2 + item / 8] >> (int8)(0, 1, 2, 3, 4, 5, 6, 7) & 1;
    return half_at(block) * convert_float8((low | top << 4) - 16);
}

static inline float8 q4_k_weights(__global const uchar *block, uint item) {
    int group = item / 32;
    int8 codes = bits_at(block + Q4_K_CODES + group / 2 * 32 + item % 32, group % 2 * 4, 15);
    return half_at(block) * (float)q4_k_factor(block, group, 0) * convert_float8(codes) -
           half_at(block + 2) * (float)q4_k_factor(block, group, 1);
}

static inline float8 q6_k_weights(__global const uchar *block, uint item) {
    int8 low = bits_at(block + item / 128 * 64 + item % 64, item % 128 / 64 * 4, 15);
    int8 top = bits_at(block + Q6_K_TOPS + item / 128 * 32 + item % 32, item % 128 / 32 * 2, 3);
    return half_at(block + Q6_K_SCALE) * (float)(char)block[Q6_K_SCALES + item / 16] *
           convert_float8((low | top << 4) - 32);
}

#define BLOCK_EIGHTS(name, length, bytes)                                                          \
    static inline float8 name##_load8(__global const uchar *blocks, uint position) {               \
        return name##_weights(blocks + position / (length) * (bytes), position % (length));        \
    }

BLOCK_FORMATS(BLOCK_EIGHTS)
