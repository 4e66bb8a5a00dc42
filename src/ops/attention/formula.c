/* Attention as products and a softmax. It serves where there is no tiled kernel, and for gradients
 * of higher orders. */
#include "ndarray/fusion/recipe.h"
#include "ops/attention/attention.h"
#include <math.h>

enum {
    MOST_SCORES = 1 << 22,
    /* With fewer, the products would be slow. Their scores take about as much room as the keys. */
    FEWEST_QUERIES = 64,
};

/* Some queries, and the keys that they can reach. Each mask is NULL where it would have no effect.
 */
typedef struct Slice {
    const AttentionInputs *inputs;
    Range queries;
    Range keys;
    NDShape shape; /* of its scores */
    NDDType dtype;
    NDContext ctx;
    Array *bias;
    Array *allowed; /* for each score */
    Array *has_key; /* (..., queries, 1) */
    Array *is_seen; /* by any query: (..., keys, 1) */
} Slice;

static Array *rows_of(Array *array, Range rows) {
    return view_slice(array, shape_of(array).ndim - 2, rows.first, rows.end - rows.first);
}

/* Of an array that broadcasts against all the scores. */
static Array *part_of(const Slice *slice, Array *array) {
    Range keys = slice->keys;
    Array *rows = extent_from_end(array, 2) != 1 ? rows_of(array, slice->queries) : array;
    return extent_from_end(array, 1) != 1
               ? view_slice(rows, slice->shape.ndim - 1, keys.first, keys.end - keys.first)
               : rows;
}

static Array *both(Array *allowed, Array *condition) {
    condition = as_dtype(condition, ND_BOOL);
    return allowed != NULL ? op_logical_and(allowed, condition) : condition;
}

static Array *within_reach(const Slice *slice, int64_t lag) {
    const AttentionKernel *settings = slice->inputs->settings;
    int axes = slice->shape.ndim;
    int64_t own = slice->queries.first + lag - slice->keys.first; /* the first query's key */
    Array *queries = counting_along(&slice->shape, axes - 2, slice->ctx);
    Array *keys = counting_along(&slice->shape, axes - 1, slice->ctx);
    Array *allowed = NULL;
    if (own + settings->reach_ahead < slice->shape.dims[axes - 1] - 1) {
        Array *latest = plus(queries, (double)(own + settings->reach_ahead));
        allowed = both(allowed, op_lesser_equal(keys, latest));
    }
    if (own + slice->shape.dims[axes - 2] - 1 - settings->reach_back > 0) {
        Array *earliest = plus(queries, (double)(own - settings->reach_back));
        allowed = both(allowed, op_greater_equal(keys, earliest));
    }
    return allowed;
}

static Slice slice_of(const AttentionInputs *inputs, Range queries) {
    int64_t keys = extent_from_end(inputs->key, 2);
    int64_t lag = keys - extent_from_end(inputs->query, 2);
    Slice slice = {inputs, queries, attention_reach(inputs->settings, queries, lag, keys),
                   .dtype = dtype_widened(array_dtype(inputs->query)),
                   .ctx = context_of(inputs->query)};
    slice.shape =
        with_matrix(inputs->query, queries.end - queries.first, slice.keys.end - slice.keys.first);
    slice.allowed = within_reach(&slice, lag);
    if (inputs->mask != NULL) {
        slice.allowed = both(slice.allowed, part_of(&slice, inputs->mask));
    }
    if (inputs->bias != NULL) {
        slice.bias = as_dtype(part_of(&slice, inputs->bias), slice.dtype);
        slice.allowed =
            both(slice.allowed, op_not_equal(op_detach(slice.bias), op_scalar(-INFINITY)));
    }
    bool has_own_mask = inputs->mask != NULL || inputs->bias != NULL;
    if (has_own_mask || (slice.allowed != NULL && queries.first + lag < 0)) {
        slice.has_key = op_any(slice.allowed, .axis = -1, .keepdims = true);
    }
    if (has_own_mask) {
        slice.is_seen = view_with_new_axis(op_any(slice.allowed, .axis = -2), -1);
    }
    return slice;
}

/* In a matrix product, a weight of 0 does not hide a NaN or an infinity. */
static Array *only_rows(Array *is_used, Array *rows) {
    return is_used != NULL ? choose(is_used, rows, op_scalar(0)) : rows;
}

static Array *scaled_queries(const Slice *slice) {
    Array *rows = as_dtype(rows_of(slice->inputs->query, slice->queries), slice->dtype);
    return only_rows(slice->has_key, times(rows, slice->inputs->settings->scale));
}

static Array *seen_rows(const Slice *slice, Array *keys_or_values) {
    return only_rows(slice->is_seen, as_dtype(rows_of(keys_or_values, slice->keys), slice->dtype));
}

static Array *weights_of(const Slice *slice, Array *queries, Array *keys) {
    Array *scores = op_matmul(queries, keys, false, true);
    scores = slice->bias != NULL ? op_add(scores, slice->bias) : scores;
    Array *hidden = op_scalar(-INFINITY);
    if (slice->has_key != NULL) {
        /* A row that was all -inf would give NaN, and put it in every gradient. */
        hidden = choose(slice->has_key, hidden, op_zeros(ND_SHAPE_0D, slice->dtype, slice->ctx));
    }
    return op_softmax(slice->allowed != NULL ? choose(slice->allowed, scores, hidden) : scores, -1);
}

/* The draws are those of each score's position among all the scores. NULL if nothing is dropped. */
static Array *dropout_factors(const Slice *slice) {
    const AttentionKernel *settings = slice->inputs->settings;
    if (settings->threshold == 0) {
        return NULL;
    }
    NDShape whole = scores_shape(slice->inputs);
    NDShape column = with_matrix(slice->inputs->query, whole.dims[whole.ndim - 2], 1);
    Array *rows = reshape_exactly(op_arange(shape_size(&column), ND_INT64, slice->ctx), &column);
    Array *starts = times(rows_of(rows, slice->queries), (double)whole.dims[whole.ndim - 1]);
    Array *positions = op_add(plus(starts, (double)slice->keys.first),
                              counting_along(&slice->shape, whole.ndim - 1, slice->ctx));
    if (slice->inputs->first_draw != NULL) {
        positions = op_add(positions, slice->inputs->first_draw);
    }
    Formula draw = {OP_RANDOM_BITS,
                    ND_INT64,
                    {op_full(ND_SHAPE_0D, (int64_t)settings->key, ND_INT64, slice->ctx), positions,
                     op_full(ND_SHAPE_0D, DROPOUT_BITS, ND_INT64, slice->ctx)}};
    Array *draws =
        call_status() == ND_OK ? temporary(array_defer(&draw, &slice->shape, ND_INT64)) : NULL;
    Array *survives = op_greater_equal(draws, op_scalar(settings->threshold));
    return times(op_cast(survives, slice->dtype), settings->survivor_scale);
}

static Array *after_dropout(Array *weights, Array *factors) {
    return factors != NULL ? product_or_zero(weights, factors) : weights;
}

static Array *results_of(const AttentionInputs *inputs, Range queries) {
    Slice slice = slice_of(inputs, queries);
    Array *weights = weights_of(&slice, scaled_queries(&slice), seen_rows(&slice, inputs->key));
    weights = after_dropout(weights, dropout_factors(&slice));
    return only_rows(slice.has_key,
                     op_matmul(weights, seen_rows(&slice, inputs->value), false, false));
}

Array *attention_formula(const AttentionInputs *inputs) {
    return results_of(inputs, (Range){0, extent_from_end(inputs->query, 2)});
}

static int64_t queries_per_slice(const AttentionInputs *inputs) {
    NDShape per_query = with_matrix(inputs->query, 1, extent_from_end(inputs->key, 2));
    return max_int64(MOST_SCORES / max_int64(shape_size(&per_query), 1), FEWEST_QUERIES);
}

bool attention_needs_slices(const AttentionInputs *inputs) {
    return queries_per_slice(inputs) < extent_from_end(inputs->query, 2);
}

static Range slice_from(const AttentionInputs *inputs, int64_t first) {
    return (Range){first,
                   min_int64(first + queries_per_slice(inputs), extent_from_end(inputs->query, 2))};
}

bool attention_by_slices(const AttentionInputs *inputs, Array *target) {
    for (Range queries = slice_from(inputs, 0);
         queries.first < queries.end && call_status() == ND_OK;
         queries = slice_from(inputs, queries.end)) {
        TEMPORARIES;
        op_assign(rows_of(target, queries), results_of(inputs, queries));
    }
    return call_status() == ND_OK;
}

/* As (sets, the queries of every matrix that shares one, the last axis). */
static Array *by_sets(Array *array, const NDShape *sets) {
    NDShape shape = shape_of(array);
    int order[ND_MAX_AXES];
    int count = 0;
    int batch = sets->ndim - 2;
    for (int pass = 0; pass < 2; pass++) {
        for (int axis = 0; axis < sets->ndim; axis++) {
            bool is_of_sets = axis < batch && sets->dims[axis] != 1;
            if (is_of_sets == (pass == 0)) {
                order[count++] = axis;
            }
        }
    }
    int64_t set_count = shape_product(sets, 0, batch);
    return array == NULL ? NULL
                         : reshape_exactly(
                               view_permuted(array, order),
                               &ND_SHAPE(set_count, shape_product(&shape, 0, batch + 1) / set_count,
                                         shape.dims[batch + 1]));
}

/* Adds the transposed factors times the rows, over all the queries that share each key. */
static void add_to_keys(Array *total, const Slice *slice, Array *factors, Array *rows) {
    Array *target = rows_of(total, slice->keys);
    if (target != NULL) {
        NDShape shape = shape_of(target);
        Array *share = op_matmul(by_sets(factors, &shape), by_sets(rows, &shape), true, false);
        op_add_into(target, target, reshape_exactly(share, &shape));
    }
}

static void add_gradients(const Slice *slice, Array *all_gradients, Array *const *gradients) {
    const AttentionInputs *inputs = slice->inputs;
    Array *queries = scaled_queries(slice);
    Array *keys = seen_rows(slice, inputs->key);
    Array *weights = weights_of(slice, queries, keys);
    Array *factors = dropout_factors(slice);
    Array *g = only_rows(slice->has_key, rows_of(all_gradients, slice->queries));
    add_to_keys(gradients[2], slice, after_dropout(weights, factors), g);

    Array *pull =
        after_dropout(op_matmul(g, seen_rows(slice, inputs->value), false, true), factors);
    Array *expected = op_sum(product_or_zero(pull, weights), .axis = -1, .keepdims = true);
    Array *of_scores = product_or_zero(op_subtract(pull, expected), weights);
    add_to_keys(gradients[1], slice, of_scores, queries);
    op_assign(rows_of(gradients[0], slice->queries),
              times(op_matmul(of_scores, keys, false, false), inputs->settings->scale));
    if (gradients[3] != NULL) {
        op_assign(part_of(slice, gradients[3]), of_scores);
    }
}

bool attention_gradients_by_slices(const AttentionInputs *inputs, Array *gradient,
                                   Array *const *gradients) {
    for (Range queries = slice_from(inputs, 0);
         queries.first < queries.end && call_status() == ND_OK;
         queries = slice_from(inputs, queries.end)) {
        TEMPORARIES;
        Slice slice = slice_of(inputs, queries);
        if (slice.keys.first < slice.keys.end) {
            add_gradients(&slice, gradient, gradients);
        }
    }
    return call_status() == ND_OK;
}
