/* Adding ONNX nodes to a model that is being written. A failure gives NULL, which every function
 * here passes on.
 *
 * A new node's value has -1 axes. Whoever knows its shape says so, which lets a later step see that
 * it has nothing to do. */
#ifndef MODELS_EXPORT_EMIT_H
#define MODELS_EXPORT_EMIT_H

#include "models/core/model.h"

Value *emit_node(Model *model, const char *type, NDDType dtype, ValueList inputs);

/* The same, with the dtype of the first input. */
Value *emit_like_first(Model *model, const char *type, ValueList inputs);
#define EMIT(model, type, ...) emit_like_first(model, type, VALUES(__VA_ARGS__))

/* These give the value's node an attribute, and return the value. */
Value *with_integer(Model *model, Value *value, const char *name, int64_t integer);
Value *with_integers(Model *model, Value *value, const char *name, NDIntegers integers);
Value *with_number(Model *model, Value *value, const char *name, double number);

static inline NDIntegers extents_of(const NDShape *shape) {
    return (NDIntegers){(size_t)shape->ndim, shape->dims};
}

Value *shaped(Value *value, const NDShape *shape);

/* The elements must belong to the model. */
Value *emit_constant(Model *model, const void *elements, NDDType dtype, const NDShape *shape);
Value *emit_scalar(Model *model, Number number, NDDType dtype);
Value *emit_integers(Model *model, NDIntegers integers);

/* As int64. */
Value *emit_range(Model *model, int64_t start, int64_t count, int64_t step);

/* These three return the value itself if it is like that already. */
Value *emit_cast(Model *model, Value *value, NDDType dtype);
Value *emit_reshape(Model *model, Value *value, const NDShape *shape);
Value *emit_expand(Model *model, Value *value, const NDShape *shape);

/* The value's shape must be known. */
Value *emit_transpose(Model *model, Value *value, const int *order);

/* views.c: the whole is dense, and its shape is known. The second gives the whole, with those
 * elements replaced. */
Value *emit_view(Model *model, Value *whole, const Layout *layout);
Value *emit_update(Model *model, Value *whole, const Layout *layout, Value *part);

/* literals.c: the array's present elements. Repeats and ranges are spelled as such, so that their
 * extents can follow the batch size. */
Value *emit_literal(Model *model, Array *array);

/* formulas.c: NULL, with no fault, if the operator of that name has none. */
const char *formula_named(const char *name, NDDType dtype);

/* Its result has the dtype, or is bool. */
Value *emit_formula(Model *model, const char *formula, NDDType dtype, ValueList operands);

#endif
