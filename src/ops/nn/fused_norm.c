/* The fused primitive behind layer, group and instance norm, and the formula that it equals. */
#include "ndarray/fusion/launch.h"
#include "ndarray/fusion/recipe.h"
#include "ops/nn/normalization.h"
#include <math.h>

/* Two passes, since the mean of squares less the squared mean cancels. */
Centred centre(Array *data, int axis, bool exclude, double eps) {
    NDReduceOptions along = {ND_DEFAULTS(NDReduceOptions)};
    along.axis = axis;
    along.exclude = exclude;
    along.keepdims = true;
    Centred result = {.mean = (op_mean)(data, &along)};
    result.deviations = op_subtract(data, result.mean);
    result.root = root_mean_square(result.deviations, &along, 0);
    result.variance = op_square(result.root);
    result.spread = op_hypot(result.root, op_scalar(sqrt(eps)));
    return result;
}

typedef struct Normalise {
    int axis;
    double eps;
} Normalise;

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
    bool is_recorded = call->node != NULL;
    OWNED Array *statistics = is_recorded
                                  ? array_create(&ND_SHAPE(dims[0], ROW_STATISTICS, dims[2]),
                                                 array_dtype(rows), array_device(rows))
                                  : array_retain(rows);
    if (statistics == NULL) {
        return false;
    }
    Kernel kernel = {KERNEL_NORMALISE, 3, 1 + is_recorded, .normalise = {settings->eps}};
    Write writes[] = {write_to(rows, WRITE_VALUES), write_to(statistics, WRITE_VALUES)};
    return launch_request(&(Request){&kernel, (Array *[]){data, gamma, beta}, writes}) &&
           (!is_recorded || call_save_extra(call, 0, statistics));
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
    int axis = ((const Normalise *)step->parameters)->axis;
    Array *pull = chain(step->gradients[0], step->inputs[1]);
    Array *along = op_mean(chain(pull, standard), .axis = axis, .keepdims = true);
    Array *level = op_subtract(pull, op_mean(pull, .axis = axis, .keepdims = true));
    return chain(op_subtract(level, chain(along, standard)),
                 row_statistic(step, ROW_INVERSE_SPREAD));
}

/* An empty array has no statistics, and all of its gradients are zero. */
static void normalise_backward(const Backward *step) {
    SHARE(step, 2, step->gradients[0]);
    if (step->extras[0] != NULL && (backward_wants(step, 0) || backward_wants(step, 1))) {
        Array *standard = standardised_input(step);
        SHARE(step, 0, share_of_data(step, standard));
        SHARE(step, 1, chain(step->gradients[0], standard));
    }
}

static Array *normalise_unfused(const Composition *self) {
    const Normalise *settings = self->parameters;
    Centred centred = centre(self->data, settings->axis, false, settings->eps);
    Array *standard = op_divide(centred.deviations, centred.spread);
    return op_add(op_multiply(standard, self->inputs[1]), self->inputs[2]);
}

PRIVATE_OPERATOR(normalise, "layer_norm", "data gamma beta", .schema = PRIVATE_SCHEMA(Normalise),
                 PRIMITIVE(.write = normalise_write, .backward = normalise_backward,
                           .always_saves = SAVES_EVERY_INPUT, .extra_count = 1,
                           .unfused = normalise_unfused));

Array *normalise(Array *data, Array *gamma, Array *beta, int axis, double eps) {
    return check_not_negative("eps", eps)
               ? op_apply(&normalise_operator, INPUTS(data, gamma, beta), &(Normalise){axis, eps})
               : NULL;
}
