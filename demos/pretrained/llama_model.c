/* Llama's arithmetic. */
#include "llama.h"

enum {
    /* A single token attends to a multiple of so many keys, with those past itself hidden. One plan
     * then serves for so many tokens. */
    KEYS_PER_PLAN = 256
};

/* Where some tokens stand. */
typedef struct Place {
    const LlamaCache *cache; /* of the tokens before them; NULL in training */
    NDArray *positions;
    NDArray *is_visible; /* for each key that a single token attends to; otherwise ND_ABSENT */
    NDArray *cosines;    /* (time, 1, features / 2) */
    NDArray *sines;
} Place;

static NDArray *project(const Llama *model, const Linear *layer, NDArray *x) {
    NDArray *y = nd_fully_connected(x, layer->weight, .flatten = false);
    if (layer->lora_a == NULL) {
        return y;
    }
    x = model->dropout > 0 ? nd_dropout(x, model->dropout) : x;
    NDArray *low_rank = nd_fully_connected(x, layer->lora_a, .flatten = false);
    low_rank = nd_multiply(low_rank, nd_scalar(model->adapter_scale));
    return nd_add(y, nd_fully_connected(low_rank, layer->lora_b, .flatten = false));
}

/* As (batch, heads, time, features). With a place, each is turned by its position. */
static NDArray *heads_of(const Llama *model, const Linear *layer, NDArray *x, const Place *place) {
    x = nd_reshape(project(model, layer, x), ND_SHAPE(0, 0, -1, model->features));
    if (place != NULL) {
        x = nd_rotary_embedding(x, place->cosines, place->sines,
                                .interleaved = model->is_interleaved);
    }
    return nd_permute(x, ND_AXES(0, 2, 1, 3));
}

/* Writes the new ones after the old, and returns a view of them all. */
static NDArray *remember(NDArray *store, int block, const Place *place, NDArray *fresh) {
    NDArray *own = nd_index(store, ND_AT(block));
    if (place->is_visible != ND_ABSENT) {
        nd_assign_at(own, fresh, ND_ALL, ND_ALL, ND_TAKE(place->positions));
        return nd_index(own, ND_ALL, ND_ALL, ND_RANGE(0, nd_size(place->is_visible)));
    }
    int64_t end = place->cache->length + nd_size(place->positions);
    nd_assign(nd_index(own, ND_ALL, ND_ALL, ND_RANGE(place->cache->length, end)), fresh);
    return nd_index(own, ND_ALL, ND_ALL, ND_RANGE(0, end));
}

static NDArray *attend(const Llama *model, int block, NDArray *x, const Place *place) {
    const Linear *layers = model->blocks[block].layers;
    NDArray *queries = heads_of(model, &layers[QUERY], x, place);
    NDArray *keys = heads_of(model, &layers[KEY], x, place);
    NDArray *values = heads_of(model, &layers[VALUE], x, NULL);
    if (place->cache != NULL) {
        keys = remember(place->cache->keys, block, place, keys);
        values = remember(place->cache->values, block, place, values);
    }
    x = nd_attention(queries, keys, values, .causal = true, .mask = place->is_visible);
    x = nd_permute(x, ND_AXES(0, 2, 1, 3));
    return project(model, &layers[MERGE], nd_reshape(x, ND_SHAPE(0, 0, -1)));
}

static NDArray *feed_forward(const Llama *model, const Linear *layers, NDArray *x) {
    NDArray *gate = nd_silu(project(model, &layers[GATE], x));
    return project(model, &layers[NARROW], nd_multiply(gate, project(model, &layers[WIDEN], x)));
}

static NDArray *norm(const Llama *model, NDArray *gamma, NDArray *x) {
    return nd_rms_norm(x, gamma, .eps = model->epsilon);
}

static NDArray *run_block(const Llama *model, int number, NDArray *x, const Place *place) {
    ND_SCOPE;
    const Block *block = &model->blocks[number];
    x = nd_add(x, attend(model, number, norm(model, block->attention_norm, x), place));
    x = nd_add(x, feed_forward(model, block->layers, norm(model, block->feed_forward_norm, x)));
    return nd_escape(x);
}

/* From tokens (batch, time) to (batch, time, width). It works out the place's angles. */
static NDArray *states_of(const Llama *model, NDArray *tokens, Place place) {
    NDArray *positions = nd_cast(nd_reshape(place.positions, ND_SHAPE(-1, 1, 1)), ND_FLOAT32);
    NDArray *angles = nd_multiply(positions, model->frequencies);
    place.cosines = nd_cos(angles);
    place.sines = nd_sin(angles);
    NDArray *x = nd_cast(nd_embedding(tokens, model->embedding), ND_FLOAT32);
    for (int block = 0; block < model->block_count; block++) {
        NDArray *input = x;
        x = run_block(model, block, input, &place);
        nd_free(input);
    }
    return x;
}

static NDArray *with_room(const Llama *model, NDArray *store, int64_t filled, int64_t needed) {
    if (store != NULL && nd_shape(store).dims[3] >= needed) {
        return store;
    }
    ND_SCOPE;
    int64_t capacity = 2 * filled > needed ? 2 * filled : needed;
    NDArray *larger =
        nd_empty(ND_SHAPE(model->block_count, 1, model->key_heads, capacity, model->features));
    if (store != NULL) {
        nd_assign(nd_index(larger, ND_ALL, ND_ALL, ND_ALL, ND_RANGE(0, filled)),
                  nd_index(store, ND_ALL, ND_ALL, ND_ALL, ND_RANGE(0, filled)));
        nd_free(store);
    }
    return nd_keep(larger);
}

void llama_cache_free(const LlamaCache *cache) {
    nd_free(cache->keys);
    nd_free(cache->values);
    nd_free(cache->decode);
}

static NDArray *scores_after(const Llama *model, NDArray *tokens, Place place) {
    NDArray *states = states_of(model, nd_reshape(tokens, ND_SHAPE(1, -1)), place);
    NDArray *last = norm(model, model->last_norm, nd_index(states, ND_ALL, ND_AT(-1)));
    return nd_fully_connected(last, model->output);
}

/* The inputs are a token, its position, and the keys' positions. */
static NDArray *decode(NDArray *const *inputs, void *user_data) {
    const LlamaCache *cache = user_data;
    NDArray *is_visible = nd_cast(nd_lesser_equal(inputs[2], inputs[1]), ND_BOOL);
    return scores_after(cache->model, inputs[0],
                        (Place){cache, inputs[1], .is_visible = is_visible});
}

static NDArray *counting(int64_t start, int64_t end) {
    return nd_arange((double)start, (double)end, .dtype = ND_INT32);
}

NDArray *llama_continue(const Llama *model, NDArray *tokens, LlamaCache *cache) {
    int64_t end = cache->length + nd_size(tokens);
    int64_t keys = (end + KEYS_PER_PLAN - 1) / KEYS_PER_PLAN * KEYS_PER_PLAN;
    cache->keys = with_room(model, cache->keys, cache->length, keys);
    cache->values = with_room(model, cache->values, cache->length, keys);
    if (cache->decode == NULL) {
        cache->model = model;
        cache->decode = nd_keep(nd_jit(decode, .user_data = cache));
    }
    NDArray *positions = counting(cache->length, end);
    NDArray *scores =
        nd_size(tokens) == 1
            ? nd_call(cache->decode, ND_LIST(tokens, positions, counting(0, keys)))
            : scores_after(model, tokens, (Place){cache, positions, .is_visible = ND_ABSENT});
    cache->length = end;
    return scores;
}

NDArray *llama_loss(const Llama *model, NDArray *windows) {
    ND_SCOPE;
    NDArray *tokens = nd_index(windows, ND_ALL, ND_RANGE(0, -1));
    NDArray *states =
        states_of(model, tokens,
                  (Place){NULL, counting(0, nd_shape(tokens).dims[1]), .is_visible = ND_ABSENT});
    NDArray *successors = nd_index(windows, ND_ALL, ND_RANGE(1, ND_NONE));
    return nd_escape(nd_linear_cross_entropy(norm(model, model->last_norm, states), model->output,
                                             successors, .reduction = ND_REDUCTION_MEAN));
}

NDArray *llama_train(const Llama *model, NDOptimizer *optimizer, NDArray *windows) {
    ND_RECORD;
    NDArray *loss = llama_loss(model, windows);
    nd_backward(loss);
    nd_clip_global_norm(model->adapters, 1);
    nd_optimizer_step(optimizer);
    return nd_detach(loss);
}
