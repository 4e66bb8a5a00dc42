/* In inference a batch norm scales and shifts each channel, which the convolution before it can do
 * through its weights. Both formats give these two layers their inputs in the same order. */
#include "models/passes/passes.h"

#include "models/rules/rules.h"

enum {
    WEIGHT,
    BIAS,
    GAMMA,
    BETA,
    MEAN,
    VARIANCE,
    FOLD_INPUTS
};

static NDArray *fold(NodeCall *self) {
    NDArray *weight = input_at(self, WEIGHT);
    double epsilon = attribute_number(self->node, "epsilon", 0);
    NDArray *scale = nd_rsqrt(shifted(widened(input_at(self, VARIANCE)), epsilon));
    scale = has_input(self, GAMMA) ? nd_multiply(scale, widened(input_at(self, GAMMA))) : scale;
    NDArray *bias = has_input(self, BIAS) ? widened(input_at(self, BIAS)) : nd_scalar(0);
    bias = nd_multiply(nd_subtract(bias, widened(input_at(self, MEAN))), scale);
    give_output(self, 1, converted(nd_add(bias, widened(input_at(self, BETA))), nd_dtype(weight)));
    return converted(nd_multiply(widened(weight), lined_up(scale, 0, rank_of(weight))),
                     nd_dtype(weight));
}

static const Rule fold_rule = {"FoldNorm", fold, .more_outputs = 1};

static bool is_mxnet_norm(const Node *node) {
    return strcmp(node->type, "BatchNorm") == 0;
}

static bool is_plain_norm(const Node *node) {
    bool is_plain = node->inputs.count == 5 && node->outputs.count > 0 &&
                    (is_mxnet_norm(node) || strcmp(node->type, "BatchNormalization") == 0) &&
                    attribute_integer(node, "training_mode", 0) == 0 &&
                    attribute_integer(node, "axis", 1) == 1;
    for (size_t item = 1; item < node->outputs.count; item++) {
        is_plain = is_plain && is_mxnet_norm(node) && node->outputs.items[item] == NULL;
    }
    return is_plain;
}

static bool has_fixed_weights(const Node *node, NDDType dtype) {
    for (size_t item = 1; item < node->inputs.count; item++) {
        const Value *value = node->inputs.items[item];
        if (value != NULL && (value->on_host == NULL || dtype_widened(value->dtype) != dtype)) {
            return false;
        }
    }
    return true;
}

static bool can_fold(const Node *norm, const size_t *uses) {
    const Node *layer = is_plain_norm(norm) ? node_input(norm, 0)->maker : NULL;
    if (layer == NULL || layer->path != PATH_BOTH || layer->inputs.count < 2 ||
        layer->inputs.count > 3 || uses[node_input(norm, 0)->number] != 1 ||
        (strcmp(layer->type, "Conv") != 0 && strcmp(layer->type, "Convolution") != 0)) {
        return false;
    }
    NDDType dtype = dtype_widened(node_input(layer, 1)->dtype);
    return has_fixed_weights(layer, dtype) && has_fixed_weights(norm, dtype);
}

static Node *folding_node(Model *model, const Node *layer, const Node *norm) {
    Node *node = node_allocate(model, fold_rule.type, FOLD_INPUTS, 2);
    double epsilon = is_mxnet_norm(norm) ? attribute_number(norm, "eps", 1e-3)
                                         : attribute_number(norm, "epsilon", 1e-5F);
    if (!attribute_add_number(model, node, "epsilon", epsilon)) {
        return NULL;
    }
    node->rule = &fold_rule;
    node->name = norm->name;
    node->path = PATH_FOLDED;
    node->inputs.items[WEIGHT] = node_input(layer, 1);
    node->inputs.items[BIAS] = node_input(layer, 2);
    memcpy(node->inputs.items + GAMMA, norm->inputs.items + 1, 4 * sizeof(Value *));
    if (is_mxnet_norm(norm) && attribute_integer(norm, "fix_gamma", 1) != 0) {
        node->inputs.items[GAMMA] = NULL;
    }
    node->outputs.items[0] = value_create(model, "a folded weight");
    node->outputs.items[1] = value_create(model, "a folded bias");
    return call_status() == ND_OK ? node : NULL;
}

static bool fold_norm(Model *model, Node *norm) {
    Node *layer = node_input(norm, 0)->maker;
    Node *weights = folding_node(model, layer, norm);
    Node *folded = weights != NULL ? node_allocate(model, layer->type, 3, 1) : NULL;
    if (folded == NULL) {
        return false;
    }
    folded->rule = layer->rule;
    folded->name = layer->name;
    folded->opset = layer->opset;
    folded->attributes = layer->attributes;
    folded->path = PATH_FOLDED;
    folded->inputs.items[0] = node_input(layer, 0);
    folded->inputs.items[1] = weights->outputs.items[0];
    folded->inputs.items[2] = weights->outputs.items[1];
    folded->outputs.items[0] = norm->outputs.items[0];
    layer->path = PATH_PLAIN;
    norm->path = PATH_PLAIN;
    body_insert(&model->body, weights, norm);
    body_insert(&model->body, folded, norm);
    return attribute_add_integer(model, folded, "no_bias", false);
}

static void count_use(Value *value, void *uses) {
    ((size_t *)uses)[value->number]++;
}

bool fold_norms(Model *model) {
    /* Each norm adds two values. */
    size_t *uses = allocate_zeroed(model->value_count + 2 * model->node_count + 1, sizeof *uses);
    for (Node *node = model->body.first; node != NULL && uses != NULL; node = node->next) {
        node_visit_uses(node, count_use, uses);
    }
    for (size_t item = 0; item < model->body.outputs.count && uses != NULL; item++) {
        count_use(model->body.outputs.items[item], uses);
    }
    bool is_done = uses != NULL;
    for (Node *node = model->body.first; node != NULL && is_done; node = node->next) {
        is_done = !can_fold(node, uses) || fold_norm(model, node);
    }
    free(uses);
    return is_done;
}
