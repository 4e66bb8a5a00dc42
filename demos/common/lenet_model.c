/* LeNet, with ReLU and max pooling. */
#include "demo.h"

static void add_rectified_layer(NDDict *model, const char *name, NDShape shape) {
    nd_parameter(model, ND_NAME("%s.weight", name), nd_random_he(shape));
    nd_parameter(model, ND_NAME("%s.bias", name), nd_zeros(ND_SHAPE(shape.dims[0])));
}

NDDict *lenet_create(void) {
    NDDict *model = nd_dict();
    add_rectified_layer(model, "convolution1", ND_SHAPE(6, 1, 5, 5));
    add_rectified_layer(model, "convolution2", ND_SHAPE(16, 6, 5, 5));
    add_rectified_layer(model, "dense1", ND_SHAPE(120, 400));
    add_rectified_layer(model, "dense2", ND_SHAPE(84, 120));
    add_rectified_layer(model, "output", ND_SHAPE(10, 84));
    return model;
}

static NDArray *convolve_and_pool(NDDict *model, const char *name, NDArray *x, int pad) {
    x = nd_convolution(x, weight_of(model, name), .bias = bias_of(model, name),
                       .pad = ND_SHAPE(pad));
    return nd_max_pool(nd_relu(x), ND_SHAPE(2, 2));
}

NDArray *lenet_scores(NDDict *model, NDArray *images) {
    NDArray *x = convolve_and_pool(model, "convolution1", images, 2);
    x = convolve_and_pool(model, "convolution2", x, 0);
    x = nd_relu(dense(model, "dense1", nd_flatten(x)));
    x = nd_relu(dense(model, "dense2", x));
    return dense(model, "output", x);
}
