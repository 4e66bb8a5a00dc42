/* Dropout. */
#include "ops/nn/layer.h"

typedef struct Dropout {
    NDDropoutOptions options;
    double p;
} Dropout;

/* The draws are float32 whatever the data is, so a seed drops the same elements in every dtype. */
static Array *dropout_compose(const Composition *self) {
    const Dropout *given = self->parameters;
    AxisSet shared = 0;
    if (!check_probability("p", given->p) ||
        !axes_resolve(&given->options.axes, self->shape.ndim, &shared)) {
        return NULL;
    }
    if (given->p == 0 || !(nd_is_training() || given->options.mode == ND_DROPOUT_ALWAYS)) {
        return self->data;
    }
    NDShape shape = self->shape;
    for (int axis = 0; axis < shape.ndim; axis++) {
        shape.dims[axis] = axis_set_has(shared, axis) ? 1 : shape.dims[axis];
    }
    Key key = random_key_for_rank(given->options.key);
    Array *draws = random_uniform_array(key, 0, 1, &shape, ND_FLOAT32, self->ctx);
    Array *survives = as_dtype(op_greater_equal(draws, op_scalar(given->p)), self->dtype);
    return product_or_zero(self->data, times(survives, given->p < 1 ? 1 / (1 - given->p) : 0));
}

SCHEMA(dropout_schema, NDDropoutOptions, Dropout,
       (.options = {ND_DEFAULTS(NDDropoutOptions)}, .p = 0.5),
       KEYWORD(Dropout, p, "The chance that an element is dropped."),
       KEYWORD(NDDropoutOptions, mode, "When it drops anything.", CHOICES("training always")),
       KEYWORD(NDDropoutOptions, axes, "Along these, all share one draw.", IMPLIES("()")),
       KEY_KEYWORD(NDDropoutOptions));
COMPOSITE(dropout, "Dropout", "data",
          "In training, zeroes elements at random, and divides the others by 1 - p.",
          .schema = &dropout_schema, .accepts = ACCEPTS_FLOATS, .traits = WIDENS,
          EXAMPLE("x, p=0.2", "x, 0.2"));

Array *op_dropout(Array *data, double probability) {
    return op_apply(&dropout_operator, INPUTS(data), &(Dropout){.p = probability});
}

NDArray *(nd_dropout)(NDArray *data, double p, const NDDropoutOptions *options) {
    return operator_call(&dropout_operator, ND_LIST(data), options, &(Dropout){.p = p});
}
