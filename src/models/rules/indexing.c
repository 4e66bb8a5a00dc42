/* Operators that take or give indices. */
#include "models/rules/rules.h"

/* One known position gives a view. */
static NDArray *gather(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    int axis = axis_attribute(self, x, 0);
    int64_t extent = nd_shape(x).dims[axis];
    const Value *indices = node_input(self->node, 1);
    Number position = 0;
    if (indices->shape.ndim == 0 && value_is_number(indices, &position) && position >= -extent &&
        position < extent) {
        int64_t start = (int64_t)position + (position < 0 ? extent : 0);
        return without_axis(sliced(x, axis, start, start + 1, 1), axis);
    }
    return taken(x, input_at(self, 1), axis);
}

/* The indices may be shorter than the data along the other axes. */
static NDArray *gather_elements(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    NDArray *indices = input_at(self, 1);
    NDShape shape = nd_shape(indices);
    int axis = axis_attribute(self, x, 0);
    for (int other = 0; other < shape.ndim; other++) {
        x = other != axis ? sliced(x, other, 0, shape.dims[other], 1) : x;
    }
    return nd_take_along_axis(x, indices, axis);
}

static NDArray *positions_along(NDArray *beside, NDShape shape, int axis) {
    return lined_up(counting(0, shape.dims[axis], beside), axis, shape.ndim);
}

/* Fills in a key from the coordinates along the last axis, after one for each axis of the batch. */
static bool key_from_coordinates(NDArray *indices, int64_t batch_axes, NDIndex *key) {
    NDShape shape = nd_shape(indices);
    if (!check_rank("the index", indices, 1, ND_MAX_AXES)) {
        return false;
    }
    int last = --shape.ndim;
    if (batch_axes < 0 || batch_axes > last || shape.dims[last] > ND_MAX_AXES - batch_axes) {
        return FAIL(ND_ERROR_SHAPE, "the indices have too many coordinates");
    }
    for (int axis = 0; axis < batch_axes; axis++) {
        *key++ = ND_TAKE(positions_along(indices, shape, axis));
    }
    for (int64_t place = 0; place < shape.dims[last]; place++) {
        *key++ = ND_TAKE(without_axis(sliced(indices, last, place, place + 1, 1), last));
    }
    return true;
}

static NDArray *gather_nd(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    NDShape data = nd_shape(x);
    NDShape shape = nd_shape(input_at(self, 1));
    int64_t batch_axes = attribute_integer(self->node, "batch_dims", 0);
    NDIndexOptions key = {ND_DEFAULTS(NDIndexOptions)};
    if (!key_from_coordinates(input_at(self, 1), batch_axes, key.indices)) {
        return NULL;
    }
    int indexed = (int)(batch_axes + shape.dims[--shape.ndim]);
    NDArray *slices = (nd_index)(x, &key);
    return shape_extend(&shape, &data, indexed, data.ndim) ? reshaped(slices, shape) : NULL;
}

static NDIndexUpdateOptions update_options(const NodeCall *self) {
    return (NDIndexUpdateOptions){ND_DEFAULTS(NDIndexUpdateOptions).accumulate =
                                      attribute_is(self->node, "reduction", "add")};
}

static NDArray *scatter_nd(NodeCall *self) {
    NDIndexUpdateOptions key = update_options(self);
    return key_from_coordinates(input_at(self, 1), 0, key.indices)
               ? (nd_index_update)(input_at(self, 0), input_at(self, 2), &key)
               : NULL;
}

static NDArray *scatter_elements(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    NDArray *indices = input_at(self, 1);
    NDShape shape = nd_shape(indices);
    int axis = axis_attribute(self, x, 0);
    NDIndexUpdateOptions key = update_options(self);
    for (int each = 0; each < shape.ndim; each++) {
        key.indices[each] = ND_TAKE(each == axis ? indices : positions_along(x, shape, each));
    }
    return check_rank("the index", indices, rank_of(x), rank_of(x))
               ? (nd_index_update)(x, input_at(self, 2), &key)
               : NULL;
}

/* Writes each example's new steps into a cache. */
static NDArray *tensor_scatter(NodeCall *self) {
    int axis = axis_attribute(self, input_at(self, 0), -2);
    NDArray *cache = moved_axis(input_at(self, 0), axis, 1);
    NDArray *update = moved_axis(input_at(self, 1), axis, 1);
    NDArray *steps = counting(0, nd_shape(update).dims[1], cache);
    steps = has_input(self, 2) ? nd_add(with_axis(input_at(self, 2), 1), steps) : steps;
    if (attribute_is(self->node, "mode", "circular")) {
        steps = nd_modulo(steps, nd_scalar(nd_shape(cache).dims[1]));
    }
    NDArray *examples = with_axis(counting(0, nd_shape(cache).dims[0], cache), 1);
    return moved_axis(nd_index_update(cache, update, ND_TAKE(examples), ND_TAKE(steps)), 1, axis);
}

static NDArray *one_hot(NodeCall *self) {
    NDArray *indices = converted(input_at(self, 0), ND_INT64);
    NDArray *values = input_at(self, 2);
    int64_t depth = input_integer(self, 1, 0);
    int axis = axis_within(attribute_integer(self->node, "axis", -1), rank_of(indices) + 1);
    if (self->node->opset >= 11) {
        indices =
            selected(nd_lesser(indices, nd_scalar(0)), nd_add(indices, nd_scalar(depth)), indices);
    }
    indices = with_axis(indices, axis);
    NDArray *classes = lined_up(counting(0, depth, indices), axis, rank_of(indices));
    return selected(nd_equal(indices, classes), sliced(values, 0, 1, 2, 1),
                    sliced(values, 0, 0, 1, 1));
}

static NDArray *top_k(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    int axis = axis_attribute(self, x, -1);
    int64_t k = input_integer(self, 1, attribute_integer(self->node, "k", 0));
    if (k < 0) {
        return REFUSE(ND_ERROR_ARGUMENT, "k cannot be negative");
    }
    NDArray *indices = NULL;
    NDArray *values =
        nd_topk(x, k, .axis = axis, .ret_typ = ND_TOPK_BOTH, .dtype = ND_INT64,
                .is_ascend = attribute_integer(self->node, "largest", 1) == 0, .indices = &indices);
    give_output(self, 1, sliced(indices, axis, 0, k, 1));
    return sliced(values, axis, 0, k, 1);
}

static NDArray *nonzero(NodeCall *self) {
    return nd_nonzero(input_at(self, 0));
}

static NDArray *flattened(NDArray *x) {
    return reshaped(x, ND_SHAPE(nd_size(x)));
}

static NDArray *compress(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    x = attribute_find(self->node, "axis") != NULL ? x : flattened(x);
    return taken(x, flattened(nd_nonzero(flattened(input_at(self, 1)))),
                 axis_attribute(self, x, 0));
}

/* Unsorted, the values come in the order in which they first occur. */
static NDArray *unique(NodeCall *self) {
    NDUnique found = nd_unique(flattened(input_at(self, 0)), .return_index = true,
                               .return_inverse = true, .return_counts = true);
    if (attribute_integer(self->node, "sorted", 1) == 0) {
        NDArray *order = nd_argsort(found.indices, .dtype = ND_INT64);
        found = (NDUnique){taken(found.values, order, 0), taken(found.indices, order, 0),
                           taken(nd_argsort(order, .dtype = ND_INT64), found.inverse, 0),
                           taken(found.counts, order, 0)};
    }
    give_output(self, 1, found.indices);
    give_output(self, 2, found.inverse);
    give_output(self, 3, found.counts);
    return found.values;
}

const Rule index_rules[] = {
    {"Gather", gather, 2, 2, "axis"},
    {"GatherElements", gather_elements, 2, 2, "axis"},
    {"GatherND", gather_nd, 2, 2, "batch_dims"},
    {"ScatterND", scatter_nd, 3, 3, "reduction=none|add"},
    {"ScatterElements", scatter_elements, 3, 3, "axis reduction=none|add"},
    {"Scatter", scatter_elements, 3, 3, "axis"},
    {"TensorScatter", tensor_scatter, 2, 3, "axis mode=linear|circular"},
    {"OneHot", one_hot, 3, 3, "axis", INPUT(1)},
    {"TopK", top_k, 1, 2, "axis k largest sorted", INPUT(1), .more_outputs = 1},
    {"NonZero", nonzero, 1, 1, ""},
    {"Compress", compress, 2, 2, "axis"},
    {"Unique", unique, 1, 1, "sorted", .more_outputs = 3},
    {0},
};
