/* Where and when each value is computed.
 *
 * Shape arithmetic runs on the host, so that nothing waits for the device. That is every node which
 * needs only constants and shapes, and whose result some other node reads on the host. */
#include "models/passes/passes.h"

#include "ndarray/interop/transfer.h"

static bool is_type(const Node *node, const char *type) {
    return strcmp(node->rule->type, type) == 0;
}

static bool needs_elements(const Node *node, size_t position) {
    return node->inputs.items[position] != NULL &&
           !is_among(node->rule->shape_inputs & ~node->rule->host_inputs, position);
}

#define EACH_VALUE(value, list)                                                                    \
    for (Value **place = (list).items, *(value) = NULL; place < (list).items + (list).count;       \
         place++)                                                                                  \
        if (((value) = *place) != NULL)

#define EACH_BODY(attribute, node)                                                                 \
    for (Attribute * (attribute) = (node)->attributes; (attribute) != NULL;                        \
         (attribute) = (attribute)->next)                                                          \
        if ((attribute)->body != NULL)

static bool is_static(const Node *node) {
    bool all_are = !node->rule->is_impure;
    for (size_t item = 0; item < node->inputs.count; item++) {
        all_are = all_are && (!needs_elements(node, item) || node->inputs.items[item]->is_static);
    }
    return all_are;
}

/* A loop's body starts with its turn and its condition, which the host gives it. */
static void find_static_values(const Body *body, bool is_loop) {
    for (size_t item = 0; item < min_size(body->inputs.count, 2) && is_loop; item++) {
        body->inputs.items[item]->is_static = true;
    }
    for (Node *node = body->first; node != NULL; node = node->next) {
        EACH_VALUE(output, node->outputs) {
            output->is_static = is_static(node);
        }
        EACH_BODY(attribute, node) {
            find_static_values(attribute->body, is_type(node, "Loop"));
        }
    }
}

static void place_node(Node *node) {
    node->is_on_host = is_type(node, "Shape") || is_type(node, "Size");
    EACH_VALUE(output, node->outputs) {
        node->is_on_host = node->is_on_host || output->is_steering;
    }
    for (size_t item = 0; item < node->inputs.count; item++) {
        Value *input = node->inputs.items[item];
        if (needs_elements(node, item)) {
            bool is_read = node->is_on_host || is_among(node->rule->host_inputs, item);
            input->is_steering = input->is_steering || (is_read && input->is_static);
            input->is_operand = input->is_operand || !is_read;
            input->is_state = input->is_state || is_among(node->state_inputs, item);
        }
    }
}

static void find_steering_values(const Body *body, bool is_loop) {
    if (is_loop && body->outputs.count > 0) {
        body->outputs.items[0]->is_steering = body->outputs.items[0]->is_static;
    }
    for (Node *node = body->last; node != NULL; node = node->previous) {
        place_node(node);
        EACH_BODY(attribute, node) {
            find_steering_values(attribute->body, is_type(node, "Loop"));
        }
    }
}

static void mark_cached(Value *value, void *unused) {
    (void)unused;
    value->is_cached = value->is_derived && value->maker != NULL;
}

static void find_derived_values(const Body *body) {
    for (Node *node = body->first; node != NULL; node = node->next) {
        node->is_derived = !node->rule->is_impure && !node->is_on_host;
        EACH_VALUE(input, node->inputs) {
            node->is_derived = node->is_derived && input->is_derived;
        }
        EACH_VALUE(output, node->outputs) {
            output->is_derived = node->is_derived;
        }
        if (!node->is_derived && node->path != PATH_PLAIN) {
            node_visit_uses(node, mark_cached, NULL);
        }
    }
    EACH_VALUE(output, body->outputs) {
        mark_cached(output, NULL);
    }
}

/* Exporters store numbers and shapes as initializers too, and those are not to be trained. */
static bool move_to_device(Model *model, Value *value) {
    value->is_weight = value->may_be_weight && dtype_is_float(value->dtype) &&
                       value->shape.ndim > 0 && !value->is_steering;
    bool is_needed = value->is_weight || (value->is_operand && array_size(value->on_host) > 1);
    if (!value->is_used || !is_needed) {
        return true;
    }
    value->on_device = array_on_device(value->on_host, model->device);
    if (value->on_device == NULL || !value->is_weight) {
        return value->on_device != NULL;
    }
    bool is_moved = dict_set(model->weights, value->name, value->on_device);
    array_release(value->on_device);
    array_release(value->on_host);
    value->on_device = NULL;
    value->on_host = NULL;
    return is_moved;
}

/* Going backwards, the first node to meet a value is the last to need it. */
static void expire_at(Value *value, void *argument) {
    Node *node = argument;
    if (!value->has_expiry) {
        value->has_expiry = true;
        value->next_to_expire = node->expiring;
        node->expiring = value;
    }
}

static void find_last_uses(const Body *body) {
    EACH_VALUE(output, body->outputs) {
        output->has_expiry = true;
    }
    for (Node *node = body->last; node != NULL; node = node->previous) {
        node_visit_uses(node, expire_at, node);
        EACH_VALUE(output, node->outputs) {
            expire_at(output, node);
        }
    }
}

bool place_values(Model *model) {
    for (size_t item = 0; item < model->value_count; item++) {
        Value *value = model->values[item];
        value->is_static = value->on_host != NULL;
        value->is_derived = value->on_host != NULL;
    }
    find_static_values(&model->body, false);
    find_steering_values(&model->body, false);
    find_derived_values(&model->body);
    find_last_uses(&model->body);
    model->weights = dict_create();
    for (size_t item = 0; item < model->value_count && call_status() == ND_OK; item++) {
        if (model->values[item]->on_host != NULL) {
            move_to_device(model, model->values[item]);
        }
    }
    return call_status() == ND_OK;
}
