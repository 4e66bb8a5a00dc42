/* The rotary embedding. Threads share out the rows. */
#include "cpu/runtime/kernels.h"

#include "cpu/runtime/parallel.h"
#include "cpu/runtime/walk.h"
#include "device/pool.h"
#include <string.h>

static int64_t row_length(const Operand *operand) {
    return operand->layout.shape.dims[operand->layout.shape.ndim - 1];
}

static void rotate_rows(const void *job, int64_t first, int64_t end) {
    const Kernel *kernel = job;
    int64_t features = row_length(&kernel->operands[0]);
    int64_t pairs = row_length(&kernel->operands[1]);
    Layout starts[3];
    for (int item = 0; item < 3; item++) {
        starts[item] = kernel->operands[item].layout;
        starts[item].shape.ndim--;
    }
    for (int64_t row = first; row < end; row++) {
        const float *operands[3];
        for (int item = 0; item < 3; item++) {
            const float *memory = kernel->operands[item].buffer->memory;
            operands[item] = memory + layout_position(&starts[item], row);
        }
        float *results = (float *)operand_elements(kernel_output(kernel)) + row * features;
        loops.rotate(results, operands, pairs, &kernel->rotate);
        memcpy(results + 2 * pairs, operands[0] + 2 * pairs,
               (size_t)(features - 2 * pairs) * sizeof(float));
    }
}

bool cpu_run_rotate(const Kernel *kernel) {
    int64_t size = shape_size(&kernel->operands[0].layout.shape);
    parallel_for(size / row_length(&kernel->operands[0]), size, rotate_rows, kernel);
    return true;
}
