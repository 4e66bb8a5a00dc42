/* Convolution and pooling. ONNX may pad the two ends of an axis differently, and ours cannot. */
#include "models/rules/windows.h"

enum {
    LARGEST_SETTING = 1 << 28,
    MOST_TAPS = 4096 /* along one axis, where each is an operator of its own */
};

/* Each has a number for each spatial axis. */
typedef struct Windows {
    NDShape kernel;
    NDShape stride;
    NDShape dilate;
    NDShape before;
    NDShape after;
} Windows;

static NDShape per_axis(const Node *node, const char *name, int count, int64_t fallback) {
    NDIntegers given = attribute_integers(node, name);
    NDShape values = {count};
    if (given.count != 0 && given.count != (size_t)count) {
        fault_record(ND_ERROR_SHAPE, "%s has %zu numbers, not %d", name, given.count, count);
        given.count = 0;
    }
    for (int item = 0; item < count; item++) {
        values.dims[item] = given.count > 0 ? given.values[item] : fallback;
        if (values.dims[item] < min_int64(fallback, 1) || values.dims[item] > LARGEST_SETTING) {
            fault_record(ND_ERROR_ARGUMENT, "%s is out of range", name);
        }
    }
    return values;
}

static int64_t span_of(const Windows *windows, int axis) {
    return (windows->kernel.dims[axis] - 1) * windows->dilate.dims[axis] + 1;
}

static void share_padding(const Node *node, Windows *windows, int axis, int64_t total) {
    int64_t less = total / 2 - (total < 0 && total % 2 != 0);
    windows->before.dims[axis] = attribute_is(node, "auto_pad", "SAME_UPPER") ? less : total - less;
    windows->after.dims[axis] = total - windows->before.dims[axis];
}

static bool pads_to_same(const Node *node) {
    return strncmp(attribute_text(node, "auto_pad", ""), "SAME", 4) == 0;
}

static bool windows_read(const Node *node, NDArray *x, NDArray *weight, Windows *windows) {
    NDShape shape = nd_shape(x);
    if (!check_rank("the input", x, 3, 5) ||
        (weight != ND_ABSENT && !check_rank("the weight", weight, shape.ndim, shape.ndim))) {
        return false;
    }
    int axes = shape.ndim - 2;
    NDShape pads = per_axis(node, "pads", 2 * axes, 0);
    *windows = (Windows){per_axis(node, "kernel_shape", axes, 1),
                         per_axis(node, "strides", axes, 1),
                         per_axis(node, "dilations", axes, 1),
                         {axes},
                         {axes}};
    for (int axis = 0; axis < axes && call_status() == ND_OK; axis++) {
        if (weight != ND_ABSENT) {
            windows->kernel.dims[axis] = nd_shape(weight).dims[axis + 2];
        }
        windows->before.dims[axis] = pads.dims[axis];
        windows->after.dims[axis] = pads.dims[axes + axis];
        if (pads_to_same(node)) {
            int64_t extent = shape.dims[axis + 2];
            int64_t stride = windows->stride.dims[axis];
            int64_t reach = (divide_up(extent, stride) - 1) * stride + span_of(windows, axis);
            share_padding(node, windows, axis, max_int64(reach - extent, 0));
        }
    }
    return call_status() == ND_OK;
}

NDArray *windows_convolve(const Node *node, NDArray *x, NDArray *weight, NDArray *bias) {
    Windows windows;
    if (!windows_read(node, x, weight, &windows)) {
        return NULL;
    }
    NDShape both = windows.before;
    for (int axis = 0; axis < both.ndim; axis++) {
        both.dims[axis] = min_int64(windows.before.dims[axis], windows.after.dims[axis]);
        x = padded(x, axis + 2, windows.before.dims[axis] - both.dims[axis],
                   windows.after.dims[axis] - both.dims[axis], 0);
    }
    return nd_convolution(x, weight, .bias = bias, .stride = windows.stride, .pad = both,
                          .dilate = windows.dilate,
                          .num_group = attribute_integer(node, "group", 1));
}

static NDArray *convolution(NodeCall *self) {
    return windows_convolve(self->node, input_at(self, 0), input_at(self, 1), input_at(self, 2));
}

/* It makes the whole result, and then crops that or extends it. */
static NDArray *deconvolution(NodeCall *self) {
    const Node *node = self->node;
    NDArray *x = input_at(self, 0);
    Windows windows;
    if (!windows_read(node, x, input_at(self, 1), &windows)) {
        return NULL;
    }
    int axes = windows.kernel.ndim;
    NDShape more = per_axis(node, "output_padding", axes, 0);
    NDShape wanted = per_axis(node, "output_shape", axes, 0);
    NDArray *y =
        nd_deconvolution(x, input_at(self, 1), .stride = windows.stride, .dilate = windows.dilate,
                         .num_group = attribute_integer(node, "group", 1));
    for (int axis = 0; axis < axes; axis++) {
        int64_t extent = wanted.dims[axis];
        if (extent == 0 && pads_to_same(node)) {
            extent = nd_shape(x).dims[axis + 2] * windows.stride.dims[axis];
        }
        if (extent != 0) {
            int64_t surplus = nd_shape(y).dims[axis + 2] + more.dims[axis] - extent;
            share_padding(node, &windows, axis, max_int64(surplus, 0));
            windows.after.dims[axis] += min_int64(surplus, 0);
        }
        y = padded(y, axis + 2, -windows.before.dims[axis],
                   more.dims[axis] - windows.after.dims[axis], 0);
    }
    return has_input(self, 2) ? nd_add(y, lined_up(input_at(self, 2), 1, axes + 2)) : y;
}

static bool rounds_up(const Node *node) {
    return attribute_integer(node, "ceil_mode", 0) != 0 && !pads_to_same(node) &&
           !attribute_is(node, "auto_pad", "VALID");
}

/* A window that would start in the padding at the end does not count. */
static int64_t count_windows(const Node *node, const Windows *windows, int axis, int64_t extent) {
    int64_t stride = windows->stride.dims[axis];
    int64_t start_of_end = extent + windows->before.dims[axis];
    int64_t room = start_of_end + windows->after.dims[axis] - span_of(windows, axis);
    int64_t count = (room + (rounds_up(node) ? 2 * stride - 1 : stride)) / stride;
    return count - (rounds_up(node) && (count - 1) * stride >= start_of_end);
}

typedef struct Joining {
    NDArray *(*join)(NDArray *, NDArray *, const NDOptions *);
    Number padding;
    Number beyond; /* where the last window hangs over the padding */
} Joining;

/* The general case: along one axis at a time, it joins a strided slice for each tap. */
static NDArray *pool_by_taps(const Node *node, const Windows *windows, NDArray *x, Joining pool) {
    NDShape shape = nd_shape(x);
    for (int axis = 0; axis < windows->kernel.ndim; axis++) {
        x = padded(x, axis + 2, windows->before.dims[axis], windows->after.dims[axis],
                   pool.padding);
    }
    for (int axis = 0; axis < windows->kernel.ndim && x != NULL; axis++) {
        int64_t count = count_windows(node, windows, axis, shape.dims[axis + 2]);
        if (count < 1 || windows->kernel.dims[axis] > MOST_TAPS) {
            return REFUSE(ND_ERROR_SHAPE, "the kernel is too large");
        }
        int64_t stride = windows->stride.dims[axis];
        int64_t length = (count - 1) * stride + 1;
        int64_t overhang = length + span_of(windows, axis) - 1 - nd_shape(x).dims[axis + 2];
        NDArray *whole = padded(x, axis + 2, 0, overhang, pool.beyond);
        x = sliced(whole, axis + 2, 0, length, stride);
        for (int64_t tap = 1; tap < windows->kernel.dims[axis]; tap++) {
            int64_t start = tap * windows->dilate.dims[axis];
            x = pool.join(x, sliced(whole, axis + 2, start, start + length, stride), NULL);
        }
    }
    return x;
}

static bool suits_our_pooling(const Windows *windows, NDArray *x) {
    bool suits = dtype_is_float(nd_dtype(x));
    for (int axis = 0; axis < windows->kernel.ndim; axis++) {
        int64_t pad = windows->before.dims[axis];
        suits = suits && pad == windows->after.dims[axis] && pad < windows->kernel.dims[axis] &&
                windows->dilate.dims[axis] == 1;
    }
    return suits;
}

static NDArray *pool(NodeCall *self) {
    const Node *node = self->node;
    NDArray *x = input_at(self, 0);
    Windows windows;
    if (!windows_read(node, x, ND_ABSENT, &windows)) {
        return NULL;
    }
    bool is_maximum = node->rule->variant != 0;
    bool counts_padding = attribute_integer(node, "count_include_pad", 0) != 0;
    if (suits_our_pooling(&windows, x)) {
        NDPoolOptions options = {ND_DEFAULTS(NDPoolOptions).stride = windows.stride,
                                 .pad = windows.before, .ceil_mode = rounds_up(node),
                                 .count_include_pad = counts_padding};
        return (is_maximum ? nd_max_pool : nd_avg_pool)(x, windows.kernel, &options);
    }
    if (is_maximum) {
        Number lowest = lowest_of(nd_dtype(x));
        return pool_by_taps(node, &windows, x, (Joining){nd_maximum, lowest, lowest});
    }
    NDArray *ones = nd_ones_like(widened(sliced(sliced(x, 0, 0, 1, 1), 1, 0, 1, 1)));
    NDArray *counts = pool_by_taps(node, &windows, ones, (Joining){nd_add, counts_padding});
    NDArray *sums = pool_by_taps(node, &windows, widened(x), (Joining){nd_add});
    return converted(nd_divide(sums, nd_maximum(counts, nd_scalar(1))), nd_dtype(x));
}

static NDAxes spatial_axes(NDArray *x) {
    return (NDAxes){check_rank("the input", x, 3, ND_MAX_AXES) ? rank_of(x) - 2 : 0,
                    {2, 3, 4, 5, 6, 7}};
}

static NDArray *global_pool(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    return self->node->rule->variant != 0 ? nd_max(x, .axes = spatial_axes(x), .keepdims = true)
                                          : nd_mean(x, .axes = spatial_axes(x), .keepdims = true);
}

static NDArray *power_pool(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    double p = attribute_number(self->node, "p", 2);
    NDArray *sums = nd_power(nd_abs(widened(x)), nd_scalar(p));
    Windows windows;
    if (self->node->rule->variant != 0) {
        sums = nd_sum(sums, .axes = spatial_axes(x), .keepdims = true);
    } else if (windows_read(self->node, x, ND_ABSENT, &windows)) {
        sums = pool_by_taps(self->node, &windows, sums, (Joining){nd_add});
    }
    return converted(nd_power(sums, nd_scalar(1 / p)), nd_dtype(x));
}

/* A depthwise convolution of a signal that follows on from the samples in its state. */
static NDArray *causal_convolution(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    NDShape shape = nd_shape(x);
    int64_t dilation = attribute_integer(self->node, "dilation", 1);
    int64_t history = (nd_shape(input_at(self, 1)).dims[2] - 1) * dilation;
    x = has_input(self, 3) ? nd_concat(ND_LIST(input_at(self, 3), x), 2)
                           : padded(x, 2, history, 0, 0);
    give_output(self, 1, sliced(x, 2, shape.dims[2], ND_NONE, 1));
    if (shape.dims[2] == 0) {
        return input_at(self, 0);
    }
    NDArray *bias = has_input(self, 2) ? widened(input_at(self, 2)) : ND_ABSENT;
    NDArray *y = nd_convolution(widened(x), widened(input_at(self, 1)), .bias = bias,
                                .dilate = ND_SHAPE(dilation), .num_group = shape.dims[1]);
    bool is_plain = strcmp(attribute_text(self->node, "activation", "none"), "none") == 0;
    return converted(is_plain ? y : nd_silu(y), nd_dtype(x));
}

const Rule window_rules[] = {
    {"Conv", convolution, 2, 3, WINDOW_ATTRIBUTES "group"},
    {"ConvTranspose", deconvolution, 2, 3, WINDOW_ATTRIBUTES "group output_padding output_shape"},
    {"MaxPool", pool, 1, 1, WINDOW_ATTRIBUTES "ceil_mode storage_order", .variant = 1},
    {"AveragePool", pool, 1, 1, WINDOW_ATTRIBUTES "ceil_mode count_include_pad"},
    {"LpPool", power_pool, 1, 1, WINDOW_ATTRIBUTES "ceil_mode p"},
    {"GlobalMaxPool", global_pool, 1, 1, "", .variant = 1},
    {"GlobalAveragePool", global_pool, 1, 1, ""},
    {"GlobalLpPool", power_pool, 1, 1, "p", .variant = 1},
    {"CausalConvWithState", causal_convolution, 2, 4, "dilation activation=none|silu|swish",
     .more_outputs = 1},
    {0},
};
