/* Convolution and its transpose, and windows as columns. */
#include "ops/nn/layer.h"
#include "ops/nn/sliding.h"
#include <inttypes.h>

/* MXNet's keywords that say nothing new. */
typedef struct Stated {
    NDShape kernel;
    int64_t num_filter;
} Stated;

typedef struct Convolution {
    NDConvolutionOptions options;
    Stated stated;
    bool no_bias;
} Convolution;

typedef struct Deconvolution {
    NDDeconvolutionOptions options;
    Stated stated;
    bool no_bias;
} Deconvolution;

/* A call's shapes, with four axes each. Those of a volume lack its depth. */
typedef struct Layer {
    int axes;
    ConvolutionKernel kernel;
    NDShape data;
    NDShape weight;
    NDShape result;
    bool is_volume;
    Slide deep;
    int64_t result_depth;
} Layer;

static bool check_groups(const Composition *self, const Layer *layer, int64_t groups) {
    NDShape weight = shape_of(self->inputs[1]);
    bool is_transposed = layer->kernel.wanted == ROLE_IMAGE;
    if (groups < 1 || groups > LARGEST_PLANE || weight.dims[0] % groups != 0) {
        return FAIL(ND_ERROR_SHAPE, "a weight of shape %s cannot be split into %" PRId64 " groups",
                    SHAPE_TEXT(&weight), groups);
    }
    int64_t channels = is_transposed ? weight.dims[0] : weight.dims[1] * groups;
    return channels == layer->data.dims[1] ||
           FAIL(ND_ERROR_SHAPE,
                "a weight of shape %s takes %" PRId64 " channels, but the data has shape %s",
                SHAPE_TEXT(&weight), channels, SHAPE_TEXT(&self->shape));
}

static bool check_stated_kernel(const NDShape *stated, const NDShape *actual) {
    bool agrees = stated->ndim == 0 || stated->ndim == 1 || stated->ndim == actual->ndim;
    for (int axis = 0; axis < actual->ndim && agrees && stated->ndim > 0; axis++) {
        agrees = stated->dims[axis % stated->ndim] == actual->dims[axis];
    }
    return agrees || (shape_check_rank(stated) &&
                      FAIL(ND_ERROR_SHAPE, "the kernel is %s, but the weight's is %s",
                           SHAPE_TEXT(stated), SHAPE_TEXT(actual)));
}

static bool read_depth(WindowOptions *given, Layer *layer) {
    WindowOptions depth;
    Window window;
    if (!window_split(given, &depth) || !window_read(&depth, 1, &window)) {
        return false;
    }
    layer->deep = window.across;
    return true;
}

static bool read_planes(const Layer *layer, const NDShape *shape, NDShape *planes) {
    NDShape flat = layer->is_volume ? shape_without_axis(shape, 2) : *shape;
    return image_shape_of(&flat, planes);
}

/* Fills in everything but the result. */
static bool read_layer(const Composition *self, WindowOptions given, int64_t groups,
                       const Stated *stated, Layer *layer) {
    NDShape weight = shape_of(self->inputs[1]);
    layer->is_volume = self->shape.ndim == 5;
    layer->axes = self->shape.ndim - 2 - layer->is_volume;
    layer->kernel.groups = (int)groups;
    if (!read_planes(layer, &self->shape, &layer->data)) {
        return false;
    }
    if (weight.ndim != self->shape.ndim) {
        return FAIL(ND_ERROR_SHAPE, "data of shape %s needs a weight with as many axes, not %s",
                    SHAPE_TEXT(&self->shape), SHAPE_TEXT(&weight));
    }
    return read_planes(layer, &weight, &layer->weight) && check_groups(self, layer, groups) &&
           shape_extend(&given.kernel, &weight, 2, weight.ndim) &&
           check_stated_kernel(&stated->kernel, &given.kernel) &&
           (!layer->is_volume || read_depth(&given, layer)) &&
           window_read(&given, layer->axes, &layer->kernel.window);
}

static Array *slide_over(const Composition *self, const Layer *layer, NDDType dtype) {
    Array *data = layer->is_volume ? self->data : reshape_exactly(self->data, &layer->data);
    Array *weight =
        layer->is_volume ? self->inputs[1] : reshape_exactly(self->inputs[1], &layer->weight);
    NDShape shape = layer->result;
    if (layer->is_volume) {
        shape_splice(&layer->result, 2, 2, &ND_SHAPE(layer->result_depth), &shape);
    }
    Inputs inputs =
        layer->kernel.wanted == ROLE_FEATURES ? INPUTS(data, weight) : INPUTS(weight, data);
    return image_as_given(convolve(&layer->kernel, &layer->deep, inputs, &shape, dtype),
                          layer->axes);
}

/* The bias is a deferred addition, so it fuses with the activation that follows. A 16-bit result is
 * rounded only after it. */
static Array *run_layer(const Composition *self, const Layer *layer, const Stated *stated,
                        bool no_bias) {
    bool has_bias = self->input_count > 2;
    NDShape shape = self->shape;
    shape.dims[1] = layer->result.dims[1];
    Array *bias = has_bias ? per_channel("the bias", self->inputs[2], &shape, 1) : NULL;
    if ((has_bias && bias == NULL) || !check_no_bias(no_bias, has_bias) ||
        !check_stated_size("num_filter", stated->num_filter, shape.dims[1])) {
        return NULL;
    }
    NDDType dtype = has_bias ? dtype_widened(self->dtype) : self->dtype;
    Array *result = slide_over(self, layer, dtype);
    if (!has_bias) {
        return result;
    }
    return dtype == self->dtype ? op_add_into(self->out, result, bias)
                                : as_dtype(op_add(result, as_dtype(bias, dtype)), self->dtype);
}

#define WINDOW_OPTIONS(options)                                                                    \
    ((WindowOptions){ND_SHAPE_0D, (options)->stride, (options)->dilate, (options)->pad})

static Array *convolution_compose(const Composition *self) {
    const Convolution *given = self->parameters;
    Layer layer = {.kernel.wanted = ROLE_FEATURES};
    if (!read_layer(self, WINDOW_OPTIONS(&given->options), given->options.num_group, &given->stated,
                    &layer) ||
        !windows_shape_of(&layer.kernel.window, &layer.data, &layer.result) ||
        (layer.is_volume &&
         !count_windows(&layer.deep, self->shape.dims[2], 0, &layer.result_depth))) {
        return NULL;
    }
    layer.result.dims[1] = layer.weight.dims[0];
    return run_layer(self, &layer, &given->stated, given->no_bias);
}

/* A target, unless it is 0, decides the padding and the adjustment. */
static bool transposed_extent(Slide *slide, int64_t windows, int adjustment, int target,
                              int64_t *extent) {
    int64_t whole = (windows - 1) * slide->stride + slide_span(slide);
    if (whole > LARGEST_PLANE) {
        return FAIL(ND_ERROR_SHAPE, "the windows span more than %d", LARGEST_PLANE);
    }
    if (target > 0) {
        slide->pad = (int)divide_up(max_int64(whole - target, 0), 2);
        adjustment = (int)(target - whole) + 2 * slide->pad;
    }
    if (adjustment >= slide->stride) {
        return FAIL(ND_ERROR_ARGUMENT, "adj %s %d, which must be less than the stride, %d",
                    target > 0 ? "for that target would be" : "is", adjustment, slide->stride);
    }
    *extent = whole - 2 * (int64_t)slide->pad + adjustment;
    return *extent > 0 ||
           FAIL(ND_ERROR_SHAPE, "a pad of %d leaves nothing of %" PRId64, slide->pad, whole);
}

/* It takes the depth's numbers off the two lists. */
static bool read_transposed_depth(const Composition *self, Layer *layer, NDShape *adj,
                                  NDShape *target_shape) {
    NDShape own[2];
    Pair adjustment;
    Pair target;
    return depth_split("adj", adj, &own[0]) && depth_split("target_shape", target_shape, &own[1]) &&
           pair_read("adj", &own[0], 1, 0, &adjustment) &&
           pair_read("target_shape", &own[1], 1, 0, &target) && routine_check_shape(&self->shape) &&
           transposed_extent(&layer->deep, self->shape.dims[2], adjustment.across, target.across,
                             &layer->result_depth);
}

static Array *deconvolution_compose(const Composition *self) {
    const Deconvolution *given = self->parameters;
    const NDDeconvolutionOptions *options = &given->options;
    Layer layer = {.kernel.wanted = ROLE_IMAGE};
    NDShape adj = options->adj;
    NDShape target_shape = options->target_shape;
    Pair adjustment;
    Pair target;
    if (!read_layer(self, WINDOW_OPTIONS(options), options->num_group, &given->stated, &layer) ||
        (layer.is_volume && !read_transposed_depth(self, &layer, &adj, &target_shape)) ||
        !pair_read("adj", &adj, layer.axes, 0, &adjustment) ||
        !pair_read("target_shape", &target_shape, layer.axes, 0, &target)) {
        return NULL;
    }
    Window *window = &layer.kernel.window;
    const int64_t *data = layer.data.dims;
    layer.result = ND_SHAPE(data[0], layer.weight.dims[1] * options->num_group, 0, 0);
    int64_t *result = layer.result.dims;
    bool fits =
        transposed_extent(&window->down, data[2], adjustment.down, target.down, &result[2]) &&
        transposed_extent(&window->across, data[3], adjustment.across, target.across, &result[3]);
    return fits ? run_layer(self, &layer, &given->stated, given->no_bias) : NULL;
}

#define FIRST_KEYWORDS(Struct)                                                                     \
    KEYWORD(ND##Struct##Options, bias, "One for each output channel."),                            \
        KEYWORD(Struct, stated.kernel, "If given, it must agree with the weight.",                 \
                NAMED("kernel")),                                                                  \
        STRIDE_KEYWORD(ND##Struct##Options, "1"), DILATE_KEYWORD(ND##Struct##Options),             \
        PAD_KEYWORD(ND##Struct##Options)
#define LAST_KEYWORDS(Struct)                                                                      \
    KEYWORD(Struct, stated.num_filter, "If given, it must agree with the arrays.",                 \
            NAMED("num_filter"), IMPLIES("None")),                                                 \
        KEYWORD(ND##Struct##Options, num_group,                                                    \
                "Splits the channels into groups that do not mix."),                               \
        NO_BIAS_KEYWORD(Struct)

PARAMETERS_SCHEMA(convolution_schema, NDConvolutionOptions, Convolution,
                  FIRST_KEYWORDS(Convolution), LAST_KEYWORDS(Convolution));
PARAMETERS_SCHEMA(deconvolution_schema, NDDeconvolutionOptions, Deconvolution,
                  FIRST_KEYWORDS(Deconvolution),
                  KEYWORD(NDDeconvolutionOptions, adj,
                          "Is added to the result's far side; less than the stride.", IMPLIES("0")),
                  KEYWORD(NDDeconvolutionOptions, target_shape,
                          "The result's last extents, in place of pad and adj."),
                  LAST_KEYWORDS(Deconvolution));

COMPOSITE(convolution, "Convolution", "data weight",
          "Cross-correlation of (batch, channels, [[depth,] height,] width) with a weight of shape "
          "(outputs, channels / num_group, kernel...).",
          .schema = &convolution_schema, .accepts = ACCEPTS_FLOATS, .traits = AUTOCAST_NARROW,
          EXAMPLE("image, nd.ones((4, 2, 3, 3)), pad=1",
                  "image, nd_ones(ND_SHAPE(4, 2, 3, 3)), .pad = ND_SHAPE(1)"));
COMPOSITE(deconvolution, "Deconvolution", "data weight",
          "The transpose of a convolution. The weight is (channels, outputs / num_group, "
          "kernel...), and the pad is taken off the result.",
          .schema = &deconvolution_schema, .accepts = ACCEPTS_FLOATS, .traits = AUTOCAST_NARROW,
          EXAMPLE("image, nd.ones((2, 4, 2, 2)), stride=2",
                  "image, nd_ones(ND_SHAPE(2, 4, 2, 2)), .stride = ND_SHAPE(2)"));
PUBLIC_BINARY(convolution, NDConvolutionOptions)

Array *op_deconvolution(Array *data, Array *weight, const NDDeconvolutionOptions *options) {
    return op_apply(&deconvolution_operator, INPUTS(data, weight), &(Deconvolution){*options});
}

PUBLIC_BINARY(deconvolution, NDDeconvolutionOptions)

typedef struct Columns {
    NDColumnOptions options;
    NDShape kernel;
    NDShape output_size;
} Columns;

/* The forms of one set of images. */
typedef struct Unfolding {
    WindowKernel kernel;
    NDShape image;
    NDShape windows; /* (batch, channels * taps, rows, columns) */
    NDShape matrices;
} Unfolding;

static bool read_unfolding(const Columns *given, const NDShape *data, Unfolding *forms) {
    WindowOptions window = WINDOW_OPTIONS(&given->options);
    window.kernel = given->kernel;
    forms->kernel = (WindowKernel){WINDOW_EACH};
    if (!image_shape_of(data, &forms->image) ||
        !window_read(&window, data->ndim - 2, &forms->kernel.window) ||
        !windows_shape_of(&forms->kernel.window, &forms->image, &forms->windows)) {
        return false;
    }
    int64_t *dims = forms->windows.dims;
    dims[1] *= (int64_t)forms->kernel.window.down.size * forms->kernel.window.across.size;
    forms->matrices = ND_SHAPE(dims[0], dims[1], dims[2] * dims[3]);
    return true;
}

static Array *im2col_compose(const Composition *self) {
    Unfolding forms;
    if (!read_unfolding(self->parameters, &self->shape, &forms)) {
        return NULL;
    }
    Array *image = reshape_exactly(self->data, &forms.image);
    return reshape_exactly(slide_window(&forms.kernel, image, NULL, &forms.windows),
                           &forms.matrices);
}

static Array *col2im_compose(const Composition *self) {
    const Columns *given = self->parameters;
    if (self->shape.ndim != 3) {
        return REFUSE(ND_ERROR_SHAPE, "data must be (batch, channels * taps, windows), not %s",
                      SHAPE_TEXT(&self->shape));
    }
    NDShape one_channel = ND_SHAPE(self->shape.dims[0], 1);
    Unfolding forms;
    if (!shape_check(&given->output_size) ||
        !shape_extend(&one_channel, &given->output_size, 0, given->output_size.ndim) ||
        !read_unfolding(given, &one_channel, &forms)) {
        return NULL;
    }
    int64_t taps = forms.matrices.dims[1];
    if (self->shape.dims[1] % taps != 0 || self->shape.dims[2] != forms.matrices.dims[2]) {
        return REFUSE(ND_ERROR_SHAPE,
                      "data of shape %s does not fit %" PRId64 " windows of %" PRId64 " taps",
                      SHAPE_TEXT(&self->shape), forms.matrices.dims[2], taps);
    }
    forms.windows.dims[1] = self->shape.dims[1];
    forms.image.dims[1] = self->shape.dims[1] / taps;
    forms.kernel.is_transposed = true;
    Array *windows = reshape_exactly(self->data, &forms.windows);
    return image_as_given(slide_window(&forms.kernel, windows, NULL, &forms.image),
                          given->output_size.ndim);
}

#define COLUMN_KEYWORDS                                                                            \
    KEYWORD(Columns, kernel, "A window's extents.", REQUIRED),                                     \
        STRIDE_KEYWORD(NDColumnOptions, "1"), DILATE_KEYWORD(NDColumnOptions),                     \
        PAD_KEYWORD(NDColumnOptions)

PARAMETERS_SCHEMA(im2col_schema, NDColumnOptions, Columns, COLUMN_KEYWORDS);
PARAMETERS_SCHEMA(col2im_schema, NDColumnOptions, Columns,
                  KEYWORD(Columns, output_size, "The images' extents after the channels.",
                          REQUIRED),
                  COLUMN_KEYWORDS);

COMPOSITE(im2col, "", "data", "Each window as a column of (batch, channels * taps, windows).",
          .schema = &im2col_schema, .accepts = ACCEPTS_FLOATS, .traits = WIDENS,
          EXAMPLE("image, (2, 2)", "image, ND_SHAPE(2, 2)"));
COMPOSITE(col2im, "", "data", "Adds the columns of im2col back into images.",
          .schema = &col2im_schema, .accepts = ACCEPTS_FLOATS, .traits = WIDENS,
          EXAMPLE("x[None], output_size=4, kernel=2",
                  "nd_expand_dims(x, 0), ND_SHAPE(4), ND_SHAPE(2)"));

NDArray *(nd_im2col)(NDArray *data, NDShape kernel, const NDColumnOptions *options) {
    return operator_call(&im2col_operator, ND_LIST(data), options, &(Columns){.kernel = kernel});
}

NDArray *(nd_col2im)(NDArray *data, NDShape output_size, NDShape kernel,
                     const NDColumnOptions *options) {
    return operator_call(&col2im_operator, ND_LIST(data), options,
                         &(Columns){.kernel = kernel, .output_size = output_size});
}
