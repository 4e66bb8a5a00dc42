/* From float32 to a block format, and back. */
#include "cpu/runtime/kernels.h"

#include "cpu/runtime/parallel.h"
#include "cpu/runtime/walk.h"
#include "device/pool.h"
#include "device/quantising_math.h"
#include <ndarray/ops/quantization.h>

enum {
    WORK_PER_WEIGHT = 16 /* of the search for a scale */
};

static void quantise_blocks(const void *job, int64_t first, int64_t end) {
    static void (*const quantise[FORMAT_LIMIT])(uint8_t *, const float *) = {
        [ND_Q8_0] = q8_0_quantise, [ND_Q5_0] = q5_0_quantise, [ND_Q4_0] = q4_0_quantise,
        [ND_Q4_K] = q4_k_quantise, [ND_Q6_K] = q6_k_quantise,
    };
    const Kernel *kernel = job;
    const Operand *output = kernel_output(kernel);
    const float *weights = operand_elements(&kernel->operands[0]);
    int64_t length = nd_block_length(output->dtype);
    for (int64_t block = first; block < end; block++) {
        uint8_t *bytes = output->buffer->memory;
        quantise[output->dtype](bytes + dtype_bytes(output->dtype, block * length),
                                weights + block * length);
    }
}

bool cpu_run_quantise(const Kernel *kernel) {
    const Operand *output = kernel_output(kernel);
    int64_t weights = shape_size(&output->layout.shape);
    parallel_for(weights / nd_block_length(output->dtype), weights * WORK_PER_WEIGHT,
                 quantise_blocks, kernel);
    return true;
}

static void dequantise_rows(const void *job, int64_t first, int64_t end) {
    const Kernel *kernel = job;
    const Operand *matrix = &kernel->operands[0];
    const int64_t *positions =
        kernel->input_count > 1 ? operand_elements(&kernel->operands[1]) : NULL;
    float *results = operand_elements(kernel_output(kernel));
    int64_t length = matrix->layout.shape.dims[1];
    for (int64_t row = first; row < end; row++) {
        int64_t source = positions != NULL ? positions[row] : row;
        loops.widen[matrix->dtype](results + row * length, matrix->buffer->memory,
                                   matrix->layout.offset + source * length, length);
    }
}

bool cpu_run_dequantise(const Kernel *kernel) {
    int64_t weights = shape_size(&kernel_output(kernel)->layout.shape);
    parallel_for(weights / kernel->operands[0].layout.shape.dims[1], weights, dequantise_rows,
                 kernel);
    return true;
}
