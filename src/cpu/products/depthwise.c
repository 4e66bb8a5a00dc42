/* A slab of channels is transposed, so that one vector serves a tap of several channels. */
#include "cpu/products/convolution.h"

#include "cpu/runtime/parallel.h"
#include "cpu/runtime/scratch.h"
#include "cpu/runtime/walk.h"
#include <string.h>

enum {
    MOST_PADDED_PIXELS = 1 << 15,
    BAND_PIXELS = 2048 /* so that a band and its features stay in cache */
};

typedef struct Job {
    const Kernel *kernel;
    SlabConvolution form; /* with no operands */
    int64_t pixels[ROLE_LIMIT];
    int64_t padded_width;
    int64_t samples;
    int64_t slabs;
    int64_t bands; /* of rows, in which the features are found; 1 for a gradient */
    float *spaces; /* for each member: the operands, and then a sum of weights */
    int64_t space_floats;
    const Ending *ending;
} Job;

static const int64_t *dims_of(const Kernel *kernel, Role role) {
    return convolution_operand(kernel, role)->layout.shape.dims;
}

/* Between an operand's planes and their slab. The weights have no sample. */
static void move_slab(const Job *job, Role role, float *slab, int64_t sample, int64_t channel) {
    const Window *window = &job->kernel->convolution.window;
    const int64_t *dims = dims_of(job->kernel, role);
    int64_t channels = job->kernel->convolution.groups;
    int64_t count = min_int64(SLAB, channels - channel);
    int64_t plane = dims[2] * dims[3];
    float *planes = (float *)operand_elements(convolution_operand(job->kernel, role)) +
                    (sample * channels + channel) * plane;
    bool is_padded = role == ROLE_IMAGE;
    int64_t run = is_padded ? dims[3] : plane;
    slab += is_padded ? (window->down.pad * job->padded_width + window->across.pad) * SLAB : 0;
    for (int64_t done = 0; done < plane; done += run, slab += job->padded_width * SLAB) {
        if (role == job->kernel->convolution.wanted) {
            loops.transpose[COMPUTE_FLOAT](planes + done, plane, slab, SLAB, run, count);
        } else {
            loops.transpose[COMPUTE_FLOAT](slab, SLAB, planes + done, plane, count, run);
        }
    }
}

static SlabConvolution begin_space(const Job *job) {
    SlabConvolution slab = job->form;
    float *space = job->spaces + parallel_member() * job->space_floats;
    memset(space, 0, (size_t)job->space_floats * sizeof *space);
    for (Role role = 0; role < ROLE_LIMIT; role++) {
        slab.operands[role] = space;
        space += job->pixels[role] * SLAB;
    }
    return slab;
}

static void slide_sample(const Job *job, const SlabConvolution *slab, int64_t sample,
                         int64_t channel) {
    Role wanted = job->kernel->convolution.wanted;
    for (Role role = 0; role < ROLE_LIMIT; role++) {
        if (role != wanted) {
            move_slab(job, role, slab->operands[role], role == ROLE_WEIGHTS ? 0 : sample, channel);
        } else {
            memset(slab->operands[role], 0, (size_t)job->pixels[role] * SLAB * sizeof(float));
        }
    }
    loops.slide(slab, wanted);
}

static void run_images(const void *argument, int64_t first, int64_t end) {
    const Job *job = argument;
    SlabConvolution slab = begin_space(job);
    for (int64_t item = first; item < end; item++) {
        slide_sample(job, &slab, item / job->slabs, item % job->slabs * SLAB);
        move_slab(job, ROLE_IMAGE, slab.operands[ROLE_IMAGE], item / job->slabs,
                  item % job->slabs * SLAB);
    }
}

/* The rows of the padded image that so many rows of windows meet. */
static int64_t rows_met(const Slide *down, int64_t windows) {
    return (windows - 1) * down->stride + (int64_t)(down->size - 1) * down->dilate + 1;
}

static float *plane_of(const Job *job, Role role, int64_t sample, int64_t channel) {
    const int64_t *dims = dims_of(job->kernel, role);
    return (float *)operand_elements(convolution_operand(job->kernel, role)) +
           (sample * dims[1] + channel) * dims[2] * dims[3];
}

static void slide_band(const Job *job, SlabConvolution slab, int64_t sample, int64_t channel,
                       int64_t band) {
    const Window *window = &job->kernel->convolution.window;
    const int64_t *image = dims_of(job->kernel, ROLE_IMAGE);
    int64_t count = min_int64(SLAB, image[1] - channel);
    int64_t all_windows = slab.windows_down;
    int64_t first = part_start(all_windows, job->bands, band);
    slab.windows_down = part_start(all_windows, job->bands, band + 1) - first;
    const float *plane = plane_of(job, ROLE_IMAGE, sample, channel);
    for (int64_t row = 0; row < rows_met(&window->down, slab.windows_down); row++) {
        float *pixels =
            slab.operands[ROLE_IMAGE] + (row * job->padded_width + window->across.pad) * SLAB;
        int64_t y = first * window->down.stride - window->down.pad + row;
        if (y >= 0 && y < image[2]) {
            loops.transpose[COMPUTE_FLOAT](pixels, SLAB, plane + y * image[3], image[2] * image[3],
                                           count, image[3]);
        } else {
            memset(pixels, 0, (size_t)image[3] * SLAB * sizeof *pixels);
        }
    }
    loops.slide(&slab, ROLE_FEATURES);
    loops.transpose[COMPUTE_FLOAT](plane_of(job, ROLE_FEATURES, sample, channel) +
                                       first * slab.windows_across,
                                   all_windows * slab.windows_across, slab.operands[ROLE_FEATURES],
                                   SLAB, slab.windows_down * slab.windows_across, count);
    if (job->ending != NULL) {
        int64_t planes = sample * image[1] + channel;
        ending_apply(job->ending, (Range){planes, planes + count},
                     (Range){first * slab.windows_across,
                             (first + slab.windows_down) * slab.windows_across});
    }
}

static void run_features(const void *argument, int64_t first, int64_t end) {
    const Job *job = argument;
    SlabConvolution slab = begin_space(job);
    for (int64_t item = first; item < end; item++) {
        int64_t plane = item / job->bands;
        move_slab(job, ROLE_WEIGHTS, slab.operands[ROLE_WEIGHTS], 0, plane % job->slabs * SLAB);
        slide_band(job, slab, plane / job->slabs, plane % job->slabs * SLAB, item % job->bands);
    }
}

/* Each sample is summed by itself first, which keeps a long sum accurate. */
static void run_weights(const void *argument, int64_t first, int64_t end) {
    const Job *job = argument;
    SlabConvolution slab = begin_space(job);
    float *sums = slab.operands[ROLE_FEATURES] + job->pixels[ROLE_FEATURES] * SLAB;
    for (int64_t channel = first * SLAB; channel < end * SLAB; channel += SLAB) {
        memset(sums, 0, (size_t)slab.taps * SLAB * sizeof *sums);
        for (int64_t sample = 0; sample < job->samples; sample++) {
            slide_sample(job, &slab, sample, channel);
            loops.add_block[COMPUTE_FLOAT](&(Matrix){sums, 0, 1, NULL},
                                           &(Matrix){slab.operands[ROLE_WEIGHTS], 0, 1, NULL}, 1,
                                           slab.taps * SLAB);
        }
        move_slab(job, ROLE_WEIGHTS, sums, 0, channel);
    }
}

static Job describe(const Kernel *kernel) {
    const Window *window = &kernel->convolution.window;
    const int64_t *image = dims_of(kernel, ROLE_IMAGE);
    const int64_t *features = dims_of(kernel, ROLE_FEATURES);
    Job job = {kernel, .padded_width = image[3] + 2L * window->across.pad, .samples = image[0],
               .slabs = divide_up(image[1], SLAB)};
    job.form = (SlabConvolution){.taps = (int64_t)window->down.size * window->across.size,
                                 .step_down = window->down.stride * job.padded_width * SLAB,
                                 .step_across = (int64_t)window->across.stride * SLAB,
                                 .windows_down = features[2],
                                 .windows_across = features[3]};
    job.pixels[ROLE_IMAGE] = (image[2] + 2L * window->down.pad) * job.padded_width;
    job.pixels[ROLE_WEIGHTS] = job.form.taps;
    job.pixels[ROLE_FEATURES] = features[2] * features[3];
    job.bands = 1;
    if (kernel->convolution.wanted == ROLE_FEATURES) {
        job.bands = min_int64(divide_up(job.pixels[ROLE_IMAGE], BAND_PIXELS), features[2]);
        int64_t windows = divide_up(features[2], job.bands);
        job.pixels[ROLE_IMAGE] = rows_met(&window->down, windows) * job.padded_width;
        job.pixels[ROLE_FEATURES] = windows * features[3];
    }
    return job;
}

bool depthwise_suits(const Kernel *kernel) {
    const int64_t *weights = dims_of(kernel, ROLE_WEIGHTS);
    return kernel_output(kernel)->dtype == ND_FLOAT32 && weights[1] == 1 &&
           weights[0] == kernel->convolution.groups && weights[0] >= SLAB / 2 &&
           describe(kernel).pixels[ROLE_IMAGE] <= MOST_PADDED_PIXELS;
}

bool depthwise_run(const Kernel *kernel, const Ending *ending) {
    const Window *window = &kernel->convolution.window;
    Job job = describe(kernel);
    job.ending = ending;
    int64_t taps = job.form.taps;
    job.space_floats = (job.pixels[ROLE_IMAGE] + job.pixels[ROLE_FEATURES] + 2 * taps) * SLAB;
    int64_t offset_count = divide_up(taps, SLAB) * SLAB;
    bool is_shared = true;
    int64_t *offsets = scratch_reserve_spaces((size_t)offset_count * sizeof *offsets,
                                              (size_t)job.space_floats * sizeof(float), &is_shared);
    if (offsets == NULL) {
        return false;
    }
    job.spaces = (float *)(offsets + offset_count);
    for (int64_t tap = 0; tap < taps; tap++) {
        int64_t row = tap / window->across.size * window->down.dilate;
        offsets[tap] =
            (row * job.padded_width + tap % window->across.size * window->across.dilate) * SLAB;
    }
    job.form.tap_offsets = offsets;
    int64_t work = is_shared ? job.samples * job.slabs * job.bands * job.space_floats : 0;
    if (kernel->convolution.wanted == ROLE_WEIGHTS) {
        parallel_for(job.slabs, work, run_weights, &job);
    } else {
        parallel_for(job.samples * job.slabs * job.bands, work,
                     kernel->convolution.wanted == ROLE_IMAGE ? run_images : run_features, &job);
    }
    return true;
}
