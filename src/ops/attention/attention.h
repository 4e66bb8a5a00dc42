/* The two ways to compute attention: a tiled kernel, and a formula over other operators. */
#ifndef OPS_ATTENTION_ATTENTION_H
#define OPS_ATTENTION_ATTENTION_H

#include "ops/linalg/linalg.h"
#include "ops/nn/layer.h"

/* All have the same number of axes. The query has the whole batch, which the others broadcast to.
 */
typedef struct AttentionInputs {
    const AttentionKernel *settings;
    Array *query;
    Array *key;
    Array *value;
    Array *mask; /* these two are optional; the mask is bool */
    Array *bias;
    Array *first_draw; /* optional, and only for the formula: is added to dropout's positions */
} AttentionInputs;

static inline int64_t extent_from_end(const Array *array, int place) {
    return array_shape(array)->dims[array_shape(array)->ndim - place];
}

/* An array's batch axes, with these two after them. */
static inline NDShape with_matrix(const Array *array, int64_t rows, int64_t columns) {
    NDShape shape = *array_shape(array);
    shape.dims[shape.ndim - 2] = rows;
    shape.dims[shape.ndim - 1] = columns;
    return shape;
}

static inline NDShape scores_shape(const AttentionInputs *inputs) {
    return with_matrix(inputs->query, extent_from_end(inputs->query, 2),
                       extent_from_end(inputs->key, 2));
}

/* That of the key or the value, with the batch axes that the two have between them. */
NDShape set_shape(const AttentionInputs *inputs, const Array *key_or_value);

/* The gradients of the query, the key, the value and the scores. */
enum {
    ATTENTION_GRADIENTS = 4
};

/* These compute in the query's dtype, widened. The first holds all the scores at once. */
Array *attention_formula(const AttentionInputs *inputs);

/* Whether the scores are so many that the next two are needed, which take some queries at a time.
 * Those two must not be recorded. The gradients start as zeros, and the last may be NULL. */
bool attention_needs_slices(const AttentionInputs *inputs);
bool attention_by_slices(const AttentionInputs *inputs, Array *target);
bool attention_gradients_by_slices(const AttentionInputs *inputs, Array *gradient,
                                   Array *const *gradients);

/* The fused primitive, which keeps no scores. No input is empty. */
Array *attention_fused(const AttentionInputs *inputs);

#endif
