/* The program that follows nearly every convolution: a bias for each channel, perhaps a shortcut,
 * and a rectifier. One loop gives the same bits as its instructions would, in a third of the time.
 */
#include "cpu/kernels/evaluation.h"
#include "cpu/runtime/kernels.h"
#include "cpu/runtime/parallel.h"
#include "device/pool.h"
#include <math.h>

enum {
    SHORTEST_ROW = 32,
    FEWEST_ROWS = 8
};

typedef struct Job {
    const Kernel *kernel;
    BiasedSum form; /* with no terms and no biases */
    int term_count;
    const Operand *terms[2];
    const Operand *biases[2]; /* or NULL */
    Layout bias_rows[2];
    int64_t length; /* of a row */
} Job;

/* NULL unless the register has that opcode, in float32. */
static const Instruction *found_at(const Job *job, Register here, Opcode opcode) {
    const Instruction *instruction = &job->kernel->program.instructions[here];
    return instruction->opcode == opcode && instruction->dtype == ND_FLOAT32 ? instruction : NULL;
}

static const Operand *loaded_at(const Job *job, Register here) {
    const Instruction *load = found_at(job, here, OP_LOAD);
    const Operand *operand = load != NULL ? &job->kernel->operands[load->arguments[0]] : NULL;
    return operand != NULL && operand->dtype == ND_FLOAT32 ? operand : NULL;
}

/* Returns the register that is bounded, or this one if it is no such bound. */
static Register take_bound(const Job *job, Register here, Opcode opcode, float *bound) {
    const Instruction *extreme = found_at(job, here, opcode);
    const Instruction *constant =
        extreme != NULL ? found_at(job, extreme->arguments[1], OP_CONSTANT) : NULL;
    float number =
        constant != NULL ? job->kernel->program.constants[constant->arguments[0]].as_float : NAN;
    *bound = isnan(number) ? *bound : number;
    return constant == NULL || isnan(number) ? here : extreme->arguments[0];
}

static bool take_term(Job *job, Register here) {
    const Instruction *sum = found_at(job, here, OP_ADD);
    const Operand *term = loaded_at(job, sum != NULL ? sum->arguments[0] : here);
    const Operand *bias = sum != NULL ? loaded_at(job, sum->arguments[1]) : NULL;
    int last = kernel_output(job->kernel)->layout.shape.ndim - 1;
    if (term == NULL || !layout_is_dense(&term->layout) ||
        (sum != NULL && (bias == NULL || bias->layout.strides[last] != 0))) {
        return false;
    }
    if (bias != NULL) {
        job->biases[job->term_count] = bias;
        job->bias_rows[job->term_count] = layout_select_axes(&bias->layout, ~(1U << last));
    }
    job->terms[job->term_count++] = term;
    return true;
}

static bool take_program(Job *job) {
    Register here =
        take_bound(job, job->kernel->program.results[0], OP_MINIMUM, &job->form.greatest);
    const Instruction *rectifier = found_at(job, here, OP_RELU);
    job->form.is_rectified = rectifier != NULL;
    here = rectifier != NULL ? rectifier->arguments[0]
                             : take_bound(job, here, OP_MAXIMUM, &job->form.least);
    const Instruction *sum = found_at(job, here, OP_ADD);
    return take_term(job, here) ||
           (sum != NULL && take_term(job, sum->arguments[0]) && take_term(job, sum->arguments[1]));
}

static void run_rows(const void *argument, int64_t first, int64_t end) {
    const Job *job = argument;
    float *results = operand_elements(kernel_output(job->kernel));
    BiasedSum sum = job->form;
    for (int64_t row = first; row < end; row++) {
        for (int item = 0; item < job->term_count; item++) {
            const float *biases =
                job->biases[item] != NULL ? job->biases[item]->buffer->memory : NULL;
            sum.terms[item] = (const float *)operand_elements(job->terms[item]) + row * job->length;
            sum.biases[item] =
                biases != NULL ? biases[layout_position(&job->bias_rows[item], row)] : -0.0F;
        }
        loops.biased_sum(results + row * job->length, &sum, job->length);
    }
}

static bool recognise(const Kernel *kernel, Job *job) {
    const Layout *output = &kernel_output(kernel)->layout;
    int last = output->shape.ndim - 1;
    if (last < 1 || output->shape.dims[last] < SHORTEST_ROW || kernel->output_count != 1 ||
        kernel_output(kernel)->dtype != ND_FLOAT32 || !layout_is_dense(output)) {
        return false;
    }
    *job = (Job){
        kernel, {.least = -INFINITY, .greatest = INFINITY}, .length = output->shape.dims[last]};
    return shape_product(&output->shape, 0, last) >= FEWEST_ROWS && take_program(job);
}

bool run_if_biased_sum(const Kernel *kernel) {
    Job job;
    if (!recognise(kernel, &job)) {
        return false;
    }
    int64_t count = shape_size(&kernel_output(kernel)->layout.shape);
    parallel_for(count / job.length, count, run_rows, &job);
    return true;
}

static bool has_one_for_each_filter(const Layout *bias, const NDShape *features) {
    int axis = bias->shape.ndim - 2;
    return shape_size(&bias->shape) == shape_size(features) &&
           bias->shape.dims[axis] == features->dims[1] &&
           bias->shape.dims[axis + 1] == shape_product(features, 2, 4) &&
           bias->strides[axis] == 1 && (axis == 0 || (axis == 1 && bias->strides[0] == 0));
}

bool cpu_find_epilogue(const Kernel *convolution, const Kernel *program, int input,
                       Epilogue *epilogue, int *positions) {
    Job job;
    if (convolution->convolution.wanted != ROLE_FEATURES || !recognise(program, &job)) {
        return false;
    }
    int own = job.terms[0] != &program->operands[input];
    if (job.terms[own] != &program->operands[input] || job.biases[own] == NULL ||
        job.biases[!own] != NULL ||
        !has_one_for_each_filter(&job.biases[own]->layout,
                                 &kernel_output(convolution)->layout.shape)) {
        return false;
    }
    *epilogue =
        (Epilogue){job.term_count, job.form.is_rectified, job.form.least, job.form.greatest};
    positions[0] = (int)(job.biases[own] - program->operands);
    positions[1] = job.term_count > 1 ? (int)(job.terms[!own] - program->operands) : 0;
    return true;
}
