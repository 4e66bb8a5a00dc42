/* Scaling and cropping a picture as timm does. Each axis is one matrix product, and the rounding is
 * Pillow's, so that the network sees the very pixels that it sees in Python. */
#include "resnet.h"

#include "../common/system.h"
#include <math.h>
#include <stdlib.h>

static const double weight_steps = 1 << 22;

/* Keys' cubic, with a = -1/2. */
static double cubic(double distance) {
    double x = fabs(distance);
    if (x < 1) {
        return (1.5 * x - 2.5) * x * x + 1;
    }
    return x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
}

/* (side, from): the middle `side` of `to` pixels, each as a blend of the `from` that there are. */
static NDArray *blending(int64_t from, int64_t to, int64_t side) {
    double scale = (double)from / (double)to;
    double first = nearbyint((double)(to - side) / 2);
    double *weights = demo_allocate((size_t)(side * from), sizeof *weights);
    for (int64_t row = 0; row < side; row++) {
        double centre = (first + (double)row + 0.5) * scale;
        for (int64_t column = 0; column < from; column++) {
            weights[row * from + column] = cubic(((double)column + 0.5 - centre) / fmax(scale, 1));
        }
    }
    NDArray *blend = nd_wrap_host(weights, (size_t)(side * from) * sizeof *weights,
                                  ND_SHAPE(side, from), .dtype = ND_FLOAT64, .release = free);
    blend = nd_divide(blend, nd_sum(blend, .axis = 1, .keepdims = true));
    return nd_divide(nd_round(nd_multiply(blend, nd_scalar(weight_steps))),
                     nd_scalar(weight_steps));
}

static NDArray *as_bytes(NDArray *x) {
    return nd_round(nd_clip(x, 0, UINT8_MAX));
}

NDArray *resnet_input(const ResNet *model, NDArray *pixels) {
    ND_SCOPE;
    int64_t height = nd_shape(pixels).dims[0];
    int64_t width = nd_shape(pixels).dims[1];
    int64_t shorter = height < width ? height : width;
    int64_t scaled = (int64_t)(model->side / model->crop_share);
    NDArray *across = blending(width, width * scaled / shorter, model->side);
    NDArray *down = blending(height, height * scaled / shorter, model->side);

    NDArray *input = nd_empty(ND_SHAPE(1, 3, model->side, model->side));
    for (int channel = 0; channel < 3; channel++) {
        ND_SCOPE;
        NDArray *x = nd_cast(nd_index(pixels, ND_ELLIPSIS, ND_AT(channel)), ND_FLOAT64);
        x = as_bytes(nd_dot(down, as_bytes(nd_dot(x, across, .transpose_b = true))));
        x = nd_subtract(nd_divide(x, nd_scalar(UINT8_MAX)), nd_scalar(model->mean[channel]));
        x = nd_cast(nd_divide(x, nd_scalar(model->deviation[channel])), ND_FLOAT32);
        nd_assign(nd_index(input, ND_AT(0), ND_AT(channel)), x);
    }
    return nd_escape(input);
}
