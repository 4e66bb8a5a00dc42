/* Launches screen.cl for several inputs at a time. */
#include "opencl/runtime/invocation.h"
#include "opencl/runtime/kernels.h"

enum {
    INPUTS_AT_ONCE = 8,
    BLOCK = 8192
};

static void write_source(Text *source, const void *key) {
    static const char *const words[] = {[2] = "ushort", [4] = "uint", [8] = "ulong"};
    source_begin(source, false);
    text_append(source, "#define WORD %s\n#define BLOCK %d\n%s", words[*(const uint8_t *)key],
                BLOCK, source_screen);
}

static int end_of_batch(const Kernel *kernel, int first) {
    int end = first + 1;
    while (end < kernel->input_count && end < first + INPUTS_AT_ONCE &&
           kernel->operands[end].dtype == kernel->operands[first].dtype) {
        end++;
    }
    return end;
}

static bool launch_batch(Driver *driver, const Kernel *kernel, int first, int end) {
    uint8_t size = (uint8_t)nd_dtype_size(kernel->operands[first].dtype);
    Invocation invocation;
    if (!invocation_begin(&invocation, driver, write_source, &size, sizeof size)) {
        return false;
    }
    int64_t blocks = 0;
    for (int place = first; place < first + INPUTS_AT_ONCE; place++) {
        int input = place < end ? place : first;
        const Operand *operand = &kernel->operands[input];
        int64_t count = place < end ? shape_size(&operand->layout.shape) : 0;
        pass_memory(&invocation, operand->buffer->memory);
        pass_long(&invocation, operand->layout.offset);
        pass_long(&invocation, count);
        pass_long(&invocation, (int64_t)kernel->screen.bounds[input].bits);
        blocks += (count + BLOCK - 1) / BLOCK;
    }
    pass_long(&invocation, first);
    pass_memory(&invocation, driver->status.word);
    return invocation_launch(&invocation, blocks);
}

bool opencl_run_screen(Driver *driver, const Kernel *kernel) {
    for (int first = 0; first < kernel->input_count; first = end_of_batch(kernel, first)) {
        if (!launch_batch(driver, kernel, first, end_of_batch(kernel, first))) {
            return false;
        }
    }
    return true;
}
