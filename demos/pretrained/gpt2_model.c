/* GPT-2's arithmetic. */
#include "gpt2.h"

#include <math.h>

static NDArray *weight(const Gpt2 *model, const char *layer, const char *part) {
    return nd_dict_get(model->weights, ND_NAME("transformer.%s.%s", layer, part));
}

/* GPT-2 keeps these weights as (inputs, outputs). */
static NDArray *linear(const Gpt2 *model, const char *layer, NDArray *x) {
    return nd_add(nd_dot(x, weight(model, layer, "weight")), weight(model, layer, "bias"));
}

static NDArray *norm(const Gpt2 *model, const char *layer, NDArray *x) {
    return nd_layer_norm(x, weight(model, layer, "weight"), weight(model, layer, "bias"),
                         .eps = model->epsilon);
}

/* It was trained with GELU's tanh form, and (1 + tanh(u)) / 2 is sigmoid(2u). */
static NDArray *approximate_gelu(NDArray *x) {
    double scale = 2 * sqrt(2 / M_PI);
    NDArray *slope =
        nd_add(nd_multiply(nd_square(x), nd_scalar(0.044715 * scale)), nd_scalar(scale));
    return nd_multiply(x, nd_sigmoid(nd_multiply(x, slope)));
}

Cache gpt2_cache(const Gpt2 *model, int64_t capacity) {
    NDShape shape = ND_SHAPE(model->layers, 1, model->heads, capacity, model->width / model->heads);
    return (Cache){nd_empty(shape), nd_empty(shape), 0};
}

/* Writes the new ones after the old, and returns a view of them all. */
static NDArray *remember(NDArray *store, int block, int64_t start, NDArray *fresh) {
    int64_t end = start + nd_shape(fresh).dims[2];
    nd_assign(nd_index(store, ND_AT(block), ND_ALL, ND_ALL, ND_RANGE(start, end)), fresh);
    return nd_index(store, ND_AT(block), ND_ALL, ND_ALL, ND_RANGE(0, end));
}

static NDArray *attend(const Gpt2 *model, int block, NDArray *x, const Cache *cache) {
    x = linear(model, ND_NAME("h.%d.attn.c_attn", block), x);
    x = nd_swapaxes(nd_reshape(x, ND_SHAPE(0, 0, 3L * model->heads, -1)), 1, 2);
    NDArray *parts[3]; /* queries, keys and values, each (batch, heads, time, features) */
    nd_split(x, 3, parts);
    if (cache != NULL) {
        parts[1] = remember(cache->keys, block, cache->length, parts[1]);
        parts[2] = remember(cache->values, block, cache->length, parts[2]);
    }
    x = nd_attention(parts[0], parts[1], parts[2], .causal = true, .dropout = model->dropout);
    x = nd_reshape(nd_swapaxes(x, 1, 2), ND_SHAPE(0, 0, model->width));
    return linear(model, ND_NAME("h.%d.attn.c_proj", block), x);
}

static NDArray *feed_forward(const Gpt2 *model, int block, NDArray *x) {
    x = approximate_gelu(linear(model, ND_NAME("h.%d.mlp.c_fc", block), x));
    return linear(model, ND_NAME("h.%d.mlp.c_proj", block), x);
}

static NDArray *run_block(const Gpt2 *model, int block, NDArray *x, const Cache *cache) {
    ND_SCOPE;
    NDArray *heard = attend(model, block, norm(model, ND_NAME("h.%d.ln_1", block), x), cache);
    x = nd_add(x, nd_dropout(heard, model->dropout));
    NDArray *thought = feed_forward(model, block, norm(model, ND_NAME("h.%d.ln_2", block), x));
    return nd_escape(nd_add(x, nd_dropout(thought, model->dropout)));
}

/* From tokens (batch, time) to (batch, time, width). With a cache, they follow those in it. */
static NDArray *gpt2_states(const Gpt2 *model, NDArray *tokens, Cache *cache) {
    int64_t start = cache != NULL ? cache->length : 0;
    int64_t end = start + nd_shape(tokens).dims[1];
    NDArray *x = nd_add(nd_embedding(tokens, weight(model, "wte", "weight")),
                        nd_index(weight(model, "wpe", "weight"), ND_RANGE(start, end)));
    x = nd_dropout(x, model->dropout);
    for (int block = 0; block < model->layers; block++) {
        x = run_block(model, block, x, cache);
    }
    if (cache != NULL) {
        cache->length = end;
    }
    return norm(model, "ln_f", x);
}

/* From states to the scores of the next token. */
static NDArray *gpt2_scores(const Gpt2 *model, NDArray *states) {
    return nd_fully_connected(states, weight(model, "wte", "weight"), .flatten = false);
}

NDArray *gpt2_continue(const Gpt2 *model, NDArray *tokens, Cache *cache) {
    NDArray *states = gpt2_states(model, nd_reshape(tokens, ND_SHAPE(1, -1)), cache);
    return gpt2_scores(model, nd_index(states, ND_ALL, ND_AT(-1)));
}

NDOptimizer *gpt2_optimizer(const Gpt2 *model, double learning_rate) {
    for (int64_t item = 0; item < nd_dict_size(model->weights); item++) {
        nd_attach_grad(nd_dict_get(model->weights, nd_dict_name(model->weights, item)));
    }
    NDOptimizer *adamw = nd_adamw(model->weights, learning_rate, .weight_decay = 0.01);
    nd_optimizer_exempt_from_decay(adamw, "*.bias");
    nd_optimizer_exempt_from_decay(adamw, "*.ln_*");
    return adamw;
}

static NDArray *record_loss(const Gpt2 *model, NDArray *windows) {
    ND_SCOPE;
    ND_RECORD;
    NDArray *states = gpt2_states(model, nd_index(windows, ND_ALL, ND_RANGE(0, -1)), NULL);
    NDArray *successors = nd_index(windows, ND_ALL, ND_RANGE(1, ND_NONE));
    return nd_escape(nd_mean(nd_cross_entropy(gpt2_scores(model, states), successors)));
}

NDArray *gpt2_train(const Gpt2 *model, NDOptimizer *optimizer, NDArray *windows) {
    NDArray *loss = record_loss(model, windows);
    nd_backward(loss);
    nd_clip_global_norm(model->weights, 1);
    nd_optimizer_step(optimizer);
    return nd_detach(loss);
}
