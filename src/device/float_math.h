/* Float helpers of the instructions. This text is compiled both as C and as OpenCL C, once for each
 * float type, with T as that type and NAMED adding its name: hence no include guard. */

/* Never takes exp of a positive number, so both tails keep their precision. */
static inline T NAMED(logistic)(T x) {
    T decay = exp(-fabs(x));
#ifdef __OPENCL_VERSION__
    return NAMED(quotient)(x >= 0 ? 1 : decay, 1 + decay);
#else
    return (x >= 0 ? 1 : decay) / (1 + decay);
#endif
}

/* Some drivers stop one step short of 1, which would leave a saturated unit with a gradient. */
static inline T NAMED(saturating_tanh)(T x) {
#ifdef __OPENCL_VERSION__
    return fabs(x) > 20 ? sign(x) : tanh(x);
#else
    return tanh(x);
#endif
}

/* As in Python, the remainder has the divisor's sign. As in MXNet, a divisor of 0 gives 0. */
static inline T NAMED(modulo)(T x, T divisor) {
    T rest = divisor == 0 ? 0 : fmod(x, divisor);
    return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

/* Python's a // b. The floor of a rounded quotient could be one too large, as that of 1 / 0.1 is.
 */
static inline T NAMED(floor_quotient)(T x, T divisor) {
    T rest = divisor == 0 ? 0 : fmod(x, divisor);
    T whole = round((x - rest) / divisor);
    return rest != 0 && (rest < 0) != (divisor < 0) ? whole - 1 : whole;
}

/* A product in which a factor of 0 wins over an infinity or a NaN. */
static inline T NAMED(absorb)(T factor, T product) {
    return ((factor == 0) & (product != product)) ? 0 : product;
}
