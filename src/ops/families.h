/* The operators of each file, and the few pieces that families share. */
#ifndef OPS_FAMILIES_H
#define OPS_FAMILIES_H

#include "dispatch/operator.h"

#define NO_INPUTS ((NDList){0, NULL})

#define PLACE_KEYWORDS(Struct, options)                                                            \
    KEYWORD("ctx", CONTEXT, Struct, options.ctx, "None", "Where the result lives."),               \
        KEYWORD("dtype", DTYPE, Struct, options.dtype, "None", "The element type.")

#define LIST_OPERATOR(name, ...) &name##_operator,

/* For an operator whose one parameter is an axis. */
typedef struct AxisParameters {
    NDOptions options;
    int axis;
} AxisParameters;

/* Each list ends with NULL. */
extern const Operator *const creation_operators[];
extern const Operator *const range_operators[];
extern const Operator *const sampler_operators[];
extern const Operator *const choice_operators[];
extern const Operator *const index_operators[];
extern const Operator *const reshape_operators[];
extern const Operator *const shaping_operators[];
extern const Operator *const axes_operators[];
extern const Operator *const slicing_operators[];
extern const Operator *const repeating_operators[];
extern const Operator *const joining_operators[];
extern const Operator *const copy_operators[];
extern const Operator *const unary_operators[];
extern const Operator *const binary_operators[];
extern const Operator *const selection_operators[];
extern const Operator *const activation_operators[];
extern const Operator *const reduce_operators[];
extern const Operator *const statistics_operators[];
extern const Operator *const ordering_operators[];
extern const Operator *const gathering_operators[];
extern const Operator *const product_operators[];
extern const Operator *const matmul_operators[];
extern const Operator *const softmax_operators[];
extern const Operator *const initializer_operators[];
extern const Operator *const convolution_operators[];
extern const Operator *const pooling_operators[];
extern const Operator *const upsampling_operators[];
extern const Operator *const batch_norm_operators[];
extern const Operator *const normalization_operators[];
extern const Operator *const dropout_operators[];
extern const Operator *const embedding_operators[];
extern const Operator *const attention_operators[];
extern const Operator *const recurrent_operators[];
extern const Operator *const sequence_operators[];
extern const Operator *const loss_operators[];
extern const Operator *const update_operators[];

extern const Operator add_operator;
extern const Operator identity_operator;

/* A view with history if the strides allow one, and otherwise a view of a recorded copy. The shape
 * has no special codes, so it may be empty. */
Array *reshape_array(Array *array, const NDShape *shape);

/* For gradients: nd_reshape and nd_broadcast_to without special codes, and the latter's inverse. */
NDArray *reshape_exactly(NDArray *array, const NDShape *shape);
NDArray *broadcast_exactly(NDArray *array, const NDShape *shape);
NDArray *sum_to_shape(NDArray *array, const NDShape *shape);

/* nd_cross_entropy, with no keyword but the axis. */
NDArray *plain_cross_entropy(NDArray *scores, NDArray *labels, int axis);

/* `value`, but poisoned whenever `witness`, of the same dtype and shape, is. */
NDArray *depend_on(NDArray *value, NDArray *witness);

/* A copy of `value` whose history also leads to `anchor`, though no gradient flows that way. */
Array *tie_to_tape(Array *value, Array *anchor);

/* Fails unless the gradient has the shape, dtype and context of what the edge reads. */
bool gradient_check_signature(const Array *gradient, const Edge *of, const char *what);

/* nd_autograd_backward with its defaults. */
struct Listener;
bool backward_with_listener(NDList heads, const struct Listener *listener);

/* Fails unless the value is finite and not negative. */
bool check_not_negative(const char *name, double value);

/* The place that the seeded stream has reached. */
typedef struct RandomStream {
    uint64_t seed;
    uint64_t draws;
} RandomStream;

RandomStream random_save(void);
void random_restore(RandomStream saved);

/* A key that no other draw from the seeded stream has had. */
uint64_t random_next_key(void);

/* The key if it was given, and otherwise the stream's next. */
uint64_t random_key_or_next(NDRandomKey key);

/* For a layer's noise: the key if it was given or there is no world, and otherwise one of this
 * rank's own. The stream moves alike on every rank. */
NDRandomKey random_key_for_rank(NDRandomKey key);

/* Whole numbers of this many random bits, as int64. */
NDArray *random_bits_array(uint64_t key, int bits, const NDShape *shape, NDContext ctx);

#define KEY_KEYWORD(Struct, member)                                                                \
    KEYWORD("key", KEY, Struct, member, "None", "An explicit key, in place of the seeded stream.")

#endif
