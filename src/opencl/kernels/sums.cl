/* Sums of the type Term. Where IS_COMPENSATED, a sum keeps what rounding has taken from it in a
 * second number, and so has nearly twice the digits. That stands in for the CPU's double totals,
 * since many devices have no doubles, or slow ones. */

typedef ADDEND(value) Term;

/* Knuth's two-sum, for scalars or vectors. Once `high` is infinite, `low` is NaN. */
#define ADD_EXACTLY(Type, high, low, term)                                                         \
    {                                                                                              \
        Type added = (term);                                                                       \
        Type next = (high) + added;                                                                \
        Type taken = next - (high);                                                                \
        (low) += ((high) - (next - taken)) + (added - taken);                                      \
        (high) = next;                                                                             \
    }

/* It tests the sum, since LLVM turns a test of `low` into a masked load that can take 100 ns. */
#define SETTLED(high, low) (isnan((high) + (low)) ? (high) : (high) + (low))

#if IS_COMPENSATED

#if ADDEND_IS_DOUBLE
#define SMALLEST_NORMAL DBL_MIN
#else
#define SMALLEST_NORMAL FLT_MIN
#endif

typedef struct Sum {
    Term high;
    Term low;
} Sum;

static inline Sum sum_of_pair(Term high, Term low) {
    Sum sum;
    sum.high = high;
    sum.low = low;
    return sum;
}

static inline Sum sum_of(Term term) {
    return sum_of_pair(term, 0);
}

static inline Sum multiply_exactly(Term left, Term right) {
    Term product = left * right;
    return sum_of_pair(product, fma(left, right, -product));
}

static inline Term sum_value(Sum sum) {
    return SETTLED(sum.high, sum.low);
}

/* Moves all that it can into the high part, lest the low one drift in its turn. */
static inline Sum sum_carry(Sum sum) {
    Term high = sum_value(sum);
    return sum_of_pair(high, sum.low - (high - sum.high));
}

/* For a run of a few hundred terms. */
static inline Sum sum_extend(Sum sum, Term term) {
    ADD_EXACTLY(Term, sum.high, sum.low, term)
    return sum;
}

/* The same, where the terms are sums. */
static inline Sum sum_merge(Sum left, Sum right) {
    left.low += right.low;
    return sum_extend(left, right.high);
}

/* The step from a first guess makes up for a device's inexact division too. */
static inline Term sum_mean(Sum sum, long count) {
    sum = sum_carry(sum);
    Term divisor = count;
    Term guess = sum.high / divisor;
    Term rest = fma(-guess, divisor, sum.high) + sum.low - guess * (Term)(count - (long)divisor);
    Term step = rest / divisor;
    return SETTLED(guess, step);
}

#else

typedef Term Sum;
#define sum_of(term) (Sum)(term)
#define sum_value(sum) (sum)
#define sum_carry(sum) (sum)
#define sum_extend(sum, term) ((sum) + (term))
#define sum_merge(left, right) ((left) + (right))

#endif

static inline Sum sum_add(Sum left, Sum right) {
    return sum_carry(sum_merge(left, right));
}

/* For a run of any length, in which this term has this number. */
static inline Sum sum_add_nth(Sum sum, Term term, long number) {
    sum = sum_extend(sum, term);
    if ((number & 255) == 255) {
        sum = sum_carry(sum);
    }
    return sum;
}
