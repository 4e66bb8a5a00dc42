/* The primitives of convolution and pooling. Each one's gradient is
 * the same operator in another direction, so gradients of every order come free. */
#include "ops/nn/sliding.h"

#include "ndarray/fusion/launch.h"
#include "ndarray/fusion/recipe.h"
#include "ndarray/interop/transfer.h"
#include <inttypes.h>

bool pair_read(const char *name, const NDShape *given, int axes, int least, Pair *pair) {
    if (given->ndim < 0 || given->ndim > axes) {
        return FAIL(ND_ERROR_SHAPE, "%s has %d numbers, but the data has %d %s after its channels",
                    name, given->ndim, axes, axes == 1 ? "axis" : "axes");
    }
    for (int axis = 0; axis < given->ndim; axis++) {
        if (given->dims[axis] < least || given->dims[axis] > LARGEST_PLANE) {
            return FAIL(ND_ERROR_ARGUMENT, "%s is %s, but must be from %d to %d", name,
                        SHAPE_TEXT(given), least, LARGEST_PLANE);
        }
    }
    pair->down = given->ndim > 0 && axes == 2 ? (int)given->dims[0] : least;
    pair->across = given->ndim > 0 ? (int)given->dims[given->ndim - 1] : least;
    return true;
}

bool window_read(const WindowOptions *given, int axes, Window *window) {
    Pair size;
    Pair stride;
    Pair dilate;
    Pair pad;
    if (given->kernel.ndim == 0) {
        return FAIL(ND_ERROR_ARGUMENT, "needs a kernel");
    }
    if (!pair_read("the kernel", &given->kernel, axes, 1, &size) ||
        !pair_read("stride", &given->stride, axes, 1, &stride) ||
        !pair_read("dilate", &given->dilate, axes, 1, &dilate) ||
        !pair_read("pad", &given->pad, axes, 0, &pad)) {
        return false;
    }
    *window = (Window){{size.down, stride.down, dilate.down, pad.down},
                       {size.across, stride.across, dilate.across, pad.across}};
    double covered =
        ((size.down - 1.0) * dilate.down + 1) * ((size.across - 1.0) * dilate.across + 1);
    return covered <= LARGEST_PLANE ||
           FAIL(ND_ERROR_ARGUMENT, "the window covers more than %d elements", LARGEST_PLANE);
}

static bool check_planes(const NDShape *image) {
    const int64_t *dims = image->dims;
    return (max_int64(dims[1], max_int64(dims[2], dims[3])) <= LARGEST_PLANE &&
            dims[2] * dims[3] <= LARGEST_PLANE) ||
           FAIL(ND_ERROR_SHAPE, "%s has more than %d channels, or elements in a channel",
                SHAPE_TEXT(image), LARGEST_PLANE);
}

bool image_shape_of(const NDShape *shape, NDShape *image) {
    if (shape->ndim != 3 && shape->ndim != 4) {
        return FAIL(ND_ERROR_SHAPE,
                    "data must be (batch, channels, width) or (batch, channels, height, width), "
                    "or for convolution and pooling a volume, not %s",
                    SHAPE_TEXT(shape));
    }
    *image =
        shape->ndim == 4 ? *shape : ND_SHAPE(shape->dims[0], shape->dims[1], 1, shape->dims[2]);
    return check_planes(image);
}

Array *image_as_given(Array *image, int axes) {
    return axes == 2 ? image : view_at(image, 2, 0);
}

bool count_windows(const Slide *slide, int64_t extent, int64_t overhang, int64_t *count) {
    int64_t room = extent + 2 * (int64_t)slide->pad + overhang - slide_span(slide);
    *count = room / slide->stride + 1;
    return room >= 0 ||
           FAIL(ND_ERROR_SHAPE,
                "a window that spans %d does not fit an extent of %" PRId64 " with a pad of %d",
                slide_span(slide), extent, slide->pad);
}

bool windows_shape_of(const Window *window, const NDShape *image, NDShape *windows) {
    *windows = *image;
    return count_windows(&window->down, image->dims[2], 0, &windows->dims[2]) &&
           count_windows(&window->across, image->dims[3], 0, &windows->dims[3]);
}

bool depth_split(const char *name, NDShape *plane, NDShape *depth) {
    if (plane->ndim != 0 && plane->ndim != 1 && plane->ndim != 3) {
        return FAIL(ND_ERROR_SHAPE, "%s has %d numbers, but the data has 3 axes after its channels",
                    name, plane->ndim);
    }
    *depth = (NDShape){plane->ndim > 0, {plane->dims[0]}};
    *plane = plane->ndim == 3 ? shape_without_axis(plane, 0) : *plane;
    return true;
}

bool window_split(WindowOptions *plane, WindowOptions *depth) {
    return depth_split("the kernel", &plane->kernel, &depth->kernel) &&
           depth_split("stride", &plane->stride, &depth->stride) &&
           depth_split("dilate", &plane->dilate, &depth->dilate) &&
           depth_split("pad", &plane->pad, &depth->pad);
}

typedef struct Sliding {
    NDShape shape;
    NDDType dtype; /* of a convolution's result; its inputs may be narrower */
    ConvolutionKernel convolution;
    Slide deep; /* if the shape has five axes */
    WindowKernel window;
} Sliding;

static bool sliding_infer(const Call *call, Signature *result) {
    result->shape = ((const Sliding *)call->parameters)->shape;
    NDShape planes =
        result->shape.ndim == 5 ? shape_without_axis(&result->shape, 2) : result->shape;
    return check_planes(&planes);
}

static Array *read_dense(Array *array, NDDType dtype) {
    return layout_is_dense(&array_source(array)->layout) && array_dtype(array) == dtype
               ? array_retain(array)
               : array_copy(array, dtype);
}

/* `if_empty` is each result when there is nothing to read. */
static bool launch_sliding(const Call *call, Kernel *kernel, Array *target, bool widens,
                           double if_empty) {
    Array *last = call->inputs[call->input_count - 1];
    if (array_size(call->inputs[0]) == 0 || array_size(last) == 0) {
        OWNED Array *filler =
            array_constant(&ND_SHAPE_0D, array_dtype(target), array_device(target), if_empty);
        return filler != NULL && array_assign(target, filler);
    }
    OWNED Array *first =
        read_dense(call->inputs[0], array_dtype(widens ? target : call->inputs[0]));
    OWNED Array *second = call->input_count > 1
                              ? read_dense(last, array_dtype(widens ? target : last))
                              : array_retain(first);
    return first != NULL && second != NULL &&
           launch_kernel(kernel, (Array *[]){first, second}, call->input_count, target);
}

static bool convolution_infer(const Call *call, Signature *result) {
    result->dtype = ((const Sliding *)call->parameters)->dtype;
    return sliding_infer(call, result);
}

static bool reads_narrow_inputs(const Call *call, const Array *target) {
    const ConvolutionKernel *kernel = &((const Sliding *)call->parameters)->convolution;
    const Layout *layouts[ROLE_LIMIT];
    for (Role role = 0; role < ROLE_LIMIT; role++) {
        int position = role_position(kernel->wanted, role);
        layouts[role] = role == kernel->wanted ? &target->layout
                                               : &array_source(call->inputs[position])->layout;
    }
    return !array_device(target)->is_host && convolution_suits_products(kernel, layouts);
}

static bool convolution_write(const Call *call, Array *target) {
    const Sliding *sliding = call->parameters;
    Kernel kernel = {.kind = KERNEL_CONVOLUTION, .convolution = sliding->convolution};
    NDDType wide = dtype_widened(array_dtype(target));
    OWNED Array *sums = wide == array_dtype(target)
                            ? array_retain(target)
                            : array_create(array_shape(target), wide, array_device(target));
    return sums != NULL &&
           (sliding->shape.ndim == 5
                ? convolve_volumes(convolve, &sliding->convolution, &sliding->deep, call->inputs,
                                   sums)
                : launch_sliding(call, &kernel, sums, !reads_narrow_inputs(call, target), 0)) &&
           (sums == target || array_assign(target, sums));
}

/* The gradient takes the result's role, and the input's role is the one that is wanted. */
static Array *convolution_share(const Backward *step, int input) {
    const Sliding *sliding = step->parameters;
    ConvolutionKernel kernel = sliding->convolution;
    Role of_gradient = kernel.wanted;
    kernel.wanted = (Role)(input + (input >= (int)of_gradient));
    Array *other = step->inputs[1 - input];
    bool is_first = role_position(kernel.wanted, of_gradient) == 0;
    Array *g = step->gradients[0];
    return convolve(&kernel, &sliding->deep, INPUTS(is_first ? g : other, is_first ? other : g),
                    input_shape(step, input), dtype_widened(array_dtype(g)));
}

static void convolution_backward(const Backward *step) {
    SHARE(step, 0, convolution_share(step, 0));
    SHARE(step, 1, convolution_share(step, 1));
}

PRIVATE_OPERATOR(convolution, "convolution", "first second", .schema = PRIVATE_SCHEMA(Sliding),
                 .traits = MIXES_INPUTS,
                 PRIMITIVE(.infer = convolution_infer, .write = convolution_write,
                           .backward = convolution_backward, .saves = {SAVES_SECOND, SAVES_FIRST}));

Array *convolve(const ConvolutionKernel *kernel, const Slide *deep, Inputs inputs,
                const NDShape *shape, NDDType dtype) {
    return op_apply(&convolution_operator, inputs, &(Sliding){*shape, dtype, *kernel, *deep});
}

static bool window_infer(const Call *call, Signature *result) {
    bool finds = ((const Sliding *)call->parameters)->window.mode == WINDOW_FIND;
    result->dtype = finds ? ND_INT32 : result->dtype;
    return sliding_infer(call, result);
}

static bool window_write(const Call *call, Array *target) {
    Kernel kernel = {.kind = KERNEL_WINDOW, .window = ((const Sliding *)call->parameters)->window};
    return launch_sliding(call, &kernel, target, false, kernel.window.mode == WINDOW_FIND ? -1 : 0);
}

static void window_backward(const Backward *step) {
    WindowKernel kernel = ((const Sliding *)step->parameters)->window;
    kernel.is_transposed = !kernel.is_transposed;
    step->shares[0] =
        slide_window(&kernel, step->gradients[0], step->inputs[1], input_shape(step, 0));
}

PRIVATE_OPERATOR(window, "window", "data argmaxes", .schema = PRIVATE_SCHEMA(Sliding),
                 ROLES(ND_ROLE_VALUE, ND_ROLE_INDEX),
                 PRIMITIVE(.infer = window_infer, .write = window_write,
                           .backward = window_backward, .saves = {SAVES_SECOND}));

Array *slide_window(const WindowKernel *kernel, Array *data, Array *argmaxes,
                    const NDShape *shape) {
    Inputs inputs = {(Array *[]){data, argmaxes}, kernel->mode == WINDOW_CHOSEN ? 2 : 1};
    return op_apply(&window_operator, inputs, &(Sliding){.shape = *shape, .window = *kernel});
}
