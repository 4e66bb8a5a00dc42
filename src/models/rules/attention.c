/* Attention and the rotary embedding. */
#include "models/rules/rules.h"

enum {
    QUERY,
    KEY,
    VALUE,
    MASK,
    PAST_KEY,
    PAST_VALUE,
    KEY_COUNTS
};

/* From (batch, time, heads * features) to (batch, heads, time, features), unless it is that. */
static NDArray *with_heads(NDArray *x, int64_t heads) {
    NDShape shape = nd_shape(x);
    if (shape.ndim != 3) {
        return check_rank("an input", x, 3, 4) ? x : NULL;
    }
    if (heads < 1) {
        return REFUSE(ND_ERROR_ARGUMENT, "an input with three axes needs its number of heads");
    }
    NDShape split = ND_SHAPE(shape.dims[0], shape.dims[1], heads, shape.dims[2] / heads);
    return moved_axis(reshaped(x, split), 2, 1);
}

static NDArray *shaped_like_input(NodeCall *self, NDArray *y) {
    NDShape shape = nd_shape(y);
    NDShape joined = ND_SHAPE(shape.dims[0], shape.dims[2], shape.dims[1] * shape.dims[3]);
    return rank_of(input_at(self, 0)) == 3 ? reshaped(moved_axis(y, 1, 2), joined) : y;
}

static NDArray *after_the_past(NodeCall *self, size_t position, size_t past) {
    NDArray *x =
        with_heads(input_at(self, position), attribute_integer(self->node, "kv_num_heads", 0));
    x = has_input(self, past) ? nd_concat(ND_LIST(input_at(self, past), x), 2) : x;
    give_output(self, position, x);
    return x;
}

static NDArray *both(NDArray *mask, NDArray *condition) {
    condition = converted(condition, ND_BOOL);
    return mask != ND_ABSENT ? nd_logical_and(mask, condition) : condition;
}

/* Narrows the mask to the keys that each query may see from where it is. */
static NDArray *within_reach(NodeCall *self, NDArray *mask, NDArray *query, NDArray *key) {
    int64_t queries = nd_shape(query).dims[2];
    NDArray *keys = counting(0, nd_shape(key).dims[2], query);
    int64_t past = has_input(self, PAST_KEY) ? nd_shape(input_at(self, PAST_KEY)).dims[2] : 0;
    NDArray *places = with_axis(counting(past, queries, query), 1);
    if (has_input(self, KEY_COUNTS)) {
        NDArray *counts = lined_up(input_at(self, KEY_COUNTS), 0, 4);
        mask = both(mask, nd_lesser(keys, counts));
        places = nd_add(places, nd_subtract(counts, nd_scalar(queries)));
    }
    int64_t back = attribute_integer(self->node, "left_window_size", -1);
    int64_t ahead = attribute_integer(self->node, "is_causal", 0) != 0
                        ? 0
                        : attribute_integer(self->node, "right_window_size", -1);
    NDArray *distances = nd_subtract(keys, places);
    mask = back >= 0 ? both(mask, nd_greater_equal(distances, nd_scalar(-back))) : mask;
    return ahead >= 0 ? both(mask, nd_lesser_equal(distances, nd_scalar(ahead))) : mask;
}

static NDArray *for_each_query_head(NDArray *x, NDArray *query) {
    return nd_repeat(x, nd_shape(query).dims[1] / max_int64(nd_shape(x).dims[1], 1), .axis = 1);
}

/* This holds all the scores, so it is only for capped ones, or where they are an output. */
static NDArray *attend_by_steps(NodeCall *self, NDArray *const *inputs,
                                const NDAttentionOptions *options) {
    NDArray *query = widened(inputs[QUERY]);
    NDArray *key = for_each_query_head(widened(inputs[KEY]), query);
    double cap = attribute_number(self->node, "softcap", 0);
    NDArray *steps[4] = {scaled(nd_matmul(query, key, .transpose_b = true), options->scale)};
    steps[1] = cap != 0 ? scaled(nd_tanh(scaled(steps[0], 1 / cap)), cap) : steps[0];
    steps[2] = options->bias != ND_ABSENT ? nd_add(steps[1], widened(options->bias)) : steps[1];
    if (options->mask != ND_ABSENT) {
        steps[2] = selected(options->mask, steps[2], nd_scalar(-INFINITY));
    }
    NDArray *sees_any =
        nd_not_equal(nd_max(steps[2], .axis = -1, .keepdims = true), nd_scalar(-INFINITY));
    steps[3] =
        selected(sees_any, nd_softmax(selected(sees_any, steps[2], nd_scalar(0))), nd_scalar(0));
    NDDType dtype = nd_dtype(inputs[QUERY]);
    int step = axis_within(attribute_integer(self->node, "qk_matmul_output_mode", 0), 4);
    give_output(self, 3, converted(steps[step], dtype));
    NDArray *value = for_each_query_head(converted(inputs[VALUE], nd_dtype(query)), query);
    return converted(nd_matmul(steps[3], value), dtype);
}

static NDArray *attention(NodeCall *self) {
    const Node *node = self->node;
    NDArray *inputs[] = {
        with_heads(input_at(self, QUERY), attribute_integer(node, "q_num_heads", 0)),
        after_the_past(self, KEY, PAST_KEY), after_the_past(self, VALUE, PAST_VALUE)};
    NDAttentionOptions options = {ND_DEFAULTS(NDAttentionOptions)};
    options.scale =
        attribute_number(node, "scale", 1 / sqrt((double)nd_shape(inputs[QUERY]).dims[3]));
    NDArray *given = input_at(self, MASK);
    if (given != ND_ABSENT && check_rank("the mask", given, 1, 4)) {
        bool is_mask = nd_dtype(given) == ND_BOOL;
        int last = rank_of(given) - 1;
        int64_t missing = nd_shape(inputs[KEY]).dims[2] - nd_shape(given).dims[last];
        given = is_mask ? given : converted(given, nd_dtype(inputs[QUERY]));
        *(is_mask ? &options.mask : &options.bias) =
            padded(given, last, 0, node->opset >= 24 ? missing : 0, is_mask ? 0 : -INFINITY);
    }
    options.mask = within_reach(self, options.mask, inputs[QUERY], inputs[KEY]);
    bool needs_scores = wants_output(self, 3) || attribute_number(node, "softcap", 0) != 0;
    return shaped_like_input(
        self, needs_scores ? attend_by_steps(self, inputs, &options)
                           : (nd_attention)(inputs[QUERY], inputs[KEY], inputs[VALUE], &options));
}

static bool is_plain_attention(const NodeCall *self, NDArray *query, NDArray *key, NDArray *bias) {
    NDShape scores = nd_shape(query);
    NDShape keys = nd_shape(key);
    int64_t axis = attribute_integer(self->node, "axis", -1);
    if (scores.ndim < 2 || keys.ndim != scores.ndim || (axis != -1 && axis != scores.ndim - 1)) {
        return false;
    }
    scores.dims[scores.ndim - 1] = keys.dims[keys.ndim - 1];
    NDShape added = bias != ND_ABSENT ? nd_shape(bias) : ND_SHAPE_0D;
    return added.ndim >= 0 && shape_broadcasts_to(&added, &scores);
}

/* The passes know no shapes, so what they took for attention may need its own steps after all. */
static NDArray *fused_attention(NodeCall *self) {
    NDArray *query = input_at(self, QUERY);
    NDArray *key = input_at(self, KEY);
    NDArray *value = input_at(self, VALUE);
    NDArray *bias = input_at(self, MASK);
    double scale = attribute_number(self->node, "scale", 1);
    if (is_plain_attention(self, query, key, bias) && rank_of(value) > 1) {
        int last = rank_of(key) - 1;
        return nd_attention(query, moved_axis(key, last, last - 1), value, .bias = bias,
                            .scale = scale);
    }
    NDArray *scores = scaled(nd_matmul(query, key), scale);
    scores = bias != ND_ABSENT ? nd_add(scores, bias) : scores;
    int axis = axis_attribute(self, scores, -1);
    NDArray *weights = self->node->opset < 13
                           ? reshaped(nd_softmax(as_matrix(scores, axis)), nd_shape(scores))
                           : nd_softmax(scores, .axis = axis);
    if (attribute_integer(self->node, "clears_nan", 0) != 0) {
        weights = selected(nd_isnan(weights), nd_scalar(0), weights);
    }
    return nd_matmul(weights, value);
}

const Rule fused_attention_rule = {"Attention", fused_attention, 3, 4, ""};

static NDArray *angles_at(NodeCall *self, size_t position, int64_t pairs) {
    NDArray *table = input_at(self, position);
    table = has_input(self, 3) ? taken(table, input_at(self, 3), 0) : table;
    return with_axis(sliced(table, 2, 0, pairs, 1), 1);
}

static NDArray *rotary_embedding(NodeCall *self) {
    const Node *node = self->node;
    NDArray *x = with_heads(input_at(self, 0), attribute_integer(node, "num_heads", 0));
    int64_t turned = attribute_integer(node, "rotary_embedding_dim", 0);
    int64_t pairs = (turned != 0 ? turned : nd_shape(x).dims[3]) / 2;
    return shaped_like_input(
        self, nd_rotary_embedding(x, angles_at(self, 1, pairs), angles_at(self, 2, pairs),
                                  .interleaved = attribute_integer(node, "interleaved", 0) != 0));
}

const Rule attention_rules[] = {
    {"Attention", attention, 3, 7,
     "is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap softmax_precision "
     "left_window_size right_window_size",
     .more_outputs = 3},
    {"RotaryEmbedding", rotary_embedding, 3, 4, "interleaved num_heads rotary_embedding_dim"},
    {0},
};
