/* The fused primitive behind layer, RMS, group and instance norm, and the formula that it equals.
 */
#include "ndarray/fusion/launch.h"
#include "ndarray/fusion/recipe.h"
#include "ops/nn/normalization.h"

/* Two passes, since the mean of squares less the squared mean cancels. */
Centred centre(Array *data, int axis, bool exclude, double eps) {
    NDReduceOptions along = {ND_DEFAULTS(NDReduceOptions)};
    along.axis = axis;
    along.exclude = exclude;
    along.keepdims = true;
    Array *mean = (op_mean)(data, &along);
    Array *deviations = op_subtract(data, mean);
    return centred_from(deviations, mean, root_mean_square(deviations, &along, 0), eps);
}

typedef struct Normalise {
    int axis;
    NormaliseKernel formula;
} Normalise;

/* That kernel finds the statistics again, so none need be saved. */
static bool has_gradient_kernel(const Array *data, int axis) {
    return has_norm_passes(data) && shape_around(array_shape(data), axis).dims[2] == 1;
}

static Array *read_rows(Array *array, const NDShape *shape, int axis) {
    OWNED Array *whole = array_read_broadcast(array, shape);
    return whole != NULL ? array_read_around(whole, axis) : NULL;
}

static bool normalise_write(const Call *call, Array *target) {
    const Normalise *settings = call->parameters;
    const NDShape *shape = array_shape(target);
    OWNED Array *data = read_rows(call->inputs[0], shape, settings->axis);
    OWNED Array *gamma = data != NULL ? read_rows(call->inputs[1], shape, settings->axis) : NULL;
    OWNED Array *beta = gamma != NULL ? read_rows(call->inputs[2], shape, settings->axis) : NULL;
    OWNED Array *rows = beta != NULL ? array_read_around(target, settings->axis) : NULL;
    if (rows == NULL) {
        return false;
    }
    const int64_t *dims = array_shape(rows)->dims;
    bool keeps_statistics =
        call->node != NULL && !has_gradient_kernel(call->inputs[0], settings->axis);
    OWNED Array *statistics = keeps_statistics
                                  ? array_create(&ND_SHAPE(dims[0], ROW_STATISTICS, dims[2]),
                                                 array_dtype(rows), array_device(rows))
                                  : array_retain(rows);
    if (statistics == NULL) {
        return false;
    }
    Kernel kernel = {KERNEL_NORMALISE, 3, 1 + keeps_statistics, .normalise = settings->formula};
    Write writes[] = {write_to(rows, WRITE_VALUES), write_to(statistics, WRITE_VALUES)};
    return launch_request(&(Request){&kernel, (Array *[]){data, gamma, beta}, writes}) &&
           (!keeps_statistics || call_save_extra(call, 0, statistics));
}

/* In a shape that broadcasts against the data. */
static Array *row_statistic(const Backward *step, RowStatistic which) {
    NDShape shape = *input_shape(step, 0);
    shape.dims[((const Normalise *)step->parameters)->axis] = 1;
    return reshape_exactly(view_slice(step->extras[0], 1, which, 1), &shape);
}

/* Several shares need it, so it is computed at once. */
static Array *standardised_input(const Backward *step) {
    Array *scaled = op_multiply(step->inputs[0], row_statistic(step, ROW_UNIT));
    Array *deviations = op_subtract(op_subtract(scaled, row_statistic(step, ROW_MEAN)),
                                    row_statistic(step, ROW_MEAN_ERROR));
    Array *standard = op_multiply(deviations, row_statistic(step, ROW_SCALE));
    return standard != NULL && storage_compute(standard->storage) ? standard : NULL;
}

static Array *share_of_data(const Backward *step, Array *standard) {
    const Normalise *settings = step->parameters;
    int axis = settings->axis;
    Array *pull = chain(step->gradients[0], step->inputs[1]);
    Array *along = op_mean(chain(pull, standard), .axis = axis, .keepdims = true);
    Array *level = settings->formula.centres
                       ? op_subtract(pull, op_mean(pull, .axis = axis, .keepdims = true))
                       : pull;
    return chain(op_subtract(level, chain(along, standard)),
                 row_statistic(step, ROW_INVERSE_SPREAD));
}

/* An empty array has no statistics, and all of its gradients are zero. */
static void normalise_backward(const Backward *step) {
    const Normalise *settings = step->parameters;
    if (has_gradient_kernel(step->inputs[0], settings->axis)) {
        NDShape rows = shape_around(input_shape(step, 0), settings->axis);
        NDShape channels = line_along(input_shape(step, 0), settings->axis);
        norm_passes_backward(
            step, &(NormKernel){settings->formula, rows.dims[0], 1, rows.dims[1], 1}, &channels);
        return;
    }
    if (has_row_gradient(step->inputs[0], settings->axis)) {
        NDShape channels = line_along(input_shape(step, 0), settings->axis);
        row_gradient_backward(step, &settings->formula, &channels);
        return;
    }
    SHARE(step, 2, step->gradients[0]);
    if (step->extras[0] != NULL && (backward_wants(step, 0) || backward_wants(step, 1))) {
        Array *standard = standardised_input(step);
        SHARE(step, 0, share_of_data(step, standard));
        SHARE(step, 1, chain(step->gradients[0], standard));
    }
}

static Centred about_zero(Array *data, int axis, double eps) {
    NDReduceOptions along = {ND_DEFAULTS(NDReduceOptions)};
    along.axis = axis;
    along.keepdims = true;
    return centred_from(data, NULL, root_mean_square(data, &along, 0), eps);
}

static Array *normalise_unfused(const Composition *self) {
    const Normalise *settings = self->parameters;
    double eps = settings->formula.epsilon;
    Centred centred = settings->formula.centres ? centre(self->data, settings->axis, false, eps)
                                                : about_zero(self->data, settings->axis, eps);
    Array *standard = op_divide(centred.deviations, centred.spread);
    return op_add(op_multiply(standard, self->inputs[1]), self->inputs[2]);
}

#define NORMALISES                                                                                 \
    .schema = PRIVATE_SCHEMA(Normalise),                                                           \
    PRIMITIVE(.write = normalise_write, .backward = normalise_backward,                            \
              .always_saves = SAVES_EVERY_INPUT, .extra_count = 1, .unfused = normalise_unfused)

PRIVATE_OPERATOR(centred, "layer_norm", "data gamma beta", NORMALISES);
PRIVATE_OPERATOR(uncentred, "rms_norm", "data gamma beta", NORMALISES);

Array *normalise(Array *data, Array *gamma, Array *beta, int axis, NormaliseKernel formula) {
    return check_not_negative("eps", formula.epsilon)
               ? op_apply(formula.centres ? &centred_operator : &uncentred_operator,
                          INPUTS(data, gamma, beta), &(Normalise){axis, formula})
               : NULL;
}
