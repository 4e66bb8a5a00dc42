/* GPT-2, with the weights that `transformers` saves. All lives on the default context, and belongs
 * to the scope that is open. */
#ifndef DEMOS_GPT2_H
#define DEMOS_GPT2_H

#include <ndarray.h>

typedef struct Gpt2 {
    NDDict *weights;
    int layers;
    int heads;
    int width;
    int positions; /* the most tokens that it can see */
    double epsilon;
    double dropout; /* while it trains */
} Gpt2;

Gpt2 gpt2_load(const char *folder);

/* With the other files of the folder that it came from, so that `transformers` loads it too. */
void gpt2_save(const Gpt2 *model, const char *from_folder, const char *folder);

/* What attention needs of the tokens so far. Each new token is written into its own place. */
typedef struct Cache {
    NDArray *keys; /* (layers, 1, heads, capacity, features) */
    NDArray *values;
    int64_t length;
} Cache;

Cache gpt2_cache(const Gpt2 *model, int64_t capacity);

/* The scores of the token that follows a vector of further ones, with shape (1, vocabulary). */
NDArray *gpt2_continue(const Gpt2 *model, NDArray *tokens, Cache *cache);

/* Makes the weights parameters. */
NDOptimizer *gpt2_optimizer(const Gpt2 *model, double learning_rate);

/* One step on windows of (batch, time + 1) tokens. Returns their loss before it. */
NDArray *gpt2_train(const Gpt2 *model, NDOptimizer *optimizer, NDArray *windows);

#endif
