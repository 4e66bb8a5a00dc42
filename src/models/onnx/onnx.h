/* Reading and writing ONNX files. */
#ifndef MODELS_ONNX_ONNX_H
#define MODELS_ONNX_ONNX_H

#include "models/core/model.h"

enum {
    OLDEST_OPSET = 9,
    NEWEST_OPSET = 29,
    EXPORTED_OPSET = 17,
    LARGEST_MESSAGE = INT32_MAX /* of any protocol buffer */
};

/* Fills an empty model. It frees the file's bytes as soon as it can. */
bool onnx_read(Model *model, const char *path, char *bytes, size_t size);

/* In a model that is written, an extent of an input or an output may be one of these. */
enum {
    UNKNOWN_EXTENT = -1,
    BATCH_EXTENT = -2
};

/* Its constants have `elements`, or else are `on_device`. */
bool onnx_write(Model *model, const char *path, bool wants_external_data);

#endif
