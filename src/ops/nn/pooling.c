/* Pooling. A maximum is found first and then fetched, so the tape keeps only its argmax. */
#include "ops/nn/sliding.h"

/* How the windows are counted: as NDPoolingConvention says, or in PyTorch's ceil_mode. */
typedef enum Rounding {
    ROUND_DOWN = ND_POOLING_VALID,
    ROUND_UP = ND_POOLING_FULL,
    ONE_PER_STRIDE = ND_POOLING_SAME,
    ROUND_UP_WITHIN_DATA,
} Rounding;

typedef struct Pooled {
    Array *image;
    NDShape image_shape;
    NDShape shape;
    Window window;
} Pooled;

/* Rounding up keeps a last window that hangs over the end, even if it is also the first. */
static bool count_rounded(const Slide *slide, int64_t extent, Rounding rounding, int64_t *count) {
    if (rounding == ONE_PER_STRIDE) {
        *count = divide_up(extent, slide->stride);
        return true;
    }
    int64_t overhang = rounding != ROUND_DOWN && extent > 0 ? slide->stride - 1 : 0;
    if (!count_windows(slide, extent, overhang, count)) {
        return false;
    }
    bool starts_outside = (*count - 1) * slide->stride >= extent + slide->pad;
    *count -= rounding == ROUND_UP_WITHIN_DATA && starts_outside;
    return true;
}

static bool read_pooled(const Composition *self, const WindowOptions *given, Rounding rounding,
                        Pooled *pooled) {
    const Window *window = &pooled->window;
    if (!image_shape_of(&self->shape, &pooled->image_shape) ||
        !window_read(given, self->shape.ndim - 2, &pooled->window)) {
        return false;
    }
    pooled->shape = pooled->image_shape;
    if (rounding == ONE_PER_STRIDE && window->down.pad + window->across.pad > 0) {
        return FAIL(ND_ERROR_ARGUMENT, "the convention 'same' takes no pad");
    }
    int64_t *dims = pooled->shape.dims;
    if (!count_rounded(&window->down, dims[2], rounding, &dims[2]) ||
        !count_rounded(&window->across, dims[3], rounding, &dims[3])) {
        return false;
    }
    pooled->image = reshape_exactly(self->data, &pooled->image_shape);
    return pooled->image != NULL;
}

static Array *run_pass(const Pooled *pooled, WindowMode mode, Array *image, Array *argmaxes) {
    return slide_window(&(WindowKernel){mode, false, pooled->window}, image, argmaxes,
                        &pooled->shape);
}

/* How many taps of each window along an axis lie in the image, or in that and its padding. */
static Array *tap_counts(const Pooled *pooled, int axis, bool counts_padding) {
    const Slide *slide = axis == 2 ? &pooled->window.down : &pooled->window.across;
    int64_t margin = counts_padding ? 0 : slide->pad;
    int64_t end = pooled->image_shape.dims[axis] + 2 * (int64_t)slide->pad - margin;
    if (margin == 0 && (pooled->shape.dims[axis] - 1) * slide->stride + slide->size <= end) {
        return op_full(ND_SHAPE_0D, slide->size, ND_INT64, context_of(pooled->image));
    }
    Array *starts =
        times(counting_along(&pooled->shape, axis, context_of(pooled->image)), slide->stride);
    Array *count = op_subtract(op_minimum(plus(starts, slide->size), op_scalar((double)end)),
                               op_maximum(starts, op_scalar((double)margin)));
    return op_maximum(count, op_scalar(1));
}

static Array *average(const Pooled *pooled, bool counts_padding) {
    NDDType dtype = dtype_of(pooled->image);
    Array *counts = op_multiply(op_cast(tap_counts(pooled, 2, counts_padding), dtype),
                                op_cast(tap_counts(pooled, 3, counts_padding), dtype));
    return op_divide(run_pass(pooled, WINDOW_SUM, pooled->image, NULL), counts);
}

static Array *maximum(const Pooled *pooled) {
    return run_pass(pooled, WINDOW_CHOSEN, pooled->image,
                    run_pass(pooled, WINDOW_FIND, pooled->image, NULL));
}

/* A volume's window is pooled as a plane, and then along the depth. Every type of pooling allows
 * that. The parameters are those of the two steps. */
static Array *pool_volume(const Composition *self, const void *of_planes, const void *of_depth) {
    const int64_t *dims = self->shape.dims;
    Array *planes =
        reshape_exactly(self->data, &ND_SHAPE(dims[0] * dims[1], dims[2], dims[3], dims[4]));
    planes = op_apply(self->call->op, INPUTS(planes), of_planes);
    NDShape shape = layout_of(planes).shape;
    Array *columns = reshape_exactly(
        planes, &ND_SHAPE(dims[0], dims[1], dims[2], shape.dims[2] * shape.dims[3]));
    columns = op_apply(self->call->op, INPUTS(columns), of_depth);
    return reshape_exactly(columns, &ND_SHAPE(dims[0], dims[1], layout_of(columns).shape.dims[2],
                                              shape.dims[2], shape.dims[3]));
}

/* The depth's number is paired with one that leaves the other axis as it is. */
static bool split_for_volume(const char *name, NDShape *plane, NDShape *depth, int64_t neutral) {
    return depth_split(name, plane, depth) && (depth->ndim == 0 || shape_append(depth, neutral));
}

#define SPLIT_WINDOW(planes, depth, options)                                                       \
    (split_for_volume("the kernel", &(planes).kernel, &(depth).kernel, 1) &&                       \
     split_for_volume("stride", &(planes)options.stride, &(depth)options.stride, 1) &&             \
     split_for_volume("pad", &(planes)options.pad, &(depth)options.pad, 0))

static Array *pool_compose(const Composition *self) {
    const PlainPool *pool = self->parameters;
    if (self->shape.ndim == 5) {
        PlainPool planes = *pool;
        PlainPool depth = *pool;
        return SPLIT_WINDOW(planes, depth, .options) ? pool_volume(self, &planes, &depth) : NULL;
    }
    const NDPoolOptions *options = &pool->options;
    WindowOptions given = {pool->kernel, options->stride.ndim != 0 ? options->stride : pool->kernel,
                           .pad = options->pad};
    Pooled pooled;
    if (!read_pooled(self, &given, options->ceil_mode ? ROUND_UP_WITHIN_DATA : ROUND_DOWN,
                     &pooled)) {
        return NULL;
    }
    const Window *window = &pooled.window;
    if (window->down.pad >= window->down.size || window->across.pad >= window->across.size) {
        return REFUSE(ND_ERROR_ARGUMENT, "the pad, %s, must be less than the kernel, %s",
                      SHAPE_TEXT(&options->pad), SHAPE_TEXT(&pool->kernel));
    }
    Array *result = self->call->op->variant == ND_POOL_MAX
                        ? maximum(&pooled)
                        : average(&pooled, options->count_include_pad);
    return image_as_given(result, self->shape.ndim - 2);
}

#define INCLUDE_PAD_KEYWORD(Options)                                                               \
    KEYWORD(Options, count_include_pad, "Whether an average counts the padding, as zeros.")
#define POOL_KEYWORDS                                                                              \
    KEYWORD(PlainPool, kernel, "A window's extents.", REQUIRED),                                   \
        STRIDE_KEYWORD(NDPoolOptions, "kernel"), PAD_KEYWORD(NDPoolOptions),                       \
        KEYWORD(NDPoolOptions, ceil_mode, "Keep a last window that hangs over the end.")

PARAMETERS_SCHEMA(max_pool_schema, NDPoolOptions, PlainPool, POOL_KEYWORDS);
PARAMETERS_SCHEMA(avg_pool_schema, NDPoolOptions, PlainPool, POOL_KEYWORDS,
                  INCLUDE_PAD_KEYWORD(NDPoolOptions));

#define POOL(name, type, help, example)                                                            \
    OPERATOR(name, "", "data", help, example, .schema = &name##_schema, .accepts = ACCEPTS_FLOATS, \
             .traits = WIDENS, .variant = (type), .compose = pool_compose);                        \
    NDArray *(nd_##name)(NDArray * data, NDShape kernel, const NDPoolOptions *options) {           \
        return operator_call(&name##_operator, ND_LIST(data), options,                             \
                             &(PlainPool){.kernel = kernel});                                      \
    }

POOL(max_pool, ND_POOL_MAX, "Each window's maximum. Of equals, the first gets the gradient.",
     EXAMPLE("image, (2, 2)", "image, ND_SHAPE(2, 2)"))
POOL(avg_pool, ND_POOL_AVG, "Each window's average.",
     EXAMPLE("image, 3, stride=1", "image, ND_SHAPE(3), .stride = ND_SHAPE(1)"))

/* A reduction shares a whole plane between many work-items, where a window would have one. */
static Array *sum_windows(const Pooled *pooled, Array *image, bool is_global) {
    return is_global ? op_sum(image, .axes = ND_AXES(2, 3), .keepdims = true)
                     : run_pass(pooled, WINDOW_SUM, image, NULL);
}

static Array *power_sum(const Pooled *pooled, int power, bool is_global) {
    Array *x = pooled->image;
    switch (power) {
    case 1:
        return sum_windows(pooled, x, is_global);
    case 2:
        return op_sqrt(sum_windows(pooled, op_square(x), is_global));
    case 3:
        return op_cbrt(sum_windows(pooled, op_multiply(x, op_square(x)), is_global));
    default:
        return REFUSE(ND_ERROR_ARGUMENT, "p_value must be 1, 2 or 3, not %d", power);
    }
}

static Array *pool_by_type(const Pooled *pooled, const NDPoolingOptions *options) {
    if (options->pool_type == ND_POOL_MAX) {
        return maximum(pooled);
    }
    if (options->pool_type != ND_POOL_AVG) {
        int power = options->pool_type == ND_POOL_SUM ? 1 : options->p_value;
        return power_sum(pooled, power, options->global_pool);
    }
    return options->global_pool ? op_mean(pooled->image, .axes = ND_AXES(2, 3), .keepdims = true)
                                : average(pooled, options->count_include_pad);
}

static Array *pooling_compose(const Composition *self) {
    const NDPoolingOptions *options = self->parameters;
    if (self->shape.ndim == 5) {
        NDPoolingOptions planes = *options;
        NDPoolingOptions depth = *options;
        bool is_split = options->global_pool || SPLIT_WINDOW(planes, depth, );
        return is_split ? pool_volume(self, &planes, &depth) : NULL;
    }
    WindowOptions given = {options->kernel, options->stride, .pad = options->pad};
    Rounding rounding = options->global_pool ? ROUND_DOWN : (Rounding)options->pooling_convention;
    if (options->global_pool) {
        given = (WindowOptions){0};
        shape_extend(&given.kernel, &self->shape, 2, self->shape.ndim);
    }
    Pooled pooled;
    return read_pooled(self, &given, rounding, &pooled)
               ? image_as_given(pool_by_type(&pooled, options), self->shape.ndim - 2)
               : NULL;
}

OPTIONS_SCHEMA(pooling_schema, NDPoolingOptions,
               KEYWORD(NDPoolingOptions, kernel, "A window's extents."),
               KEYWORD(NDPoolingOptions, pool_type, "What each window gives.",
                       CHOICES("max avg sum lp")),
               KEYWORD(NDPoolingOptions, global_pool, "One window over everything."),
               KEYWORD(NDPoolingOptions, pooling_convention,
                       "Round the number of windows down or up, or have one per stride.",
                       CHOICES("valid full same")),
               STRIDE_KEYWORD(NDPoolingOptions, "1"), PAD_KEYWORD(NDPoolingOptions),
               KEYWORD(NDPoolingOptions, p_value, "The power of lp: 1, 2 or 3.", IMPLIES("None")),
               INCLUDE_PAD_KEYWORD(NDPoolingOptions));

NAMED_OPERATOR(pooling, "Pooling", "", "data",
               "Pooling of any type, with MXNet's default stride of 1.", .schema = &pooling_schema,
               .accepts = ACCEPTS_FLOATS, .traits = WIDENS, .compose = pooling_compose,
               EXAMPLE("image, pool_type='avg', global_pool=True",
                       "image, .pool_type = ND_POOL_AVG, .global_pool = true"));
PUBLIC_UNARY(pooling, NDPoolingOptions)
