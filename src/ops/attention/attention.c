/* Scaled dot-product attention: checking its arguments, and lining up their batch axes. */
#include "ops/attention/attention.h"

#include <inttypes.h>
#include <math.h>

enum {
    HEADS = 3 /* the place of their axis, from the end */
};

static bool check_shapes(const Composition *self) {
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

static bool check_alike(const Composition *self) {
    for (int item = 1; item < self->input_count; item++) {
        const Array *input = self->inputs[item];
        if (array_device(input) != array_device(self->data)) {
            return FAIL(ND_ERROR_CONTEXT,
                        "the operands are on %s and %s; move one with nd_as_in_context",
                        array_device(self->data)->name, array_device(input)->name);
        }
        if (input_is_value(self->call, item) &&
            dtype_widened(array_dtype(input)) != dtype_widened(self->dtype)) {
            return FAIL(ND_ERROR_DTYPE, "the operands are %s and %s; nd_cast one to the other",
                        nd_dtype_name(self->dtype), nd_dtype_name(array_dtype(input)));
        }
    }
    return true;
}

/* How many query heads share a head of keys, where broadcasting does not do that already. */
static int64_t heads_per_group(const Composition *self) {
    const Array *key = self->inputs[1];
    if (self->shape.ndim <= HEADS || self->shape.ndim == ND_MAX_AXES ||
        array_shape(key)->ndim != self->shape.ndim ||
        array_shape(self->inputs[2])->ndim != self->shape.ndim) {
        return 1;
    }
    int64_t heads = extent_from_end(self->data, HEADS);
    int64_t groups = extent_from_end(key, HEADS);
    bool is_grouped = groups > 1 && heads > groups && heads % groups == 0 &&
                      extent_from_end(self->inputs[2], HEADS) == groups;
    return is_grouped ? heads / groups : 1;
}

/* Broadcasts an array's batch axes into those of the shape. */
static bool join_batch(NDShape *shape, const Array *array, int64_t group) {
    NDShape own = with_matrix(array, 1, 1);
    if (group > 1) {
        own.dims[own.ndim - HEADS] *= group;
    }
    NDShape before = *shape;
    return shape_broadcast(&before, &own, shape);
}

static bool check_like_scores(const char *name, const Array *array, const NDShape *scores) {
    return array == NULL || shape_broadcasts_to(array_shape(array), scores) ||
           FAIL(ND_ERROR_SHAPE, "a %s of shape %s does not broadcast to the scores' %s", name,
                SHAPE_TEXT(array_shape(array)), SHAPE_TEXT(scores));
}

/* The shape of the results, once the mask and the bias are seen to fit. */
static bool find_results_shape(const AttentionInputs *inputs, int64_t group, NDShape *shape) {
    *shape = with_matrix(inputs->query, extent_from_end(inputs->query, 2), 1);
    if (!join_batch(shape, inputs->key, group)) {
        fault_append("; heads can be grouped only if the arrays have the same 4 to 7 axes");
        return false;
    }
    shape->dims[shape->ndim - 1] = extent_from_end(inputs->key, 2);
    if (!check_like_scores("mask", inputs->mask, shape) ||
        !check_like_scores("bias", inputs->bias, shape) ||
        !join_batch(shape, inputs->value, group)) {
        return false;
    }
    shape->dims[shape->ndim - 1] = extent_from_end(inputs->value, 1);
    return true;
}

/* A mask of 0 and -inf, meant to be added, would otherwise hide just the keys that it should show.
 */
static Array *checked_mask(Array *mask) {
    if (dtype_is_float(dtype_of(mask))) {
        mask = resolve_or_complain(op_sign(op_detach(mask)), 2,
                                   "the mask has a negative value; give one that is added to the "
                                   "scores as the bias");
    }
    return as_dtype(mask, ND_BOOL);
}

/* With the results' number of axes, and with grouped heads as (groups, heads of a group). */
static Array *lined_up(Array *array, const NDShape *results, int64_t group) {
    while (array != NULL && array_shape(array)->ndim < results->ndim) {
        array = view_with_new_axis(array, 0);
    }
    if (array == NULL || group == 1) {
        return array;
    }
    NDShape shape = *array_shape(array);
    int heads = shape.ndim - HEADS;
    int64_t members = shape.dims[heads] == results->dims[heads] ? group : 1;
    shape.dims[shape.ndim++] = extent_from_end(array, 1);
    shape.dims[heads + 2] = extent_from_end(array, 2);
    shape.dims[heads + 1] = members;
    shape.dims[heads] /= members;
    return reshape_exactly(array, &shape);
}

static Array *with_whole_batch(Array *query, const NDShape *results) {
    NDShape shape = *results;
    shape.dims[shape.ndim - 1] = extent_from_end(query, 1);
    return shape_equal(&shape, array_shape(query)) ? query : broadcast_exactly(query, &shape);
}

/* The draws are those of nd_dropout, which compares a float32 in [0, 1) with the probability. */
static AttentionKernel settings_of(const Composition *self) {
    const NDAttentionOptions *options = self->parameters;
    int64_t features = max_int64(extent_from_end(self->data, 1), 1);
    int64_t reach = extent_from_end(self->data, 2) + extent_from_end(self->inputs[1], 2);
    reach = options->window > 0 ? min_int64(options->window - 1, reach) : reach;
    AttentionKernel settings = {
        .has_mask = options->mask != ND_ABSENT,
        .has_bias = options->bias != ND_ABSENT,
        .scale = !isnan(options->scale) ? options->scale : 1 / sqrt((double)features),
        .reach_back = reach,
        .reach_ahead = options->causal ? 0 : reach,
    };
    if (options->dropout > 0 && nd_is_training()) {
        settings.key = random_key_for_rank((NDRandomKey){0}).bits;
        settings.threshold = (int64_t)ceil(ldexp((float)options->dropout, DROPOUT_BITS));
        settings.survivor_scale = options->dropout < 1 ? 1 / (1 - options->dropout) : 0;
    }
    return settings;
}

static Array *attention_compose(const Composition *self) {
    const NDAttentionOptions *options = self->parameters;
    if (options->window < 0) {
        return REFUSE(ND_ERROR_ARGUMENT, "the window cannot be negative, but is %" PRId64,
                      options->window);
    }
    AttentionInputs inputs = {NULL,
                              self->data,
                              self->inputs[1],
                              self->inputs[2],
                              options->mask != ND_ABSENT ? self->inputs[3] : NULL,
                              options->bias != ND_ABSENT ? self->inputs[self->input_count - 1]
                                                         : NULL};
    NDShape shape;
    int64_t group = heads_per_group(self);
    if (!check_shapes(self) || !check_alike(self) ||
        !check_probability("dropout", options->dropout) ||
        !find_results_shape(&inputs, group, &shape)) {
        return NULL;
    }
    AttentionKernel settings = settings_of(self);
    inputs = (AttentionInputs){
        &settings,
        lined_up(with_whole_batch(inputs.query, &shape), &shape, group),
        lined_up(inputs.key, &shape, group),
        lined_up(inputs.value, &shape, group),
        inputs.mask != NULL ? lined_up(checked_mask(inputs.mask), &shape, group) : NULL,
        lined_up(inputs.bias, &shape, group),
    };
    if (call_status() != ND_OK) {
        return NULL;
    }
    bool is_empty =
        size_of(inputs.query) == 0 || size_of(inputs.key) == 0 || size_of(inputs.value) == 0;
    /* Each example of an nd_vmap drops weights of its own, by starting at a random draw. */
    if (settings.threshold > 0 && caller->levels != NULL) {
        inputs.first_draw =
            random_bits_array((Key){settings.key, true}, 62, &ND_SHAPE_0D, self->ctx);
    }
    Array *results = is_empty || inputs.first_draw != NULL ? attention_formula(&inputs)
                                                           : attention_fused(&inputs);
    return as_dtype(reshape_exactly(results, &shape), self->dtype);
}

OPTIONS_SCHEMA(attention_schema, NDAttentionOptions,
               KEYWORD(NDAttentionOptions, mask, "Not 0 where a query may see a key.",
                       ROLE(CONDITION)),
               KEYWORD(NDAttentionOptions, bias, "Is added to the scores."),
               KEYWORD(NDAttentionOptions, causal,
                       "Hide later keys. The last query lines up with the last key."),
               KEYWORD(NDAttentionOptions, scale,
                       "Multiplies the scores; by default 1 / sqrt(features)."),
               KEYWORD(NDAttentionOptions, dropout, "The dropout of the weights."),
               KEYWORD(NDAttentionOptions, window,
                       "Hide keys this far from a query's own, or further. 0 hides none."));
COMPOSITE(attention, "scaled_dot_product_attention", "query key value",
          "softmax(scale * query @ key.T) @ value, over the last two axes. A query that "
          "may see no key gives 0. Groups of query heads may share a head of keys and values.",
          .schema = &attention_schema, .accepts = ACCEPTS_FLOATS,
          .traits = MIXES_INPUTS | AUTOCAST_NARROW,
          EXAMPLE("x, x, x, causal=True", "x, x, x, .causal = true"));
PUBLIC_TERNARY(attention, NDAttentionOptions)
