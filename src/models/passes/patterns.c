/* Each pattern is matched backwards from its last node, which is then rewritten. The nodes before
 * it stay, and are pruned unless something else uses them. */
#include "models/passes/passes.h"

#include "models/rules/rules.h"

/* Every function here takes NULL, and then gives NULL or false. */
static Node *made_by(const Value *value, const char *type) {
    Node *node = value != NULL ? value->maker : NULL;
    return node != NULL && strcmp(node->rule->type, type) == 0 ? node : NULL;
}

static Value *input_of(const Node *node, size_t position) {
    return node != NULL ? node_input(node, position) : NULL;
}

/* With axes, it might change the shape of what it is broadcast with. */
static bool is_scalar(const Value *value, double *number) {
    Number exact = 0;
    bool is_one = value != NULL && value->shape.ndim == 0 && value_is_number(value, &exact);
    *number = (double)exact;
    return is_one;
}

static bool is_about(const Value *value, double wanted) {
    double number = 0;
    return is_scalar(value, &number) && fabs(number - wanted) <= 1e-6 * wanted;
}

/* The other input of a sum or a product with a scalar. */
static Value *beside_scalar(const Node *node, double *number) {
    return is_scalar(input_of(node, 1), number)   ? input_of(node, 0)
           : is_scalar(input_of(node, 0), number) ? input_of(node, 1)
                                                  : NULL;
}

/* Strips any products and quotients by scalars, which it multiplies into the factor. */
static Value *unscaled(Value *value, double *factor) {
    for (int step = 0; step < 4; step++) {
        double number = 0;
        Value *inner = beside_scalar(made_by(value, "Mul"), &number);
        const Node *quotient = made_by(value, "Div");
        if (inner == NULL && is_scalar(input_of(quotient, 1), &number)) {
            inner = input_of(quotient, 0);
            number = 1 / number;
        }
        if (inner == NULL) {
            break;
        }
        value = inner;
        *factor *= number;
    }
    return value;
}

static bool is_fixed(const Value *value, int ndim) {
    return value != NULL && value->on_host != NULL && value->shape.ndim == ndim &&
           dtype_is_float(value->dtype);
}

/* The other input of a sum or a product with a vector of weights. */
static Value *beside_vector(const Node *node, Value **vector) {
    size_t position = is_fixed(input_of(node, 1), 1);
    *vector = input_of(node, position);
    return is_fixed(*vector, 1) ? input_of(node, !position) : NULL;
}

static bool rewrite(Model *model, Node *node, const Rule *rule, ValueList inputs) {
    Value **copy = model_copy(model, inputs.items, inputs.count, sizeof(Value *));
    if (copy != NULL) {
        node->rule = rule;
        node->type = rule->type;
        node->inputs = (ValueList){inputs.count, copy};
        node->attributes = NULL;
    }
    return copy != NULL;
}

#define REWRITE(model, node, rule, ...) rewrite(model, node, rule, VALUES(__VA_ARGS__))

/* What the value is the mean of, along the last axis. */
static Value *averaged(const Value *value) {
    const Node *node = made_by(value, "ReduceMean");
    if (node == NULL || attribute_integer(node, "keepdims", 1) == 0) {
        return NULL;
    }
    NDIntegers axes = attribute_integers(node, "axes");
    Number axis = axes.count == 1 ? (Number)axes.values[0] : 0;
    value_is_number(input_of(node, 1), &axis);
    return axis == -1 ? input_of(node, 0) : NULL;
}

static Value *squared(const Value *value) {
    const Node *product = made_by(value, "Mul");
    const Node *power = made_by(value, "Pow");
    if (product != NULL) {
        return input_of(product, 0) == input_of(product, 1) ? input_of(product, 0) : NULL;
    }
    return is_about(input_of(power, 1), 2) ? input_of(power, 0) : NULL;
}

static Value *inverted(const Value *value) {
    const Node *quotient = made_by(value, "Div");
    return is_about(input_of(quotient, 0), 1) ? input_of(quotient, 1)
                                              : input_of(made_by(value, "Reciprocal"), 0);
}

/* The x of x / sqrt(mean(x^2) + epsilon). */
static Value *over_its_root_mean_square(const Value *value, double *epsilon) {
    const Node *quotient = made_by(value, "Div");
    const Node *product = made_by(value, "Mul");
    Value *x = input_of(quotient != NULL ? quotient : product, 0);
    Value *root = quotient != NULL ? input_of(quotient, 1) : inverted(input_of(product, 1));
    Value *mean = beside_scalar(made_by(input_of(made_by(root, "Sqrt"), 0), "Add"), epsilon);
    return squared(averaged(mean)) == x && *epsilon >= 0 ? x : NULL;
}

static bool fuse_rms_norm(Model *model, Node *node) {
    Value *gamma = NULL;
    double epsilon = 0;
    Value *x = over_its_root_mean_square(beside_vector(node, &gamma), &epsilon);
    return x != NULL && REWRITE(model, node, onnx_rule("RMSNormalization"), x, gamma) &&
           attribute_add_number(model, node, "epsilon", epsilon);
}

/* It is the RMS norm of the deviations, which was found first, plus a vector. */
static bool fuse_layer_norm(Model *model, Node *node) {
    Value *beta = NULL;
    const Node *norm = made_by(beside_vector(node, &beta), "RMSNormalization");
    const Node *deviations = made_by(input_of(norm, 0), "Sub");
    Value *x = input_of(deviations, 0);
    return x != NULL && averaged(input_of(deviations, 1)) == x &&
           attribute_integer(norm, "axis", -1) == -1 &&
           REWRITE(model, node, onnx_rule("LayerNormalization"), x, input_of(norm, 1), beta) &&
           attribute_add_number(model, node, "epsilon", attribute_number(norm, "epsilon", 1e-5F));
}

/* x (1 + erf(x / sqrt(2))) / 2, with the half in any place. */
static bool fuse_gelu(Model *model, Node *node) {
    double outside = 1;
    const Node *product = made_by(unscaled(node->outputs.items[0], &outside), "Mul");
    for (size_t side = 0; side < 2 && product != NULL; side++) {
        double factor = outside;
        double inside = 1;
        double one = 0;
        Value *x = unscaled(input_of(product, side), &factor);
        const Node *sum = made_by(unscaled(input_of(product, !side), &factor), "Add");
        Value *argument = input_of(made_by(beside_scalar(sum, &one), "Erf"), 0);
        if (unscaled(argument, &inside) == x && one == 1 && factor == 0.5 &&
            fabs(inside - M_SQRT1_2) < 1e-6) {
            return REWRITE(model, node, onnx_rule("Gelu"), x);
        }
    }
    return false;
}

/* Exporters give 0 to a query that sees no key, as our attention does. */
static Value *without_nan_guard(Value *weights) {
    const Node *guard = made_by(weights, "Where");
    Value *guarded = input_of(guard, 2);
    return is_about(input_of(guard, 1), 0) &&
                   input_of(made_by(input_of(guard, 0), "IsNaN"), 0) == guarded
               ? guarded
               : weights;
}

static bool fuse_attention(Model *model, Node *node) {
    Value *weights = without_nan_guard(input_of(node, 0));
    const Node *softmax = made_by(weights, "Softmax");
    const Node *sum = made_by(input_of(softmax, 0), "Add");
    double scale = 1;
    const Node *scores =
        made_by(unscaled(input_of(sum != NULL ? sum : softmax, 0), &scale), "MatMul");
    if (scores == NULL) {
        return false;
    }
    Value *query = unscaled(input_of(scores, 0), &scale);
    Value *key = unscaled(input_of(scores, 1), &scale);
    bool clears_nan = weights != input_of(node, 0);
    node->opset = softmax->opset;
    return REWRITE(model, node, &fused_attention_rule, query, key, input_of(node, 1),
                   input_of(sum, 1)) &&
           attribute_add_number(model, node, "scale", scale) &&
           attribute_add_integer(model, node, "clears_nan", clears_nan) &&
           attribute_add_integer(model, node, "axis",
                                 attribute_integer(softmax, "axis", node->opset < 13 ? 1 : -1));
}

static bool fuse_dense(Model *model, Node *node) {
    Value *bias = NULL;
    const Node *product = made_by(beside_vector(node, &bias), "MatMul");
    return product != NULL &&
           REWRITE(model, node, &dense_rule, input_of(product, 0), input_of(product, 1), bias);
}

/* The weights that an exporter has merged come through an Identity. */
static void skip_identities(Node *node) {
    for (size_t item = 0; item < node->inputs.count; item++) {
        const Node *identity = made_by(node->inputs.items[item], "Identity");
        node->inputs.items[item] =
            identity != NULL ? input_of(identity, 0) : node->inputs.items[item];
    }
}

bool fuse_patterns(Model *model) {
    static const struct {
        const char *last_type;
        bool (*fuse)(Model *model, Node *node);
    } patterns[] = {{"Mul", fuse_rms_norm},   {"Mul", fuse_gelu},  {"Div", fuse_gelu},
                    {"Add", fuse_layer_norm}, {"Add", fuse_dense}, {"MatMul", fuse_attention}};
    for (Node *node = model->body.first; node != NULL && call_status() == ND_OK;
         node = node->next) {
        skip_identities(node);
        for (size_t item = 0; item < COUNT_OF(patterns); item++) {
            if (strcmp(node->rule->type, patterns[item].last_type) == 0 &&
                node->outputs.count > 0 && node->outputs.items[0] != NULL) {
                patterns[item].fuse(model, node);
            }
        }
    }
    return call_status() == ND_OK;
}
