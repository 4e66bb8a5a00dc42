/* Sums and products of floats, for fold.cl. A total has the digits of sums.cl and an exponent of
 * its own, so that only the final result can overflow or underflow. Most runs of terms need no
 * exponent, and are summed without. */

typedef Term Total;

#if INPUT_IS_DOUBLE
#define RANGE 0x1p900
#else
#define RANGE 0x1p80F
#endif

/* Far past where any result is 0 or infinite, and short of where an int overflows. */
#define LARGEST_SHIFT (1 << 29)

/* It stands for (high + low) * 2^shift. */
#define PARTIAL_FIELDS(FIELD) FIELD(Total, high) FIELD(Total, low) FIELD(int, shift)

typedef struct Partial {
    Total high;
    Total low;
    int shift;
} Partial;

static inline Partial scaled(Sum digits, int shift) {
    Partial partial;
    partial.high = digits.high;
    partial.low = digits.low;
    partial.shift = shift;
    return partial;
}

static inline Sum digits_of(Partial partial) {
    return sum_of_pair(partial.high, partial.low);
}

static inline Partial make_partial(Total value, long position) {
    int shift;
    Total fraction = frexp(value, &shift);
    shift = isfinite(value) ? shift : 0;
#if defined(FOLD_SUM_SQUARES)
    return scaled(multiply_exactly(fraction, fraction), 2 * shift);
#elif defined(FOLD_SUM_ABS)
    return scaled(sum_of(fabs(fraction)), shift);
#else
    return scaled(sum_of(fraction), shift);
#endif
}

#if defined(FOLD_PRODUCT)

static inline Partial no_terms(void) {
    return scaled(sum_of(1), 0);
}

/* Fractions lie between a half and 1, so one doubling brings their product back there. */
static inline Partial combine(Partial left, Partial right) {
    Sum product = multiply_exactly(left.high, right.high);
    product.low += left.high * right.low + left.low * right.high;
    Total plain = product.high;
    product = sum_carry(product);
    product.high = copysign(product.high, plain); /* adding loses the sign of a zero */
    int doublings = fabs(product.high) < 0.5F ? 1 : 0;
    Total factor = 1 + doublings;
    return scaled(sum_of_pair(product.high * factor, product.low * factor),
                  clamp(left.shift + right.shift - doublings, -LARGEST_SHIFT, LARGEST_SHIFT));
}

#define extend(total, value, position) combine(total, make_partial(value, position))
#define merge combine

static inline bool is_in_range(Partial total) {
    return true;
}

#else

static inline Partial no_terms(void) {
    return scaled(sum_of(0), 0);
}

static inline Sum digits_at(Partial partial, int shift) {
    return sum_of_pair(ldexp(partial.high, partial.shift - shift),
                       ldexp(partial.low, partial.shift - shift));
}

static inline Partial combine(Partial left, Partial right) {
    if (left.shift == right.shift) {
        return scaled(sum_add(digits_of(left), digits_of(right)), left.shift);
    }
    bool left_leads = right.high == 0 || (left.high != 0 && left.shift > right.shift);
    int shift = left_leads ? left.shift : right.shift;
    return scaled(sum_add(digits_at(left, shift), digits_at(right, shift)), shift);
}

/* A square that underflows must not pass for that of a zero. */
static inline Partial extend(Partial total, Total value, long position) {
#if defined(FOLD_SUM_SQUARES)
    Total square = value * value;
    value = ((square < SMALLEST_NORMAL) & (value != 0)) ? SMALLEST_NORMAL : square;
#elif defined(FOLD_SUM_ABS)
    value = fabs(value);
#endif
    return scaled(sum_extend(digits_of(total), value), total.shift);
}

static inline Partial merge(Partial left, Partial right) {
    return scaled(sum_merge(digits_of(left), digits_of(right)), left.shift);
}

static inline bool is_in_range(Partial total) {
#if defined(FOLD_SUM_SQUARES)
    return total.high == 0 || (total.high * RANGE > 1 && total.high < RANGE);
#else
    return fabs(total.high) < RANGE && fabs(total.low) < RANGE;
#endif
}

#endif

static inline OUTPUT(value) finish(Partial total, long divisor) {
    Sum digits = digits_of(total);
#if defined(RESULT_ROOT)
    Total guess = sqrt(sum_value(digits));
    Total step = 0.5F * (fma(-guess, guess, digits.high) + digits.low) / guess;
    Total value = SETTLED(guess, step);
    total.shift /= 2;
#elif defined(RESULT_ROOT_MEAN)
    Total mean = sum_mean(digits, divisor);
    Total guess = sqrt(mean);
    Total step = 0.5F * fma(-guess, guess, mean) / guess;
    Total value = SETTLED(guess, step);
    total.shift /= 2;
#elif defined(RESULT_MEAN)
    Total value = sum_mean(digits, divisor);
#elif defined(FOLD_PRODUCT)
    Total value = digits.high;
#else
    Total value = sum_value(digits);
#endif
    return total.shift == 0 ? value : ldexp(value, clamp(total.shift, -4096, 4096));
}
