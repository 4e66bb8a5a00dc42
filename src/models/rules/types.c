/* ONNX's numbers for element types. */
#include "models/rules/rules.h"

/* By ONNX's numbers. */
static const struct {
    const char *name;
    NDDType dtype;
} types[] = {
    {"undefined"},
    {"float", ND_FLOAT32},
    {"uint8", ND_UINT8},
    {"int8", ND_INT8},
    {"uint16"},
    {"int16"},
    {"int32", ND_INT32},
    {"int64", ND_INT64},
    {"string"},
    {"bool", ND_BOOL},
    {"float16", ND_FLOAT16},
    {"double", ND_FLOAT64},
    {"uint32"},
    {"uint64"},
    {"complex64"},
    {"complex128"},
    {"bfloat16", ND_BFLOAT16},
    {"float8e4m3fn"},
    {"float8e4m3fnuz"},
    {"float8e5m2"},
    {"float8e5m2fnuz"},
    {"uint4"},
    {"int4"},
    {"float4e2m1"},
    {"float8e8m0"},
    {"uint2"},
    {"int2"},
    {"float6e2m3"},
    {"float6e3m2"},
};

NDDType dtype_from_onnx(int64_t type) {
    bool is_ours = (uint64_t)type < COUNT_OF(types) && types[type].dtype != ND_DTYPE_DEFAULT;
    return is_ours ? types[type].dtype : ND_DTYPE_INVALID;
}

int32_t dtype_to_onnx(NDDType dtype) {
    int32_t type = COUNT_OF(types) - 1;
    while (type > 0 && types[type].dtype != dtype) {
        type--;
    }
    return type;
}

const char *onnx_type_name(int64_t type) {
    return (uint64_t)type < COUNT_OF(types) ? types[type].name : "unknown";
}

NDDType attribute_dtype(const Node *node, const char *name, NDDType fallback) {
    int64_t type = attribute_integer(node, name, 0);
    return type != 0 ? dtype_from_onnx(type) : fallback;
}
