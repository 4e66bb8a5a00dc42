/* Batch norm's statistics in one pass, and the gradient of any norm in two, of which the second
 * finds its set in the cache. The sums are of deviations from the set's first element, so that in
 * double their squares cannot cancel enough to show in float32. */
#include "cpu/runtime/kernels.h"

#include "cpu/kernels/evaluation.h"
#include "cpu/runtime/parallel.h"
#include "cpu/runtime/scratch.h"
#include <math.h>
#include <string.h>

enum {
    /* The gradients of gamma and beta are summed in parts, each over a range of the samples. */
    MOST_PARTS = 32,
    MOST_PART_SUMS = 1 << 18,
    WORK_PER_ELEMENT = 3,
};

typedef struct Job {
    const Kernel *kernel;
    const NormKernel *norm;
    const float *data;
    const float *gammas;
    float *gradients; /* of the result at first, and of the data in the end */
    Evaluation incoming;
    int64_t parts;
    double *sums; /* for each part: gamma's, beta's, and twice as much room for `run_sums` */
} Job;

static int64_t channel_count(const NormKernel *norm) {
    return norm->groups * norm->members;
}

static int64_t set_start(const NormKernel *norm, int64_t sample, int64_t group) {
    return (sample * norm->groups + group) * norm->members * norm->run;
}

static double chain(double gradient, double slope) {
    return gradient != 0 ? gradient * slope : 0;
}

static void add_sums(NormSums *total, NormSums sums, double gamma) {
    total->deviations += sums.deviations;
    total->squares += sums.squares;
    total->pulls += chain(sums.pulls, gamma);
    total->products += chain(sums.products, gamma);
}

static double variance_of(const NormSums *sums, double count, double offset) {
    double variance = sums->squares / count - offset * offset;
    return variance < 0 ? 0 : variance;
}

static void find_moments(const void *argument, int64_t first, int64_t end) {
    const Kernel *kernel = argument;
    const NormKernel *norm = &kernel->norm;
    const float *data = operand_elements(&kernel->operands[0]);
    double count = (double)norm->samples * (double)norm->run;
    for (int64_t group = first; group < end; group++) {
        float pivot = data[set_start(norm, 0, group)];
        NormSums sums = {0};
        for (int64_t sample = 0; sample < norm->samples; sample++) {
            const float *run = data + set_start(norm, sample, group);
            add_sums(&sums, loops.norm.measure(run, NULL, NULL, pivot, norm->run), 1);
        }
        double offset = sums.deviations / count;
        ((float *)operand_elements(&kernel->operands[1]))[group] = (float)(pivot + offset);
        ((float *)operand_elements(&kernel->operands[2]))[group] =
            (float)sqrt(variance_of(&sums, count, offset));
    }
}

bool cpu_run_moments(const Kernel *kernel) {
    parallel_for(kernel->norm.groups, shape_size(&kernel->operands[0].layout.shape), find_moments,
                 kernel);
    return true;
}

static NormSlope slope_of(const NormKernel *norm, const NormSums *sums, float pivot,
                          int64_t elements) {
    double count = (double)elements;
    double offset = norm->formula.centres ? sums->deviations / count : 0;
    double inverse = 1 / sqrt(variance_of(sums, count, offset) + norm->formula.epsilon);
    return (NormSlope){pivot + offset, inverse, norm->formula.centres ? sums->pulls / count : 0,
                       chain(sums->products - chain(sums->pulls, offset), inverse) / count};
}

/* One thread's place in the job. */
typedef struct Set {
    const Job *job;
    Registers *registers;
    int64_t group;
    NormChannels channels; /* of the group */
    double *run_sums;
} Set;

static void receive_gradients(const Set *set, int64_t first, int64_t count) {
    const Evaluation *incoming = &set->job->incoming;
    for (int64_t done = 0; done < count; done += incoming->tile) {
        evaluate(incoming, set->registers, first + done,
                 (int)min_int64(incoming->tile, count - done));
    }
}

/* Each element has a gamma of its own, as in layer norm. */
static void differentiate_row(const Set *set, int64_t sample) {
    const NormKernel *norm = set->job->norm;
    int64_t start = set_start(norm, sample, set->group);
    const float *data = set->job->data + start;
    float *gradients = set->job->gradients + start;
    float pivot = norm->formula.centres ? *data : 0;
    receive_gradients(set, start, norm->members);
    NormSums sums = loops.norm.measure(data, gradients, set->channels.gammas, pivot, norm->members);
    NormSlope slope = slope_of(norm, &sums, pivot, norm->members);
    loops.norm.pull_row(gradients, data, &slope, &set->channels, norm->members);
}

/* The first pass of a set of runs. Each member's sum of gradients goes to its `run_sums`, and the
 * second half of those gets its sum of products. */
static NormSums measure_runs(const Set *set, Range samples, float pivot) {
    const Job *job = set->job;
    const NormKernel *norm = job->norm;
    NormSums total = {0};
    memset(set->run_sums, 0, 2 * (size_t)norm->members * sizeof(double));
    for (int64_t sample = samples.first; sample < samples.end; sample++) {
        for (int64_t member = 0; member < norm->members; member++) {
            int64_t start = set_start(norm, sample, set->group) + member * norm->run;
            receive_gradients(set, start, norm->run);
            NormSums sums = loops.norm.measure(job->data + start, job->gradients + start, NULL,
                                               pivot, norm->run);
            set->run_sums[member] += sums.pulls;
            set->run_sums[norm->members + member] += sums.products;
            add_sums(&total, sums, set->channels.gammas[member]);
        }
    }
    return total;
}

static void differentiate_runs(const Set *set, Range samples) {
    const Job *job = set->job;
    const NormKernel *norm = job->norm;
    float pivot = job->data[set_start(norm, samples.first, set->group)];
    NormSums sums = measure_runs(set, samples, pivot);
    NormSlope slope =
        slope_of(norm, &sums, pivot, (samples.end - samples.first) * norm->members * norm->run);
    for (int64_t member = 0; member < norm->members; member++) {
        double pulls = set->run_sums[member];
        double products = set->run_sums[norm->members + member] - chain(pulls, slope.mean - pivot);
        set->channels.gamma_sums[member] += chain(products, slope.inverse);
        set->channels.beta_sums[member] += pulls;
        for (int64_t sample = samples.first; sample < samples.end; sample++) {
            int64_t start = set_start(norm, sample, set->group) + member * norm->run;
            loops.norm.pull_run(job->gradients + start, job->data + start, &slope,
                                set->channels.gammas[member], norm->run);
        }
    }
}

static void differentiate_parts(const void *argument, int64_t first, int64_t end) {
    const Job *job = argument;
    const NormKernel *norm = job->norm;
    Registers registers;
    evaluation_begin(&job->incoming, &registers);
    for (int64_t item = first; item < end; item++) {
        int64_t part = item / norm->groups;
        int64_t channel = item % norm->groups * norm->members;
        double *sums = job->sums + 4 * part * channel_count(norm);
        Set set = {job,
                   &registers,
                   item % norm->groups,
                   {job->gammas + channel, sums + channel, sums + channel_count(norm) + channel},
                   sums + 2 * (channel_count(norm) + channel)};
        Range samples = {norm->samples * part / job->parts,
                         norm->samples * (part + 1) / job->parts};
        int64_t step = norm->pools_samples ? norm->samples : 1;
        for (int64_t sample = samples.first; sample < samples.end; sample += step) {
            if (norm->run == 1 && !norm->pools_samples) {
                differentiate_row(&set, sample);
            } else {
                differentiate_runs(&set, (Range){sample, sample + step});
            }
        }
    }
}

static void plan_incoming(Evaluation *incoming, const Kernel *kernel) {
    const Operand *target = kernel_output(kernel);
    incoming->program = &kernel->program;
    incoming->input_count = kernel->input_count - 2;
    incoming->output_count = 1;
    incoming->count = shape_size(&target->layout.shape);
    for (int item = 0; item < incoming->input_count; item++) {
        Layout layout = layout_broadcast(&kernel->operands[item].layout, &target->layout.shape);
        walk_begin(&incoming->walks[item], &kernel->operands[item], &layout);
    }
    walk_begin(&incoming->walks[incoming->input_count], target, &target->layout);
    evaluation_plan(incoming);
}

static void join_parts(const Job *job) {
    int64_t channels = channel_count(job->norm);
    loops.add_block[COMPUTE_DOUBLE](&(Matrix){job->sums, 0, 1},
                                    &(Matrix){job->sums + 4 * channels, 4 * channels, 1},
                                    job->parts - 1, 2 * channels);
    for (int output = 0; output < 2; output++) {
        float *gradient = operand_elements(kernel_output(job->kernel) + 1 + output);
        for (int64_t channel = 0; channel < channels; channel++) {
            gradient[channel] = (float)job->sums[output * channels + channel];
        }
    }
}

bool cpu_run_norm_gradient(const Kernel *kernel) {
    const NormKernel *norm = &kernel->norm;
    const Operand *outputs = kernel_output(kernel);
    Job job = {kernel, norm, operand_elements(outputs - 2), operand_elements(outputs - 1),
               operand_elements(outputs)};
    int64_t affordable = min_int64(divide_up(MOST_PART_SUMS, channel_count(norm)), MOST_PARTS);
    job.parts = norm->pools_samples ? 1 : min_int64(norm->samples, affordable);
    size_t bytes = 4 * (size_t)(job.parts * channel_count(norm)) * sizeof(double);
    job.sums = scratch_reserve(SCRATCH_OPERANDS, bytes);
    if (job.sums == NULL) {
        return false;
    }
    memset(job.sums, 0, bytes);
    plan_incoming(&job.incoming, kernel);
    parallel_for(job.parts * norm->groups, job.incoming.count * WORK_PER_ELEMENT,
                 differentiate_parts, &job);
    join_parts(&job);
    return true;
}
