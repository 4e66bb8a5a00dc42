/* A convolution's three passes as products, whose kernels unfold the windows as they read them.
 * Each group of channels is one matrix of the batch. */
#include "opencl/products/plan.h"
#include "opencl/runtime/kernels.h"

/* The sizes of one group, and the strides of the operands. */
typedef struct Convolution {
    const Operand *image;
    const Operand *weights;
    const Operand *features;
    Window window;
    int64_t groups;
    int64_t channels;
    int64_t filters;
    int64_t taps;
} Convolution;

static int64_t plane_of(const Operand *operand) {
    return shape_product(&operand->layout.shape, 2, 4);
}

static int64_t width_of(const Operand *operand) {
    return operand->layout.shape.dims[3];
}

static Digit samples_of(const Operand *operand) {
    return (Digit){operand->layout.shape.dims[0], shape_product(&operand->layout.shape, 1, 4)};
}

static Axis pixels_of(const Operand *operand) {
    return axis_of_digits(samples_of(operand), (Digit){1}, (Digit){plane_of(operand), 1});
}

/* A digit that moves so many rows or columns through the operand's planes. */
static Digit rows_by(const Operand *operand, int64_t extent, int64_t step) {
    return (Digit){extent, step * width_of(operand), step};
}

static Digit columns_by(int64_t extent, int64_t step) {
    return (Digit){extent, step, step};
}

static PlannedFactor unfolded(const Convolution *self, const Operand *operand, Axis lines,
                              Axis depth, bool along_depth) {
    const Layout *layout = &operand->layout;
    int axis = operand == self->weights ? 0 : 1; /* that the groups share out */
    Factor factor = {
        .offset = (uint32_t)layout->offset,
        .batch_stride = (uint32_t)(shape_product(&layout->shape, axis, 4) / self->groups),
        .end = (uint32_t)layout_range(layout).end,
        .fast = along_depth ? depth : lines,
        .slow = along_depth ? lines : depth,
        .height = (uint32_t)layout->shape.dims[2],
        .width = (uint32_t)layout->shape.dims[3],
    };
    return (PlannedFactor){
        operand->buffer->memory, {(uint8_t)operand->dtype, true, along_depth}, factor};
}

static void start_at(Factor *factor, int64_t top, int64_t left) {
    factor->top = (uint32_t)top;
    factor->left = (uint32_t)left;
    factor->offset += factor->top * factor->width + factor->left;
}

/* The windows are the lines, or else the depth. */
static PlannedFactor windows_of_image(const Convolution *self, bool as_depth) {
    const Operand *image = self->image;
    const Slide *down = &self->window.down;
    const Slide *across = &self->window.across;
    const int64_t *counts = self->features->layout.shape.dims;
    Axis windows = axis_of_digits(samples_of(image), rows_by(image, counts[2], down->stride),
                                  columns_by(counts[3], across->stride));
    Axis entries = axis_of_digits((Digit){self->channels, plane_of(image)},
                                  rows_by(image, down->size, down->dilate),
                                  columns_by(across->size, across->dilate));
    PlannedFactor planned =
        unfolded(self, image, as_depth ? entries : windows, as_depth ? windows : entries, as_depth);
    start_at(&planned.factor, -down->pad, -across->pad);
    return planned;
}

/* Its rows are the channels of a group. */
static Plan plan_into(const Convolution *self, const Operand *output, int64_t rows,
                      int64_t row_stride, Axis columns) {
    return (Plan){
        .addends = output->buffer->memory,
        .output = output->buffer->memory,
        .results = {(uint32_t)output->layout.offset, (uint32_t)(rows * row_stride), (uint32_t)rows,
                    (uint32_t)row_stride, columns},
        .dtype = output->dtype,
        .batch = self->groups,
        .is_dense = true,
    };
}

static bool find_features(Driver *driver, const Convolution *self) {
    Plan plan = plan_into(self, self->features, self->filters, plane_of(self->features),
                          pixels_of(self->features));
    Operand weights = *self->weights;
    weights.layout =
        layout_dense(&ND_SHAPE(self->groups, self->filters, self->channels * self->taps));
    weights.layout.offset = self->weights->layout.offset;
    plan.left = plan_matrices(&weights, 1);
    plan.right = windows_of_image(self, false);
    return plan_run(driver, &plan);
}

static bool find_weights(Driver *driver, const Convolution *self) {
    int64_t entries = self->channels * self->taps;
    Plan plan = plan_into(self, self->weights, self->filters, entries, plain_axis(entries, 1));
    plan.left = unfolded(self, self->features, plain_axis(self->filters, plane_of(self->features)),
                         pixels_of(self->features), true);
    plan.right = windows_of_image(self, true);
    return plan_run(driver, &plan);
}

/* With a stride, each pixel meets only some of the taps. Along one axis, the pixels that meet the
 * same ones are a *phase*, and they are a stride apart. */
typedef struct Phase {
    int64_t first_pixel;
    int64_t pixels;
    int64_t first_tap;
    int64_t tap_step;
    int64_t taps;
    int64_t first_window; /* that joins the first pixel to the first tap */
    int64_t window_step;  /* to the next tap */
} Phase;

static Phase phase_of(const Slide *slide, int64_t extent, int64_t first_pixel) {
    Phase phase = {first_pixel, divide_up(extent - first_pixel, slide->stride), 0, 1};
    while (phase.tap_step * slide->dilate % slide->stride != 0) {
        phase.tap_step++;
    }
    int64_t distance = first_pixel + slide->pad;
    while (distance % slide->stride != 0 && phase.first_tap < phase.tap_step) {
        phase.first_tap++;
        distance -= slide->dilate;
    }
    bool has_taps = distance % slide->stride == 0 && phase.first_tap < slide->size;
    phase.taps = has_taps ? divide_up(slide->size - phase.first_tap, phase.tap_step) : 0;
    phase.first_window = distance / slide->stride;
    phase.window_step = -phase.tap_step * slide->dilate / slide->stride;
    return phase;
}

static bool find_phase(Driver *driver, const Convolution *self, Phase down, Phase across) {
    const Operand *image = self->image;
    const Operand *weights = self->weights;
    const Operand *features = self->features;
    Plan plan = plan_into(self, image, self->channels, plane_of(image),
                          axis_of_digits(samples_of(image),
                                         rows_by(image, down.pixels, self->window.down.stride),
                                         columns_by(across.pixels, self->window.across.stride)));
    plan.results.offset += (uint32_t)(down.first_pixel * width_of(image) + across.first_pixel);
    plan.is_dense = down.pixels * across.pixels == plane_of(image);

    Axis taps = axis_of_digits((Digit){self->filters, self->channels * self->taps},
                               rows_by(weights, down.taps, down.tap_step),
                               columns_by(across.taps, across.tap_step));
    plan.left = unfolded(self, weights, plain_axis(self->channels, self->taps), taps, true);
    start_at(&plan.left.factor, down.first_tap, across.first_tap);

    Axis pixels = axis_of_digits(samples_of(features), rows_by(features, down.pixels, 1),
                                 columns_by(across.pixels, 1));
    Axis windows = axis_of_digits((Digit){self->filters, plane_of(features)},
                                  rows_by(features, down.taps, down.window_step),
                                  columns_by(across.taps, across.window_step));
    plan.right = unfolded(self, features, pixels, windows, false);
    start_at(&plan.right.factor, down.first_window, across.first_window);
    return plan_run(driver, &plan);
}

static bool find_image(Driver *driver, const Convolution *self) {
    const Slide *down = &self->window.down;
    const Slide *across = &self->window.across;
    const int64_t *dims = self->image->layout.shape.dims;
    bool queued = true;
    for (int64_t y = 0; y < min_int64(down->stride, dims[2]) && queued; y++) {
        for (int64_t x = 0; x < min_int64(across->stride, dims[3]) && queued; x++) {
            queued =
                find_phase(driver, self, phase_of(down, dims[2], y), phase_of(across, dims[3], x));
        }
    }
    return queued;
}

bool opencl_convolve_by_products(Driver *driver, const Kernel *kernel) {
    static bool (*const passes[ROLE_LIMIT])(Driver *, const Convolution *) = {
        [ROLE_IMAGE] = find_image, [ROLE_WEIGHTS] = find_weights, [ROLE_FEATURES] = find_features};
    const Operand *weights = convolution_operand(kernel, ROLE_WEIGHTS);
    Convolution self = {
        .image = convolution_operand(kernel, ROLE_IMAGE),
        .weights = weights,
        .features = convolution_operand(kernel, ROLE_FEATURES),
        .window = kernel->convolution.window,
        .groups = kernel->convolution.groups,
        .channels = weights->layout.shape.dims[1],
        .filters = weights->layout.shape.dims[0] / kernel->convolution.groups,
        .taps = plane_of(weights),
    };
    return passes[kernel->convolution.wanted](driver, &self);
}
