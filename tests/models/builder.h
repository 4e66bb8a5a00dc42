/* Writing small ONNX files, field by field. It allocates nothing, and a message lasts for the next
 * few hundred kilobytes of them. */
#ifndef TESTS_MODELS_BUILDER_H
#define TESTS_MODELS_BUILDER_H

#include <ndarray.h>

typedef struct Message {
    const uint8_t *bytes;
    size_t size;
} Message;

Message joined(const Message *parts, size_t count);
#define JOINED(...)                                                                                \
    joined((Message[]){__VA_ARGS__}, sizeof((Message[]){__VA_ARGS__}) / sizeof(Message))

Message nested_field(int number, Message message);
Message integer_field(int number, int64_t integer);
Message text_field(int number, const char *text);

/* The parts of a node. */
Message integer_attribute(const char *name, int64_t integer);
Message integers_attribute(const char *name, NDIntegers integers);
Message text_attribute(const char *name, const char *text);
Message graph_attribute(const char *name, Message graph);
#define NO_MORE ((Message){0})

/* The parts of a graph. Lists of names have spaces between, and there _ is one that is left out. A
 * negative extent is free. */
Message onnx_node(const char *outputs, const char *type, const char *inputs, Message more);
#define NODE(outputs, type, inputs) onnx_node(outputs, type, inputs, NO_MORE)
Message float_input(const char *name, NDShape shape);
Message untyped_inputs(const char *names);
Message onnx_outputs(const char *names);
Message float_tensor(const char *name, NDShape shape, NDValues values);
Message integer_tensor(const char *name, NDShape shape, NDIntegers values);
Message external_tensor(const char *name, int64_t count, const char *location, const char *offset);

/* The parts of a model. A function's nodes are a graph's, and its domain is "own". */
Message onnx_model(int opset, Message graph);
Message onnx_function(const char *name, const char *inputs, const char *outputs, Message node);
Message call_of(const char *outputs, const char *function, const char *inputs);

/* Both return the path. */
const char *save_message(const char *path, Message message);
const char *save_text(const char *path, const char *text);

/* Of x, (any, 1, 2, 2): a convolution, a batch norm, a reshape by shape arithmetic and a dense
 * layer.
 */
Message small_network(void);

#endif
