/* Launches quantise.cl and widen.cl. */
#include "opencl/weights/weights.h"

#include "opencl/runtime/kernels.h"
#include <ndarray/ops/quantization.h>

void source_begin_with_blocks(Text *source, bool uses_double) {
    source_begin(source, uses_double);
    text_append(source, "%s%s", source_block_math, source_weights);
}

static void write_quantising(Text *source, const void *format) {
    source_begin_with_blocks(source, false);
    source_name_dtype(source, "FORMAT", *(const uint8_t *)format);
    text_append(source, "%s%s", source_quantising_math, source_quantise);
}

bool opencl_run_quantise(Driver *driver, const Kernel *kernel) {
    const Operand *output = kernel_output(kernel);
    uint8_t format = (uint8_t)output->dtype;
    Invocation invocation;
    if (!invocation_begin(&invocation, driver, write_quantising, &format, sizeof format)) {
        return false;
    }
    int64_t length = nd_block_length(output->dtype);
    int64_t blocks = shape_size(&output->layout.shape) / length;
    pass_memory(&invocation, kernel->operands[0].buffer->memory);
    pass_long(&invocation, kernel->operands[0].layout.offset);
    pass_memory(&invocation, output->buffer->memory);
    pass_long(&invocation, blocks);
    pass_long(&invocation, length);
    pass_long(&invocation, (int64_t)dtype_size(output->dtype));
    return invocation_launch_items(&invocation, blocks);
}

static void write_widening(Text *source, const void *format) {
    source_begin_with_blocks(source, false);
    source_name_dtype(source, "SOURCE", *(const uint8_t *)format);
    text_append(source, "%s", source_widen);
}

/* Any positions choose the rows. */
static bool widen(Driver *driver, const Operand *source, const Operand *positions,
                  const Operand *target) {
    uint8_t format = (uint8_t)source->dtype;
    Invocation invocation;
    if (!invocation_begin(&invocation, driver, write_widening, &format, sizeof format)) {
        return false;
    }
    pass_operand(&invocation, source);
    pass_memory(&invocation, (positions != NULL ? positions : source)->buffer->memory);
    pass_long(&invocation, positions != NULL ? positions->layout.offset : -1);
    pass_memory(&invocation, target->buffer->memory);
    pass_long(&invocation, target->layout.offset);
    return invocation_launch_items(&invocation, shape_size(&source->layout.shape));
}

bool opencl_run_dequantise(Driver *driver, const Kernel *kernel) {
    const Operand *output = kernel_output(kernel);
    Operand matrix = kernel->operands[0];
    int64_t length = matrix.layout.shape.dims[1];
    matrix.layout = (Layout){ND_SHAPE(1, shape_size(&output->layout.shape) / length, length),
                             {0, length, 1},
                             matrix.layout.offset};
    return widen(driver, &matrix, kernel->input_count > 1 ? &kernel->operands[1] : NULL, output);
}
