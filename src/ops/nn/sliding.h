/* The primitives that slide a window over images, for composed operators to build on (see
 * compose.h). They see one-dimensional data as images of height 1. */
#ifndef OPS_NN_SLIDING_H
#define OPS_NN_SLIDING_H

#include "dispatch/composite.h"

/* A window as the user gave it. Lists may be empty, but for the kernel. */
typedef struct WindowOptions {
    NDShape kernel;
    NDShape stride;
    NDShape dilate;
    NDShape pad;
} WindowOptions;

#define STRIDE_KEYWORD(Struct, default_text)                                                       \
    KEYWORD("stride", SHAPE, Struct, options.stride, default_text, "The step between windows.")
#define DILATE_KEYWORD(Struct)                                                                     \
    KEYWORD("dilate", SHAPE, Struct, options.dilate, "1", "The step between a window's taps.")
#define PAD_KEYWORD(Struct)                                                                        \
    KEYWORD("pad", SHAPE, Struct, options.pad, "0", "The padding on each side.")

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
NDArray *image_as_given(NDArray *image, int axes);

static inline int slide_span(const Slide *slide) {
    return (slide->size - 1) * slide->dilate + 1;
}

/* The image's shape with its last extents counting the windows that fit. Fails if none does. */
bool windows_shape_of(const Window *window, const NDShape *image, NDShape *windows);

/* The operands and the shape have four axes, and the dtype is float32 or float64. */
NDArray *convolve(const ConvolutionKernel *kernel, NDArray *first, NDArray *second,
                  const NDShape *shape);

/* `places` is for WINDOW_CHOSEN, and otherwise ignored. */
NDArray *slide_window(const WindowKernel *kernel, NDArray *data, NDArray *places,
                      const NDShape *shape);

/* Along one axis. The last window may reach `overhang` elements beyond the padding. */
bool count_windows(const Slide *slide, int64_t extent, int64_t overhang, int64_t *count);

#endif
