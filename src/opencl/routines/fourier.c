/* Launches the passes of fourier.cl, which go to and fro between the output and scratch memory. */
#include "opencl/runtime/invocation.h"
#include "opencl/runtime/kernels.h"
#include "opencl/runtime/scratch.h"

typedef struct PassKey {
    uint8_t radix;
    bool is_double;
} PassKey;

typedef struct Place {
    cl_mem memory;
    int64_t offset;
} Place;

static void write_source(Text *source, const void *argument) {
    const PassKey *key = argument;
    const char *type = key->is_double ? "double" : "float";
    source_begin(source, key->is_double);
    text_append(source, "#define T %s\n#define T2 %s2\n#define RADIX %d\n%s", type, type,
                key->radix, source_fourier);
}

static void pass_number(Invocation *invocation, NDDType dtype, double number) {
    Scalar scalar = scalar_from_double(dtype, number);
    pass_bytes(invocation, &scalar, dtype_size(dtype));
}

static bool launch_pass(Driver *driver, const Kernel *kernel, Place from, Place to, int64_t span) {
    NDDType dtype = kernel->operands[0].dtype;
    const int64_t *dims = kernel->operands[0].layout.shape.dims;
    PassKey key = {(uint8_t)fourier_radix(dims[1] / span), dtype == ND_FLOAT64};
    Invocation invocation;
    if (!invocation_begin(&invocation, driver, write_source, &key, sizeof key)) {
        return false;
    }
    pass_memory(&invocation, from.memory);
    pass_long(&invocation, from.offset);
    pass_memory(&invocation, to.memory);
    pass_long(&invocation, to.offset);
    pass_long(&invocation, dims[0]);
    pass_long(&invocation, dims[1]);
    pass_long(&invocation, span);
    pass_number(&invocation, dtype, kernel->fourier.is_inverse ? 1 : -1);
    pass_number(&invocation, dtype, span == 1 ? kernel->fourier.scale : 1);
    return invocation_launch_items(&invocation, dims[0] * dims[1] / key.radix) &&
           progress_note_work(driver, dims[0] * dims[1] * TERMS_PER_ELEMENT);
}

bool opencl_run_fourier(Driver *driver, const Kernel *kernel) {
    const Operand *input = &kernel->operands[0];
    const Operand *output = kernel_output(kernel);
    int64_t length = input->layout.shape.dims[1];
    int passes = 0;
    for (int64_t span = 1; span < length; span *= fourier_radix(length / span)) {
        passes++;
    }
    bool queued =
        memory_reserve(driver, dtype_bytes(input->dtype, shape_size(&input->layout.shape)));
    Place places[2] = {{output->buffer->memory, output->layout.offset}, {driver->scratch.memory}};
    Place from = {input->buffer->memory, input->layout.offset};
    for (int64_t span = 1; span < length && queued; span *= fourier_radix(length / span)) {
        passes--;
        queued = launch_pass(driver, kernel, from, places[passes % 2], span);
        from = places[passes % 2];
    }
    return queued;
}
