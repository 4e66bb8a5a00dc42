/* A product of few rows and columns but a long depth, as a reduction. Tiles would be nearly all
 * padding. */
#include "opencl/runtime/kernels.h"

enum {
    MOST_OUTPUTS = 16, /* of one matrix */
    SHORTEST_DEPTH = 8192,
};

bool product_suits_reduction(const Kernel *kernel) {
    const NDShape *output = &kernel_output(kernel)->layout.shape;
    return kernel->input_count == 2 && !product_is_narrow(kernel) &&
           output->dims[1] * output->dims[2] <= MOST_OUTPUTS &&
           kernel->operands[0].layout.shape.dims[2] >= SHORTEST_DEPTH;
}

bool opencl_multiply_by_reduction(Driver *driver, const Kernel *kernel) {
    const Operand *output = kernel_output(kernel);
    const Layout *a = &kernel->operands[0].layout;
    const Layout *b = &kernel->operands[1].layout;
    NDShape terms =
        ND_SHAPE(a->shape.dims[0], a->shape.dims[1], b->shape.dims[2], a->shape.dims[2]);
    Operand operands[] = {kernel->operands[0], kernel->operands[1], *output};
    operands[0].layout = (Layout){.shape = terms,
                                  .offset = a->offset,
                                  .strides = {a->strides[0], a->strides[1], 0, a->strides[2]}};
    operands[1].layout = (Layout){.shape = terms,
                                  .offset = b->offset,
                                  .strides = {b->strides[0], 0, b->strides[2], b->strides[1]}};
    Kernel sum = {KERNEL_REDUCE, 2, 1, operands};
    sum.reduce = (ReduceKernel){FOLD_SUM, REDUCE_VALUE, 1U << 3, .shape = terms};
    Register left = program_load(&sum.program, 0, output->dtype);
    Register right = program_load(&sum.program, 1, output->dtype);
    sum.program.results[0] = (uint8_t)APPLY(&sum.program, OP_MULTIPLY, left, right);
    return opencl_run_reduce(driver, &sum);
}
