/* Resizing and adaptive pooling. Each works along one axis at a time, where every result is made
 * from a few *taps*, whose places and weights the host works out. */
#include "ops/nn/layer.h"
#include <inttypes.h>
#include <math.h>

enum {
    LONGEST_SIDE = 1 << 24
};

typedef enum Filter {
    FILTER_NEAREST = ND_RESIZE_NEAREST,
    FILTER_NEAREST_EXACT = ND_RESIZE_NEAREST_EXACT,
    FILTER_LINEAR = ND_RESIZE_BILINEAR,
    FILTER_CUBIC = ND_RESIZE_BICUBIC,
    FILTER_AVERAGE,
    FILTER_MAXIMUM
} Filter;

typedef struct Resampling {
    Filter filter;
    bool aligns_corners;
    bool antialiases;
    int64_t from;
    int64_t to;
} Resampling;

/* The taps of one result are at first, first + 1 and so on, up to but not including the end. */
typedef struct Footprint {
    int64_t first;
    int64_t end;
    double centre;
    double stretch; /* of the filter */
} Footprint;

static Footprint footprint_of(const Resampling *self, int64_t result) {
    int64_t from = self->from;
    int64_t to = self->to;
    if (self->filter <= FILTER_NEAREST_EXACT) {
        int64_t nearest = (2 * result + (self->filter == FILTER_NEAREST_EXACT)) * from / (2 * to);
        return (Footprint){nearest, nearest + 1};
    }
    if (self->filter >= FILTER_AVERAGE) {
        return (Footprint){result * from / to, divide_up((result + 1) * from, to)};
    }
    double scale = self->aligns_corners ? (double)(from - 1) / fmax((double)to - 1, 1)
                                        : (double)from / (double)to;
    double centre =
        self->aligns_corners ? (double)result * scale : ((double)result + 0.5) * scale - 0.5;
    double stretch = self->antialiases ? fmax(scale, 1) : 1;
    double reach = stretch * (self->filter == FILTER_CUBIC ? 2 : 1);
    Footprint taps = {(int64_t)floor(centre - reach) + 1, (int64_t)ceil(centre + reach), centre,
                      stretch};
    /* Pillow drops the taps that lie outside, where the plain methods repeat the edge. */
    taps.first = self->antialiases ? max_int64(taps.first, 0) : taps.first;
    taps.end = self->antialiases ? min_int64(taps.end, from) : taps.end;
    return taps;
}

/* Keys's cubic has the parameter that OpenCV uses, or Pillow's for antialiasing, as in PyTorch. */
static double weight_of(const Resampling *self, const Footprint *taps, int64_t tap) {
    if (self->filter != FILTER_LINEAR && self->filter != FILTER_CUBIC) {
        return 1;
    }
    double x = fabs((double)tap - taps->centre) / taps->stretch;
    double a = self->antialiases ? -0.5 : -0.75;
    if (self->filter == FILTER_LINEAR) {
        return 1 - x;
    }
    return x < 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : a * (x - 1) * (x - 2) * (x - 2);
}

/* Both are (taps, results). A result with fewer taps repeats its last, with no weight. */
static void fill_taps(const Resampling *self, int64_t most, double *places, double *weights) {
    for (int64_t result = 0; result < self->to; result++) {
        Footprint taps = footprint_of(self, result);
        double total = 0;
        for (int64_t tap = taps.first; tap < taps.end; tap++) {
            total += weight_of(self, &taps, tap);
        }
        for (int64_t turn = 0; turn < most; turn++) {
            int64_t tap = min_int64(taps.first + turn, taps.end - 1);
            places[turn * self->to + result] = (double)max_int64(min_int64(tap, self->from - 1), 0);
            weights[turn * self->to + result] =
                taps.first + turn < taps.end ? weight_of(self, &taps, tap) / total : 0;
        }
    }
}

/* Of (outer, taps, results, inner). Of equals, the first gets the gradient, as in max pooling. */
static Array *greatest_of_taps(Array *taps) {
    Array *rows = reshape_around(taps, 1);
    return gather(rows, op_argmax(op_detach(rows), 1));
}

static Array *resample_axis(Array *data, int axis, const Resampling *self) {
    int64_t most = 1;
    for (int64_t result = 0; result < self->to; result++) {
        Footprint taps = footprint_of(self, result);
        most = max_int64(most, taps.end - taps.first);
    }
    int64_t count = most * self->to;
    double *table = allocate_zeroed(2 * (size_t)count, sizeof *table);
    if (table == NULL) {
        return NULL;
    }
    fill_taps(self, most, table, table + count);
    Array *places = op_array(table, ND_SHAPE(1, count, 1), ND_INT64, context_of(data));
    Array *weights =
        op_array(table + count, ND_SHAPE(most, self->to, 1), dtype_of(data), context_of(data));
    free(table);
    NDShape shape = *array_shape(data);
    NDShape rows = shape_around(&shape, axis);
    Array *taps = reshape_exactly(gather(reshape_exactly(data, &rows), places),
                                  &ND_SHAPE(rows.dims[0], most, self->to, rows.dims[2]));
    if (most > 1) {
        taps = self->filter == FILTER_MAXIMUM ? greatest_of_taps(taps)
                                              : op_sum(chain(weights, taps), .axis = 1);
    }
    shape.dims[axis] = self->to;
    return reshape_exactly(taps, &shape);
}

static bool check_size(const Composition *self, const NDShape *size) {
    int axes = self->shape.ndim - 2;
    if (axes < 1 || size->ndim < 1 || (size->ndim != 1 && size->ndim != axes)) {
        return FAIL(ND_ERROR_SHAPE,
                    "the data must be (batch, channels, ...), and the size one number or one for "
                    "each further axis, but the data is %s",
                    SHAPE_TEXT(&self->shape));
    }
    for (int axis = 0; axis < axes; axis++) {
        int64_t to = size->dims[axis % size->ndim];
        int64_t from = self->shape.dims[2 + axis];
        if (min_int64(from, to) < 1 || max_int64(from, to) > LONGEST_SIDE) {
            return FAIL(ND_ERROR_SHAPE,
                        "cannot go from %" PRId64 " to %" PRId64
                        " pixels: both must be from 1 to %d",
                        from, to, LONGEST_SIDE);
        }
    }
    return true;
}

/* The last axis goes first, so that a maximum is the first in row-major order. */
static Array *resample(const Composition *self, const NDShape *size, Resampling resampling) {
    Array *result = check_size(self, size) ? self->data : NULL;
    for (int axis = self->shape.ndim - 1; axis >= 2 && result != NULL; axis--) {
        resampling.from = self->shape.dims[axis];
        resampling.to = size->dims[(axis - 2) % size->ndim];
        result =
            resampling.from != resampling.to ? resample_axis(result, axis, &resampling) : result;
    }
    return result;
}

typedef struct Resize {
    NDResizeOptions options;
    NDShape size;
} Resize;

static Array *resize_compose(const Composition *self) {
    const Resize *resize = self->parameters;
    const NDResizeOptions *options = &resize->options;
    bool is_nearest = options->mode <= ND_RESIZE_NEAREST_EXACT;
    if (options->align_corners + options->antialias + is_nearest > 1) {
        return REFUSE(ND_ERROR_ARGUMENT,
                      "align_corners, antialias and the nearest modes exclude each other");
    }
    if (!is_nearest && !dtype_is_float(self->dtype)) {
        return REFUSE(ND_ERROR_DTYPE,
                      "interpolation works on floats, not on %s; nd_cast the array first",
                      nd_dtype_name(self->dtype));
    }
    return resample(
        self, &resize->size,
        (Resampling){(Filter)options->mode, options->align_corners, options->antialias});
}

PARAMETERS_SCHEMA(resize_schema, NDResizeOptions, Resize,
                  KEYWORD(Resize, size, "The extents after the channels.", REQUIRED),
                  KEYWORD(NDResizeOptions, mode, "How to interpolate.",
                          CHOICES("nearest nearest-exact bilinear bicubic")),
                  KEYWORD(NDResizeOptions, align_corners,
                          "Line up the corner pixels' centres, and not their edges."),
                  KEYWORD(NDResizeOptions, antialias,
                          "Widen the filter when shrinking, as Pillow does."));
COMPOSITE(resize, "", "data", "Images, signals or volumes at another size.",
          .schema = &resize_schema, .traits = WIDENS,
          EXAMPLE("image, (3, 5)", "image, ND_SHAPE(3, 5)"));

NDArray *(nd_resize)(NDArray *data, NDShape size, const NDResizeOptions *options) {
    return operator_call(&resize_operator, ND_LIST(data), options, &(Resize){.size = size});
}

typedef struct BilinearResize {
    NDResizeOptions options;
    int64_t height;
    int64_t width;
    double scale_height;
    double scale_width;
} BilinearResize;

static int64_t scaled_side(int64_t given, int64_t extent, double scale) {
    return isnan(scale) ? given
                        : (int64_t)fmax(fmin((float)scale * (float)extent, 2.0 * LONGEST_SIDE), 0);
}

static Array *bilinear_resize_compose(const Composition *self) {
    const BilinearResize *given = self->parameters;
    NDShape size = ND_SHAPE(scaled_side(given->height, self->shape.dims[2], given->scale_height),
                            scaled_side(given->width, self->shape.dims[3], given->scale_width));
    return resample(self, &size, (Resampling){FILTER_LINEAR, given->options.align_corners});
}

SCHEMA(bilinear_resize_schema, NDResizeOptions, BilinearResize,
       (.options = {ND_DEFAULTS(NDResizeOptions).align_corners = true}, .height = 1, .width = 1,
        .scale_height = NAN, .scale_width = NAN),
       KEYWORD(BilinearResize, height, "The result's."),
       KEYWORD(BilinearResize, width, "The result's."),
       KEYWORD(BilinearResize, scale_height, "A factor, in place of the height."),
       KEYWORD(BilinearResize, scale_width, "A factor, in place of the width."),
       KEYWORD(NDResizeOptions, align_corners,
               "Line up the corner pixels' centres, and not their edges."));
NAMED_ALIAS_OF(resize, bilinear_resize, "contrib.BilinearResize2D", "data",
               "Bilinear resizing, with MXNet's keywords.", .schema = &bilinear_resize_schema,
               .accepts = ACCEPTS_FLOATS, .traits = WIDENS, .compose = bilinear_resize_compose,
               EXAMPLE("image, height=3, width=5", "image, ND_SHAPE(3, 5), .align_corners = true"));

typedef struct Adaptive {
    NDOptions options;
    NDShape output_size;
} Adaptive;

static Array *adaptive_compose(const Composition *self) {
    return resample(self, &((const Adaptive *)self->parameters)->output_size,
                    (Resampling){(Filter)self->call->op->variant});
}

SCHEMA(adaptive_schema, NDOptions, Adaptive,
       (.options = {ND_DEFAULTS(NDOptions)}, .output_size = {1, {1}}),
       KEYWORD(Adaptive, output_size, "The extents after the channels."));

#define ADAPTIVE(name, aliases, filter, help)                                                      \
    OPERATOR(name, aliases, "data", help, .schema = &adaptive_schema, .accepts = ACCEPTS_FLOATS,   \
             .traits = WIDENS, .variant = (filter), .compose = adaptive_compose,                   \
             EXAMPLE("image, (3, 2)", "image, ND_SHAPE(3, 2)"));                                   \
    NDArray *(nd_##name)(NDArray * data, NDShape output_size, const NDOptions *options) {          \
        return operator_call(&name##_operator, ND_LIST(data), options,                             \
                             &(Adaptive){.output_size = output_size});                             \
    }

ADAPTIVE(adaptive_avg_pool, "contrib.AdaptiveAvgPooling2D", FILTER_AVERAGE,
         "The averages of so many windows, which cover the data.")
ADAPTIVE(adaptive_max_pool, "", FILTER_MAXIMUM,
         "The maxima of so many windows, which cover the data.")
