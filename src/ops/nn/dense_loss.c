/* A dense layer joined to cross-entropy, as a fused primitive that takes a slice of the rows at a
 * time. Backward computes each slice's scores again, unless only the data needs a gradient, as
 * under a frozen weight. A row's gradient is then its loss's times a slope that forward can save.
 */
#include "ops/linalg/linalg.h"
#include "ops/nn/layer.h"

enum {
    MOST_SCORES = 1 << 23,
    /* Each slice packs the whole weight again, which fewer rows would not repay. */
    FEWEST_ROWS = 256,
};

/* The inputs: (rows, inputs), (classes, inputs), (rows,), and optionally (classes,). */
enum {
    DATA,
    WEIGHT,
    LABELS,
    BIAS
};

typedef struct DenseLoss {
    double smoothing;
} DenseLoss;

static int64_t rows_per_slice(const Array *weight) {
    return max_int64(MOST_SCORES / max_int64(array_shape(weight)->dims[0], 1), FEWEST_ROWS);
}

static Array *slice_from(Array *rows, int64_t first, const Array *weight) {
    return view_slice(rows, 0, first,
                      min_int64(rows_per_slice(weight), shape_of(rows).dims[0] - first));
}

static Array *scores_from(Array *const *inputs, int input_count, int64_t first) {
    return op_dense(slice_from(inputs[DATA], first, inputs[WEIGHT]), inputs[WEIGHT],
                    input_count > BIAS ? inputs[BIAS] : NULL);
}

/* The slope of each row's loss by its scores: the softmax, less the smoothed target. */
static Array *slopes_of(Array *scores, Array *labels, double smoothing) {
    Array *slopes = op_softmax(scores, 1);
    if (slopes == NULL || labels == NULL) {
        return NULL;
    }
    const int64_t *dims = array_shape(slopes)->dims;
    if (smoothing > 0) {
        op_add_into(slopes, slopes, op_scalar(-smoothing / (double)dims[1]));
    }
    Array *rows = reshape_exactly(slopes, &ND_SHAPE(dims[0], dims[1], 1));
    Array *positions =
        reshape_exactly(resolve_indices(labels, dims[1], INDEX_RAISE), &ND_SHAPE(dims[0], 1, 1));
    Array *target = op_full(ND_SHAPE_0D, smoothing - 1, dtype_of(slopes), context_of(slopes));
    return scatter(rows, positions, target, true, rows) != NULL ? slopes : NULL;
}

static bool joined_infer(const Call *call, Signature *result) {
    result->shape = *array_shape(call->inputs[LABELS]);
    return true;
}

static bool wants_only_data(const Call *call) {
    return call->node != NULL && call->node->edges[WEIGHT].node == NULL &&
           (call->input_count == BIAS || call->node->edges[BIAS].node == NULL);
}

static bool joined_write(const Call *call, Array *target) {
    UNRECORDED;
    double smoothing = ((const DenseLoss *)call->parameters)->smoothing;
    Array *const *inputs = call->inputs;
    Array *weight = inputs[WEIGHT];
    OWNED Array *data_slopes = wants_only_data(call)
                                   ? array_constant(array_shape(inputs[DATA]), array_dtype(target),
                                                    array_device(target), 0)
                                   : NULL;
    for (int64_t first = 0; first < array_size(target) && call_status() == ND_OK;
         first += rows_per_slice(weight)) {
        TEMPORARIES;
        Array *scores = scores_from(inputs, call->input_count, first);
        Array *labels = slice_from(inputs[LABELS], first, weight);
        op_assign(slice_from(target, first, weight),
                  smoothed_cross_entropy(scores, labels, 1, smoothing));
        if (data_slopes != NULL) {
            op_assign(slice_from(data_slopes, first, weight),
                      op_times_weight(slopes_of(scores, labels, smoothing), weight));
        }
    }
    return call_status() == ND_OK && (data_slopes == NULL || call_save_extra(call, 0, data_slopes));
}

/* The shares are float32 or float64, and start as zeros where they are wanted. */
static void add_slice(const Backward *step, int64_t first) {
    TEMPORARIES;
    Array *const *inputs = step->inputs;
    Array *const *shares = step->shares;
    Array *weight = inputs[WEIGHT];
    Array *slopes = slopes_of(scores_from(inputs, step->input_count, first),
                              slice_from(inputs[LABELS], first, weight),
                              ((const DenseLoss *)step->parameters)->smoothing);
    Array *g = view_with_new_axis(slice_from(step->gradients[0], first, weight), 1);
    if (slopes == NULL || !op_assign(slopes, chain(g, slopes))) {
        return;
    }
    if (shares[DATA] != NULL) {
        op_assign(slice_from(shares[DATA], first, weight), op_times_weight(slopes, weight));
    }
    Array *data = slice_from(inputs[DATA], first, weight);
    if (shares[WEIGHT] != NULL && data != NULL) {
        Factor factors[] = {{*array_shape(slopes), true}, {*array_shape(data), false}};
        factors_write(shares[WEIGHT], (Array *[]){slopes, data}, factors, shares[WEIGHT]);
    }
    if (step->input_count > BIAS && shares[BIAS] != NULL) {
        op_add_into(shares[BIAS], shares[BIAS], op_sum(slopes, .axis = 0));
    }
}

static void joined_backward(const Backward *step) {
    Array *g = step->gradients[0];
    if (step->extras[0] != NULL) {
        SHARE(step, DATA, chain(view_with_new_axis(g, 1), step->extras[0]));
        return;
    }
    for (int input = 0; input < step->input_count; input++) {
        SHARE(step, input, op_zeros(*input_shape(step, input), dtype_of(g), context_of(g)));
    }
    for (int64_t first = 0; first < array_size(g) && call_status() == ND_OK;
         first += rows_per_slice(step->inputs[WEIGHT])) {
        add_slice(step, first);
    }
}

static Array *joined_unfused(const Composition *self) {
    Array *const *inputs = self->inputs;
    Array *scores =
        op_dense(inputs[DATA], inputs[WEIGHT], self->input_count > BIAS ? inputs[BIAS] : NULL);
    return smoothed_cross_entropy(scores, inputs[LABELS], 1,
                                  ((const DenseLoss *)self->parameters)->smoothing);
}

PRIVATE_OPERATOR(joined, "linear_cross_entropy", "data weight labels",
                 .schema = PRIVATE_SCHEMA(DenseLoss), .weights = 1U << WEIGHT,
                 ROLES([LABELS] = ND_ROLE_INDEX),
                 PRIMITIVE(.infer = joined_infer, .write = joined_write,
                           .backward = joined_backward, .always_saves = SAVES_EVERY_INPUT,
                           .extra_count = 1, .unfused = joined_unfused));

Array *dense_cross_entropy(Array *data, Array *weight, Array *bias, Array *labels,
                           double smoothing) {
    NDShape shape = shape_of(data);
    NDShape batch = shape_of(labels);
    if (call_status() != ND_OK) {
        return NULL;
    }
    NDShape expected = shape.ndim > 0 ? shape_without_axis(&shape, shape.ndim - 1) : shape;
    bool is_large = shape.ndim > 1 && shape_equal(&batch, &expected) &&
                    shape_of(weight).ndim == 2 && size_of(labels) > rows_per_slice(weight);
    if (!is_large) { /* this also reports any shapes that do not fit */
        return smoothed_cross_entropy(op_dense(data, weight, bias), labels, -1, smoothing);
    }
    Array *inputs[] = {reshape_exactly(data, &ND_SHAPE(size_of(labels), shape.dims[batch.ndim])),
                       weight, reshape_exactly(labels, &ND_SHAPE(size_of(labels))), bias};
    Array *losses = op_apply(&joined_operator, (Inputs){inputs, bias != NULL ? BIAS + 1 : BIAS},
                             &(DenseLoss){smoothing});
    return reshape_exactly(losses, &batch);
}
