/* Each item of a key takes one axis of the source, or adds one to the result. */
#include "base/indexing.h"

#include "base/fault.h"
#include <inttypes.h>
#include <stdlib.h>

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
