/* A node's attributes. */
#include "models/core/model.h"

const Attribute *attribute_find(const Node *node, const char *name) {
    const Attribute *attribute = node->attributes;
    while (attribute != NULL && strcmp(attribute->name, name) != 0) {
        attribute = attribute->next;
    }
    return attribute;
}

Attribute *attribute_add(Model *model, Node *node, const char *name) {
    Attribute *attribute =
        node != NULL && name != NULL ? model_allocate(model, 1, sizeof *attribute) : NULL;
    if (attribute != NULL) {
        attribute->name = name;
        attribute->next = node->attributes;
        node->attributes = attribute;
    }
    return attribute;
}

bool attribute_add_integers(Model *model, Node *node, const char *name, NDIntegers integers) {
    const int64_t *copy = model_copy(model, integers.values, integers.count, sizeof *copy);
    Attribute *attribute = copy != NULL ? attribute_add(model, node, name) : NULL;
    if (attribute != NULL) {
        attribute->integers = (NDIntegers){integers.count, copy};
        attribute->is_list = true;
    }
    return attribute != NULL;
}

bool attribute_add_integer(Model *model, Node *node, const char *name, int64_t integer) {
    if (!attribute_add_integers(model, node, name, (NDIntegers){1, &integer})) {
        return false;
    }
    node->attributes->is_list = false;
    return true;
}

bool attribute_add_number(Model *model, Node *node, const char *name, double number) {
    const double *copy = model_copy(model, &number, 1, sizeof number);
    Attribute *attribute = copy != NULL ? attribute_add(model, node, name) : NULL;
    if (attribute != NULL) {
        attribute->numbers = (NDValues){1, copy};
    }
    return attribute != NULL;
}

bool attribute_add_text(Model *model, Node *node, const char *name, const char *text) {
    const char *own = model_format(model, "%s", text);
    const char **list = own != NULL ? model_copy(model, &own, 1, sizeof own) : NULL;
    Attribute *attribute = list != NULL ? attribute_add(model, node, name) : NULL;
    if (attribute != NULL) {
        attribute->texts = (NDNames){1, list};
    }
    return attribute != NULL;
}

NDIntegers attribute_integers(const Node *node, const char *name) {
    const Attribute *attribute = attribute_find(node, name);
    return attribute != NULL ? attribute->integers : (NDIntegers){0};
}

int64_t attribute_integer(const Node *node, const char *name, int64_t fallback) {
    NDIntegers integers = attribute_integers(node, name);
    return integers.count > 0 ? integers.values[0] : fallback;
}

double attribute_number(const Node *node, const char *name, double fallback) {
    const Attribute *attribute = attribute_find(node, name);
    if (attribute != NULL && attribute->integers.count > 0) {
        return (double)attribute->integers.values[0];
    }
    return attribute != NULL && attribute->numbers.count > 0 ? attribute->numbers.values[0]
                                                             : fallback;
}

const char *attribute_text(const Node *node, const char *name, const char *fallback) {
    const Attribute *attribute = attribute_find(node, name);
    return attribute != NULL && attribute->texts.count > 0 ? attribute->texts.names[0] : fallback;
}
