/* Sorting, the greatest few, and histograms. */
#include "dispatch/masks.h"
#include "ops/index/index.h"
#include <inttypes.h>
#include <math.h>

#define SORT_KEYWORDS(Options)                                                                     \
    KEYWORD(Options, axis, "The axis to sort along; None flattens."),                              \
        KEYWORD(Options, is_ascend, "Least first.")
#define POSITION_DTYPE_KEYWORD(Options)                                                            \
    KEYWORD(Options, dtype, "The dtype of the positions.", DTYPE, IMPLIES("'float32'"))

static Array *sort_compose(const Composition *self) {
    const NDSortOptions *options = self->parameters;
    Along along;
    if (!along_axis(self, options->axis, &along)) {
        return NULL;
    }
    Array *rows = reshape_around(along.data, along.axis);
    return reshape_exactly(gather(rows, sorting_order(rows, !options->is_ascend)), &along.shape);
}

OPTIONS_SCHEMA(sort_schema, NDSortOptions, SORT_KEYWORDS(NDSortOptions));
COMPOSITE(sort, "", "data", "The elements in order. The sort is stable, and NaN is greatest.",
          .schema = &sort_schema, EXAMPLE("x, is_ascend=False", "x, .is_ascend = false"));
PUBLIC_UNARY(sort, NDSortOptions)

static Array *argsort_compose(const Composition *self) {
    const NDArgsortOptions *options = self->parameters;
    NDDType dtype = chosen_dtype(self, options->dtype, ND_FLOAT32);
    Along along;
    if (!along_axis(self, options->axis, &along) ||
        !check_positions_fit(dtype, along.shape.dims[along.axis])) {
        return NULL;
    }
    Array *order = sorting_order(reshape_around(along.data, along.axis), !options->is_ascend);
    return as_dtype(reshape_exactly(order, &along.shape), dtype);
}

OPTIONS_SCHEMA(argsort_schema, NDArgsortOptions, SORT_KEYWORDS(NDArgsortOptions),
               POSITION_DTYPE_KEYWORD(NDArgsortOptions));
COMPOSITE(argsort, "", "data", "The positions that would put the elements in order.",
          .schema = &argsort_schema);
PUBLIC_UNARY(argsort, NDArgsortOptions)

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

static Array *topk_compose(const Composition *self) {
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
    Array *rows = reshape_around(along.data, along.axis);
    Array *best = leading_order(rows, !topk->options.is_ascend, shape.dims[along.axis]);
    if (wanted == ND_TOPK_MASK) {
        return as_mask(reshape_exactly(
            scatter(op_full_like(rows, 0), best, op_scalar(1), false, NULL), &self->shape));
    }
    Array *positions =
        wanted != ND_TOPK_VALUE ? reshape_exactly(op_cast(best, dtype), &shape) : NULL;
    if (wanted == ND_TOPK_INDICES || (wanted == ND_TOPK_BOTH && !add_result(self, positions))) {
        return positions;
    }
    return reshape_exactly(gather(rows, best), &shape);
}

SCHEMA(topk_schema, NDTopkOptions, Topk, (.options = {ND_DEFAULTS(NDTopkOptions)}, .k = 1),
       KEYWORD(NDTopkOptions, axis, "The axis to search; None flattens."),
       KEYWORD(Topk, k, "How many; 0 or less takes all."),
       KEYWORD(NDTopkOptions, ret_typ, "What to return. 'both' gives the values, then the indices.",
               CHOICES("indices value mask both")),
       KEYWORD(NDTopkOptions, is_ascend, "Take the least instead."),
       POSITION_DTYPE_KEYWORD(NDTopkOptions));
COMPOSITE(topk, "", "data", "The k greatest elements along an axis, in order.",
          .schema = &topk_schema, .traits = SEVERAL_RESULTS,
          EXAMPLE("x, k=2, ret_typ='value'", "x, 2, .ret_typ = ND_TOPK_VALUE"));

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

static Array *edges_between(const Composition *self, Array *low, Array *high, int64_t bins) {
    Array *steps = op_arange(bins < INT64_MAX ? bins + 1 : bins, dtype_of(low), self->ctx);
    Array *edges =
        op_add(low, op_multiply(steps, op_divide(op_subtract(high, low), op_scalar((double)bins))));
    return choose(op_equal(steps, op_scalar((double)bins)), high, edges);
}

/* As in NumPy, a range of one point grows by a half on each side, and that of no data is [0, 1]. */
static Array *even_edges(const Composition *self, Array *values) {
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
    bool follows_data = options->range.count == 0 && size_of(values) > 0;
    Array *low =
        follows_data ? op_min(values) : op_full(ND_SHAPE(1), range[0], dtype_of(values), self->ctx);
    Array *high =
        follows_data ? op_max(values) : op_full(ND_SHAPE(1), range[1], dtype_of(values), self->ctx);
    Array *margin = times(op_equal(low, high), 0.5);
    return edges_between(self, op_subtract(low, margin), op_add(high, margin), options->bins);
}

static Array *count_in_bins(Array *values, Array *edges, int64_t bins) {
    Array *is_inside = op_logical_and(op_greater_equal(values, view_slice(edges, 0, 0, 1)),
                                      op_lesser_equal(values, view_slice(edges, 0, bins, 1)));
    Array *inner_edges = reshape_around(view_slice(edges, 0, 1, bins - 1), 0);
    Array *counts = op_zeros(ND_SHAPE(1, bins, 1), ND_INT64, context_of(values));
    counts = scatter(counts, count_at_most(inner_edges, values), op_cast(is_inside, ND_INT64), true,
                     NULL);
    return reshape_exactly(counts, &ND_SHAPE(bins));
}

/* Integers are compared as the widest float that the device has, unless their edges are given. */
static NDDType comparison_dtype(const Composition *self) {
    if (dtype_is_float(self->dtype) || self->input_count > 1) {
        return dtype_widened(self->dtype);
    }
    return array_device(self->call->inputs[0])->has_float64 ? ND_FLOAT64 : ND_FLOAT32;
}

static Array *histogram_compose(const Composition *self) {
    ND_PAUSE;
    NDDType dtype = comparison_dtype(self);
    Array *values =
        reshape_exactly(as_dtype(self->data, dtype), &ND_SHAPE(1, shape_size(&self->shape), 1));
    Array *edges =
        self->input_count > 1 ? as_dtype(self->inputs[1], dtype) : even_edges(self, values);
    NDShape shape = shape_of(edges);
    if (shape.ndim != 1 || shape.dims[0] < 2) {
        return REFUSE(ND_ERROR_SHAPE, "the edges must be a vector of at least two numbers");
    }
    Array *counts = count_in_bins(values, edges, shape.dims[0] - 1);
    bool keeps_dtype = dtype_is_float(self->dtype) || self->input_count > 1;
    return add_result(self, as_dtype(edges, keeps_dtype ? self->dtype : ND_FLOAT32)) ? counts
                                                                                     : NULL;
}

OPTIONS_SCHEMA(histogram_schema, NDHistogramOptions,
               KEYWORD(NDHistogramOptions, bins, "How many equal bins."),
               KEYWORD(NDHistogramOptions, range,
                       "The outer edges; by default the least and greatest element."),
               KEYWORD(NDHistogramOptions, edges, "Ascending edges, in place of bins and range."));
COMPOSITE(histogram, "", "a",
          "The count in each bin, as int64, and the edges. A bin includes its left edge, "
          "and the last one both.",
          .schema = &histogram_schema, .accepts = ACCEPTS_NUMBERS,
          .traits = SEVERAL_RESULTS | NO_HISTORY,
          EXAMPLE("x, bins=3, range=(0, 6)", "x, .bins = 3, .range = ND_VALUES(0, 6)"));
PUBLIC_PAIR(NDHistogram, histogram, NDHistogramOptions)
