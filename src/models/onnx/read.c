/* From ONNX's graphs to a model's bodies. Names are resolved as they are met, and each call of a
 * function is replaced by the function's nodes. */
#include "models/onnx/reader.h"

#include <inttypes.h>

enum {
    /* Unpacking may take this many times the file's size, and this much more. A real model needs
     * little more than its size, and a list of empty messages would need far more. */
    UNPACKING_FACTOR = 48,
    UNPACKING_BYTES = 64 << 20
};

/* The names of a graph, or of one call of a function. */
typedef struct Scope {
    const struct Scope *outer; /* whose names a graph may use too */
    Names values;
    Body *body;
    int64_t opset;

    /* Within a function. An attribute may refer to one of the call's, or to its default. */
    const Onnx__Function *function;
    const Onnx__Node *call;
    const struct Scope *caller;
} Scope;

/* Stands for an optional input that a function's call leaves out. */
static Value left_out;

static bool read_graph(Reader *reader, const Onnx__Graph *graph, Scope *scope);
static bool read_node(Reader *reader, const Onnx__Node *given, Scope *scope);

static void *take_memory(void *argument, size_t bytes) {
    Reader *reader = argument;
    if (bytes > reader->allowance) {
        return REFUSE(ND_ERROR_FORMAT, "it unpacks to more than %d times its size, the limit",
                      UNPACKING_FACTOR);
    }
    reader->allowance -= bytes;
    return allocate(bytes);
}

static void give_memory(void *argument, void *memory) {
    (void)argument;
    free(memory);
}

static void *unpack(Reader *reader, const ProtobufCMessageDescriptor *type, const void *bytes,
                    size_t size) {
    ProtobufCMessage *message = protobuf_c_message_unpack(type, &reader->allocator, size, bytes);
    return message != NULL ? message
                           : REFUSE(ND_ERROR_FORMAT, "it is cut off or damaged, or it is neither "
                                                     "ONNX nor MXNet's symbol.json");
}

static bool is_onnx_domain(const char *domain) {
    return *or_empty(domain) == '\0' || strcmp(domain, "ai.onnx") == 0;
}

static int64_t opset_among(Onnx__Opset *const *opsets, size_t count, int64_t fallback) {
    for (size_t item = 0; item < count; item++) {
        if (is_onnx_domain(opsets[item]->domain)) {
            return opsets[item]->version;
        }
    }
    return fallback;
}

/* An empty name gives NULL. */
static bool find_value(const Scope *scope, const char *name, Value **found) {
    *found = NULL;
    for (; scope != NULL && *found == NULL && *name != '\0'; scope = scope->outer) {
        *found = names_find(&scope->values, name);
    }
    if (*found == NULL && *name != '\0') {
        return FAIL(ND_ERROR_FORMAT,
                    "'%s' is used before anything gives it, so the graph has a cycle, is out of "
                    "order or lacks a part",
                    name);
    }
    *found = *found != &left_out ? *found : NULL;
    return true;
}

static bool name_value(Reader *reader, Scope *scope, const char *name, Value *value) {
    if (names_find(&scope->values, name) != NULL) {
        return FAIL(ND_ERROR_FORMAT, "'%s' is given twice", name);
    }
    return *name == '\0' || names_set(reader->model, &scope->values, name, value);
}

static Value *define_value(Reader *reader, Scope *scope, const char *name) {
    Value *value = value_create(reader->model, or_empty(name));
    return value != NULL && name_value(reader, scope, value->name, value) ? value : NULL;
}

static bool go_deeper(Reader *reader) {
    return ++reader->depth <= DEEPEST_NESTING ||
           FAIL(ND_ERROR_FORMAT,
                "a function calls itself, or graphs and functions nest more than %d deep",
                DEEPEST_NESTING);
}

static Body *read_subgraph(Reader *reader, ProtobufCBinaryData bytes, const Scope *outer) {
    Scope scope = *outer;
    scope.outer = outer;
    scope.values = (Names){0};
    scope.body = go_deeper(reader) ? model_allocate(reader->model, 1, sizeof(Body)) : NULL;
    Onnx__Graph *graph =
        scope.body != NULL ? unpack(reader, &onnx__graph__descriptor, bytes.data, bytes.len) : NULL;
    bool is_read = graph != NULL && read_graph(reader, graph, &scope);
    names_end(&scope.values);
    onnx__graph__free_unpacked(graph, &reader->allocator);
    reader->depth--;
    return is_read ? scope.body : NULL;
}

static const Onnx__Attribute *attribute_among(Onnx__Attribute *const *attributes, size_t count,
                                              const char *name) {
    for (size_t item = 0; item < count; item++) {
        if (strcmp(or_empty(attributes[item]->name), name) == 0) {
            return attributes[item];
        }
    }
    return NULL;
}

/* Follows references outwards, and moves the scope with them. NULL if nothing has given it. */
static const Onnx__Attribute *referent_of(const Onnx__Attribute *given, const Scope **scope) {
    const Scope *within = *scope;
    if (given == NULL || *or_empty(given->ref_attr_name) == '\0') {
        return given;
    }
    if (within->call == NULL) {
        return NULL;
    }
    const char *name = given->ref_attr_name;
    const Onnx__Function *function = within->function;
    *scope = within->caller;
    given = referent_of(attribute_among(within->call->attribute, within->call->n_attribute, name),
                        scope);
    return given != NULL
               ? given
               : attribute_among(function->attribute_proto, function->n_attribute_proto, name);
}

static bool read_attribute(Reader *reader, const Onnx__Attribute *written, const Scope *scope,
                           Node *node) {
    const Onnx__Attribute *given = referent_of(written, &scope);
    if (given == NULL) {
        return true;
    }
    const char *name = model_format(reader->model, "%s", or_empty(written->name));
    Attribute *attribute = attribute_add(reader->model, node, name);
    if (attribute != NULL && given->has_g) {
        attribute->body = read_subgraph(reader, given->g, scope);
        return attribute->body != NULL;
    }
    return attribute != NULL && read_attribute_value(reader, given, attribute);
}

static bool bind_arguments(Reader *reader, Scope *inner) {
    const Onnx__Node *call = inner->call;
    for (size_t item = 0; item < inner->function->n_input; item++) {
        Value *value = NULL;
        if (!find_value(inner->caller, item < call->n_input ? call->input[item] : "", &value) ||
            !name_value(reader, inner, inner->function->input[item],
                        value != NULL ? value : &left_out)) {
            return false;
        }
    }
    return true;
}

static bool inline_function(Reader *reader, const Onnx__Function *function, const Onnx__Node *call,
                            Scope *scope) {
    int64_t opset = opset_among(function->opset_import, function->n_opset_import, scope->opset);
    Scope inner = {NULL, {0}, scope->body, opset, function, call, scope};
    bool is_read = go_deeper(reader) && bind_arguments(reader, &inner) &&
                   ((call->n_input <= function->n_input && call->n_output <= function->n_output) ||
                    FAIL(ND_ERROR_FORMAT, "a call does not fit the function %s", call->op_type));
    for (size_t item = 0; item < function->n_node && is_read; item++) {
        is_read = read_node(reader, function->node[item], &inner);
    }
    for (size_t item = 0; item < call->n_output && is_read; item++) {
        Value *value = NULL;
        is_read = find_value(&inner, function->output[item], &value) &&
                  name_value(reader, scope, call->output[item], value != NULL ? value : &left_out);
    }
    names_end(&inner.values);
    reader->depth--;
    return is_read;
}

static const char *function_key(Reader *reader, const char *domain, const char *name,
                                const char *overload) {
    return model_format(reader->model, "%s:%s:%s", or_empty(domain), or_empty(name),
                        or_empty(overload));
}

static bool check_arity(Reader *reader, const Node *node) {
    const Rule *rule = node->rule;
    for (size_t item = 0; item < rule->fewest_inputs; item++) {
        if (node_input(node, item) == NULL) {
            return FAIL(ND_ERROR_FORMAT, "a %s lacks its input %zu", node->type, item);
        }
    }
    if (node->inputs.count > rule->most_inputs) {
        NOTE_UNSUPPORTED(reader, "%s with %zu inputs", node->type, node->inputs.count);
    }
    for (size_t item = rule->more_outputs + 1; item < node->outputs.count; item++) {
        if (node->outputs.items[item] != NULL) {
            NOTE_UNSUPPORTED(reader, "%s with %zu outputs", node->type, node->outputs.count);
        }
    }
    return true;
}

static bool connect_node(Reader *reader, const Onnx__Node *given, Scope *scope, Node *node) {
    bool is_read = true;
    for (size_t item = 0; item < given->n_input && is_read; item++) {
        is_read = find_value(scope, given->input[item], &node->inputs.items[item]);
    }
    for (size_t item = 0; item < given->n_attribute && is_read; item++) {
        is_read = read_attribute(reader, given->attribute[item], scope, node);
    }
    for (size_t item = 0; item < given->n_output && is_read; item++) {
        if (*given->output[item] != '\0') {
            node->outputs.items[item] = define_value(reader, scope, given->output[item]);
            is_read = node->outputs.items[item] != NULL;
        }
    }
    return is_read;
}

static bool add_node(Reader *reader, const Onnx__Node *given, const Scope *scope, Node *node) {
    bool is_standard = is_onnx_domain(given->domain);
    if (is_standard && strcmp(node->type, "Constant") == 0 && node->outputs.count == 1 &&
        node->outputs.items[0] != NULL) {
        return value_set_constant(node->outputs.items[0], constant_of_node(reader, node));
    }
    if (node->rule == NULL) {
        return NOTE_UNSUPPORTED(reader, "%s%s%s", is_standard ? "" : given->domain,
                                is_standard ? "" : ".", node->type);
    }
    if (node->opset < OLDEST_OPSET || node->opset > NEWEST_OPSET) {
        return NOTE_UNSUPPORTED(reader, "opset %" PRId64 " (only %d to %d are)", node->opset,
                                OLDEST_OPSET, NEWEST_OPSET);
    }
    node->state_inputs = strcmp(node->type, "BatchNormalization") == 0 ? INPUT(3) | INPUT(4) : 0;
    body_insert(scope->body, node, NULL);
    return check_arity(reader, node) && check_attributes(reader, node);
}

/* A call of a function counts as a node too, so that empty functions cannot take for ever. */
static bool read_node(Reader *reader, const Onnx__Node *given, Scope *scope) {
    Model *model = reader->model;
    const char *type = model_format(model, "%s", or_empty(given->op_type));
    Node *node = node_allocate(model, type, given->n_input, given->n_output);
    if (node == NULL) {
        return false;
    }
    node->rule = is_onnx_domain(given->domain) ? onnx_rule(type) : NULL;
    node->opset = scope->opset;
    node->name = model_format(model, "%s", or_empty(given->name));
    const char *key =
        node->rule == NULL ? function_key(reader, given->domain, type, given->overload) : "";
    const Onnx__Function *function = key != NULL ? names_find(&reader->functions, key) : NULL;
    if (call_status() != ND_OK) {
        return false;
    }
    return function != NULL
               ? inline_function(reader, function, given, scope)
               : connect_node(reader, given, scope, node) && add_node(reader, given, scope, node);
}

static bool read_initializers(Reader *reader, const Onnx__Graph *graph, Scope *scope) {
    if (graph->n_sparse_initializer > 0) {
        return FAIL(ND_ERROR_FORMAT, "sparse initializers are not supported");
    }
    for (size_t item = 0; item < graph->n_initializer; item++) {
        Onnx__Tensor *tensor = graph->initializer[item];
        Value *value = define_value(reader, scope, tensor->name);
        if (value == NULL || !value_set_constant(value, read_tensor(reader, tensor))) {
            return false;
        }
        value->may_be_weight = scope->outer == NULL;
        /* So a large model is never in memory twice. */
        free(tensor->raw_data.data);
        tensor->raw_data = (ProtobufCBinaryData){0};
    }
    return true;
}

/* Older files list their weights as inputs too. */
static bool read_inputs(Reader *reader, const Onnx__Graph *graph, Scope *scope) {
    ValueList *inputs = &scope->body->inputs;
    if (!value_list_create(reader->model, inputs, graph->n_input)) {
        return false;
    }
    inputs->count = 0;
    for (size_t item = 0; item < graph->n_input; item++) {
        const Value *same = names_find(&scope->values, or_empty(graph->input[item]->name));
        if (same != NULL && same->on_host != NULL) {
            continue;
        }
        Value *value = define_value(reader, scope, graph->input[item]->name);
        if (value == NULL) {
            return false;
        }
        read_type(reader, graph->input[item]->type, value);
        inputs->items[inputs->count++] = value;
    }
    return true;
}

/* Each is a value of its own, with the name and the type that the graph gives it. */
static bool read_output(Reader *reader, const Onnx__ValueInfo *given, const Scope *scope,
                        Value **output) {
    Node *node = node_allocate(reader->model, "Identity", 1, 1);
    *output = node != NULL ? value_create(reader->model, or_empty(given->name)) : NULL;
    if (*output == NULL || !find_value(scope, (*output)->name, node->inputs.items)) {
        return false;
    }
    node->rule = onnx_rule(node->type);
    node->outputs.items[0] = *output;
    read_type(reader, given->type, *output);
    body_insert(scope->body, node, NULL);
    return node->inputs.items[0] != NULL || FAIL(ND_ERROR_FORMAT, "an output is left out");
}

static bool read_graph(Reader *reader, const Onnx__Graph *graph, Scope *scope) {
    ValueList *outputs = &scope->body->outputs;
    bool is_read = read_initializers(reader, graph, scope) && read_inputs(reader, graph, scope);
    for (size_t item = 0; item < graph->n_node && is_read; item++) {
        is_read = read_node(reader, graph->node[item], scope);
    }
    is_read = is_read && value_list_create(reader->model, outputs, graph->n_output);
    for (size_t item = 0; item < graph->n_output && is_read; item++) {
        is_read = read_output(reader, graph->output[item], scope, &outputs->items[item]);
    }
    return is_read;
}

static bool read_model(Reader *reader, const Onnx__Model *given) {
    Model *model = reader->model;
    if (given->graph == NULL || given->n_opset_import == 0) {
        return FAIL(ND_ERROR_FORMAT, "it has no %s, so it is cut off, or is not an ONNX model",
                    given->graph == NULL ? "graph" : "opset");
    }
    bool is_read = true;
    for (size_t item = 0; item < given->n_functions && is_read; item++) {
        Onnx__Function *function = given->functions[item];
        const char *key =
            function_key(reader, function->domain, function->name, function->overload);
        is_read = names_set(model, &reader->functions, key, function);
    }
    Scope scope = {.body = &model->body,
                   .opset = opset_among(given->opset_import, given->n_opset_import, 0)};
    model->format = model_format(model, "ONNX, opset %" PRId64, scope.opset);
    is_read = is_read && read_graph(reader, given->graph, &scope);
    names_end(&scope.values);
    return is_read;
}

bool onnx_read(Model *model, const char *path, char *bytes, size_t size) {
    Reader reader = {model,
                     path,
                     {take_memory, give_memory, &reader},
                     UNPACKING_FACTOR * size + UNPACKING_BYTES};
    Onnx__Model *given = unpack(&reader, &onnx__model__descriptor, bytes, size);
    free(bytes);
    bool is_read = given != NULL && read_model(&reader, given);
    onnx__model__free_unpacked(given, &reader.allocator);
    names_end(&reader.functions);
    return unsupported_end(&reader.unsupported) && is_read;
}
