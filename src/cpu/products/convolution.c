/* Choosing a convolution's method, and applying its epilogue. */
#include "cpu/runtime/kernels.h"

#include "base/half.h"
#include "cpu/products/convolution.h"
#include "cpu/runtime/parallel.h"
#include "cpu/runtime/walk.h"
#include <float.h>

static bool run_any_method(const Kernel *kernel) {
    if (winograd_suits(kernel)) {
        bool is_finite = true;
        if (!winograd_run(kernel, &is_finite)) {
            return false;
        }
        if (is_finite) {
            return true;
        }
    }
    if (!(depthwise_suits(kernel) ? depthwise_run(kernel, NULL) : direct_run(kernel))) {
        return false;
    }
    padding_repair(kernel);
    return true;
}

static void end_planes(const void *argument, int64_t first, int64_t end) {
    const Ending *ending = argument;
    ending_apply(ending, (Range){first, end}, (Range){0, ending->pixels});
}

/* Otherwise the padding may need a repair, which must come before the epilogue. */
static bool has_finite_weights(const Kernel *kernel) {
    const Operand *weights = convolution_operand(kernel, ROLE_WEIGHTS);
    return !loops.exceeds[ND_FLOAT32](operand_elements(weights), shape_size(&weights->layout.shape),
                                      float_to_bits(FLT_MAX));
}

static bool run_with_epilogue(const Kernel *joined) {
    Operand operands[] = {joined->operands[0], joined->operands[1], *kernel_output(joined)};
    Kernel kernel = *joined;
    kernel.input_count = 2;
    kernel.operands = operands;
    Ending ending = ending_of(joined);
    if (pointwise_suits(&kernel)) {
        return pointwise_run(&kernel, &ending);
    }
    if (depthwise_suits(&kernel) && has_finite_weights(&kernel)) {
        return depthwise_run(&kernel, &ending);
    }
    if (!run_any_method(&kernel)) {
        return false;
    }
    int64_t count = shape_size(&kernel_output(joined)->layout.shape);
    parallel_for(count / ending.pixels, count, end_planes, &ending);
    return true;
}

bool cpu_run_convolution(const Kernel *kernel) {
    if (kernel->convolution.epilogue.input_count > 0) {
        return run_with_epilogue(kernel);
    }
    return pointwise_suits(kernel) ? pointwise_run(kernel, NULL) : run_any_method(kernel);
}
