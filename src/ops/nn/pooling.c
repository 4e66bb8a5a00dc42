/* Pooling. A maximum is found first and then fetched, so the tape keeps only its place. */
#include "ops/nn/sliding.h"

typedef struct PlainPool {
    NDPoolOptions options;
    NDShape kernel;
} PlainPool;

typedef struct Pooling {
    NDPoolingOptions options;
} Pooling;

/* How the windows are counted: as NDPoolingConvention says, or in PyTorch's ceil_mode. */
typedef enum Rounding {
    ROUND_DOWN = ND_POOLING_VALID,
    ROUND_UP = ND_POOLING_FULL,
    ONE_PER_STRIDE = ND_POOLING_SAME,
    ROUND_UP_WITHIN_DATA,
} Rounding;

typedef struct Pooled {
    NDArray *image;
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

static NDArray *run_pass(const Pooled *pooled, WindowMode mode, NDArray *image, NDArray *places) {
    return slide_window(&(WindowKernel){mode, false, pooled->window}, image, places,
                        &pooled->shape);
}

/* How many taps of each window along an axis lie in the image, or in that and its padding. */
static NDArray *tap_counts(const Pooled *pooled, int axis, bool counts_padding) {
    const Slide *slide = axis == 2 ? &pooled->window.down : &pooled->window.across;
    int64_t margin = counts_padding ? 0 : slide->pad;
    int64_t end = pooled->image_shape.dims[axis] + 2 * (int64_t)slide->pad - margin;
    if (margin == 0 && (pooled->shape.dims[axis] - 1) * slide->stride + slide->size <= end) {
        return nd_full(ND_SHAPE_0D, slide->size, .dtype = ND_INT64,
                       .ctx = nd_context(pooled->image));
    }
    NDArray *starts =
        times(counting_along(&pooled->shape, axis, nd_context(pooled->image)), slide->stride);
    NDArray *count = nd_subtract(nd_minimum(plus(starts, slide->size), nd_scalar((double)end)),
                                 nd_maximum(starts, nd_scalar((double)margin)));
    return nd_maximum(count, nd_scalar(1));
}

static NDArray *average(const Pooled *pooled, bool counts_padding) {
    NDDType dtype = nd_dtype(pooled->image);
    NDArray *counts = nd_multiply(nd_cast(tap_counts(pooled, 2, counts_padding), dtype),
                                  nd_cast(tap_counts(pooled, 3, counts_padding), dtype));
    return nd_divide(run_pass(pooled, WINDOW_SUM, pooled->image, NULL), counts);
}

static NDArray *maximum(const Pooled *pooled) {
    return run_pass(pooled, WINDOW_CHOSEN, pooled->image,
                    run_pass(pooled, WINDOW_FIND, pooled->image, NULL));
}

static NDArray *pool_compose(const Composition *self) {
    const PlainPool *pool = self->parameters;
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
    NDArray *result = self->call->op->variant == ND_POOL_MAX
                          ? maximum(&pooled)
                          : average(&pooled, options->count_include_pad);
    return image_as_given(result, self->shape.ndim - 2);
}

#define INCLUDE_PAD_KEYWORD(Struct)                                                                \
    KEYWORD("count_include_pad", BOOL, Struct, options.count_include_pad, "True",                  \
            "Whether an average counts the padding, as zeros.")
#define POOL_KEYWORDS                                                                              \
    KEYWORD("kernel", SHAPE, PlainPool, kernel, REQUIRED, "A window's extents."),                  \
        STRIDE_KEYWORD(PlainPool, "kernel"), PAD_KEYWORD(PlainPool),                               \
        KEYWORD("ceil_mode", BOOL, PlainPool, options.ceil_mode, "False",                          \
                "Keep a last window that hangs over the end.")

PARAMETERS_SCHEMA(max_pool_schema, NDPoolOptions, PlainPool, POOL_KEYWORDS);
PARAMETERS_SCHEMA(avg_pool_schema, NDPoolOptions, PlainPool, POOL_KEYWORDS,
                  INCLUDE_PAD_KEYWORD(PlainPool));

#define POOL(name, type, help)                                                                     \
    static const Operator name##_operator = {{#name, "nd_" #name, "", "data", help},               \
                                             &name##_schema,                                       \
                                             .accepts = ACCEPTS_FLOATS,                            \
                                             .traits = WIDENS,                                     \
                                             .variant = (type),                                    \
                                             .compose = pool_compose};                             \
    NDArray *(nd_##name)(NDArray * data, NDShape kernel, const NDPoolOptions *options) {           \
        return operator_call(&name##_operator, ND_LIST(data), options,                             \
                             &(PlainPool){.kernel = kernel});                                      \
    }

POOL(max_pool, ND_POOL_MAX, "Each window's maximum. Of equals, the first gets the gradient.")
POOL(avg_pool, ND_POOL_AVG, "Each window's average.")

/* A reduction shares a whole plane between many work-items, where a window would have one. */
static NDArray *sum_windows(const Pooled *pooled, NDArray *image, bool is_global) {
    return is_global ? nd_sum(image, .axes = ND_AXES(2, 3), .keepdims = true)
                     : run_pass(pooled, WINDOW_SUM, image, NULL);
}

static NDArray *power_sum(const Pooled *pooled, int power, bool is_global) {
    NDArray *x = pooled->image;
    switch (power) {
    case 1:
        return sum_windows(pooled, x, is_global);
    case 2:
        return nd_sqrt(sum_windows(pooled, nd_square(x), is_global));
    case 3:
        return nd_cbrt(sum_windows(pooled, nd_multiply(x, nd_square(x)), is_global));
    default:
        return REFUSE(ND_ERROR_ARGUMENT, "p_value must be 1, 2 or 3, not %d", power);
    }
}

static NDArray *pool_by_type(const Pooled *pooled, const NDPoolingOptions *options) {
    if (options->pool_type == ND_POOL_MAX) {
        return maximum(pooled);
    }
    if (options->pool_type != ND_POOL_AVG) {
        int power = options->pool_type == ND_POOL_SUM ? 1 : options->p_value;
        return power_sum(pooled, power, options->global_pool);
    }
    return options->global_pool ? nd_mean(pooled->image, .axes = ND_AXES(2, 3), .keepdims = true)
                                : average(pooled, options->count_include_pad);
}

static NDArray *pooling_compose(const Composition *self) {
    const NDPoolingOptions *options = self->parameters;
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

PARAMETERS_SCHEMA(pooling_schema, NDPoolingOptions, Pooling,
                  KEYWORD("kernel", SHAPE, Pooling, options.kernel, "None", "A window's extents."),
                  CHOICE_KEYWORD("pool_type", "max avg sum lp", Pooling, options.pool_type, "'max'",
                                 "What each window gives."),
                  KEYWORD("global_pool", BOOL, Pooling, options.global_pool, "False",
                          "One window over everything."),
                  CHOICE_KEYWORD("pooling_convention", "valid full same", Pooling,
                                 options.pooling_convention, "'valid'",
                                 "Round the number of windows down or up, or have one per stride."),
                  STRIDE_KEYWORD(Pooling, "1"), PAD_KEYWORD(Pooling),
                  KEYWORD("p_value", INT, Pooling, options.p_value, "None",
                          "The power of lp: 1, 2 or 3."),
                  INCLUDE_PAD_KEYWORD(Pooling));

static const Operator pooling_operator = {
    {"Pooling", "nd_pooling", "", "data", "Pooling of any type, with MXNet's default stride of 1."},
    &pooling_schema,
    .accepts = ACCEPTS_FLOATS,
    .traits = WIDENS,
    .compose = pooling_compose,
};

NDArray *(nd_pooling)(NDArray *data, const NDPoolingOptions *options) {
    return operator_call(&pooling_operator, ND_LIST(data), options, NULL);
}

const Operator *const pooling_operators[] = {&max_pool_operator, &avg_pool_operator,
                                             &pooling_operator, NULL};
