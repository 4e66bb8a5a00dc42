/* The dense layer: one product, whose addend is the bias. */
#include "ops/linalg/linalg.h"
#include "ops/nn/layer.h"

typedef struct Dense {
    NDFullyConnectedOptions options;
    int64_t num_hidden;
    bool no_bias;
} Dense;

static int batch_axes(const NDFullyConnectedOptions *options, const NDShape *data) {
    return options->flatten ? 1 : data->ndim - 1;
}

static void dense_factors(const void *options, const NDShape *data, const NDShape *weight,
                          Factor *factors) {
    factors[0] = factor_of(data, batch_axes(options, data), false);
    factors[1] = factor_of(weight, 1, true);
}

static bool dense_infer(const Call *call, Signature *result) {
    const NDShape *data = array_shape(call->inputs[0]);
    const NDShape *weight = array_shape(call->inputs[1]);
    int batch = batch_axes(call->parameters, data);
    if (data->ndim == 0 || weight->ndim != 2 ||
        shape_product(data, batch, data->ndim) != weight->dims[1]) {
        return FAIL(ND_ERROR_SHAPE,
                    "data of shape %s does not fit a weight of shape %s: they must be "
                    "(batch, inputs) and (outputs, inputs)%s",
                    SHAPE_TEXT(data), SHAPE_TEXT(weight),
                    batch < data->ndim - 1 ? "; the data is flattened unless flatten is false"
                                           : "");
    }
    if (call->input_count > 2 &&
        !shape_equal(array_shape(call->inputs[2]), &ND_SHAPE(weight->dims[0]))) {
        return FAIL(ND_ERROR_SHAPE, "a bias of shape %s does not fit a weight of shape %s",
                    SHAPE_TEXT(array_shape(call->inputs[2])), SHAPE_TEXT(weight));
    }
    const Dense *stated = call->parameters;
    result->shape.ndim = batch;
    return check_no_bias(stated->no_bias, call->input_count > 2) &&
           check_stated_size("num_hidden", stated->num_hidden, weight->dims[0]) &&
           shape_append(&result->shape, weight->dims[0]);
}

static bool dense_write(const Call *call, Array *target) {
    Factor factors[2];
    dense_factors(call->parameters, array_shape(call->inputs[0]), array_shape(call->inputs[1]),
                  factors);
    return factors_write(target, call->inputs, factors,
                         call->input_count > 2 ? call->inputs[2] : NULL);
}

static void dense_backward(const Backward *step) {
    Factor factors[2];
    dense_factors(step->parameters, input_shape(step, 0), input_shape(step, 1), factors);
    factors_backward(step, factors);
}

PARAMETERS_SCHEMA(dense_schema, NDFullyConnectedOptions, Dense,
                  KEYWORD(NDFullyConnectedOptions, bias, "Shape (outputs,)."),
                  SIZE_KEYWORD(Dense, num_hidden), NO_BIAS_KEYWORD(Dense),
                  KEYWORD(NDFullyConnectedOptions, flatten,
                          "Take every axis but the first as input, not only the last."));

OPERATOR(fully_connected, "FullyConnected", "data weight",
         "A dense layer: data times the transpose of weight, plus the bias.",
         .schema = &dense_schema, .accepts = ACCEPTS_FLOATS, .weights = 1U << 1,
         .traits = AUTOCAST_NARROW, EXAMPLE("x, x, bias=i", "x, x, .bias = i"),
         PRIMITIVE(.infer = dense_infer, .write = dense_write, .backward = dense_backward,
                   .saves = {SAVES_SECOND, SAVES_FIRST}));

Array *op_dense(Array *data, Array *weight, Array *bias) {
    return op_apply(&fully_connected_operator,
                    (Inputs){(Array *[]){data, weight, bias}, bias != NULL ? 3 : 2},
                    &(Dense){.options.flatten = false});
}

PUBLIC_BINARY(fully_connected, NDFullyConnectedOptions)
