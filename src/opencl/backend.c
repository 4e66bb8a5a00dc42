/* The back-end interface over an OpenCL driver. */
#include "opencl/runtime/kernels.h"
#include "opencl/runtime/memory.h"
#include "opencl/runtime/progress.h"
#include "opencl/runtime/scratch.h"
#include "opencl/runtime/transfer.h"
#include "opencl/status/status.h"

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

/* In multiply-adds. Kernels that do many for each element count those themselves. */
static int64_t traffic_of(const Kernel *kernel) {
    int64_t elements = 0;
    for (int item = 0; item < operand_count(kernel); item++) {
        const Layout *layout = &kernel->operands[item].layout;
        Range range = layout_range(layout);
        elements += min_int64(shape_size(&layout->shape), range.end - range.first);
    }
    return elements * TERMS_PER_ELEMENT;
}

static bool enqueue(Driver *driver, const Kernel *kernel) {
    static bool (*const kernels[KERNEL_LIMIT])(Driver *, const Kernel *) = {
        [KERNEL_PROGRAM] = opencl_run_program,
        [KERNEL_REDUCE] = opencl_run_reduce,
        [KERNEL_GEMM] = opencl_run_gemm,
        [KERNEL_ATTENTION] = opencl_run_attention,
        [KERNEL_ROTATE] = opencl_run_rotate,
        [KERNEL_ROUTINE] = opencl_run_routine,
        [KERNEL_FOURIER] = opencl_run_fourier,
        [KERNEL_ROW_GRADIENT] = opencl_run_row_gradient,
        [KERNEL_BATCH] = opencl_run_batch,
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
    return kernels[kernel->kind](driver, kernel);
}

/* A kernel that checks leaves what it finds in the slot. */
static bool run_on_compute_queue(Driver *driver, const Kernel *kernel, int slot) {
    bool checks = kernel_checks(kernel);
    bool queued = !(checks || kernel->kind == KERNEL_BATCH) || status_open(driver);
    for (int item = 0; item < operand_count(kernel) && queued; item++) {
        queued = transfer_order_after_uploads(driver, kernel->operands[item].buffer);
    }
    driver->status.may_be_set |= checks;
    queued = queued && enqueue(driver, kernel) && progress_note_work(driver, traffic_of(kernel)) &&
             (!checks || status_file(driver, kernel, slot));
    memory_end_kernel(driver);
    for (int item = 0; item < operand_count(kernel); item++) {
        residence_of(kernel->operands[item].buffer)->last_use = driver->progress.enqueued;
    }
    return queued;
}

static bool run_kernel(Driver *driver, const Kernel *kernel, void *slot) {
    return kernel->kind == KERNEL_TRANSFER ? opencl_run_transfer(driver, kernel)
                                           : run_on_compute_queue(driver, kernel, *(int *)slot);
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

static bool run_in_doubt(Device *device, const Kernel *kernel, int doubt) {
    return run_with_retry((Driver *)device, run_kernel, kernel, &doubt);
}

static bool settle(Device *device, const Kernel *kernel, int doubt, bool waits, bool *is_over) {
    return status_settle((Driver *)device, kernel, doubt, waits, is_over);
}

static bool run(Device *device, const Kernel *kernel) {
    bool is_over = false;
    return run_in_doubt(device, kernel, MOST_DOUBTS) &&
           (!kernel_checks(kernel) || settle(device, kernel, MOST_DOUBTS, true, &is_over));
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
    .run_in_doubt = run_in_doubt,
    .settle = settle,
    .prepare_exit = opencl_forget_gemm_kernels,
    .adopt = opencl_adopt_memory,
};
