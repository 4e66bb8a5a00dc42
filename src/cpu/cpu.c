/* The host as a device: its memory, and the table of its kernels. */
#include "cpu/cpu.h"

#include "base/cgroup.h"
#include "cpu/routines/lapack.h"
#include "cpu/runtime/kernels.h"
#include "cpu/runtime/loops.h"
#include "cpu/runtime/scratch.h"
#include "cpu/script.h"
#include <stdio.h>
#include <string.h>

static bool acquire(Buffer *buffer) {
    buffer->memory = host_allocate(buffer->capacity);
    return buffer->memory != NULL;
}

static void release(Buffer *buffer) {
    if (!buffer->is_borrowed) {
        host_free(buffer->memory, buffer->capacity);
    }
}

static bool fill_with_nan(Buffer *buffer) {
    memset(buffer->memory, 0xFF, buffer->capacity);
    return true;
}

static bool run_transfer(const Kernel *kernel) {
    TransferPlan plan = transfer_plan(kernel);
    memcpy(plan.host, (char *)plan.device_side->buffer->memory + plan.device_offset, plan.bytes);
    return true;
}

static bool run_finish(const Kernel *kernel) {
    (void)kernel;
    return true;
}

static bool run_single(const Kernel *kernel) {
    static const KernelFunction kernels[KERNEL_LIMIT] = {
        [KERNEL_PROGRAM] = cpu_run_program,
        [KERNEL_REDUCE] = cpu_run_reduce,
        [KERNEL_GEMM] = cpu_run_gemm,
        [KERNEL_PACK] = cpu_run_pack,
        [KERNEL_QUANTISE] = cpu_run_quantise,
        [KERNEL_DEQUANTISE] = cpu_run_dequantise,
        [KERNEL_ATTENTION] = cpu_run_attention,
        [KERNEL_MOMENTS] = cpu_run_moments,
        [KERNEL_NORM_GRADIENT] = cpu_run_norm_gradient,
        [KERNEL_ROTATE] = cpu_run_rotate,
        [KERNEL_ROUTINE] = cpu_run_routine,
        [KERNEL_FOURIER] = cpu_run_fourier,
        [KERNEL_SOFTMAX] = cpu_run_softmax,
        [KERNEL_NORMALISE] = cpu_run_normalise,
        [KERNEL_GATHER] = cpu_run_gather,
        [KERNEL_TRANSFER] = run_transfer,
        [KERNEL_FINISH] = run_finish,
        [KERNEL_RESOLVE] = cpu_run_resolve,
        [KERNEL_SCREEN] = cpu_run_screen,
        [KERNEL_SCATTER] = cpu_run_scatter,
        [KERNEL_SCAN] = cpu_run_scan,
        [KERNEL_SORT] = cpu_run_sort,
        [KERNEL_WINDOW] = cpu_run_window,
        [KERNEL_CONVOLUTION] = cpu_run_convolution,
        [KERNEL_USER] = run_finish,
    };
    return kernels[kernel->kind](kernel);
}

static bool run(Device *device, const Kernel *kernel) {
    (void)device;
    bool succeeded =
        kernel->kind == KERNEL_SCRIPT ? cpu_run_script(kernel, run_single) : run_single(kernel);
    scratch_end_kernel();
    return succeeded;
}

static void apply(void *results, Opcode opcode, NDDType dtype, const Argument *arguments,
                  int count) {
    Scalar repeated[MOST_ARGUMENTS][MOST_IMMEDIATE_ELEMENTS];
    const void *values[MOST_ARGUMENTS] = {NULL};
    int arity = opcode_arity(opcode);
    for (int item = 0; item < arity; item++) {
        values[item] = arguments[item].elements;
        if (arguments[item].is_repeated) {
            loops.load[dtype](repeated[item], values[item], 0, count);
            values[item] = repeated[item];
        }
    }
    loops.map[opcode][dtype_compute(dtype)](results, values[0], values[1], values[2], count);
}

static void describe(Device *device) {
    uv_cpu_info_t *processors = NULL;
    int count = 0;
    bool known = uv_cpu_info(&processors, &count) == 0;
    snprintf(device->description, sizeof device->description, "cpu(0): %s (%d-bit vectors)",
             known && count > 0 ? processors[0].model : "the host", loops.vector_bits);
    if (known) {
        uv_free_cpu_info(processors, count);
    }
}

static size_t usable_memory(void) {
    uint64_t total = uv_get_total_memory();
    uint64_t allowed = (uint64_t)cgroup_limits("").bytes;
    return allowed < total ? allowed : total;
}

Device *cpu_device(void) {
    static const Backend backend = {.acquire = acquire,
                                    .release = release,
                                    .run = run,
                                    .apply = apply,
                                    .write_script = cpu_write_script,
                                    .find_epilogue = cpu_find_epilogue,
                                    .packed_bytes = cpu_packed_bytes,
                                    .load_lapack = lapack_load,
                                    .fill_with_nan = fill_with_nan,
                                    .free_scratch = scratch_free};
    static Device device = {.context = {ND_DEVICE_CPU, 0},
                            .name = "cpu(0)",
                            .is_host = true,
                            .has_float64 = true,
                            .selects = true,
                            .lane.takes_help = true,
                            .pool = UNLIMITED_POOL};
    if (device.backend == NULL) {
        loops_choose();
        scratch_charge_to(&device);
        describe(&device);
        device.memory_size = usable_memory();
        /* Swap may hold more than memory does, but not this much more. */
        device.largest_buffer = uv_get_total_memory() * 4;
        device.backend = &backend;
    }
    return &device;
}
