/* A kernel's arguments, and its launch. */
#include "opencl/runtime/invocation.h"

#include <string.h>

bool invocation_begin(Invocation *invocation, Driver *driver, SourceWriter write, const void *key,
                      size_t key_size) {
    BuiltKernel *built = compile_kernel(driver, write, key, key_size);
    if (built == NULL) {
        return false;
    }
    *invocation = (Invocation){
        .driver = driver,
        .kernel = built->kernel,
        .built = built,
        .group_size = driver->is_serial ? 1 : built->group_size,
        .plain_group_size = built->group_size,
    };
    return true;
}

void pass_bytes(Invocation *invocation, const void *bytes, size_t size) {
    if (invocation->status == CL_SUCCESS) {
        invocation->status =
            clSetKernelArg(invocation->kernel, invocation->argument_count++, size, bytes);
    }
}

void pass_long(Invocation *invocation, int64_t value) {
    pass_bytes(invocation, &value, sizeof value);
}

void pass_memory(Invocation *invocation, cl_mem memory) {
    pass_bytes(invocation, &memory, sizeof(cl_mem));
}

void pass_layout(Invocation *invocation, const Layout *layout) {
    /* The prelude's Layout. */
    struct {
        cl_long ndim;
        cl_long offset;
        cl_long dims[ND_MAX_AXES];
        cl_long strides[ND_MAX_AXES];
    } packed = {layout->shape.ndim, layout->offset, {0}, {0}};
    memcpy(packed.dims, layout->shape.dims, sizeof packed.dims);
    memcpy(packed.strides, layout->strides, sizeof packed.strides);
    pass_bytes(invocation, &packed, sizeof packed);
}

void pass_operand(Invocation *invocation, const Operand *operand) {
    pass_memory(invocation, operand->buffer->memory);
    pass_layout(invocation, &operand->layout);
}

void pass_all_operands(Invocation *invocation, const Kernel *kernel) {
    for (int item = 0; item < kernel->input_count + kernel->output_count; item++) {
        pass_operand(invocation, &kernel->operands[item]);
    }
}

bool invocation_launch_range(Invocation *invocation, int dimensions, const size_t *global_size,
                             const size_t *local_size) {
    Driver *driver = invocation->driver;
    invocation->argument_count = 0;
    if (!driver_check(driver, invocation->status, "clSetKernelArg")) {
        return false;
    }
    driver->device.launches++;
    cl_int status = clEnqueueNDRangeKernel(driver->queue, invocation->kernel, (cl_uint)dimensions,
                                           NULL, global_size, local_size, 0, NULL, NULL);
    return progress_note_command(driver, status, "launching a kernel");
}

/* The local size is always given and never varies: PoCL compiles again for each new one. */
static bool launch(Invocation *invocation, int64_t groups, size_t local_size) {
    size_t global_size = (size_t)groups * local_size;
    return invocation_launch_range(invocation, 1, &global_size, &local_size);
}

bool invocation_launch(Invocation *invocation, int64_t groups) {
    return launch(invocation, groups, (size_t)invocation->group_size);
}

bool invocation_launch_paced(Invocation *invocation, int64_t groups, int64_t terms) {
    Driver *driver = invocation->driver;
    int64_t units = driver->limits.compute_units;
    int64_t at_once =
        max_int64(progress_launch_budget(driver) / max_int64(terms, 1) / units, 1) * units;
    cl_uint last_argument = invocation->argument_count;
    bool queued = true;
    for (int64_t first = 0; first < groups && queued; first += at_once) {
        int64_t count = min_int64(at_once, groups - first);
        invocation->argument_count = last_argument;
        pass_long(invocation, first);
        queued = invocation_launch(invocation, count) && progress_note_work(driver, count * terms);
    }
    return queued;
}

bool invocation_launch_items(Invocation *invocation, int64_t items) {
    int size = invocation->plain_group_size;
    return launch(invocation, divide_up(items, size), (size_t)size);
}
