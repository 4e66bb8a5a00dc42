/* The primitives that slide a window over images, for formulas (see
 * dispatch/composite.h). They see one-dimensional data as images of height 1. */
#ifndef OPS_NN_SLIDING_H
#define OPS_NN_SLIDING_H

#include "ops/math/routine.h"
#include "ops/nn/layer.h"

/* A window as the user gave it. Lists may be empty, but for the kernel. */
typedef struct WindowOptions {
    NDShape kernel;
    NDShape stride;
    NDShape dilate;
    NDShape pad;
} WindowOptions;

#define STRIDE_KEYWORD(Options, implied)                                                           \
    KEYWORD(Options, stride, "The step between windows.", IMPLIES(implied))
#define DILATE_KEYWORD(Options)                                                                    \
    KEYWORD(Options, dilate, "The step between a window's taps.", IMPLIES("1"))
#define PAD_KEYWORD(Options) KEYWORD(Options, pad, "The padding on each side.", IMPLIES("0"))

/* The parameters of max_pool and avg_pool. */
typedef struct PlainPool {
    NDPoolOptions options;
    NDShape kernel;
} PlainPool;

/* Those of LRN. */
typedef struct Lrn {
    NDLrnOptions options;
    int nsize;
} Lrn;

typedef struct Pair {
    int down;
    int across;
} Pair;

/* Reads a number for each of `axes`, or one for both. `least` is also the default. */
bool pair_read(const char *name, const NDShape *given, int axes, int least, Pair *pair);
bool window_read(const WindowOptions *given, int axes, Window *window);

/* Gives data's shape four axes. Fails unless it has three or four, or if a plane is too large. */
bool image_shape_of(const NDShape *shape, NDShape *image);

/* The other way, for data that had `axes` axes to slide along. */
Array *image_as_given(Array *image, int axes);

static inline int slide_span(const Slide *slide) {
    return (slide->size - 1) * slide->dilate + 1;
}

/* The image's shape with its last extents counting the windows that fit. Fails if none does. */
bool windows_shape_of(const Window *window, const NDShape *image, NDShape *windows);

/* The two operands and the shape have four axes, or five if the window also slides along the depth.
 */
typedef Array *Convolve(const ConvolutionKernel *kernel, const Slide *deep, Inputs inputs,
                        const NDShape *shape, NDDType dtype);
Convolve convolve;

/* volumes.c: its kernel, which calls it again for planes. The target is dense, and float32 or
 * float64. */
bool convolve_volumes(Convolve *on_planes, const ConvolutionKernel *kernel, const Slide *deep,
                      Array *const *inputs, Array *target);

/* For data with three axes after its channels: takes the depth's number off a list that has three.
 * One number serves all the axes, and none gives none. */
bool depth_split(const char *name, NDShape *plane, NDShape *depth);
bool window_split(WindowOptions *plane, WindowOptions *depth);

/* `argmaxes` is for WINDOW_CHOSEN, and otherwise ignored. */
Array *slide_window(const WindowKernel *kernel, Array *data, Array *argmaxes, const NDShape *shape);

/* Along one axis. The last window may reach `overhang` elements beyond the padding. */
bool count_windows(const Slide *slide, int64_t extent, int64_t overhang, int64_t *count);

#endif
