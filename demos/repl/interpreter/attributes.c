/* Looks up attributes: the members of modules, and the methods and properties of other values. */
#include "interpreter/interpreter.h"

static bool is_method(const NDOperatorInfo *op) {
    return op != NULL && *op->inputs != '\0' && strstr(op->inputs, "...") == NULL;
}

Value *attribute_names(Value *value) {
    if (value->kind == KIND_MODULE) {
        return dict_keys(value->items[0]);
    }
    Value *names = new_value(KIND_DICT);
    for (const Type *type = &types[value->kind]; type != NULL; type = type->base) {
        add_builtins(names, type->methods);
        add_builtins(names, type->properties);
    }
    const Value *operators = is_array(value) ? operator_names("") : new_value(KIND_LIST);
    for (size_t item = 0; item < operators->count; item++) {
        if (is_method(nd_operator_find(operators->items[item]->bytes))) {
            dict_set(names, operators->items[item], NONE);
        }
    }
    return dict_keys(names);
}

Value *attribute_find(Value *value, Value *name) {
    if (value->kind == KIND_MODULE) {
        return dict_get(value->items[0], name);
    }
    for (const Type *type = &types[value->kind]; type != NULL; type = type->base) {
        const Builtin *property = find_builtin(type->properties, name->bytes);
        if (property != NULL) {
            return property->function(&value);
        }
        const Builtin *method = find_builtin(type->methods, name->bytes);
        if (method != NULL) {
            return new_builtin(method, value);
        }
    }
    const NDOperatorInfo *op = is_array(value) ? nd_operator_find(name->bytes) : NULL;
    return is_method(op) ? append(new_operator(op), value) : NULL;
}

void raise_missing_member(ErrorKind kind, Value *module, const Value *name) {
    const char *hint = suggestion(name->bytes, attribute_names(module));
    if (text_is(module->items[1], "numpy") && nd_operator_find(name->bytes) != NULL) {
        hint = new_formatted("; the shell has only a little of numpy, so use nd.%s", name->bytes)
                   ->bytes;
    }
    raise_error(kind, "the module '%s' has no '%s'%s", module->items[1]->bytes, name->bytes,
                *hint != '\0' ? hint : "; if Python's has, it is " UNSUPPORTED);
}

Value *attribute_get(Value *value, Value *name) {
    Value *found = attribute_find(value, name);
    if (found != NULL) {
        return found;
    }
    if (value->kind == KIND_MODULE) {
        raise_missing_member(ERROR_ATTRIBUTE, value, name);
    }
    raise_error(ERROR_ATTRIBUTE, "a value of type %s has no attribute '%s'%s", type_name(value),
                name->bytes, suggestion(name->bytes, attribute_names(value)));
}
