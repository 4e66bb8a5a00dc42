/* Batch norm, and its moving statistics. */
#include "dispatch/trace.h"
#include "ndarray/fusion/fusion.h"
#include "ops/nn/normalization.h"

enum {
    MOVING_MEAN = 3, /* positions among the inputs */
    MOVING_VARIANCE = 4,
    SHORTEST_RUN = 32, /* below this, the formula is faster than the fused passes */
};

typedef struct BatchNorm {
    NDBatchNormOptions options;
    bool output_mean_var;
} BatchNorm;

/* 0 where the moving statistic can hold the batch's, and NaN elsewhere. */
static Array *flaws(Array *batch, const Array *moving) {
    Array *stored = as_dtype(as_dtype(batch, array_dtype(moving)), dtype_of(batch));
    return op_subtract(stored, stored);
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
    Array *mean = reshape_exactly(batch->mean, channels);
    Array *variance = reshape_exactly(batch->variance, channels);
    Array *flaw =
        op_sum(op_add(flaws(batch->mean, moving_mean), flaws(batch->variance, moving_variance)));
    if (call_status() != ND_OK || !storage_compute(flaw->storage)) {
        return false;
    }
    Fusion fusion;
    fusion_begin(&fusion, channels);
    Register is_flawed = fusion_load(&fusion, flaw);
    blend(&fusion, moving_mean, mean, (double[]){momentum, 1 - momentum}, is_flawed);
    blend(&fusion, moving_variance, variance, (double[]){momentum, (1 - momentum) * correction},
          is_flawed);
    Buffer *buffer = flaw->storage->buffer; /* a stack has none */
    return fusion_run(&fusion, buffer != NULL ? &buffer->variable : NULL, NULL) &&
           tape_note_write(moving_mean, NULL) && tape_note_write(moving_variance, NULL);
}

static bool move_statistics(const Composition *self, const Centred *batch, int axis) {
    const NDBatchNormOptions *options = self->parameters;
    if (shape_size(&self->shape) == 0 || trace_is_repeating()) {
        return true;
    }
    int64_t count = shape_size(&self->shape) / self->shape.dims[axis];
    double correction = (double)count / (double)max_int64(count - options->ddof, 1);
    ND_PAUSE;
    UNTRACED;
    return blend_both(self->call->inputs, batch, options->momentum, correction);
}

static Array *moving_statistic(const Composition *self, int input, const char *name, int axis) {
    Array *values = as_dtype(op_detach(self->inputs[input]), self->dtype);
    return per_channel(name, values, &self->shape, axis);
}

static NormKernel kernel_of(const Composition *self, int axis) {
    NDShape around = shape_around(&self->shape, axis);
    return (NormKernel){{((const NDBatchNormOptions *)self->parameters)->eps, true},
                        around.dims[0],
                        around.dims[1],
                        1,
                        around.dims[2],
                        true};
}

/* The fused passes give statistics that have no history, and no deviations. */
static bool is_fused(const Composition *self, int axis) {
    return has_norm_passes(self->data) && kernel_of(self, axis).run >= SHORTEST_RUN &&
           !((const BatchNorm *)self->parameters)->output_mean_var;
}

static bool centre_channels(const Composition *self, int axis, bool uses_batch, Centred *centred) {
    double eps = ((const NDBatchNormOptions *)self->parameters)->eps;
    if (!uses_batch) {
        centred->mean = moving_statistic(self, MOVING_MEAN, "moving_mean", axis);
        centred->variance = moving_statistic(self, MOVING_VARIANCE, "moving_var", axis);
        centred->deviations = op_subtract(self->data, centred->mean);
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
    NormKernel norm = kernel_of(self, axis);
    NDShape line = line_along(&self->shape, axis);
    *centred = is_fused(self, axis) ? centre_in_one_pass(self->data, &norm, &line)
                                    : centre(self->data, axis, true, eps);
    return true;
}

/* Training multiplies the deviations by scale = gamma / spread. The scale's own gradient grows with
 * the deviations, and overflows long before those of gamma and the data do. So the product is a
 * primitive, whose rule passes over the scale to gamma and to the root of the variance. */
enum {
    DEVIATIONS,
    SCALE,
    SPREAD,
    ROOT,
    GAMMA
};

static Array *scaling_produce(const Call *call, const Signature *result) {
    Formula product = {OP_MULTIPLY, result->dtype, {call->inputs[DEVIATIONS], call->inputs[SCALE]}};
    return array_defer(&product, &result->shape, result->dtype);
}

static void scaling_backward(const Backward *step) {
    Array *const *inputs = step->inputs;
    Array *g = step->gradients[0];
    SHARE(step, DEVIATIONS, product_or_zero(g, inputs[SCALE]));
    if (backward_wants(step, ROOT) || backward_wants(step, GAMMA)) {
        Array *total = sum_to_shape(chain(g, op_divide(inputs[DEVIATIONS], inputs[SPREAD])),
                                    input_shape(step, SCALE));
        Array *slope = op_multiply(op_divide(inputs[ROOT], inputs[SPREAD]), inputs[SCALE]);
        SHARE(step, ROOT, chain(total, op_negative(slope)));
        SHARE(step, GAMMA, total);
    }
}

PRIVATE_OPERATOR(scaling, "batch_norm", "deviations scale spread root gamma",
                 PRIMITIVE(.produce = scaling_produce, .backward = scaling_backward,
                           .always_saves = 1U << DEVIATIONS | 1U << SCALE | 1U << SPREAD |
                                           1U << ROOT));

/* It changes its inputs, so it must not find out afterwards that `out` does not fit. */
static bool check_out_first(const Call *call) {
    const Array *data = call->inputs[0];
    Signature result = {*array_shape(data), array_dtype(data), array_device(data)};
    return call->out == NULL || operator_check_out(call->out, &result);
}

static Array *scale_by_batch(const Centred *batch, Array *gamma) {
    Array *scale = op_divide(gamma, batch->spread);
    return op_apply(&scaling_operator,
                    INPUTS(batch->deviations, scale, batch->spread, batch->root, gamma), NULL);
}

/* The fused primitive takes the data, gamma, beta, the mean and the spread. Its result is deferred,
 * so that it is computed together with the activation that follows. */
static Array *fused_produce(const Call *call, const Signature *result) {
    (void)result;
    TEMPORARIES;
    UNRECORDED;
    Array *const *inputs = call->inputs;
    Array *scaled = op_multiply(op_subtract(inputs[0], inputs[3]), op_divide(inputs[1], inputs[4]));
    return array_retain(op_add(scaled, inputs[2]));
}

static void fused_backward(const Backward *step) {
    norm_passes_backward(step, step->parameters, input_shape(step, 3));
}

static Array *fused_unfused(const Composition *self) {
    int axis = self->shape.ndim - shape_of(self->inputs[3]).ndim;
    double eps = ((const NormKernel *)self->parameters)->formula.epsilon;
    Centred batch = centre(self->data, axis, true, eps);
    return op_add(scale_by_batch(&batch, self->inputs[1]), self->inputs[2]);
}

PRIVATE_OPERATOR(fused, "batch_norm", "data gamma beta mean spread",
                 .schema = PRIVATE_SCHEMA(NormKernel),
                 PRIMITIVE(.produce = fused_produce, .backward = fused_backward,
                           .always_saves = SAVES_EVERY_INPUT, .unfused = fused_unfused));

static Array *normalise_by_batch(const Composition *self, int axis, const Centred *batch,
                                 Array *gamma, Array *beta) {
    if (!is_fused(self, axis)) {
        return op_add(scale_by_batch(batch, gamma), beta);
    }
    NormKernel norm = kernel_of(self, axis);
    return op_apply(&fused_operator, INPUTS(self->data, gamma, beta, batch->mean, batch->spread),
                    &norm);
}

static Array *normalise_by_averages(const Centred *moving, double eps, Array *gamma, Array *beta) {
    Array *scale = op_multiply(op_rsqrt(plus(moving->variance, eps)), gamma);
    return op_add(op_multiply(moving->deviations, scale), beta);
}

static Array *batch_norm_compose(const Composition *self) {
    const BatchNorm *given = self->parameters;
    const NDBatchNormOptions *options = &given->options;
    bool uses_batch = nd_is_training() && !options->use_global_stats;
    int axis = 0;
    Centred centred = {0};
    if (!check_out_first(self->call) || !check_has_channels(self) ||
        !axis_resolve(options->axis, self->shape.ndim, &axis) ||
        !check_probability("momentum", options->momentum) ||
        !check_not_negative("eps", options->eps) ||
        !centre_channels(self, axis, uses_batch, &centred)) {
        return NULL;
    }
    Array *gamma = per_channel("gamma", self->inputs[1], &self->shape, axis);
    Array *beta = per_channel("beta", self->inputs[2], &self->shape, axis);
    gamma = options->fix_gamma ? op_scalar(1) : gamma;
    Array *result = uses_batch ? normalise_by_batch(self, axis, &centred, gamma, beta)
                               : normalise_by_averages(&centred, options->eps, gamma, beta);
    if (given->output_mean_var && result != NULL) {
        Array *spread = uses_batch ? op_reciprocal(centred.spread) : centred.variance;
        add_result(self, reshape_exactly(centred.mean, &ND_SHAPE(size_of(centred.mean))));
        add_result(self, reshape_exactly(spread, &ND_SHAPE(size_of(spread))));
    }
    bool is_done = call_status() == ND_OK && (!uses_batch || move_statistics(self, &centred, axis));
    return is_done ? result : NULL;
}

#define BATCH_NORM_SCHEMA(name, overrides)                                                         \
    SCHEMA(name, NDBatchNormOptions, BatchNorm,                                                    \
           (.options = {ND_DEFAULTS(NDBatchNormOptions) ND_DETAIL_UNPACK overrides}),              \
           EPS_KEYWORD(NDBatchNormOptions),                                                        \
           KEYWORD(NDBatchNormOptions, momentum, "The share of a moving statistic that stays."),   \
           KEYWORD(NDBatchNormOptions, fix_gamma, "Use 1 in place of gamma."),                     \
           KEYWORD(NDBatchNormOptions, use_global_stats,                                           \
                   "Use the moving statistics even in training."),                                 \
           STATISTICS_KEYWORD(BatchNorm, "1 / sqrt(variance + eps) or else the moving variance"),  \
           KEYWORD(NDBatchNormOptions, axis, "The axis of the channels."),                         \
           KEYWORD(NDBatchNormOptions, ddof,                                                       \
                   "1 makes the moving variance unbiased, as PyTorch's is."))
#define BATCH_NORM_INPUTS "data gamma beta moving_mean moving_var"
#define BATCH_NORM                                                                                 \
    .accepts = ACCEPTS_FLOATS, .traits = NORM_TRAITS, .compose = batch_norm_compose,               \
    ROLES([MOVING_MEAN] = ND_ROLE_STATE, [MOVING_VARIANCE] = ND_ROLE_STATE)

BATCH_NORM_SCHEMA(batch_norm_schema, ());
OPERATOR(batch_norm, "", BATCH_NORM_INPUTS,
         "In training, normalises each channel over the batch, and updates the moving statistics "
         "in place. Otherwise it uses those.",
         .schema = &batch_norm_schema, BATCH_NORM,
         EXAMPLE("image, 1, 0, nd.zeros(2), nd.ones(2)",
                 "image, nd_scalar(1), nd_scalar(0), nd_zeros(ND_SHAPE(2)), nd_ones(ND_SHAPE(2))"));

BATCH_NORM_SCHEMA(mxnet_schema, (.eps = 1e-3, .fix_gamma = true));
ALIAS_OF(batch_norm, BatchNorm, BATCH_NORM_INPUTS, "batch_norm, with MXNet's defaults.",
         .schema = &mxnet_schema, BATCH_NORM,
         EXAMPLE("image, i, i, i * 0, i * 0 + 1",
                 "image, i, i, nd_zeros_like(i), nd_ones_like(i), .eps = 1e-3, .fix_gamma = true"));

NDArray *(nd_batch_norm)(NDArray *data, NDArray *gamma, NDArray *beta, NDArray *moving_mean,
                         NDArray *moving_var, const NDBatchNormOptions *options) {
    return operator_call(&batch_norm_operator, ND_LIST(data, gamma, beta, moving_mean, moving_var),
                         options, NULL);
}
