/* The functions without their macros, as C++ and foreign-function callers use them. */
#include <ndarray.h>

int main(void) {
    ND_SCOPE;
    NDShape shape = {2, {2, 3}};
    NDReduceOptions options = {ND_DEFAULTS(NDReduceOptions)};
    options.axis = 1;
    NDArray *sums = (nd_sum)((nd_ones)(shape, NULL), &options);
    return (nd_asscalar)((nd_max)(sums, NULL), NULL) == 3 ? 0 : 1;
}
