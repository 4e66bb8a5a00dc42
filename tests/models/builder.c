/* The numbers are those of ONNX's schema. */
#include "models/builder.h"

#include <stdlib.h>
#include <string.h>

enum {
    FLOAT = 1,
    INT64 = 7
};

static uint8_t *take_room(size_t size) {
    static uint8_t room[1 << 20];
    static size_t used;
    used = used + size > sizeof room ? size : used + size;
    return room + used - size;
}

Message joined(const Message *parts, size_t count) {
    size_t size = 0;
    for (size_t item = 0; item < count; item++) {
        size += parts[item].size;
    }
    uint8_t *bytes = take_room(size);
    for (size_t item = 0, done = 0; item < count; done += parts[item++].size) {
        if (parts[item].size > 0) {
            memcpy(bytes + done, parts[item].bytes, parts[item].size);
        }
    }
    return (Message){bytes, size};
}

static Message varint(uint64_t number) {
    uint8_t *bytes = take_room(10);
    size_t size = 0;
    for (; number > 127; number >>= 7) {
        bytes[size++] = (uint8_t)(number | 128);
    }
    bytes[size] = (uint8_t)number;
    return (Message){bytes, size + 1};
}

Message nested_field(int number, Message message) {
    return JOINED(varint(8 * (uint64_t)number + 2), varint(message.size), message);
}

Message integer_field(int number, int64_t integer) {
    return JOINED(varint(8 * (uint64_t)number), varint((uint64_t)integer));
}

Message text_field(int number, const char *text) {
    return nested_field(number, (Message){(const uint8_t *)text, strlen(text)});
}

static Message integer_fields(int number, NDIntegers integers) {
    Message all = NO_MORE;
    for (size_t item = 0; item < integers.count; item++) {
        all = JOINED(all, integer_field(number, integers.values[item]));
    }
    return all;
}

/* With an outer number, each is inside a field of its own. */
static Message name_fields(int outer, int number, const char *names) {
    Message all = NO_MORE;
    while (*names != '\0') {
        size_t length = strcspn(names, " ");
        Message name =
            nested_field(number, (Message){(const uint8_t *)names, *names == '_' ? 0 : length});
        all = JOINED(all, outer > 0 ? nested_field(outer, name) : name);
        names += length + (names[length] == ' ');
    }
    return all;
}

static Message attribute(const char *name, int type, Message value) {
    return nested_field(5, JOINED(text_field(1, name), value, integer_field(20, type)));
}

Message integer_attribute(const char *name, int64_t integer) {
    return attribute(name, 2, integer_field(3, integer));
}

Message integers_attribute(const char *name, NDIntegers integers) {
    return attribute(name, 7, integer_fields(8, integers));
}

Message text_attribute(const char *name, const char *text) {
    return attribute(name, 3, text_field(4, text));
}

Message graph_attribute(const char *name, Message graph) {
    return attribute(name, 5, nested_field(6, graph));
}

Message onnx_node(const char *outputs, const char *type, const char *inputs, Message more) {
    return nested_field(1, JOINED(name_fields(0, 1, inputs), name_fields(0, 2, outputs),
                                  text_field(4, type), more));
}

Message float_input(const char *name, NDShape shape) {
    Message extents = NO_MORE;
    for (int axis = 0; axis < shape.ndim; axis++) {
        int64_t extent = shape.dims[axis];
        extents = JOINED(
            extents, nested_field(1, extent < 0 ? text_field(2, "n") : integer_field(1, extent)));
    }
    Message type = nested_field(1, JOINED(integer_field(1, FLOAT), nested_field(2, extents)));
    return nested_field(11, JOINED(text_field(1, name), nested_field(2, type)));
}

Message untyped_inputs(const char *names) {
    return name_fields(11, 1, names);
}

Message onnx_outputs(const char *names) {
    return name_fields(12, 1, names);
}

static Message tensor(const char *name, int type, NDShape shape, Message data) {
    Message extents = integer_fields(1, (NDIntegers){(size_t)shape.ndim, shape.dims});
    return nested_field(5, JOINED(extents, integer_field(2, type), text_field(8, name), data));
}

Message float_tensor(const char *name, NDShape shape, NDValues values) {
    uint8_t *bytes = take_room(values.count * sizeof(float));
    for (size_t item = 0; item < values.count; item++) {
        memcpy(bytes + item * sizeof(float), &(float){(float)values.values[item]}, sizeof(float));
    }
    return tensor(name, FLOAT, shape,
                  nested_field(9, (Message){bytes, values.count * sizeof(float)}));
}

Message integer_tensor(const char *name, NDShape shape, NDIntegers values) {
    return tensor(name, INT64, shape, integer_fields(7, values));
}

static Message entry(const char *key, const char *text) {
    return nested_field(13, JOINED(text_field(1, key), text_field(2, text)));
}

Message external_tensor(const char *name, int64_t count, const char *location, const char *offset) {
    return tensor(
        name, FLOAT, ND_SHAPE(count),
        JOINED(entry("location", location), entry("offset", offset), integer_field(14, 1)));
}

Message onnx_model(int opset, Message graph) {
    return JOINED(integer_field(1, 8), nested_field(7, graph),
                  nested_field(8, integer_field(2, opset)));
}

/* A graph has its nodes in field 1, and a function in field 7. */
Message onnx_function(const char *name, const char *inputs, const char *outputs, Message node) {
    Message moved = JOINED(varint(8 * 7 + 2), (Message){node.bytes + 1, node.size - 1});
    return nested_field(25, JOINED(text_field(1, name), name_fields(0, 4, inputs),
                                   name_fields(0, 5, outputs), moved, text_field(10, "own")));
}

Message call_of(const char *outputs, const char *function, const char *inputs) {
    return onnx_node(outputs, function, inputs, text_field(7, "own"));
}

const char *save_message(const char *path, Message message) {
    FILE *file = fopen(path, "wb");
    if (file == NULL || fwrite(message.bytes, 1, message.size, file) != message.size ||
        fclose(file) != 0) {
        abort();
    }
    return path;
}

const char *save_text(const char *path, const char *text) {
    return save_message(path, (Message){(const uint8_t *)text, strlen(text)});
}

Message small_network(void) {
    NDShape one = ND_SHAPE(1);
    Message weights = JOINED(
        float_tensor("filter", ND_SHAPE(1, 1, 1, 2), ND_VALUES(1, 2)),
        float_tensor("gamma", one, ND_VALUES(4)), float_tensor("beta", one, ND_VALUES(1)),
        float_tensor("mean", one, ND_VALUES(3)), float_tensor("variance", one, ND_VALUES(4 - 1e-5)),
        float_tensor("matrix", ND_SHAPE(2, 1), ND_VALUES(1, -2)),
        float_tensor("bias", one, ND_VALUES(10)), integer_tensor("rest", one, ND_INTEGERS(-1)));
    Message nodes =
        JOINED(NODE("features", "Conv", "x filter"),
               NODE("normal", "BatchNormalization", "features gamma beta mean variance"),
               onnx_node("batch", "Shape", "normal", integer_attribute("end", 1)),
               onnx_node("shape", "Concat", "batch rest", integer_attribute("axis", 0)),
               NODE("rows", "Reshape", "normal shape"), NODE("product", "MatMul", "rows matrix"),
               NODE("y", "Add", "product bias"));
    return onnx_model(
        17, JOINED(nodes, weights, float_input("x", ND_SHAPE(-1, 1, 2, 2)), onnx_outputs("y")));
}
