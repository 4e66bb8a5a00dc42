/* Batch norm, and its moving statistics. */
#include "ndarray/fusion/fusion.h"
#include "ops/math/chain.h"
#include "ops/nn/normalization.h"
#include "transforms/recompute.h"

enum {
    MOVING_MEAN = 3, /* positions among the inputs */
    MOVING_VARIANCE = 4,
};

typedef struct BatchNorm {
    NDBatchNormOptions options;
    bool gives_statistics;
} BatchNorm;

/* 0 where the moving statistic can hold the batch's, and NaN elsewhere. */
static NDArray *flaws(NDArray *batch, const Array *moving) {
    NDArray *stored = as_dtype(as_dtype(batch, array_dtype(moving)), nd_dtype(batch));
    return nd_subtract(stored, stored);
}

static void blend(Fusion *fusion, Array *moving, Array *batch, const double shares[2],
                  Register is_flawed) {
    NDDType dtype = array_dtype(batch);
    Program *program = fusion_program(fusion);
    Register stored = fusion_load(fusion, moving);
    Register former = program_convert(program, stored, dtype);
    Register latest = fusion_load(fusion, batch);
    Register kept = APPLY(program, OP_MULTIPLY, former, program_number(program, shares[0], dtype));
    Register added = APPLY(program, OP_MULTIPLY, latest, program_number(program, shares[1], dtype));
    Register moved = APPLY(program, OP_ADD, kept, added);
    fusion_store(fusion, write_to(moving, WRITE_MAYBE),
                 fusion_apply(fusion, OP_WHERE, array_dtype(moving),
                              (Register[]){is_flawed, stored, moved}));
}

/* One kernel writes both, or neither if any channel's is not finite. The buffer that says so also
 * guards the kernel, so a failed batch cannot poison the model for good. */
static bool blend_both(Array *const *inputs, const Centred *batch, double momentum,
                       double correction) {
    Array *moving_mean = inputs[MOVING_MEAN];
    Array *moving_variance = inputs[MOVING_VARIANCE];
    const NDShape *channels = array_shape(moving_mean);
    OWNED Array *mean = array_from_handle(reshape_exactly(batch->mean, channels));
    OWNED Array *variance = array_from_handle(reshape_exactly(batch->variance, channels));
    OWNED Array *flaw = array_from_handle(
        nd_sum(nd_add(flaws(batch->mean, moving_mean), flaws(batch->variance, moving_variance))));
    if (call_status() != ND_OK || !storage_compute(flaw->storage)) {
        return false;
    }
    Fusion fusion;
    fusion_begin(&fusion, channels);
    Register is_flawed = fusion_load(&fusion, flaw);
    blend(&fusion, moving_mean, mean, (double[]){momentum, 1 - momentum}, is_flawed);
    blend(&fusion, moving_variance, variance, (double[]){momentum, (1 - momentum) * correction},
          is_flawed);
    return fusion_run(&fusion, &flaw->storage->buffer->variable, NULL) &&
           tape_note_write(moving_mean, NULL) && tape_note_write(moving_variance, NULL);
}

static bool move_statistics(const Composition *self, const Centred *batch, int axis) {
    const NDBatchNormOptions *options = self->parameters;
    if (shape_size(&self->shape) == 0 || checkpoint_is_repeating()) {
        return true;
    }
    int64_t count = shape_size(&self->shape) / self->shape.dims[axis];
    double correction = (double)count / (double)max_int64(count - options->ddof, 1);
    ND_PAUSE;
    OUTSIDE_CHECKPOINT;
    return blend_both(self->call->inputs, batch, options->momentum, correction);
}

static NDArray *moving_statistic(const Composition *self, int input, const char *name, int axis) {
    NDArray *values = as_dtype(nd_detach(self->inputs[input]), self->dtype);
    return per_channel(name, values, &self->shape, axis);
}

static bool centre_channels(const Composition *self, int axis, bool uses_batch, Centred *centred) {
    double eps = ((const NDBatchNormOptions *)self->parameters)->eps;
    if (!uses_batch) {
        centred->mean = moving_statistic(self, MOVING_MEAN, "moving_mean", axis);
        centred->variance = moving_statistic(self, MOVING_VARIANCE, "moving_var", axis);
        centred->deviations = nd_subtract(self->data, centred->mean);
        return call_status() == ND_OK;
    }
    NDShape channels = ND_SHAPE(self->shape.dims[axis]);
    if (!check_average(self->call, MOVING_MEAN, "moving_mean", &channels) ||
        !check_average(self->call, MOVING_VARIANCE, "moving_var", &channels)) {
        return false;
    }
    if (channels.dims[0] > 0 && shape_size(&self->shape) == channels.dims[0]) {
        return FAIL(
            ND_ERROR_SHAPE,
            "training needs more than one value for each channel, but the data has shape %s",
            SHAPE_TEXT(&self->shape));
    }
    *centred = centre(self->data, axis, true, eps);
    return true;
}

/* Training multiplies the deviations by scale = gamma / spread. The scale's own gradient grows with
 * the deviations, and overflows long before those of gamma and the data do. So it is found divided
 * by the spread, and goes to a relay, whose value is never read. The relay passes it on to gamma
 * and to the root of the variance. These are the inputs of the product, and of the relay. */
enum {
    SCALE,
    SPREAD,
    DEVIATIONS,
    RELAY,
    ROOT = DEVIATIONS,
    GAMMA = RELAY
};

static NDArray *relay_compose(const Composition *self) {
    return nd_zeros_like(self->inputs[SCALE]);
}

static NDArray *relay_gradient(const Backward *step) {
    if (step->input != ROOT) {
        return step->input == GAMMA ? step->gradient : ND_ABSENT;
    }
    NDArray *share = nd_divide(step->inputs[ROOT], step->inputs[SPREAD]);
    return chain(step->gradient, nd_negative(nd_multiply(share, step->inputs[SCALE])));
}

static NDArray *product_compose(const Composition *self) {
    return nd_multiply(self->inputs[DEVIATIONS], self->inputs[SCALE]);
}

static NDArray *product_gradient(const Backward *step) {
    if (step->input == DEVIATIONS) {
        return product_or_zero(step->gradient, step->inputs[SCALE]);
    }
    return step->input == RELAY
               ? chain(step->gradient, nd_divide(step->inputs[DEVIATIONS], step->inputs[SPREAD]))
               : ND_ABSENT;
}

static bool product_infer(const Call *call, Signature *result) {
    result->shape = *array_shape(call->inputs[DEVIATIONS]);
    return true;
}

static NDArray *scale_by_batch(const Centred *batch, NDArray *gamma) {
    static const Operator relay_operator = {
        {"batch_norm", "", "", "scale spread root gamma", ""},
        .compose = relay_compose,
        .gradient = relay_gradient,
        .saves = {[ROOT] = 1U << SCALE | 1U << SPREAD | 1U << ROOT}};
    static const Operator product_operator = {
        {"batch_norm", "", "", "scale spread deviations relay", ""},
        .infer = product_infer,
        .compose = product_compose,
        .gradient = product_gradient,
        .saves = {[DEVIATIONS] = 1U << SCALE, [RELAY] = 1U << DEVIATIONS | 1U << SPREAD}};
    NDArray *scale = nd_divide(gamma, batch->spread);
    NDArray *relay = operator_call(&relay_operator,
                                   ND_LIST(scale, batch->spread, batch->root, gamma), NULL, NULL);
    return operator_call(&product_operator, ND_LIST(scale, batch->spread, batch->deviations, relay),
                         NULL, NULL);
}

static NDArray *batch_norm_compose(const Composition *self) {
    const BatchNorm *given = self->parameters;
    const NDBatchNormOptions *options = &given->options;
    bool uses_batch = nd_is_training() && !options->use_global_stats;
    int axis = 0;
    Centred centred = {0};
    if (!check_has_channels(self) || !axis_resolve(options->axis, self->shape.ndim, &axis) ||
        !check_probability("momentum", options->momentum) ||
        !check_not_negative("eps", options->eps) ||
        !centre_channels(self, axis, uses_batch, &centred)) {
        return NULL;
    }
    NDArray *gamma = per_channel("gamma", self->inputs[1], &self->shape, axis);
    NDArray *beta = per_channel("beta", self->inputs[2], &self->shape, axis);
    gamma = options->fix_gamma ? nd_scalar(1) : gamma;
    NDArray *scaled =
        uses_batch
            ? scale_by_batch(&centred, gamma)
            : nd_multiply(centred.deviations,
                          nd_multiply(nd_rsqrt(plus(centred.variance, options->eps)), gamma));
    NDArray *result = nd_add(scaled, beta);
    if (given->gives_statistics) {
        NDArray *spread = uses_batch ? nd_reciprocal(centred.spread) : centred.variance;
        result = with_statistics(self, result, nd_reshape(centred.mean, ND_SHAPE(-1)),
                                 nd_reshape(spread, ND_SHAPE(-1)));
    }
    bool is_done = call_status() == ND_OK && (!uses_batch || move_statistics(self, &centred, axis));
    return is_done ? result : NULL;
}

#define BATCH_NORM(variable, name, default_eps, fixes_gamma, fixes_gamma_text, help)               \
    SCHEMA(variable##_schema, NDBatchNormOptions, BatchNorm,                                       \
           (.options = {sizeof(NDBatchNormOptions), ND_HERE, ND_ABSENT, default_eps, 0.9, 1, 0,    \
                        fixes_gamma}),                                                             \
           EPS_KEYWORD(BatchNorm, #default_eps),                                                   \
           KEYWORD("momentum", DOUBLE, BatchNorm, options.momentum, "0.9",                         \
                   "The share of a moving statistic that stays."),                                 \
           KEYWORD("fix_gamma", BOOL, BatchNorm, options.fix_gamma, fixes_gamma_text,              \
                   "Use 1 in place of gamma."),                                                    \
           KEYWORD("use_global_stats", BOOL, BatchNorm, options.use_global_stats, "False",         \
                   "Use the moving statistics even in training."),                                 \
           STATISTICS_KEYWORD(BatchNorm, "1 / sqrt(variance + eps) or else the moving variance"),  \
           KEYWORD("axis", INT, BatchNorm, options.axis, "1", "The axis of the channels."),        \
           KEYWORD("ddof", INT, BatchNorm, options.ddof, "0",                                      \
                   "1 makes the moving variance unbiased, as PyTorch's is."));                     \
    static const Operator variable##_operator = {                                                  \
        {name, "nd_batch_norm", "", "data gamma beta moving_mean moving_var", help},               \
        &variable##_schema,                                                                        \
        .accepts = ACCEPTS_FLOATS,                                                                 \
        .traits = NORM_TRAITS,                                                                     \
        .index_inputs = 1U << MOVING_MEAN | 1U << MOVING_VARIANCE,                                 \
        .infer = infer_checking_out,                                                               \
        .compose = batch_norm_compose}

BATCH_NORM(batch_norm, "batch_norm", 1e-5, false, "False",
           "In training, normalises each channel over the batch, and updates the moving statistics "
           "in place. Otherwise it uses those.");
BATCH_NORM(mxnet_batch_norm, "BatchNorm", 1e-3, true, "True", "batch_norm, with MXNet's defaults.");

NDArray *(nd_batch_norm)(NDArray *data, NDArray *gamma, NDArray *beta, NDArray *moving_mean,
                         NDArray *moving_var, const NDBatchNormOptions *options) {
    return operator_call(&batch_norm_operator, ND_LIST(data, gamma, beta, moving_mean, moving_var),
                         options, NULL);
}

const Operator *const batch_norm_operators[] = {&batch_norm_operator, &mxnet_batch_norm_operator,
                                                NULL};
