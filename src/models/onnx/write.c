/* From a model to an ONNX file. The messages point into the model, and are packed as a stream. */
#include "models/onnx/onnx.h"

#include "io/streams/output.h"
#include "models/onnx/wire.h"
#include "models/rules/rules.h"
#include "ndarray/interop/transfer.h"
#include <libgen.h>

enum {
    IR_VERSION = 8,
    SMALLEST_EXTERNAL = 1024,
    /* Of the external tensors, so that a reader can map them. */
    ALIGNMENT = 4096,
    ROOM_FOR_NODES = 64 << 20
};

typedef struct Writer {
    Model *model;
    Output data; /* open if `location` is not NULL */
    char *location;
    size_t data_bytes;
} Writer;

#define NEW(writer, initial) model_copy((writer)->model, &(initial), 1, sizeof(initial))
#define POINTERS(writer, count) model_allocate((writer)->model, count, sizeof(void *))

static size_t bytes_of(const Value *value) {
    return dtype_bytes(value->dtype, shape_size(&value->shape));
}

static bool is_initializer(const Value *value) {
    return value->is_used && (value->elements != NULL || value->on_device != NULL);
}

static Onnx__Entry *entry_of(Writer *self, char *key, char *text) {
    Onnx__Entry entry = ONNX__ENTRY__INIT;
    entry.key = key;
    entry.value = text;
    return NEW(self, entry);
}

static bool write_externally(Writer *self, const Value *value, Onnx__Tensor *tensor) {
    static const char zeros[ALIGNMENT];
    size_t padding = -self->data_bytes % ALIGNMENT;
    Onnx__Entry *entries[] = {
        entry_of(self, "location", self->location),
        entry_of(self, "offset", model_format(self->model, "%zu", self->data_bytes + padding)),
        entry_of(self, "length", model_format(self->model, "%zu", bytes_of(value)))};
    tensor->external_data = NEW(self, entries);
    tensor->n_external_data = sizeof entries / sizeof(Onnx__Entry *);
    tensor->has_data_location = true;
    tensor->data_location = LOCATION_EXTERNAL;
    self->data_bytes += padding + bytes_of(value);
    void *copy = value->elements == NULL ? array_read_new(value->on_device) : NULL;
    bool is_written =
        call_status() == ND_OK && output_write(&self->data, zeros, padding) &&
        output_write(&self->data, copy != NULL ? copy : value->elements, bytes_of(value));
    free(copy);
    return is_written;
}

static Onnx__Tensor *tensor_of(Writer *self, Value *value) {
    Onnx__Tensor tensor = ONNX__TENSOR__INIT;
    tensor.name = (char *)value->name;
    tensor.n_dims = (size_t)value->shape.ndim;
    tensor.dims = value->shape.dims;
    tensor.has_data_type = true;
    tensor.data_type = dtype_to_onnx(value->dtype);
    if (self->location != NULL && bytes_of(value) >= SMALLEST_EXTERNAL) {
        return write_externally(self, value, &tensor) ? NEW(self, tensor) : NULL;
    }
    void *elements = (void *)value->elements;
    if (elements == NULL) {
        elements = model_allocate(self->model, bytes_of(value), 1);
        (void)(elements != NULL && array_read(value->on_device, elements));
    }
    tensor.has_raw_data = true;
    tensor.raw_data = (ProtobufCBinaryData){bytes_of(value), elements};
    return NEW(self, tensor);
}

static Onnx__Attribute *attribute_of(Writer *self, const Attribute *own) {
    Onnx__Attribute attribute = ONNX__ATTRIBUTE__INIT;
    attribute.name = (char *)own->name;
    attribute.has_type = true;
    if (own->is_list) {
        attribute.type = ATTRIBUTE_INTS;
        attribute.n_ints = own->integers.count;
        attribute.ints = (int64_t *)own->integers.values;
    } else if (own->integers.count > 0) {
        attribute.type = ATTRIBUTE_INT;
        attribute.has_i = true;
        attribute.i = own->integers.values[0];
    } else if (own->numbers.count > 0) {
        attribute.type = ATTRIBUTE_FLOAT;
        attribute.has_f = true;
        attribute.f = (float)own->numbers.values[0];
    } else {
        const char *text = own->texts.names[0];
        attribute.type = ATTRIBUTE_STRING;
        attribute.has_s = true;
        attribute.s = (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
    }
    return NEW(self, attribute);
}

static char **names_of(Writer *self, ValueList values) {
    char **names = POINTERS(self, values.count);
    for (size_t item = 0; item < values.count && names != NULL; item++) {
        names[item] = values.items[item] != NULL ? (char *)values.items[item]->name : "";
    }
    return names;
}

static Onnx__Node *node_of(Writer *self, const Node *own) {
    Onnx__Node node = ONNX__NODE__INIT;
    node.op_type = (char *)own->type;
    node.n_input = own->inputs.count;
    node.input = names_of(self, own->inputs);
    node.n_output = own->outputs.count;
    node.output = names_of(self, own->outputs);
    size_t count = 0;
    for (const Attribute *each = own->attributes; each != NULL; each = each->next) {
        count++;
    }
    node.attribute = POINTERS(self, count);
    for (const Attribute *each = own->attributes; each != NULL && node.attribute != NULL;
         each = each->next) {
        node.attribute[node.n_attribute++] = attribute_of(self, each);
    }
    return NEW(self, node);
}

static Onnx__ValueInfo *port_of(Writer *self, const Value *value) {
    Onnx__Shape shape = ONNX__SHAPE__INIT;
    shape.dim = POINTERS(self, (size_t)value->shape.ndim);
    for (int axis = 0; axis < value->shape.ndim && shape.dim != NULL; axis++) {
        Onnx__Dimension dimension = ONNX__DIMENSION__INIT;
        dimension.dim_value = value->shape.dims[axis];
        dimension.has_dim_value = dimension.dim_value >= 0;
        dimension.dim_param = dimension.dim_value == BATCH_EXTENT ? "batch" : NULL;
        shape.dim[shape.n_dim++] = NEW(self, dimension);
    }
    Onnx__TensorType tensor = ONNX__TENSOR_TYPE__INIT;
    tensor.has_elem_type = true;
    tensor.elem_type = dtype_to_onnx(value->dtype);
    tensor.shape = NEW(self, shape);
    Onnx__Type type = ONNX__TYPE__INIT;
    type.tensor_type = NEW(self, tensor);
    Onnx__ValueInfo port = ONNX__VALUE_INFO__INIT;
    port.name = (char *)value->name;
    port.type = NEW(self, type);
    return NEW(self, port);
}

static Onnx__ValueInfo **ports_of(Writer *self, ValueList values) {
    Onnx__ValueInfo **ports = POINTERS(self, values.count);
    for (size_t item = 0; item < values.count && ports != NULL; item++) {
        ports[item] = port_of(self, values.items[item]);
    }
    return ports;
}

static bool fill_graph(Writer *self, Onnx__Graph *graph) {
    const Model *model = self->model;
    graph->name = "main";
    graph->n_input = model->body.inputs.count;
    graph->input = ports_of(self, model->body.inputs);
    graph->n_output = model->body.outputs.count;
    graph->output = ports_of(self, model->body.outputs);
    graph->node = POINTERS(self, model->node_count);
    graph->initializer = POINTERS(self, model->value_count);
    for (Node *node = model->body.first; node != NULL && call_status() == ND_OK;
         node = node->next) {
        graph->node[graph->n_node++] = node_of(self, node);
    }
    for (size_t item = 0; item < model->value_count && call_status() == ND_OK; item++) {
        if (is_initializer(model->values[item])) {
            graph->initializer[graph->n_initializer++] = tensor_of(self, model->values[item]);
        }
    }
    return call_status() == ND_OK;
}

typedef struct Sink {
    ProtobufCBuffer buffer;
    Output *output;
} Sink;

static void pour(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes) {
    if (call_status() == ND_OK && size > 0) {
        output_write(((Sink *)buffer)->output, bytes, size);
    }
}

static bool write_message(Writer *self, Output *output) {
    Onnx__Graph graph = ONNX__GRAPH__INIT;
    Onnx__Opset opset = ONNX__OPSET__INIT;
    opset.domain = "";
    opset.has_version = true;
    opset.version = EXPORTED_OPSET;
    Onnx__Model message = ONNX__MODEL__INIT;
    message.has_ir_version = true;
    message.ir_version = IR_VERSION;
    message.producer_name = "libndarray";
    message.producer_version = (char *)nd_version();
    message.graph = &graph;
    message.n_opset_import = 1;
    message.opset_import = (Onnx__Opset *[]){&opset};
    if (!fill_graph(self, &graph)) {
        return false;
    }
    if (onnx__model__get_packed_size(&message) > LARGEST_MESSAGE) {
        return FAIL(ND_ERROR_FORMAT, "the graph takes more than 2 GB; give .external_data");
    }
    onnx__model__pack_to_buffer(&message, &(&(Sink){{pour}, output})->buffer);
    return call_status() == ND_OK;
}

static bool needs_external_data(const Model *model) {
    size_t bytes = ROOM_FOR_NODES;
    for (size_t item = 0; item < model->value_count; item++) {
        bytes += is_initializer(model->values[item]) ? bytes_of(model->values[item]) : 0;
    }
    return bytes > LARGEST_MESSAGE;
}

/* Both files are written in full before either takes the place of an old one. */
bool onnx_write(Model *model, const char *path, bool wants_external_data) {
    Writer writer = {model};
    Output output;
    bool is_complete = output_open(&output, path);
    char *data_path = is_complete && (wants_external_data || needs_external_data(model))
                          ? model_format(model, "%s.data", path)
                          : NULL;
    if (data_path != NULL) {
        is_complete = output_open(&writer.data, data_path);
        writer.location = basename(data_path);
    }
    is_complete = is_complete && call_status() == ND_OK && write_message(&writer, &output) &&
                  (fflush(output.stream) == 0 || fault_from_errno("write"));
    is_complete = data_path != NULL ? output_close(&writer.data, is_complete) : is_complete;
    return output_close(&output, is_complete);
}
