/* The batching rules: how each kind of kernel takes all the examples of an nd_vmap in one launch.
 * An input that is the same for every example has the stride 0 along their axis. */
#include "ndarray/fusion/mapped.h"

#include "ndarray/fusion/recipe.h"

static int operand_count(const Lifted *lifted) {
    return lifted->kernel.input_count + lifted->kernel.output_count;
}

static bool is_common(const Array *operand) {
    return operand->layout.strides[0] == 0;
}

static bool replace(Array **operand, Array *other) {
    if (other != NULL) {
        array_release(*operand);
        *operand = other;
    }
    return other != NULL;
}

static bool make_dense(Array **input) {
    return layout_is_dense(&(*input)->layout) ||
           replace(input, array_copy(*input, array_dtype(*input)));
}

static bool take_first_example(Array **input) {
    Layout layout = layout_select_axes(&(*input)->layout, ~1U);
    return replace(input, array_view(*input, &layout));
}

/* An output is never copied. Nor is a common input that would then outgrow the output, such as a
 * table to look things up in. */
static bool reshape(Lifted *lifted, int item, NDShape shape) {
    Array **operand = &lifted->operands[item];
    Layout layout;
    if (layout_reshape(&(*operand)->layout, &shape, &layout)) {
        return replace(operand, array_view(*operand, &layout));
    }
    const Array *output = lifted->operands[lifted->kernel.input_count];
    bool may_copy = item < lifted->kernel.input_count && !array_is_quantised(*operand) &&
                    !(is_common(*operand) && array_size(*operand) > array_size(output));
    return may_copy && replace(operand, array_read_as(*operand, &shape));
}

/* Joins the examples' axis to the next. */
static bool fold(Lifted *lifted, int item) {
    NDShape shape = shape_without_axis(array_shape(lifted->operands[item]), 0);
    shape.dims[0] *= lifted->examples;
    return reshape(lifted, item, shape);
}

static bool fold_all(Lifted *lifted) {
    bool is_folded = true;
    for (int item = 0; item < operand_count(lifted) && is_folded; item++) {
        is_folded = fold(lifted, item);
    }
    return is_folded;
}

static bool fold_all_densely(Lifted *lifted) {
    bool is_dense = true;
    for (int item = 0; item < lifted->kernel.input_count && is_dense; item++) {
        is_dense = make_dense(&lifted->operands[item]);
    }
    return is_dense && fold_all(lifted);
}

static bool uses_positions(const Program *program) {
    bool uses = false;
    for (Register here = 0; here < program->length; here++) {
        uses = uses || program->instructions[here].opcode == OP_POSITION;
    }
    return uses;
}

static bool lift_reduction(Lifted *lifted) {
    ReduceKernel *reduce = &lifted->kernel.reduce;
    reduce->axes <<= 1;
    if (lifted->kernel.program.length > 0) {
        reduce->shape = *array_shape(lifted->operands[0]);
    }
    return !uses_positions(&lifted->kernel.program);
}

static bool make_matrix(Array **factor) {
    MatrixForm form;
    return matrix_form(&(*factor)->layout, &form) ||
           replace(factor, array_copy(*factor, array_dtype(*factor)));
}

/* All but the second factor become one tall matrix. */
static bool stack_rows(Lifted *lifted) {
    bool is_stacked = true;
    for (int item = 0; item < operand_count(lifted) && is_stacked; item++) {
        const int64_t *dims = array_shape(lifted->operands[item])->dims;
        is_stacked = item == 1 ? take_first_example(&lifted->operands[1])
                               : reshape(lifted, item, ND_SHAPE(1, dims[0] * dims[2], dims[3]));
    }
    return is_stacked && make_matrix(&lifted->operands[0]);
}

/* For a product with one column: c' = b' a', which has one row. */
static bool transpose_product(Lifted *lifted) {
    Array *first = lifted->operands[0];
    lifted->operands[0] = lifted->operands[1];
    lifted->operands[1] = first;
    bool is_transposed = true;
    for (int item = 0; item < operand_count(lifted) && is_transposed; item++) {
        Array **operand = &lifted->operands[item];
        Layout layout = layout_permute(&(*operand)->layout, (int[]){0, 1, 3, 2});
        is_transposed = replace(operand, array_view(*operand, &layout));
    }
    return is_transposed;
}

/* One large product beats many small ones, so examples that share a factor are multiplied together.
 */
static bool lift_product(Lifted *lifted) {
    Array *const *factors = lifted->operands;
    const int64_t *dims = array_shape(lifted->operands[lifted->kernel.input_count])->dims;
    if (dims[1] == 1 && is_common(factors[1])) {
        return stack_rows(lifted);
    }
    if (dims[1] == 1 && dims[3] == 1 && is_common(factors[0])) {
        return transpose_product(lifted) && stack_rows(lifted);
    }
    return fold_all(lifted) && make_matrix(&lifted->operands[0]) &&
           make_matrix(&lifted->operands[1]);
}

/* Examples that share their weights are just a larger batch of images. */
static bool lift_convolution(Lifted *lifted) {
    Role wanted = lifted->kernel.convolution.wanted;
    int weights = role_position(wanted, ROLE_WEIGHTS);
    if (wanted == ROLE_WEIGHTS || !is_common(lifted->operands[weights]) ||
        array_size(lifted->operands[0]) > INT32_MAX ||
        array_size(lifted->operands[1]) > INT32_MAX ||
        array_size(lifted->operands[2]) > INT32_MAX) {
        return false;
    }
    return take_first_example(&lifted->operands[weights]) &&
           make_dense(&lifted->operands[1 - weights]) && fold(lifted, 1 - weights) &&
           fold(lifted, 2);
}

static bool lift_lookup(Lifted *lifted) {
    return lifted->kernel.input_count == 2 && is_common(lifted->operands[0]) &&
           take_first_example(&lifted->operands[0]) && make_dense(&lifted->operands[1]) &&
           fold(lifted, 1) && fold(lifted, 2);
}

/* Dropout goes by positions, which must be those that the forward pass had. */
static bool lift_attention(const Lifted *lifted) {
    bool suits = lifted->kernel.attention.threshold == 0;
    for (int item = 0; item < operand_count(lifted) && suits; item++) {
        suits = layout_range(&lifted->operands[item]->layout).end <= INT32_MAX;
    }
    return suits;
}

static bool are_outputs_dense(const Lifted *lifted) {
    bool are_dense = true;
    for (int item = lifted->kernel.input_count; item < operand_count(lifted); item++) {
        are_dense = are_dense && layout_is_dense(&lifted->operands[item]->layout);
    }
    return are_dense;
}

bool lifted_apply_rule(Lifted *lifted) {
    KernelKind kind = lifted->kernel.kind;
    if (kind != KERNEL_PROGRAM && kind != KERNEL_SCATTER && !are_outputs_dense(lifted)) {
        return false;
    }
    switch (kind) {
    case KERNEL_PROGRAM:
        return lifted->draws || !uses_positions(&lifted->kernel.program);
    case KERNEL_REDUCE:
        return lift_reduction(lifted);
    case KERNEL_GEMM:
        return lift_product(lifted);
    case KERNEL_QUANTISE:
        return make_dense(&lifted->operands[0]) && fold(lifted, 0) &&
               fold(lifted, lifted->kernel.input_count);
    case KERNEL_DEQUANTISE:
        return lift_lookup(lifted);
    case KERNEL_RESOLVE:
    case KERNEL_ROTATE:
        return true;
    case KERNEL_SOFTMAX:
    case KERNEL_NORMALISE:
    case KERNEL_GATHER:
    case KERNEL_SCATTER:
    case KERNEL_SCAN:
    case KERNEL_SORT:
    case KERNEL_ROUTINE:
        return fold_all(lifted);
    case KERNEL_CONVOLUTION:
        return lift_convolution(lifted);
    case KERNEL_WINDOW:
    case KERNEL_FOURIER:
        return fold_all_densely(lifted);
    case KERNEL_ATTENTION:
        return lift_attention(lifted);
    case KERNEL_TRANSFER:
        return make_dense(&lifted->operands[0]);
    default:
        return false; /* it sums over its whole batch, or is a user's own */
    }
}
