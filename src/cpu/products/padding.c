/* A few results of each filter tell whether it needs repair, so finite ones cost next to nothing.
 */
#include "cpu/products/convolution.h"

#include "cpu/runtime/parallel.h"
#include "cpu/runtime/walk.h"
#include <math.h>

typedef struct Job {
    void *elements[ROLE_LIMIT];
    const int64_t *dims[ROLE_LIMIT];
    Window window;
    Role wanted;
    bool is_wide;
    int64_t filters; /* of a group */
    int64_t pixels;  /* of a plane, as are the next two */
    int64_t taps;
    int64_t windows;
} Job;

static double load(const Job *job, Role role, int64_t position) {
    return load_real(job->is_wide, job->elements[role], position);
}

/* Where in a plane a window's tap lies, or -1 for the padding. */
static int64_t pixel_of(const Job *job, int64_t window, int64_t tap) {
    const Slide *down = &job->window.down;
    const Slide *across = &job->window.across;
    const int64_t *image = job->dims[ROLE_IMAGE];
    int64_t columns = job->dims[ROLE_FEATURES][3];
    int64_t y = window / columns * down->stride + tap / across->size * down->dilate - down->pad;
    int64_t x =
        window % columns * across->stride + tap % across->size * across->dilate - across->pad;
    return y >= 0 && y < image[2] && x >= 0 && x < image[3] ? y * image[3] + x : -1;
}

/* These three give the start of a plane. Channels count from the first of the filter's group. */
static int64_t image_start(const Job *job, int64_t sample, int64_t filter, int64_t channel) {
    int64_t first = filter / job->filters * job->dims[ROLE_WEIGHTS][1];
    return (sample * job->dims[ROLE_IMAGE][1] + first + channel) * job->pixels;
}

static int64_t weight_start(const Job *job, int64_t filter, int64_t channel) {
    return (filter * job->dims[ROLE_WEIGHTS][1] + channel) * job->taps;
}

static int64_t feature_start(const Job *job, int64_t sample, int64_t filter) {
    return (sample * job->dims[ROLE_FEATURES][1] + filter) * job->windows;
}

static double sum_feature(const Job *job, int64_t sample, int64_t filter, int64_t window) {
    int64_t pixels = image_start(job, sample, filter, 0);
    int64_t weights = weight_start(job, filter, 0);
    double sum = 0;
    for (int64_t tap = 0; tap < job->taps && !isnan(sum); tap++) {
        int64_t pixel = pixel_of(job, window, tap);
        for (int64_t channel = 0; channel < job->dims[ROLE_WEIGHTS][1] && pixel >= 0; channel++) {
            sum += load(job, ROLE_IMAGE, pixels + channel * job->pixels + pixel) *
                   load(job, ROLE_WEIGHTS, weights + channel * job->taps + tap);
        }
    }
    return sum;
}

static double sum_weight(const Job *job, int64_t filter, int64_t channel, int64_t tap) {
    double sum = 0;
    for (int64_t window = 0; window < job->windows && !isnan(sum); window++) {
        int64_t pixel = pixel_of(job, window, tap);
        for (int64_t sample = 0; sample < job->dims[ROLE_IMAGE][0] && pixel >= 0; sample++) {
            sum += load(job, ROLE_IMAGE, image_start(job, sample, filter, channel) + pixel) *
                   load(job, ROLE_FEATURES, feature_start(job, sample, filter) + window);
        }
    }
    return sum;
}

static bool has_finite_weights(const Job *job, int64_t filter) {
    bool is_finite = true;
    for (int64_t item = weight_start(job, filter, 0); item < weight_start(job, filter + 1, 0);
         item++) {
        is_finite = is_finite && isfinite(load(job, ROLE_WEIGHTS, item));
    }
    return is_finite;
}

/* A window meets the padding only if its first or its last tap does. */
static void repair_features(const Job *job, int64_t filter) {
    if (has_finite_weights(job, filter)) {
        return;
    }
    for (int64_t window = 0; window < job->windows; window++) {
        bool meets_padding =
            pixel_of(job, window, 0) < 0 || pixel_of(job, window, job->taps - 1) < 0;
        for (int64_t sample = 0; sample < job->dims[ROLE_IMAGE][0] && meets_padding; sample++) {
            int64_t position = feature_start(job, sample, filter) + window;
            if (isnan(load(job, ROLE_FEATURES, position))) {
                store_real(job->is_wide, job->elements[job->wanted], position,
                           sum_feature(job, sample, filter, window));
            }
        }
    }
}

/* Whether a feature that is not finite meets the padding there, and none that is NaN the image. */
static bool padding_spoils_tap(const Job *job, int64_t filter, int64_t tap) {
    bool spoils = false;
    for (int64_t sample = 0; sample < job->dims[ROLE_IMAGE][0]; sample++) {
        int64_t start = feature_start(job, sample, filter);
        for (int64_t window = 0; window < job->windows; window++) {
            double feature = load(job, ROLE_FEATURES, start + window);
            if (!isfinite(feature) && pixel_of(job, window, tap) < 0) {
                spoils = true;
            } else if (isnan(feature)) {
                return false;
            }
        }
    }
    return spoils;
}

static void repair_weights(const Job *job, int64_t filter) {
    for (int64_t tap = 0; tap < job->taps; tap++) {
        bool is_spoilt = padding_spoils_tap(job, filter, tap);
        for (int64_t channel = 0; channel < job->dims[ROLE_WEIGHTS][1] && is_spoilt; channel++) {
            store_real(job->is_wide, job->elements[job->wanted],
                       weight_start(job, filter, channel) + tap,
                       sum_weight(job, filter, channel, tap));
        }
    }
}

/* Whatever meets the padding does so with the first window or the last, and with the first tap or
 * the last. It does so alike in each sample, and in each channel. */
static bool is_suspect(const Job *job, int64_t filter) {
    int64_t length = job->wanted == ROLE_FEATURES ? job->windows : job->taps;
    int64_t first =
        job->wanted == ROLE_FEATURES ? feature_start(job, 0, filter) : weight_start(job, filter, 0);
    return isnan(load(job, job->wanted, first)) ||
           isnan(load(job, job->wanted, first + length - 1));
}

static void repair_filters(const void *argument, int64_t first, int64_t end) {
    const Job *job = argument;
    for (int64_t filter = first; filter < end; filter++) {
        if (is_suspect(job, filter)) {
            (job->wanted == ROLE_FEATURES ? repair_features : repair_weights)(job, filter);
        }
    }
}

void padding_repair(const Kernel *kernel) {
    Job job = {.window = kernel->convolution.window,
               .wanted = kernel->convolution.wanted,
               .is_wide = kernel_output(kernel)->dtype == ND_FLOAT64};
    if (job.wanted == ROLE_IMAGE || job.window.down.pad + job.window.across.pad == 0) {
        return;
    }
    for (Role role = 0; role < ROLE_LIMIT; role++) {
        job.elements[role] = operand_elements(convolution_operand(kernel, role));
        job.dims[role] = convolution_operand(kernel, role)->layout.shape.dims;
    }
    int64_t filters = job.dims[ROLE_WEIGHTS][0];
    job.filters = filters / kernel->convolution.groups;
    job.pixels = job.dims[ROLE_IMAGE][2] * job.dims[ROLE_IMAGE][3];
    job.taps = job.dims[ROLE_WEIGHTS][2] * job.dims[ROLE_WEIGHTS][3];
    job.windows = job.dims[ROLE_FEATURES][2] * job.dims[ROLE_FEATURES][3];
    int64_t suspects = 0;
    for (int64_t filter = 0; filter < filters; filter++) {
        suspects += is_suspect(&job, filter);
    }
    if (suspects > 0) {
        parallel_for(filters, suspects * job.taps * job.windows, repair_filters, &job);
    }
}
