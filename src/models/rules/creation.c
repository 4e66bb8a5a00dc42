/* Operators that make arrays from shapes and numbers. */
#include "models/rules/rules.h"

static NDArray *integer_array(const int64_t *values, NDShape shape) {
    return nd_from_host(values, (size_t)shape_size(&shape) * sizeof *values, shape,
                        .dtype = ND_INT64);
}

static int64_t clamped_axis(int64_t axis, int ndim) {
    return max_int64(min_int64(axis < 0 ? axis + ndim : axis, ndim), 0);
}

static NDArray *shape_of_input(NodeCall *self) {
    NDShape shape = nd_shape(input_at(self, 0));
    int64_t start = clamped_axis(attribute_integer(self->node, "start", 0), shape.ndim);
    int64_t end = clamped_axis(attribute_integer(self->node, "end", shape.ndim), shape.ndim);
    return integer_array(shape.dims + start, ND_SHAPE(max_int64(end - start, 0)));
}

static NDArray *size_of_input(NodeCall *self) {
    return integer_array(&(int64_t){nd_size(input_at(self, 0))}, ND_SHAPE_0D);
}

static NDArray *constant_of_shape(NodeCall *self) {
    NDShape shape = shape_from(input_integers(self, 0));
    const Attribute *attribute = attribute_find(self->node, "value");
    if (attribute == NULL || attribute->tensor == NULL) {
        return nd_zeros(shape);
    }
    Value fill = {.on_host = attribute->tensor, .dtype = array_dtype(attribute->tensor)};
    Number number = 0;
    return value_is_number(&fill, &number) ? nd_full(shape, number, .dtype = fill.dtype)
                                           : REFUSE(ND_ERROR_SHAPE, "the value must be one number");
}

static NDArray *range(NodeCall *self) {
    return nd_arange(input_number(self, 0, 0), input_number(self, 1, 0),
                     .step = (double)input_number(self, 2, 1),
                     .dtype = nd_dtype(input_at(self, 0)));
}

static NDArray *eye_like(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    NDShape shape = nd_shape(x);
    NDDType dtype = attribute_dtype(self->node, "dtype", nd_dtype(x));
    if (!check_rank("the input", x, 2, 2) || shape_size(&shape) == 0) {
        return nd_zeros(shape, .dtype = dtype);
    }
    return nd_eye(shape.dims[0], .columns = shape.dims[1], .dtype = dtype,
                  .k = attribute_integer(self->node, "k", 0));
}

static NDArray *random_numbers(NodeCall *self) {
    const Node *node = self->node;
    bool is_like = has_input(self, 0);
    NDShape shape =
        is_like ? nd_shape(input_at(self, 0)) : shape_from(attribute_integers(node, "shape"));
    NDDType dtype =
        attribute_dtype(node, "dtype", is_like ? nd_dtype(input_at(self, 0)) : ND_FLOAT32);
    if (node->rule->variant != 0) {
        return nd_random_normal(attribute_number(node, "mean", 0),
                                attribute_number(node, "scale", 1), shape, .dtype = dtype);
    }
    return nd_random_uniform(attribute_number(node, "low", 0), attribute_number(node, "high", 1),
                             shape, .dtype = dtype);
}

static NDArray *bernoulli(NodeCall *self) {
    NDArray *p = input_at(self, 0);
    return nd_cast(nd_lesser(nd_random_uniform_like(widened(p), 0, 1), widened(p)),
                   attribute_dtype(self->node, "dtype", nd_dtype(p)));
}

#define RANDOM(type, inputs, attributes, is_normal)                                                \
    {                                                                                              \
        type, random_numbers, inputs, inputs, "dtype:dtype seed " attributes,                      \
            .shape_inputs = INPUT(0), .is_impure = true, .variant = (is_normal)                    \
    }

const Rule creation_rules[] = {
    {"Shape", shape_of_input, 1, 1, "start end", .shape_inputs = INPUT(0)},
    {"Size", size_of_input, 1, 1, "", .shape_inputs = INPUT(0)},
    {"ConstantOfShape", constant_of_shape, 1, 1, "value", INPUT(0)},
    {"Range", range, 3, 3, "stash_type", ~0U, INPUT(0)},
    {"EyeLike", eye_like, 1, 1, "dtype:dtype k", .shape_inputs = INPUT(0)},
    RANDOM("RandomUniform", 0, "low high shape", false),
    RANDOM("RandomUniformLike", 1, "low high", false),
    RANDOM("RandomNormal", 0, "mean scale shape", true),
    RANDOM("RandomNormalLike", 1, "mean scale", true),
    {"Bernoulli", bernoulli, 1, 1, "dtype:dtype seed", .is_impure = true},
    {0},
};
