/* Models that were quantised to 8-bit integers. They run in floats, which gives the same numbers
 * and saves no time. */
#include "models/rules/windows.h"

/* A scale or a zero point is one number, or one for each index of an axis, or for each block. */
static NDArray *spread_over(NodeCall *self, size_t position, NDArray *x) {
    NDArray *setting = input_at(self, position);
    if (nd_size(setting) == 1) {
        return reshaped(setting, ND_SHAPE_0D);
    }
    int axis = axis_attribute(self, x, 1);
    int64_t block = attribute_integer(self->node, "block_size", 0);
    return block > 0
               ? sliced(nd_repeat(setting, block, .axis = axis), axis, 0, nd_shape(x).dims[axis], 1)
               : lined_up(setting, axis, rank_of(x));
}

static NDArray *saturated(NDArray *x, NDDType dtype) {
    return dtype_check(dtype)
               ? nd_cast(nd_clip(x, lowest_of(dtype), dtype_exact_limit(dtype)), dtype)
               : NULL;
}

static NDArray *quantise(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    NDArray *scale = spread_over(self, 1, x);
    NDDType precision = attribute_dtype(self->node, "precision", nd_dtype(scale));
    NDArray *steps =
        widened(rounded_to_even(nd_divide(converted(x, precision), converted(scale, precision))));
    if (!has_input(self, 2)) {
        return saturated(steps, attribute_dtype(self->node, "output_dtype", ND_UINT8));
    }
    NDArray *zero = spread_over(self, 2, x);
    return saturated(nd_add(steps, nd_cast(zero, nd_dtype(steps))), nd_dtype(zero));
}

static NDArray *dequantise(NodeCall *self) {
    NDArray *x = converted(input_at(self, 0), ND_INT32);
    NDArray *scale = spread_over(self, 1, x);
    x = has_input(self, 2) ? nd_subtract(x, converted(spread_over(self, 2, x), ND_INT32)) : x;
    return converted(nd_multiply(nd_cast(x, ND_FLOAT32), widened(scale)),
                     attribute_dtype(self->node, "output_dtype", nd_dtype(scale)));
}

static NDArray *quantise_to_range(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    NDArray *least = reshaped(nd_minimum(nd_min(x), nd_scalar(0)), ND_SHAPE_0D);
    NDArray *range = nd_subtract(reshaped(nd_relu(nd_max(x)), ND_SHAPE_0D), least);
    NDArray *scale = selected(range, nd_divide(range, nd_scalar(UINT8_MAX)), nd_scalar(1));
    NDArray *zero = rounded_to_even(nd_divide(nd_negative(least), scale));
    give_output(self, 1, scale);
    give_output(self, 2, saturated(zero, ND_UINT8));
    return saturated(nd_add(rounded_to_even(nd_divide(x, scale)), zero), ND_UINT8);
}

/* Sums of such products are exact in float64. A zero point with several numbers lies on an axis. */
static NDArray *centred(NodeCall *self, size_t position, int axis) {
    NDArray *x = nd_cast(input_at(self, position), ND_FLOAT64);
    if (!has_input(self, position + 2)) {
        return x;
    }
    NDArray *zero = nd_cast(input_at(self, position + 2), ND_FLOAT64);
    bool is_line = rank_of(zero) == 1 && rank_of(x) > 1;
    return nd_subtract(x,
                       is_line ? lined_up(zero, axis_within(axis, rank_of(x)), rank_of(x)) : zero);
}

static NDArray *integer_matmul(NodeCall *self) {
    return nd_cast(nd_matmul(centred(self, 0, -2), centred(self, 1, -1)), ND_INT32);
}

static NDArray *integer_convolution(NodeCall *self) {
    return nd_cast(
        windows_convolve(self->node, centred(self, 0, 0), centred(self, 1, 0), ND_ABSENT),
        ND_INT32);
}

const Rule quantisation_rules[] = {
    {"QuantizeLinear", quantise, 2, 3,
     "axis block_size output_dtype:dtype precision:dtype saturate"},
    {"DequantizeLinear", dequantise, 2, 3, "axis block_size output_dtype:dtype"},
    {"DynamicQuantizeLinear", quantise_to_range, 1, 1, "", .more_outputs = 2},
    {"MatMulInteger", integer_matmul, 2, 4, ""},
    {"ConvInteger", integer_convolution, 2, 4, WINDOW_ATTRIBUTES "group"},
    {0},
};
