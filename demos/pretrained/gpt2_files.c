/* Reading and writing a GPT-2 folder. */
#include "folder.h"
#include "gpt2.h"
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

static const char prefix[] = "transformer.";

static Gpt2 read_config(const char *path) {
    json_t *config = read_json(path);
    Gpt2 model = {.epsilon = 1e-5, .dropout = 0.1};
    const char *type = "";
    const char *activation = "gelu_new";
    int is_scaled = true;
    int is_scaled_by_layer = false;
    int is_tied = true;
    int status = json_unpack(
        config, "{s:s, s:i, s:i, s:i, s:i, s?F, s?F, s?s, s?b, s?b, s?b}", "model_type", &type,
        "n_layer", &model.layers, "n_head", &model.heads, "n_embd", &model.width, "n_positions",
        &model.positions, "layer_norm_epsilon", &model.epsilon, "resid_pdrop", &model.dropout,
        "activation_function", &activation, "scale_attn_weights", &is_scaled,
        "scale_attn_by_inverse_layer_idx", &is_scaled_by_layer, "tie_word_embeddings", &is_tied);
    if (status != 0 || strcmp(type, "gpt2") != 0 || model.heads < 1) {
        demo_fail("%s does not describe a GPT-2.", path);
    }
    if (strcmp(activation, "gelu_new") != 0 || !is_scaled || is_scaled_by_layer || !is_tied) {
        demo_fail("%s changes GPT-2's activation, attention or tied weights.", path);
    }
    json_decref(config);
    return model;
}

/* Older files also hold the causal masks and a copy of the embedding. */
static bool is_weight(const char *name) {
    return fnmatch("*.attn.bias", name, 0) != 0 && fnmatch("*.masked_bias", name, 0) != 0 &&
           strcmp(name, "lm_head.weight") != 0;
}

/* Some files have the prefix, and some do not. */
static NDDict *read_weights(const char *folder) {
    ND_SCOPE;
    NDDict *file = load_weights(folder, ND_FLOAT32);
    NDDict *weights = nd_dict();
    for (int64_t item = 0; item < nd_dict_size(file); item++) {
        const char *name = nd_dict_name(file, item);
        bool has_prefix = strncmp(name, prefix, strlen(prefix)) == 0;
        if (is_weight(name)) {
            nd_dict_set(weights, ND_NAME("%s%s", has_prefix ? "" : prefix, name),
                        nd_dict_get(file, name));
        }
    }
    return nd_escape(weights);
}

Gpt2 gpt2_load(const char *folder) {
    Gpt2 model = read_config(NEEDED_FILE(folder, "config.json"));
    model.weights = read_weights(folder);
    return model;
}

static void copy_if_there(const char *from, const char *to) {
    Bytes bytes = try_to_read_file(from);
    if (bytes.start == NULL) {
        return;
    }
    FILE *file = fopen(to, "wb");
    if (file == NULL || fwrite(bytes.start, 1, bytes.count, file) < bytes.count ||
        fclose(file) != 0) {
        demo_fail("Cannot write %s: %s.", to, strerror(errno));
    }
    free(bytes.start);
}

void gpt2_save(const Gpt2 *model, const char *from_folder, const char *folder) {
    static const char *const others[] = {"config.json",    "vocab.json",
                                         "merges.txt",     "generation_config.json",
                                         "tokenizer.json", "tokenizer_config.json"};
    nd_dict_set_metadata(model->weights, "format", "pt"); /* transformers asks for this */
    nd_save(PATH_IN(folder, "model.safetensors"), model->weights);
    for (size_t item = 0; item < sizeof others / sizeof *others; item++) {
        copy_if_there(PATH_IN(from_folder, others[item]), PATH_IN(folder, others[item]));
    }
}
