/* Fourier transforms. The last axis of a signal has its real part, and any imaginary one. */
#include "models/rules/rules.h"

/* Along the axis before the last. */
static NDArray *transformed(NDArray *x, int64_t length, bool is_inverse, bool is_one_sided) {
    int last = rank_of(x) - 1;
    if (!check_rank("the signal", x, 2, ND_MAX_AXES)) {
        return NULL;
    }
    if (is_one_sided && !is_inverse) {
        return nd_rfft(without_axis(x, last), .n = length);
    }
    x = padded(x, last, 0, nd_shape(x).dims[last] == 1, 0);
    if (is_one_sided) {
        return with_axis(nd_irfft(x, .n = length), last);
    }
    return is_inverse ? nd_ifft(x, .n = length) : nd_fft(x, .n = length);
}

static NDArray *fourier_transform(NodeCall *self) {
    const Node *node = self->node;
    NDArray *x = input_at(self, 0);
    int64_t usual = node->opset < 20 ? attribute_integer(node, "axis", 1) : -2;
    int axis = axis_within(input_integer(self, 2, usual), rank_of(x));
    int place = rank_of(x) - 2;
    NDArray *y = transformed(moved_axis(x, axis, place), input_integer(self, 1, ND_NONE),
                             attribute_integer(node, "inverse", 0) != 0,
                             attribute_integer(node, "onesided", 0) != 0);
    return moved_axis(y, place, axis);
}

static NDArray *short_time_transform(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    x = rank_of(x) == 2 ? with_axis(x, 2) : x;
    int64_t samples = nd_shape(x).dims[1];
    int64_t step = input_integer(self, 1, 1);
    int64_t length =
        input_integer(self, 3, has_input(self, 2) ? nd_size(input_at(self, 2)) : samples);
    if (step < 1 || length < 1 || length > samples) {
        return REFUSE(ND_ERROR_SHAPE, "the frames do not fit the signal");
    }
    NDArray *starts = nd_multiply(counting(0, (samples - length) / step + 1, x), nd_scalar(step));
    NDArray *frames = taken(x, nd_add(with_axis(starts, 1), counting(0, length, x)), 1);
    frames = has_input(self, 2) ? nd_multiply(frames, with_axis(input_at(self, 2), 1)) : frames;
    return transformed(frames, ND_NONE, false, attribute_integer(self->node, "onesided", 1) != 0);
}

const Rule signal_rules[] = {
    {"DFT", fourier_transform, 1, 3, "axis inverse onesided", INPUT(1) | INPUT(2)},
    {"STFT", short_time_transform, 2, 4, "onesided", INPUT(1) | INPUT(3)},
    {0},
};
