/* The forms of reductions, running sums and the softmax. */
#include "models/export/forms.h"

#include "ops/math/reduce.h"
#include "ops/shape/shape.h"

static bool is_named(const Traced *self, const char *name) {
    return strcmp(self->call->op->info.name, name) == 0;
}

/* The shapes of a reduction's axes, and of its result with and without them. */
typedef struct Reduced {
    NDShape axes;
    NDShape kept;
    NDShape dropped;
    int64_t length;
} Reduced;

static Reduced reduced_by(const Traced *self) {
    const NDShape *shape = shape_at(self, 0);
    AxisSet set = reduced_axes(self->call);
    Reduced reduced = {.kept = *shape, .length = 1};
    for (int axis = 0; axis < shape->ndim; axis++) {
        if (axis_set_has(set, axis)) {
            shape_append(&reduced.axes, axis);
            reduced.kept.dims[axis] = 1;
            reduced.length *= shape->dims[axis];
        } else {
            shape_append(&reduced.dropped, shape->dims[axis]);
        }
    }
    return reduced;
}

/* To ONNX an empty list means every axis, so there one of extent 1 is made up. */
static Value *emit_reduction(const Traced *self, const char *type, Value *x) {
    Model *model = self->model;
    Reduced reduced = reduced_by(self);
    bool keeps = reduced.kept.ndim == self->shape.ndim;
    if (reduced.axes.ndim == 0) {
        NDShape column = ND_SHAPE(shape_size(&self->shape), 1);
        x = emit_reshape(model, x, &column);
        reduced = (Reduced){ND_SHAPE(1), column};
        keeps = true;
    }
    NDIntegers axes = extents_of(&reduced.axes);
    Value *result = strcmp(type, "ReduceSum") == 0
                        ? EMIT(model, type, x, emit_integers(model, axes))
                        : with_integers(model, EMIT(model, type, x), "axes", axes);
    return shaped(with_integer(model, result, "keepdims", keeps),
                  keeps ? &reduced.kept : &reduced.dropped);
}

/* Totals of integers are int64, unless they are to be floats or means. */
static Value *terms_of(const Traced *self) {
    NDDType dtype = self->inputs[0]->dtype;
    if (!dtype_is_float(dtype)) {
        dtype = dtype_is_float(self->dtype) || is_named(self, "mean") ? ND_FLOAT64 : ND_INT64;
    }
    return emit_cast(self->model, self->inputs[0],
                     self->dtype == ND_FLOAT64 ? ND_FLOAT64 : dtype_widened(dtype));
}

static Value *reduce(const Traced *self) {
    static const char *const types[][2] = {{"sum", "ReduceSum"},
                                           {"mean", "ReduceMean"},
                                           {"prod", "ReduceProd"},
                                           {"max", "ReduceMax"},
                                           {"min", "ReduceMin"}};
    size_t item = 0;
    while (!is_named(self, types[item][0])) {
        item++;
    }
    return emit_reduction(self, types[item][1], terms_of(self));
}

static Value *norm(const Traced *self) {
    bool is_first = ((const NDNormOptions *)self->call->parameters)->ord == 1;
    return emit_reduction(self, is_first ? "ReduceL1" : "ReduceL2", terms_of(self));
}

static Value *mean_of_squares(const Traced *self) {
    Model *model = self->model;
    Value *x = terms_of(self);
    Value *squares = shaped(EMIT(model, "Mul", x, x), shape_at(self, 0));
    int ddof = ((const MeanSquare *)self->call->parameters)->ddof;
    Value *mean = emit_reduction(self, ddof == 0 ? "ReduceMean" : "ReduceSum", squares);
    mean = emit_reshape(model, mean, &self->shape);
    if (ddof != 0 && mean != NULL) {
        Value *freedom = emit_scalar(model, max_int64(reduced_by(self).length - ddof, 0), ND_INT64);
        mean = EMIT(model, "Div", mean, emit_cast(model, freedom, mean->dtype));
    }
    return is_named(self, "root_mean_square") ? EMIT(model, "Sqrt", mean) : mean;
}

static Value *position_of_extreme(const Traced *self) {
    Model *model = self->model;
    Reduced reduced = reduced_by(self);
    Value *x = emit_cast(model, self->inputs[0], working_dtype(self->inputs[0]->dtype));
    bool keeps = reduced.kept.ndim == self->shape.ndim;
    if (reduced.axes.ndim != 1) {
        x = emit_reshape(model, x, &ND_SHAPE(reduced.length));
        reduced = (Reduced){ND_SHAPE(0), ND_SHAPE(1)};
        keeps = true;
    }
    Value *position =
        emit_node(model, is_named(self, "argmax") ? "ArgMax" : "ArgMin", ND_INT64, VALUES(x));
    position = with_integer(model, position, "axis", reduced.axes.dims[0]);
    return shaped(with_integer(model, position, "keepdims", keeps),
                  keeps ? &reduced.kept : &reduced.dropped);
}

static Value *running_sum(const Traced *self) {
    Value *terms = terms_of(self);
    return EMIT(self->model, "CumSum", terms, emit_scalar(self->model, 1, ND_INT64));
}

static Value *softmax(const Traced *self) {
    Model *model = self->model;
    const NDSoftmaxOptions *options = self->call->parameters;
    Value *scores = operand_at(self, 0);
    if (options->temperature != 1) {
        scores = EMIT(model, "Div", scores,
                      emit_scalar(model, options->temperature, working_dtype(self->dtype)));
    }
    Value *result = EMIT(model, is_named(self, "softmax") ? "Softmax" : "LogSoftmax", scores);
    return with_integer(model, result, "axis", options->axis);
}

static Value *cross_entropy(const Traced *self) {
    Model *model = self->model;
    int axis = ((const AxisParameters *)self->call->parameters)->axis;
    NDShape column = *shape_at(self, 0);
    column.dims[axis < 0 ? axis + column.ndim : axis] = 1;
    Value *logarithms =
        with_integer(model, EMIT(model, "LogSoftmax", operand_at(self, 0)), "axis", axis);
    Value *labels = emit_reshape(model, emit_cast(model, self->inputs[1], ND_INT64), &column);
    Value *chosen =
        with_integer(model, EMIT(model, "GatherElements", logarithms, labels), "axis", axis);
    return shaped(EMIT(model, "Neg", chosen), &column);
}

const Form reduction_forms[] = {
    {"sum", false, reduce},
    {"mean", false, reduce},
    {"prod", false, reduce},
    {"max", false, reduce},
    {"min", false, reduce},
    {"norm", false, norm},
    {"mean_square", false, mean_of_squares},
    {"root_mean_square", false, mean_of_squares},
    {"argmax", false, position_of_extreme},
    {"argmin", false, position_of_extreme},
    {"cumsum", false, running_sum},
    {"softmax", false, softmax},
    {"log_softmax", false, softmax},
    {"cross_entropy", false, cross_entropy},
    {0},
};
