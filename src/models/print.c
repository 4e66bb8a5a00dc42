/* nd_print_graph: a summary of an imported model, or all its nodes for Graphviz. */
#include "base/escape.h"
#include "io/printing/stream.h"
#include "jit/interpreter.h"
#include "models/core/names.h"
#include <inttypes.h>

typedef struct Label {
    char text[256];
} Label;

/* A file's names may hold anything, and must not command the terminal. */
static Label label_of(const char *name) {
    Label label = {""};
    append_escaped(label.text, sizeof label.text, name, "");
    return label;
}

/* In the dot language, a quote would end the text, and the others would be read as codes. */
static void add_quoted(Text *text, const char *name) {
    Label label = label_of(name);
    for (const char *letter = label.text; *letter != '\0'; letter++) {
        text_append(text,
                    *letter == '"' || *letter == '\\' ? "\\%c"
                    : *letter == '&'                  ? "%camp;"
                                                      : "%c",
                    *letter);
    }
}

static void add_type(Text *text, NDDType dtype, const NDShape *shape) {
    text_append(text, "%s ", dtype != ND_DTYPE_DEFAULT ? nd_dtype_name(dtype) : "any dtype,");
    text_append(text, "%s", shape->ndim < 0 ? "any shape" : "(");
    for (int axis = 0; axis < shape->ndim; axis++) {
        text_append(text, "%s%s", axis > 0 ? ", " : "",
                    shape->dims[axis] < 0 ? "?" : NUMBER_TEXT((size_t)shape->dims[axis]));
    }
    text_append(text, "%s", shape->ndim < 0 ? "" : ")");
}

static void add_row(Text *text, const char *name, NDDType dtype, const NDShape *shape) {
    text_append(text, "  %-44s ", label_of(name).text);
    add_type(text, dtype, shape);
    text_append(text, "\n");
}

static void add_ports(Text *text, const char *heading, const NDPortInfo *ports, size_t count) {
    text_append(text, "%s\n", heading);
    for (size_t item = 0; item < count; item++) {
        add_row(text, ports[item].name, ports[item].dtype, &ports[item].shape);
    }
}

/* What the file has, but for the patterns that are fused, and for nodes that only pass a value on.
 */
static bool is_shown(const Node *node) {
    return node->path != PATH_FOLDED && strcmp(node->type, "Identity") != 0;
}

static size_t list_types(const Body *body, const char **types, size_t count) {
    for (const Node *node = body->first; node != NULL; node = node->next) {
        types[count] = node->type;
        count += is_shown(node);
        for (const Attribute *each = node->attributes; each != NULL; each = each->next) {
            count = each->body != NULL ? list_types(each->body, types, count) : count;
        }
    }
    return count;
}

static int compare_texts(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static void add_operators(Text *text, const Model *model) {
    const char **types = allocate_zeroed(model->node_count + 1, sizeof *types);
    if (types == NULL) {
        return;
    }
    size_t count = list_types(&model->body, types, 0);
    qsort(types, count, sizeof *types, compare_texts);
    text_append(text, "Operators: %zu\n", count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && strcmp(types[end], types[first]) == 0) {
            end++;
        }
        text_append(text, "  %-44s %zu\n", label_of(types[first]).text, end - first);
    }
    free(types);
}

static void add_summary(Text *text, const Model *model) {
    size_t inputs = model->body.inputs.count;
    text_append(text, "Format: %s\n", model->format);
    add_ports(text, "Inputs:", model->ports, inputs);
    add_ports(text, "Outputs:", model->ports + inputs, model->body.outputs.count);
    add_operators(text, model);
    const Dict *weights = model->weights;
    int64_t elements = 0;
    for (size_t item = 0; item < weights->count; item++) {
        elements += array_size(weights->entries[item]->array);
    }
    text_append(text, "Parameters: %" PRId64 " in %zu arrays\n", elements, weights->count);
    for (size_t item = 0; item < weights->count; item++) {
        const Array *weight = weights->entries[item]->array;
        add_row(text, weights->entries[item]->name, array_dtype(weight), array_shape(weight));
    }
}

typedef struct Edges {
    Text *text;
    const char *prefix; /* of the head's identifier */
    size_t head;
} Edges;

/* A node is known by the number of its first output. */
static size_t number_of(const Node *node) {
    size_t item = 0;
    while (node->outputs.items[item] == NULL) {
        item++;
    }
    return node->outputs.items[item]->number;
}

/* Only what is drawn may have an edge: not constants, and nothing inside a body. */
static void add_edge(Value *value, void *argument) {
    const Edges *edges = argument;
    while (value->maker != NULL && strcmp(value->maker->type, "Identity") == 0) {
        value = node_input(value->maker, 0);
    }
    if (value->is_drawn) {
        text_append(edges->text, "    v%zu -> %s%zu;\n",
                    value->maker != NULL ? number_of(value->maker) : value->number, edges->prefix,
                    edges->head);
    }
}

static void add_vertex(Text *text, const char *prefix, size_t number, const char *shape,
                       const char *first_line, const char *second_line) {
    text_append(text, "    %s%zu [shape=%s, label=\"", prefix, number, shape);
    add_quoted(text, first_line);
    text_append(text, "\\n");
    add_quoted(text, second_line);
    text_append(text, "\"];\n");
}

static void add_drawing(Text *text, const Model *model) {
    const Body *body = &model->body;
    text_append(text, "digraph model {\n");
    for (size_t item = 0; item < body->inputs.count; item++) {
        body->inputs.items[item]->is_drawn = true;
        add_vertex(text, "v", body->inputs.items[item]->number, "ellipse", "input",
                   body->inputs.items[item]->name);
    }
    for (const Node *node = body->first; node != NULL; node = node->next) {
        if (!is_shown(node)) {
            continue;
        }
        add_vertex(text, "v", number_of(node), "box", node->type, node->name);
        node_visit_uses(node, add_edge, &(Edges){text, "v", number_of(node)});
        for (size_t item = 0; item < node->outputs.count; item++) {
            if (node->outputs.items[item] != NULL) {
                node->outputs.items[item]->is_drawn = true;
            }
        }
    }
    for (size_t item = 0; item < body->outputs.count; item++) {
        add_vertex(text, "out", item, "ellipse", "output", body->outputs.items[item]->name);
        add_edge(body->outputs.items[item], &(Edges){text, "out", item});
    }
    text_append(text, "}\n");
}

NDStatus(nd_print_graph)(NDGraph *graph, const NDPrintGraphOptions *options) {
    PUBLIC_CALL(options);
    NDPrintGraphOptions chosen = {ND_DEFAULTS(NDPrintGraphOptions)};
    const Model *model =
        call_read_options(&chosen, sizeof chosen, options) ? model_of_graph(graph) : NULL;
    Text text = {0};
    if (model != NULL) {
        (chosen.graphviz ? add_drawing : add_summary)(&text, model);
    }
    print_and_free(&text, chosen.stream);
    return call_status();
}
