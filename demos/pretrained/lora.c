/* Creating, loading and saving a Llama's LoRA adapters, under the names that `peft` gives them. */
#include "folder.h"
#include "llama.h"
#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#define ADAPTER_NAME(block, projection, part)                                                      \
    ND_NAME("base_model.model.model.layers.%d.%s.lora_%s.weight", block,                           \
            projection_names[projection], part)

/* Between the order of a layer's outputs in Hugging Face's models, and that in this one. */
static NDArray *reordered(const Llama *model, Projection projection, NDArray *lora_b, bool to_own) {
    if (!model->is_interleaved || (projection != QUERY && projection != KEY)) {
        return lora_b;
    }
    NDShape shape = nd_shape(lora_b);
    int64_t pairs = model->features / 2;
    NDArray *split =
        nd_reshape(lora_b, ND_SHAPE(-1, to_own ? 2 : pairs, to_own ? pairs : 2, shape.dims[1]));
    return nd_reshape(nd_swapaxes(split, 1, 2), shape);
}

static void adapt(Llama *model, int block, Projection projection, NDArray *lora_a,
                  NDArray *lora_b) {
    Linear *layer = &model->blocks[block].layers[projection];
    layer->lora_a = nd_parameter(model->adapters, ADAPTER_NAME(block, projection, "A"), lora_a);
    layer->lora_b = nd_parameter(model->adapters, ADAPTER_NAME(block, projection, "B"), lora_b);
}

/* With lora_b at 0, the model starts as it was. */
void lora_create(Llama *model, int64_t rank) {
    model->adapters = nd_dict();
    model->adapter_scale = 2;
    for (int block = 0; block < model->block_count; block++) {
        for (Projection item = 0; item < PROJECTIONS; item++) {
            NDShape shape = nd_shape(model->blocks[block].layers[item].weight);
            double bound = 1 / sqrt((double)shape.dims[1]);
            adapt(model, block, item,
                  nd_random_uniform(-bound, bound, ND_SHAPE(rank, shape.dims[1])),
                  nd_zeros(ND_SHAPE(shape.dims[0], rank)));
        }
    }
}

void lora_check_unused(const char *folder) {
    if (access(PATH_IN(folder, "adapter_model.safetensors"), F_OK) == 0) {
        demo_fail(
            "%s holds adapters already. Give another --save, or train those with --adapter %s.",
            folder, folder);
    }
}

static double read_scale(const char *path) {
    json_t *config = read_json(path);
    const char *type = "";
    double rank = 0;
    double alpha = 0;
    if (json_unpack(config, "{s:s, s:F, s:F}", "peft_type", &type, "r", &rank, "lora_alpha",
                    &alpha) != 0 ||
        strcmp(type, "LORA") != 0 || rank < 1) {
        demo_fail("%s does not describe LoRA adapters.", path);
    }
    static const char *const variants[] = {"use_dora", "rank_pattern", "alpha_pattern",
                                           "layer_replication", "alora_invocation_tokens"};
    for (size_t item = 0; item < sizeof variants / sizeof *variants; item++) {
        const json_t *value = json_object_get(config, variants[item]);
        if (json_is_true(value) || json_object_size(value) > 0 || json_array_size(value) > 0) {
            demo_fail("%s uses %s, and only plain LoRA can be run.", path, variants[item]);
        }
    }
    const char *start = json_string_value(json_object_get(config, "init_lora_weights"));
    if (start != NULL && strcmp(start, "gaussian") != 0) { /* others change the base's weights */
        demo_fail("%s has the init_lora_weights '%s', and only plain LoRA can be run.", path,
                  start);
    }
    bool is_stabilised = json_is_true(json_object_get(config, "use_rslora"));
    json_decref(config);
    return alpha / (is_stabilised ? sqrt(rank) : rank);
}

void lora_load(Llama *model, const char *folder) {
    model->adapter_scale = read_scale(NEEDED_FILE(folder, "adapter_config.json"));
    model->adapters = nd_dict();
    NDDict *file = nd_load(NEEDED_FILE(folder, "adapter_model.safetensors"), .dtype = ND_FLOAT32);
    for (int block = 0; block < model->block_count; block++) {
        for (Projection item = 0; item < PROJECTIONS; item++) {
            if (nd_dict_has(file, ADAPTER_NAME(block, item, "A"))) {
                NDArray *lora_b = nd_dict_get(file, ADAPTER_NAME(block, item, "B"));
                adapt(model, block, item, nd_dict_get(file, ADAPTER_NAME(block, item, "A")),
                      reordered(model, item, lora_b, true));
            }
        }
    }
    for (int64_t item = 0; item < nd_dict_size(file); item++) {
        if (!nd_dict_has(model->adapters, nd_dict_name(file, item))) {
            demo_fail("%s has %s, for which this model has no place.", folder,
                      nd_dict_name(file, item));
        }
    }
}

/* It takes over the list of modules. */
static void write_config(const Llama *model, const char *base_path, json_t *modules,
                         const char *path) {
    ND_SCOPE;
    int64_t rank = nd_shape(nd_dict_get(model->adapters, nd_dict_name(model->adapters, 0))).dims[0];
    json_t *config =
        json_pack("{s:s, s:s, s:o?, s:I, s:f, s:f, s:o}", "peft_type", "LORA", "task_type",
                  "CAUSAL_LM", "base_model_name_or_path", json_string(base_path), "r",
                  (json_int_t)rank, "lora_alpha", model->adapter_scale * (double)rank,
                  "lora_dropout", model->dropout, "target_modules", modules);
    if (json_dump_file(config, path, JSON_INDENT(2)) != 0) {
        demo_fail("Cannot write %s: %s.", path, strerror(errno));
    }
    json_decref(config);
}

void lora_save(const Llama *model, const char *base_path, const char *folder) {
    ND_SCOPE;
    NDDict *file = nd_dict();
    json_t *modules = json_array();
    for (int block = 0; block < model->block_count; block++) {
        for (Projection item = 0; item < PROJECTIONS; item++) {
            const Linear *layer = &model->blocks[block].layers[item];
            if (layer->lora_a != NULL) {
                nd_dict_set(file, ADAPTER_NAME(block, item, "A"), layer->lora_a);
                nd_dict_set(file, ADAPTER_NAME(block, item, "B"),
                            reordered(model, item, layer->lora_b, false));
                json_array_append_new(modules,
                                      json_sprintf("layers.%d.%s", block, projection_names[item]));
            }
        }
    }
    nd_dict_set_metadata(file, "format", "pt");
    nd_save(PATH_IN(folder, "adapter_model.safetensors"), file);
    write_config(model, base_path, modules, PATH_IN(folder, "adapter_config.json"));
}
