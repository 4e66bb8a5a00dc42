/* Making, changing and freeing the parts of a model. */
#include "models/core/model.h"

#include <stdarg.h>
#include <stdio.h>

Model *model_create(void) {
    Model *model = allocate_zeroed(1, sizeof *model);
    if (model != NULL) {
        model->references = 1;
    }
    return model;
}

void slots_free(const Model *model, Slot *slots) {
    for (size_t item = 0; item < model->value_count && slots != NULL; item++) {
        array_release(slots[item].array);
        array_release(slots[item].on_host);
    }
    free(slots);
}

void model_release(Model *model) {
    if (model == NULL || --model->references > 0) {
        return;
    }
    slots_free(model, model->cache);
    for (size_t item = 0; item < model->value_count; item++) {
        array_release(model->values[item]->on_host);
        array_release(model->values[item]->on_device);
    }
    arena_end(&model->arena);
    array_list_end(&model->arrays);
    dict_release(model->weights);
    free(model->values);
    free(model);
}

void *model_copy(Model *model, const void *items, size_t count, size_t item_size) {
    void *copy = model_allocate(model, count, item_size);
    return copy != NULL && count > 0 ? memcpy(copy, items, count * item_size) : copy;
}

char *model_format(Model *model, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = length >= 0 ? model_allocate(model, (size_t)length + 1, 1)
                             : REFUSE(ND_ERROR_FORMAT, "a name is too long");
    if (text != NULL) {
        va_start(arguments, format);
        vsnprintf(text, (size_t)length + 1, format, arguments);
        va_end(arguments);
    }
    return text;
}

Array *model_keep(Model *model, Array *array) {
    return array_list_add(&model->arrays, array) ? array : NULL;
}

Value *value_create(Model *model, const char *name) {
    const char *copy = model_format(model, "%s", name);
    Value *value = copy != NULL ? model_allocate(model, 1, sizeof *value) : NULL;
    if (value == NULL || !reserve_items(&model->values, &model->value_capacity,
                                        model->value_count + 1, sizeof(Value *))) {
        return NULL;
    }
    *value = (Value){model->value_count, copy, .shape = {.ndim = -1}};
    model->values[model->value_count++] = value;
    return value;
}

bool value_set_constant(Value *value, Array *array) {
    if (value == NULL || array == NULL) {
        array_release(array);
        return false;
    }
    value->on_host = array;
    value->dtype = array_dtype(array);
    value->shape = *array_shape(array);
    return true;
}

/* A file's arrays are filled as they are made, and never written again, so no task can be due. */
bool value_is_number(const Value *value, Number *number) {
    const Array *array = value != NULL ? value->on_host : NULL;
    if (array == NULL || array_size(array) != 1 || array->storage->buffer == NULL) {
        return false;
    }
    const void *elements = array->storage->buffer->memory;
    *number = element_number(value->dtype, elements, 0);
    return true;
}

bool value_list_create(Model *model, ValueList *list, size_t count) {
    Value **items = model_allocate(model, count, sizeof(Value *));
    *list = (ValueList){items != NULL ? count : 0, items};
    return items != NULL;
}

Node *node_allocate(Model *model, const char *type, size_t input_count, size_t output_count) {
    if (++model->node_count > MOST_NODES) {
        return REFUSE(ND_ERROR_FORMAT, "the model has more than %d nodes, which is the limit",
                      MOST_NODES);
    }
    Node *node = type != NULL ? model_allocate(model, 1, sizeof *node) : NULL;
    if (node == NULL || !value_list_create(model, &node->inputs, input_count) ||
        !value_list_create(model, &node->outputs, output_count)) {
        return NULL;
    }
    node->type = type;
    node->name = "";
    return node;
}

void body_insert(Body *body, Node *node, Node *before) {
    for (size_t item = 0; item < node->outputs.count; item++) {
        if (node->outputs.items[item] != NULL) {
            node->outputs.items[item]->maker = node;
        }
    }
    node->next = before;
    node->previous = before != NULL ? before->previous : body->last;
    *(node->previous != NULL ? &node->previous->next : &body->first) = node;
    *(before != NULL ? &before->previous : &body->last) = node;
}

void body_remove(Body *body, Node *node) {
    *(node->previous != NULL ? &node->previous->next : &body->first) = node->next;
    *(node->next != NULL ? &node->next->previous : &body->last) = node->previous;
}

static void visit_list(ValueList list, void (*visit)(Value *, void *), void *argument) {
    for (size_t item = 0; item < list.count; item++) {
        if (list.items[item] != NULL) {
            visit(list.items[item], argument);
        }
    }
}

void node_visit_uses(const Node *node, void (*visit)(Value *, void *), void *argument) {
    visit_list(node->inputs, visit, argument);
    for (const Attribute *attribute = node->attributes; attribute != NULL;
         attribute = attribute->next) {
        const Body *body = attribute->body;
        if (body == NULL) {
            continue;
        }
        visit_list(body->outputs, visit, argument);
        for (const Node *inner = body->first; inner != NULL; inner = inner->next) {
            node_visit_uses(inner, visit, argument);
        }
    }
}

static void mark_used(Value *value, void *unused) {
    (void)unused;
    value->is_used = true;
}

static bool is_needed(const Node *node) {
    for (size_t item = 0; item < node->outputs.count; item++) {
        if (node->outputs.items[item] != NULL && node->outputs.items[item]->is_used) {
            return true;
        }
    }
    return false;
}

void model_prune(Model *model) {
    for (size_t item = 0; item < model->value_count; item++) {
        model->values[item]->is_used = false;
    }
    visit_list(model->body.outputs, mark_used, NULL);
    for (Node *node = model->body.last; node != NULL; node = node->previous) {
        if (is_needed(node)) {
            node_visit_uses(node, mark_used, NULL);
        } else {
            body_remove(&model->body, node);
        }
    }
}
