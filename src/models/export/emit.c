/* Nodes, constants, and the changes of dtype and shape that most operators need. */
#include "models/export/emit.h"

#include "models/rules/rules.h"

Value *emit_node(Model *model, const char *type, NDDType dtype, ValueList inputs) {
    Node *node = call_status() == ND_OK ? node_allocate(model, type, inputs.count, 1) : NULL;
    Value *value = node != NULL ? value_create(model, "") : NULL;
    if (value == NULL) {
        return NULL;
    }
    for (size_t item = 0; item < inputs.count; item++) {
        node->inputs.items[item] = inputs.items[item];
        value->follows_inputs = value->follows_inputs || inputs.items[item]->follows_inputs;
    }
    value->dtype = dtype;
    node->outputs.items[0] = value;
    body_insert(&model->body, node, NULL);
    return value;
}

Value *emit_like_first(Model *model, const char *type, ValueList inputs) {
    return inputs.items[0] != NULL ? emit_node(model, type, inputs.items[0]->dtype, inputs) : NULL;
}

Value *with_integer(Model *model, Value *value, const char *name, int64_t integer) {
    return value != NULL && attribute_add_integer(model, value->maker, name, integer) ? value
                                                                                      : NULL;
}

Value *with_integers(Model *model, Value *value, const char *name, NDIntegers integers) {
    return value != NULL && attribute_add_integers(model, value->maker, name, integers) ? value
                                                                                        : NULL;
}

Value *with_number(Model *model, Value *value, const char *name, double number) {
    return value != NULL && attribute_add_number(model, value->maker, name, number) ? value : NULL;
}

Value *shaped(Value *value, const NDShape *shape) {
    if (value != NULL) {
        value->shape = *shape;
    }
    return value;
}

Value *emit_constant(Model *model, const void *elements, NDDType dtype, const NDShape *shape) {
    Value *value = elements != NULL ? value_create(model, "") : NULL;
    if (value != NULL) {
        value->elements = elements;
        value->dtype = dtype;
    }
    return shaped(value, shape);
}

Value *emit_scalar(Model *model, Number number, NDDType dtype) {
    void *element = model_allocate(model, 1, sizeof(Scalar));
    if (element != NULL) {
        element_write(dtype, element, 0, scalar_from_number(dtype, number));
    }
    return emit_constant(model, element, dtype, &ND_SHAPE_0D);
}

Value *emit_integers(Model *model, NDIntegers integers) {
    return emit_constant(model, model_copy(model, integers.values, integers.count, sizeof(int64_t)),
                         ND_INT64, &ND_SHAPE((int64_t)integers.count));
}

Value *emit_range(Model *model, int64_t start, int64_t count, int64_t step) {
    Value *first = emit_scalar(model, start, ND_INT64);
    Value *limit = emit_scalar(model, start + count * step, ND_INT64);
    return shaped(EMIT(model, "Range", first, limit, emit_scalar(model, step, ND_INT64)),
                  &ND_SHAPE(count));
}

/* The input of the value's node, if that is of the type. */
static Value *before(const Value *value, const char *type) {
    const Node *maker = value->maker;
    return maker != NULL && strcmp(maker->type, type) == 0 ? node_input(maker, 0) : NULL;
}

Value *emit_cast(Model *model, Value *value, NDDType dtype) {
    if (value == NULL || value->dtype == dtype) {
        return value;
    }
    NDShape shape = value->shape;
    Value *origin = before(value, "Cast");
    if (origin != NULL && origin->dtype == ND_BOOL) {
        return shaped(emit_cast(model, origin, dtype), &shape);
    }
    Value *cast = emit_node(model, "Cast", dtype, VALUES(value));
    return shaped(with_integer(model, cast, "to", dtype_to_onnx(dtype)), &shape);
}

/* An extent of 0 would mean something else to Reshape. */
static Value *emit_empty(Model *model, NDDType dtype, const NDShape *shape) {
    return emit_constant(model, "", dtype, shape);
}

Value *emit_reshape(Model *model, Value *value, const NDShape *shape) {
    if (value == NULL || shape_size(shape) == 0) {
        return value != NULL ? emit_empty(model, value->dtype, shape) : NULL;
    }
    Value *origin = before(value, "Reshape");
    value = origin != NULL && !shape_equal(&value->shape, shape) ? origin : value;
    if (shape_equal(&value->shape, shape)) {
        return value;
    }
    return shaped(EMIT(model, "Reshape", value, emit_integers(model, extents_of(shape))), shape);
}

/* ONNX Runtime cannot expand bfloat16. */
Value *emit_expand(Model *model, Value *value, const NDShape *shape) {
    if (value == NULL || shape_equal(&value->shape, shape)) {
        return value;
    }
    NDDType dtype = value->dtype;
    value = dtype == ND_BFLOAT16 ? emit_cast(model, value, ND_FLOAT32) : value;
    value = EMIT(model, "Expand", value, emit_integers(model, extents_of(shape)));
    return emit_cast(model, shaped(value, shape), dtype);
}

Value *emit_transpose(Model *model, Value *value, const int *order) {
    if (value == NULL) {
        return NULL;
    }
    NDShape shape = value->shape;
    NDShape permutation = {shape.ndim};
    bool moves = false;
    for (int axis = 0; axis < shape.ndim; axis++) {
        shape.dims[axis] = value->shape.dims[order[axis]];
        permutation.dims[axis] = order[axis];
        moves = moves || order[axis] != axis;
    }
    if (!moves) {
        return value;
    }
    Value *moved = EMIT(model, "Transpose", value);
    return shaped(with_integers(model, moved, "perm", extents_of(&permutation)), &shape);
}
