/* The median and other quantiles, by a sort. */
#include "ops/index/index.h"
#include <math.h>

enum {
    MOST_QUANTILES = 1 << 16
};

typedef struct Quantile {
    NDQuantileOptions options;
    NDValues q;
} Quantile;

/* As (kept, reduced, 1). */
static Array *rows_to_reduce(const Composition *self, const NDQuantileOptions *options,
                             NDShape *result) {
    AxisSet reduced = 0;
    if (!axes_choose(options->axis, &options->axes, self->shape.ndim, &reduced)) {
        return NULL;
    }
    reduced = reduced != 0 ? reduced : ~0U;
    int order[ND_MAX_AXES] = {0};
    int64_t sizes[2] = {1, 1};
    for (int turn = 0, placed = 0; turn < 2; turn++) {
        for (int axis = 0; axis < self->shape.ndim; axis++) {
            if (axis_set_has(reduced, axis) == turn) {
                order[placed++] = axis;
                sizes[turn] *= self->shape.dims[axis];
            }
        }
    }
    for (int axis = 0; axis < self->shape.ndim; axis++) {
        if ((options->keepdims || !axis_set_has(reduced, axis)) &&
            !shape_append(result, axis_set_has(reduced, axis) ? 1 : self->shape.dims[axis])) {
            return NULL;
        }
    }
    return sizes[1] > 0
               ? reshape_exactly(view_permuted(self->data, order), &ND_SHAPE(sizes[0], sizes[1], 1))
               : REFUSE(ND_ERROR_SHAPE, "shape %s has no elements along those axes",
                        SHAPE_TEXT(&self->shape));
}

/* Where a quantile lies among so many sorted elements. */
static double place_of(double share, int64_t count, NDQuantileMethod method) {
    double place = share * (double)(count - 1);
    switch (method) {
    case ND_QUANTILE_LOWER:
        return floor(place);
    case ND_QUANTILE_HIGHER:
        return ceil(place);
    case ND_QUANTILE_MIDPOINT:
        return (floor(place) + ceil(place)) / 2;
    case ND_QUANTILE_NEAREST:
        return place - remainder(place, 1);
    default:
        return place;
    }
}

static Array *at_places(Array *rows, Array *order, double *places, int64_t count) {
    NDShape shape = ND_SHAPE(1, count, 1);
    double *fractions = places + count;
    for (int64_t item = 0; item < count; item++) {
        fractions[item] = modf(places[item], &places[item]);
    }
    Array *below = op_array(places, shape, ND_INT64, context_of(rows));
    Array *share = op_array(fractions, shape, dtype_of(rows), context_of(rows));
    Array *lower = gather(rows, gather(order, below));
    Array *upper = gather(rows, gather(order, op_add(below, op_cast(op_sign(share), ND_INT64))));
    /* Equal neighbours give exactly their value, even an infinite one. */
    Array *mixed = op_add(op_multiply(one_minus(share), lower), chain(share, upper));
    return with_gradient_of(choose(op_equal(lower, upper), lower, mixed), mixed);
}

static Array *quantiles_of(const Composition *self, const NDQuantileOptions *options, NDValues q) {
    NDShape shape = q.count > 1 ? ND_SHAPE((int64_t)q.count) : ND_SHAPE_0D;
    Array *rows = rows_to_reduce(self, options, &shape);
    double *places = rows != NULL ? allocate_zeroed(2 * q.count, sizeof *places) : NULL;
    if (places == NULL) {
        return NULL;
    }
    int64_t length = array_shape(rows)->dims[1];
    for (size_t item = 0; item < q.count; item++) {
        places[item] = place_of(q.values[item], length, options->method);
    }
    rows = dtype_is_float(self->dtype) ? rows : op_cast(rows, ND_FLOAT32);
    Array *order = sorting_order(rows, false);
    Array *result = at_places(rows, order, places, (int64_t)q.count);
    free(places);
    Array *greatest = gather(op_detach(rows), view_slice(order, 1, length - 1, 1));
    result = choose(op_isnan(greatest), greatest, result);
    return reshape_exactly(view_permuted(result, (int[]){1, 0, 2}),
                           shape.ndim > 0 ? &shape : &ND_SHAPE(1));
}

static Array *quantile_compose(const Composition *self) {
    const Quantile *quantile = self->parameters;
    NDValues q = quantile->q;
    bool is_valid = q.count > 0 && q.count <= MOST_QUANTILES && q.values != NULL;
    for (size_t item = 0; item < q.count && is_valid; item++) {
        is_valid = q.values[item] >= 0 && q.values[item] <= 1;
    }
    return is_valid ? quantiles_of(self, &quantile->options, q)
                    : REFUSE(ND_ERROR_ARGUMENT, "q must be up to %d numbers from 0 to 1",
                             MOST_QUANTILES);
}

static Array *median_compose(const Composition *self) {
    return quantiles_of(self, self->parameters, ND_VALUES(0.5));
}

#define QUANTILE_KEYWORDS                                                                          \
    KEYWORD(NDQuantileOptions, axes, "The axes to reduce; by default all.", NAMED("axis")),        \
        KEYWORD(NDQuantileOptions, method, "What to give between two elements.",                   \
                CHOICES("linear lower higher midpoint nearest")),                                  \
        KEYWORD(NDQuantileOptions, keepdims, "Keep the reduced axes, with extent 1.")

PARAMETERS_SCHEMA(quantile_schema, NDQuantileOptions, Quantile,
                  KEYWORD(Quantile, q, "Shares from 0 to 1. Several give the result a first axis.",
                          REQUIRED),
                  QUANTILE_KEYWORDS);
OPTIONS_SCHEMA(median_schema, NDQuantileOptions, QUANTILE_KEYWORDS);
COMPOSITE(quantile, "", "a",
          "The values below which such shares of the elements lie; NaN if any is.",
          .schema = &quantile_schema, .accepts = ACCEPTS_NUMBERS, .traits = WIDENS,
          EXAMPLE("x, [0.25, 0.75], axis=1", "x, ND_VALUES(0.25, 0.75), .axis = 1"));
COMPOSITE(median, "", "a", "The middle element, or the mean of the two; NaN if any is.",
          .schema = &median_schema, .accepts = ACCEPTS_NUMBERS, .traits = WIDENS,
          EXAMPLE("x, axis=1", "x, .axis = 1"));
PUBLIC_UNARY(median, NDQuantileOptions)

NDArray *(nd_quantile)(NDArray *a, NDValues q, const NDQuantileOptions *options) {
    return operator_call(&quantile_operator, ND_LIST(a), options, &(Quantile){.q = q});
}
