/* A device's limits, and turning kernels into engine tasks. */
#include "device/device.h"

#include <stddef.h>
#include <string.h>

bool device_check_array(const Device *device, const NDShape *shape, NDDType dtype) {
    if (dtype == ND_FLOAT64 && !device->has_float64) {
        return FAIL(ND_ERROR_DTYPE, "float64 is not supported by %s", device->description);
    }
    size_t bytes = (size_t)shape_size(shape) * nd_dtype_size(dtype);
    return bytes <= device->largest_buffer ||
           FAIL(ND_ERROR_MEMORY, "%s %s takes %zu bytes, but %s allows at most %zu in one array",
                nd_dtype_name(dtype), SHAPE_TEXT(shape), bytes, device->name,
                device->largest_buffer);
}

bool device_fail_memory(const Device *device, size_t bytes) {
    return FAIL(ND_ERROR_MEMORY, "%s is out of memory: %zu more bytes wanted, of %zu in all",
                device->name, bytes, device->memory_size);
}

static bool run_launch(void *payload) {
    Launch *launch = payload;
    const Schedule *schedule = &launch->schedule;
    if (schedule->counter != NULL) {
        int64_t *runs = schedule->counter->memory;
        schedule->apply(schedule, ++*runs, &launch->kernel.program);
    }
    bool succeeded = launch->device->backend->run(launch->device, &launch->kernel);
    if (launch->awaited_writes > 0) {
        launch->operands[0].buffer->writes_finished = launch->awaited_writes;
    }
    return succeeded;
}

static bool ends_in_wait(const Kernel *kernel) {
    bool reads_back = kernel->kind == KERNEL_TRANSFER && kernel->transfer.host != NULL;
    return reads_back || (kernel->kind == KERNEL_FINISH && !kernel->finish.in_background);
}

Launch *launch_create(Device *device, const Kernel *kernel) {
    int operands = kernel->input_count + kernel->output_count;
    /* Reading a host array must not queue behind unrelated kernels. */
    Lane *lane = device->is_host && ends_in_wait(kernel) ? NULL : &device->lane;
    size_t size = sizeof(Launch) + (size_t)operands * sizeof(Operand);
    Task *task = task_create(lane, run_launch, size, operands + 2);
    if (task == NULL) {
        return NULL;
    }
    Launch *launch = task_payload(task);
    launch->task = task;
    launch->device = device;
    launch->schedule.counter = NULL;
    launch->awaited_writes = 0;
    launch->kernel = *kernel;
    launch->kernel.operands = launch->operands;
    return launch;
}

static void broadcast_inputs(Kernel *kernel, const NDShape *shape) {
    for (int item = 0; item < kernel->input_count; item++) {
        Layout *layout = &kernel->operands[item].layout;
        if (!shape_equal(&layout->shape, shape)) {
            *layout = layout_broadcast(layout, shape);
        }
    }
}

static Cost estimate_cost(const Launch *launch) {
    const Kernel *kernel = &launch->kernel;
    size_t bytes = 0;
    for (int item = 0; item < kernel->input_count + kernel->output_count; item++) {
        const Operand *operand = &kernel->operands[item];
        bytes += (size_t)shape_size(&operand->layout.shape) * nd_dtype_size(operand->dtype);
    }
    return (Cost){bytes, launch->device->is_host && kernel_is_tiny(kernel)};
}

static void count_launch(const Launch *launch) {
    Device *device = launch->device;
    const Kernel *kernel = &launch->kernel;
    if (kernel->kind != KERNEL_TRANSFER) {
        device->kernels += kernel->kind != KERNEL_FINISH;
    } else if (!device->is_host) {
        const Operand *source = &kernel->operands[0];
        int64_t bytes = shape_size(&source->layout.shape) * (int64_t)nd_dtype_size(source->dtype);
        *(kernel->transfer.to_device ? &device->bytes_from_host : &device->bytes_to_host) += bytes;
    }
}

void launch_submit(Launch *launch) {
    if (launch->kernel.kind == KERNEL_PROGRAM) {
        Kernel *kernel = &launch->kernel;
        broadcast_inputs(kernel, &kernel_output(kernel)->layout.shape);
        operands_simplify(kernel->operands, kernel->input_count + kernel->output_count);
    } else if (launch->kernel.program.length > 0) {
        broadcast_inputs(&launch->kernel, &launch->kernel.reduce.shape);
    }
    count_launch(launch);
    engine_push(launch->task, estimate_cost(launch));
}

bool launch_run(Launch *launch) {
    count_launch(launch);
    return engine_run(launch->task);
}

bool device_finish(Device *device) {
    Launch *launch = launch_create(device, &(Kernel){.kind = KERNEL_FINISH});
    return launch != NULL && launch_run(launch);
}
