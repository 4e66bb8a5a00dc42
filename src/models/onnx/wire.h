/* The messages of onnx.proto, and the numbers of the enumerations that it leaves as integers. */
#ifndef MODELS_ONNX_WIRE_H
#define MODELS_ONNX_WIRE_H

#include <onnx.pb-c.h>

enum {
    ATTRIBUTE_FLOAT = 1,
    ATTRIBUTE_INT = 2,
    ATTRIBUTE_STRING = 3,
    ATTRIBUTE_INTS = 7,

    LOCATION_EXTERNAL = 1
};

#endif
