/* The operators of each file, and the few pieces that families share. */
#ifndef OPS_FAMILIES_H
#define OPS_FAMILIES_H

#include "ops/operator.h"

#define NO_INPUTS ((NDList){0, NULL})

#define PLACE_KEYWORDS(Struct, options)                                                            \
    KEYWORD("ctx", CONTEXT, Struct, options.ctx, "None", "Where the result lives."),               \
        KEYWORD("dtype", DTYPE, Struct, options.dtype, "None", "The element type.")

/* Each list ends with NULL. */
extern const Operator *const creation_operators[];
extern const Operator *const range_operators[];
extern const Operator *const random_operators[];
extern const Operator *const index_operators[];
extern const Operator *const reshape_operators[];
extern const Operator *const copy_operators[];
extern const Operator *const shaping_operators[];
extern const Operator *const unary_operators[];
extern const Operator *const binary_operators[];
extern const Operator *const selection_operators[];
extern const Operator *const reduce_operators[];
extern const Operator *const product_operators[];
extern const Operator *const softmax_operators[];

extern const Operator add_operator;
extern const Operator identity_operator;

/* A view with history if the strides allow one, and otherwise a view of a recorded copy. The shape
 * has no special codes, so it may be empty. */
Array *reshape_array(Array *array, const NDShape *shape);

/* For gradients: nd_reshape and nd_broadcast_to without special codes, and the latter's inverse. */
NDArray *reshape_exactly(NDArray *array, const NDShape *shape);
NDArray *broadcast_exactly(NDArray *array, const NDShape *shape);
NDArray *sum_to_shape(NDArray *array, const NDShape *shape);

/* `value`, but poisoned whenever `witness`, of the same dtype and shape, is. */
NDArray *depend_on(NDArray *value, NDArray *witness);

/* A key that no other draw from the seeded stream has had. */
uint64_t random_next_key(void);

#endif
