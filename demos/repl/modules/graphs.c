/* Imported models. Such a graph is a builtin that is bound to its handle. */
#include "modules/modules.h"

static Value *call_graph(Value **arguments) {
    NDGraph *graph = arguments[0]->handle;
    NDList inputs = as_arrays(arguments[1], "an input");
    if (nd_graph_output(graph, 1, HERE) == NULL) {
        return new_array(nd_call(graph, inputs, HERE), KIND_ARRAY);
    }
    const Value *tuple = new_handle(nd_call(graph, inputs, HERE), KIND_HANDLE);
    Value *outputs = new_value(KIND_LIST);
    for (int64_t item = 0; item < nd_tuple_size(tuple->handle); item++) {
        append(outputs, new_array(nd_tuple_get(tuple->handle, item, HERE), KIND_ARRAY));
    }
    return outputs;
}

static const Builtin imported = {"graph", "self, *inputs", call_graph,
                                 "A model from nd.import_graph."};

static Value *import_graph(Value **arguments) {
    const char *path = as_text(arguments[0], "a file's name");
    const char *params = is_given(arguments[1]) ? as_text(arguments[1], "params") : NULL;
    NDContext ctx = is_given(arguments[2]) ? as_context(arguments[2]) : (NDContext){0};
    return new_builtin(
        &imported, new_handle(nd_import(path, .params = params, .ctx = ctx, HERE), KIND_HANDLE));
}

static NDGraph *as_graph(Value *value) {
    if (value->kind != KIND_BUILTIN || value->builtin != &imported) {
        raise_error(ERROR_TYPE, "graph must come from nd.import_graph, not be a %s",
                    type_name(value));
    }
    return value->items[0]->handle;
}

static Value *graph_parameters(Value **arguments) {
    return take_dict(nd_graph_parameters(as_graph(arguments[0]), HERE), KIND_ARRAY);
}

static Value *print_graph(Value **arguments) {
    nd_print_graph(as_graph(arguments[0]), .graphviz = flag_or(arguments[1], false), HERE);
    check_library();
    return NONE;
}

const Builtin graph_functions[] = {
    {"import_graph", "fname, params=None, ctx=None", import_graph,
     "A function that runs an ONNX model, or MXNet's symbol.json. Several outputs give a list."},
    {"graph_parameters", "graph", graph_parameters,
     "A dict of its weights, with gradients. The graph sees what is written into them."},
    {"print_graph", "graph, graphviz=False", print_graph,
     "Prints its inputs, outputs, operators and parameters."},
    {0},
};
