/* The folds that never round, for fold.cl: extremes, and the sums and products of integers. */

#if INPUT_IS_FLOAT
typedef INPUT(value) Total;
#define LOWEST (-INFINITY)
#define HIGHEST INFINITY
#else
typedef long Total;
#define LOWEST LONG_MIN
#define HIGHEST LONG_MAX
#endif

#if defined(RESULT_POSITION)
#define PARTIAL_FIELDS(FIELD) FIELD(Total, value) FIELD(long, position)
#else
#define PARTIAL_FIELDS(FIELD) FIELD(Total, value)
#endif

#define MEMBER(Type, name) Type name;
typedef struct Partial {
    PARTIAL_FIELDS(MEMBER)
} Partial;

static inline Partial make_partial(Total value, long position) {
    Partial partial;
#if defined(FOLD_SUM_ABS)
    partial.value = value < 0 ? -value : value;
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

#define no_terms() make_partial(IDENTITY, LONG_MAX)
#define extend(total, value, position) combine(total, make_partial(value, position))
#define merge combine

static inline bool is_in_range(Partial total) {
    return true;
}

static inline OUTPUT(value) finish(Partial total, long divisor) {
#if defined(RESULT_POSITION)
    return total.position;
#elif defined(RESULT_MEAN)
    return total.value / max(divisor, 1L);
#else
    return total.value;
#endif
}
