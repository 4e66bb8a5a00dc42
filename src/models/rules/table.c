/* ONNX's names for operators and element types. */
#include "models/rules/rules.h"

static const Rule *const lists[] = {
    elementwise_rules, activation_rules,   shape_rules,
    creation_rules,    index_rules,        reduction_rules,
    product_rules,     norm_rules,         window_rules,
    resize_rules,      vision_rules,       attention_rules,
    recurrent_rules,   loss_rules,         signal_rules,
    control_rules,     quantisation_rules, NULL,
};

/* The one at the position, or the first before that which has the type. */
static const Rule *find_rule(size_t position, const char *type) {
    for (size_t list = 0; lists[list] != NULL; list++) {
        for (const Rule *rule = lists[list]; rule->type != NULL; rule++) {
            if (position-- == 0 || strcmp(rule->type, type) == 0) {
                return rule;
            }
        }
    }
    return NULL;
}

const Rule *onnx_rule(const char *type) {
    return find_rule(SIZE_MAX, type);
}

const Rule *onnx_rule_at(size_t position) {
    return find_rule(position, "");
}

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

NDIntegers listed(NodeCall *self, const char *name, size_t position) {
    return has_input(self, position) ? input_integers(self, position)
                                     : attribute_integers(self->node, name);
}
