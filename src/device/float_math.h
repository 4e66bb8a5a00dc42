/* Float helpers of the instructions. This text is compiled both as C and as OpenCL C, once for each
 * float type, with T as that type and NAMED adding its name: hence no include guard. */

/* Never takes exp of a positive number, so both tails keep their precision. */
static inline T NAMED(logistic)(T x) {
    T decay = exp(-fabs(x));
    return (x >= 0 ? 1 : decay) / (1 + decay);
}
