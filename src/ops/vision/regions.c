/* Pooling regions of interest. A region is its image's number, and then its left, top, right and
 * bottom. A negative number marks a region that is only padding, and gives zeros. */
#include "ops/math/routine.h"
#include "ops/nn/layer.h"

enum {
    MOST_BINS = 1 << 12,
    MOST_SAMPLES = 1 << 6,
    FARTHEST_CORNER = 1 << 24
};

typedef struct RegionPooling {
    NDRoiAlignOptions options;
    NDShape pooled_size;
    double spatial_scale;
} RegionPooling;

/* The parameters of the primitive, whose other inputs are the images' numbers and the boxes. */
typedef struct Regions {
    Routine routine;
    int32_t samples;
    NDShape images;
    NDShape results;
} Regions;

static bool regions_infer(const Call *call, Signature *result) {
    const Regions *regions = call->parameters;
    result->shape = regions->routine == ROUTINE_SPREAD_REGIONS ? regions->images : regions->results;
    result->dtype = regions->routine == ROUTINE_FIND_IN_REGIONS ? ND_INT64 : result->dtype;
    return true;
}

static Array *as_one_item(Array *array) {
    return reshape_exactly(array, &ND_SHAPE(1, size_of(array)));
}

static bool regions_write(const Call *call, Array *target) {
    TEMPORARIES;
    UNRECORDED;
    const Regions *regions = call->parameters;
    const int64_t *images = regions->images.dims;
    const int64_t *results = regions->results.dims;
    if (array_size(call->inputs[0]) == 0) {
        return op_assign(target, op_scalar(regions->routine == ROUTINE_FIND_IN_REGIONS ? -1 : 0));
    }
    const int64_t terms_per_bin = 64;
    RoutineKernel routine = {
        regions->routine, .parts = array_shape(target)->dims[0] * images[1],
        .work = terms_per_bin * shape_size(&regions->results) + array_size(target),
        .sizes = {(int32_t)images[1], (int32_t)images[2], (int32_t)images[3], (int32_t)results[0],
                  (int32_t)results[2], (int32_t)results[3], regions->samples}};
    return run_routine(&routine,
                       INPUTS(as_one_item(call->inputs[0]), as_one_item(call->inputs[1]),
                              as_one_item(call->inputs[2])),
                       INPUTS(as_one_item(target)));
}

static void regions_backward(const Backward *step) {
    Regions transpose = *(const Regions *)step->parameters;
    transpose.routine = transpose.routine == ROUTINE_SAMPLE_REGIONS ? ROUTINE_SPREAD_REGIONS
                                                                    : ROUTINE_SAMPLE_REGIONS;
    step->shares[0] = op_apply(
        step->op, INPUTS(step->gradients[0], step->inputs[1], step->inputs[2]), &transpose);
}

PRIVATE_OPERATOR(regions, "roi_align", "data numbers boxes", .schema = PRIVATE_SCHEMA(Regions),
                 ROLES(ND_ROLE_VALUE, ND_ROLE_INDEX, ND_ROLE_INDEX),
                 PRIMITIVE(.infer = regions_infer, .write = regions_write,
                           .backward = regions_backward, .saves = {1 << 1 | 1 << 2}));

static bool read_regions(const Composition *self, Routine routine, Regions *regions) {
    const RegionPooling *given = self->parameters;
    const NDShape *size = &given->pooled_size;
    NDShape rois = shape_of(self->inputs[1]);
    if (self->shape.ndim != 4 || rois.ndim != 2 || rois.dims[1] != 5) {
        return FAIL(ND_ERROR_SHAPE,
                    "needs (batch, channels, height, width) and (regions, 5), not %s and %s",
                    SHAPE_TEXT(&self->shape), SHAPE_TEXT(&rois));
    }
    int64_t down = size->dims[0];
    int64_t across = size->dims[size->ndim == 2];
    if (size->ndim < 1 || size->ndim > 2 || min_int64(down, across) < 1 ||
        max_int64(down, across) > MOST_BINS || given->options.sample_ratio > MOST_SAMPLES) {
        return FAIL(
            ND_ERROR_ARGUMENT,
            "pooled_size must be one or two numbers from 1 to %d, and sample_ratio at most %d",
            MOST_BINS, MOST_SAMPLES);
    }
    *regions = (Regions){routine, given->options.sample_ratio, self->shape,
                         ND_SHAPE(rois.dims[0], self->shape.dims[1], down, across)};
    return routine_check_shape(&regions->images) && routine_check_shape(&regions->results) &&
           shape_check(&regions->results) &&
           check_not_negative("spatial_scale", given->spatial_scale);
}

static Array *image_numbers(const Composition *self) {
    Array *given = view_slice(op_detach(self->inputs[1]), 1, 0, 1);
    Array *shifted = plus(op_maximum(whole_numbers(given), op_scalar(-1)), 1);
    return plus(resolve_or_complain(shifted, self->shape.dims[0] + 1,
                                    "a region names an image that is not in the batch"),
                -1);
}

static Array *scaled_boxes(const Composition *self) {
    Array *given = as_dtype(view_slice(op_detach(self->inputs[1]), 1, 1, 4), self->dtype);
    Array *boxes = times(given, ((const RegionPooling *)self->parameters)->spatial_scale);
    Array *is_near = op_lesser_equal(op_abs(boxes), op_scalar(FARTHEST_CORNER));
    return insist(choose(is_near, boxes, op_scalar(0)), is_near,
                  "a region's corner is NaN, or is more than 2^24 pixels away");
}

static Array *roi_pooling_compose(const Composition *self) {
    Regions regions;
    if (!read_regions(self, ROUTINE_FIND_IN_REGIONS, &regions)) {
        return NULL;
    }
    Array *positions =
        op_apply(&regions_operator,
                 INPUTS(self->data, image_numbers(self), op_round(scaled_boxes(self))), &regions);
    positions = reshape_exactly(positions, &ND_SHAPE(1, shape_size(&regions.results), 1));
    Array *pixels = reshape_exactly(self->data, &ND_SHAPE(1, shape_size(&self->shape), 1));
    pixels = size_of(pixels) > 0 ? pixels : op_zeros(ND_SHAPE(1, 1, 1), self->dtype, self->ctx);
    Array *maxima = gather(pixels, op_maximum(positions, op_scalar(0)));
    return reshape_exactly(choose(plus(positions, 1), maxima, op_scalar(0)), &regions.results);
}

/* Each bin comes from a channel of its own. */
static Array *by_position(Array *results) {
    Layout layout = layout_of(results);
    int64_t *dims = layout.shape.dims;
    if (results == NULL || dims[1] % (dims[2] * dims[3]) != 0) {
        return REFUSE(ND_ERROR_SHAPE,
                      "with position_sensitive, the channels must be a multiple of the bins");
    }
    layout.strides[3] += layout.strides[1];
    layout.strides[2] += layout.strides[1] * dims[3];
    layout.strides[1] *= dims[2] * dims[3];
    dims[1] /= dims[2] * dims[3];
    return view_through(results, &layout);
}

static Array *roi_align_compose(const Composition *self) {
    const NDRoiAlignOptions *options = self->parameters;
    Regions regions;
    if (!read_regions(self, ROUTINE_SAMPLE_REGIONS, &regions)) {
        return NULL;
    }
    Array *corners = plus(scaled_boxes(self), options->aligned ? -0.5 : 0);
    Array *starts = view_slice(corners, 1, 0, 2);
    Array *sides = op_maximum(op_subtract(view_slice(corners, 1, 2, 2), starts),
                              op_scalar(options->aligned ? 0 : 1));
    Array *results = op_apply(
        &regions_operator,
        INPUTS(self->data, image_numbers(self), op_concat(INPUTS(starts, sides), 1)), &regions);
    return options->position_sensitive ? by_position(results) : results;
}

#define SIZE_KEYWORDS                                                                              \
    KEYWORD(RegionPooling, pooled_size, "How many bins, down and across.", REQUIRED),              \
        KEYWORD(RegionPooling, spatial_scale, "Turns the regions' coordinates into pixels.",       \
                REQUIRED)
#define ROI_EXAMPLE                                                                                \
    EXAMPLE("image, nd.array([[0, 0, 0, 2, 3]]), 2, 1",                                            \
            "image, nd_array(ND_VALUES(0, 0, 0, 2, 3), ND_SHAPE(1, 5)), ND_SHAPE(2), 1")

PARAMETERS_SCHEMA(roi_pooling_schema, NDOptions, RegionPooling, SIZE_KEYWORDS);
PARAMETERS_SCHEMA(roi_align_schema, NDRoiAlignOptions, RegionPooling, SIZE_KEYWORDS,
                  KEYWORD(NDRoiAlignOptions, sample_ratio,
                          "Samples along each side of a bin; by default one a pixel."),
                  KEYWORD(NDRoiAlignOptions, position_sensitive,
                          "Take each bin from channels of its own."),
                  KEYWORD(NDRoiAlignOptions, aligned,
                          "Coordinates are of pixels' edges, and not their centres."));
COMPOSITE(roi_pooling, "ROIPooling", "data rois",
          "The maximum in each bin of each region, which is (image, left, top, right, bottom).",
          .schema = &roi_pooling_schema, .accepts = ACCEPTS_FLOATS, .traits = WIDENS,
          ROLES(ND_ROLE_VALUE, ND_ROLE_INDEX), ROI_EXAMPLE);
COMPOSITE(roi_align, "ROIAlign contrib.ROIAlign", "data rois",
          "The average of bilinear samples in each bin of each region, which is (image, left, top, "
          "right, bottom).",
          .schema = &roi_align_schema, .accepts = ACCEPTS_FLOATS, .traits = WIDENS,
          ROLES(ND_ROLE_VALUE, ND_ROLE_INDEX), ROI_EXAMPLE);

NDArray *(nd_roi_pooling)(NDArray *data, NDArray *rois, NDShape pooled_size, double spatial_scale,
                          const NDOptions *options) {
    return operator_call(
        &roi_pooling_operator, ND_LIST(data, rois), options,
        &(RegionPooling){.pooled_size = pooled_size, .spatial_scale = spatial_scale});
}

NDArray *(nd_roi_align)(NDArray *data, NDArray *rois, NDShape pooled_size, double spatial_scale,
                        const NDRoiAlignOptions *options) {
    return operator_call(
        &roi_align_operator, ND_LIST(data, rois), options,
        &(RegionPooling){.pooled_size = pooled_size, .spatial_scale = spatial_scale});
}
