/* One pass of Stockham's transform, in which a work-item joins RADIX transforms of `span` numbers
 * into one element each of a longer transform. */

/* exp(sign * 2 pi i * numerator / denominator), from an angle of at most half a turn. */
static inline T2 root_of_unity(long numerator, long denominator, T sign) {
    long centred = 2 * numerator > denominator ? numerator - denominator : numerator;
    T half_turns = (T)(2 * centred) / (T)denominator;
    return (T2)(cospi(half_turns), sign * sinpi(half_turns));
}

static inline T2 product(T2 left, T2 right) {
    return (T2)(left.x * right.x - left.y * right.y, left.x * right.y + left.y * right.x);
}

__kernel void run(__global const T *source, long source_offset, __global T *target,
                  long target_offset, long rows, long length, long span, T sign, T scale) {
    long count = length / RADIX;
    long row = get_global_id(0) / count;
    long own = get_global_id(0) % count;
    if (row >= rows) {
        return;
    }
    long phase = own % span;
    T2 terms[RADIX];
    T2 roots[RADIX];
    for (int term = 0; term < RADIX; term++) {
        T2 value = vload2(row * length + own + term * count, source + source_offset);
        terms[term] = product(value, root_of_unity(term * phase, span * RADIX, sign));
        roots[term] = root_of_unity(term, RADIX, sign);
    }
    long first = row * length + (own - phase) * RADIX + phase;
    for (int result = 0; result < RADIX; result++) {
        T2 sum = terms[0];
        for (int term = 1; term < RADIX; term++) {
            sum += product(terms[term], roots[term * result % RADIX]);
        }
        vstore2(sum * scale, first + result * span, target + target_offset);
    }
}
