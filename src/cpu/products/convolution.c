/* Choosing a convolution's method. */
#include "cpu/runtime/kernels.h"

#include "cpu/products/convolution.h"

bool cpu_run_convolution(const Kernel *kernel) {
    if (winograd_suits(kernel)) {
        bool is_finite = true;
        if (!winograd_run(kernel, &is_finite)) {
            return false;
        }
        if (is_finite) {
            return true;
        }
    }
    if (!(depthwise_suits(kernel) ? depthwise_run(kernel) : direct_run(kernel))) {
        return false;
    }
    padding_repair(kernel);
    return true;
}
