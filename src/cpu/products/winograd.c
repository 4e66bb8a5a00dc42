/* Tiles and weights are transformed into 16 matrices each, with the channels along their rows, and
 * the convolution is then 16 products. The image's gradient is a convolution too, of the features
 * with mirrored weights. */
#include "cpu/products/convolution.h"

#include "cpu/products/gemm_blocks.h"
#include "cpu/runtime/parallel.h"
#include "cpu/runtime/scratch.h"
#include "cpu/runtime/walk.h"
#include <stdatomic.h>
#include <string.h>

enum {
    POINTS = 16,
    TAPS = 9,
    FEWEST_CHANNELS = 16,
    MOST_CHANNELS = 2048, /* in and out together, which bounds the scratch */
    FEWEST_TILES = 32,
    /* A round has enough tiles to repay reading the weights, and otherwise stays in cache. */
    SHORTEST_ROUND = 96,
    LONGEST_ROUND = 288,
    TILES_AT_ONCE = 32,
    INPUTS_AT_ONCE = 8,
    /* A gradient of so few weights is summed in parts, each of which stays in one core's cache. */
    FEW_FILTERS = 128 * 128,
    FEWEST_PARTS = 8,
    MOST_PARTS = 16,
};

/* An image or its features. A strip is one row of tiles of one sample, or a piece of a long one. */
typedef struct Planes {
    float *elements;
    int64_t channels;
    int64_t height;
    int64_t width;
    int64_t pad;
    int64_t side; /* of a tile */
} Planes;

/* One matrix for each point of a transformed tile. */
typedef struct Points {
    float *elements;
    int64_t row_stride;
    int64_t point_stride;
    int64_t panel_stride; /* if it is not 0, the rows are cut into a product's panels */
} Points;

typedef struct Job {
    Role wanted;
    Planes input;
    Planes output;
    float *weights;
    int64_t strips_down;
    int64_t strips_across;
    int64_t tiles_across; /* of a strip. The last of a row may reach past the image */
    int64_t strips;
    int64_t strips_per_round;
    int64_t rounds;
    int64_t parts;  /* runs of rounds that go in order */
    Points filters; /* (inputs, outputs); as a gradient, one after another for each part */
    Points inputs;  /* (tiles of a round, inputs), for the team's first member */
    Points outputs;
    int64_t member_stride;
    void *packing;
    atomic_bool *is_spoilt; /* by a result that is not finite */
} Job;

typedef struct Round {
    const Job *job;
    Range strips;
    Points inputs;
    Points outputs;
    Points filters;
    bool adds;
} Round;

static Points points_for(int64_t rows, int64_t channels) {
    int64_t row_stride = divide_up(channels, SLAB) * SLAB;
    /* With an odd number of cache lines between them, the points do not evict each other. */
    return (Points){NULL, row_stride, (rows * row_stride) | SLAB};
}

/* Then no product has to pack them. A panel must hold a whole slab. */
static Points panels_for(int64_t rows, int64_t channels) {
    int64_t width = loops.panel_bytes / (int64_t)sizeof(float);
    return width >= SLAB ? (Points){NULL, width, (rows * divide_up(channels, width) * width) | SLAB,
                                    rows * width}
                         : points_for(rows, channels);
}

static Matrix point_matrix(const Points *points, int64_t point) {
    return (Matrix){points->elements + point * points->point_stride, points->row_stride, 1, NULL};
}

static Matrix square_at(const Points *points, int64_t row, int64_t channel) {
    int64_t panel = points->panel_stride != 0 ? channel / points->row_stride : 0;
    int64_t start = panel * points->panel_stride + (row - panel) * points->row_stride + channel;
    return (Matrix){points->elements + start, 4 * points->point_stride, points->point_stride, NULL};
}

/* Some tiles of a strip, for a slab of channels, with the channels innermost. */
typedef struct Slab {
    _Alignas(64) float pixels[4][2 * TILES_AT_ONCE + 2][SLAB];
    int64_t sample;
    int64_t channel;
    int64_t top;
    int64_t left;
    int64_t width;
} Slab;

/* All of a row but so many pixels, which are about to be loaded. */
static void clear_margins(Slab *slab, int64_t row, int64_t first, int64_t count) {
    for (int64_t pixel = 0; pixel < slab->width; pixel++) {
        pixel += pixel == first ? count : 0;
        if (pixel < slab->width) {
            memset(slab->pixels[row][pixel], 0, sizeof **slab->pixels);
        }
    }
}

static void move_slab(Slab *slab, const Planes *planes, bool loads) {
    int64_t plane = planes->height * planes->width;
    int64_t channels = min_int64(SLAB, planes->channels - slab->channel);
    int64_t first = max_int64(slab->left, 0);
    int64_t count = min_int64(slab->left + slab->width, planes->width) - first;
    float *start = planes->elements + (slab->sample * planes->channels + slab->channel) * plane;
    for (int64_t row = 0, y = slab->top; row < planes->side; row++, y++) {
        bool is_inside = y >= 0 && y < planes->height && count > 0;
        float *inside = slab->pixels[row][first - slab->left];
        if (loads) {
            clear_margins(slab, row, first - slab->left, is_inside && channels == SLAB ? count : 0);
        }
        if (is_inside && loads) {
            loops.transpose[COMPUTE_FLOAT](inside, SLAB, start + y * planes->width + first, plane,
                                           channels, count);
        } else if (is_inside) {
            loops.transpose[COMPUTE_FLOAT](start + y * planes->width + first, plane, inside, SLAB,
                                           count, channels);
        }
    }
}

static void transform_slab(Slab *slab, const Planes *planes, const Points *points, Range tiles,
                           Transform transform) {
    bool loads = transform != TRANSFORM_FEATURE_SUMS;
    if (loads) {
        move_slab(slab, planes, true);
    }
    for (int64_t tile = tiles.first; tile < tiles.end; tile++) {
        Matrix pixels = {slab->pixels[0][2 * (tile - tiles.first)],
                         sizeof *slab->pixels / sizeof(float), SLAB, NULL};
        Matrix square = square_at(points, tile, slab->channel);
        loops.transform[transform](loads ? &square : &pixels, loads ? &pixels : &square);
    }
    if (!loads) {
        move_slab(slab, planes, false);
    }
}

static void check_results(const Job *job, const void *results, int64_t count, int64_t channel) {
    if (!loops.are_finite(results, count, (int)min_int64(SLAB, job->output.channels - channel))) {
        *job->is_spoilt = true;
    }
}

/* `strip` counts from the start of the round. */
static void transform_strip(const Round *round, int64_t strip, Transform transform) {
    const Job *job = round->job;
    const Planes *planes = transform == TRANSFORM_IMAGE ? &job->input : &job->output;
    const Points *points = transform == TRANSFORM_IMAGE ? &round->inputs : &round->outputs;
    Slab slab;
    int64_t row = (round->strips.first + strip) / job->strips_across;
    int64_t column = (round->strips.first + strip) % job->strips_across * job->tiles_across;
    slab.sample = row / job->strips_down;
    slab.top = 2 * (row % job->strips_down) - planes->pad;
    for (int64_t first = 0; first < job->tiles_across; first += TILES_AT_ONCE) {
        int64_t count = min_int64(TILES_AT_ONCE, job->tiles_across - first);
        int64_t tile = strip * job->tiles_across + first;
        slab.left = 2 * (column + first) - planes->pad;
        slab.width = 2 * (count - 1) + planes->side;
        for (slab.channel = 0; slab.channel < planes->channels; slab.channel += SLAB) {
            transform_slab(&slab, planes, points, (Range){tile, tile + count}, transform);
            if (transform == TRANSFORM_FEATURE_SUMS) {
                check_results(job, slab.pixels[0], slab.width, slab.channel);
                check_results(job, slab.pixels[1], slab.width, slab.channel);
            }
        }
    }
}

static void transform_operands(const void *argument, int64_t first, int64_t end) {
    const Round *round = argument;
    for (int64_t strip = first; strip < end; strip++) {
        transform_strip(round, strip, TRANSFORM_IMAGE);
        if (round->job->wanted == ROLE_WEIGHTS) {
            transform_strip(round, strip, TRANSFORM_FEATURES);
        }
    }
}

static void transform_results(const void *round, int64_t first, int64_t end) {
    for (int64_t strip = first; strip < end; strip++) {
        transform_strip(round, strip, TRANSFORM_FEATURE_SUMS);
    }
}

static void multiply_points(const void *argument, int64_t first, int64_t end) {
    const Round *round = argument;
    const Job *job = round->job;
    int64_t tiles = (round->strips.end - round->strips.first) * job->tiles_across;
    for (int64_t point = first; point < end; point++) {
        Matrix inputs = point_matrix(&round->inputs, point);
        Matrix filters = point_matrix(&round->filters, point);
        Matrix outputs = point_matrix(&round->outputs, point);
        Product product = {COMPUTE_FLOAT, tiles,  job->input.channels, job->output.channels, inputs,
                           filters,       outputs};
        product.panels = round->filters.panel_stride != 0 ? filters.elements : NULL;
        product.panel_depth = product.depth;
        if (job->wanted == ROLE_WEIGHTS) {
            product = (Product){COMPUTE_FLOAT,
                                job->input.channels,
                                tiles,
                                job->output.channels,
                                matrix_transposed(inputs),
                                outputs,
                                filters,
                                round->adds ? filters : (Matrix){0}};
        }
        product_run(&product, job->packing);
    }
}

static int64_t work_of(const Job *job, int64_t strips) {
    return POINTS *
           product_work(strips * job->tiles_across, job->input.channels, job->output.channels);
}

static void run_round(Round *round, int64_t number) {
    const Job *job = round->job;
    round->strips.first = number * job->strips_per_round;
    int64_t strips = min_int64(job->strips_per_round, job->strips - round->strips.first);
    round->strips.end = round->strips.first + strips;
    parallel_for(strips, work_of(job, strips), transform_operands, round);
    parallel_for(POINTS, work_of(job, strips), multiply_points, round);
    if (job->wanted != ROLE_WEIGHTS) {
        parallel_for(strips, work_of(job, strips), transform_results, round);
    }
}

static int64_t filter_floats(const Job *job) {
    return POINTS * job->filters.point_stride;
}

static void run_parts(const void *argument, int64_t first, int64_t end) {
    const Job *job = argument;
    for (int64_t part = first; part < end; part++) {
        Round round = {job, {0, 0}, job->inputs, job->outputs, job->filters, false};
        round.inputs.elements += parallel_member() * job->member_stride;
        round.outputs.elements += parallel_member() * job->member_stride;
        round.filters.elements += job->wanted == ROLE_WEIGHTS ? part * filter_floats(job) : 0;
        for (int64_t number = job->rounds * part / job->parts;
             number < job->rounds * (part + 1) / job->parts && !*job->is_spoilt; number++) {
            run_round(&round, number);
            round.adds = true;
        }
    }
}

static void add_parts(const void *argument, int64_t first, int64_t end) {
    const Job *job = argument;
    float *total = job->filters.elements + first;
    loops.add_block[COMPUTE_FLOAT](
        &(Matrix){total, 0, 1, NULL},
        &(Matrix){total + filter_floats(job), filter_floats(job), 1, NULL}, job->parts - 1,
        end - first);
}

/* The weights from one input to a slab of outputs. */
static void transform_filter(const Job *job, int64_t input, int64_t output) {
    bool is_mirrored = job->wanted == ROLE_IMAGE;
    int64_t stride = is_mirrored ? TAPS : job->input.channels * TAPS;
    float *weights =
        job->weights + output * stride + input * (is_mirrored ? job->output.channels : 1) * TAPS;
    int64_t count = min_int64(SLAB, job->output.channels - output);
    _Alignas(64) float taps[TAPS][SLAB] = {{0}};
    int64_t step = is_mirrored ? -SLAB : SLAB;
    Matrix square = {taps[is_mirrored ? TAPS - 1 : 0], 3 * step, step, NULL};
    Matrix points = square_at(&job->filters, input, output);
    if (job->wanted == ROLE_WEIGHTS) {
        loops.transform[TRANSFORM_WEIGHT_SUMS](&square, &points);
        check_results(job, taps, TAPS, output);
        loops.transpose[COMPUTE_FLOAT](weights, stride, taps, SLAB, TAPS, count);
    } else {
        loops.transpose[COMPUTE_FLOAT](taps, SLAB, weights, stride, count, TAPS);
        loops.transform[TRANSFORM_WEIGHTS](&points, &square);
    }
}

static void transform_filters(const void *argument, int64_t first, int64_t end) {
    const Job *job = argument;
    for (int64_t start = first; start < end; start += INPUTS_AT_ONCE) {
        for (int64_t output = 0; output < job->output.channels; output += SLAB) {
            for (int64_t input = start; input < min_int64(start + INPUTS_AT_ONCE, end); input++) {
                transform_filter(job, input, output);
            }
        }
    }
}

static Planes planes_of(const Kernel *kernel, Role role, int64_t pad, int64_t side) {
    const Operand *operand = convolution_operand(kernel, role);
    const int64_t *dims = operand->layout.shape.dims;
    return (Planes){operand_elements(operand), dims[1], dims[2], dims[3], pad, side};
}

static Job describe(const Kernel *kernel) {
    int pad = kernel->convolution.window.down.pad;
    bool is_mirrored = kernel->convolution.wanted == ROLE_IMAGE;
    Job job = {
        .wanted = kernel->convolution.wanted,
        .input = is_mirrored ? planes_of(kernel, ROLE_FEATURES, 2 - pad, 4)
                             : planes_of(kernel, ROLE_IMAGE, pad, 4),
        .output = planes_of(kernel, is_mirrored ? ROLE_IMAGE : ROLE_FEATURES, 0, 2),
        .weights = operand_elements(convolution_operand(kernel, ROLE_WEIGHTS)),
    };
    job.strips_down = divide_up(job.output.height, 2);
    job.strips_across = divide_up(job.output.width, 2L * LONGEST_ROUND);
    job.tiles_across = divide_up(job.output.width, 2 * job.strips_across);
    int64_t samples = convolution_operand(kernel, ROLE_IMAGE)->layout.shape.dims[0];
    job.strips = samples * job.strips_down * job.strips_across;
    return job;
}

static void plan_rounds(Job *job) {
    int64_t filters = job->input.channels * job->output.channels;
    int64_t tiles = min_int64(max_int64(filters / 128, SHORTEST_ROUND), LONGEST_ROUND);
    int64_t rounds = divide_up(job->strips, divide_up(tiles, job->tiles_across));
    job->strips_per_round = divide_up(job->strips, rounds);
    job->rounds = divide_up(job->strips, job->strips_per_round);
    job->parts = job->rounds;
    if (job->wanted == ROLE_WEIGHTS) {
        int64_t parts = min_int64(job->rounds / 2, MOST_PARTS);
        job->parts = filters <= FEW_FILTERS && parts >= FEWEST_PARTS ? parts : 1;
    }
}

/* `shares_parts` becomes false if the members cannot have a round's points each. */
static bool reserve_points(Job *job, bool *shares_parts) {
    job->packing = product_reserve_packing();
    if (job->packing == NULL) {
        return false;
    }
    int64_t tiles = job->strips_per_round * job->tiles_across;
    job->filters = (job->wanted == ROLE_WEIGHTS ? points_for : panels_for)(job->input.channels,
                                                                           job->output.channels);
    int64_t all_filters = filter_floats(job) * (job->wanted == ROLE_WEIGHTS ? job->parts : 1);
    job->inputs = points_for(tiles, job->input.channels);
    job->outputs = points_for(tiles, job->output.channels);
    job->member_stride = POINTS * (job->inputs.point_stride + job->outputs.point_stride);
    job->filters.elements =
        scratch_reserve_spaces((size_t)all_filters * sizeof(float),
                               (size_t)job->member_stride * sizeof(float), shares_parts);
    if (job->filters.elements == NULL) {
        return false;
    }
    job->inputs.elements = job->filters.elements + all_filters;
    job->outputs.elements = job->inputs.elements + POINTS * job->inputs.point_stride;
    return true;
}

static bool is_plain_three(const Slide *slide) {
    return slide->size == 3 && slide->stride == 1 && slide->dilate == 1 && slide->pad <= 2;
}

bool winograd_suits(const Kernel *kernel) {
    const Window *window = &kernel->convolution.window;
    if (kernel_output(kernel)->dtype != ND_FLOAT32 || kernel->convolution.groups != 1 ||
        !is_plain_three(&window->down) || !is_plain_three(&window->across) ||
        window->down.pad != window->across.pad) {
        return false;
    }
    Job job = describe(kernel);
    return min_int64(job.input.channels, job.output.channels) >= FEWEST_CHANNELS &&
           job.input.channels + job.output.channels <= MOST_CHANNELS &&
           min_int64(job.output.height, job.output.width) > 1 &&
           job.strips * job.tiles_across >= FEWEST_TILES;
}

/* Threads share the parts if there are plenty, and otherwise each round's steps. */
bool winograd_run(const Kernel *kernel, bool *is_finite) {
    atomic_bool is_spoilt = false;
    Job job = describe(kernel);
    job.is_spoilt = &is_spoilt;
    plan_rounds(&job);
    bool shares_parts = job.parts >= 2L * parallel_team_size();
    if (!reserve_points(&job, &shares_parts)) {
        return false;
    }
    if (job.wanted != ROLE_WEIGHTS) {
        parallel_for(job.input.channels, filter_floats(&job), transform_filters, &job);
    }
    parallel_for(job.parts, shares_parts ? work_of(&job, job.strips) : 0, run_parts, &job);
    if (job.wanted == ROLE_WEIGHTS) {
        parallel_for(filter_floats(&job), filter_floats(&job) * (job.parts - 1), add_parts, &job);
        parallel_for(job.input.channels, filter_floats(&job), transform_filters, &job);
    }
    *is_finite = !is_spoilt;
    return true;
}
