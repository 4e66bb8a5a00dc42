/* The primitives that every back end implements, as plain descriptions.
 *
 * Inputs may have any strides. Outputs are never empty, are dense unless the kernel is a program,
 * and share no memory with an input, except that a program may update elements in place. */
#ifndef DEVICE_KERNEL_H
#define DEVICE_KERNEL_H

#include "base/layout.h"
#include "device/program.h"

typedef struct Buffer Buffer;

typedef struct Operand {
    Buffer *buffer;
    NDDType dtype;
    Layout layout;
} Operand;

typedef enum KernelKind {
    KERNEL_PROGRAM,
    KERNEL_REDUCE,
    /* (m, k) times (k, n), in float32 or float64, with k > 0. Each input passes matrix_form. When
     * the output itself is a third input, the product is added to it. */
    KERNEL_GEMM,
    KERNEL_SOFTMAX,
    KERNEL_GATHER,
    KERNEL_TRANSFER,
    KERNEL_FINISH, /* no output; ends when the device has really done all earlier work */
    KERNEL_LIMIT
} KernelKind;

typedef enum Fold {
    FOLD_SUM,
    FOLD_SUM_ABS,
    FOLD_SUM_SQUARES,
    FOLD_MAX, /* NaN beats every number, here and below */
    FOLD_MIN,
    FOLD_LIMIT
} Fold;

typedef enum ReduceResult {
    REDUCE_VALUE,
    REDUCE_MEAN,
    REDUCE_ROOT,
    REDUCE_POSITION, /* of the first extreme, counted over the reduced axes */
} ReduceResult;

/* One input. The output has one element for each index of the axes that are kept. */
typedef struct ReduceKernel {
    Fold fold;
    ReduceResult result;
    AxisSet axes;
} ReduceKernel;

typedef enum SoftmaxResult {
    SOFTMAX_PROBABILITIES,
    SOFTMAX_LOGARITHMS,
    SOFTMAX_CROSS_ENTROPY, /* labels (outer, 1, inner) are a second input; fails on a bad one */
} SoftmaxResult;

/* Along the middle axis of (outer, classes, inner). */
typedef struct SoftmaxKernel {
    SoftmaxResult result;
    double scale; /* multiplies the input; positive */
} SoftmaxKernel;

typedef enum IndexMode {
    INDEX_CLIP,
    INDEX_WRAP,
    INDEX_RAISE,  /* fails outside [0, extent) */
    INDEX_PYTHON, /* a negative index counts from the end; fails outside [-extent, extent) */
} IndexMode;

/* output[o, k, i] = data[o, indices[o, k, i], i], where the indices may be of any dtype and have
 * the output's shape. */
typedef struct GatherKernel {
    IndexMode mode;
} GatherKernel;

/* One dense run between the device and the host. The host's side is an operand, or else `host`. */
typedef struct TransferKernel {
    bool to_device;
    void *host;
} TransferKernel;

typedef struct Kernel {
    KernelKind kind;
    int input_count;
    int output_count;
    Operand *operands; /* inputs, then outputs. A program's all have one simplified shape. */
    union {
        Program program;
        ReduceKernel reduce;
        SoftmaxKernel softmax;
        GatherKernel gather;
        TransferKernel transfer;
    };
} Kernel;

static inline const Operand *kernel_output(const Kernel *kernel) {
    return &kernel->operands[kernel->input_count];
}

/* Whether bad values in its inputs can make the kernel fail. */
bool kernel_checks_indices(const Kernel *kernel);

/* A reduction's input, split into the axes that stay and those that go. */
typedef struct ReducePlan {
    Layout kept;
    Layout reduced; /* its offset is 0 */
    int64_t outputs;
    int64_t length;
    bool by_columns; /* neighbouring outputs are nearer in memory than neighbouring terms */
} ReducePlan;

ReducePlan reduce_plan(const Kernel *kernel);

/* How BLAS sees a matrix. */
typedef struct MatrixForm {
    bool transposed;
    int64_t leading;
} MatrixForm;

/* Describes the last two axes. False, with no fault, if BLAS cannot walk them. */
bool matrix_form(const Layout *layout, MatrixForm *form);

/* The host's memory, the device's operand and the length of a transfer. */
typedef struct TransferPlan {
    void *host;
    const Operand *device_side;
    size_t device_offset; /* in bytes */
    size_t bytes;
} TransferPlan;

TransferPlan transfer_plan(const Kernel *kernel);

/* Records the fault of an index that is out of range, alike on every back end. Returns false. */
bool kernel_fail_index(const Kernel *kernel, double index);

#endif
