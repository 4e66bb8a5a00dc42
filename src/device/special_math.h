/* Special functions and rejection samplers. Like float_math.h, this text is compiled both as C and
 * as OpenCL C, once for each float type. REAL makes a literal of that type. */

#ifndef LOG_OF_NORMAL
#define LOG_OF_NORMAL log /* of a number that is positive, finite and not subnormal */
#endif

/* The polynomials of Giles, "Approximating the erfinv function" (2010), good for float32. */
static inline T NAMED(rough_erfinv)(T x) {
    const T central[] = {REAL(2.81022636e-08),  REAL(3.43273939e-07), REAL(-3.5233877e-06),
                         REAL(-4.39150654e-06), REAL(0.00021858087),  REAL(-0.00125372503),
                         REAL(-0.00417768164),  REAL(0.246640727),    REAL(1.50140941)};
    const T tail[] = {REAL(-0.000200214257), REAL(0.000100950558), REAL(0.00134934322),
                      REAL(-0.00367342844),  REAL(0.00573950773),  REAL(-0.0076224613),
                      REAL(0.00943887047),   REAL(1.00167406),     REAL(2.83297682)};
    T depth = -LOG_OF_NORMAL((1 - x) * (1 + x));
    /* Beyond float32, from erfc(y) ~ exp(-y * y) / (y sqrt(pi)). */
    if (sizeof(T) > 4 && depth > 17) {
        return copysign(sqrt(depth - log(depth) / 2 + REAL(0.12)), x);
    }
    T near = 0;
    T far = 0;
    for (int term = 0; term < 9; term++) {
        near = near * (depth - REAL(2.5)) + central[term];
        far = far * (sqrt(fabs(depth)) - 3) + tail[term];
    }
    return (depth < 5 ? near : far) * x;
}

/* float64 takes two of Halley's steps from there. */
static inline T NAMED(inverse_erf)(T x) {
    T size = fabs(x);
    T root = NAMED(rough_erfinv)(size);
    for (int step = 0; step < (sizeof(T) > 4 ? 2 : 0); step++) {
        T excess = size < REAL(0.5) ? erf(root) - size : (1 - size) - erfc(root);
        root -= excess / (REAL(1.1283791670955126) * exp(-root * root) + root * excess);
    }
    return size < 1 ? copysign(root, x) : size == 1 ? x * INFINITY : (T)NAN;
}

/* Hurwitz's zeta(order + 1, x) for x > 0, by Euler and Maclaurin's formula. At order 0, where that
 * diverges, it is minus the digamma function. */
static inline T NAMED(zeta_sum)(int order, T x) {
    const T bernoulli[] = {1 / REAL(12.0),       -1 / REAL(720.0),
                           1 / REAL(30240.0),    -1 / REAL(1209600.0),
                           1 / REAL(47900160.0), -691 / REAL(1307674368000.0)};
    T power = (T)(order + 1);
    T sum = 0;
    for (int shift = 0; shift < 15 + order; shift++) {
        sum += order == 0 ? 1 / x : pow(x, -power);
        x += 1;
    }
    T term = pow(x, -power);
    sum += (order == 0 ? -log(x) : term * x / (T)order) + term / 2;
    term *= power / x;
    for (int item = 0; item < 6; item++) {
        sum += bernoulli[item] * term;
        term *= (power + 1) * (power + 2) / (x * x);
        power += 2;
    }
    return sum;
}

/* The derivative of this order of the digamma function. Below 0, the reflection formula's periodic
 * part is taken at the fraction of x, which spares the derivatives of a cotangent. */
static inline T NAMED(polygamma)(T x, T given_order) {
    int order = (int)given_order;
    T scale = -1;
    for (int factor = 1; factor <= order; factor++) {
        scale *= (T)-factor;
    }
    if (x > 0) {
        return scale * NAMED(zeta_sum)(order, x);
    }
    T fraction = x - floor(x);
    T mirrored = NAMED(zeta_sum)(order, 1 - x) - NAMED(zeta_sum)(order, 1 - fraction);
    return scale * (NAMED(zeta_sum)(order, fraction) + (order % 2 == 0 ? mirrored : -mirrored));
}

/* The samplers need an unknown number of draws, so each element has a stream of its own. Its key
 * comes as two random whole numbers, since an instruction's arguments share one type. */
static inline T NAMED(open_uniform)(T key_high, T key_low, int counter) {
    int64_t key = (int64_t)((uint64_t)key_high << 32 ^ (uint64_t)key_low);
    int bits = sizeof(T) > 4 ? 52 : 23;
    return ((T)random_bits(key, counter, bits) + REAL(0.5)) / (T)((int64_t)1 << bits);
}

/* Marsaglia and Tsang, "A simple method for generating gamma variables" (2000). */
static inline T NAMED(gamma_sample)(T key_high, T key_low, T alpha) {
    T centre = (alpha < 1 ? alpha + 1 : alpha) - 1 / REAL(3.0);
    T boost = alpha < 1 ? pow(NAMED(open_uniform)(key_high, key_low, 0), 1 / alpha) : 1;
    for (int counter = 1; counter < 200; counter += 2) {
        T unit = NAMED(open_uniform)(key_high, key_low, counter);
        T normal = REAL(1.4142135623730951) * NAMED(rough_erfinv)(2 * unit - 1);
        T shift = normal / sqrt(9 * centre);
        T growth = shift * (3 + shift * (3 + shift));
        T bound = normal * normal / 2 + centre * (log1p(growth) - growth);
        if (shift > -1 && log(NAMED(open_uniform)(key_high, key_low, counter + 1)) < bound) {
            return centre * (1 + shift) * (1 + shift) * (1 + shift) * boost;
        }
    }
    return centre * boost;
}

/* With Stirling's series, arranged so that large terms do not cancel. */
static inline T NAMED(log_poisson)(T count, T mean) {
    if (count == 0) {
        return -mean;
    }
    T deviance = count * log1p((count - mean) / mean) - (count - mean);
    T correction = (1 / REAL(12.0) - 1 / (360 * count * count)) / count;
    return -deviance - log(REAL(6.283185307179586) * count) / 2 - correction;
}

/* Hormann's transformed rejection (1993), which needs a mean of at least 10. */
static inline T NAMED(large_poisson_sample)(T key_high, T key_low, T mean) {
    T b = REAL(0.931) + REAL(2.53) * sqrt(mean);
    T a = REAL(-0.059) + REAL(0.02483) * b;
    T envelope = REAL(1.1239) + REAL(1.1328) / (b - REAL(3.4));
    for (int counter = 0; counter < 200; counter += 2) {
        T centred = NAMED(open_uniform)(key_high, key_low, counter) - REAL(0.5);
        T height = NAMED(open_uniform)(key_high, key_low, counter + 1);
        T margin = REAL(0.5) - fabs(centred);
        T count = floor((2 * a / margin + b) * centred + mean + REAL(0.43));
        if (count >= 0 && log(height * envelope / (a / (margin * margin) + b)) <=
                              NAMED(log_poisson)(count, mean)) {
            return count;
        }
    }
    return floor(mean);
}

/* A small mean counts the arrivals of a Poisson process. */
static inline T NAMED(poisson_sample)(T key_high, T key_low, T mean) {
    if (mean >= 10) {
        return NAMED(large_poisson_sample)(key_high, key_low, mean);
    }
    T limit = exp(-mean);
    T product = NAMED(open_uniform)(key_high, key_low, 0);
    int count = 0;
    while (product > limit) {
        product *= NAMED(open_uniform)(key_high, key_low, ++count);
    }
    return (T)count;
}
