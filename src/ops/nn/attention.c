/* Scaled dot-product attention. */
#include "ops/linalg/linalg.h"
#include "ops/nn/layer.h"
#include <math.h>

static bool check_operands(const Composition *self) {
    NDShape query = self->shape;
    NDShape key = shape_of(self->inputs[1]);
    NDShape value = shape_of(self->inputs[2]);
    return (query.ndim >= 2 && key.ndim >= 2 && value.ndim >= 2 &&
            query.dims[query.ndim - 1] == key.dims[key.ndim - 1] &&
            key.dims[key.ndim - 2] == value.dims[value.ndim - 2]) ||
           FAIL(ND_ERROR_SHAPE,
                "shapes %s, %s and %s are not (..., queries, features), (..., keys, features) and "
                "(..., keys, outputs)",
                SHAPE_TEXT(&query), SHAPE_TEXT(&key), SHAPE_TEXT(&value));
}

/* With at least one axis. */
static Array *like_scores(const char *name, Array *array, const NDShape *scores) {
    NDShape shape = shape_of(array);
    if (!shape_broadcasts_to(&shape, scores)) {
        return REFUSE(ND_ERROR_SHAPE, "a %s of shape %s does not broadcast to the scores' %s", name,
                      SHAPE_TEXT(&shape), SHAPE_TEXT(scores));
    }
    return shape.ndim > 0 ? array : view_with_new_axis(array, 0);
}

/* The last query sees every key, so that a few new queries can follow a cache of keys. */
static Array *causal_mask(const NDShape *scores, NDContext ctx) {
    int64_t queries = scores->dims[scores->ndim - 2];
    int64_t keys = scores->dims[scores->ndim - 1];
    Array *latest = plus(counting_along(scores, scores->ndim - 2, ctx), (double)(keys - queries));
    return op_lesser_equal(counting_along(scores, scores->ndim - 1, ctx), latest);
}

static Array *restrict_to(Array *allowed, Array *condition) {
    condition = op_cast(condition, ND_BOOL);
    return allowed != NULL ? op_logical_and(allowed, condition) : condition;
}

/* A mask of 0 and -inf, meant to be added, would otherwise hide just the keys that it should show.
 */
static Array *checked_mask(Array *mask) {
    return dtype_is_float(dtype_of(mask))
               ? resolve_or_complain(op_sign(op_detach(mask)), 2,
                                     "the mask has a negative value; give one that is added to the "
                                     "scores as the bias")
               : mask;
}

static bool find_scores_shape(const Composition *self, NDShape *scores) {
    NDShape query = self->shape;
    NDShape key = shape_of(self->inputs[1]);
    query.ndim -= 2;
    key.ndim -= 2;
    if (!shape_broadcast(&query, &key, scores)) {
        return false;
    }
    scores->dims[scores->ndim++] = query.dims[query.ndim];
    scores->dims[scores->ndim++] = key.dims[key.ndim];
    return true;
}

/* Each member is NULL where it would have no effect. */
typedef struct Masks {
    Array *bias;
    Array *allowed; /* for each score */
    Array *has_key; /* (..., queries, 1) */
    Array *is_seen; /* by any query: (..., keys, 1) */
} Masks;

static Masks find_masks(const Composition *self, const NDShape *scores) {
    const NDAttentionOptions *options = self->parameters;
    Masks masks = {NULL, NULL, NULL, NULL};
    Array *allowed = NULL;
    if (options->causal) {
        allowed = restrict_to(allowed, causal_mask(scores, self->ctx));
    }
    if (options->mask != ND_ABSENT) {
        allowed = restrict_to(allowed, like_scores("mask", checked_mask(self->inputs[3]), scores));
    }
    if (options->bias != ND_ABSENT) {
        masks.bias = like_scores("bias", self->inputs[self->input_count - 1], scores);
        allowed = restrict_to(allowed, op_not_equal(op_detach(masks.bias), op_scalar(-INFINITY)));
    }
    masks.allowed = allowed;
    bool has_own_mask = self->input_count > 3;
    bool has_few_keys = scores->dims[scores->ndim - 1] < scores->dims[scores->ndim - 2];
    if (has_own_mask || (options->causal && has_few_keys)) {
        masks.has_key = op_any(allowed, .axis = -1, .keepdims = true);
    }
    if (has_own_mask) {
        Array *is_seen = shape_of(allowed).ndim > 1 ? op_any(allowed, .axis = -2) : allowed;
        masks.is_seen = view_with_new_axis(is_seen, -1);
    }
    return masks;
}

static Array *mask_scores(const Composition *self, const Masks *masks, Array *scores) {
    scores = masks->bias != NULL ? op_add(scores, masks->bias) : scores;
    if (masks->allowed == NULL) {
        return scores;
    }
    Array *hidden = op_scalar(-INFINITY);
    if (masks->has_key != NULL) {
        /* A row that was all -inf would give NaN, and put it in every gradient. */
        Array *zero = op_zeros(ND_SHAPE_0D, self->dtype, self->ctx);
        hidden = choose(masks->has_key, hidden, zero);
    }
    return choose(masks->allowed, scores, hidden);
}

/* In a matrix product, a weight of 0 does not hide a NaN or an infinity. */
static Array *only_rows(Array *is_used, Array *rows) {
    return is_used != NULL ? choose(is_used, rows, op_scalar(0)) : rows;
}

static Array *attention_compose(const Composition *self) {
    const NDAttentionOptions *options = self->parameters;
    NDShape shape;
    if (!check_operands(self) || !check_probability("dropout", options->dropout) ||
        !find_scores_shape(self, &shape)) {
        return NULL;
    }
    Masks masks = find_masks(self, &shape);
    int64_t features = max_int64(self->shape.dims[self->shape.ndim - 1], 1);
    double scale = !isnan(options->scale) ? options->scale : 1 / sqrt((double)features);
    Array *query = times(self->data, scale);
    Array *key = self->inputs[1];
    if (nd_is_recording()) { /* hidden scores are replaced, so these two can spoil only gradients */
        query = only_rows(masks.has_key, query);
        key = only_rows(masks.is_seen, key);
    }
    Array *scores = mask_scores(self, &masks, op_matmul(query, key, false, true));
    Array *weights = op_softmax(scores, -1);
    weights = options->dropout > 0 ? op_dropout(weights, options->dropout) : weights;
    return only_rows(masks.has_key,
                     op_matmul(weights, only_rows(masks.is_seen, self->inputs[2]), false, false));
}

OPTIONS_SCHEMA(attention_schema, NDAttentionOptions,
               KEYWORD(NDAttentionOptions, mask, "Not 0 where a query may see a key.",
                       ROLE(CONDITION)),
               KEYWORD(NDAttentionOptions, bias, "Is added to the scores."),
               KEYWORD(NDAttentionOptions, causal,
                       "Hide later keys. The last query lines up with the last key."),
               KEYWORD(NDAttentionOptions, scale,
                       "Multiplies the scores; by default 1 / sqrt(features)."),
               KEYWORD(NDAttentionOptions, dropout, "The dropout of the weights."));
COMPOSITE(attention, "scaled_dot_product_attention", "query key value",
          "softmax(scale * query @ key.T) @ value, over the last two axes. A query that "
          "may see no key gives 0.",
          .schema = &attention_schema, .accepts = ACCEPTS_FLOATS, .traits = WIDENS | MIXES_INPUTS,
          EXAMPLE("x, x, x, causal=True", "x, x, x, .causal = true"));
PUBLIC_TERNARY(attention, NDAttentionOptions)
