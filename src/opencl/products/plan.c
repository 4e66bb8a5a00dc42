/* From a product of matrices to its plan. */
#include "opencl/products/plan.h"

#include "opencl/runtime/kernels.h"

PlannedFactor plan_matrices(const Operand *operand, int line_axis) {
    const Layout *layout = &operand->layout;
    int depth_axis = 3 - line_axis;
    bool along_depth = layout->shape.dims[depth_axis] > 1 ? layout->strides[depth_axis] == 1
                                                          : layout->strides[line_axis] != 1;
    int fast = along_depth ? depth_axis : line_axis;
    Factor factor = {
        .offset = (uint32_t)layout->offset,
        .batch_stride = (uint32_t)layout->strides[0],
        .fast = plain_axis(layout->shape.dims[fast], 1),
        .slow = plain_axis(layout->shape.dims[3 - fast], layout->strides[3 - fast]),
        .height = 1,
        .width = 1,
    };
    return (PlannedFactor){
        operand->buffer->memory, {(uint8_t)operand->dtype, false, along_depth}, factor};
}

static bool check_reach(const Driver *driver, const Kernel *kernel) {
    for (int item = 0; item <= kernel->input_count; item++) {
        int64_t end = layout_range(&kernel->operands[item].layout).end;
        if (end > INT32_MAX) {
            return FAIL(ND_ERROR_DEVICE,
                        "a matrix reaches element %lld of its array, but products on %s reach at "
                        "most %d",
                        (long long)end, driver->device.name, INT32_MAX);
        }
    }
    return true;
}

static Addend plan_addend(const Operand *addend, const Operand *output) {
    const Layout *layout = &addend->layout;
    if (addend->buffer == output->buffer && layout_equal(layout, &output->layout)) {
        return (Addend){ADDS_RESULTS};
    }
    return (Addend){ADDS_OPERAND, (uint32_t)layout->offset, (uint32_t)layout->strides[0],
                    (uint32_t)layout->strides[1], (uint32_t)layout->strides[2]};
}

bool opencl_run_gemm(Driver *driver, const Kernel *kernel) {
    if (product_suits_reduction(kernel)) {
        return opencl_multiply_by_reduction(driver, kernel);
    }
    const Operand *operands = kernel->operands;
    const Operand *output = kernel_output(kernel);
    const int64_t *dims = output->layout.shape.dims;
    Plan plan = {
        .left = plan_matrices(&operands[0], 1),
        .right = plan_matrices(&operands[1], 2),
        .addends = operands[2].buffer->memory, /* the output's, if there is none */
        .addend = kernel->input_count > 2 ? plan_addend(&operands[2], output) : (Addend){0},
        .output = output->buffer->memory,
        .results = {(uint32_t)output->layout.offset, (uint32_t)(dims[1] * dims[2]),
                    (uint32_t)dims[1], (uint32_t)dims[2], plain_axis(dims[2], 1)},
        .dtype = output->dtype,
        .batch = dims[0],
        .is_dense = true,
    };
    return check_reach(driver, kernel) && plan_run(driver, &plan);
}
