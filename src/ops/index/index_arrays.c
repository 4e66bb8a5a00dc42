/* Indexing with arrays of positions and with masks, by NumPy's rules. The other items of the key
 * make a view. The axes that the arrays choose in are brought together, and become the middle axis
 * of one gather or scatter. */
#include "base/indexing.h"
#include "ndarray/interop/transfer.h"
#include "ops/index/index.h"

/* An array of the key, and the axes of the view that it chooses in. */
typedef struct Selector {
    Array *array;
    bool is_mask;
    int first_axis;
    int axis_count;
} Selector;

typedef struct Selection {
    NDIndex basic[ND_MAX_INDICES];
    int basic_count;
    Selector selectors[ND_MAX_INDICES];
    int selector_count;
    int place;        /* of the chosen axes, in the result */
    Array *view;      /* with the chosen axes together at `place` */
    NDShape rows;     /* the view's shape as (outer, chosen, inner) */
    Array *positions; /* (1, count, 1) */
    NDShape result;
} Selection;

static bool is_array(const NDIndex *index) {
    return index->kind == ND_INDEX_ARRAY || index->kind == ND_INDEX_MASK;
}

static Array *array_of(const NDIndex *index) {
    return temporary(array_from_handle(index->array));
}

static bool is_mask(const NDIndex *index) {
    if (index->kind != ND_INDEX_ARRAY) {
        return index->kind == ND_INDEX_MASK;
    }
    OWNED Array *array = array_if_handle_is_one(index->array);
    return array != NULL && array_is_mask(array);
}

static int axes_used_by(const NDIndex *index) {
    if (is_mask(index)) {
        return layout_of(array_of(index)).shape.ndim;
    }
    return index->kind != ND_INDEX_NEW_AXIS && index->kind != ND_INDEX_ELLIPSIS;
}

static bool add_basic(Selection *selection, NDIndex index, int copies) {
    if (selection->basic_count + copies > ND_MAX_INDICES) {
        return FAIL(ND_ERROR_INDEX, "there are too many indices");
    }
    for (; copies > 0; copies--) {
        selection->basic[selection->basic_count++] = index;
    }
    return true;
}

/* A 0-d mask chooses in a new axis of extent 1. */
static bool add_selector(Selection *selection, const NDIndex *index, int *view_axis) {
    int used = axes_used_by(index);
    Selector selector = {array_of(index), is_mask(index), *view_axis, used > 0 ? used : 1};
    selection->selectors[selection->selector_count++] = selector;
    *view_axis += selector.axis_count;
    return add_basic(selection, used > 0 ? ND_ALL : ND_NEW_AXIS, selector.axis_count);
}

/* The chosen axes stay where they are if their items, plain integers included, are neighbours in
 * the key. Otherwise they go first. */
static bool read_key(Selection *selection, const NDIndex *key, int ndim) {
    int spare_axes = ndim;
    for (int item = 0; item < key_length(key); item++) {
        spare_axes -= axes_used_by(&key[item]);
    }
    int runs = 0;
    bool was_choosing = false;
    bool valid = true;
    for (int item = 0, view_axis = 0; item < key_length(key) && valid; item++) {
        const NDIndex *index = &key[item];
        bool is_choosing = is_array(index) || index->kind == ND_INDEX_AT;
        if (is_choosing && !was_choosing) {
            selection->place = runs++ == 0 ? view_axis : 0;
        }
        was_choosing = is_choosing;
        valid = is_array(index) ? add_selector(selection, index, &view_axis)
                                : add_basic(selection, *index, 1);
        view_axis += index->kind == ND_INDEX_ELLIPSIS ? spare_axes : !is_choosing;
    }
    return valid && call_status() == ND_OK;
}

/* In a stable descending sort, they come first. */
Array *nonzero_positions(Array *array) {
    Array *flags = reshape_exactly(op_cast(array, ND_BOOL), &ND_SHAPE(1, size_of(array), 1));
    Array *total = op_sum(flags);
    int64_t count = 0;
    if (total == NULL || !array_read(total, &count)) {
        return NULL;
    }
    return reshape_exactly(view_slice(sorting_order(flags, true), 1, 0, count), &ND_SHAPE(count));
}

static Array *mask_positions(Array *mask, const NDShape *covered) {
    NDShape shape = shape_of(mask);
    if (shape.ndim > 0 && !shape_equal(&shape, covered)) {
        return REFUSE(ND_ERROR_INDEX, "a mask of shape %s does not fit axes of shape %s",
                      SHAPE_TEXT(&shape), SHAPE_TEXT(covered));
    }
    return nonzero_positions(mask);
}

/* Row-major numbers within all of the chosen axes, in the shape that the arrays broadcast to. */
static Array *combine_selectors(const Selection *selection, const NDShape *view) {
    Array *numbers = NULL;
    for (int item = 0; item < selection->selector_count; item++) {
        const Selector *selector = &selection->selectors[item];
        NDShape covered = {0};
        shape_extend(&covered, view, selector->first_axis,
                     selector->first_axis + selector->axis_count);
        int64_t extent = shape_size(&covered);
        Array *positions = selector->is_mask
                               ? mask_positions(selector->array, &covered)
                               : resolve_indices(selector->array, extent, INDEX_PYTHON);
        numbers = item == 0 ? positions : op_add(times(numbers, (double)extent), positions);
    }
    return numbers;
}

/* Returns how many axes are chosen. */
static int order_axes(const Selection *selection, int ndim, int *order) {
    AxisSet chosen = 0;
    int count = 0;
    for (int item = 0; item < selection->selector_count; item++) {
        const Selector *selector = &selection->selectors[item];
        for (int axis = selector->first_axis; axis < selector->first_axis + selector->axis_count;
             axis++) {
            order[selection->place + count++] = axis;
            chosen |= 1U << axis;
        }
    }
    for (int axis = 0, others = 0; axis < ndim; axis++) {
        if (!axis_set_has(chosen, axis)) {
            order[others < selection->place ? others : others + count] = axis;
            others++;
        }
    }
    return count;
}

static bool select_in(Selection *selection, Array *data, const NDIndex *key) {
    *selection = (Selection){0};
    Layout source = layout_of(data);
    Layout layout;
    if (!read_key(selection, key, source.shape.ndim) ||
        !index_layout(&source, selection->basic, &layout)) {
        return false;
    }
    Array *numbers = combine_selectors(selection, &layout.shape);
    NDShape points = shape_of(numbers);
    int order[ND_MAX_AXES];
    int first = selection->place;
    int end = first + order_axes(selection, layout.shape.ndim, order);
    layout = layout_permute(&layout, order);
    const NDShape *shape = &layout.shape;
    if (numbers == NULL || !shape_splice(shape, first, end, &points, &selection->result)) {
        return false;
    }
    selection->result = selection->result.ndim > 0 ? selection->result : ND_SHAPE(1);
    selection->view = view_through(data, &layout);
    selection->rows = ND_SHAPE(shape_product(shape, 0, first), shape_product(shape, first, end),
                               shape_product(shape, end, shape->ndim));
    selection->positions = reshape_exactly(numbers, &ND_SHAPE(1, shape_size(&points), 1));
    return call_status() == ND_OK;
}

Array *gather_by_key(Array *data, const NDIndex *key) {
    Selection selection;
    if (!select_in(&selection, data, key)) {
        return NULL;
    }
    return reshape_exactly(
        gather(reshape_exactly(selection.view, &selection.rows), selection.positions),
        &selection.result);
}

/* One value under a mask of every axis needs no positions, and so no wait. */
static bool is_masked_fill(Array *target, const NDIndex *key, Array *value) {
    return key_length(key) == 1 && is_mask(key) && size_of(value) == 1 &&
           nd_shape_equal(shape_of(array_of(key)), shape_of(target));
}

static Array *values_for(const Selection *selection, Array *value) {
    NDShape shape = layout_of(value).shape;
    NDShape trimmed = shape_without_surplus_axes(&shape, selection->result.ndim);
    if (!shape_broadcasts_to(&trimmed, &selection->result)) {
        return REFUSE(ND_ERROR_SHAPE,
                      "cannot assign a value of shape %s to a selection of shape %s",
                      SHAPE_TEXT(&shape), SHAPE_TEXT(&selection->result));
    }
    if (shape_size(&shape) == 1) {
        return reshape_exactly(value, &ND_SHAPE_0D);
    }
    NDShape rows =
        ND_SHAPE(selection->rows.dims[0], size_of(selection->positions), selection->rows.dims[2]);
    value = reshape_exactly(value, &trimmed);
    return reshape_exactly(shape_equal(&trimmed, &selection->result)
                               ? value
                               : broadcast_exactly(value, &selection->result),
                           &rows);
}

bool scatter_by_key(Array *target, const NDIndex *key, Array *value, bool adds) {
    if (is_masked_fill(target, key, value)) {
        value = reshape_exactly(value, &ND_SHAPE_0D);
        return op_assign(target,
                         choose(array_of(key), adds ? op_add(target, value) : value, target));
    }
    Selection selection;
    if (!select_in(&selection, target, key)) {
        return false;
    }
    Array *values = values_for(&selection, value);
    Layout layout = layout_of(selection.view);
    Layout as_rows;
    bool is_view = layout_reshape(&layout, &selection.rows, &as_rows);
    Array *rows = reshape_exactly(selection.view, &selection.rows);
    rows = scatter(rows, selection.positions, values, adds, rows);
    return rows != NULL &&
           (is_view || op_assign(selection.view, reshape_exactly(rows, &layout.shape)));
}
