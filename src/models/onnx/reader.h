/* What the files that read ONNX lend to each other. */
#ifndef MODELS_ONNX_READER_H
#define MODELS_ONNX_READER_H

#include "models/core/names.h"
#include "models/onnx/onnx.h"
#include "models/onnx/wire.h"
#include "models/rules/rules.h"

typedef struct Reader {
    Model *model;
    const char *path;
    ProtobufCAllocator allocator;
    size_t allowance; /* the bytes that unpacking may still take */
    Names functions;
    Unsupported unsupported;
    int depth;
} Reader;

static inline const char *or_empty(const char *text) {
    return text != NULL ? text : "";
}

/* Adds to the list of what the model needs and we lack. That is no failure yet. */
#define NOTE_UNSUPPORTED(reader, ...)                                                              \
    unsupported_note((reader)->model, &(reader)->unsupported,                                      \
                     model_format((reader)->model, __VA_ARGS__))

/* tensors.c: notes a type that we lack, and gives float32 in its place. */
NDDType read_dtype(Reader *reader, int64_t type);

/* A new array on the host. */
Array *read_tensor(Reader *reader, const Onnx__Tensor *tensor);

/* Sets the dtype and the shape, as far as the file gives them. */
void read_type(Reader *reader, const Onnx__Type *type, Value *value);

/* attributes.c: reads any but a graph into the node's first attribute. */
bool read_attribute_value(Reader *reader, const Onnx__Attribute *given, Attribute *attribute);

/* Notes whatever the node's rule does not understand. */
bool check_attributes(Reader *reader, const Node *node);

/* The array that a Constant node gives. */
Array *constant_of_node(Reader *reader, const Node *node);

#endif
