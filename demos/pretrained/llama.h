/* A model of Llama's architecture. All lives on the default context, and belongs to the scope that
 * is open. Activations are float32, whatever the weights are. */
#ifndef DEMOS_LLAMA_H
#define DEMOS_LLAMA_H

#include <ndarray_data.h>

enum {
    MOST_BLOCKS = 128,
    MOST_STOPS = 8
};

typedef enum Projection {
    QUERY,
    KEY,
    VALUE,
    MERGE,
    GATE,
    WIDEN,
    NARROW,
    PROJECTIONS
} Projection;

/* Their names in Hugging Face's files, such as "self_attn.q_proj". */
extern const char *const projection_names[PROJECTIONS];

/* A LoRA adapter adds x @ lora_a.T @ lora_b.T. Without one, those two are NULL. */
typedef struct Linear {
    NDArray *weight;
    NDArray *lora_a;
    NDArray *lora_b;
} Linear;

typedef struct Block {
    NDArray *attention_norm;
    NDArray *feed_forward_norm;
    Linear layers[PROJECTIONS];
} Block;

typedef struct Llama {
    int block_count;
    int heads;
    int key_heads;
    int features;  /* of a head */
    int positions; /* the most tokens that it can see */
    double epsilon;
    NDArray *frequencies; /* of the rotary embedding, in radians for each position */
    bool is_interleaved;  /* GGUF orders the rows of queries and keys so that neighbours pair */
    NDArray *embedding;
    Block blocks[MOST_BLOCKS];
    NDArray *last_norm;
    NDArray *output;

    NDTokenizer *tokenizer;
    int64_t start; /* the token that an empty prompt stands for, or -1 */
    int64_t stops[MOST_STOPS];
    int stop_count;

    NDDict *adapters; /* or NULL */
    double adapter_scale;
    double dropout; /* of the adapters' inputs, while they train */
} Llama;

/* llama_files.c: from a folder or a GGUF file. The weights are converted unless the format is
 * ND_DTYPE_DEFAULT. */
void llama_load(Llama *model, const char *path, NDDType format);

/* lora.c: the folders are as `peft` saves and loads them. */
void lora_create(Llama *model, int64_t rank);
void lora_check_unused(const char *folder); /* exits if it holds adapters already */
void lora_load(Llama *model, const char *folder);
void lora_save(const Llama *model, const char *base_path, const char *folder);

/* llama_model.c: what attention needs of the tokens so far. Start with {0}. It grows by doubling,
 * and its handles belong to no scope. It must stay where it is. */
typedef struct LlamaCache {
    NDArray *keys; /* (blocks, 1, key heads, capacity, features) */
    NDArray *values;
    int64_t length;
    const Llama *model;
    NDGraph *decode; /* for a single token */
} LlamaCache;

void llama_cache_free(const LlamaCache *cache);

/* The scores of the token that follows a vector of further ones, with shape (1, vocabulary). */
NDArray *llama_continue(const Llama *model, NDArray *tokens, LlamaCache *cache);

/* The mean loss over windows of (batch, time + 1) tokens. */
NDArray *llama_loss(const Llama *model, NDArray *windows);

/* One step of the adapters on such windows. Returns their loss before it. */
NDArray *llama_train(const Llama *model, NDOptimizer *optimizer, NDArray *windows);

#endif
