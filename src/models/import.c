/* nd_import, and what a graph from it can be asked. */
#include "io/common/formats.h"
#include "jit/interpreter.h"
#include "models/core/run.h"
#include "models/mxnet/mxnet.h"
#include "models/onnx/onnx.h"
#include "models/passes/passes.h"
#include "ndarray/array_handle.h"
#include "ndarray/devices.h"
#include <ctype.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

typedef struct Content {
    char *bytes;
    size_t size;
    bool is_json;
} Content;

static bool looks_like_json(const Input *input) {
    size_t start = STARTS_WITH(input, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    while (start < input->magic_length && isspace(input->magic[start])) {
        start++;
    }
    return start < input->magic_length && input->magic[start] == '{';
}

/* Every writer of ONNX starts with the version, which is the first field. */
static bool check_format(const Input *input, bool is_json) {
    if (is_json || STARTS_WITH(input, "\x08")) {
        return true;
    }
    if (params_recognise(input) || safetensors_recognise(input) || npz_recognise(input)) {
        return FAIL(ND_ERROR_FORMAT, "it holds weights and no graph; nd_load reads such a file, "
                                     "and an MXNet model's graph is in its -symbol.json");
    }
    return (input->magic_length > 0 || FAIL(ND_ERROR_FORMAT, "the file is empty")) &&
           refuse_if_foreign(input);
}

static bool read_content(Input *input, Content *content) {
    content->is_json = looks_like_json(input);
    size_t limit = content->is_json ? LARGEST_SYMBOL_FILE : LARGEST_MESSAGE;
    size_t expected = input_can_seek(input) ? input->most_bytes : 0;
    size_t capacity = 0;
    bool is_read = check_format(input, content->is_json);
    while (is_read && content->size == capacity && expected <= limit) {
        size_t done = 0;
        is_read =
            reserve_items(&content->bytes, &capacity, expected + 1, 1) &&
            input_read_some(input, content->bytes + content->size, capacity - content->size, &done);
        content->size += done;
        expected = content->size;
    }
    return is_read &&
           (expected <= limit ||
            FAIL(ND_ERROR_FORMAT, "it is larger than the limit of %zu MB", (limit + 1) >> 20));
}

static Dict *load_params(Model *model, const char *path, const char *given) {
    const char *ending = strstr(path, "-symbol.json");
    if (given == NULL && ending == NULL) {
        return REFUSE(ND_ERROR_ARGUMENT, "an MXNet model needs the path of its .params file");
    }
    ND_SCOPE;
    const char *chosen =
        given != NULL ? given : model_format(model, "%.*s-0000.params", (int)(ending - path), path);
    return dict_from_handle(nd_load(chosen, .ctx = nd_cpu(0)));
}

static bool read_symbol(Model *model, const char *path, const Content *content,
                        const char *params) {
    size_t mark = strlen(BYTE_ORDER_MARK);
    size_t start =
        content->size >= mark && memcmp(content->bytes, BYTE_ORDER_MARK, mark) == 0 ? mark : 0;
    OWNED_DICT Dict *weights = load_params(model, path, params);
    return weights != NULL && dict_check_unquantised(weights) &&
           mxnet_read(model, content->bytes + start, content->size - start, weights);
}

static bool read_model(Model *model, const char *path, const char *params) {
    Input input;
    Content content = {0};
    bool is_read = input_open(&input, path) && read_content(&input, &content);
    input_close(&input);
    if (is_read && !content.is_json && params == NULL) {
        return onnx_read(model, path, content.bytes, content.size);
    }
    is_read =
        is_read &&
        (content.is_json ||
         FAIL(ND_ERROR_ARGUMENT,
              "it does not start as JSON does, and only MXNet's symbol.json takes .params")) &&
        read_symbol(model, path, &content, params);
    free(content.bytes);
    return is_read;
}

static bool describe_ports(Model *model) {
    ValueList inputs = model->body.inputs;
    ValueList outputs = model->body.outputs;
    model->ports = model_allocate(model, inputs.count + outputs.count, sizeof *model->ports);
    for (size_t item = 0; item < inputs.count + outputs.count && model->ports != NULL; item++) {
        const Value *value =
            item < inputs.count ? inputs.items[item] : outputs.items[item - inputs.count];
        model->ports[item] = (NDPortInfo){value->name, value->dtype, value->shape};
    }
    return model->ports != NULL && (outputs.count > 0 || FAIL(ND_ERROR_FORMAT, "it has no output"));
}

static bool prepare(Model *model) {
    if (!describe_ports(model) || !fuse_patterns(model)) {
        return false;
    }
    model_prune(model);
    return fold_norms(model) && place_values(model);
}

static bool check_input(const Model *model, const NDPortInfo *port, const Array *input) {
    const NDShape *shape = array_shape(input);
    bool fits = port->shape.ndim < 0 || port->shape.ndim == shape->ndim;
    for (int axis = 0; axis < port->shape.ndim && fits; axis++) {
        fits = port->shape.dims[axis] < 0 || port->shape.dims[axis] == shape->dims[axis];
    }
    if (!fits) {
        return FAIL(ND_ERROR_SHAPE,
                    "the input '%s' must have the shape %s, where -1 is free, not %s", port->name,
                    SHAPE_TEXT(&port->shape), SHAPE_TEXT(shape));
    }
    if (port->dtype != ND_DTYPE_DEFAULT && port->dtype != array_dtype(input)) {
        return FAIL(ND_ERROR_DTYPE, "the input '%s' must be %s, not %s", port->name,
                    nd_dtype_name(port->dtype), nd_dtype_name(array_dtype(input)));
    }
    return array_device(input) == model->device ||
           FAIL(ND_ERROR_CONTEXT, "the model is on %s, but the input '%s' is on %s",
                model->device->name, port->name, array_device(input)->name);
}

static bool refuse_count(const Model *model, size_t given) {
    fault_record(ND_ERROR_ARGUMENT, "the model has %zu inputs, not %zu", model->body.inputs.count,
                 given);
    for (size_t item = 0; item < model->body.inputs.count; item++) {
        fault_append("%s%s", item == 0 ? ": " : ", ", model->ports[item].name);
    }
    return false;
}

static bool run_model(void *object, const ArrayList *inputs, Results *results) {
    Model *model = object;
    bool fits = inputs->count == model->body.inputs.count || refuse_count(model, inputs->count);
    for (size_t item = 0; item < inputs->count && fits; item++) {
        fits = check_input(model, &model->ports[item], inputs->items[item]);
    }
    results->is_tuple = model->body.outputs.count > 1;
    return fits && model_run(model, inputs, &results->arrays);
}

static void release_model(void *model) {
    model_release(model);
}

NDGraph *(nd_import)(const char *path, const NDImportOptions *options) {
    static const Interpreter interpreter = {run_model, release_model};
    PUBLIC_CALL(options);
    NDImportOptions chosen = {ND_DEFAULTS(NDImportOptions)};
    bool is_valid = call_check_not_in_jit("importing a model") &&
                    call_read_options(&chosen, sizeof chosen, options) && check_path(path);
    Device *device = is_valid ? device_for_context(chosen.ctx) : NULL;
    Model *model = device != NULL ? model_create() : NULL;
    if (model == NULL) {
        return NULL;
    }
    model->device = device;
    if (!read_model(model, path, chosen.params) || !prepare(model)) {
        fault_prefix("%s: ", path);
        model_release(model);
        return NULL;
    }
    return graph_of_model(&interpreter, model);
}

/* A gradient is attached only when someone asks, so a model for inference has none. */
NDDict *(nd_graph_parameters)(NDGraph *graph, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    Model *model = model_of_graph(graph);
    if (model != NULL) {
        model->weights->is_loaded = true;
    }
    for (; model != NULL && model->attached < model->value_count; model->attached++) {
        ND_SCOPE;
        const Value *value = model->values[model->attached];
        Array *weight = value->is_weight && value->is_used && !value->is_state
                            ? dict_find(model->weights, value->name)
                            : NULL;
        if (weight != NULL && nd_attach_grad(array_into_handle(array_retain(weight))) != ND_OK) {
            return NULL;
        }
    }
    return model != NULL ? dict_into_handle(dict_retain(model->weights)) : NULL;
}

const NDPortInfo *(nd_graph_input)(NDGraph *graph, int position, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    const Model *model = model_of_graph(graph);
    return model != NULL && (size_t)position < model->body.inputs.count ? &model->ports[position]
                                                                        : NULL;
}

const NDPortInfo *(nd_graph_output)(NDGraph *graph, int position, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    const Model *model = model_of_graph(graph);
    return model != NULL && (size_t)position < model->body.outputs.count
               ? &model->ports[model->body.inputs.count + (size_t)position]
               : NULL;
}
