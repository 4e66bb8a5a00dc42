/* Running MXNet's nodes. Most are calls by name. The others are those that a symbol has, but
 * NDArray code does not. */
#include "models/mxnet/mxnet.h"

#include <ctype.h>

enum {
    MOST_KEYWORDS = 64
};

typedef struct Keywords {
    size_t count;
    NDKeyword items[MOST_KEYWORDS];
} Keywords;

static NDKeyword keyword_of(const NDParameterInfo *parameter, const Attribute *attribute) {
    NDKeyword keyword = {attribute->name};
    if (attribute->texts.count > 0) {
        keyword.type = ND_VALUE_STRING;
        keyword.value.string = attribute->texts.names[0];
    } else if (attribute->numbers.count > 0) {
        keyword.type = ND_VALUE_NUMBER;
        keyword.value.number = attribute->numbers.values[0];
    } else if (attribute->is_list && parameter->type == ND_VALUE_INTEGERS) {
        keyword.type = ND_VALUE_INTEGERS;
        keyword.value.integers = attribute->integers;
    } else {
        keyword.type = ND_VALUE_INTEGER;
        keyword.value.integer = attribute->integers.count > 0 ? attribute->integers.values[0] : 0;
    }
    return keyword;
}

/* An input beyond the operator's own is the next array keyword that the node has asked for. */
static bool takes_array(const Node *node, const char *name) {
    char switch_name[64];
    snprintf(switch_name, sizeof switch_name, "use_%s", name);
    if (strcmp(name, "state_cell") == 0) {
        return strcmp(attribute_text(node, "mode", ""), "lstm") == 0;
    }
    return strstr(name, "length") == NULL || attribute_integer(node, switch_name, 0) != 0;
}

/* A first state of zeros has no batch size of its own. */
static NDArray *fitted_state(NodeCall *self, NDArray *state) {
    NDShape shape = nd_shape(state);
    shape.dims[1] = nd_shape(input_at(self, 0)).dims[1];
    return nd_shape_equal(shape, nd_shape(state)) ? state : nd_broadcast_to(state, shape);
}

static void gather_keywords(NodeCall *self, const NDOperatorInfo *info, size_t next_input,
                            Keywords *keywords) {
    const NDParameterInfo *parameter = NULL;
    for (int item = 0; (parameter = nd_operator_parameter(info, item)) != NULL; item++) {
        const Attribute *attribute = attribute_find(self->node, parameter->name);
        if (attribute != NULL) {
            keywords->items[keywords->count++] = keyword_of(parameter, attribute);
        } else if (parameter->type == ND_VALUE_ARRAY && has_input(self, next_input) &&
                   takes_array(self->node, parameter->name)) {
            NDArray *array = input_at(self, next_input++);
            bool is_state = strncmp(parameter->name, "state", strlen("state")) == 0;
            keywords->items[keywords->count++] =
                (NDKeyword){parameter->name,
                            ND_VALUE_ARRAY,
                            {.array = is_state ? fitted_state(self, array) : array}};
        }
    }
    if (next_input < self->node->inputs.count) {
        fault_record(ND_ERROR_FORMAT, "it has too many inputs");
    }
}

static size_t positional_count(const Node *node, const NDOperatorInfo *info) {
    size_t count = *info->inputs != '\0';
    for (const char *letter = info->inputs; *letter != '\0'; letter++) {
        count += *letter == ' ';
    }
    return strstr(info->inputs, "...") != NULL ? node->inputs.count
                                               : min_size(count, node->inputs.count);
}

static NDArray *call_by_name(NodeCall *self) {
    const Node *node = self->node;
    const NDOperatorInfo *info = nd_operator_find(node->type);
    NDList inputs = inputs_from(self, 0);
    inputs.count = min_size(inputs.count, positional_count(node, info));
    Keywords keywords = {0};
    gather_keywords(self, info, inputs.count, &keywords);
    NDDict *results =
        nd_invoke_all(node->type, inputs, ((NDKeywords){keywords.count, keywords.items}));
    for (size_t item = 0; item < node->outputs.count && call_status() == ND_OK; item++) {
        if (wants_output(self, item)) {
            give_output(self, item, nd_dict_get(results, NUMBER_TEXT(item)));
        }
    }
    return ND_ABSENT;
}

/* Its variant says whether the number comes first. */
static NDArray *with_scalar(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    NDArray *number = nd_scalar(attribute_number(self->node, "scalar", 0));
    return nd_invoke(self->node->type,
                     self->node->rule->variant != 0 ? ND_LIST(number, x) : ND_LIST(x, number),
                     (NDKeywords){0});
}

/* An extent of 0 is the batch size, which broadcasting supplies. */
static NDArray *filled(NodeCall *self) {
    NDIntegers extents = attribute_integers(self->node, "shape");
    NDShape shape = {extents.count <= ND_MAX_AXES ? (int)extents.count : -1};
    for (int axis = 0; axis < shape.ndim; axis++) {
        shape.dims[axis] = extents.values[axis] != 0 ? extents.values[axis] : 1;
    }
    NDDType dtype = ND_FLOAT32;
    dtype_from_name(attribute_text(self->node, "dtype", "float32"), &dtype);
    return nd_full(shape, attribute_number(self->node, "value", self->node->rule->variant),
                   .dtype = dtype);
}

/* Over the second axis, the last, or all but the first. */
static NDArray *prediction_of_classes(NodeCall *self) {
    const Node *node = self->node;
    NDArray *x = input_at(self, 0);
    if (attribute_integer(node, "multi_output", 0) != 0 ||
        strcmp(attribute_text(node, "mode", ""), "channel") == 0) {
        return nd_softmax(x, .axis = 1);
    }
    return attribute_integer(node, "preserve_shape", 0) != 0
               ? nd_softmax(x)
               : nd_reshape_like(nd_softmax(nd_flatten(x)), x);
}

static NDArray *prediction_of_values(NodeCall *self) {
    return self->node->rule->variant != 0 ? nd_sigmoid(input_at(self, 0)) : input_at(self, 0);
}

static const Rule by_name = {"", call_by_name, 0};
static const Rule impure_by_name = {"", call_by_name, 0, .is_impure = true};
static const Rule scalar_rules[] = {{"", with_scalar, 1}, {"", with_scalar, 1, .variant = 1}};
static const Rule own_rules[] = {
    {"_zeros", filled, 0},
    {"_ones", filled, 0, .variant = 1},
    {"_full", filled, 0},
    {"SoftmaxActivation", prediction_of_classes, 1},
    {"SoftmaxOutput", prediction_of_classes, 1},
    {"Softmax", prediction_of_classes, 1},
    {"LinearRegressionOutput", prediction_of_values, 1},
    {"MAERegressionOutput", prediction_of_values, 1},
    {"LogisticRegressionOutput", prediction_of_values, 1, .variant = 1},
    {"MakeLoss", prediction_of_values, 1},
    {"SVMOutput", prediction_of_values, 1},
};

bool mxnet_ignores_input(const Node *node, size_t position) {
    return position > 0 && node->rule != NULL &&
           (node->rule->run == prediction_of_classes || node->rule->run == prediction_of_values);
}

/* Old files have names such as _PlusScalar, so these are in lower case, with no underscores. */
static const char *arithmetic_named(const char *name) {
    static const char *const names[][2] = {
        {"plus", "add"},
        {"add", "add"},
        {"minus", "subtract"},
        {"sub", "subtract"},
        {"mul", "multiply"},
        {"div", "divide"},
        {"mod", "modulo"},
        {"power", "power"},
        {"maximum", "maximum"},
        {"minimum", "minimum"},
        {"hypot", "hypot"},
        {"equal", "equal"},
        {"notequal", "not_equal"},
        {"greater", "greater"},
        {"greaterequal", "greater_equal"},
        {"lesser", "lesser"},
        {"lesserequal", "lesser_equal"},
        {"logicaland", "logical_and"},
        {"logicalor", "logical_or"},
        {"logicalxor", "logical_xor"},
    };
    for (size_t item = 0; item < COUNT_OF(names); item++) {
        if (strcmp(names[item][0], name) == 0) {
            return names[item][1];
        }
    }
    return NULL;
}

static bool choose_arithmetic(Node *node) {
    char name[32] = "";
    size_t length = 0;
    for (const char *letter = node->type; *letter != '\0' && length + 1 < sizeof name; letter++) {
        name[length] = (char)tolower((unsigned char)*letter);
        length += *letter != '_';
    }
    name[length] = '\0';
    char *suffix = strstr(name, "scalar");
    bool has_scalar = suffix != NULL && strcmp(suffix, "scalar") == 0;
    *(has_scalar ? suffix : name + length) = '\0';
    bool is_reversed = has_scalar && name[0] == 'r';
    const char *own = node->type[0] == '_' ? arithmetic_named(name + is_reversed) : NULL;
    if (own != NULL) {
        node->type = own;
        node->rule = has_scalar ? &scalar_rules[is_reversed] : &by_name;
    }
    return own != NULL;
}

/* A symbol says _contrib_ROIAlign where a program says contrib.ROIAlign. */
static const char *registry_name(Model *model, const char *type) {
    static const char *const renamed[][2] = {
        {"_rnn_param_concat", "concat"},
        {"BatchNorm_v1", "BatchNorm"},
        {"CuDNNBatchNorm", "BatchNorm"},
        {"_contrib_SyncBatchNorm", "BatchNorm"},
        {"Convolution_v1", "Convolution"},
        {"_copy", "identity"},
        {"_arange", "arange"},
        {"_linspace", "linspace"},
        {"_eye", "eye"},
    };
    for (size_t item = 0; item < COUNT_OF(renamed); item++) {
        if (strcmp(renamed[item][0], type) == 0) {
            return renamed[item][1];
        }
    }
    const char *split = type[0] == '_' ? strchr(type + 1, '_') : NULL;
    return split != NULL
               ? model_format(model, "%.*s.%s", (int)(split - type - 1), type + 1, split + 1)
               : type;
}

bool mxnet_choose_rule(Model *model, Node *node) {
    for (size_t item = 0; item < COUNT_OF(own_rules); item++) {
        if (strcmp(own_rules[item].type, node->type) == 0) {
            node->rule = &own_rules[item];
            return true;
        }
    }
    if (choose_arithmetic(node)) {
        return true;
    }
    const char *name = registry_name(model, node->type);
    const NDOperatorInfo *info = name != NULL ? nd_operator_find(name) : NULL;
    /* These write to their inputs, which would be the model's constants. */
    if (info == NULL || strstr(info->name, "update") != NULL || strcmp(info->name, "assign") == 0) {
        return false;
    }
    for (size_t item = 0; item < COUNT_OF(info->roles); item++) {
        node->state_inputs |= (unsigned)(info->roles[item] == ND_ROLE_STATE) << item;
    }
    bool draws = strstr(info->function, "random") != NULL ||
                 strstr(info->function, "sample_") != NULL || strcmp(info->name, "dropout") == 0;
    node->type = name;
    node->rule = draws ? &impure_by_name : &by_name;
    return true;
}

bool mxnet_is_by_name(const Node *node) {
    return node->rule->run == call_by_name;
}
