/* Sampling at a grid, and the parts of a detector. */
#include "models/rules/rules.h"

/* One spatial axis of a grid: the position below each sample, and how far past that it lies. */
typedef struct Coordinate {
    int64_t extent;
    NDArray *below;
    NDArray *fraction;
} Coordinate;

static NDArray *reflected(NDArray *position, double low, double high) {
    NDArray *period = nd_scalar(2 * (high - low));
    NDArray *phase = nd_modulo(shifted(position, -low), period);
    return shifted(nd_minimum(phase, nd_subtract(period, phase)), low);
}

static bool pads_with_zeros(const Node *node) {
    return strcmp(attribute_text(node, "padding_mode", "zeros"), "zeros") == 0;
}

static Coordinate coordinate_of(const Node *node, NDArray *unit, int64_t extent) {
    double margin = attribute_integer(node, "align_corners", 0) != 0 ? 0 : 0.5;
    double last = (double)extent - 1;
    NDArray *position = shifted(scaled(shifted(unit, 1), last / 2 + margin), -margin);
    if (attribute_is(node, "padding_mode", "reflection")) {
        position = reflected(position, -margin, last + margin);
    }
    double reach = pads_with_zeros(node) ? 2 : 0;
    position = nd_clip(position, -reach, last + reach);
    NDArray *below =
        attribute_is(node, "mode", "nearest") ? rounded_to_even(position) : nd_floor(position);
    return (Coordinate){extent, nd_cast(below, ND_INT64), nd_subtract(position, below)};
}

/* The images are (batch, channels, pixels), and a corner has a bit for each axis. */
static NDArray *sample_corner(const Node *node, NDArray *images, const Coordinate *coordinates,
                              int axes, unsigned corner) {
    NDArray *pixel = nd_zeros_like(coordinates[0].below);
    NDArray *weight = nd_ones_like(coordinates[0].fraction);
    for (int axis = 0; axis < axes; axis++) {
        const Coordinate *own = &coordinates[axis];
        bool is_above = axis_set_has(corner, axis);
        NDArray *position = shifted(own->below, is_above);
        NDArray *inside = nd_clip(position, 0, own->extent - 1);
        pixel = nd_add(nd_multiply(pixel, nd_scalar(own->extent)), inside);
        if (!attribute_is(node, "mode", "nearest")) {
            weight = nd_multiply(weight, is_above ? own->fraction
                                                  : nd_subtract(nd_scalar(1), own->fraction));
        }
        weight = selected(nd_equal(position, inside), weight, nd_scalar(0));
    }
    NDShape shape = nd_shape(images);
    shape.dims[2] = nd_shape(pixel).dims[2];
    return nd_multiply(nd_take_along_axis(images, broadcast(pixel, shape), 2), weight);
}

static NDArray *grid_sample(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    NDShape shape = nd_shape(x);
    NDShape samples = nd_shape(input_at(self, 1));
    if (!check_rank("the input", x, 3, 5) ||
        !check_rank("the grid", input_at(self, 1), shape.ndim, shape.ndim)) {
        return NULL;
    }
    int axes = shape.ndim - 2;
    NDArray *images = reshaped(
        widened(x), ND_SHAPE(shape.dims[0], shape.dims[1], shape_product(&shape, 2, shape.ndim)));
    NDArray *grid =
        reshaped(converted(input_at(self, 1), nd_dtype(images)),
                 ND_SHAPE(shape.dims[0], 1, shape_product(&samples, 1, axes + 1), axes));
    Coordinate coordinates[3] = {{0}};
    for (int axis = 0; axis < axes; axis++) {
        NDArray *unit = nd_index(grid, ND_ELLIPSIS, ND_AT(axes - 1 - axis));
        coordinates[axis] = coordinate_of(self->node, unit, shape.dims[axis + 2]);
        shape.dims[axis + 2] = samples.dims[axis + 1];
    }
    NDArray *sum = sample_corner(self->node, images, coordinates, axes, 0);
    for (unsigned corner = 1; corner < 1U << axes && !attribute_is(self->node, "mode", "nearest");
         corner++) {
        sum = nd_add(sum, sample_corner(self->node, images, coordinates, axes, corner));
    }
    return converted(reshaped(sum, shape), nd_dtype(x));
}

static NDArray *affine_grid(NodeCall *self) {
    NDArray *maps = input_at(self, 0);
    NDShape size = shape_from(input_integers(self, 1));
    if (size.ndim != 4 && size.ndim != 5) {
        return REFUSE(ND_ERROR_SHAPE, "the size must have 4 or 5 numbers");
    }
    NDShape pixels = {0};
    shape_extend(&pixels, &size, 2, size.ndim);
    NDArray *units[4] = {0};
    for (int axis = 0; axis < pixels.ndim; axis++) {
        int64_t extent = pixels.dims[axis];
        bool is_aligned = attribute_integer(self->node, "align_corners", 0) != 0;
        double end = is_aligned ? 1 : 1 - 1 / (double)extent;
        NDArray *line = nd_linspace(-end, end, extent, .dtype = nd_dtype(maps));
        units[pixels.ndim - 1 - axis] = broadcast(lined_up(line, axis, pixels.ndim), pixels);
    }
    units[pixels.ndim] = nd_ones_like(units[0]);
    NDArray *points = nd_stack(((NDList){(size_t)pixels.ndim + 1, units}), -1);
    return nd_einsum("nij,...j->n...i", ND_LIST(maps, points));
}

static NDArray *roi_align(NodeCall *self) {
    const Node *node = self->node;
    NDArray *boxes = input_at(self, 1);
    NDArray *images = with_axis(converted(input_at(self, 2), nd_dtype(boxes)), 1);
    bool is_aligned = node->opset >= 16 &&
                      !attribute_is(node, "coordinate_transformation_mode", "output_half_pixel");
    int64_t samples =
        max_int64(min_int64(attribute_integer(node, "sampling_ratio", 0), INT32_MAX), 0);
    return nd_roi_align(input_at(self, 0), nd_concat(ND_LIST(images, boxes), 1),
                        ND_SHAPE(attribute_integer(node, "output_height", 1),
                                 attribute_integer(node, "output_width", 1)),
                        attribute_number(node, "spatial_scale", 1), .aligned = is_aligned,
                        .sample_ratio = (int)samples);
}

/* Either pair of opposite corners may be given. */
static NDArray *corners_of(const Node *node, NDArray *boxes) {
    NDArray *first = sliced(boxes, 2, 0, 2, 1);
    NDArray *second = sliced(boxes, 2, 2, 4, 1);
    if (attribute_integer(node, "center_point_box", 0) != 0) {
        NDArray *half = scaled(second, 0.5);
        return nd_concat(ND_LIST(nd_subtract(first, half), nd_add(first, half)), 2);
    }
    return nd_concat(ND_LIST(nd_minimum(first, second), nd_maximum(first, second)), 2);
}

/* For each image and class, nd_box_nms gets rows of a box's number, its score and its corners. */
static NDArray *suppress_boxes(NodeCall *self) {
    NDArray *scores = input_at(self, 1);
    NDShape shape = nd_shape(scores);
    if (!check_rank("the score", scores, 3, 3)) {
        return NULL;
    }
    NDArray *numbers = nd_iota(shape, 2, .dtype = nd_dtype(scores));
    NDArray *corners = broadcast(with_axis(corners_of(self->node, input_at(self, 0)), 1),
                                 ND_SHAPE(shape.dims[0], shape.dims[1], shape.dims[2], 4));
    NDArray *rows = nd_concat(ND_LIST(with_axis(numbers, 3), with_axis(scores, 3), corners), 3);
    rows = nd_box_nms(rows, .overlap_thresh = (double)input_number(self, 3, 0),
                      .valid_thresh = (double)input_number(self, 4, -INFINITY));
    NDArray *best = nd_index(rows, ND_ALL, ND_ALL,
                             ND_RANGE(0, max_int64(input_integer(self, 2, 0), 0)), ND_AT(0));
    NDArray *places = nd_nonzero(nd_greater_equal(best, nd_scalar(0)));
    NDArray *chosen = with_axis(nd_cast(nd_gather_nd(best, places), ND_INT64), 0);
    return moved_axis(nd_concat(ND_LIST(sliced(places, 0, 0, 2, 1), chosen), 0), 0, 1);
}

const Rule vision_rules[] = {
    {"GridSample", grid_sample, 2, 2,
     "align_corners mode=linear|bilinear|nearest padding_mode=zeros|border|reflection"},
    {"AffineGrid", affine_grid, 2, 2, "align_corners", INPUT(1)},
    {"RoiAlign", roi_align, 3, 3,
     "mode=avg output_height output_width sampling_ratio spatial_scale "
     "coordinate_transformation_mode=half_pixel|output_half_pixel"},
    {"NonMaxSuppression", suppress_boxes, 2, 5, "center_point_box", INPUT(2) | INPUT(3) | INPUT(4)},
    {0},
};
