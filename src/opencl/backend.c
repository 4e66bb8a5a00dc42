/* The back-end interface over an OpenCL driver. */
#include "opencl/driver.h"

/* The first kernel that uses the buffer creates it, since only the worker may call the driver. */
static bool acquire(Buffer *buffer) {
    (void)buffer;
    return true;
}

static void release(Buffer *buffer) {
    if (buffer->memory != NULL) {
        clReleaseMemObject(buffer->memory);
    }
}

static bool create_missing_buffers(Driver *driver, const Kernel *kernel) {
    for (int item = 0; item < kernel->input_count + kernel->output_count; item++) {
        Buffer *buffer = kernel->operands[item].buffer;
        cl_mem memory = buffer->memory;
        if (memory == NULL) {
            if (!driver_create_buffer(driver, buffer->capacity, &memory)) {
                return false;
            }
            buffer->memory = memory;
        }
    }
    return true;
}

/* Blocking, because the host's side is free for other tasks as soon as this one is done. */
static bool run_transfer(Driver *driver, const Kernel *kernel) {
    TransferPlan plan = transfer_plan(kernel);
    cl_mem memory = plan.device_side->buffer->memory;
    if (kernel->transfer.to_device) {
        return driver_check(driver,
                            clEnqueueWriteBuffer(driver->queue, memory, CL_TRUE, plan.device_offset,
                                                 plan.bytes, plan.host, 0, NULL, NULL),
                            "copying to the device");
    }
    return driver_check(driver,
                        clEnqueueReadBuffer(driver->queue, memory, CL_TRUE, plan.device_offset,
                                            plan.bytes, plan.host, 0, NULL, NULL),
                        "copying from the device");
}

static bool run_finish(Driver *driver, const Kernel *kernel) {
    (void)kernel;
    return driver_check(driver, clFinish(driver->queue), "waiting for the device");
}

static bool run(Device *device, const Kernel *kernel) {
    static bool (*const kernels[KERNEL_LIMIT])(Driver *, const Kernel *) = {
        [KERNEL_PROGRAM] = opencl_run_program,     [KERNEL_REDUCE] = opencl_run_reduce,
        [KERNEL_GEMM] = opencl_run_gemm,           [KERNEL_SOFTMAX] = opencl_run_softmax,
        [KERNEL_NORMALISE] = opencl_run_normalise, [KERNEL_GATHER] = opencl_run_gather,
        [KERNEL_TRANSFER] = run_transfer,          [KERNEL_FINISH] = run_finish,
        [KERNEL_RESOLVE] = opencl_run_resolve,     [KERNEL_SCATTER] = opencl_run_scatter,
        [KERNEL_SCAN] = opencl_run_scan,           [KERNEL_SORT] = opencl_run_sort,
        [KERNEL_WINDOW] = opencl_run_window,       [KERNEL_CONVOLUTION] = opencl_run_convolution,
    };
    Driver *driver = (Driver *)device;
    return driver_open(driver) && create_missing_buffers(driver, kernel) &&
           kernels[kernel->kind](driver, kernel);
}

/* Some drivers are gone by the time that CLBlast's static destructors release its programs. */
static void prepare_exit(Device *device) {
    (void)device;
    opencl_forget_gemm_kernels();
}

const Backend opencl_backend = {acquire, release, run, .prepare_exit = prepare_exit};
