/* How each of ONNX's operators runs, and what those rules share. */
#ifndef MODELS_RULES_RULES_H
#define MODELS_RULES_RULES_H

#include "models/core/run.h"
#include <math.h>

#define ANY_NUMBER SIZE_MAX
#define INPUT(position) (1U << (position))

/* Each list ends with a zeroed rule. */
extern const Rule elementwise_rules[], activation_rules[], shape_rules[], creation_rules[],
    index_rules[], reduction_rules[], product_rules[], norm_rules[], window_rules[], resize_rules[],
    vision_rules[], attention_rules[], recurrent_rules[], loss_rules[], quantisation_rules[],
    signal_rules[], control_rules[];

/* table.c: NULL, with no fault, for an operator that we lack. */
const Rule *onnx_rule(const char *type);

/* NULL past the last. */
const Rule *onnx_rule_at(size_t position);

/* For nodes that the passes make. The first takes data, a matrix and a bias. The second takes
 * queries, transposed keys, values and maybe a bias, and has a scale and the softmax's axis. */
extern const Rule dense_rule;
extern const Rule fused_attention_rule;

/* types.c: ND_DTYPE_INVALID, with no fault, for an element type that we lack. */
NDDType dtype_from_onnx(int64_t type);
int32_t dtype_to_onnx(NDDType dtype);
const char *onnx_type_name(int64_t type);

/* The dtype that an attribute names. */
NDDType attribute_dtype(const Node *node, const char *name, NDDType fallback);

static inline bool attribute_is(const Node *node, const char *name, const char *text) {
    return strcmp(attribute_text(node, name, ""), text) == 0;
}

/* A list that was an attribute before it became an input. */
static inline NDIntegers listed(NodeCall *self, const char *name, size_t position) {
    return has_input(self, position) ? input_integers(self, position)
                                     : attribute_integers(self->node, name);
}

/* tensors.c. ONNX has arrays with no axes, and extents of 0 that are no special code. After a
 * failure, an axis is 0. */
int axis_within(int64_t axis, int ndim);
NDShape shape_from(NDIntegers extents);
NDAxes axes_from(NDIntegers axes, int ndim);
NDAxes listed_or_every_axis(NDIntegers axes, int ndim);

static inline int rank_of(NDArray *x) {
    return nd_shape(x).ndim;
}

static inline int axis_attribute(const NodeCall *self, NDArray *x, int64_t fallback) {
    return axis_within(attribute_integer(self->node, "axis", fallback), rank_of(x));
}

/* Fails unless the number of axes is within those bounds. */
bool check_rank(const char *name, NDArray *x, int fewest, int most);

/* Views, where the strides allow one. */
NDArray *reshaped(NDArray *x, NDShape shape);
NDArray *sliced(NDArray *x, int axis, int64_t start, int64_t stop, int64_t step);
NDArray *moved_axis(NDArray *x, int from, int to);
NDArray *with_axis(NDArray *x, int axis);
NDArray *without_axis(NDArray *x, int axis);

/* As a vector along one of so many axes. */
NDArray *lined_up(NDArray *x, int axis, int ndim);

/* As (the axes before this one, the rest). */
NDArray *as_matrix(NDArray *x, int axis);

NDArray *broadcast(NDArray *x, NDShape shape);
NDArray *converted(NDArray *x, NDDType dtype);
NDArray *widened(NDArray *x);
NDArray *counting(int64_t start, int64_t count, NDArray *beside);
NDArray *padded(NDArray *x, int axis, int64_t before, int64_t after, Number value);

/* nd_where and nd_take, without MXNet's rules for shapes. */
NDArray *selected(NDArray *condition, NDArray *x, NDArray *y);
NDArray *taken(NDArray *x, NDArray *indices, int axis);

/* To the nearest whole number, and halves to the even one. */
NDArray *rounded_to_even(NDArray *x);

static inline NDArray *scaled(NDArray *x, double factor) {
    return factor == 1 ? x : nd_multiply(x, nd_scalar(factor));
}

static inline NDArray *shifted(NDArray *x, double amount) {
    return nd_add(x, nd_scalar(amount));
}

/* The least value of the dtype. */
Number lowest_of(NDDType dtype);

#endif
