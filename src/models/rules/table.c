/* Finding the rule for one of ONNX's operators. */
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
