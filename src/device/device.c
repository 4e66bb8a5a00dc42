/* A device's limits, and turning kernels into engine tasks. */
#include "device/device.h"

#include "base/settings.h"
#include <stddef.h>

bool device_check_array(const Device *device, const NDShape *shape, NDDType dtype) {
    if (dtype == ND_FLOAT64 && !device->has_float64) {
        return FAIL(ND_ERROR_DTYPE, "float64 is not supported by %s", device->description);
    }
    size_t bytes = dtype_bytes(dtype, shape_size(shape));
    return bytes <= device->largest_buffer ||
           FAIL(ND_ERROR_MEMORY, "%s %s takes %zu bytes, but %s allows at most %zu in one array",
                nd_dtype_name(dtype), SHAPE_TEXT(shape), bytes, device->name,
                device->largest_buffer);
}

static size_t bytes_of(const Kernel *kernel) {
    size_t bytes = 0;
    for (int item = 0; item < kernel->input_count + kernel->output_count; item++) {
        const Layout *layout = &kernel->operands[item].layout;
        int64_t distinct = 1;
        for (int axis = 0; axis < layout->shape.ndim; axis++) {
            distinct *= layout->strides[axis] != 0 ? layout->shape.dims[axis] : 1;
        }
        bytes += dtype_bytes(kernel->operands[item].dtype, distinct);
    }
    return bytes;
}

/* Drivers' own clocks disagree or are missing, so the device is timed by waiting for it. */
static bool run_profiled(const Launch *launch) {
    Device *device = launch->device;
    Period period;
    period_begin(&period, launch->origin);
    bool succeeded = device->backend->run(device, &launch->kernel);
    uint64_t submitted = uv_hrtime();
    succeeded = succeeded && device->backend->run(device, &(Kernel){.kind = KERNEL_FINISH});
    period_end_kernel(&period, kernel_name(&launch->kernel), device->name,
                      bytes_of(&launch->kernel), submitted);
    return succeeded;
}

/* Nobody is waiting for a copy into a host array, so later kernels may be queued meanwhile. */
static bool overlaps_later_work(const Launch *launch) {
    const Kernel *kernel = &launch->kernel;
    return kernel->kind == KERNEL_TRANSFER && !kernel->transfer.to_device &&
           kernel->transfer.host == NULL && launch->device->backend->advance_download != NULL &&
           !settings()->synchronous;
}

static bool run_plainly(Launch *launch) {
    Device *device = launch->device;
    if (task_doubt(launch->task) != NO_DOUBT) {
        return device->backend->run_in_doubt(device, &launch->kernel, task_doubt(launch->task));
    }
    if (!overlaps_later_work(launch)) {
        return device->backend->run(device, &launch->kernel);
    }
    bool succeeded = device->backend->advance_download(device, &launch->kernel, &launch->ticket);
    if (launch->ticket != NULL) {
        task_postpone(launch->task);
    }
    return succeeded;
}

static bool ensure_outputs(const Launch *launch) {
    const Operand *outputs = kernel_output(&launch->kernel);
    for (int item = 0; item < launch->kernel.output_count; item++) {
        if (!pool_ensure_memory(outputs[item].buffer)) {
            return false;
        }
    }
    return true;
}

/* What a kernel can know only once its task runs. */
static void complete_kernel(Launch *launch) {
    Kernel *kernel = &launch->kernel;
    const Schedule *schedule = &launch->schedule;
    if (schedule->counter != NULL) {
        int64_t *runs = schedule->counter->memory;
        schedule->apply(schedule, ++*runs, &kernel->program);
    } else if (kernel->kind == KERNEL_SCREEN) {
        const Buffer *scale = kernel->screen.loss_scale;
        kernel->screen.expects_overflow = scale != NULL && *(const float *)scale->memory > 1;
    } else if (kernel->kind == KERNEL_BATCH) {
        kernel->batch.guards = task_guard_doubts(launch->task);
        for (int member = 0; member < kernel->batch.count; member++) {
            schedule = &launch->schedules[member];
            if (schedule->counter != NULL) {
                const int64_t *runs = schedule->counter->memory;
                schedule->apply(schedule, *runs + 1, &kernel->batch.members[member].program);
            }
        }
    }
}

static bool settle_launch(void *payload, bool waits, bool *is_over) {
    const Launch *launch = payload;
    Device *device = launch->device;
    return device->backend->settle(device, &launch->kernel, task_doubt(launch->task), waits,
                                   is_over);
}

static bool run_launch(void *payload) {
    Launch *launch = payload;
    if (!ensure_outputs(launch)) {
        return false;
    }
    if (launch->may_use_scratch) {
        atomic_store_explicit(&launch->device->pool.bytes_beside_kernel, launch->bytes_in_use,
                              memory_order_relaxed);
    }
    complete_kernel(launch);
    bool succeeded = launch->origin.site.function != NULL && launch->kernel.kind != KERNEL_FINISH
                         ? run_profiled(launch)
                         : run_plainly(launch);
    if (launch->awaited_writes > 0) {
        launch->operands[0].buffer->writes_finished = launch->awaited_writes;
    }
    return succeeded;
}

static bool ends_in_wait(const Kernel *kernel) {
    bool reads_back = kernel->kind == KERNEL_TRANSFER && kernel->transfer.host != NULL;
    return reads_back || (kernel->kind == KERNEL_FINISH && !kernel->finish.in_background);
}

static Launch *create(Device *device, const Kernel *kernel, size_t extra_bytes,
                      int extra_accesses) {
    int operands = kernel->input_count + kernel->output_count;
    /* Reading a host array must not queue behind unrelated kernels. */
    Lane *lane = device->is_host && ends_in_wait(kernel) ? NULL : &device->lane;
    size_t size = sizeof(Launch) + (size_t)operands * sizeof(Operand) + extra_bytes;
    Task *task = task_create(lane, run_launch, size, operands + extra_accesses);
    if (task == NULL) {
        return NULL;
    }
    Launch *launch = task_payload(task);
    launch->task = task;
    launch->device = device;
    profile_note_work();
    launch->origin = profile_is_on() ? profile_origin() : (Origin){{NULL}};
    launch->schedule.counter = NULL;
    launch->is_guarded = false;
    launch->awaited_writes = 0;
    launch->may_use_scratch = lane != NULL;
    launch->ticket = NULL;
    launch->kernel = *kernel;
    launch->kernel.operands = launch->operands;
    return launch;
}

Launch *launch_create(Device *device, const Kernel *kernel, size_t extra_bytes) {
    return create(device, kernel, extra_bytes, 3);
}

Launch *launch_create_batch(Device *device, int members, int operands) {
    Launch *launch = create(device, &(Kernel){KERNEL_BATCH, operands},
                            (size_t)members * (sizeof(Kernel) + sizeof(Schedule)), members + 1);
    if (launch != NULL) {
        launch->kernel.batch = (BatchKernel){(Kernel *)(launch->operands + operands), members};
        launch->schedules = (Schedule *)(launch->kernel.batch.members + members);
    }
    return launch;
}

/* Garbage must not reach the user's memory or kernels. Only a batch can test its guard on the
 * device, and an empty axis has no position that could stand in for a bad one. */
static bool may_run_ahead(const Launch *launch) {
    const Kernel *kernel = &launch->kernel;
    KernelKind kind = kernel->kind;
    if (launch->device->backend->settle == NULL || launch->origin.site.function != NULL ||
        kind == KERNEL_USER || kind == KERNEL_FINISH ||
        (kind == KERNEL_TRANSFER && !kernel->transfer.to_device) ||
        (kind == KERNEL_RESOLVE && kernel->resolve.extent == 0) ||
        (kind != KERNEL_BATCH && launch->is_guarded)) {
        return false;
    }
    for (int item = 0; item < kernel->input_count + kernel->output_count; item++) {
        if (atomic_load_explicit(&kernel->operands[item].buffer->is_shared, memory_order_relaxed)) {
            return false;
        }
    }
    return true;
}

static void broadcast_inputs(Kernel *kernel, const NDShape *shape) {
    for (int item = 0; item < kernel->input_count; item++) {
        Layout *layout = &kernel->operands[item].layout;
        if (!shape_equal(&layout->shape, shape)) {
            *layout = layout_broadcast(layout, shape);
        }
    }
}

static void count_launch(Launch *launch) {
    Device *device = launch->device;
    launch->bytes_in_use = pool_own_bytes(&device->pool);
    const Kernel *kernel = &launch->kernel;
    if (kernel->kind != KERNEL_TRANSFER) {
        device->kernels += kernel->kind != KERNEL_FINISH;
    } else if (!device->is_host) {
        const Operand *source = &kernel->operands[0];
        int64_t bytes = (int64_t)dtype_bytes(source->dtype, shape_size(&source->layout.shape));
        *(kernel->transfer.to_device ? &device->bytes_from_host : &device->bytes_to_host) += bytes;
    }
}

/* Only an empty array is read before it is written. */
void task_read_buffer(Task *task, Buffer *buffer) {
    if (!buffer->fresh) {
        task_access(task, &buffer->variable, ACCESS_READ);
    }
}

void task_write_buffer(Task *task, Buffer *buffer, bool covers, bool suspect) {
    bool overwrites = buffer->fresh || covers;
    task_access(task, &buffer->variable, overwrites ? ACCESS_OVERWRITE : ACCESS_UPDATE);
    buffer->suspect = suspect || (buffer->suspect && !overwrites);
    buffer->fresh = false;
    buffer->writes++;
}

void launch_simplify(Launch *launch) {
    if (launch->kernel.kind == KERNEL_PROGRAM) {
        Kernel *kernel = &launch->kernel;
        broadcast_inputs(kernel, &kernel_output(kernel)->layout.shape);
        operands_simplify(kernel->operands, kernel->input_count + kernel->output_count);
    } else if (launch->kernel.kind == KERNEL_REDUCE && launch->kernel.program.length > 0) {
        broadcast_inputs(&launch->kernel, &launch->kernel.reduce.shape);
    }
}

void launch_submit(Launch *launch) {
    launch_simplify(launch);
    count_launch(launch);
    if (may_run_ahead(launch)) {
        task_run_ahead(launch->task);
        task_raise_doubt(launch->task, kernel_checks(&launch->kernel) ? settle_launch : NULL);
    }
    Device *device = launch->device;
    bool is_tiny = device->is_host && kernel_is_tiny(&launch->kernel);
    launch->may_use_scratch = launch->may_use_scratch && !is_tiny;
    device->caller_waits += engine_push(launch->task, (Cost){bytes_of(&launch->kernel), is_tiny});
}

bool launch_run(Launch *launch) {
    count_launch(launch);
    launch->device->caller_waits++;
    return engine_run(launch->task);
}

static size_t applied_bytes(Opcode opcode, NDDType dtype, const Argument *arguments, int count) {
    size_t elements = (size_t)count;
    for (int item = 0; item < opcode_arity(opcode); item++) {
        elements += arguments[item].is_repeated ? 1 : (size_t)count;
    }
    return elements * dtype_size(dtype);
}

void device_apply(Buffer *buffer, Opcode opcode, NDDType dtype, const Argument *arguments,
                  int count) {
    Device *device = buffer->device;
    bool is_profiled = profile_is_on();
    Period period;
    if (is_profiled) {
        period_begin(&period, profile_origin());
    }
    device->backend->apply(buffer->memory, opcode, dtype, arguments, count);
    if (is_profiled) {
        period_end_kernel(&period, kernel_name(&(Kernel){KERNEL_PROGRAM}), device->name,
                          applied_bytes(opcode, dtype, arguments, count), uv_hrtime());
    }
    if (buffer->variable.poison != NULL) {
        engine_cure(&buffer->variable);
    }
    buffer->fresh = false;
    buffer->suspect = false;
    buffer->writes++;
    device->kernels++;
}

typedef struct DeviceCall {
    Device *device;
    DeviceFunction function;
    void *argument;
    Fault *fault;
} DeviceCall;

/* The failure goes to the caller alone. As the task's own, it would be reported again. */
static bool run_call(void *payload) {
    const DeviceCall *call = payload;
    if (!call->function(call->device, call->argument)) {
        *call->fault = *fault_current();
        fault_clear();
    }
    return true;
}

bool device_call(Device *device, DeviceFunction function, void *argument) {
    Task *task = task_create(&device->lane, run_call, sizeof(DeviceCall), 0);
    if (task == NULL) {
        return false;
    }
    Fault fault = {ND_OK};
    *(DeviceCall *)task_payload(task) = (DeviceCall){device, function, argument, &fault};
    device->caller_waits++;
    bool has_run = engine_run(task);
    if (fault.status != ND_OK) {
        fault_adopt(&fault);
    }
    return has_run && fault.status == ND_OK;
}

bool device_finish(Device *device) {
    Launch *launch = launch_create(device, &(Kernel){.kind = KERNEL_FINISH}, 0);
    return launch != NULL && launch_run(launch);
}
