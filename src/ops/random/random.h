/* The seeded stream, and samples for formulas (see dispatch/composite.h). */
#ifndef OPS_RANDOM_RANDOM_H
#define OPS_RANDOM_RANDOM_H

#include "ops/shape/shape.h"

#define KEY_KEYWORD(Options)                                                                       \
    KEYWORD(Options, key, "An explicit key, in place of the seeded stream.")

/* Fails unless the value is finite and not negative. */
bool check_not_negative(const char *name, double value);

/* The place that the seeded stream has reached. */
typedef struct RandomStream {
    uint64_t seed;
    uint64_t draws;
} RandomStream;

RandomStream random_save(void);
void random_restore(RandomStream saved);

typedef struct Key {
    uint64_t bits;
    bool
        is_drawn; /* it stems from the stream, so each example of an nd_vmap has draws of its own */
} Key;

/* One that no other draw from the seeded stream has had. */
Key random_next_key(void);

/* The key if it was given, and otherwise the stream's next. */
Key random_key_or_next(NDRandomKey key);

/* The same for a layer's noise, where each rank of a world gets a key of its own. The stream moves
 * alike on every rank. */
Key random_key_for_rank(NDRandomKey key);

Key key_fold_in(Key key, uint64_t data);

/* Whole numbers of this many random bits, as int64. */
Array *random_bits_array(Key key, int bits, const NDShape *shape, NDContext ctx);

Array *random_uniform_array(Key key, double low, double high, const NDShape *shape, NDDType dtype,
                            NDContext ctx);

Array *random_normal_array(Key key, const NDShape *shape, NDDType dtype, NDContext ctx);

Array *op_random_uniform(double low, double high, NDShape shape, const NDRandomOptions *options);
Array *op_random_normal(double loc, double scale, NDShape shape, const NDRandomOptions *options);
#define op_random_uniform(...) ND_DETAIL_CALL(3, op_random_uniform, NDRandomOptions, __VA_ARGS__)

#endif
