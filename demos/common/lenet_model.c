/* LeNet, with ReLU and max pooling. */
#include "demo.h"

static const double gain = 2.45; /* the root of 6, which gives He's initial values */

NDArray *lenet_scores(NDDict *model, NDArray *images) {
    NDArray *x = nd_convolution_layer(model, "convolution1", images, 6, ND_SHAPE(5),
                                      .pad = ND_SHAPE(2), .gain = gain);
    x = nd_max_pool(nd_relu(x), ND_SHAPE(2));
    x = nd_convolution_layer(model, "convolution2", x, 16, ND_SHAPE(5), .gain = gain);
    x = nd_max_pool(nd_relu(x), ND_SHAPE(2));
    x = nd_relu(nd_dense_layer(model, "dense1", x, 120, .flatten = true, .gain = gain));
    x = nd_relu(nd_dense_layer(model, "dense2", x, 84, .gain = gain));
    return nd_dense_layer(model, "output", x, 10, .gain = gain);
}
