/* A kernel is hashed field by field, since its structs have padding. */
#include "base/fingerprint.h"
#include "device/kernel.h"

static int64_t bits_of(double number) {
    int64_t bits = 0;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

static int64_t of_shape(const NDShape *shape) {
    return (int64_t)fingerprint_of_words(shape->dims, (size_t)shape->ndim);
}

static uint64_t of_operand(const Operand *operand) {
    const Layout *layout = &operand->layout;
    uint64_t fingerprint = FINGERPRINT(operand->dtype, of_shape(&layout->shape), layout->offset);
    for (int axis = 0; axis < layout->shape.ndim; axis++) {
        int64_t stride = layout->shape.dims[axis] > 1 ? layout->strides[axis] : 0;
        fingerprint = fingerprint_add(fingerprint, (uint64_t)stride);
    }
    return fingerprint;
}

static uint64_t of_program(const Program *program, int output_count) {
    uint64_t fingerprint =
        fingerprint_of_bytes(program->instructions, (size_t)program->length * sizeof(Instruction));
    for (Register here = 0; here < program->length; here++) {
        const Instruction *instruction = &program->instructions[here];
        uint64_t bits = 0;
        if (instruction->opcode == OP_CONSTANT) {
            memcpy(&bits, &program->constants[instruction->arguments[0]],
                   dtype_size(dtype_widened(instruction->dtype)));
            fingerprint = fingerprint_add(fingerprint, bits);
        }
    }
    size_t results = program->length > 0 ? (size_t)output_count : 0;
    return fingerprint_add(fingerprint, fingerprint_of_bytes(program->results, results));
}

static int64_t of_window(const Window *window) {
    return (int64_t)fingerprint_of_bytes(window, sizeof *window);
}

static int64_t of_formula(const NormaliseKernel *formula) {
    return (int64_t)FINGERPRINT(bits_of(formula->epsilon), formula->centres);
}

static uint64_t of_attention(const AttentionKernel *attention) {
    return FINGERPRINT(attention->is_backward, attention->has_mask, attention->has_bias,
                       bits_of(attention->scale), attention->reach_back, attention->reach_ahead,
                       (int64_t)attention->key, attention->threshold,
                       bits_of(attention->survivor_scale));
}

static uint64_t of_routine(const RoutineKernel *routine) {
    return FINGERPRINT(routine->routine, routine->by_lapack, bits_of(routine->number),
                       (int64_t)fingerprint_of_bytes(routine->sizes, sizeof routine->sizes));
}

static uint64_t of_user_kernel(const Kernel *kernel) {
    const UserKernel *user = &kernel->user;
    size_t bytes = (size_t)user->dimensions * sizeof(size_t);
    const Program *scalars = &kernel->program;
    return FINGERPRINT(
        (intptr_t)user->function, (int64_t)fingerprint_of_bytes(user->global_size, bytes),
        (int64_t)fingerprint_of_bytes(user->local_size, bytes),
        (int64_t)fingerprint_of_bytes(scalars->constants, sizeof scalars->constants));
}

static uint64_t of_settings(const Kernel *kernel) {
    const ReduceKernel *reduce = &kernel->reduce;
    const NormKernel *norm = &kernel->norm;
    switch (kernel->kind) {
    case KERNEL_REDUCE:
        return FINGERPRINT(reduce->fold, reduce->result, reduce->axes, reduce->ddof,
                           of_shape(&reduce->shape));
    case KERNEL_RESOLVE:
        return FINGERPRINT(kernel->resolve.mode, kernel->resolve.extent);
    case KERNEL_SOFTMAX:
        return FINGERPRINT(kernel->softmax.result, bits_of(kernel->softmax.scale));
    case KERNEL_NORMALISE:
    case KERNEL_ROW_GRADIENT:
        return FINGERPRINT(of_formula(&kernel->normalise));
    case KERNEL_SCATTER:
        return kernel->scatter.adds;
    case KERNEL_SORT:
        return kernel->sort.descends;
    case KERNEL_CONVOLUTION:
        return fingerprint_of_bytes(&kernel->convolution, sizeof kernel->convolution);
    case KERNEL_WINDOW:
        return FINGERPRINT(kernel->window.mode, kernel->window.is_transposed,
                           of_window(&kernel->window.window));
    case KERNEL_ATTENTION:
        return of_attention(&kernel->attention);
    case KERNEL_ROTATE:
        return FINGERPRINT(kernel->rotate.pairs_neighbours, kernel->rotate.turns_back);
    case KERNEL_ROUTINE:
        return of_routine(&kernel->routine);
    case KERNEL_FOURIER:
        return FINGERPRINT(kernel->fourier.is_inverse, kernel->fourier.is_real,
                           bits_of(kernel->fourier.scale));
    case KERNEL_MOMENTS:
    case KERNEL_NORM_GRADIENT:
        return FINGERPRINT(of_formula(&norm->formula), norm->samples, norm->groups, norm->members,
                           norm->run, norm->pools_samples);
    case KERNEL_USER:
        return of_user_kernel(kernel);
    default:
        return 0;
    }
}

uint64_t kernel_fingerprint(const Kernel *kernel) {
    uint64_t fingerprint =
        FINGERPRINT(kernel->kind, kernel->input_count, (int64_t)of_settings(kernel),
                    (int64_t)of_program(&kernel->program, kernel->output_count));
    for (int item = 0; item < kernel->input_count + kernel->output_count; item++) {
        fingerprint = fingerprint_add(fingerprint, of_operand(&kernel->operands[item]));
    }
    for (int item = 0; kernel->kind == KERNEL_BATCH && item < kernel->batch.count; item++) {
        const Kernel *member = &kernel->batch.members[item];
        fingerprint =
            fingerprint_add(fingerprint, of_program(&member->program, member->output_count));
    }
    return fingerprint;
}
