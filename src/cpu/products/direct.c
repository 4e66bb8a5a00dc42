/* Convolution as matrix products. A chunk is a few samples of one group, or a region of one. Its
 * unfolded images are a matrix with a row for each tap of each channel, and features = weights
 * times that. */
#include "cpu/products/convolution.h"

#include "cpu/products/gemm_blocks.h"
#include "cpu/products/regions.h"
#include "cpu/runtime/parallel.h"
#include "cpu/runtime/scratch.h"
#include "cpu/runtime/walk.h"
#include <string.h>

enum {
    /* Enough to repay packing the features. */
    SPREAD_ROWS = 144,
    /* The weights' gradient is summed in parts, which together have at most so many elements. */
    MOST_PARTS = 32,
    FEWEST_PARTS = 8,
    MOST_PART_ELEMENTS = 1 << 20,
};

typedef struct Job {
    const Kernel *kernel;
    Role wanted;
    Regions regions;
    Compute compute;
    int64_t element_size;
    int64_t samples;
    int64_t groups;
    int64_t channels; /* of a group, as are the next two */
    int64_t filters;
    int64_t taps;
    int64_t run;        /* windows in the largest chunk */
    int64_t chunks;     /* of a group */
    int64_t parts;      /* runs of chunks that one thread takes in order */
    int64_t *starts[2]; /* for each form of region */
    char *part_sums;    /* the weights' gradient from each part but the first */
    char *spaces;       /* for each member, the unfolded images and then their features */
    int64_t space_bytes;
    void *packing;
} Job;

typedef struct Chunk {
    const Job *job;
    int64_t group;
    Range samples;
    Region region;
    int64_t run;
    char *unfolded;
    bool has_zeros;  /* an earlier chunk left the padding in place */
    Matrix features; /* (filters, windows down, samples, windows across) */
} Chunk;

static char *plane_of(const Job *job, Role role, int64_t outer, int64_t inner) {
    const Operand *operand = convolution_operand(job->kernel, role);
    const int64_t *dims = operand->layout.shape.dims;
    return (char *)operand_elements(operand) +
           (outer * dims[1] + inner) * dims[2] * dims[3] * job->element_size;
}

static bool is_short(const Chunk *chunk) {
    return chunk->samples.end - chunk->samples.first < chunk->region.unfolding.images;
}

static void move_channels(const void *argument, int64_t first, int64_t end) {
    const Chunk *chunk = argument;
    const Job *job = chunk->job;
    const Unfolding *unfolding = &chunk->region.unfolding;
    int64_t bytes = unfolding->channel_size * job->element_size;
    bool has_padding = unfolding_meets_padding(unfolding);
    for (int64_t channel = first; channel < end; channel++) {
        char *unfolded = chunk->unfolded + channel * bytes;
        if (job->wanted != ROLE_IMAGE && ((has_padding && !chunk->has_zeros) || is_short(chunk))) {
            memset(unfolded, 0, (size_t)bytes);
        }
        for (int64_t sample = chunk->samples.first; sample < chunk->samples.end; sample++) {
            char *plane = plane_of(job, ROLE_IMAGE, sample, chunk->group * job->channels + channel);
            if (job->wanted == ROLE_IMAGE && chunk->region.first_window == 0) {
                memset(plane, 0,
                       (size_t)(unfolding->height * unfolding->width * job->element_size));
            }
            unfolding_move_plane(unfolding, unfolded, sample - chunk->samples.first, plane,
                                 job->wanted == ROLE_IMAGE);
        }
    }
}

static char *features_in_place(const Chunk *chunk, int64_t sample, int64_t filter) {
    const Job *job = chunk->job;
    return plane_of(job, ROLE_FEATURES, sample, chunk->group * job->filters + filter) +
           chunk->region.first_window * job->element_size;
}

static void move_features(const void *argument, int64_t first, int64_t end) {
    const Chunk *chunk = argument;
    const Job *job = chunk->job;
    const Unfolding *unfolding = &chunk->region.unfolding;
    int64_t across = unfolding->windows_across;
    bool stores = job->wanted == ROLE_FEATURES;
    for (int64_t filter = first; filter < end; filter++) {
        char *run = (char *)chunk->features.elements + filter * chunk->run * job->element_size;
        if (!stores && is_short(chunk)) {
            memset(run, 0, (size_t)(chunk->run * job->element_size));
        }
        for (int64_t sample = chunk->samples.first; sample < chunk->samples.end; sample++) {
            Matrix plane = {features_in_place(chunk, sample, filter), job->regions.windows_across,
                            1, NULL};
            Matrix copy = {run + (sample - chunk->samples.first) * across * job->element_size,
                           unfolding->images * across, 1, NULL};
            loops.copy_block[job->compute](stores ? &plane : &copy, stores ? &copy : &plane,
                                           unfolding->windows_down, across);
        }
    }
}

static int64_t channels_per_band(const Job *job) {
    return divide_up(SPREAD_ROWS, job->taps / job->channels);
}

/* The runs of one channel overlap, so threads share bands of whole channels. Each is a product of
 * its own, so that the order of the sums does not depend on who takes which. */
static void spread_features(const void *argument, int64_t first_band, int64_t end_band) {
    const Chunk *chunk = argument;
    const Job *job = chunk->job;
    int64_t bytes = chunk->region.unfolding.channel_size * job->element_size;
    int64_t taps = job->taps / job->channels;
    for (int64_t band = first_band; band < end_band; band++) {
        int64_t first = band * channels_per_band(job);
        int64_t count = min_int64(channels_per_band(job), job->channels - first);
        memset(chunk->unfolded + first * bytes, 0, (size_t)(count * bytes));
        Matrix weights = {plane_of(job, ROLE_WEIGHTS, chunk->group * job->filters, first), 1,
                          job->taps};
        Matrix unfolded = {chunk->unfolded, 0, 1, job->starts[chunk->region.form] + first * taps};
        product_run(&(Product){job->compute, count * taps, job->filters, chunk->run, weights,
                               chunk->features, unfolded, unfolded},
                    job->packing);
        move_channels(chunk, first, first + count);
    }
}

/* `weights` are the group's, or the sum of their gradient. */
static void run_chunk(const Chunk *chunk, void *weights, bool adds) {
    const Job *job = chunk->job;
    Compute compute = job->compute;
    int64_t feature_work = job->filters * chunk->run;
    bool copies_features = job->regions.copies_features;
    if (copies_features && job->wanted != ROLE_FEATURES) {
        parallel_for(job->filters, feature_work, move_features, chunk);
    }
    if (job->wanted == ROLE_IMAGE) {
        parallel_for(divide_up(job->channels, channels_per_band(job)),
                     product_work(job->taps, job->filters, chunk->run), spread_features, chunk);
        return;
    }
    parallel_for(job->channels, job->channels * chunk->region.unfolding.channel_size, move_channels,
                 chunk);
    Matrix filters = {weights, job->taps, 1, NULL};
    Matrix unfolded = {chunk->unfolded, 0, 1, job->starts[chunk->region.form]};
    Matrix features = chunk->features;
    Product product = {compute, job->filters, job->taps, chunk->run,
                       filters, unfolded,     features,  .may_end_by_dots = job->samples == 1};
    if (job->wanted == ROLE_WEIGHTS) {
        Matrix sums = matrix_transposed(filters);
        product = (Product){compute,    job->taps,
                            chunk->run, job->filters,
                            unfolded,   matrix_transposed(features),
                            sums,       adds ? sums : (Matrix){0}};
    }
    product_run(&product, job->packing);
    if (copies_features && job->wanted == ROLE_FEATURES) {
        parallel_for(job->filters, feature_work, move_features, chunk);
    }
}

static int64_t weight_count(const Job *job) {
    return job->groups * job->filters * job->taps;
}

static char *weights_of_part(const Job *job, int64_t part) {
    return part > 0 && job->wanted == ROLE_WEIGHTS
               ? job->part_sums + (part - 1) * weight_count(job) * job->element_size
               : plane_of(job, ROLE_WEIGHTS, 0, 0);
}

static int64_t unfolded_bytes(const Job *job) {
    return job->channels * job->regions.forms[0].channel_size * job->element_size;
}

static void move_to_chunk(Chunk *chunk, int64_t number) {
    const Job *job = chunk->job;
    const Regions *regions = &job->regions;
    int64_t images = regions->forms[0].images;
    int64_t sample = number / regions->count * images;
    chunk->samples = (Range){sample, min_int64(sample + images, job->samples)};
    chunk->region = region_numbered(regions, number % regions->count);
    chunk->run = unfolding_run(&chunk->region.unfolding);
    chunk->features = regions->copies_features
                          ? (Matrix){chunk->unfolded + unfolded_bytes(job), chunk->run, 1, NULL}
                          : (Matrix){features_in_place(chunk, sample, 0),
                                     regions->windows_down * regions->windows_across, 1, NULL};
}

static void run_parts(const void *argument, int64_t first, int64_t end) {
    const Job *job = argument;
    Chunk chunk = {job, .unfolded = job->spaces + parallel_member() * job->space_bytes};
    for (int64_t item = first; item < end; item++) {
        int64_t part = item / job->groups;
        chunk.group = item % job->groups;
        char *weights =
            weights_of_part(job, part) + chunk.group * job->filters * job->taps * job->element_size;
        Range chunks = {job->chunks * part / job->parts, job->chunks * (part + 1) / job->parts};
        for (int64_t number = chunks.first; number < chunks.end; number++) {
            move_to_chunk(&chunk, number);
            run_chunk(&chunk, weights, number > chunks.first);
            chunk.has_zeros = job->regions.count == 1;
        }
    }
}

static void add_parts(const void *argument, int64_t first, int64_t end) {
    const Job *job = argument;
    Matrix total = {weights_of_part(job, 0) + first * job->element_size, 0, 1, NULL};
    Matrix parts = {job->part_sums + first * job->element_size, weight_count(job), 1, NULL};
    loops.add_block[job->compute](&total, &parts, job->parts - 1, end - first);
}

static Job describe(const Kernel *kernel) {
    const NDShape *weights = &convolution_operand(kernel, ROLE_WEIGHTS)->layout.shape;
    const NDShape *features = &convolution_operand(kernel, ROLE_FEATURES)->layout.shape;
    Job job = {
        .kernel = kernel,
        .wanted = kernel->convolution.wanted,
        .regions = regions_for(kernel),
        .compute = dtype_compute(kernel_output(kernel)->dtype),
        .element_size = (int64_t)nd_dtype_size(kernel_output(kernel)->dtype),
        .samples = features->dims[0],
        .groups = kernel->convolution.groups,
        .channels = weights->dims[1],
        .filters = weights->dims[0] / kernel->convolution.groups,
        .taps = shape_product(weights, 1, 4),
    };
    int64_t batches = divide_up(job.samples, job.regions.forms[0].images);
    job.chunks = batches * job.regions.count;
    job.run = unfolding_run(&job.regions.forms[0]);
    /* The regions of an image overlap in its gradient. */
    job.parts = job.wanted == ROLE_IMAGE ? batches : job.chunks;
    if (job.wanted == ROLE_WEIGHTS) {
        int64_t affordable = min_int64(MOST_PART_ELEMENTS / weight_count(&job), MOST_PARTS);
        job.parts = affordable >= FEWEST_PARTS ? min_int64(job.chunks, affordable) : 1;
    }
    return job;
}

static int64_t whole_lines(int64_t bytes) {
    return divide_up(bytes, 64) * 64;
}

static int64_t space_bytes(const Job *job) {
    int64_t features = job->regions.copies_features ? job->filters * job->run : 0;
    return whole_lines(unfolded_bytes(job) + features * job->element_size);
}

/* `shares_parts` becomes false if the members cannot have a space each. */
static bool reserve_spaces(Job *job, bool *shares_parts) {
    job->packing = product_reserve_packing();
    if (job->packing == NULL) {
        return false;
    }
    const Unfolding *forms = job->regions.forms;
    int64_t lists = forms[1].windows_across < forms[0].windows_across ? 2 : 1;
    int64_t start_bytes = whole_lines(lists * job->taps * (int64_t)sizeof(int64_t));
    int64_t sums = job->wanted == ROLE_WEIGHTS ? (job->parts - 1) * weight_count(job) : 0;
    int64_t sum_bytes = whole_lines(sums * job->element_size);
    job->space_bytes = space_bytes(job);
    char *memory = scratch_reserve_spaces((size_t)(start_bytes + sum_bytes),
                                          (size_t)job->space_bytes, shares_parts);
    if (memory == NULL) {
        return false;
    }
    for (int form = 0; form < lists; form++) {
        job->starts[form] = (int64_t *)memory + form * job->taps;
        unfolding_list_starts(&forms[form], job->channels, job->starts[form]);
    }
    job->part_sums = memory + start_bytes;
    job->spaces = job->part_sums + sum_bytes;
    return true;
}

/* Threads share the parts if there are plenty, and otherwise each chunk's steps. */
bool direct_run(const Kernel *kernel) {
    Job job = describe(kernel);
    int64_t items = job.parts * job.groups;
    int64_t chunk_work = product_work(job.filters, job.taps, job.run);
    bool shares_parts = items >= 2L * parallel_members_for(chunk_work / 4);
    if (!reserve_spaces(&job, &shares_parts)) {
        return false;
    }
    parallel_for(items, shares_parts ? job.chunks * job.groups * chunk_work : 0, run_parts, &job);
    if (job.wanted == ROLE_WEIGHTS && job.parts > 1) {
        parallel_for(weight_count(&job), weight_count(&job) * job.parts, add_parts, &job);
    }
    return true;
}
