/* References for the operators that slide a window. */
#include "conformance/conformance.h"

/* A keyword's number for one of the axes after the channels. */
static int64_t setting(const Problem *problem, const char *name, int axis, int64_t fallback) {
    NDShape given = integers_of(problem, name);
    return given.ndim == 0 ? fallback : given.dims[given.ndim == 1 ? 0 : axis - 2];
}

static NDShape kernel_of(const Problem *problem, int ndim) {
    NDShape kernel = {ndim, {1, 1}};
    for (int axis = 2; axis < ndim; axis++) {
        kernel.dims[axis] = setting(problem, "kernel", axis, problem->inputs[0].shape.dims[axis]);
    }
    return kernel;
}

/* Moves a window's coordinates to those of one of its taps. */
static NDShape tap_of(const Problem *problem, NDShape at, const NDShape *tap) {
    bool strides_by_kernel = is_op(problem, "max_pool") || is_op(problem, "avg_pool");
    for (int axis = 2; axis < at.ndim; axis++) {
        int64_t usual = strides_by_kernel ? setting(problem, "kernel", axis, 1) : 1;
        at.dims[axis] = at.dims[axis] * setting(problem, "stride", axis, usual) +
                        tap->dims[axis] * setting(problem, "dilate", axis, 1) -
                        setting(problem, "pad", axis, 0);
    }
    return at;
}

static bool is_within(const Problem *problem, const NDShape *at, const NDShape *image,
                      bool with_padding) {
    bool is_inside = true;
    for (int axis = 2; axis < at->ndim; axis++) {
        int64_t pad = with_padding ? setting(problem, "pad", axis, 0) : 0;
        is_inside = is_inside && at->dims[axis] >= -pad && at->dims[axis] < image->dims[axis] + pad;
    }
    return is_inside;
}

static void convolution(const Problem *problem, Tensor *result) {
    const Tensor *data = &problem->inputs[0];
    const Tensor *weight = &problem->inputs[1];
    bool is_transposed = is_op(problem, "deconvolution");
    const Tensor *features = is_transposed ? data : result;
    const Tensor *image = is_transposed ? result : data;
    int64_t filters = weight->shape.dims[0] / (int64_t)number_or(problem, "num_group", 1);
    int64_t entries = shape_product(&weight->shape, 1, weight->shape.ndim);
    EACH_ELEMENT(item, result) {
        int64_t channel = coordinates_of(&result->shape, item).dims[1];
        result->values[item] = problem->input_count > 2 ? problem->inputs[2].values[channel] : 0;
    }
    EACH_ELEMENT(item, features) {
        NDShape window = coordinates_of(&features->shape, item);
        for (int64_t entry = window.dims[1] * entries; entry < (window.dims[1] + 1) * entries;
             entry++) {
            NDShape tap = coordinates_of(&weight->shape, entry);
            NDShape at = tap_of(problem, window, &tap);
            at.dims[1] = tap.dims[0] / filters * weight->shape.dims[1] + tap.dims[1];
            if (is_within(problem, &at, &image->shape, false)) {
                int64_t pixel = element_at(&image->shape, &at);
                result->values[is_transposed ? pixel : item] +=
                    weight->values[entry] * data->values[is_transposed ? item : pixel];
            }
        }
    }
}

static double pool_window(const Problem *problem, const NDShape *window) {
    const Tensor *data = &problem->inputs[0];
    NDShape kernel = kernel_of(problem, window->ndim);
    bool counts_padding = number_or(problem, "count_include_pad", true) != 0;
    double power = number_or(problem, "p_value", 1);
    double greatest = -INFINITY;
    double total = 0;
    int count = 0;
    for (int64_t number = 0; number < shape_size(&kernel); number++) {
        NDShape tap = coordinates_of(&kernel, number);
        NDShape at = tap_of(problem, *window, &tap);
        count += is_within(problem, &at, &data->shape, counts_padding);
        if (is_within(problem, &at, &data->shape, false)) {
            greatest = fmax(greatest, value_at(data, &at));
            total += pow(value_at(data, &at), power);
        }
    }
    if (is_op(problem, "avg_pool") || says(problem, "pool_type", "avg")) {
        return total / count;
    }
    if (keyword(problem, "pool_type") != NULL) {
        return pow(total, 1 / power);
    }
    return isinf(greatest) ? 0 : greatest;
}

static void pooling(const Problem *problem, Tensor *result) {
    EACH_ELEMENT(item, result) {
        NDShape window = coordinates_of(&result->shape, item);
        result->values[item] = pool_window(problem, &window);
    }
}

static void columns(const Problem *problem, Tensor *result) {
    const Tensor *data = &problem->inputs[0];
    bool folds = is_op(problem, "col2im");
    const NDShape *image = folds ? &result->shape : &data->shape;
    const Tensor *matrices = folds ? data : result;
    NDShape kernel = kernel_of(problem, image->ndim);
    NDShape windows = kernel;
    for (int axis = 2; axis < image->ndim; axis++) {
        int64_t span = (kernel.dims[axis] - 1) * setting(problem, "dilate", axis, 1) + 1;
        int64_t room = image->dims[axis] + 2 * setting(problem, "pad", axis, 0) - span;
        windows.dims[axis] = room / setting(problem, "stride", axis, 1) + 1;
    }
    memset(result->values, 0, (size_t)shape_size(&result->shape) * sizeof(double));
    EACH_ELEMENT(item, matrices) {
        NDShape cell = coordinates_of(&matrices->shape, item);
        NDShape tap = coordinates_of(&kernel, cell.dims[1] % shape_size(&kernel));
        NDShape at = tap_of(problem, coordinates_of(&windows, cell.dims[2]), &tap);
        at.dims[0] = cell.dims[0];
        at.dims[1] = cell.dims[1] / shape_size(&kernel);
        if (is_within(problem, &at, image, false)) {
            int64_t pixel = element_at(image, &at);
            result->values[folds ? pixel : item] += data->values[folds ? item : pixel];
        }
    }
}

/* How much a pixel of the input counts towards one of the result, along one axis. */
static double share_of(const Problem *problem, int64_t source, int64_t target, int64_t extent) {
    int64_t scale = (int64_t)number_or(problem, "scale", 1);
    if (!says(problem, "sample_type", "bilinear")) {
        return target / scale == source;
    }
    double centre = fmin(fmax(((double)target + 0.5) / (double)scale - 0.5, 0), (double)extent - 1);
    return fmax(1 - fabs(centre - (double)source), 0);
}

static void up_sampling(const Problem *problem, Tensor *result) {
    const Tensor *data = &problem->inputs[0];
    EACH_ELEMENT(item, result) {
        NDShape target = coordinates_of(&result->shape, item);
        result->values[item] = 0;
        EACH_ELEMENT(pixel, data) {
            NDShape source = coordinates_of(&data->shape, pixel);
            double share = source.dims[0] == target.dims[0] && source.dims[1] == target.dims[1];
            for (int axis = 2; axis < source.ndim && share != 0; axis++) {
                share *=
                    share_of(problem, source.dims[axis], target.dims[axis], data->shape.dims[axis]);
            }
            result->values[item] += share * data->values[pixel];
        }
    }
}

const Case sliding_cases[] = {
    {"convolution", FLOATS, "2x2x4x3 3x2x2x2 3", "bias=@2 pad=(1,0) >2x3x5x2", convolution},
    {"convolution", FLOATS, "1x4x5x4 2x2x2x2", "num_group=2 stride=(2,1) dilate=(1,2) >1x2x2x2",
     convolution},
    {"convolution", FLOATS, "2x1x7 9x1x3", "stride=3 pad=4 kernel=3 num_filter=9 >2x9x5",
     convolution},
    {"convolution", FLOATS, "1x2x3x3 2x2x3x3", "pad=1 >1x2x3x3", convolution},
    {"convolution", FLOATS, "0x1x3x3 2x1x2x2 2", "bias=@2 >0x2x2x2", convolution},
    {"convolution", FLOATS, "1x0x3 2x0x2 2", "bias=@2 >1x2x2", convolution},
    {"convolution", FLOATS, "0d 0d", "", refused},
    {"convolution", FLOATS, "1x2x3x3 1x3x2x2", "", refused},
    {"convolution", FLOATS, "1x1x3x3 1x1x4x2", "", refused},
    {"convolution", FLOATS, "1x1x3x3 1x1x2x2", "kernel=(3,3)", refused},
    {"convolution", FLOATS, "1x1x3x3 2x1x2x2 3", "bias=@2", refused},
    {"convolution", FLOATS, "2x2x3x2x3 2x1x2x2x2 2",
     "bias=@2 num_group=2 pad=(1,0,0) stride=(2,1,1) >2x2x2x1x2", convolution},
    {"convolution", FLOATS, "1x2x2x2x2 1x2x2x1x1", "pad=(4,0,1) dilate=(3,1,1) >1x1x7x2x4",
     convolution},
    {"convolution", FLOATS, "1x0x2x2x2 2x0x1x1x1", ">1x2x2x2x2", convolution},
    {"convolution", FLOATS, "1x1x2x2x2 1x1x3x1x1", "", refused},
    {"convolution", FLOATS, "1x1x2x2x2 1x1x1x1x1", "stride=(1,1)", refused},
    {"convolution", FLOATS, "1x1x2x2x2x2 1x1x1x1x1x1", "", refused},
    {"deconvolution", FLOATS, "2x2x2x1x2 2x2x3x2x1 2",
     "bias=@2 stride=2 pad=(1,0,0) adj=(1,0,1) >2x2x4x2x4", convolution},
    {"deconvolution", FLOATS, "2x2x2x3 2x3x2x2 3", "bias=@2 stride=2 adj=(1,0) >2x3x5x6",
     convolution},
    {"deconvolution", FLOATS, "1x4x3 4x1x3", "num_group=2 dilate=2 pad=1 >1x2x5", convolution},
    {"deconvolution", FLOATS, "1x1x3 1x9x3", "stride=2 pad=1 target_shape=6 >1x9x6", convolution},
    {"deconvolution", FLOATS, "1x1x4 1x1x3", "stride=2 target_shape=10 >1x1x10", convolution},
    {"deconvolution", FLOATS, "0x1x3 1x2x2", ">0x2x4", convolution},
    {"deconvolution", FLOATS, "0d 0d", "", refused},
    {"deconvolution", FLOATS, "1x1x2 1x1x2", "pad=2", refused},
    {"max_pool", FLOATS, "2x2x4x5", "kernel=(2,2) >2x2x2x2", pooling},
    {"max_pool", FLOATS, "1x2x5x4", "kernel=3 stride=(2,1) pad=1 >1x2x3x4", pooling},
    {"max_pool", FLOATS, "2x1x5", "kernel=2 pad=1 ceil_mode=True >2x1x3", pooling},
    {"max_pool", FLOATS, "0x2x4", "kernel=2 >0x2x2", pooling},
    {"max_pool", FLOATS, "0d", "kernel=2", refused},
    {"max_pool", FLOATS, "1x1x3", "kernel=4", refused},
    {"avg_pool", FLOATS, "2x2x4x5", "kernel=(2,3) pad=(1,0) >2x2x3x1", pooling},
    {"avg_pool", FLOATS, "1x1x4x6", "kernel=3 stride=2 pad=1 ceil_mode=True >1x1x3x4", pooling},
    {"avg_pool", FLOATS, "1x2x5", "kernel=3 stride=1 pad=1 count_include_pad=False >1x2x5",
     pooling},
    {"avg_pool", FLOATS, "2x0x4", "kernel=2 >2x0x2", pooling},
    {"avg_pool", FLOATS, "0d", "kernel=2", refused},
    {"Pooling", FLOATS, "1x2x3x4", "kernel=(2,2) >1x2x2x3", pooling},
    {"Pooling", FLOATS, "1x1x5", "kernel=1 stride=3 pooling_convention=full >1x1x3", pooling},
    {"Pooling", FLOATS, "1x2x5", "kernel=3 stride=2 pooling_convention=same >1x2x3", pooling},
    {"Pooling", FLOATS, "1x2x3x3", "kernel=(2,2) pad=(1,1) pool_type=sum >1x2x4x4", pooling},
    {"Pooling", FLOATS, "1x1x6:positive", "kernel=3 pool_type=lp p_value=2 >1x1x4", pooling},
    {"Pooling", FLOATS, "2x2x3x2", "global_pool=True pool_type=avg >2x2x1x1", pooling},
    {"Pooling", FLOATS, "2x2x3x2", "global_pool=True >2x2x1x1", pooling},
    {"Pooling", FLOATS, "0x2x3", "global_pool=True >0x2x1", pooling},
    {"Pooling", FLOATS, "0d", "global_pool=True", refused},
    {"im2col", FLOATS, "2x2x3x4", "kernel=(2,2) stride=(1,2) pad=(0,1) >2x8x6", columns},
    {"im2col", FLOATS, "1x2x6", "kernel=2 dilate=3 >1x4x3", columns},
    {"im2col", FLOATS, "0x1x3", "kernel=2 >0x2x2", columns},
    {"im2col", FLOATS, "0d", "kernel=2", refused},
    {"col2im", FLOATS, "1x8x6", "output_size=(3,4) kernel=(2,2) stride=(1,2) pad=(0,1) >1x2x3x4",
     columns},
    {"col2im", FLOATS, "2x2x4", "output_size=6 kernel=2 dilate=2 >2x1x6", columns},
    {"col2im", FLOATS, "0x2x2", "output_size=3 kernel=2 >0x1x3", columns},
    {"col2im", FLOATS, "1x3x2", "output_size=3 kernel=2", refused},
    {"col2im", FLOATS, "0d", "output_size=3 kernel=2", refused},
    {"up_sampling", FLOATS, "1x2x2x3", "scale=2 >1x2x4x6", up_sampling},
    {"up_sampling", FLOATS, "1x1x3x2", "scale=3 sample_type=bilinear >1x1x9x6", up_sampling},
    {"up_sampling", FLOATS, "0x1x3", "scale=2 >0x1x6", up_sampling},
    {"up_sampling", FLOATS, "0d", "scale=2", refused},
    {"max_pool", FLOATS, "1x2x3x4x2", "kernel=2 stride=(1,2,1) pad=(1,0,0) >1x2x4x2x1", pooling},
    {"avg_pool", FLOATS, "2x1x3x2x3", "kernel=(2,2,3) pad=1 count_include_pad=False >2x1x2x2x1",
     pooling},
    {"avg_pool", FLOATS, "0x1x2x2x2", "kernel=2 >0x1x1x1x1", pooling},
    {"Pooling", FLOATS, "1x2x3x2x2", "kernel=(2,1,2) pool_type=lp p_value=2 >1x2x2x2x1", pooling},
    {"Pooling", FLOATS, "1x2x2x3x2", "global_pool=True pool_type=avg >1x2x1x1x1", pooling},
    {NULL},
};
