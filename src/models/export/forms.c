/* Finding a call's form, and the forms of the operators that move elements or work on each. */
#include "models/export/forms.h"

#include "ops/index/index.h"
#include "ops/shape/shape.h"

/* A scalar beside a 16-bit array may be beyond that range, so those compute in float32. */
static Value *elementwise(const Traced *self) {
    NDDType dtype = working_dtype(dtype_widened(self->dtype));
    Value *operands[MOST_ARGUMENTS];
    for (int item = 0; item < self->call->input_count; item++) {
        Value *input = self->inputs[item];
        operands[item] =
            input_is_value(self->call, item) ? emit_cast(self->model, input, dtype) : input;
    }
    return emit_formula(self->model, formula_named(self->call->op->info.name, dtype), dtype,
                        (ValueList){(size_t)self->call->input_count, operands});
}

static Value *copy(const Traced *self) {
    NDShape shape = shape_without_surplus_axes(shape_at(self, 0), self->shape.ndim);
    Value *value = emit_cast(self->model, self->inputs[0], self->dtype);
    return emit_expand(self->model, emit_reshape(self->model, value, &shape), &self->shape);
}

static int positive_axis(int axis, int ndim) {
    return axis < 0 ? axis + ndim : axis;
}

static Value *transpose(const Traced *self) {
    const NDAxes *axes = &((const NDTransposeOptions *)self->call->parameters)->axes;
    int ndim = self->shape.ndim;
    int order[ND_MAX_AXES] = {0};
    for (int axis = 0; axis < ndim; axis++) {
        order[axis] = axes->count > 0 ? positive_axis(axes->axes[axis], ndim) : ndim - 1 - axis;
    }
    return emit_transpose(self->model, self->inputs[0], order);
}

static Value *concat(const Traced *self) {
    ValueList parts = {(size_t)self->call->input_count, self->inputs};
    for (size_t item = 0; item < parts.count; item++) {
        parts.items[item] = emit_cast(self->model, parts.items[item], self->dtype);
    }
    return with_integer(self->model, emit_like_first(self->model, "Concat", parts), "axis",
                        ((const AxisParameters *)self->call->parameters)->axis);
}

/* Runtimes make their own check of an index. */
static Value *emit_resolved(Model *model, Value *indices, IndexMode mode, int64_t extent) {
    static const char *const formulas[] = {
        [INDEX_CLIP] = "Max(Min(a,Sub(b,1)),0)",
        [INDEX_WRAP] = "Mod(a,b)",
        [INDEX_RAISE] = "a",
        [INDEX_PYTHON] = "Where(Less(a,0),Add(a,b),a)",
        [INDEX_UNBOUNDED] = "a",
    };
    Value *integers = emit_cast(model, indices, ND_INT64);
    return emit_formula(model, formulas[mode], ND_INT64,
                        VALUES(integers, emit_scalar(model, extent, ND_INT64)));
}

static Value *resolve(const Traced *self) {
    const ResolveKernel *settings = self->call->parameters;
    return emit_resolved(self->model, self->inputs[0], settings->mode, settings->extent);
}

static Value *emit_gather(Model *model, const char *type, Value *data, Value *positions, int axis) {
    return with_integer(model, EMIT(model, type, data, positions), "axis", axis);
}

/* Gather counts a negative index from the end by itself. */
static Value *take(const Traced *self) {
    const NDTakeOptions *options = self->call->parameters;
    int axis = positive_axis(options->axis, shape_at(self, 0)->ndim);
    IndexMode mode = options->mode == ND_MODE_CLIP   ? INDEX_CLIP
                     : options->mode == ND_MODE_WRAP ? INDEX_WRAP
                                                     : INDEX_RAISE;
    Value *positions =
        emit_resolved(self->model, self->inputs[1], mode, shape_at(self, 0)->dims[axis]);
    Value *slices = emit_gather(self->model, "Gather", self->inputs[0], positions, axis);
    bool is_one_element = shape_at(self, 0)->ndim + shape_at(self, 1)->ndim == 1;
    return is_one_element ? shaped(slices, &ND_SHAPE_0D) : slices;
}

static Value *gather_rows(const Traced *self) {
    Model *model = self->model;
    const NDShape *chooser = shape_at(self, 1);
    if (shape_size(chooser) == chooser->dims[1]) {
        Value *list = emit_reshape(model, self->inputs[1], &ND_SHAPE(chooser->dims[1]));
        return emit_gather(model, "Gather", self->inputs[0], list, 1);
    }
    return emit_gather(model, "GatherElements", self->inputs[0],
                       emit_expand(model, self->inputs[1], &self->shape), 1);
}

static Value *scatter_rows(const Traced *self) {
    Model *model = self->model;
    NDShape shape = self->shape;
    shape.dims[1] = shape_at(self, 1)->dims[1];
    NDDType dtype = working_dtype(dtype_widened(self->dtype));
    Value *base = emit_cast(model, self->inputs[0], dtype);
    Value *positions = emit_expand(model, self->inputs[1], &shape);
    Value *values = emit_expand(model, emit_cast(model, self->inputs[2], dtype), &shape);
    Value *result =
        with_integer(model, EMIT(model, "ScatterElements", base, positions, values), "axis", 1);
    bool adds = *(const bool *)self->call->parameters;
    return result != NULL && (!adds || attribute_add_text(model, result->maker, "reduction", "add"))
               ? result
               : NULL;
}

/* TopK keeps equal keys in order, as our sort does. Its second output has the positions. */
static Value *sort_rows(const Traced *self) {
    Model *model = self->model;
    Value *keys =
        emit_cast(model, self->inputs[0], working_dtype(array_dtype(self->call->inputs[0])));
    Value *count = emit_integers(model, (NDIntegers){1, &self->shape.dims[1]});
    Value *order =
        with_integer(model, emit_node(model, "TopK", ND_INT64, VALUES(keys, count)), "axis", 1);
    order =
        with_integer(model, order, "largest", ((const Sorting *)self->call->parameters)->descends);
    Value *sorted = order != NULL ? value_create(model, "") : NULL;
    if (sorted == NULL || !value_list_create(model, &order->maker->outputs, 2)) {
        return NULL;
    }
    sorted->maker = order->maker;
    order->maker->outputs.items[0] = sorted;
    order->maker->outputs.items[1] = order;
    return order;
}

const Form basic_forms[] = {
    {"identity", false, copy},         {"cast", false, copy},
    {"autocast", false, copy},         {"assign", false, copy},
    {"copyto", false, copy},           {"broadcast_to", false, copy},
    {"stop_gradient", false, copy},    {"depend_on", false, copy},
    {"with_gradient_of", false, copy}, {"output", false, copy},
    {"transpose", false, transpose},   {"concat", false, concat},
    {"resolve", false, resolve},       {"take", true, take},
    {"gather", false, gather_rows},    {"scatter", false, scatter_rows},
    {"argsort", false, sort_rows},     {0},
};

const Form *form_of(const Call *call) {
    static const Form by_formula = {"", false, elementwise};
    const Form *const lists[] = {basic_forms, reduction_forms, layer_forms, NULL};
    const char *name = call->op->info.name;
    bool is_composite = call->op->primitive == NULL;
    for (size_t list = 0; lists[list] != NULL; list++) {
        for (const Form *form = lists[list]; form->name != NULL; form++) {
            if (form->is_of_composite == is_composite && strcmp(form->name, name) == 0) {
                return form->suits == NULL || form->suits(call) ? form : NULL;
            }
        }
    }
    return !is_composite && formula_named(name, ND_FLOAT32) != NULL ? &by_formula : NULL;
}
