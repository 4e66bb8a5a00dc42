/* Convolution in three dimensions, as one in two. Each window along the depth becomes an image,
 * whose channels are the taps of every channel. The weights then need only a reshape. That is done
 * a slab at a time, so the repeated planes never take much memory. */
#include "ops/nn/sliding.h"

enum {
    /* Of a slab's taps and its features. A device wants more at once than a cache does. */
    ELEMENTS_ON_HOST = 1 << 21,
    ELEMENTS_ELSEWHERE = 1 << 24
};

typedef struct Volumes {
    Convolve *on_planes;
    const ConvolutionKernel *kernel;
    const Slide *deep;
    Array *arrays[ROLE_LIMIT]; /* the one that is wanted starts as zeros */
} Volumes;

typedef struct Slab {
    Range samples;
    Range windows;
} Slab;

static int64_t length_of(Range range) {
    return range.end - range.first;
}

/* As (samples, windows, channels, height, width). */
static Array *planes_of(Array *volume, Range samples, int64_t first, int64_t count, int64_t step) {
    Layout layout = layout_of(volume);
    layout = layout_slice(&layout, 0, samples.first, length_of(samples));
    layout = layout_slice(&layout, 2, first, count);
    layout.strides[2] *= step;
    layout = layout_permute(&layout, (int[]){0, 2, 1, 3, 4});
    return view_through(volume, &layout);
}

/* The slab's windows in which the tap lies within the image, and not in its padding. */
static Range windows_inside(const Volumes *self, const Slab *slab, int tap) {
    int64_t lead = self->deep->pad - (int64_t)tap * self->deep->dilate;
    int64_t depth = array_shape(self->arrays[ROLE_IMAGE])->dims[2];
    int64_t first =
        max_int64(slab->windows.first, divide_up(max_int64(lead, 0), self->deep->stride));
    int64_t end =
        min_int64(slab->windows.end, divide_up(max_int64(depth + lead, 0), self->deep->stride));
    return (Range){first, max_int64(first, end)};
}

static NDShape shape_of_taps(const Volumes *self, const Slab *slab) {
    const int64_t *dims = array_shape(self->arrays[ROLE_IMAGE])->dims;
    return ND_SHAPE(length_of(slab->samples), length_of(slab->windows), dims[1], self->deep->size,
                    dims[3], dims[4]);
}

/* Copies the image into the taps, or else adds those to the image. */
static void exchange_taps(const Volumes *self, const Slab *slab, Array *taps, bool adds) {
    for (int tap = 0; tap < self->deep->size && call_status() == ND_OK; tap++) {
        TEMPORARIES;
        Range inside = windows_inside(self, slab, tap);
        int64_t first =
            inside.first * self->deep->stride + (int64_t)tap * self->deep->dilate - self->deep->pad;
        Array *own = view_at(taps, 3, tap);
        int64_t before = min_int64(inside.first, slab->windows.end) - slab->windows.first;
        int64_t after = before + length_of(inside);
        if (!adds) {
            op_assign(view_slice(own, 1, 0, before), op_scalar(0));
            op_assign(view_slice(own, 1, after, length_of(slab->windows) - after), op_scalar(0));
        }
        if (length_of(inside) > 0) {
            Array *planes = planes_of(self->arrays[ROLE_IMAGE], slab->samples, first,
                                      length_of(inside), self->deep->stride);
            own = view_slice(own, 1, before, length_of(inside));
            (void)(adds ? op_add_into(planes, planes, own) != NULL : op_assign(own, planes));
        }
    }
}

static Array *flattened(Array *array, int64_t count) {
    NDShape shape = layout_of(array).shape;
    return array != NULL
               ? reshape_exactly(array,
                                 &ND_SHAPE(count, shape_product(&shape, 0, shape.ndim - 2) / count,
                                           shape.dims[shape.ndim - 2], shape.dims[shape.ndim - 1]))
               : NULL;
}

static void convolve_slab(const Volumes *self, const Slab *slab) {
    TEMPORARIES;
    Role wanted = self->kernel->wanted;
    Array *target = self->arrays[wanted];
    NDShape shape = shape_of_taps(self, slab);
    Array *taps = blank_like(self->arrays[ROLE_IMAGE], shape);
    Array *features = planes_of(self->arrays[ROLE_FEATURES], slab->samples, slab->windows.first,
                                length_of(slab->windows), 1);
    if (wanted != ROLE_IMAGE) {
        exchange_taps(self, slab, taps, false);
    }
    int64_t images = shape.dims[0] * shape.dims[1];
    NDShape planes = layout_of(features).shape;
    NDShape flat_features = ND_SHAPE(images, planes.dims[2], planes.dims[3], planes.dims[4]);
    Array *flat[ROLE_LIMIT] = {flattened(taps, images),
                               flattened(self->arrays[ROLE_WEIGHTS], planes.dims[2]),
                               wanted != ROLE_FEATURES ? flattened(features, images) : NULL};
    NDShape result = wanted == ROLE_FEATURES ? flat_features : layout_of(flat[wanted]).shape;
    Array *found =
        self->on_planes(self->kernel, self->deep,
                        INPUTS(flat[wanted == ROLE_IMAGE], flat[wanted == ROLE_FEATURES ? 1 : 2]),
                        &result, array_dtype(target));
    if (wanted == ROLE_IMAGE) {
        exchange_taps(self, slab, reshape_exactly(found, &shape), true);
    } else if (wanted == ROLE_WEIGHTS) {
        op_add_into(flat[wanted], flat[wanted], found);
    } else {
        op_assign(features, reshape_exactly(found, &planes));
    }
}

bool convolve_volumes(Convolve *on_planes, const ConvolutionKernel *kernel, const Slide *deep,
                      Array *const *inputs, Array *target) {
    TEMPORARIES;
    UNRECORDED;
    Volumes self = {on_planes, kernel, deep};
    for (Role role = 0; role < ROLE_LIMIT; role++) {
        self.arrays[role] =
            role == kernel->wanted ? target : inputs[role_position(kernel->wanted, role)];
    }
    bool is_empty = array_size(inputs[0]) == 0 || array_size(inputs[1]) == 0;
    if (is_empty || kernel->wanted != ROLE_FEATURES) {
        op_assign(target, op_scalar(0));
    }
    const int64_t *image = array_shape(self.arrays[ROLE_IMAGE])->dims;
    const int64_t *features = array_shape(self.arrays[ROLE_FEATURES])->dims;
    int64_t each =
        image[1] * deep->size * image[3] * image[4] + features[1] * features[3] * features[4];
    int64_t most = array_device(target)->is_host ? ELEMENTS_ON_HOST : ELEMENTS_ELSEWHERE;
    int64_t at_once = max_int64(most / max_int64(each, 1), 1);
    int64_t samples = is_empty ? 1 : max_int64(at_once / features[2], 1);
    int64_t parts = divide_up(features[2], at_once);
    for (int64_t first = 0; first < features[0] && !is_empty; first += samples) {
        for (int64_t part = 0; part < parts && call_status() == ND_OK; part++) {
            convolve_slab(&self, &(Slab){{first, min_int64(first + samples, features[0])},
                                         {part_start(features[2], parts, part),
                                          part_start(features[2], parts, part + 1)}});
        }
    }
    return call_status() == ND_OK;
}
