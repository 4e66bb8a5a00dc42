/* Gives each block format the names that the prelude gives a dtype, for reading. A position counts
 * weights. It follows block_math.h. */

#define BLOCK_FORMAT(name, length, bytes)                                                          \
    typedef uchar name##_stored;                                                                   \
    static inline float name##_load(__global const uchar *blocks, long position) {                 \
        return name##_weight(blocks + (ulong)position / (length) * (bytes),                        \
                             (int)(position & ((length)-1)));                                      \
    }

#define BLOCK_FORMATS(EACH_FORMAT)                                                                 \
    EACH_FORMAT(q8_0, 32, 34)                                                                      \
    EACH_FORMAT(q5_0, 32, 22)                                                                      \
    EACH_FORMAT(q4_0, 32, 18)                                                                      \
    EACH_FORMAT(q4_k, 256, 144)                                                                    \
    EACH_FORMAT(q6_k, 256, 210)

BLOCK_FORMATS(BLOCK_FORMAT)
