/* The back-end interface over an OpenCL driver. */
#include "opencl/runtime/kernels.h"
#include "opencl/runtime/memory.h"
#include "opencl/runtime/progress.h"
#include "opencl/runtime/scratch.h"
#include "opencl/runtime/transfer.h"

/* The first kernel that uses the buffer creates it, since only the worker may call the driver. */
static bool acquire(Buffer *buffer) {
    (void)buffer;
    return true;
}

static void release(Buffer *buffer) {
    memory_release((Driver *)buffer->device, buffer);
}

static void free_scratch(Device *device) {
    memory_free_scratch((Driver *)device);
}

static int operand_count(const Kernel *kernel) {
    return kernel->input_count + kernel->output_count;
}

static bool run_finish(Driver *driver, const Kernel *kernel) {
    (void)kernel;
    return progress_finish(driver);
}

static bool run_product(Driver *driver, const Kernel *kernel) {
    return (product_is_narrow(kernel) ? opencl_multiply_narrow : opencl_run_gemm)(driver, kernel);
}

static bool run_on_compute_queue(Driver *driver, const Kernel *kernel) {
    static bool (*const kernels[KERNEL_LIMIT])(Driver *, const Kernel *) = {
        [KERNEL_PROGRAM] = opencl_run_program,
        [KERNEL_REDUCE] = opencl_run_reduce,
        [KERNEL_GEMM] = run_product,
        [KERNEL_QUANTISE] = opencl_run_quantise,
        [KERNEL_DEQUANTISE] = opencl_run_dequantise,
        [KERNEL_SOFTMAX] = opencl_run_softmax,
        [KERNEL_NORMALISE] = opencl_run_normalise,
        [KERNEL_GATHER] = opencl_run_gather,
        [KERNEL_FINISH] = run_finish,
        [KERNEL_USER] = opencl_run_user_kernel,
        [KERNEL_RESOLVE] = opencl_run_resolve,
        [KERNEL_SCREEN] = opencl_run_screen,
        [KERNEL_SCATTER] = opencl_run_scatter,
        [KERNEL_SCAN] = opencl_run_scan,
        [KERNEL_SORT] = opencl_run_sort,
        [KERNEL_WINDOW] = opencl_run_window,
        [KERNEL_CONVOLUTION] = opencl_run_convolution,
    };
    bool queued = true;
    for (int item = 0; item < operand_count(kernel) && queued; item++) {
        queued = transfer_order_after_uploads(driver, kernel->operands[item].buffer);
    }
    driver->status_may_be_set = kernel_index_check(kernel).indices != NULL;
    queued = queued && kernels[kernel->kind](driver, kernel);
    memory_end_kernel(driver);
    for (int item = 0; item < operand_count(kernel); item++) {
        residence_of(kernel->operands[item].buffer)->last_use = driver->progress.enqueued;
    }
    return queued;
}

static bool run_kernel(Driver *driver, const Kernel *kernel, void *unused) {
    (void)unused;
    return kernel->kind == KERNEL_TRANSFER ? opencl_run_transfer(driver, kernel)
                                           : run_on_compute_queue(driver, kernel);
}

typedef bool (*Action)(Driver *driver, const Kernel *kernel, void *argument);

/* A transfer has an operand on the host, which is none of ours. */
static bool attempt(Driver *driver, Action action, const Kernel *kernel, void *argument) {
    driver->lacked_memory = false;
    driver->bytes_refused = 0;
    bool is_ready = driver_open(driver);
    for (int item = 0; item < operand_count(kernel) && is_ready; item++) {
        Buffer *buffer = kernel->operands[item].buffer;
        is_ready = buffer->device != &driver->device || memory_provide(driver, buffer);
    }
    return is_ready && action(driver, kernel, argument);
}

static bool fail_memory(const Driver *driver) {
    if (driver->bytes_refused > 0) {
        fault_clear();
        return device_fail_memory(&driver->device, driver->bytes_refused, driver->bytes_held);
    }
    fault_prefix("%s may be out of memory, with %zu bytes in use, of %zu in all: ",
                 driver->device.name, driver->bytes_held, driver->device.memory_size);
    return false;
}

/* Of a kernel's launches, only the last may update an array in place, so it can start again. */
static bool run_with_retry(Driver *driver, Action action, const Kernel *kernel, void *argument) {
    if (attempt(driver, action, kernel, argument)) {
        return true;
    }
    if (!driver->lacked_memory) {
        return false;
    }
    fault_clear();
    memory_free_scratch(driver);
    return memory_reclaim(driver) && (attempt(driver, action, kernel, argument) ||
                                      (driver->lacked_memory && fail_memory(driver)));
}

static bool run(Device *device, const Kernel *kernel) {
    return run_with_retry((Driver *)device, run_kernel, kernel, NULL);
}

static bool run_fill(Driver *driver, const Kernel *kernel, void *unused) {
    (void)unused;
    const Buffer *buffer = kernel->operands[0].buffer;
    bool queued = transfer_order_after_uploads(driver, buffer) &&
                  memory_fill_with_nan(driver, buffer->memory, buffer->capacity);
    residence_of(buffer)->last_use = driver->progress.enqueued;
    return queued;
}

static bool fill_with_nan(Buffer *buffer) {
    Kernel kernel = {.output_count = 1, .operands = &(Operand){buffer}};
    return run_with_retry((Driver *)buffer->device, run_fill, &kernel, NULL);
}

/* Polled, since drivers may deliver an event's callback milliseconds late. */
static bool advance_download(Device *device, const Kernel *kernel, void **ticket) {
    Driver *driver = (Driver *)device;
    cl_event event = *ticket;
    bool is_over = true;
    bool is_well =
        (event != NULL || run_with_retry(driver, transfer_start_download, kernel, &event)) &&
        progress_poll(driver, event, &is_over);
    if (is_over && event != NULL) {
        if (!is_well) {
            progress_abandon(driver);
        }
        clReleaseEvent(event);
    }
    *ticket = is_over ? NULL : event;
    return is_well;
}

const Backend opencl_backend = {
    .acquire = acquire,
    .release = release,
    .run = run,
    .fill_with_nan = fill_with_nan,
    .free_scratch = free_scratch,
    .advance_download = advance_download,
    .prepare_exit = opencl_forget_gemm_kernels,
    .adopt = opencl_adopt_memory,
};
