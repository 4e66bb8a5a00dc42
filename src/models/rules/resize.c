/* Resize has more ways to place and weigh its taps than nd_resize. The host works those out, and
 * the device takes and sums them, along one axis at a time. */
#include "models/rules/rules.h"

enum {
    MOST_TAPS = 1 << 24 /* of all the results along an axis */
};

typedef enum Filter {
    NEAREST,
    LINEAR,
    CUBIC
} Filter;

typedef struct Stretch {
    const Node *node;
    int axis;
    int64_t extent;
    int64_t new_extent;
    double scale;
    double region[2]; /* its start and its end, as shares of the extent */
} Stretch;

static bool transforms_by(const Stretch *self, const char *mode) {
    const char *usual = self->node->opset < 11 ? "asymmetric" : "half_pixel";
    return strcmp(attribute_text(self->node, "coordinate_transformation_mode", usual), mode) == 0;
}

/* Where a result lies among the input's elements. */
static double source_of(const Stretch *self, double position) {
    double last = (double)self->extent - 1;
    double exact_extent = self->scale * (double)self->extent;
    double progress = self->new_extent > 1 ? position / (double)(self->new_extent - 1) : 0;
    if (transforms_by(self, "asymmetric")) {
        return position / self->scale;
    }
    if (transforms_by(self, "align_corners")) {
        return progress * last;
    }
    if (transforms_by(self, "tf_crop_and_resize")) {
        progress = self->new_extent > 1 ? progress : 0.5;
        return (self->region[0] + progress * (self->region[1] - self->region[0])) * last;
    }
    if (transforms_by(self, "pytorch_half_pixel") && self->new_extent == 1) {
        return 0;
    }
    double centred = (position + 0.5) / self->scale - 0.5;
    return transforms_by(self, "half_pixel_symmetric")
               ? centred + (double)self->extent / 2 * (1 - (double)self->new_extent / exact_extent)
               : centred;
}

static double nearest_to(const Stretch *self, double source) {
    const char *usual = self->scale < 1 ? "ceil" : "floor";
    const char *mode = attribute_text(self->node, "nearest_mode",
                                      self->node->opset < 11 ? usual : "round_prefer_floor");
    if (strncmp(mode, "round", strlen("round")) == 0) {
        return strstr(mode, "floor") != NULL ? ceil(source - 0.5) : floor(source + 0.5);
    }
    return strcmp(mode, "floor") == 0 ? floor(source) : ceil(source);
}

static double weight_at(const Stretch *self, Filter filter, double distance) {
    double a = attribute_number(self->node, "cubic_coeff_a", -0.75);
    if (filter == LINEAR) {
        return fmax(1 - distance, 0);
    }
    if (distance <= 1) {
        return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
    }
    return distance < 2 ? ((a * distance - 5 * a) * distance + 8 * a) * distance - 4 * a : 0;
}

/* Both lists are (taps, new extent). */
typedef struct Taps {
    Filter filter;
    double narrowing; /* of the distances, which widens the filter */
    int64_t count;
    double *positions;
    double *weights;
} Taps;

static void place_taps(const Stretch *self, const Taps *taps, int64_t result) {
    double source = source_of(self, (double)result);
    double last = (double)self->extent - 1;
    if (taps->filter == NEAREST) {
        taps->positions[result] = fmax(fmin(nearest_to(self, source), last), 0);
        return;
    }
    bool excludes_outside = attribute_integer(self->node, "exclude_outside", 0) != 0;
    double total = 0;
    for (int64_t tap = 0; tap < taps->count; tap++) {
        double position = floor(source) + (double)tap + 1 - (double)taps->count / 2;
        double inside = fmax(fmin(position, last), 0);
        double weight = weight_at(self, taps->filter, fabs(position - source) * taps->narrowing);
        weight = excludes_outside && position != inside ? 0 : weight;
        taps->positions[tap * self->new_extent + result] = inside;
        taps->weights[tap * self->new_extent + result] = weight;
        total += weight;
    }
    for (int64_t tap = 0; tap < taps->count && total != 0; tap++) {
        taps->weights[tap * self->new_extent + result] /= total;
    }
}

static NDArray *along_axis(const Stretch *self, const double *values, NDDType dtype, int ndim) {
    NDValues list = {(size_t)self->new_extent, values};
    return lined_up(nd_array(list, ND_SHAPE(self->new_extent), .dtype = dtype), self->axis, ndim);
}

static NDArray *sum_taps(const Stretch *self, const Taps *taps, NDArray *x) {
    NDArray *sum = NULL;
    for (int64_t tap = 0; tap < taps->count && call_status() == ND_OK; tap++) {
        int64_t first = tap * self->new_extent;
        NDArray *term = taken(
            x, along_axis(self, taps->positions + first, ND_INT64, self->axis + 1), self->axis);
        if (taps->filter != NEAREST) {
            term =
                nd_multiply(term, along_axis(self, taps->weights + first, nd_dtype(x), rank_of(x)));
        }
        sum = tap > 0 ? nd_add(sum, term) : term;
    }
    return sum;
}

static NDArray *extrapolated(const Stretch *self, double *is_inside, NDArray *y) {
    for (int64_t result = 0; result < self->new_extent; result++) {
        double source = source_of(self, (double)result);
        is_inside[result] = source >= 0 && source <= (double)self->extent - 1;
    }
    return selected(along_axis(self, is_inside, ND_BOOL, rank_of(y)), y,
                    nd_scalar(attribute_number(self->node, "extrapolation_value", 0)));
}

static NDArray *stretched(NodeCall *call, const Stretch *self, Filter filter, NDArray *x) {
    bool is_cropped = transforms_by(self, "tf_crop_and_resize");
    if (self->scale == 1 && self->new_extent == self->extent && !is_cropped) {
        return x;
    }
    bool widens = attribute_integer(self->node, "antialias", 0) != 0 && self->scale < 1;
    Taps taps = {filter, widens ? self->scale : 1};
    double count = filter == NEAREST ? 1 : 2 * ceil((filter == CUBIC ? 2 : 1) / taps.narrowing);
    if (!(self->scale > 0 && self->new_extent > 0 && self->extent > 0 &&
          count * (double)self->new_extent <= MOST_TAPS)) {
        return REFUSE(ND_ERROR_SHAPE, "cannot resize axis %d by %g", self->axis, self->scale);
    }
    taps.count = (int64_t)count;
    taps.positions =
        node_scratch(call, 2 * (size_t)(taps.count * self->new_extent), sizeof(double));
    if (taps.positions == NULL) {
        return NULL;
    }
    taps.weights = taps.positions + taps.count * self->new_extent;
    for (int64_t result = 0; result < self->new_extent; result++) {
        place_taps(self, &taps, result);
    }
    NDArray *y = sum_taps(self, &taps, x);
    return is_cropped ? extrapolated(self, taps.weights, y) : y;
}

static int64_t whole_extent(double extent) {
    return extent >= 0 && extent <= MOST_TAPS ? (int64_t)extent : -1;
}

static void keep_aspect_ratio(const Node *node, Stretch *stretches, int count) {
    bool fits_within = attribute_is(node, "keep_aspect_ratio_policy", "not_larger");
    if (!fits_within && !attribute_is(node, "keep_aspect_ratio_policy", "not_smaller")) {
        return;
    }
    double scale = stretches[0].scale;
    for (int item = 1; item < count; item++) {
        scale = (fits_within ? fmin : fmax)(scale, stretches[item].scale);
    }
    for (int item = 0; item < count; item++) {
        stretches[item].scale = scale;
        stretches[item].new_extent = whole_extent(scale * (double)stretches[item].extent + 0.5);
    }
}

/* Returns how many axes there are, or 0 after a failure. */
static int read_stretches(NodeCall *self, NDShape shape, Stretch *stretches) {
    const Node *node = self->node;
    NDValues region = input_numbers(self, node->opset < 11 ? SIZE_MAX : 1);
    NDValues scales = input_numbers(self, node->opset < 11 ? 1 : 2);
    NDIntegers sizes = input_integers(self, 3);
    NDAxes axes = listed_or_every_axis(attribute_integers(node, "axes"), shape.ndim);
    size_t count = (size_t)axes.count;
    if (axes.count < 1 || (sizes.count > 0 ? sizes.count : scales.count) != count) {
        return FAIL(ND_ERROR_SHAPE, "it needs a scale or a size for each of %d axes", axes.count);
    }
    for (size_t item = 0; item < count; item++) {
        int64_t extent = shape.dims[axes.axes[item]];
        double scale =
            sizes.count > 0 ? (double)sizes.values[item] / (double)extent : scales.values[item];
        int64_t new_extent =
            sizes.count > 0 ? sizes.values[item] : whole_extent((float)(scale * (double)extent));
        stretches[item] = (Stretch){node, axes.axes[item], extent, new_extent, scale, {0, 1}};
        if (region.count == 2 * count) {
            stretches[item].region[0] = region.values[item];
            stretches[item].region[1] = region.values[count + item];
        }
    }
    if (sizes.count > 0) {
        keep_aspect_ratio(node, stretches, axes.count);
    }
    return axes.count;
}

static NDArray *resize(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    NDDType dtype = nd_dtype(x);
    const char *mode = attribute_text(self->node, "mode", "nearest");
    Filter filter = strcmp(mode, "nearest") == 0 ? NEAREST
                    : strcmp(mode, "cubic") == 0 ? CUBIC
                                                 : LINEAR;
    Stretch stretches[ND_MAX_AXES];
    int count = read_stretches(self, nd_shape(x), stretches);
    bool is_rounded = count > 0 && filter != NEAREST && !dtype_is_float(dtype);
    x = is_rounded ? nd_cast(x, ND_FLOAT32) : widened(x);
    for (int item = count - 1; item >= 0; item--) {
        x = stretched(self, &stretches[item], filter, x);
    }
    if (is_rounded) {
        x = nd_clip(rounded_to_even(x), lowest_of(dtype), dtype_exact_limit(dtype));
    }
    return converted(x, dtype);
}

const Rule resize_rules[] = {
    {"Resize", resize, 1, 4,
     "antialias axes cubic_coeff_a exclude_outside extrapolation_value mode=nearest|linear|cubic "
     "keep_aspect_ratio_policy=stretch|not_larger|not_smaller "
     "nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil "
     "coordinate_transformation_mode=half_pixel|half_pixel_symmetric|pytorch_half_pixel|"
     "align_corners|asymmetric|tf_crop_and_resize",
     ~INPUT(0)},
    {"Upsample", resize, 2, 2, "mode=nearest|linear|bilinear", INPUT(1)},
    {0},
};
