/* Reading a Llama from a Hugging Face folder or a GGUF file. Whatever would change its arithmetic,
 * and is not done here, is refused by its name. */
#include "folder.h"
#include "llama.h"
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MOST_FEATURES = 1024
};

const char *const projection_names[PROJECTIONS] = {
    "self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj", "self_attn.o_proj",
    "mlp.gate_proj",    "mlp.up_proj",      "mlp.down_proj"};

/* Each name is followed by ".weight" in the file. */
typedef struct Naming {
    const char *embedding;
    const char *block; /* its number, and then the name of one of its parts, follow */
    const char *attention_norm;
    const char *feed_forward_norm;
    const char *const *projections;
    const char *last_norm;
    const char *output;
} Naming;

static const Naming hugging_face_names = {
    "model.embed_tokens", "model.layers", "input_layernorm", "post_attention_layernorm",
    projection_names,     "model.norm",   "lm_head"};

static const Naming gguf_names = {"token_embd",
                                  "blk",
                                  "attn_norm",
                                  "ffn_norm",
                                  (const char *const[]){"attn_q", "attn_k", "attn_v", "attn_output",
                                                        "ffn_gate", "ffn_up", "ffn_down"},
                                  "output_norm",
                                  "output"};

/* Where the rows are no whole blocks of the format, one that keeps as many bits serves. */
static NDArray *in_format(NDArray *weight, NDDType format) {
    int64_t row = nd_shape(weight).dims[1];
    if (nd_block_length(format) > 0 && row % nd_block_length(format) != 0) {
        NDDType shorter = format == ND_Q4_K ? ND_Q5_0 : ND_Q8_0;
        format = row % nd_block_length(shorter) == 0 ? shorter : ND_FLOAT32;
    }
    if (format == ND_DTYPE_DEFAULT || format == nd_dtype(weight)) {
        return weight;
    }
    weight = nd_block_length(nd_dtype(weight)) > 0 ? nd_dequantize(weight) : weight;
    return nd_block_length(format) > 0 ? nd_quantize(weight, format) : nd_cast(weight, format);
}

typedef struct Source {
    NDDict *file;
    NDDict *taken; /* only the names matter */
} Source;

static NDArray *matrix(const Source *source, const char *layer, NDDType format) {
    ND_SCOPE;
    const char *name = ND_NAME("%s.weight", layer);
    NDArray *weight = in_format(nd_dict_get(source->file, name), format);
    nd_wait(weight);
    nd_dict_set(source->file, name, weight); /* frees the original */
    nd_dict_set(source->taken, name, weight);
    return nd_escape(weight);
}

static NDArray *vector(const Source *source, const char *layer) {
    return matrix(source, layer, ND_FLOAT32);
}

static void take_block(Llama *model, const Source *source, const Naming *names, int number,
                       NDDType format) {
    Block *block = &model->blocks[number];
    const char *prefix = ND_NAME("%s.%d", names->block, number);
    block->attention_norm = vector(source, ND_NAME("%s.%s", prefix, names->attention_norm));
    block->feed_forward_norm = vector(source, ND_NAME("%s.%s", prefix, names->feed_forward_norm));
    for (Projection item = 0; item < PROJECTIONS; item++) {
        block->layers[item].weight =
            matrix(source, ND_NAME("%s.%s", prefix, names->projections[item]), format);
    }
    if (nd_shape(block->layers[QUERY].weight).dims[0] != (int64_t)model->heads * model->features ||
        nd_shape(block->layers[KEY].weight).dims[0] !=
            (int64_t)model->key_heads * model->features) {
        demo_fail("The weights of %s do not fit %d heads and %d key heads of %d features.", prefix,
                  model->heads, model->key_heads, model->features);
    }
}

/* Without an output layer, a tied model scores with its embedding. It frees the file. */
static void take_weights(Llama *model, NDDict *file, const Naming *names, NDDType format,
                         bool is_tied) {
    Source source = {file, nd_dict()};
    /* The layer that gives the scores suffers most from having few bits. */
    NDDType outer = nd_block_length(format) > 0 && format != ND_Q8_0 ? ND_Q6_K : format;
    model->embedding = matrix(&source, names->embedding, outer);
    is_tied = is_tied && !nd_dict_has(file, ND_NAME("%s.weight", names->output));
    model->output = is_tied ? model->embedding : matrix(&source, names->output, outer);
    model->last_norm = vector(&source, names->last_norm);
    for (int number = 0; number < model->block_count; number++) {
        take_block(model, &source, names, number, format);
    }
    if (nd_dict_has(file, "rope_freqs.weight")) { /* GGUF's form of Llama 3.1's stretching */
        model->frequencies = nd_divide(model->frequencies, vector(&source, "rope_freqs"));
    }
    for (int64_t item = 0; item < nd_dict_size(file); item++) {
        const char *name = nd_dict_name(file, item);
        if (!nd_dict_has(source.taken, name) && fnmatch("*.inv_freq", name, 0) != 0) {
            demo_fail("The model has %s, for which a plain Llama of its size has no place.", name);
        }
    }
    nd_free(source.taken);
    nd_free(file);
}

static void check_sizes(const Llama *model, const char *path) {
    if (model->block_count < 1 || model->block_count > MOST_BLOCKS || model->key_heads < 1 ||
        model->features < 2 || model->features > MOST_FEATURES) {
        demo_fail("%s must give from 1 to %d layers, and heads of from 2 to %d features.", path,
                  MOST_BLOCKS, MOST_FEATURES);
    }
}

/* In float32, as the models were trained with them. */
static NDArray *plain_frequencies(int features, double base) {
    double values[MOST_FEATURES / 2];
    for (int pair = 0; pair < features / 2; pair++) {
        values[pair] = 1 / powf((float)base, (float)(2 * pair) / (float)features);
    }
    return nd_array(((NDValues){(size_t)features / 2, values}), ND_SHAPE(features / 2));
}

/* Llama 3.1 slows the waves that are long beside its first context, and blends those in between. */
static NDArray *stretched(NDArray *frequencies, json_t *rope, const char *path) {
    double factor = 0;
    double low = 0;
    double high = 0;
    double context = 0;
    if (json_unpack(rope, "{s:F, s:F, s:F, s:F}", "factor", &factor, "low_freq_factor", &low,
                    "high_freq_factor", &high, "original_max_position_embeddings", &context) != 0) {
        demo_fail("%s lacks a setting of its rope_type, llama3.", path);
    }
    NDArray *turns = nd_multiply(frequencies, nd_scalar(context / (2 * M_PI)));
    NDArray *kept =
        nd_clip(nd_divide(nd_subtract(turns, nd_scalar(low)), nd_scalar(high - low)), 0, 1);
    NDArray *slowed = nd_divide(nd_subtract(nd_scalar(1), kept), nd_scalar(factor));
    return nd_multiply(frequencies, nd_add(kept, slowed));
}

/* transformers 5 renamed rope_scaling, and moved rope_theta into it. */
static NDArray *configured_frequencies(json_t *config, int features, const char *path) {
    json_t *rope = json_object_get(config, "rope_parameters");
    rope = rope != NULL ? rope : json_object_get(config, "rope_scaling");
    double base = 10000;
    const char *type = "default";
    json_unpack(config, "{s?F}", "rope_theta", &base);
    json_unpack(rope, "{s?F, s?s, s?s}", "rope_theta", &base, "type", &type, "rope_type", &type);
    if (strcmp(type, "default") != 0 && strcmp(type, "llama3") != 0) {
        demo_fail("%s has the rope_type '%s', and only default and llama3 can be run.", path, type);
    }
    NDArray *frequencies = plain_frequencies(features, base);
    return strcmp(type, "llama3") == 0 ? stretched(frequencies, rope, path) : frequencies;
}

static void read_stops(Llama *model, const json_t *tokens) {
    size_t count = json_is_integer(tokens) ? 1 : json_array_size(tokens);
    for (size_t item = 0; item < count && item < MOST_STOPS; item++) {
        const json_t *token = json_is_integer(tokens) ? tokens : json_array_get(tokens, item);
        model->stops[model->stop_count++] = json_integer_value(token);
    }
}

/* Returns whether the embedding also gives the scores. */
static bool read_config(Llama *model, const char *path) {
    json_t *config = read_json(path);
    const char *type = "not given";
    const char *activation = "silu";
    json_unpack(config, "{s?s, s?s}", "model_type", &type, "hidden_act", &activation);
    if (strcmp(type, "llama") != 0 || strcmp(activation, "silu") != 0) {
        demo_fail("%s has the model_type '%s' with the hidden_act '%s', and only llama with silu "
                  "can be run.",
                  path, type, activation);
    }
    int width = 0;
    int is_tied = false;
    json_error_t error;
    if (json_unpack_ex(config, &error, 0, "{s:i, s:i, s:i, s:i, s:F, s?b}", "num_hidden_layers",
                       &model->block_count, "num_attention_heads", &model->heads, "hidden_size",
                       &width, "max_position_embeddings", &model->positions, "rms_norm_eps",
                       &model->epsilon, "tie_word_embeddings", &is_tied) != 0) {
        demo_fail("%s: %s", path, error.text);
    }
    model->key_heads = model->heads;
    model->features = model->heads > 0 ? width / model->heads : 0;
    json_int_t start = -1;
    json_unpack(config, "{s?i}", "num_key_value_heads", &model->key_heads);
    json_unpack(config, "{s?i}", "head_dim", &model->features);
    json_unpack(config, "{s?I}", "bos_token_id", &start);
    check_sizes(model, path);
    model->start = start;
    read_stops(model, json_object_get(config, "eos_token_id"));
    model->frequencies = configured_frequencies(config, model->features, path);
    json_decref(config);
    return is_tied;
}

static void load_folder(Llama *model, const char *folder, NDDType format) {
    bool is_tied = read_config(model, NEEDED_FILE(folder, "config.json"));
    model->tokenizer = nd_tokenizer_load(folder);
    take_weights(model, load_weights(folder, ND_DTYPE_DEFAULT), &hugging_face_names, format,
                 is_tied);
}

/* A fallback of NaN means that the key must be there. */
static double setting(NDDict *file, const char *key, double fallback) {
    const char *text = nd_dict_metadata(file, key);
    double number = text != NULL ? strtod(text, NULL) : fallback;
    if (!(fabs(number) <= INT32_MAX)) {
        demo_fail("The model's %s is missing, or too large.", key);
    }
    return number;
}

static void expect_setting(NDDict *file, const char *key, const char *expected,
                           const char *fallback) {
    const char *text = nd_dict_metadata(file, key);
    text = text != NULL ? text : fallback;
    if (strcmp(text, expected) != 0) {
        demo_fail("The model's %s is '%.40s', and only %s can be run.", key, text, expected);
    }
}

static void load_gguf(Llama *model, const char *path, NDDType format) {
    NDDict *file = nd_load(path);
    expect_setting(file, "general.architecture", "llama", "not given");
    expect_setting(file, "llama.rope.scaling.type", "none", "none");
    expect_setting(file, "llama.expert_count", "0", "0");
    model->block_count = (int)setting(file, "llama.block_count", NAN);
    model->heads = (int)setting(file, "llama.attention.head_count", NAN);
    model->key_heads = (int)setting(file, "llama.attention.head_count_kv", model->heads);
    double width = setting(file, "llama.embedding_length", NAN);
    model->features = (int)setting(file, "llama.attention.key_length", width / model->heads);
    model->positions = (int)setting(file, "llama.context_length", NAN);
    model->epsilon = setting(file, "llama.attention.layer_norm_rms_epsilon", NAN);
    check_sizes(model, path);
    expect_setting(file, "llama.rope.dimension_count", ND_NAME("%d", model->features),
                   ND_NAME("%d", model->features));
    model->is_interleaved = true;
    model->frequencies =
        plain_frequencies(model->features, setting(file, "llama.rope.freq_base", 10000));
    model->tokenizer = nd_tokenizer_from_gguf(file);
    model->start = (int64_t)setting(file, "tokenizer.ggml.bos_token_id", -1);
    model->stops[model->stop_count++] = (int64_t)setting(file, "tokenizer.ggml.eos_token_id", -1);
    take_weights(model, file, &gguf_names, format, true);
}

void llama_load(Llama *model, const char *path, NDDType format) {
    *model = (Llama){0};
    struct stat facts;
    bool is_folder = stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
    (is_folder ? load_folder : load_gguf)(model, path, format);
}
