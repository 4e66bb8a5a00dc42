/* Indexing. A key without arrays gives a view. */
#include "ops/index/index.h"

#include <inttypes.h>

typedef struct Indexing {
    const Layout *source;
    int axis; /* the next one of the source */
    Layout result;
} Indexing;

static bool add_axis(Indexing *indexing, int64_t extent, int64_t stride) {
    Layout *result = &indexing->result;
    if (!shape_append(&result->shape, extent)) {
        return false;
    }
    result->strides[result->shape.ndim - 1] = stride;
    return true;
}

static bool take_position(Indexing *indexing, int64_t position) {
    int axis = indexing->axis++;
    int64_t extent = indexing->source->shape.dims[axis];
    if (position < -extent || position >= extent) {
        return FAIL(ND_ERROR_INDEX, "index %" PRId64 " is out of range for axis %d of shape %s",
                    position, axis, SHAPE_TEXT(&indexing->source->shape));
    }
    indexing->result.offset +=
        (position < 0 ? position + extent : position) * indexing->source->strides[axis];
    return true;
}

/* Python's rule: a negative bound counts from the end, and then is clamped. */
static int64_t clamp_bound(int64_t bound, int64_t extent, int64_t open, bool descends) {
    if (bound == ND_NONE) {
        return open;
    }
    int64_t from_start = bound < 0 ? bound + extent : bound;
    return min_int64(max_int64(from_start, -descends), extent - descends);
}

static bool take_slice(Indexing *indexing, const NDIndex *slice) {
    int64_t extent = indexing->source->shape.dims[indexing->axis];
    int64_t stride = indexing->source->strides[indexing->axis++];
    int64_t step = slice->step == ND_NONE ? 1 : slice->step;
    if (step == 0) {
        return FAIL(ND_ERROR_INDEX, "a slice's step cannot be 0");
    }
    bool descends = step < 0;
    int64_t start = clamp_bound(slice->start, extent, descends ? extent - 1 : 0, descends);
    int64_t stop = clamp_bound(slice->stop, extent, descends ? -1 : extent, descends);
    int64_t count = divide_up(max_int64(descends ? start - stop : stop - start, 0), llabs(step));
    indexing->result.offset += count > 0 ? start * stride : 0;
    return add_axis(indexing, count, count > 1 ? stride * step : stride);
}

static bool keep_axes(Indexing *indexing, int count) {
    bool kept = true;
    for (int item = 0; item < count && kept; item++) {
        kept = take_slice(indexing, &ND_ALL);
    }
    return kept;
}

int key_length(const NDIndex *key) {
    int length = 0;
    while (length < ND_MAX_INDICES && key[length].kind != ND_INDEX_END) {
        length++;
    }
    return length;
}

int key_count_kind(const NDIndex *key, NDIndexKind kind) {
    int count = 0;
    for (int item = key_length(key) - 1; item >= 0; item--) {
        count += key[item].kind == kind;
    }
    return count;
}

static bool take_index(Indexing *indexing, const NDIndex *index, int spare_axes) {
    switch (index->kind) {
    case ND_INDEX_AT:
        return take_position(indexing, index->start);
    case ND_INDEX_SLICE:
        return take_slice(indexing, index);
    case ND_INDEX_NEW_AXIS:
        return add_axis(indexing, 1, 1);
    case ND_INDEX_ELLIPSIS:
        return keep_axes(indexing, spare_axes);
    default:
        return FAIL(ND_ERROR_INDEX,
                    "an index is not valid; write ND_AT(i), ND_RANGE(a, b) or ND_ALL");
    }
}

bool index_layout(const Layout *source, const NDIndex *key, Layout *result) {
    int positions = key_count_kind(key, ND_INDEX_AT);
    int used_axes = positions + key_count_kind(key, ND_INDEX_SLICE);
    if (used_axes > source->shape.ndim) {
        return FAIL(ND_ERROR_INDEX, "%d indices are too many for shape %s", used_axes,
                    SHAPE_TEXT(&source->shape));
    }
    if (key_count_kind(key, ND_INDEX_ELLIPSIS) > 1) {
        return FAIL(ND_ERROR_INDEX, "there may be only one ellipsis");
    }
    Indexing indexing = {source, 0, {.offset = source->offset}};
    for (int item = 0; item < key_length(key); item++) {
        if (!take_index(&indexing, &key[item], source->shape.ndim - used_axes)) {
            return false;
        }
    }
    bool complete = keep_axes(&indexing, source->shape.ndim - indexing.axis);
    if (complete && positions > 0 && indexing.result.shape.ndim == 0) {
        add_axis(&indexing, 1, 1);
    }
    *result = indexing.result;
    return complete;
}

static Array *gather_copy(Array *data, const NDIndex *key) {
    ND_SCOPE;
    Array *copy = array_from_handle(gather_by_key(array_into_handle(array_retain(data)), key));
    if (copy != NULL) {
        copy->is_gathered = true;
    }
    return copy;
}

static Array *index_produce(const Call *call, const Signature *result) {
    (void)result;
    const NDIndex *key = ((const NDIndexOptions *)call->parameters)->indices;
    if (key_has_arrays(key)) {
        return gather_copy(call->inputs[0], key);
    }
    Layout layout;
    return index_layout(&call->inputs[0]->layout, key, &layout)
               ? array_view_with_history(call->inputs[0], &layout)
               : NULL;
}

#define KEY_OF(Options)                                                                            \
    KEYWORD("key", INDICES, Options, indices, "()", "What Python would put between the brackets.")

OPTIONS_SCHEMA(index_schema, NDIndexOptions, KEY_OF(NDIndexOptions));

static const Operator index_operator = {
    {"index", "nd_index", "", "data",
     "data[key]: a view, or a copy if the key holds arrays. A single element has shape (1,)."},
    &index_schema,
    .traits = COMPOSITE,
    .produce = index_produce,
};

NDArray *(nd_index)(NDArray *data, const NDIndexOptions *options) {
    return operator_call(&index_operator, ND_LIST(data), options, NULL);
}

static bool update(NDArray *target, NDArray *value, const NDIndexUpdateOptions *options) {
    if (key_has_arrays(options->indices)) {
        return scatter_by_key(target, options->indices, value, options->accumulate);
    }
    Layout whole = layout_of(target);
    Layout layout;
    NDArray *part =
        index_layout(&whole, options->indices, &layout) ? view_through(target, &layout) : NULL;
    return nd_assign(part, options->accumulate ? nd_add(part, value) : value) == ND_OK;
}

/* A scatter counts as a write to the whole of its target. Unrecorded, that would cut the history of
 * the elements which it leaves alone, so where there is one, it is recorded with a constant value.
 */
static bool update_in_place(const Composition *self) {
    const TapeNode *node = tape_node_of(self->call->out);
    bool is_recording = nd_is_recording();
    ND_DETAIL_MODE(is_recording || (node != NULL && node->kind != NODE_LEAF), nd_is_training());
    return update(self->out, is_recording ? self->inputs[1] : nd_detach(self->inputs[1]),
                  self->parameters);
}

static NDArray *index_update_compose(const Composition *self) {
    const Array *data = self->call->inputs[0];
    const Array *out = self->call->out;
    if (out == data) {
        return tape_check_write(out) && update_in_place(self) ? self->out : NULL;
    }
    NDArray *copy = nd_identity(self->data);
    return copy != NULL && update(copy, self->inputs[1], self->parameters) ? copy : NULL;
}

OPTIONS_SCHEMA(update_schema, NDIndexUpdateOptions, KEY_OF(NDIndexUpdateOptions),
               KEYWORD("accumulate", BOOL, NDIndexUpdateOptions, accumulate, "False",
                       "Add the value, once for each time that an element is chosen."));
COMPOSED_OPERATOR(
    index_update, "", "data value",
    "A copy in which data[key] = value. Where an element is chosen twice, the last value wins.",
    .schema = &update_schema);

NDArray *(nd_index_update)(NDArray *data, NDArray *value, const NDIndexUpdateOptions *options) {
    return operator_call(&index_update_operator, ND_LIST(data, value), options, NULL);
}

/* Converted before it is moved, since the target's device may lack its dtype. */
static NDArray *suited_to(NDArray *target, NDArray *value) {
    Number number = 0;
    if (handle_is_number(value, &number)) {
        return value;
    }
    value = as_dtype(value, nd_dtype(target));
    return nd_context_equal(nd_context(value), nd_context(target))
               ? value
               : nd_copyto(value, nd_context(target));
}

NDStatus(nd_assign_at)(NDArray *target, NDArray *value, const NDIndexUpdateOptions *options) {
    PUBLIC_CALL(options);
    NDIndexUpdateOptions chosen = {ND_DEFAULTS(NDIndexUpdateOptions)};
    if (call_read_options(&chosen, sizeof chosen, options) &&
        (chosen.out == ND_ABSENT ||
         FAIL(ND_ERROR_ARGUMENT, "takes no out; nd_index_update does"))) {
        ND_SCOPE;
        chosen.out = target;
        operator_invoke(&index_update_operator, ND_LIST(target, suited_to(target, value)), &chosen);
    }
    return call_status();
}

const Operator *const index_operators[] = {&index_operator, &index_update_operator, NULL};
