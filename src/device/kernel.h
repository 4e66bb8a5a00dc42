/* The primitives that every back end implements, as plain descriptions.
 *
 * Inputs may have any strides. Outputs are never empty, are dense unless the kernel is a program or
 * a scatter, and share no memory with an input, except that a program may update elements in place.
 */
#ifndef DEVICE_KERNEL_H
#define DEVICE_KERNEL_H

#include "base/layout.h"
#include "device/program.h"
#include "device/routine.h"

typedef struct Buffer Buffer;

typedef struct Operand {
    Buffer *buffer;
    NDDType dtype;
    Layout layout;
} Operand;

typedef enum KernelKind {
    KERNEL_PROGRAM,
    KERNEL_REDUCE,
    /* (batch, m, k) times (batch, k, n), in float32 or float64, with k > 0. Both inputs pass
     * matrix_form, and those of a float32 product may be 16-bit floats or quantised. A third input,
     * of the output's shape and dtype and any strides, is added. It may be the output itself. */
    KERNEL_GEMM,
    KERNEL_QUANTISE, /* from a dense float32 matrix; any further input is only waited for */
    /* To float32. An optional second input is a dense vector of int64: the rows to take. */
    KERNEL_DEQUANTISE,
    KERNEL_RESOLVE,
    KERNEL_SCREEN, /* no output; fails if an input holds NaN, or a value that is too large */

    /* These see each operand as (outer, length, inner), and work along the middle axis. Positions
     * are int64, and in range. */
    KERNEL_SOFTMAX,
    KERNEL_NORMALISE,
    KERNEL_GATHER,  /* output[o, k, i] = data[o, positions[o, k, i], i] */
    KERNEL_SCATTER, /* output[o, positions[o, k, i], i] = values[o, k, i], in order of k */
    KERNEL_SCAN,    /* running sums */
    KERNEL_SORT,    /* the positions of a stable sort, in which NaN is greatest */

    /* These take dense operands with four axes, in float32 or float64. None is empty. Away from the
     * host, a convolution that `convolution_suits_products` also takes 16-bit inputs. */
    KERNEL_CONVOLUTION,
    KERNEL_WINDOW,

    KERNEL_ATTENTION,
    KERNEL_ROTATE,
    KERNEL_ROUTINE, /* see routine.h */
    KERNEL_FOURIER,

    /* Only the host has these, since they sum in double. */
    KERNEL_MOMENTS,
    KERNEL_NORM_GRADIENT,

    /* Only a replay on the host has these. The first is in script.h. The second copies a product's
     * second factor into the order that the product reads it in: see ProductKernel. */
    KERNEL_SCRIPT,
    KERNEL_PACK,

    /* Only the other devices have these. The first is the gradient of a NormaliseKernel along the
     * last axis. Its dense float32 inputs are the result's gradient, the data, gamma and the
     * statistics. Its whole outputs are the data's gradient, and gamma's and beta's as two rows. */
    KERNEL_ROW_GRADIENT,
    KERNEL_BATCH,

    KERNEL_USER, /* only on OpenCL. Its operands are dense, and start their buffers. */
    KERNEL_TRANSFER,
    KERNEL_FINISH, /* no output; ends when the device has really done all earlier work */
    KERNEL_LIMIT
} KernelKind;

typedef enum Fold {
    FOLD_SUM,
    FOLD_SUM_ABS,
    FOLD_SUM_SQUARES,
    FOLD_PRODUCT,
    FOLD_MAX, /* NaN beats every number, here and below */
    FOLD_MIN,
    FOLD_LIMIT
} Fold;

typedef enum ReduceResult {
    REDUCE_VALUE,
    REDUCE_MEAN,
    REDUCE_ROOT,
    REDUCE_ROOT_MEAN,
    REDUCE_POSITION, /* of the first extreme, counted over the reduced axes */
} ReduceResult;

/* The terms are the one input, or else the first result of the kernel's program, if that has any
 * instructions. They are then summed in just the order that a dense array of them would be.
 * The output has one element for each index of the axes that are kept. */
typedef struct ReduceKernel {
    Fold fold;
    ReduceResult result;
    AxisSet axes;
    int ddof;      /* a mean divides by the number of terms less this */
    NDShape shape; /* of a program's terms */
} ReduceKernel;

static inline int64_t reduce_divisor(const ReduceKernel *reduce, int64_t length) {
    return length > reduce->ddof ? length - reduce->ddof : 0;
}

typedef struct ProductKernel {
    bool is_packed; /* a last input is the second factor again, as KERNEL_PACK left it */
} ProductKernel;

typedef enum SoftmaxResult {
    SOFTMAX_PROBABILITIES,
    SOFTMAX_LOGARITHMS,
    SOFTMAX_CROSS_ENTROPY, /* labels (outer, 1, inner) are a second input; fails on a bad one */
} SoftmaxResult;

typedef struct SoftmaxKernel {
    SoftmaxResult result;
    double scale; /* multiplies the input; positive */
} SoftmaxKernel;

/* (x - mean) / sqrt(variance + epsilon) * scale + shift. Those are the three inputs, which have the
 * output's shape, in float32 or float64. An optional second output is a whole dense (outer,
 * ROW_STATISTICS, inner). */
typedef struct NormaliseKernel {
    double epsilon;
    bool centres; /* otherwise the mean is taken to be 0, as in RMS norm */
} NormaliseKernel;

/* A row is standardised as ((x * unit - mean) - mean_error) * scale. The unit is a power of two
 * that keeps each step in range. */
typedef enum RowStatistic {
    ROW_UNIT,
    ROW_MEAN,
    ROW_MEAN_ERROR,
    ROW_SCALE,
    ROW_INVERSE_SPREAD, /* 1 / sqrt(variance + epsilon) */
    ROW_STATISTICS
} RowStatistic;

/* A norm of dense float32 data, in which each group of each sample is a *set* that shares its
 * statistics, or else each group of the whole batch. A group has `members` channels, and a channel
 * has a `run` of elements. None of the four numbers is 0.
 *
 * The moments are two outputs: each set's mean, and the root of its variance. They need pooling.
 *
 * For the gradient, the kernel's program gives the gradient of the norm's result. The inputs are
 * that program's, then the data, and then a gamma for each channel. The outputs are the gradients
 * of the data, of gamma and of beta. The first has the shape that the program computes. */
typedef struct NormKernel {
    NormaliseKernel formula;
    int64_t samples;
    int64_t groups;
    int64_t members;
    int64_t run;
    bool pools_samples; /* a group then has one member */
} NormKernel;

/* Turns pairs of features along the last axis. The float32 inputs are the data, and the cosine and
 * the sine for each pair. All are dense along the last axis, and alike in the others. Features
 * beyond the last pair are copied. */
typedef struct RotateKernel {
    bool
        pairs_neighbours; /* otherwise each feature of the first half goes with one of the second */
    bool turns_back;
} RotateKernel;

enum {
    LARGEST_RADIX = 7,
    LONGEST_TRANSFORM = 1 << 16
};

/* Both operands are dense (rows, length, 2), in float32 or float64. The length is from 2 to
 * LONGEST_TRANSFORM, and has no prime factor above LARGEST_RADIX. */
typedef struct FourierKernel {
    bool is_inverse;
    double scale;
    /* Only on the host, and forward: the input is twice as many real numbers, and the output is the
     * first length + 1 numbers of their transform. */
    bool is_real;
} FourierKernel;

/* Of the next pass, when so much of the length is left. It is 0 if there is none. */
static inline int fourier_radix(int64_t length) {
    static const int radices[] = {4, 2, 3, 5, LARGEST_RADIX, 0};
    const int *radix = radices;
    while (*radix != 0 && length % *radix != 0) {
        radix++;
    }
    return *radix;
}

typedef enum IndexMode {
    INDEX_CLIP,
    INDEX_WRAP,
    INDEX_RAISE,     /* fails outside [0, extent) */
    INDEX_PYTHON,    /* a negative index counts from the end; fails outside [-extent, extent) */
    INDEX_UNBOUNDED, /* leaves every index as it is */
} IndexMode;

/* Turns indices of any dtype and shape into positions. Every mode fails on a float that is not a
 * whole number. Only a mode that checks the range may have extent 0. */
typedef struct ResolveKernel {
    IndexMode mode;
    int64_t extent;
    const char *complaint; /* optional and lasting: the message of a failure */
    /* The complaint is of a matrix: a lone one if the index is -1, and otherwise of the one in a
     * batch whose number is -2 less the index. */
    bool blames_matrix;
} ResolveKernel;

typedef struct Bound {
    uint64_t bits;    /* of the greatest magnitude that passes, in the input's dtype */
    const char *name; /* of the parameter, or NULL */
} Bound;

/* The inputs are gradients: any number of dense runs of floats, none of them empty. Without its
 * sign, a float's bits order it as an integer, with NaN last, so one comparison tests it. */
typedef struct ScreenKernel {
    const Bound *bounds; /* one for each input */
    /* Optional, on the host. If its first float is above 1 as the task runs, an overflow is
     * expected. */
    const Buffer *loss_scale;
    bool expects_overflow;
} ScreenKernel;

/* The inputs are the values, then the positions. Other elements of the output stay as they are. */
typedef struct ScatterKernel {
    bool adds;
} ScatterKernel;

/* On a device that `selects`, the output may be shorter than the keys, and has the first few. */
typedef struct SortKernel {
    bool descends;
} SortKernel;

enum {
    /* Bounds a window's numbers and the elements of a plane, so that kernels can work in int32. */
    LARGEST_PLANE = 1 << 28
};

/* How a window slides along one axis. Tap t of window w is at w * stride + t * dilate - pad, which
 * may lie outside the image. */
typedef struct Slide {
    int size;
    int stride;
    int dilate;
    int pad;
} Slide;

typedef struct Window {
    Slide down;
    Slide across;
} Window;

/* A convolution ties three arrays together, and is linear in each. */
typedef enum Role {
    ROLE_IMAGE,    /* (batch, channels, height, width) */
    ROLE_WEIGHTS,  /* (filters, channels / groups, taps down, taps across) */
    ROLE_FEATURES, /* (batch, filters, windows down, windows across) */
    ROLE_LIMIT
} Role;

/* What a replay on the host may join to a convolution: a bias for each filter, perhaps a shortcut
 * of the features' shape, and two bounds. The arrays are further inputs, and are dense. */
typedef struct Epilogue {
    int input_count; /* 0 for no epilogue */
    int is_rectified;
    float least;
    float greatest;
} Epilogue;

/* The inputs have the two other roles, in order. Wanting the features is the convolution itself;
 * wanting either of the others is its gradient. */
typedef struct ConvolutionKernel {
    Role wanted;
    int groups;
    Window window;
    Epilogue epilogue;
} ConvolutionKernel;

typedef enum WindowMode {
    WINDOW_FIND,   /* where in its plane each window's first maximum is, as int32; -1 for none */
    WINDOW_CHOSEN, /* the elements at such argmax indices, which are a second input; 0 for none */
    WINDOW_SUM,
    WINDOW_EACH, /* each tap as a channel of its own */
} WindowMode;

/* From an image to its windows, channel by channel. The transpose goes back, adding as it goes. */
typedef struct WindowKernel {
    WindowMode mode;
    bool is_transposed;
    Window window;
} WindowKernel;

enum {
    DROPOUT_BITS = 23,
    /* Of a query: its greatest score, and 1 / sum(exp(score - that)), which is 0 if it sees no key.
     */
    ATTENTION_STATISTICS = 2,
};

/* The inputs are the query, the key, the value, any mask and any bias. The mask is bool, and the
 * others are floats of up to 32 bits. None is empty, and all have the same batch axes, except that
 * the key and the value both have extent 1 where several matrices of queries share them.
 *
 * The outputs are float32: the results, and optionally their statistics. Backward takes those two
 * and the results' gradient as further inputs. It gives the gradients of the query, the key and the
 * value, and optionally that of the scores.
 *
 * Away from the host, every position is below 2^31, and all inputs but the mask and the bias are
 * dense along their last axis. */
typedef struct AttentionKernel {
    bool is_backward;
    bool has_mask;
    bool has_bias;
    double scale;
    /* With the last query lined up with the last key, a query sees only the keys from this far
     * before its own to this far after it. Neither is more than the queries and keys together. */
    int64_t reach_back;
    int64_t reach_ahead;
    /* A weight is dropped if the random bits for its position are below the threshold. */
    uint64_t key;
    int64_t threshold;
    double survivor_scale;
} AttentionKernel;

/* The keys that any of a run of queries can reach. `lag` is the number of keys less the queries. */
static inline Range attention_reach(const AttentionKernel *settings, Range queries, int64_t lag,
                                    int64_t keys) {
    int64_t first = max_int64(queries.first + lag - settings->reach_back, 0);
    int64_t end = min_int64(queries.end + lag + settings->reach_ahead, keys);
    return (Range){first, max_int64(first, end)};
}

enum {
    MOST_DIMENSIONS = 3
};

/* A user's own. The bytes of its scalars are the program's constants. */
typedef struct UserKernel {
    const struct UserFunction *function; /* NULL: it only makes its operands ready */
    int dimensions;
    size_t global_size[MOST_DIMENSIONS];
    size_t local_size[MOST_DIMENSIONS]; /* or zeros */
} UserKernel;

/* One dense run between the device and the host. The host's side is an operand, or else `host`. */
typedef struct TransferKernel {
    bool to_device;
    void *host;
} TransferKernel;

enum {
    MOST_BATCHED = 64
};

/* Programs that do not depend on each other. Each of their operands is dense, or has no axes, and
 * ends below 2^31. The batch's own inputs are all of those operands. */
typedef struct BatchKernel {
    struct Kernel *members;
    int count;
    uint64_t guards; /* the checks that must all have passed: see task_guard_doubts */
} BatchKernel;

typedef struct FinishKernel {
    bool in_background; /* its caller does not wait */
} FinishKernel;

typedef struct Kernel {
    KernelKind kind;
    int input_count;
    int output_count;
    Operand *operands; /* inputs, then outputs. A program's all have one simplified shape. */
    Program program;
    union {
        ReduceKernel reduce;
        ProductKernel product;
        SoftmaxKernel softmax;
        NormaliseKernel normalise;
        NormKernel norm;
        RotateKernel rotate;
        RoutineKernel routine;
        FourierKernel fourier;
        ResolveKernel resolve;
        ScreenKernel screen;
        ScatterKernel scatter;
        SortKernel sort;
        ConvolutionKernel convolution;
        WindowKernel window;
        AttentionKernel attention;
        BatchKernel batch;
        struct Script *script;
        UserKernel user;
        TransferKernel transfer;
        FinishKernel finish;
    };
} Kernel;

static inline const Operand *kernel_output(const Kernel *kernel) {
    return &kernel->operands[kernel->input_count];
}

static inline int64_t routine_items(const Kernel *kernel) {
    return kernel->operands[0].layout.shape.dims[0];
}

const char *kernel_name(const Kernel *kernel);

/* Covers all that it computes, but neither its buffers nor a screen's bounds. */
uint64_t kernel_fingerprint(const Kernel *kernel);

/* layouts_simplify, for a program's operands. */
void operands_simplify(Operand *operands, int count);

/* Whether the host would run it sooner than hand it to a worker. Such a kernel may run beside
 * others. */
bool kernel_is_tiny(const Kernel *kernel);

/* Whether some output must start its buffer. */
static inline bool kernel_needs_whole_outputs(const Kernel *kernel) {
    KernelKind kind = kernel->kind;
    return kind == KERNEL_USER || kind == KERNEL_QUANTISE || kind == KERNEL_ROW_GRADIENT ||
           kind == KERNEL_ATTENTION || (kind == KERNEL_NORMALISE && kernel->output_count > 1);
}

/* Whether a factor of a product is stored in fewer bits than the sums have. */
static inline bool product_is_narrow(const Kernel *kernel) {
    NDDType sums = kernel_output(kernel)->dtype;
    return kernel->operands[0].dtype != sums || kernel->operands[1].dtype != sums;
}

/* Whether an OpenCL device runs it as a matrix product. The layouts are in the order of the roles.
 */
bool convolution_suits_products(const ConvolutionKernel *convolution, const Layout *const *layouts);

/* Which operand of a convolution has the role. */
static inline int role_position(Role wanted, Role role) {
    return role == wanted ? 2 : (int)role - (role > wanted);
}

static inline const Operand *convolution_operand(const Kernel *kernel, Role role) {
    return &kernel->operands[role_position(kernel->convolution.wanted, role)];
}

static inline const Operand *window_image(const Kernel *kernel) {
    return kernel->window.is_transposed ? kernel_output(kernel) : kernel->operands;
}

static inline const Operand *window_results(const Kernel *kernel) {
    return kernel->window.is_transposed ? kernel->operands : kernel_output(kernel);
}

/* The operand whose values make the kernel fail unless they are in [lowest, extent). Kernels
 * read a float that is not a whole number as INT64_MIN, and hold the others within LARGEST_INDEX.
 */
#define LARGEST_INDEX (INT64_C(1) << 62)
typedef struct IndexCheck {
    const Operand *indices; /* NULL if the kernel cannot fail so */
    int64_t lowest;
    int64_t extent;
} IndexCheck;

IndexCheck kernel_index_check(const Kernel *kernel);

/* Whether it can fail for what its inputs hold. */
static inline bool kernel_checks(const Kernel *kernel) {
    return kernel->kind == KERNEL_SCREEN || kernel_index_check(kernel).indices != NULL;
}

/* A reduction's input, split into the axes that stay and those that go. */
typedef struct ReducePlan {
    Layout kept;
    Layout reduced; /* its offset is 0 */
    int64_t outputs;
    int64_t length;
    bool by_columns; /* neighbouring outputs are nearer in memory than neighbouring terms */
} ReducePlan;

ReducePlan reduce_plan(const Kernel *kernel);
NDDType reduce_term_dtype(const Kernel *kernel);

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

/* The same for an input that a screen does not pass. */
bool kernel_fail_screen(const Kernel *kernel, int input);

#endif
