/* ONNX has no strides. A view is spelled as a reshape, a slice, a transpose and a broadcast, or
 * where those cannot give it, by the position of each element. */
#include "models/export/emit.h"

#include <stdlib.h>

/* The axes along which a view moves, from the longest stride to the shortest. Each is a slice of
 * one axis of the whole, once that has the shape `grid`. */
typedef struct Slicing {
    NDShape grid;
    NDShape sliced;
    int axes[ND_MAX_AXES];
    int64_t starts[ND_MAX_AXES];
    int64_t steps[ND_MAX_AXES];
} Slicing;

static bool moves_along(const Layout *layout, int axis) {
    return layout->shape.dims[axis] > 1 && layout->strides[axis] != 0;
}

static void order_axes(const Layout *layout, Slicing *slicing) {
    for (int axis = 0; axis < layout->shape.ndim; axis++) {
        if (!moves_along(layout, axis)) {
            continue;
        }
        int place = slicing->grid.ndim++;
        for (; place > 0 &&
               llabs(layout->strides[slicing->axes[place - 1]]) < llabs(layout->strides[axis]);
             place--) {
            slicing->axes[place] = slicing->axes[place - 1];
        }
        slicing->axes[place] = axis;
    }
}

static bool find_slicing(const Layout *layout, int64_t size, Slicing *slicing) {
    order_axes(layout, slicing);
    int count = slicing->grid.ndim;
    slicing->sliced.ndim = count;
    for (int place = 0; place < count; place++) {
        int64_t stride = layout->strides[slicing->axes[place]];
        int64_t extent = layout->shape.dims[slicing->axes[place]];
        int64_t unit = place + 1 < count ? common_divisor(size, llabs(stride)) : 1;
        slicing->grid.dims[place] = size / unit;
        slicing->sliced.dims[place] = extent;
        slicing->starts[place] = layout->offset % size / unit;
        slicing->steps[place] = stride / unit;
        int64_t last = slicing->starts[place] + (extent - 1) * slicing->steps[place];
        if (last < 0 || last >= size / unit) {
            return false;
        }
        size = unit;
    }
    return count > 0;
}

typedef struct Cuts {
    size_t count;
    int64_t starts[ND_MAX_AXES];
    int64_t ends[ND_MAX_AXES];
    int64_t axes[ND_MAX_AXES];
    int64_t steps[ND_MAX_AXES];
} Cuts;

static void add_cut(Cuts *cuts, int axis, int64_t start, int64_t end, int64_t step) {
    cuts->starts[cuts->count] = start;
    cuts->ends[cuts->count] = end;
    cuts->axes[cuts->count] = axis;
    cuts->steps[cuts->count++] = step;
}

static Value *emit_cuts(Model *model, Value *value, const Cuts *cuts, const NDShape *shape) {
    if (cuts->count == 0) {
        return value;
    }
    const int64_t *lists[] = {cuts->starts, cuts->ends, cuts->axes, cuts->steps};
    Value *inputs[5] = {value};
    for (int list = 0; list < 4; list++) {
        inputs[1 + list] = emit_integers(model, (NDIntegers){cuts->count, lists[list]});
    }
    return shaped(emit_like_first(model, "Slice", (ValueList){5, inputs}), shape);
}

/* It cuts forwards, and then reverses. A backward cut that is empty at some batch size would start
 * at -1 there, which ONNX takes for the last element. */
static Value *emit_slice(Model *model, Value *grid, const Slicing *slicing) {
    Cuts forwards = {0};
    Cuts reversals = {0};
    for (int place = 0; place < slicing->grid.ndim; place++) {
        int64_t step = slicing->steps[place];
        int64_t first = slicing->starts[place];
        int64_t last = first + (slicing->sliced.dims[place] - 1) * step;
        if (slicing->sliced.dims[place] != slicing->grid.dims[place]) {
            add_cut(&forwards, place, step > 0 ? first : last, (step > 0 ? last : first) + 1,
                    llabs(step));
        }
        if (step < 0) {
            add_cut(&reversals, place, -1, INT64_MIN, -1);
        }
    }
    Value *cut = emit_cuts(model, grid, &forwards, &slicing->sliced);
    return emit_cuts(model, cut, &reversals, &slicing->sliced);
}

/* The view's shape, with 1 along the axes that only repeat. */
static NDShape distinct_shape(const Layout *layout) {
    NDShape shape = layout->shape;
    for (int axis = 0; axis < shape.ndim; axis++) {
        shape.dims[axis] = moves_along(layout, axis) ? shape.dims[axis] : 1;
    }
    return shape;
}

static Value *emit_positions(Model *model, const Layout *layout) {
    Value *positions = emit_scalar(model, layout->offset, ND_INT64);
    NDShape shape = distinct_shape(layout);
    for (int axis = shape.ndim - 1; axis >= 0; axis--) {
        if (moves_along(layout, axis)) {
            NDShape column = {shape.ndim - axis, {shape.dims[axis], 1, 1, 1, 1, 1, 1, 1}};
            Value *line = emit_range(model, 0, shape.dims[axis], layout->strides[axis]);
            positions = EMIT(model, "Add", positions, emit_reshape(model, line, &column));
        }
    }
    return emit_reshape(model, positions, &shape);
}

static Value *flattened(Model *model, Value *value) {
    return emit_reshape(model, value, &ND_SHAPE(shape_size(&value->shape)));
}

static Value *in_the_views_order(Model *model, Value *sliced, const Slicing *slicing) {
    int order[ND_MAX_AXES] = {0};
    for (int place = 0; place < slicing->grid.ndim; place++) {
        int earlier = 0;
        for (int other = 0; other < slicing->grid.ndim; other++) {
            earlier += slicing->axes[other] < slicing->axes[place];
        }
        order[earlier] = place;
    }
    return emit_transpose(model, sliced, order);
}

Value *emit_view(Model *model, Value *whole, const Layout *layout) {
    int64_t size = shape_size(&layout->shape);
    if (whole == NULL || size == 0 ||
        (layout_is_dense(layout) && size == shape_size(&whole->shape))) {
        return emit_reshape(model, whole, &layout->shape);
    }
    Slicing slicing = {{0}};
    Value *view = NULL;
    if (find_slicing(layout, shape_size(&whole->shape), &slicing)) {
        view = emit_slice(model, emit_reshape(model, whole, &slicing.grid), &slicing);
        view = in_the_views_order(model, view, &slicing);
    } else {
        Value *flat = flattened(model, whole);
        view = EMIT(model, "Gather", flat, emit_positions(model, layout));
    }
    NDShape distinct = distinct_shape(layout);
    return emit_expand(model, emit_reshape(model, view, &distinct), &layout->shape);
}

Value *emit_update(Model *model, Value *whole, const Layout *layout, Value *part) {
    if (whole == NULL || part == NULL) {
        return NULL;
    }
    Value *flat = flattened(model, whole);
    Value *positions = emit_reshape(model, emit_positions(model, layout),
                                    &ND_SHAPE(shape_size(&layout->shape), 1));
    Value *updated = EMIT(model, "ScatterND", flat, positions, flattened(model, part));
    return emit_reshape(model, updated, &whole->shape);
}
