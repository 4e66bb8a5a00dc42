/* Layers that a model's dict holds by name. */
#include "demo.h"

#include <math.h>

void add_layer(NDDict *model, const char *name, NDShape weight_shape) {
    double inputs = 1;
    for (int axis = 1; axis < weight_shape.ndim; axis++) {
        inputs *= (double)weight_shape.dims[axis];
    }
    double bound = 1 / sqrt(inputs);
    nd_parameter(model, ND_NAME("%s.weight", name), nd_random_uniform(-bound, bound, weight_shape));
    nd_parameter(model, ND_NAME("%s.bias", name),
                 nd_random_uniform(-bound, bound, ND_SHAPE(weight_shape.dims[0])));
}

NDArray *weight_of(NDDict *model, const char *name) {
    return nd_dict_get(model, ND_NAME("%s.weight", name));
}

NDArray *bias_of(NDDict *model, const char *name) {
    return nd_dict_get(model, ND_NAME("%s.bias", name));
}

NDArray *dense(NDDict *model, const char *name, NDArray *x) {
    return nd_fully_connected(x, weight_of(model, name), .bias = bias_of(model, name),
                              .flatten = false);
}
