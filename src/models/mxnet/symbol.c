/* The graph in a symbol.json. Nodes refer to earlier ones by number, and a node whose operator is
 * "null" is a weight if the .params file has its name, and otherwise an input. */
#include "models/mxnet/mxnet.h"

#include <jansson.h>

enum {
    USUAL_OUTPUTS = 4 /* the most that any operator but a split has */
};

/* Where the versions of MXNet keep a node's attributes. */
static const char *const attribute_keys[] = {"param", "attr", "attrs"};

typedef struct Symbol {
    Model *model;
    const Dict *params;
    Node **nodes; /* a variable's is in no body, and has no rule */
    size_t count;
    Names variables;
    Unsupported unsupported;
} Symbol;

static const char *text_in(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text != NULL ? text : "";
}

static Array *find_weight(Symbol *self, const char *name) {
    const char *const prefixes[] = {"arg:", "aux:", ""};
    Array *weight = NULL;
    for (size_t item = 0; item < COUNT_OF(prefixes) && weight == NULL; item++) {
        const char *key = model_format(self->model, "%s%s", prefixes[item], name);
        weight = key != NULL ? dict_find(self->params, key) : NULL;
    }
    return weight;
}

/* Two variables of one name are one value. */
static Value *variable_named(Symbol *self, const char *name) {
    Value *value = name != NULL ? names_find(&self->variables, name) : NULL;
    if (value != NULL || name == NULL) {
        return value;
    }
    value = value_create(self->model, name);
    if (value == NULL || !names_set(self->model, &self->variables, value->name, value)) {
        return NULL;
    }
    Array *weight = find_weight(self, name);
    value->may_be_weight = weight != NULL && value_set_constant(value, array_retain(weight));
    return value;
}

/* A reference is [node, output], and in later files has a version too. */
static Value *value_referred_to(Symbol *self, const json_t *reference, size_t earlier_nodes) {
    const json_t *number = json_array_get(reference, 0);
    if (!json_is_integer(number) || !json_is_integer(json_array_get(reference, 1))) {
        return REFUSE(ND_ERROR_FORMAT, "an input or a head is not a list of integers");
    }
    size_t position = (size_t)json_integer_value(json_array_get(reference, 1));
    if ((size_t)json_integer_value(number) >= earlier_nodes) {
        return REFUSE(ND_ERROR_FORMAT, "a node takes one that does not come before it, so the "
                                       "graph has a cycle or is damaged");
    }
    Node *node = self->nodes[json_integer_value(number)];
    if (position >= node->outputs.count) {
        return REFUSE(ND_ERROR_FORMAT, "the node %s has no output %zu", node->name, position);
    }
    Value **output = &node->outputs.items[position];
    if (*output == NULL) {
        const char *name = model_format(self->model, position > 0 ? "%s_output%zu" : "%s_output",
                                        node->name, position);
        *output = name != NULL ? value_create(self->model, name) : NULL;
    }
    if (*output != NULL && node->rule != NULL) {
        (*output)->maker = node;
    }
    return *output;
}

static bool read_attributes(Symbol *self, const json_t *given, Node *node) {
    for (size_t item = 0; item < COUNT_OF(attribute_keys); item++) {
        const char *name = NULL;
        json_t *text = NULL;
        json_object_foreach(json_object_get(given, attribute_keys[item]), name, text) {
            if (!json_is_string(text)) {
                return FAIL(ND_ERROR_FORMAT, "the attribute %s of %s is no string", name,
                            node->name);
            }
            if (!mxnet_read_attribute(self->model, node, name, json_string_value(text),
                                      &self->unsupported)) {
                return false;
            }
        }
    }
    bool clips = strcmp(node->type, "take") == 0 || strcmp(node->type, "pick") == 0;
    return !clips || attribute_find(node, "mode") != NULL ||
           attribute_add_text(self->model, node, "mode", "clip");
}

/* Before MXNet 0.9, the moving statistics were no inputs. */
static bool add_statistics(Symbol *self, Node *node) {
    ValueList given = node->inputs;
    if (strcmp(node->type, "BatchNorm") != 0 || given.count != 3) {
        return true;
    }
    if (!value_list_create(self->model, &node->inputs, 5)) {
        return false;
    }
    memcpy(node->inputs.items, given.items, given.count * sizeof(Value *));
    node->inputs.items[3] =
        variable_named(self, model_format(self->model, "%s_moving_mean", node->name));
    node->inputs.items[4] =
        variable_named(self, model_format(self->model, "%s_moving_var", node->name));
    return call_status() == ND_OK;
}

static bool read_operator(Symbol *self, const json_t *given, Node *node, size_t position) {
    const json_t *inputs = json_object_get(given, "inputs");
    if (!mxnet_choose_rule(self->model, node)) {
        return unsupported_note(self->model, &self->unsupported, (char *)node->type);
    }
    for (size_t item = 0; item < node->inputs.count && call_status() == ND_OK; item++) {
        Value *value = value_referred_to(self, json_array_get(inputs, item), position);
        node->inputs.items[item] = mxnet_ignores_input(node, item) ? NULL : value;
    }
    if (node->inputs.count < node->rule->fewest_inputs) {
        return FAIL(ND_ERROR_FORMAT, "the node %s has no input", node->name);
    }
    body_insert(&self->model->body, node, NULL);
    return call_status() == ND_OK && read_attributes(self, given, node) &&
           add_statistics(self, node);
}

static size_t most_outputs(const json_t *given) {
    const char *type = text_in(given, "op");
    if (strcmp(type, "SliceChannel") != 0 && strcmp(type, "split") != 0) {
        return strcmp(type, "null") == 0 ? 1 : USUAL_OUTPUTS;
    }
    size_t count = 0;
    for (size_t item = 0; item < COUNT_OF(attribute_keys); item++) {
        count |=
            strtoul(text_in(json_object_get(given, attribute_keys[item]), "num_outputs"), NULL, 10);
    }
    return min_size(count, MOST_NODES);
}

static bool read_node(Symbol *self, const json_t *given, size_t position) {
    Model *model = self->model;
    size_t outputs = most_outputs(given);
    model->node_count += outputs > USUAL_OUTPUTS ? outputs : 0; /* each part costs as much */
    Node *node = node_allocate(model, model_format(model, "%s", text_in(given, "op")),
                               json_array_size(json_object_get(given, "inputs")), outputs);
    const char *name = node != NULL ? model_format(model, "%s", text_in(given, "name")) : NULL;
    if (name == NULL ||
        (*node->type == '\0' && !FAIL(ND_ERROR_FORMAT, "node %zu has no op", position))) {
        return false;
    }
    node->name = name;
    self->nodes[position] = node;
    if (strcmp(node->type, "null") != 0) {
        return read_operator(self, given, node, position);
    }
    node->outputs.items[0] = variable_named(self, name);
    return node->outputs.items[0] != NULL;
}

static bool is_named_like_a_weight(const char *name) {
    static const char *const endings[] = {"weight", "bias",  "gamma", "beta",
                                          "alpha",  "_mean", "_var",  "parameters"};
    for (size_t item = 0; item < COUNT_OF(endings); item++) {
        size_t length = strlen(endings[item]);
        if (strlen(name) > length && strcmp(name + strlen(name) - length, endings[item]) == 0) {
            return true;
        }
    }
    return false;
}

/* The inputs are the other variables that the outputs depend on, in the file's order. */
static bool find_inputs(Model *model) {
    ValueList *inputs = &model->body.inputs;
    model_prune(model);
    if (!value_list_create(model, inputs, model->value_count)) {
        return false;
    }
    inputs->count = 0;
    for (size_t item = 0; item < model->value_count; item++) {
        Value *value = model->values[item];
        if (!value->is_used || value->maker != NULL || value->on_host != NULL) {
            continue;
        }
        if (is_named_like_a_weight(value->name)) {
            return FAIL(ND_ERROR_KEY, "the .params file lacks the weight '%s'", value->name);
        }
        inputs->items[inputs->count++] = value;
    }
    return true;
}

static bool read_symbol(Symbol *self, const json_t *root) {
    Model *model = self->model;
    const json_t *nodes = json_object_get(root, "nodes");
    const json_t *heads = json_object_get(root, "heads");
    if (json_array_size(nodes) == 0 || json_array_size(heads) == 0) {
        return FAIL(ND_ERROR_FORMAT, "it has no nodes or no heads, so it is not a symbol.json");
    }
    model->format = "MXNet's symbol.json";
    self->count = json_array_size(nodes);
    self->nodes = model_allocate(model, self->count, sizeof(Node *));
    bool is_read = self->nodes != NULL &&
                   value_list_create(model, &model->body.outputs, json_array_size(heads));
    for (size_t item = 0; item < self->count && is_read; item++) {
        is_read = read_node(self, json_array_get(nodes, item), item);
    }
    for (size_t item = 0; item < json_array_size(heads) && is_read; item++) {
        Value *head = value_referred_to(self, json_array_get(heads, item), self->count);
        model->body.outputs.items[item] = head;
        is_read = head != NULL;
    }
    return is_read;
}

bool mxnet_read(Model *model, const char *json, size_t size, const Dict *params) {
    json_error_t error;
    json_t *root = json_loadb(json, size, 0, &error);
    if (root == NULL) {
        return FAIL(json_error_code(&error) == json_error_out_of_memory ? ND_ERROR_MEMORY
                                                                        : ND_ERROR_FORMAT,
                    "its JSON is cut off or damaged at line %d: %s", error.line, error.text);
    }
    Symbol symbol = {model, params};
    bool is_read = read_symbol(&symbol, root);
    json_decref(root);
    names_end(&symbol.variables);
    return unsupported_end(&symbol.unsupported) && is_read && find_inputs(model);
}
