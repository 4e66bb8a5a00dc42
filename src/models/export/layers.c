/* The forms of products, convolutions, pooling and norms. */
#include "models/export/forms.h"

#include "ops/linalg/linalg.h"
#include "ops/nn/sliding.h"

enum {
    BATCH_NORM_INPUTS = 5
};

static Value *with_last_axes_swapped(Model *model, Value *x) {
    int order[ND_MAX_AXES] = {0, 1, 2, 3, 4, 5, 6, 7};
    if (x != NULL) {
        order[x->shape.ndim - 2]++;
        order[x->shape.ndim - 1]--;
    }
    return emit_transpose(model, x, order);
}

/* As a matrix whose rows are the axes before `split`, and then perhaps transposed. */
static Value *factor_at(const Traced *self, int input, int split, bool is_transposed) {
    NDShape stored = factor_of(shape_at(self, input), split, false).stored;
    Value *matrix = emit_reshape(self->model, operand_at(self, input), &stored);
    return is_transposed ? with_last_axes_swapped(self->model, matrix) : matrix;
}

/* The right factor is a matrix. */
static Value *emit_product(Model *model, Value *left, Value *right) {
    if (left == NULL || right == NULL) {
        return NULL;
    }
    NDShape shape = left->shape;
    shape.dims[shape.ndim - 1] = right->shape.dims[1];
    return shaped(EMIT(model, "MatMul", left, right), &shape);
}

static Value *dot(const Traced *self) {
    const NDDotOptions *options = self->call->parameters;
    Value *left = options->transpose_a ? factor_at(self, 0, 1, true) : operand_at(self, 0);
    int split = options->transpose_b ? shape_at(self, 1)->ndim - 1 : 1;
    return emit_product(self->model, left, factor_at(self, 1, split, options->transpose_b));
}

static Value *batched_product(const Traced *self) {
    const NDDotOptions *options = self->call->parameters;
    Value *left = operand_at(self, 0);
    Value *right = operand_at(self, 1);
    left = options->transpose_a ? with_last_axes_swapped(self->model, left) : left;
    right = options->transpose_b ? with_last_axes_swapped(self->model, right) : right;
    return EMIT(self->model, "MatMul", left, right);
}

static Value *dense(const Traced *self) {
    Model *model = self->model;
    bool has_bias = self->call->input_count > 2;
    if (self->shape.ndim != 2) {
        Value *data = operand_at(self, 0);
        Value *product = emit_product(model, data, factor_at(self, 1, 1, true));
        return has_bias ? EMIT(model, "Add", product, operand_at(self, 2)) : product;
    }
    Value *inputs[3] = {factor_at(self, 0, 1, false)};
    for (int item = 1; item < self->call->input_count; item++) {
        inputs[item] = operand_at(self, item);
    }
    return with_integer(model, emit_like_first(model, "Gemm", (ValueList){2 + has_bias, inputs}),
                        "transB", 1);
}

/* A setting may have one number for all the axes. */
static NDShape per_axis(const Traced *self, const NDShape *given, int64_t fallback) {
    NDShape values = {self->shape.ndim - 2};
    for (int axis = 0; axis < values.ndim; axis++) {
        values.dims[axis] = given->ndim > 0 ? given->dims[axis % given->ndim] : fallback;
    }
    return values;
}

/* Such a vector may be one number. */
static Value *vector_at(const Traced *self, int input, int64_t length) {
    Value *vector = emit_reshape(self->model, operand_at(self, input),
                                 &ND_SHAPE(shape_size(shape_at(self, input))));
    return emit_expand(self->model, vector, &ND_SHAPE(length));
}

typedef struct Windows {
    NDShape kernel;
    NDShape stride;
    NDShape before;
    NDShape after;
} Windows;

static Value *with_windows(Model *model, Value *value, const Windows *windows) {
    NDShape pads = windows->before;
    shape_extend(&pads, &windows->after, 0, windows->after.ndim);
    value = with_integers(model, value, "kernel_shape", extents_of(&windows->kernel));
    value = with_integers(model, value, "strides", extents_of(&windows->stride));
    return with_integers(model, value, "pads", extents_of(&pads));
}

static Windows windows_of_weight(const Traced *self, const NDShape *stride, const NDShape *pad) {
    Windows windows = {
        {0}, per_axis(self, stride, 1), per_axis(self, pad, 0), per_axis(self, pad, 0)};
    shape_extend(&windows.kernel, shape_at(self, 1), 2, self->shape.ndim);
    return windows;
}

static Value *emit_convolution(const Traced *self, const char *type, const Windows *windows,
                               const NDShape *dilate, int64_t groups) {
    Model *model = self->model;
    size_t count = (size_t)self->call->input_count;
    Value *inputs[3] = {operand_at(self, 0)};
    inputs[1] = operand_at(self, 1);
    inputs[2] = count > 2 ? vector_at(self, 2, self->shape.dims[1]) : NULL;
    Value *result =
        with_windows(model, emit_like_first(model, type, (ValueList){count, inputs}), windows);
    return with_integer(model, with_integers(model, result, "dilations", extents_of(dilate)),
                        "group", groups);
}

static Value *convolution(const Traced *self) {
    const NDConvolutionOptions *options = self->call->parameters;
    Windows windows = windows_of_weight(self, &options->stride, &options->pad);
    NDShape dilate = per_axis(self, &options->dilate, 1);
    return emit_convolution(self, "Conv", &windows, &dilate, options->num_group);
}

/* A target shape decides the padding, and the result's extent then gives what is added. */
static Value *deconvolution(const Traced *self) {
    const NDDeconvolutionOptions *options = self->call->parameters;
    Windows windows = windows_of_weight(self, &options->stride, &options->pad);
    NDShape dilate = per_axis(self, &options->dilate, 1);
    NDShape target = per_axis(self, &options->target_shape, 0);
    NDShape added = target;
    for (int axis = 0; axis < added.ndim; axis++) {
        int64_t surplus = (shape_at(self, 0)->dims[axis + 2] - 1) * windows.stride.dims[axis] +
                          (windows.kernel.dims[axis] - 1) * dilate.dims[axis] + 1 -
                          self->shape.dims[axis + 2];
        if (target.dims[axis] > 0) {
            windows.before.dims[axis] = divide_up(max_int64(surplus, 0), 2);
        }
        added.dims[axis] = 2 * windows.before.dims[axis] - surplus;
    }
    windows.after = windows.before;
    Value *result = emit_convolution(self, "ConvTranspose", &windows, &dilate, options->num_group);
    return with_integers(self->model, result, "output_padding", extents_of(&added));
}

/* The three operators' settings, as those of the most general. */
static NDPoolingOptions pooling_options(const Call *call) {
    if (strcmp(call->op->info.name, "Pooling") == 0) {
        NDPoolingOptions options = *(const NDPoolingOptions *)call->parameters;
        bool is_sum = options.pool_type == ND_POOL_LP && options.p_value == 1;
        options.pool_type = is_sum ? ND_POOL_SUM : options.pool_type;
        return options;
    }
    const PlainPool *pool = call->parameters;
    return (NDPoolingOptions){.kernel = pool->kernel,
                              .stride = pool->options.stride.ndim > 0 ? pool->options.stride
                                                                      : pool->kernel,
                              .pad = pool->options.pad,
                              .pool_type = (NDPoolType)call->op->variant,
                              .count_include_pad = pool->options.count_include_pad};
}

static bool suits_pooling(const Call *call) {
    NDPoolingOptions options = pooling_options(call);
    return !options.global_pool || options.pool_type == ND_POOL_MAX;
}

/* A last window may hang over the padding, and then has more of it. */
static Windows windows_of_pool(const Traced *self, const NDPoolingOptions *options) {
    Windows windows = {per_axis(self, &options->kernel, 1), per_axis(self, &options->stride, 1),
                       per_axis(self, &options->pad, 0), per_axis(self, &options->pad, 0)};
    for (int axis = 0; axis < windows.kernel.ndim; axis++) {
        int64_t reach = (self->shape.dims[axis + 2] - 1) * windows.stride.dims[axis] +
                        windows.kernel.dims[axis];
        int64_t end = windows.before.dims[axis] + shape_at(self, 0)->dims[axis + 2];
        windows.after.dims[axis] = max_int64(windows.after.dims[axis], reach - end);
    }
    return windows;
}

/* Makes the usual padding part of the image, which leaves only the overhang to the windows. */
static Value *emit_padding(Model *model, Value *x, Windows *windows) {
    int64_t pads[2 * ND_MAX_AXES] = {0};
    int ndim = windows->kernel.ndim + 2;
    for (int axis = 2; axis < ndim; axis++) {
        pads[axis] = windows->before.dims[axis - 2];
        pads[ndim + axis] = pads[axis];
        windows->after.dims[axis - 2] -= pads[axis];
        windows->before.dims[axis - 2] = 0;
    }
    return EMIT(model, "Pad", x, emit_integers(model, (NDIntegers){2 * (size_t)ndim, pads}));
}

static bool check_windows_meet_image(const Windows *windows) {
    for (int axis = 0; axis < windows->kernel.ndim; axis++) {
        if (windows->after.dims[axis] >= windows->kernel.dims[axis]) {
            return FAIL(ND_ERROR_ARGUMENT,
                        "a window that lies wholly in the padding has no ONNX form");
        }
    }
    return true;
}

static Value *emit_sums(const Traced *self, const Windows *windows, Value *x) {
    Model *model = self->model;
    Value *means = with_windows(model, EMIT(model, "AveragePool", x), windows);
    means = with_integer(model, means, "count_include_pad", true);
    return EMIT(model, "Mul", means,
                emit_scalar(model, shape_size(&windows->kernel), working_dtype(self->dtype)));
}

static Value *emit_power_sums(const Traced *self, const Windows *windows, Value *x, int power) {
    NDDType dtype = working_dtype(self->dtype);
    x = emit_formula(self->model, power == 2 ? "square(a)" : "Mul(a,square(a))", dtype, VALUES(x));
    return emit_formula(self->model, power == 2 ? "sqrt(a)" : "cbrt(a)", dtype,
                        VALUES(emit_sums(self, windows, x)));
}

static Value *pool(const Traced *self) {
    Model *model = self->model;
    NDPoolingOptions options = pooling_options(self->call);
    Value *x = operand_at(self, 0);
    if (options.global_pool) {
        return EMIT(model, "GlobalMaxPool", x);
    }
    Windows windows = windows_of_pool(self, &options);
    bool counts_padding = options.count_include_pad;
    if (options.pool_type == ND_POOL_AVG && counts_padding &&
        !shape_equal(&windows.before, &windows.after)) {
        x = emit_padding(model, x, &windows);
        counts_padding = false;
    }
    if (!check_windows_meet_image(&windows)) {
        return NULL;
    }
    switch (options.pool_type) {
    case ND_POOL_MAX:
        return with_windows(model, EMIT(model, "MaxPool", x), &windows);
    case ND_POOL_AVG:
        return with_integer(model, with_windows(model, EMIT(model, "AveragePool", x), &windows),
                            "count_include_pad", counts_padding);
    case ND_POOL_SUM:
        return emit_sums(self, &windows, x);
    default:
        return emit_power_sums(self, &windows, x, options.p_value);
    }
}

static bool suits_batch_norm(const Call *call) {
    return call->more_results == NULL && ((const NDBatchNormOptions *)call->parameters)->axis == 1;
}

static Value *batch_norm(const Traced *self) {
    Model *model = self->model;
    const NDBatchNormOptions *options = self->call->parameters;
    NDShape channels = ND_SHAPE(self->shape.dims[1]);
    Value *inputs[BATCH_NORM_INPUTS] = {operand_at(self, 0)};
    for (int item = 1; item < BATCH_NORM_INPUTS; item++) {
        inputs[item] = vector_at(self, item, channels.dims[0]);
    }
    if (options->fix_gamma) {
        inputs[1] =
            emit_expand(model, emit_scalar(model, 1, working_dtype(self->dtype)), &channels);
    }
    Value *result =
        emit_like_first(model, "BatchNormalization", (ValueList){BATCH_NORM_INPUTS, inputs});
    return with_number(model, result, "epsilon", options->eps);
}

static bool suits_layer_norm(const Call *call) {
    int axis = ((const NDLayerNormOptions *)call->parameters)->axis;
    return call->more_results == NULL &&
           (axis == -1 || axis == array_shape(call->inputs[0])->ndim - 1);
}

static Value *layer_norm(const Traced *self) {
    int64_t width = self->shape.dims[self->shape.ndim - 1];
    Value *x = operand_at(self, 0);
    Value *gamma = vector_at(self, 1, width);
    Value *result = EMIT(self->model, "LayerNormalization", x, gamma, vector_at(self, 2, width));
    return with_number(self->model, result, "epsilon",
                       ((const NDLayerNormOptions *)self->call->parameters)->eps);
}

/* ONNX Runtime's takes only positive settings, and four axes. */
static bool suits_response_norm(const Call *call) {
    const NDLrnOptions *options = call->parameters;
    return options->alpha > 0 && options->beta > 0;
}

static Value *response_norm(const Traced *self) {
    Model *model = self->model;
    const Lrn *lrn = self->call->parameters;
    NDShape shape = shape_around(&self->shape, 1);
    shape_append(&shape, 1);
    shape = self->shape.ndim == 4 ? self->shape : shape;
    Value *result = EMIT(model, "LRN", emit_reshape(model, operand_at(self, 0), &shape));
    result = with_number(model, result, "alpha", lrn->options.alpha);
    result = with_number(model, result, "beta", lrn->options.beta);
    result = with_number(model, result, "bias", lrn->options.knorm);
    return shaped(with_integer(model, result, "size", lrn->nsize), &shape);
}

static bool suits_repeated_pixels(const Call *call) {
    return call->input_count == 1 &&
           ((const NDUpSamplingOptions *)call->parameters)->sample_type == ND_SAMPLE_NEAREST;
}

/* Its second input, a region, may be empty. */
static Value *repeated_pixels(const Traced *self) {
    Model *model = self->model;
    float scales[ND_MAX_AXES] = {0};
    for (int axis = 0; axis < self->shape.ndim; axis++) {
        scales[axis] =
            (float)((double)self->shape.dims[axis] / (double)shape_at(self, 0)->dims[axis]);
    }
    Value *x = operand_at(self, 0);
    Value *region = emit_constant(model, "", ND_FLOAT32, &ND_SHAPE(0));
    return EMIT(model, "Resize", x, region,
                emit_constant(model, model_copy(model, scales, 1, sizeof scales), ND_FLOAT32,
                              &ND_SHAPE(self->shape.ndim)));
}

const Form layer_forms[] = {
    {"dot", false, dot},
    {"matmul", false, batched_product},
    {"fully_connected", false, dense},
    {"convolution", true, convolution},
    {"deconvolution", true, deconvolution},
    {"max_pool", true, pool},
    {"avg_pool", true, pool},
    {"Pooling", true, pool, suits_pooling},
    {"batch_norm", true, batch_norm, suits_batch_norm},
    {"BatchNorm", true, batch_norm, suits_batch_norm},
    {"layer_norm", true, layer_norm, suits_layer_norm},
    {"lrn", true, response_norm, suits_response_norm},
    {"up_sampling", true, repeated_pixels, suits_repeated_pixels},
    {0},
};
