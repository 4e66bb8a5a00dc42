/* Operators that rearrange elements. Most give views. */
#include "models/rules/rules.h"

#include <inttypes.h>

static NDArray *reshape(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    NDShape old = nd_shape(x);
    NDShape shape = shape_from(input_integers(self, 1));
    bool copies_zeros = attribute_integer(self->node, "allowzero", 0) == 0;
    int inferred = -1;
    for (int axis = 0; axis < shape.ndim; axis++) {
        if (shape.dims[axis] == 0 && copies_zeros && axis < old.ndim) {
            shape.dims[axis] = old.dims[axis];
        } else if (shape.dims[axis] == -1 && inferred < 0) {
            inferred = axis;
            shape.dims[axis] = 1;
        }
    }
    if (inferred >= 0 && shape_check(&shape) && shape_size(&shape) > 0) {
        shape.dims[inferred] = max_int64(nd_size(x), 0) / shape_size(&shape);
    }
    return reshaped(x, shape);
}

static NDArray *flatten(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    int64_t axis = attribute_integer(self->node, "axis", 1);
    return as_matrix(x, axis == rank_of(x) ? (int)axis : axis_within(axis, rank_of(x)));
}

static AxisSet set_of(NDIntegers list, int ndim) {
    NDAxes axes = axes_from(list, ndim);
    AxisSet set = 0;
    axes_resolve(&axes, ndim, &set);
    return set;
}

static NDArray *squeeze(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    NDShape old = nd_shape(x);
    NDIntegers axes = listed(self, "axes", 1);
    AxisSet dropped = set_of(axes, old.ndim);
    NDShape shape = {0};
    for (int axis = 0; axis < old.ndim; axis++) {
        if (axes.count > 0 ? !axis_set_has(dropped, axis) : old.dims[axis] != 1) {
            shape.dims[shape.ndim++] = old.dims[axis];
        }
    }
    return reshaped(x, shape);
}

static NDArray *unsqueeze(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    NDIntegers axes = listed(self, "axes", 1);
    int ndim = rank_of(x) + (int)min_size(axes.count, ND_MAX_AXES);
    if (ndim > ND_MAX_AXES) {
        return REFUSE(ND_ERROR_SHAPE, "an array has at most %d axes, not %d", ND_MAX_AXES, ndim);
    }
    AxisSet added = set_of(axes, ndim);
    for (int axis = 0; axis < ndim; axis++) {
        x = axis_set_has(added, axis) ? with_axis(x, axis) : x;
    }
    return x;
}

static NDArray *transpose(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    return nd_permute(x, axes_from(attribute_integers(self->node, "perm"), rank_of(x)));
}

static NDArray *concat(NodeCall *self) {
    NDList parts = inputs_from(self, 0);
    return nd_concat(parts, axis_attribute(self, input_at(self, 0), 0));
}

/* Without sizes the parts are equal, but that the last may be smaller. */
static NDArray *split(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    int axis = axis_attribute(self, x, 0);
    int64_t extent = nd_shape(x).dims[axis];
    size_t count = self->node->outputs.count;
    NDIntegers sizes = listed(self, "split", 1);
    if (sizes.count != 0 && sizes.count != count) {
        return REFUSE(ND_ERROR_SHAPE, "there are %zu sizes for %zu parts", sizes.count, count);
    }
    int64_t start = 0;
    for (size_t part = 0; part < count; part++) {
        int64_t size = sizes.count > 0
                           ? sizes.values[part]
                           : min_int64(divide_up(extent, (int64_t)count), extent - start);
        if (size < 0 || size > extent - start || (part + 1 == count && size != extent - start)) {
            return REFUSE(ND_ERROR_SHAPE, "the sizes do not add up to %" PRId64, extent);
        }
        give_output(self, part, sliced(x, axis, start, start + size, 1));
        start += size;
    }
    return ND_ABSENT;
}

/* ONNX clamps a start that lies before the first element, where Python would give nothing. */
static NDArray *slice_along(NDArray *x, int axis, int64_t start, int64_t end, int64_t step) {
    int64_t extent = nd_shape(x).dims[axis];
    return sliced(x, axis, max_int64(start, -extent), max_int64(end, -extent - 1),
                  max_int64(step, -INT64_MAX));
}

static NDArray *slice(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    NDIntegers starts = listed(self, "starts", 1);
    NDIntegers ends = listed(self, "ends", 2);
    NDIntegers axes = listed(self, "axes", 3);
    NDIntegers steps = input_integers(self, 4);
    if (ends.count != starts.count || (axes.count != 0 && axes.count != starts.count) ||
        (steps.count != 0 && steps.count != starts.count)) {
        return REFUSE(ND_ERROR_SHAPE, "the starts, ends, axes and steps differ in number");
    }
    for (size_t item = 0; item < starts.count && call_status() == ND_OK; item++) {
        int axis = axis_within(axes.count > 0 ? axes.values[item] : (int64_t)item, rank_of(x));
        x = slice_along(x, axis, starts.values[item], ends.values[item],
                        steps.count > 0 ? steps.values[item] : 1);
    }
    return x;
}

static NDArray *expand(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    NDShape own = nd_shape(x);
    NDShape shape = shape_from(input_integers(self, 1));
    return x != NULL && shape_check(&shape) && shape_broadcast(&own, &shape, &shape)
               ? broadcast(x, shape)
               : NULL;
}

static NDArray *tile(NodeCall *self) {
    NDIntegers repeats = input_integers(self, 1);
    return repeats.count > 0 ? nd_tile(input_at(self, 0), repeats) : input_at(self, 0);
}

/* Every mode but the constant one takes the elements at positions that it folds into range. */
static NDArray *pad_by_position(const Node *node, NDArray *x, int axis, int64_t before,
                                int64_t after) {
    x = padded(x, axis, min_int64(before, 0), min_int64(after, 0), 0);
    int64_t extent = nd_shape(x).dims[axis];
    before = max_int64(before, 0);
    NDArray *positions = counting(-before, before + extent + max_int64(after, 0), x);
    if (attribute_is(node, "mode", "reflect")) {
        NDArray *period = nd_scalar(2 * (extent - 1));
        positions = nd_modulo(positions, period);
        positions = nd_minimum(positions, nd_subtract(period, positions));
    }
    return nd_take(x, positions, .axis = axis,
                   .mode = attribute_is(node, "mode", "wrap") ? ND_MODE_WRAP : ND_MODE_CLIP);
}

static NDArray *pad(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    NDIntegers pads = listed(self, "pads", 1);
    NDAxes axes = listed_or_every_axis(input_integers(self, 3), rank_of(x));
    if (pads.count != 2 * (size_t)axes.count) {
        return REFUSE(ND_ERROR_SHAPE, "there are %zu pads for %d axes", pads.count, axes.count);
    }
    Number value = input_number(self, 2, attribute_number(self->node, "value", 0));
    bool is_constant = strcmp(attribute_text(self->node, "mode", "constant"), "constant") == 0;
    for (int item = 0; item < axes.count; item++) {
        int64_t before = pads.values[item];
        int64_t after = pads.values[axes.count + item];
        x = is_constant || (before <= 0 && after <= 0)
                ? padded(x, axes.axes[item], before, after, value)
                : pad_by_position(self->node, x, axes.axes[item], before, after);
    }
    return x;
}

static NDArray *centre_crop_pad(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    NDIntegers extents = input_integers(self, 1);
    NDAxes axes = listed_or_every_axis(attribute_integers(self->node, "axes"), rank_of(x));
    if (extents.count != (size_t)axes.count) {
        return REFUSE(ND_ERROR_SHAPE, "there are %zu sizes for %d axes", extents.count, axes.count);
    }
    for (int item = 0; item < axes.count; item++) {
        int64_t growth = extents.values[item] - nd_shape(x).dims[axes.axes[item]];
        x = padded(x, axes.axes[item], growth / 2, growth - growth / 2, 0);
    }
    return x;
}

/* Ours has a block's pixel before the channel, as the mode DCR does. This swaps the two. */
static NDArray *swap_channel_factors(NDArray *x, int64_t first) {
    NDShape shape = nd_shape(x);
    if (first <= 0 || shape.ndim != 4) {
        return x;
    }
    NDShape split_shape =
        ND_SHAPE(shape.dims[0], first, shape.dims[1] / first, shape.dims[2], shape.dims[3]);
    return reshaped(moved_axis(reshaped(x, split_shape), 1, 2), shape);
}

static NDArray *depth_to_space(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    int64_t block = attribute_integer(self->node, "blocksize", 0);
    if (attribute_is(self->node, "mode", "CRD") && block > 0) {
        x = swap_channel_factors(x, nd_shape(x).dims[1] / block / block);
    }
    return nd_depth_to_space(x, block);
}

static NDArray *space_to_depth(NodeCall *self) {
    int64_t block = attribute_integer(self->node, "blocksize", 0);
    NDArray *x = nd_space_to_depth(input_at(self, 0), block);
    return attribute_is(self->node, "mode", "CRD") ? swap_channel_factors(x, block * block) : x;
}

static NDArray *triangle(NodeCall *self) {
    int64_t k = input_integer(self, 1, 0);
    return attribute_integer(self->node, "upper", 1) != 0 ? nd_triu(input_at(self, 0), .k = k)
                                                          : nd_tril(input_at(self, 0), .k = k);
}

static NDArray *reverse_sequence(NodeCall *self) {
    int time = axis_within(attribute_integer(self->node, "time_axis", 0), 2);
    NDArray *x = moved_axis(input_at(self, 0), time, 0);
    return moved_axis(nd_sequence_reverse(x, .sequence_length = input_at(self, 1)), 0, time);
}

const Rule shape_rules[] = {
    {"Reshape", reshape, 2, 2, "allowzero", INPUT(1)},
    {"Flatten", flatten, 1, 1, "axis"},
    {"Squeeze", squeeze, 1, 2, "axes", INPUT(1)},
    {"Unsqueeze", unsqueeze, 1, 2, "axes", INPUT(1)},
    {"Transpose", transpose, 1, 1, "perm"},
    {"Concat", concat, 1, ANY_NUMBER, "axis"},
    {"Split", split, 1, 2, "axis split num_outputs", INPUT(1), .more_outputs = MOST_NODES},
    {"Slice", slice, 1, 5, "starts ends axes", ~INPUT(0)},
    {"Expand", expand, 2, 2, "", INPUT(1)},
    {"Tile", tile, 2, 2, "", INPUT(1)},
    {"Pad", pad, 1, 4, "pads value mode=constant|reflect|edge|wrap", ~INPUT(0)},
    {"CenterCropPad", centre_crop_pad, 2, 2, "axes", INPUT(1)},
    {"DepthToSpace", depth_to_space, 1, 1, "blocksize mode=DCR|CRD"},
    {"SpaceToDepth", space_to_depth, 1, 1, "blocksize mode=DCR|CRD"},
    {"Trilu", triangle, 1, 2, "upper", INPUT(1)},
    {"ReverseSequence", reverse_sequence, 2, 2, "batch_axis time_axis"},
    {0},
};
