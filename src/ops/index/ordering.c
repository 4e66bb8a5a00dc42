/* Sorting, the greatest few, and histograms. */
#include "dispatch/masks.h"
#include "ops/index/positions.h"
#include <inttypes.h>
#include <math.h>

#define SORT_KEYWORDS(Options)                                                                     \
    KEYWORD("axis", INT, Options, axis, "-1", "The axis to sort along; None flattens."),           \
        KEYWORD("is_ascend", BOOL, Options, is_ascend, "True", "Least first.")
#define POSITION_DTYPE_KEYWORD(Struct, member)                                                     \
    KEYWORD("dtype", DTYPE, Struct, member, "'float32'", "The dtype of the positions.")

static NDArray *sort_compose(const Composition *self) {
    const NDSortOptions *options = self->parameters;
    Along along;
    if (!along_axis(self, options->axis, &along)) {
        return NULL;
    }
    NDArray *rows = reshape_around(along.data, along.axis);
    return reshape_exactly(gather(rows, sorting_order(rows, !options->is_ascend)), &along.shape);
}

OPTIONS_SCHEMA(sort_schema, NDSortOptions, SORT_KEYWORDS(NDSortOptions));
COMPOSED_OPERATOR(sort, "", "data",
                  "The elements in order. The sort is stable, and NaN is greatest.",
                  .schema = &sort_schema);

NDArray *(nd_sort)(NDArray *data, const NDSortOptions *options) {
    return operator_call(&sort_operator, ND_LIST(data), options, NULL);
}

static NDArray *argsort_compose(const Composition *self) {
    const NDArgsortOptions *options = self->parameters;
    NDDType dtype = chosen_dtype(self, options->dtype, ND_FLOAT32);
    Along along;
    if (!along_axis(self, options->axis, &along) ||
        !check_positions_fit(dtype, along.shape.dims[along.axis])) {
        return NULL;
    }
    NDArray *order = sorting_order(reshape_around(along.data, along.axis), !options->is_ascend);
    return as_dtype(reshape_exactly(order, &along.shape), dtype);
}

OPTIONS_SCHEMA(argsort_schema, NDArgsortOptions, SORT_KEYWORDS(NDArgsortOptions),
               POSITION_DTYPE_KEYWORD(NDArgsortOptions, dtype));
COMPOSED_OPERATOR(argsort, "", "data", "The positions that would put the elements in order.",
                  .schema = &argsort_schema);

NDArray *(nd_argsort)(NDArray *data, const NDArgsortOptions *options) {
    return operator_call(&argsort_operator, ND_LIST(data), options, NULL);
}

typedef struct Topk {
    NDTopkOptions options;
    int64_t k;
} Topk;

static bool check_topk(const Topk *topk, int64_t extent, NDDType dtype) {
    if (topk->k > extent) {
        return FAIL(ND_ERROR_SHAPE, "k is %" PRId64 ", but the axis has only %" PRId64 " elements",
                    topk->k, extent);
    }
    NDTopkResult wanted = topk->options.ret_typ;
    return wanted == ND_TOPK_VALUE || wanted == ND_TOPK_MASK || check_positions_fit(dtype, extent);
}

static NDArray *topk_compose(const Composition *self) {
    const Topk *topk = self->parameters;
    NDTopkResult wanted = topk->options.ret_typ;
    NDDType dtype = chosen_dtype(self, topk->options.dtype, ND_FLOAT32);
    Along along;
    if (!along_axis(self, topk->options.axis, &along) ||
        !check_topk(topk, along.shape.dims[along.axis], dtype)) {
        return NULL;
    }
    NDShape shape = along.shape;
    shape.dims[along.axis] = topk->k > 0 ? topk->k : shape.dims[along.axis];
    NDArray *rows = reshape_around(along.data, along.axis);
    NDArray *best = leading_order(rows, !topk->options.is_ascend, shape.dims[along.axis]);
    if (wanted == ND_TOPK_MASK) {
        return as_mask(reshape_exactly(
            scatter(nd_zeros_like(rows), best, nd_scalar(1), false, ND_ABSENT), &self->shape));
    }
    NDArray *values =
        wanted != ND_TOPK_INDICES ? reshape_exactly(gather(rows, best), &shape) : NULL;
    if (wanted == ND_TOPK_VALUE || (wanted == ND_TOPK_BOTH && !compose_yield(self, values))) {
        return values;
    }
    return reshape_exactly(nd_cast(best, dtype), &shape);
}

SCHEMA(topk_schema, NDTopkOptions, Topk, (.options = {ND_DEFAULTS(NDTopkOptions)}, .k = 1),
       KEYWORD("axis", INT, Topk, options.axis, "-1", "The axis to search; None flattens."),
       KEYWORD("k", INT64, Topk, k, "1", "How many; 0 or less takes all."),
       CHOICE_KEYWORD("ret_typ", "indices value mask both", Topk, options.ret_typ, "'indices'",
                      "What to return. 'both' gives the values, then the indices."),
       KEYWORD("is_ascend", BOOL, Topk, options.is_ascend, "False", "Take the least instead."),
       POSITION_DTYPE_KEYWORD(Topk, options.dtype));
COMPOSED_OPERATOR(topk, "", "data", "The k greatest elements along an axis, in order.",
                  .schema = &topk_schema, .traits = SEVERAL_RESULTS);

NDArray *(nd_topk)(NDArray *data, int64_t k, const NDTopkOptions *options) {
    PUBLIC_CALL(options);
    NDTopkOptions chosen = {ND_DEFAULTS(NDTopkOptions)};
    NDArray *results[2] = {NULL};
    if (call_read_options(&chosen, sizeof chosen, options) &&
        ((chosen.ret_typ == ND_TOPK_BOTH) == (chosen.indices != NULL) ||
         FAIL(ND_ERROR_ARGUMENT,
              ".ret_typ = ND_TOPK_BOTH and .indices, a place for them, go together"))) {
        operator_call_several(&topk_operator, ND_LIST(data), options, &(Topk){.k = k}, results, 2);
    }
    if (chosen.indices != NULL) {
        *chosen.indices = results[1];
    }
    return results[0];
}

static NDArray *edges_between(const Composition *self, NDArray *low, NDArray *high, int64_t bins) {
    NDArray *steps = nd_arange(0, (double)bins + 1, .dtype = nd_dtype(low), .ctx = self->ctx);
    NDArray *edges =
        nd_add(low, nd_multiply(steps, nd_divide(nd_subtract(high, low), nd_scalar((double)bins))));
    return choose(nd_equal(steps, nd_scalar((double)bins)), high, edges);
}

/* As in NumPy, a range of one point grows by a half on each side, and that of no data is [0, 1]. */
static NDArray *even_edges(const Composition *self, NDArray *values) {
    const NDHistogramOptions *options = self->parameters;
    const double *range = options->range.count > 0 ? options->range.values : (const double[]){0, 1};
    if (options->bins < 1) {
        return REFUSE(ND_ERROR_ARGUMENT, "there must be at least one bin, not %" PRId64,
                      options->bins);
    }
    if ((options->range.count != 0 && options->range.count != 2) || range == NULL ||
        !(range[0] <= range[1]) || isinf(range[1] - range[0])) {
        return REFUSE(ND_ERROR_ARGUMENT, "the range must be two finite numbers, the lower first");
    }
    bool follows_data = options->range.count == 0 && nd_size(values) > 0;
    NDArray *low =
        follows_data ? nd_min(values)
                     : nd_full(ND_SHAPE(1), range[0], .dtype = nd_dtype(values), .ctx = self->ctx);
    NDArray *high =
        follows_data ? nd_max(values)
                     : nd_full(ND_SHAPE(1), range[1], .dtype = nd_dtype(values), .ctx = self->ctx);
    NDArray *margin = times(nd_equal(low, high), 0.5);
    return edges_between(self, nd_subtract(low, margin), nd_add(high, margin), options->bins);
}

static NDArray *count_in_bins(NDArray *values, NDArray *edges, int64_t bins) {
    NDArray *is_inside = nd_logical_and(nd_greater_equal(values, view_slice(edges, 0, 0, 1)),
                                        nd_lesser_equal(values, view_slice(edges, 0, bins, 1)));
    NDArray *inner_edges = reshape_around(view_slice(edges, 0, 1, bins - 1), 0);
    NDArray *counts = nd_zeros(ND_SHAPE(1, bins, 1), .dtype = ND_INT64, .ctx = nd_context(values));
    counts = scatter(counts, count_at_most(inner_edges, values), nd_cast(is_inside, ND_INT64), true,
                     ND_ABSENT);
    return reshape_exactly(counts, &ND_SHAPE(bins));
}

/* Integers are compared as the widest float that the device has, unless their edges are given. */
static NDDType comparison_dtype(const Composition *self) {
    if (dtype_is_float(self->dtype) || self->input_count > 1) {
        return dtype_widened(self->dtype);
    }
    return array_device(self->call->inputs[0])->has_float64 ? ND_FLOAT64 : ND_FLOAT32;
}

static NDArray *histogram_compose(const Composition *self) {
    ND_PAUSE;
    NDDType dtype = comparison_dtype(self);
    NDArray *values =
        reshape_exactly(as_dtype(self->data, dtype), &ND_SHAPE(1, shape_size(&self->shape), 1));
    NDArray *edges =
        self->input_count > 1 ? as_dtype(self->inputs[1], dtype) : even_edges(self, values);
    NDShape shape = nd_shape(edges);
    if (shape.ndim != 1 || shape.dims[0] < 2) {
        return REFUSE(ND_ERROR_SHAPE, "the edges must be a vector of at least two numbers");
    }
    if (!compose_yield(self, count_in_bins(values, edges, shape.dims[0] - 1))) {
        return NULL;
    }
    return as_dtype(edges, dtype_is_float(self->dtype) || self->input_count > 1 ? self->dtype
                                                                                : ND_FLOAT32);
}

OPTIONS_SCHEMA(histogram_schema, NDHistogramOptions,
               KEYWORD("bins", INT64, NDHistogramOptions, bins, "10", "How many equal bins."),
               KEYWORD("range", VALUES, NDHistogramOptions, range, "None",
                       "The outer edges; by default the least and greatest element."),
               KEYWORD("edges", ARRAY, NDHistogramOptions, edges, "None",
                       "Ascending edges, in place of bins and range."));
COMPOSED_OPERATOR(histogram, "", "a",
                  "The count in each bin, as int64, and the edges. A bin includes its left edge, "
                  "and the last one both.",
                  .schema = &histogram_schema, .accepts = ACCEPTS_NUMBERS,
                  .traits = SEVERAL_RESULTS | IGNORES_VALUES);

NDHistogram(nd_histogram)(NDArray *data, const NDHistogramOptions *options) {
    NDArray *results[2];
    operator_call_several(&histogram_operator, ND_LIST(data), options, NULL, results, 2);
    return (NDHistogram){results[0], results[1]};
}

const Operator *const ordering_operators[] = {&sort_operator, &argsort_operator, &topk_operator,
                                              &histogram_operator, NULL};
