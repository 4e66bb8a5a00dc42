/* References for resizing, warping and the parts of a detector. */
#include "conformance/conformance.h"

static double cubic(double x, double a) {
    return x < 1   ? (a + 2) * x * x * x - (a + 3) * x * x + 1
           : x < 2 ? a * (x * x * x - 5 * x * x + 8 * x - 4)
                   : 0;
}

/* Before the weights are made to sum to 1. The pixel may lie outside the image. */
static double tap_weight(const Problem *problem, int64_t pixel, int64_t result, double from,
                         double to) {
    double place = (double)pixel;
    double scale = from / to;
    if (strstr(problem->source->op, "adaptive") != NULL) {
        return (place + 1) * to > (double)result * from && place * to < (double)(result + 1) * from;
    }
    if (says(problem, "mode", "nearest") || says(problem, "mode", "nearest-exact")) {
        return place ==
               floor(((double)result + 0.5 * says(problem, "mode", "nearest-exact")) * scale);
    }
    bool antialiases = keyword(problem, "antialias") != NULL;
    bool aligns = number_or(problem, "align_corners", !is_op(problem, "resize")) != 0;
    double centre = aligns ? (double)result * (from - 1) / fmax(to - 1, 1)
                           : ((double)result + 0.5) * scale - 0.5;
    double x = fabs(place - centre) / (antialiases ? fmax(scale, 1) : 1);
    double weight =
        says(problem, "mode", "bicubic") ? cubic(x, antialiases ? -0.5 : -0.75) : fmax(1 - x, 0);
    return antialiases && (place < 0 || place >= from) ? 0 : weight;
}

static double pixel_weight(const Problem *problem, int64_t pixel, int64_t result, int64_t from,
                           int64_t to) {
    double own = 0;
    double total = 0;
    for (int64_t tap = -2; tap < from + 2; tap++) {
        double weight = tap_weight(problem, tap, result, (double)from, (double)to);
        own += max_int64(0, min_int64(tap, from - 1)) == pixel ? weight : 0;
        total += weight;
    }
    return own / total;
}

static void resample(const Problem *problem, Tensor *result) {
    const Tensor *data = &problem->inputs[0];
    int64_t pixels = shape_product(&data->shape, 2, data->shape.ndim);
    bool takes_maxima = is_op(problem, "adaptive_max_pool");
    EACH_ELEMENT(item, result) {
        NDShape at = coordinates_of(&result->shape, item);
        int64_t first = (at.dims[0] * data->shape.dims[1] + at.dims[1]) * pixels;
        double value = takes_maxima ? -INFINITY : 0;
        for (int64_t pixel = first; pixel < first + pixels; pixel++) {
            NDShape source = coordinates_of(&data->shape, pixel);
            double weight = 1;
            for (int axis = 2; axis < at.ndim && weight != 0; axis++) {
                weight *= pixel_weight(problem, source.dims[axis], at.dims[axis],
                                       data->shape.dims[axis], result->shape.dims[axis]);
            }
            value = !takes_maxima ? value + weight * data->values[pixel]
                    : weight > 0  ? fmax(value, data->values[pixel])
                                  : value;
        }
        result->values[item] = value;
    }
}

static double bilinear(const Tensor *data, int64_t image, int64_t channel, double y, double x) {
    double total = 0;
    for (int64_t row = 0; row < data->shape.dims[2]; row++) {
        for (int64_t column = 0; column < data->shape.dims[3]; column++) {
            total += fmax(1 - fabs(y - (double)row), 0) * fmax(1 - fabs(x - (double)column), 0) *
                     value_at(data, &ND_SHAPE(image, channel, row, column));
        }
    }
    return total;
}

/* The grid's x or y for a place of the result. */
static double grid_at(const Problem *problem, const Tensor *result, NDShape at, int part) {
    const Tensor *given = &problem->inputs[problem->input_count - 1];
    double steps[] = {2 / ((double)result->shape.dims[3] - 1),
                      2 / ((double)result->shape.dims[2] - 1)};
    double own[] = {(double)at.dims[3] * steps[0] - 1, (double)at.dims[2] * steps[1] - 1};
    at.dims[1] = part;
    if (given->shape.ndim == 4) {
        return is_op(problem, "grid_generator") ? own[part] + value_at(given, &at) * steps[part]
                                                : value_at(given, &at);
    }
    const double *row = given->values + 6 * at.dims[0] + 3L * part;
    return row[0] * own[0] + row[1] * own[1] + row[2];
}

static void warp(const Problem *problem, Tensor *result) {
    const Tensor *data = &problem->inputs[0];
    EACH_ELEMENT(item, result) {
        NDShape at = coordinates_of(&result->shape, item);
        result->values[item] = is_op(problem, "grid_generator")
                                   ? grid_at(problem, result, at, (int)at.dims[1])
                                   : bilinear(data, at.dims[0], at.dims[1],
                                              (grid_at(problem, result, at, 1) + 1) *
                                                  ((double)data->shape.dims[2] - 1) / 2,
                                              (grid_at(problem, result, at, 0) + 1) *
                                                  ((double)data->shape.dims[3] - 1) / 2);
    }
}

static void roi_pooling(const Problem *problem, Tensor *result) {
    const Tensor *data = &problem->inputs[0];
    double scale = number_or(problem, "spatial_scale", 0);
    EACH_ELEMENT(item, result) {
        NDShape at = coordinates_of(&result->shape, item);
        const double *roi = problem->inputs[1].values + 5 * at.dims[0];
        double greatest = -INFINITY;
        EACH_ELEMENT(pixel, data) {
            NDShape source = coordinates_of(&data->shape, pixel);
            bool is_inside = (double)source.dims[0] == roi[0] && source.dims[1] == at.dims[1];
            for (int axis = 2; axis < 4; axis++) {
                double first = round(roi[4 - axis] * scale);
                double length = fmax(round(roi[6 - axis] * scale) - first + 1, 1);
                double place =
                    ((double)source.dims[axis] - first) * (double)result->shape.dims[axis];
                is_inside =
                    is_inside &&
                    place + (double)result->shape.dims[axis] > (double)at.dims[axis] * length &&
                    place < (double)(at.dims[axis] + 1) * length;
            }
            greatest = is_inside ? fmax(greatest, data->values[pixel]) : greatest;
        }
        result->values[item] = isinf(greatest) ? 0 : greatest;
    }
}

/* Fills in the places of a bin's samples along an axis, with NaN for those outside. */
static int samples_of(const Problem *problem, const Tensor *result, NDShape at, int axis,
                      double *places) {
    const double *roi = problem->inputs[1].values + 5 * at.dims[0];
    bool is_aligned = keyword(problem, "aligned") != NULL;
    double scale = number_or(problem, "spatial_scale", 0);
    double bin = fmax((roi[6 - axis] - roi[4 - axis]) * scale, !is_aligned) /
                 (double)result->shape.dims[axis];
    double extent = (double)problem->inputs[0].shape.dims[axis];
    int count = (int)number_or(problem, "sample_ratio", fmax(ceil(bin), 1));
    for (int sample = 0; sample < count; sample++) {
        double place = roi[4 - axis] * scale - 0.5 * is_aligned +
                       ((double)at.dims[axis] + (sample + 0.5) / count) * bin;
        places[sample] = place < -1 || place > extent ? NAN : fmin(fmax(place, 0), extent - 1);
    }
    return count;
}

static void roi_align(const Problem *problem, Tensor *result) {
    int64_t bins = shape_product(&result->shape, 2, 4);
    EACH_ELEMENT(item, result) {
        NDShape at = coordinates_of(&result->shape, item);
        double image = problem->inputs[1].values[5 * at.dims[0]];
        int64_t channel = keyword(problem, "position_sensitive") != NULL
                              ? at.dims[1] * bins + item % bins
                              : at.dims[1];
        double ys[16];
        double xs[16];
        int across = samples_of(problem, result, at, 3, xs);
        int count = samples_of(problem, result, at, 2, ys) * across;
        result->values[item] = 0;
        for (int sample = 0; sample < count && image >= 0; sample++) {
            result->values[item] += bilinear(&problem->inputs[0], (int64_t)image, channel,
                                             ys[sample / across], xs[sample % across]) /
                                    count;
        }
    }
}

/* A record is a class, a score, and a box's centre and size. */
static double overlap_of(const double *one, const double *other) {
    double common = 1;
    for (int axis = 2; axis < 4; axis++) {
        common *= fmax(fmin(one[axis] + one[axis + 2] / 2, other[axis] + other[axis + 2] / 2) -
                           fmax(one[axis] - one[axis + 2] / 2, other[axis] - other[axis + 2] / 2),
                       0);
    }
    return common / (one[4] * one[5] + other[4] * other[5] - common);
}

static void suppress_in_image(const Problem *problem, const double *records, int64_t count,
                              double *kept) {
    double *next = kept;
    double ceiling = INFINITY;
    for (int turn = 0; turn < (int)number_or(problem, "topk", (double)count); turn++) {
        const double *best = NULL;
        for (const double *record = records; record < records + 6 * count; record += 6) {
            bool is_left = record[1] < ceiling && record[1] > number_or(problem, "valid_thresh", 0);
            best = is_left && (best == NULL || record[1] > best[1]) ? record : best;
        }
        bool stays = best != NULL;
        for (const double *better = kept; better < next && stays; better += 6) {
            stays = overlap_of(better, best) <= number_or(problem, "overlap_thresh", 0.5);
        }
        ceiling = best != NULL ? best[1] : -INFINITY;
        next = stays ? (double *)memcpy(next, best, 6 * sizeof *next) + 6 : next;
    }
    for (double *record = kept; record < next && !says(problem, "out_format", "center");
         record += 6) {
        for (int axis = 2; axis < 4; axis++) {
            record[axis] -= record[axis + 2] / 2;
            record[axis + 2] += record[axis];
        }
    }
}

static void box_nms(const Problem *problem, Tensor *result) {
    int64_t count = result->shape.dims[result->shape.ndim - 2];
    EACH_ELEMENT(item, result) {
        result->values[item] = -1;
    }
    for (int64_t first = 0; first < shape_size(&result->shape); first += 6 * count) {
        suppress_in_image(problem, problem->inputs[0].values + first, count,
                          result->values + first);
    }
}

static void lrn(const Problem *problem, Tensor *result) {
    const Tensor *data = &problem->inputs[0];
    double size = number_or(problem, "nsize", 0);
    EACH_ELEMENT(item, result) {
        NDShape at = coordinates_of(&result->shape, item);
        int64_t own = at.dims[1];
        double squares = 0;
        for (at.dims[1] = 0; at.dims[1] < data->shape.dims[1]; at.dims[1]++) {
            squares +=
                2 * fabs((double)(at.dims[1] - own)) < size ? pow(value_at(data, &at), 2) : 0;
        }
        result->values[item] =
            data->values[item] /
            pow(number_or(problem, "knorm", 2) + number_or(problem, "alpha", 1e-4) * squares / size,
                number_or(problem, "beta", 0.75));
    }
}

static bool into_crop(const Problem *problem, NDShape *at) {
    for (int axis = 2; axis < 4; axis++) {
        at->dims[axis] +=
            keyword(problem, "center_crop") != NULL
                ? (problem->inputs[0].shape.dims[axis] - problem->shape.dims[axis]) / 2
                : integers_of(problem, "offset").dims[axis - 2];
    }
    return true;
}

static void crop(const Problem *problem, Tensor *result) {
    rearrange(problem, result, into_crop, 0);
}

const Case vision_cases[] = {
    {"resize", ANY_DTYPE, "2x1x3x5", "size=(7,2) mode=nearest >2x1x7x2", resample},
    {"resize", ANY_DTYPE, "1x2x5", "size=3 mode=nearest-exact >1x2x3", resample},
    {"resize", ANY_DTYPE, "1x1x3x4", "size=(5,3) >1x1x5x3", resample},
    {"resize", ANY_DTYPE, "1x1x2x2x3", "size=(3,1,4) align_corners=True >1x1x3x1x4", resample},
    {"resize", ANY_DTYPE, "1x1x3x4", "size=(4,3) mode=bicubic >1x1x4x3", resample},
    {"resize", ANY_DTYPE, "1x1x7x2", "size=(2,3) antialias=True >1x1x2x3", resample},
    {"resize", ANY_DTYPE, "1x1x9", "size=4 mode=bicubic antialias=True >1x1x4", resample},
    {"resize", ANY_DTYPE, "0x1x3x3", "size=2 >0x1x2x2", resample},
    {"resize", ANY_DTYPE, "0d", "size=2", refused},
    {"contrib.BilinearResize2D", FLOATS, "1x2x2x3", "height=3 scale_width=1.5 >1x2x3x4", resample},
    {"contrib.BilinearResize2D", FLOATS, "1x1x0x3", "", refused},
    {"contrib.BilinearResize2D", FLOATS, "0d", "", refused},
    {"adaptive_avg_pool", FLOATS, "1x2x5x2", "output_size=3 >1x2x3x3", resample},
    {"adaptive_avg_pool", FLOATS, "0x2x3x2x2", ">0x2x1x1x1", resample},
    {"adaptive_avg_pool", FLOATS, "0d", "", refused},
    {"adaptive_max_pool", FLOATS, "2x1x5x4", "output_size=(3,2) >2x1x3x2", resample},
    {"adaptive_max_pool", FLOATS, "0x1x4", "output_size=3 >0x1x3", resample},
    {"adaptive_max_pool", FLOATS, "0d", "", refused},
    {"bilinear_sampler", FLOATS, "2x2x2x3 2x2x2x2", ">2x2x2x2", warp},
    {"bilinear_sampler", FLOATS, "0x1x2x2 0x2x3x3", ">0x1x3x3", warp},
    {"bilinear_sampler", FLOATS, "0d 0d", "", refused},
    {"grid_generator", FLOATS, "2x6", "target_shape=(2,3) >2x2x2x3", warp},
    {"grid_generator", FLOATS, "1x2x3x2", "transform_type=warp", warp},
    {"grid_generator", FLOATS, "0x6", "target_shape=(2,2) >0x2x2x2", warp},
    {"grid_generator", FLOATS, "0d", "", refused},
    {"spatial_transformer", FLOATS, "2x1x3x3 2x6:unit", "target_shape=(2,3) >2x1x2x3", warp},
    {"spatial_transformer", FLOATS, "0x1x3x3 0x6", "target_shape=(2,2) >0x1x2x2", warp},
    {"spatial_transformer", FLOATS, "0d 0d", "target_shape=(2,2)", refused},
    {"roi_pooling", FLOATS, "2x2x4x3 6x5:regions", "pooled_size=(2,3) spatial_scale=0.5 >6x2x2x3",
     roi_pooling},
    {"roi_pooling", FLOATS, "2x1x0x3 2x5:regions", "pooled_size=2 spatial_scale=1 >2x1x2x2",
     roi_pooling},
    {"roi_pooling", FLOATS, "0d 0d", "pooled_size=2 spatial_scale=1", refused},
    {"roi_align", FLOATS, "2x2x3x3 6x5:regions", "pooled_size=(1,2) spatial_scale=0.5 >6x2x1x2",
     roi_align},
    {"roi_align", FLOATS, "2x2x2x3 3x5:regions",
     "pooled_size=(2,1) spatial_scale=0.25 sample_ratio=2 aligned=True position_sensitive=True "
     ">3x1x2x1",
     roi_align},
    {"roi_align", FLOATS, "2x1x3x3 0x5:regions", "pooled_size=2 spatial_scale=1 >0x1x2x2",
     roi_align},
    {"roi_align", FLOATS, "0d 0d", "pooled_size=2 spatial_scale=1", refused},
    {"box_nms", FLOATS, "2x5x6:positive", "overlap_thresh=0.2 in_format=center", box_nms},
    {"box_nms", FLOATS, "7x6:positive",
     "valid_thresh=0.8 topk=4 overlap_thresh=0.3 in_format=center out_format=center", box_nms},
    {"box_nms", FLOATS, "2x0x6", "", box_nms},
    {"box_nms", FLOATS, "0d", "", refused},
    {"lrn", FLOATS, "2x4x2", "nsize=3 alpha=0.5 beta=0.6 knorm=1", lrn},
    {"lrn", FLOATS, "0x3x2x2", "nsize=5", lrn},
    {"lrn", FLOATS, "0d", "nsize=1", refused},
    {"Crop", ANY_DTYPE, "1x2x4x5", "h_w=(2,3) offset=(1,2) >1x2x2x3", crop},
    {"Crop", ANY_DTYPE, "1x1x5x5 1x1x2x3:index2", "center_crop=True >1x1x2x3", crop},
    {"Crop", ANY_DTYPE, "0x1x2x2", "h_w=(1,1) >0x1x1x1", crop},
    {"Crop", ANY_DTYPE, "1x1x2x2", "h_w=(2,2) offset=(1,0)", refused},
    {"Crop", ANY_DTYPE, "0d", "", refused},
    {NULL},
};
