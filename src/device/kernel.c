/* What both back ends need to work out from a kernel's description. */
#include "device/kernel.h"

#include "base/fault.h"
#include "device/pool.h"
#include "device/script.h"
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    /* Scalar operations that take about as long as handing a task to a worker. */
    TINY_WORK = 4096
};

const char *kernel_name(const Kernel *kernel) {
    static const char *const names[KERNEL_LIMIT] = {
        [KERNEL_PROGRAM] = "element-wise",
        [KERNEL_REDUCE] = "reduce",
        [KERNEL_GEMM] = "product",
        [KERNEL_QUANTISE] = "quantise",
        [KERNEL_DEQUANTISE] = "dequantise",
        [KERNEL_ATTENTION] = "attention",
        [KERNEL_MOMENTS] = "moments",
        [KERNEL_NORM_GRADIENT] = "norm's gradient",
        [KERNEL_ROW_GRADIENT] = "norm's gradient",
        [KERNEL_BATCH] = "element-wise",
        [KERNEL_SCRIPT] = "small operators",
        [KERNEL_PACK] = "pack",
        [KERNEL_ROTATE] = "rotate",
        [KERNEL_FOURIER] = "Fourier transform",
        [KERNEL_RESOLVE] = "check indices",
        [KERNEL_SCREEN] = "check gradients",
        [KERNEL_SOFTMAX] = "softmax",
        [KERNEL_NORMALISE] = "normalise",
        [KERNEL_GATHER] = "gather",
        [KERNEL_SCATTER] = "scatter",
        [KERNEL_SCAN] = "scan",
        [KERNEL_SORT] = "sort",
        [KERNEL_CONVOLUTION] = "convolution",
        [KERNEL_WINDOW] = "window",
        [KERNEL_USER] = "user's",
        [KERNEL_TRANSFER] = "transfer",
        [KERNEL_FINISH] = "finish",
    };
#define NAME_OF(name, function, file) [ROUTINE_##name] = #function,
    static const char *const routines[ROUTINE_LIMIT] = {
        ROUTINES(NAME_OF, NAME_OF)[ROUTINE_EIGH] = "eigh", [ROUTINE_SVD] = "svd"};
    return kernel->kind == KERNEL_ROUTINE ? routines[kernel->routine.routine] : names[kernel->kind];
}

void operands_simplify(Operand *operands, int count) {
    Layout *layouts[PROGRAM_MOST_OPERANDS];
    bool is_simple = true;
    for (int item = 0; item < count; item++) {
        layouts[item] = &operands[item].layout;
        is_simple = is_simple && layouts[item]->shape.ndim == 1 && layouts[item]->shape.dims[0] > 1;
    }
    if (!is_simple) {
        layouts_simplify(layouts, count);
    }
}

bool kernel_is_tiny(const Kernel *kernel) {
    if (kernel->kind == KERNEL_GEMM) {
        int64_t depth = kernel->operands[0].layout.shape.dims[2];
        return shape_size(&kernel_output(kernel)->layout.shape) <= TINY_WORK / depth &&
               !product_is_narrow(kernel);
    }
    if (kernel->kind == KERNEL_SCRIPT) {
        return kernel->script->is_brief;
    }
    if (kernel->kind == KERNEL_ROUTINE) {
        return !kernel->routine.by_lapack &&
               kernel->routine.work <= TINY_WORK / routine_items(kernel);
    }
    /* A window multiplies the work, and the last three need scratch memory. */
    bool is_tiny = kernel->kind != KERNEL_CONVOLUTION && kernel->kind != KERNEL_WINDOW &&
                   kernel->kind != KERNEL_ATTENTION && kernel->kind != KERNEL_NORM_GRADIENT &&
                   kernel->kind != KERNEL_FOURIER;
    for (int item = 0; item < kernel->input_count + kernel->output_count; item++) {
        is_tiny = is_tiny && shape_size(&kernel->operands[item].layout.shape) <= TINY_WORK;
    }
    return is_tiny || kernel->kind == KERNEL_FINISH;
}

void script_release(Script *script) {
    if (atomic_fetch_sub(&script->references, 1) == 1) {
        free(script);
    }
}

IndexCheck kernel_index_check(const Kernel *kernel) {
    if (kernel->kind == KERNEL_SOFTMAX && kernel->softmax.result == SOFTMAX_CROSS_ENTROPY) {
        return (IndexCheck){&kernel->operands[1], 0, kernel->operands[0].layout.shape.dims[1]};
    }
    const ResolveKernel *resolve = &kernel->resolve;
    if (kernel->kind != KERNEL_RESOLVE) {
        return (IndexCheck){NULL, 0, 0};
    }
    if (resolve->mode != INDEX_RAISE && resolve->mode != INDEX_PYTHON) {
        const Operand *indices = &kernel->operands[0];
        return (IndexCheck){dtype_is_float(indices->dtype) ? indices : NULL, -LARGEST_INDEX,
                            LARGEST_INDEX + 1};
    }
    int64_t lowest = resolve->mode == INDEX_PYTHON ? -resolve->extent : 0;
    return (IndexCheck){&kernel->operands[0], lowest, resolve->extent};
}

static int64_t innermost_step(const Layout *layout) {
    return llabs(layout->strides[layout->shape.ndim - 1]);
}

NDDType reduce_term_dtype(const Kernel *kernel) {
    const Program *program = &kernel->program;
    return program->length > 0 ? program->instructions[program->results[0]].dtype
                               : kernel->operands[0].dtype;
}

ReducePlan reduce_plan(const Kernel *kernel) {
    Layout dense = layout_dense(&kernel->reduce.shape);
    const Layout *input = kernel->program.length > 0 ? &dense : &kernel->operands[0].layout;
    Layout kept = layout_select_axes(input, ~kernel->reduce.axes);
    Layout reduced = layout_select_axes(input, kernel->reduce.axes);
    ReducePlan plan = {.kept = layout_simplified(&kept), .reduced = layout_simplified(&reduced)};
    plan.reduced.offset = 0;
    plan.outputs = shape_size(&kept.shape);
    plan.length = shape_size(&reduced.shape);
    bool outputs_are_nearer = innermost_step(&plan.kept) < innermost_step(&plan.reduced);
    plan.by_columns = plan.outputs > 1 && (outputs_are_nearer || plan.length == 1);
    return plan;
}

bool matrix_form(const Layout *layout, MatrixForm *form) {
    int row_axis = layout->shape.ndim - 2;
    int64_t rows = layout->shape.dims[row_axis];
    int64_t columns = layout->shape.dims[row_axis + 1];
    if (row_axis > 0 && layout->shape.dims[0] > 1 && layout->strides[0] < 0) {
        return false;
    }
    /* An axis of extent 1 has whichever stride suits. */
    int64_t row_stride = layout->strides[row_axis];
    int64_t column_stride = layout->strides[row_axis + 1];
    if ((columns == 1 || column_stride == 1) && (rows == 1 || row_stride >= columns)) {
        *form = (MatrixForm){false, rows == 1 ? columns : row_stride};
        return true;
    }
    *form = (MatrixForm){true, columns == 1 ? rows : column_stride};
    return (rows == 1 || row_stride == 1) && form->leading >= rows;
}

/* With fewer rows or terms, a product's tiles would be mostly padding. The image's gradient takes a
 * product for each pixel of a stride. */
bool convolution_suits_products(const ConvolutionKernel *convolution,
                                const Layout *const *layouts) {
    enum {
        FEWEST_ROWS = 16,
        FEWEST_TERMS = 16,
        MOST_PHASES = 16
    };
    for (Role role = 0; role < ROLE_LIMIT; role++) {
        if (layout_range(layouts[role]).end > INT32_MAX) {
            return false;
        }
    }
    const NDShape *weights = &layouts[ROLE_WEIGHTS]->shape;
    const Window *window = &convolution->window;
    int64_t filters = weights->dims[0] / convolution->groups;
    int64_t taps = shape_product(weights, 2, 4);
    if (convolution->wanted == ROLE_IMAGE) {
        return weights->dims[1] >= FEWEST_ROWS && filters * taps >= FEWEST_TERMS &&
               (int64_t)window->down.stride * window->across.stride <= MOST_PHASES;
    }
    return filters >= FEWEST_ROWS && weights->dims[1] * taps >= FEWEST_TERMS;
}

static size_t byte_offset(const Operand *operand) {
    return dtype_bytes(operand->dtype, operand->layout.offset);
}

TransferPlan transfer_plan(const Kernel *kernel) {
    bool to_device = kernel->transfer.to_device;
    const Operand *device_side = &kernel->operands[to_device ? 1 : 0];
    TransferPlan plan = {
        .host = kernel->transfer.host,
        .device_side = device_side,
        .device_offset = byte_offset(device_side),
        .bytes = dtype_bytes(device_side->dtype, shape_size(&device_side->layout.shape)),
    };
    if (plan.host == NULL) {
        const Operand *host_side = &kernel->operands[to_device ? 0 : 1];
        plan.host = (char *)host_side->buffer->memory + byte_offset(host_side);
    }
    return plan;
}

bool kernel_fail_index(const Kernel *kernel, double index) {
    int64_t extent = kernel_index_check(kernel).extent;
    bool is_label = kernel->kind == KERNEL_SOFTMAX;
    if (index - trunc(index) != 0 && (is_label || kernel->resolve.complaint == NULL)) {
        return FAIL(ND_ERROR_INDEX, "%s %.7g is not a whole number", is_label ? "label" : "index",
                    index);
    }
    if (is_label) {
        return FAIL(ND_ERROR_INDEX, "label %.15g is out of range for %" PRId64 " classes", index,
                    extent);
    }
    if (kernel->resolve.blames_matrix) {
        return index == -1 ? FAIL(ND_ERROR_NUMERIC, "the matrix %s", kernel->resolve.complaint)
                           : FAIL(ND_ERROR_NUMERIC, "matrix %.0f of the batch %s", -2 - index,
                                  kernel->resolve.complaint);
    }
    if (kernel->resolve.complaint != NULL) {
        return FAIL(ND_ERROR_ARGUMENT, "%s", kernel->resolve.complaint);
    }
    return FAIL(ND_ERROR_INDEX, "index %.15g is out of range for an axis of extent %" PRId64, index,
                extent);
}

bool kernel_fail_screen(const Kernel *kernel, int input) {
    static const char problem[] =
        "holds NaN, an infinity, or a value that would overflow the update";
    const char *name = kernel->screen.bounds[input].name;
    if (name != NULL) {
        fault_record(ND_ERROR_NUMERIC, "the gradient of '%s' %s", name, problem);
    } else {
        fault_record(ND_ERROR_NUMERIC, "the gradient %s", problem);
    }
    fault_current()->is_expected = kernel->screen.expects_overflow;
    return false;
}
