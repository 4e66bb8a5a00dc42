/* What a reduction does with its terms. It runs in passes: where an output's terms are cut into
 * parts, their results go to scratch memory as the terms of the next pass. Parts are short enough
 * to keep long float sums accurate. */

#if INPUT_IS_FLOAT
typedef INPUT(value) Total;
#define LOWEST (-INFINITY)
#define HIGHEST INFINITY
#else
typedef long Total;
#define LOWEST LONG_MIN
#define HIGHEST LONG_MAX
#endif

typedef struct Partial {
    Total value;
#if defined(RESULT_POSITION)
    long position;
#endif
} Partial;

static inline Partial make_partial(Total value, long position) {
    Partial partial;
#if defined(FOLD_SUM_ABS)
    partial.value = value < 0 ? -value : value;
#elif defined(FOLD_SUM_SQUARES)
    partial.value = value * value;
#else
    partial.value = value;
#endif
#if defined(RESULT_POSITION)
    partial.position = position;
#endif
    return partial;
}

#if defined(FOLD_MAX) || defined(FOLD_MIN)
#if defined(FOLD_MAX)
#define IDENTITY LOWEST
#define ORDER >
#else
#define IDENTITY HIGHEST
#define ORDER <
#endif

static inline bool beats(Total rival, Total best) {
    return rival ORDER best || (IS_NAN(rival) && !IS_NAN(best));
}

static inline Partial combine(Partial left, Partial right) {
#if defined(RESULT_POSITION)
    if (!beats(left.value, right.value) && right.position < left.position) {
        return right;
    }
#endif
    return beats(right.value, left.value) ? right : left;
}
#elif defined(FOLD_PRODUCT)
#define IDENTITY 1

static inline Partial combine(Partial left, Partial right) {
    left.value *= right.value;
    return left;
}
#else
#define IDENTITY 0

static inline Partial combine(Partial left, Partial right) {
    left.value += right.value;
    return left;
}
#endif

static inline OUTPUT(value) finish(Partial total, long full_length) {
#if defined(RESULT_POSITION)
    return total.position;
#elif defined(RESULT_ROOT)
    return sqrt(total.value);
#elif defined(RESULT_MEAN)
    return total.value / (Total)(INPUT_IS_FLOAT ? full_length : max(full_length, 1L));
#else
    return total.value;
#endif
}

/* `source` and `target` are places in scratch memory; -1 means the input and the output. */
#define PASS_PARAMETERS                                                                            \
    Layout kept, Layout reduced, __global OUTPUT(stored) * output, long output_offset,             \
        __global Partial *scratch, long source, long target, long outputs, long length,            \
        long full_length, long parts, long part_length, long by_columns

#define DELIVER(total, number, part)                                                               \
    if (target < 0) {                                                                              \
        OUTPUT(store)(output, output_offset + (number), finish(total, full_length));               \
    } else {                                                                                       \
        scratch[target + (number)*parts + (part)] = (total);                                       \
    }
