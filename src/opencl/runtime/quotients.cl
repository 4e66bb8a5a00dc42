/* Division and square roots whose exact results come out exact. OpenCL lets a float32 quotient be
 * 2.5 ulp off, and a root 3, unless the device offers to round them. Where it does not, a step of
 * Newton's method corrects them. That works on the fractions, so that its residual cannot
 * underflow.
 */

#if ROUNDS_DIVISION
static inline float quotient_float(float dividend, float divisor) {
    return dividend / divisor;
}

static inline float root_float(float square) {
    return sqrt(square);
}
#else
static inline bool is_ordinary(float value) {
    return isfinite(value) && value != 0;
}

static inline float quotient_float(float dividend, float divisor) {
    int upper;
    int lower;
    float top = frexp(dividend, &upper);
    float bottom = frexp(divisor, &lower);
    float guess = top / bottom;
    float better = guess + fma(-guess, bottom, top) / bottom;
    return is_ordinary(dividend) && is_ordinary(divisor) ? ldexp(better, upper - lower)
                                                         : dividend / divisor;
}

static inline float root_float(float square) {
    int exponent;
    float fraction = frexp(square, &exponent);
    fraction *= (exponent & 1) != 0 ? 2 : 1;
    float guess = sqrt(fraction);
    float better = guess + 0.5F * fma(-guess, guess, fraction) / guess;
    return is_ordinary(square) ? ldexp(better, exponent >> 1) : sqrt(square);
}
#endif

#if USES_DOUBLE
static inline double quotient_double(double dividend, double divisor) {
    return dividend / divisor;
}

static inline double root_double(double square) {
    return sqrt(square);
}
#endif
