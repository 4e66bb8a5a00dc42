/* AlexNet's normalisation across neighbouring channels. */
#include "ops/nn/sliding.h"

static Array *lrn_compose(const Composition *self) {
    const Lrn *lrn = self->parameters;
    if (self->shape.ndim < 2) {
        return REFUSE(ND_ERROR_SHAPE, "data must be (batch, channels, ...), not %s",
                      SHAPE_TEXT(&self->shape));
    }
    if (lrn->nsize < 1 || lrn->nsize % 2 == 0 || lrn->nsize > LARGEST_PLANE) {
        return REFUSE(ND_ERROR_ARGUMENT, "nsize must be a positive odd number, not %d", lrn->nsize);
    }
    NDShape rows = shape_around(&self->shape, 1);
    NDShape planes = ND_SHAPE(rows.dims[0], 1, rows.dims[1], rows.dims[2]);
    WindowKernel neighbours = {WINDOW_SUM,
                               .window = {{lrn->nsize, 1, 1, lrn->nsize / 2}, {1, 1, 1, 0}}};
    Array *sums =
        slide_window(&neighbours, reshape_exactly(op_square(self->data), &planes), NULL, &planes);
    Array *response =
        plus(times(reshape_exactly(sums, &self->shape), lrn->options.alpha / lrn->nsize),
             lrn->options.knorm);
    return op_multiply(self->data, op_power(response, op_scalar(-lrn->options.beta)));
}

PARAMETERS_SCHEMA(lrn_schema, NDLrnOptions, Lrn,
                  KEYWORD(NDLrnOptions, alpha, "Multiplies the mean square."),
                  KEYWORD(NDLrnOptions, beta, "The power."),
                  KEYWORD(NDLrnOptions, knorm, "Is added to that."),
                  KEYWORD(Lrn, nsize, "How many channels a window has. It is odd.", REQUIRED));
COMPOSITE(lrn, "LRN", "data",
          "data / (knorm + alpha * the mean square of neighbouring channels) ^ beta.",
          .schema = &lrn_schema, .accepts = ACCEPTS_FLOATS, .traits = WIDENS | AUTOCAST_WIDE,
          EXAMPLE("image, nsize=3", "image, 3"));

NDArray *(nd_lrn)(NDArray *data, int nsize, const NDLrnOptions *options) {
    return operator_call(&lrn_operator, ND_LIST(data), options, &(Lrn){.nsize = nsize});
}
