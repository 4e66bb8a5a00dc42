/* A pass of the Fourier transform by decimation in frequency, in place. It is included once for
 * each float type T. Each lane belongs to a transform of its own. */

#define Complex NAMED(Complex)
typedef struct Complex {
    Vector real;
    Vector imaginary;
} Complex;

static inline Complex NAMED(plus)(Complex left, Complex right) {
    return (Complex){left.real + right.real, left.imaginary + right.imaginary};
}

static inline Complex NAMED(minus)(Complex left, Complex right) {
    return (Complex){left.real - right.real, left.imaginary - right.imaginary};
}

/* Times -i. */
static inline Complex NAMED(quarter_turned)(Complex value) {
    return (Complex){value.imaginary, -value.real};
}

static inline Complex NAMED(turned)(Complex value, const T *root) {
    Vector cosine = REPEATED(root[0]);
    Vector sine = REPEATED(root[1]);
    return (Complex){FUSED(value.real, cosine, -(value.imaginary * sine)),
                     FUSED(value.real, sine, value.imaginary * cosine)};
}

static inline void NAMED(transform_four)(Complex *terms) {
    Complex even_sum = NAMED(plus)(terms[0], terms[2]);
    Complex even_gap = NAMED(minus)(terms[0], terms[2]);
    Complex odd_sum = NAMED(plus)(terms[1], terms[3]);
    Complex odd_gap = NAMED(quarter_turned)(NAMED(minus)(terms[1], terms[3]));
    terms[0] = NAMED(plus)(even_sum, odd_sum);
    terms[1] = NAMED(plus)(even_gap, odd_gap);
    terms[2] = NAMED(minus)(even_sum, odd_sum);
    terms[3] = NAMED(minus)(even_gap, odd_gap);
}

/* Terms that lie opposite share their cosines and sines. The roots are `step` numbers apart. */
SPECIALISED void NAMED(transform_odd)(Complex *terms, int radix, const T *roots, int64_t step) {
    Complex sums[LARGEST_RADIX / 2 + 1];
    Complex gaps[LARGEST_RADIX / 2 + 1];
    Complex first = terms[0];
    UNROLL
    for (int term = 1; term <= radix / 2; term++) {
        sums[term] = NAMED(plus)(terms[term], terms[radix - term]);
        gaps[term] = NAMED(quarter_turned)(NAMED(minus)(terms[term], terms[radix - term]));
        terms[0] = NAMED(plus)(terms[0], sums[term]);
    }
    UNROLL
    for (int result = 1; result <= radix / 2; result++) {
        Complex even = first;
        Complex odd = {{0}, {0}};
        UNROLL
        for (int term = 1; term <= radix / 2; term++) {
            const T *root = roots + term * result % radix * step;
            even.real += sums[term].real * root[0];
            even.imaginary += sums[term].imaginary * root[0];
            odd.real += gaps[term].real * root[1];
            odd.imaginary += gaps[term].imaginary * root[1];
        }
        terms[result] = NAMED(minus)(even, odd);
        terms[radix - result] = NAMED(plus)(even, odd);
    }
}

SPECIALISED void NAMED(pass_of)(const FourierPass *pass, int radix) {
    const T *roots = pass->roots;
    int64_t gap = pass->span / radix;
    int64_t step = 2 * pass->root_step;
    Complex *end = (Complex *)pass->numbers + pass->count;
    for (Complex *block = pass->numbers; block < end; block += pass->span) {
        for (int64_t phase = 0; phase < gap; phase++) {
            Complex terms[LARGEST_RADIX];
            UNROLL
            for (int term = 0; term < radix; term++) {
                terms[term] = block[phase + term * gap];
            }
            if (radix == 2) {
                Complex difference = NAMED(minus)(terms[0], terms[1]);
                terms[0] = NAMED(plus)(terms[0], terms[1]);
                terms[1] = difference;
            } else if (radix == 4) {
                NAMED(transform_four)(terms);
            } else {
                NAMED(transform_odd)(terms, radix, roots, gap * step);
            }
            UNROLL
            for (int term = 0; term < radix; term++) {
                block[phase + term * gap] =
                    term > 0 && phase > 0 ? NAMED(turned)(terms[term], roots + term * phase * step)
                                          : terms[term];
            }
        }
    }
}

static void NAMED(fourier_pass)(const FourierPass *pass) {
    switch (pass->radix) {
    case 2:
        NAMED(pass_of)(pass, 2);
        break;
    case 3:
        NAMED(pass_of)(pass, 3);
        break;
    case 4:
        NAMED(pass_of)(pass, 4);
        break;
    case 5:
        NAMED(pass_of)(pass, 5);
        break;
    default:
        NAMED(pass_of)(pass, LARGEST_RADIX);
    }
}

static void NAMED(pick_numbers)(void *results, const void *numbers, const int32_t *places,
                                int64_t count, double scale) {
    for (int64_t result = 0; result < count; result++) {
        Complex number = ((const Complex *)numbers)[places[result]];
        ((Complex *)results)[result] =
            (Complex){number.real * (T)scale, number.imaginary * (T)scale};
    }
}

static void NAMED(untangle)(void *results, const void *numbers, const int32_t *places,
                            const int32_t *mirrors, const void *roots, int64_t count,
                            double scale) {
    T half = (T)(scale / 2);
    for (int64_t result = 0; result < count; result++) {
        Complex own = ((const Complex *)numbers)[places[result]];
        Complex mirror = ((const Complex *)numbers)[mirrors[-result]];
        mirror.imaginary = -mirror.imaginary;
        Complex odd = NAMED(turned)(NAMED(quarter_turned)(NAMED(minus)(own, mirror)),
                                    (const T *)roots + 2 * result);
        Complex sum = NAMED(plus)(NAMED(plus)(own, mirror), odd);
        ((Complex *)results)[result] = (Complex){sum.real * half, sum.imaginary * half};
    }
}
