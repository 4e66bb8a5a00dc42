/* Enlarging images. */
#include "ops/nn/layer.h"
#include "ops/nn/sliding.h"
#include <inttypes.h>

typedef struct UpSampling {
    NDUpSamplingOptions options;
    int64_t scale;
    int64_t num_filter;
    int64_t num_args;
    int sums; /* the position of multi_input_mode among its choices */
} UpSampling;

/* Spreading each element over a window of its own is the transpose of summing such windows. */
static Array *repeat_pixels(Array *data, int64_t scale) {
    NDShape given = shape_of(data);
    NDShape shape;
    WindowKernel kernel = {WINDOW_SUM, true};
    WindowOptions window = {ND_SHAPE(scale), ND_SHAPE(scale)};
    if (!image_shape_of(&given, &shape) || !window_read(&window, given.ndim - 2, &kernel.window)) {
        return NULL;
    }
    Array *image = reshape_exactly(data, &shape);
    shape.dims[2] *= kernel.window.down.size;
    shape.dims[3] *= kernel.window.across.size;
    return image_as_given(slide_window(&kernel, image, NULL, &shape), given.ndim - 2);
}

/* MXNet brings further inputs to the size that the first one gets. */
static Array *repeat_to_match(Array *data, const NDShape *target) {
    NDShape given = shape_of(data);
    bool fits = given.ndim == target->ndim && given.dims[2] > 0;
    int64_t scale = fits ? target->dims[2] / given.dims[2] : 0;
    for (int axis = 2; axis < given.ndim; axis++) {
        fits = fits && given.dims[axis] * scale == target->dims[axis];
    }
    return fits ? repeat_pixels(data, scale)
                : REFUSE(ND_ERROR_SHAPE, "no whole scale enlarges %s to the size of %s",
                         SHAPE_TEXT(&given), SHAPE_TEXT(target));
}

static Array *nearest(const Composition *self, const UpSampling *given) {
    Array *result = repeat_pixels(self->data, given->scale);
    for (int item = 1; item < self->input_count && result != NULL; item++) {
        NDShape target = shape_of(result);
        Array *other = repeat_to_match(self->inputs[item], &target);
        result = given->sums ? op_add(result, other) : op_concat(INPUTS(result, other), 1);
    }
    return result;
}

static Array *interpolate(Array *data, int axis, int64_t scale) {
    NDShape shape = layout_of(data).shape;
    double last = (double)max_int64(shape.dims[axis] - 1, 0);
    shape.dims[axis] *= scale;
    Array *pixels = op_cast(counting_along(&shape, axis, context_of(data)), dtype_of(data));
    Array *sources = op_divide(plus(pixels, 0.5), op_scalar((double)scale));
    sources = op_clip(plus(sources, -0.5), 0, last);
    Array *before = op_floor(sources);
    Array *share = op_subtract(sources, before);
    before = reshape_exactly(op_cast(before, ND_INT64), &ND_SHAPE(shape.dims[axis]));
    return op_add(op_multiply(op_take(data, before, axis, ND_MODE_CLIP), one_minus(share)),
                  op_multiply(op_take(data, plus(before, 1), axis, ND_MODE_CLIP), share));
}

/* With a weight, MXNet's "bilinear" is a transposed convolution of each channel. */
static Array *bilinear(const Composition *self, const UpSampling *given) {
    int64_t scale = given->scale;
    if (self->input_count > 2) {
        return REFUSE(ND_ERROR_ARGUMENT, "bilinear takes one array, and perhaps a weight");
    }
    if (self->input_count == 2) {
        NDDeconvolutionOptions options = {.stride = ND_SHAPE(scale),
                                          .pad = ND_SHAPE(scale / 2),
                                          .num_group = self->shape.dims[1]};
        return op_deconvolution(self->data, self->inputs[1], &options);
    }
    Array *result = self->data;
    for (int axis = 2; axis < self->shape.ndim && result != NULL; axis++) {
        result = check_positions_fit(self->dtype, 2 * scale * self->shape.dims[axis])
                     ? interpolate(result, axis, scale)
                     : NULL;
    }
    return result;
}

static Array *up_sampling_compose(const Composition *self) {
    const UpSampling *given = self->parameters;
    NDShape image;
    Pair scale;
    if (!image_shape_of(&self->shape, &image) ||
        !pair_read("the scale", &ND_SHAPE(given->scale), 1, 1, &scale) ||
        !check_stated_size("num_filter", given->num_filter, image.dims[1])) {
        return NULL;
    }
    return given->options.sample_type == ND_SAMPLE_NEAREST ? nearest(self, given)
                                                           : bilinear(self, given);
}

PARAMETERS_SCHEMA(
    up_sampling_schema, NDUpSamplingOptions, UpSampling,
    KEYWORD(UpSampling, scale, "The factor.", REQUIRED),
    KEYWORD(NDUpSamplingOptions, sample_type,
            "With bilinear, a second array is the weight of a transposed convolution.",
            CHOICES("nearest bilinear")),
    KEYWORD(UpSampling, sums,
            "How nearest joins several arrays, once they are as large as the first.",
            NAMED("multi_input_mode"), CHOICES("concat sum")),
    SIZE_KEYWORD(UpSampling, num_filter),
    KEYWORD(UpSampling, num_args, "Ignored.", IMPLIES("None")));

COMPOSITE(up_sampling, "UpSampling", "arrays...", "Enlarges images by a whole factor.",
          .schema = &up_sampling_schema, .accepts = ACCEPTS_FLOATS, .traits = WIDENS,
          EXAMPLE("image, scale=2", "image, 2"));

NDArray *(nd_up_sampling)(NDArray *data, int64_t scale, const NDUpSamplingOptions *options) {
    return operator_call(&up_sampling_operator, ND_LIST(data), options,
                         &(UpSampling){.scale = scale});
}
