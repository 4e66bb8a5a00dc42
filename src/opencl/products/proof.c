/* A trial's operands lie between guard bands of NaN, so that a stray read or write shows. Its
 * results are checked by Freivalds's method, which takes no longer than reading them. */
#include "opencl/products/proof.h"

#include "base/memory.h"
#include "base/settings.h"
#include "device/block_math.h"
#include "device/scalar_math.h"
#include "opencl/runtime/disk_cache.h"
#include "opencl/runtime/progress.h"
#include <ndarray/ops/quantization.h>
#include <stdio.h>
#include <string.h>

enum {
    GUARD = 256, /* elements: a whole number of any block */
    GUARD_BYTE = 0xFF,
    /* The images of an unfolded factor, whose windows are 2 by 3. */
    HEIGHT = 3,
    WIDTH = 5,
    WIDE_ELEMENT = (1 << 23) + 1,
    LONGEST_KEY = 8 * LONGEST_PROPERTY,
};

typedef enum Part {
    LEFT,
    RIGHT,
    ADDENDS,
    RESULTS,
    PARTS
} Part;

typedef struct Elements {
    NDDType dtype;
    int64_t count; /* with the guards */
    uint8_t *bytes;
    cl_mem memory;
} Elements;

typedef struct Stage {
    Plan plan;
    Elements parts[PARTS];
} Stage;

static uint64_t draw(Part part, int64_t number) {
    return threefry((uint64_t)part, (uint64_t)number);
}

static int64_t round_up(int64_t number, int64_t multiple) {
    return divide_up(number, multiple) * multiple;
}

/* Returns the elements that one matrix spans. */
static int64_t lay_out_unfolded(PlannedFactor *planned, int64_t lines, int64_t depth) {
    const int64_t plane = (int64_t)HEIGHT * WIDTH;
    int64_t channels = divide_up(depth, 6);
    Axis axes[] = {axis_of_digits((Digit){1, channels * plane}, (Digit){HEIGHT, WIDTH, 1},
                                  (Digit){WIDTH, 1, 1}),
                   axis_of_digits((Digit){1, plane}, (Digit){2, WIDTH, 1}, (Digit){3, 1, 1})};
    axes[0].extent = (uint32_t)lines;
    axes[1].extent = (uint32_t)depth;
    planned->factor = (Factor){.offset = GUARD - WIDTH - 1,
                               .fast = axes[planned->key.along_depth],
                               .slow = axes[!planned->key.along_depth],
                               .top = UINT32_MAX,
                               .left = UINT32_MAX,
                               .height = HEIGHT,
                               .width = WIDTH};
    return divide_up(lines, plane) * channels * plane;
}

static int64_t lay_out_matrix(PlannedFactor *planned, int64_t lines, int64_t depth, int64_t gap) {
    int64_t fast = planned->key.along_depth ? depth : lines;
    int64_t slow = planned->key.along_depth ? lines : depth;
    planned->factor = (Factor){.offset = (uint32_t)(GUARD + gap),
                               .fast = plain_axis(fast, 1),
                               .slow = plain_axis(slow, fast + gap),
                               .height = 1,
                               .width = 1};
    return slow * (fast + gap);
}

static Elements lay_out(PlannedFactor *planned, int64_t lines, int64_t depth, const Trial *trial) {
    int64_t gap = trial->is_ragged && !dtype_is_quantised(planned->key.dtype);
    int64_t span = planned->key.is_unfolded ? lay_out_unfolded(planned, lines, depth)
                                            : lay_out_matrix(planned, lines, depth, gap);
    planned->factor.batch_stride = (uint32_t)span;
    planned->factor.end = (uint32_t)(GUARD + trial->batch * span);
    return (Elements){planned->key.dtype, planned->factor.end + GUARD};
}

/* A quantised factor has whole blocks along its fast axis. */
static void fit_blocks(const FactorKey *key, int64_t *lines, int64_t *depth) {
    int64_t *fast = key->along_depth ? depth : lines;
    *fast = round_up(*fast, dtype_is_quantised(key->dtype) ? nd_block_length(key->dtype) : 1);
}

static void plan_trial(Stage *stage, const Plan *model, Trial trial) {
    fit_blocks(&model->left.key, &trial.rows, &trial.depth);
    fit_blocks(&model->right.key, &trial.columns, &trial.depth);
    Plan *plan = &stage->plan;
    *plan = (Plan){model->left, model->right, .dtype = model->dtype, .batch = trial.batch,
                   .is_dense = !trial.is_ragged};
    stage->parts[LEFT] = lay_out(&plan->left, trial.rows, trial.depth, &trial);
    stage->parts[RIGHT] = lay_out(&plan->right, trial.columns, trial.depth, &trial);
    uint32_t row_stride = (uint32_t)trial.columns + trial.is_ragged;
    uint32_t size = (uint32_t)trial.rows * row_stride;
    plan->results = (Results){GUARD + trial.is_ragged, size, (uint32_t)trial.rows, row_stride,
                              plain_axis(trial.columns, 1)};
    plan->addend = (Addend){trial.is_ragged ? ADDS_OPERAND : ADDS_NOTHING, GUARD, 3, 2, 1};
    int64_t addends = 3 * trial.batch + 2 * trial.rows + trial.columns;
    stage->parts[ADDENDS] = (Elements){plan->dtype, addends + 2L * GUARD};
    stage->parts[RESULTS] = (Elements){plan->dtype, trial.batch * size + 2L * GUARD};
}

static size_t bytes_of(const Elements *elements) {
    return dtype_bytes(elements->dtype, elements->count);
}

/* Any codes will do, once the scales are 1. */
static void fill_blocks(Elements *elements, Part part) {
    size_t size = dtype_size(elements->dtype);
    for (size_t item = 0; item < bytes_of(elements); item++) {
        elements->bytes[item] = (uint8_t)draw(part, (int64_t)item);
    }
    for (size_t first = 0; first < bytes_of(elements); first += size) {
        uint8_t *block = elements->bytes + first;
        put_half(block + (elements->dtype == ND_Q6_K ? Q6_K_SCALE : 0), 1);
        if (elements->dtype == ND_Q4_K) {
            put_half(block + 2, 1);
        }
    }
}

static void put(Elements *elements, int64_t position, int64_t value) {
    element_write(elements->dtype, elements->bytes, position,
                  scalar_from_double(elements->dtype, (double)value));
}

/* Mostly positive, so that sums grow past 2048, where 16 bits would lose their odd part. */
static void fill(Elements *elements, Part part, bool is_small) {
    if (dtype_is_quantised(elements->dtype)) {
        fill_blocks(elements, part);
        return;
    }
    for (int64_t item = GUARD; item < elements->count - GUARD; item++) {
        put(elements, item, (int64_t)(draw(part, item) % (is_small ? 3 : 16)) - 1);
    }
}

static void fill_operands(Stage *stage, const Trial *trial) {
    Part wide = trial->is_ragged ? LEFT : RIGHT;
    bool is_quantised = dtype_is_quantised(stage->parts[LEFT].dtype) ||
                        dtype_is_quantised(stage->parts[RIGHT].dtype);
    bool has_wide =
        trial->has_24_bits && !is_quantised && dtype_size(stage->parts[wide].dtype) >= 4;
    for (Part part = LEFT; part < RESULTS; part++) {
        fill(&stage->parts[part], part, is_quantised || (has_wide && part != wide));
    }
    if (has_wide) {
        put(&stage->parts[wide], GUARD + 2, WIDE_ELEMENT);
    }
}

static double value_at(const Elements *elements, uint32_t position) {
    static float (*const decoders[])(const uint8_t *, int) = {[ND_Q8_0] = q8_0_weight,
                                                              [ND_Q5_0] = q5_0_weight,
                                                              [ND_Q4_0] = q4_0_weight,
                                                              [ND_Q4_K] = q4_k_weight,
                                                              [ND_Q6_K] = q6_k_weight};
    NDDType dtype = elements->dtype;
    if (!dtype_is_quantised(dtype)) {
        return scalar_to_double(dtype, element_read(dtype, elements->bytes, position));
    }
    int64_t length = nd_block_length(dtype);
    return decoders[dtype](elements->bytes + (size_t)(position / length) * dtype_size(dtype),
                           (int)(position % length));
}

/* Whole numbers wrap round, and are still equal only by a chance of about 2^-60. */
static uint64_t weighted_sum(const Stage *stage, Part part, uint32_t matrix, uint32_t depth) {
    const PlannedFactor *planned = part == LEFT ? &stage->plan.left : &stage->plan.right;
    const Factor *factor = &planned->factor;
    bool along_depth = planned->key.along_depth;
    uint64_t sum = 0;
    for (uint32_t line = 0; line < (along_depth ? factor->slow : factor->fast).extent; line++) {
        uint32_t position = 0;
        if (factor_position(factor, along_depth ? depth : line, along_depth ? line : depth,
                            &position)) {
            double value = value_at(&stage->parts[part], position + matrix * factor->batch_stride);
            sum += (uint64_t)(int64_t)value * (draw(PARTS + part, line) | 1);
        }
    }
    return sum;
}

/* Each result that it has read becomes a guard again. */
static bool weigh_results(Stage *stage, uint32_t matrix, uint64_t *sum) {
    const Results *results = &stage->plan.results;
    const Addend *addend = &stage->plan.addend;
    Elements *elements = &stage->parts[RESULTS];
    for (uint32_t row = 0; row < results->rows; row++) {
        for (uint32_t column = 0; column < results->columns.extent; column++) {
            uint32_t position = results->offset + matrix * results->batch_stride +
                                row * results->row_stride + column;
            double value = value_at(elements, position);
            if (!(fabs(value) <= 2.0 * WIDE_ELEMENT) || value != trunc(value)) {
                return false;
            }
            if (addend->source == ADDS_OPERAND) {
                value -= value_at(&stage->parts[ADDENDS], addend->offset +
                                                              matrix * addend->batch_stride +
                                                              row * addend->row_stride + column);
            }
            *sum += (uint64_t)(int64_t)value * (draw(PARTS + LEFT, row) | 1) *
                    (draw(PARTS + RIGHT, column) | 1);
            memset(elements->bytes + dtype_bytes(elements->dtype, position), GUARD_BYTE,
                   dtype_size(elements->dtype));
        }
    }
    return true;
}

static bool results_are_right(Stage *stage) {
    for (uint32_t matrix = 0; matrix < stage->plan.batch; matrix++) {
        uint64_t expected = 0;
        for (uint32_t depth = 0; depth < plan_depth(&stage->plan); depth++) {
            expected += weighted_sum(stage, LEFT, matrix, depth) *
                        weighted_sum(stage, RIGHT, matrix, depth);
        }
        uint64_t actual = 0;
        if (!weigh_results(stage, matrix, &actual) || actual != expected) {
            return false;
        }
    }
    const Elements *elements = &stage->parts[RESULTS];
    return elements->bytes[0] == GUARD_BYTE &&
           memcmp(elements->bytes, elements->bytes + 1, bytes_of(elements) - 1) == 0;
}

static bool prepare(Driver *driver, Stage *stage, const Trial *trial) {
    for (Elements *elements = stage->parts; elements < stage->parts + PARTS; elements++) {
        elements->bytes = allocate(bytes_of(elements));
        if (elements->bytes == NULL) {
            return false;
        }
        memset(elements->bytes, GUARD_BYTE, bytes_of(elements));
    }
    fill_operands(stage, trial);
    cl_int status = CL_SUCCESS;
    for (Part part = LEFT; part < PARTS && status == CL_SUCCESS; part++) {
        Elements *elements = &stage->parts[part];
        elements->memory = clCreateBuffer(driver->context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR,
                                          bytes_of(elements), elements->bytes, &status);
    }
    stage->plan.left.memory = stage->parts[LEFT].memory;
    stage->plan.right.memory = stage->parts[RIGHT].memory;
    stage->plan.addends = stage->parts[ADDENDS].memory;
    stage->plan.output = stage->parts[RESULTS].memory;
    return driver_check_attempt(driver, status, "clCreateBuffer");
}

static bool read_results(Driver *driver, Elements *results) {
    cl_int status = clEnqueueReadBuffer(driver->queue, results->memory, CL_TRUE, 0,
                                        bytes_of(results), results->bytes, 0, NULL, NULL);
    return progress_note_wait(driver, status, "reading a trial's results");
}

RouteVerdict trial_judge(Driver *driver, const Plan *model, const Trial *trial, TrialRunner run,
                         void *runner) {
    Stage stage;
    plan_trial(&stage, model, *trial);
    RouteVerdict verdict = UNPROVED;
    if (prepare(driver, &stage, trial) && run(runner, &stage.plan, trial) &&
        read_results(driver, &stage.parts[RESULTS])) {
        verdict = results_are_right(&stage) ? PROVED_RIGHT : PROVED_WRONG;
    }
    for (Elements *elements = stage.parts; elements < stage.parts + PARTS; elements++) {
        free(elements->bytes);
        if (elements->memory != NULL) {
            clReleaseMemObject(elements->memory);
        }
    }
    return verdict;
}

static void write_key(char *key, const Driver *driver, const char *subject) {
    snprintf(key, LONGEST_KEY, "%slibndarray %d.%d.%d\n%s", driver->identity, ND_VERSION_MAJOR,
             ND_VERSION_MINOR, ND_VERSION_PATCH, subject);
}

RouteVerdict verdict_load(const Driver *driver, const char *subject) {
    char key[LONGEST_KEY];
    write_key(key, driver, subject);
    size_t size = 0;
    char *word = settings()->caches_kernels ? disk_cache_load(VERDICT_SUBFOLDER, key, &size) : NULL;
    RouteVerdict verdict = UNPROVED;
    if (word != NULL) {
        verdict = strcmp(word, "right") == 0 ? PROVED_RIGHT : PROVED_WRONG;
    }
    free(word);
    return verdict;
}

void verdict_store(const Driver *driver, const char *subject, RouteVerdict verdict) {
    char key[LONGEST_KEY];
    write_key(key, driver, subject);
    const char *word = verdict == PROVED_RIGHT ? "right" : "wrong";
    if (verdict != UNPROVED && settings()->caches_kernels) {
        disk_cache_store(VERDICT_SUBFOLDER, key, word, strlen(word));
    }
}
