/* What follows a dot. */
#include "modules/modules.h"

static const Builtin *methods_of(const Value *value) {
    static const Builtin no_methods[1];
    switch (value->kind) {
    case KIND_STRING:
        return string_methods;
    case KIND_LIST:
        return list_methods;
    case KIND_TUPLE:
        return tuple_methods;
    case KIND_DICT:
        return dict_methods;
    case KIND_ARRAY:
    case KIND_NUMPY:
        return array_methods;
    case KIND_OPTIMIZER:
        return optimizer_methods;
    case KIND_LOADER:
        return loader_methods;
    default:
        return is_number(value) ? number_methods : no_methods;
    }
}

static Value *name_of(Value **arguments) {
    const Value *value = arguments[0];
    if (value->kind == KIND_FUNCTION) {
        return hold(value->node->value);
    }
    if (value->kind == KIND_OPERATOR || value->kind == KIND_BUILTIN) {
        return new_text(value->kind == KIND_OPERATOR ? value->op->name : value->builtin->name);
    }
    if (value->kind == KIND_DTYPE) {
        return new_text(nd_dtype_name((NDDType)value->integer));
    }
    return new_text(value->kind == KIND_TYPE ? kind_name((Kind)value->integer)
                                             : error_name((ErrorKind)value->integer));
}

/* A property is a builtin that is called as soon as it is named. */
static const Builtin *properties_of(const Value *value) {
    static const Builtin named[] = {{"__name__", "self", name_of, ""}, {0}};
    if (is_array(value)) {
        return array_properties;
    }
    if (value->kind == KIND_CONTEXT) {
        return context_properties;
    }
    if (value->kind == KIND_OPTIMIZER || value->kind == KIND_LOADER) {
        return value->kind == KIND_LOADER ? loader_properties : optimizer_properties;
    }
    bool has_name = value->kind == KIND_DTYPE ||
                    (value->kind >= KIND_FUNCTION && value->kind <= KIND_ERROR_TYPE);
    return has_name ? named : named + 1;
}

static bool is_method(const NDOperatorInfo *op) {
    return op != NULL && *op->inputs != '\0' && strstr(op->inputs, "...") == NULL;
}

Value *attribute_names(Value *value) {
    if (value->kind == KIND_MODULE) {
        return dict_column(value->items[0], 0);
    }
    Value *names = new_value(KIND_DICT);
    add_builtins(names, methods_of(value));
    add_builtins(names, properties_of(value));
    const Value *operators = is_array(value) ? operator_names("") : new_value(KIND_LIST);
    for (size_t item = 0; item < operators->count; item++) {
        if (is_method(nd_operator_find(operators->items[item]->bytes))) {
            dict_set(names, operators->items[item], NONE);
        }
    }
    return dict_column(names, 0);
}

static const Builtin *find_member(const Value *value, const Builtin *for_numpy,
                                  const Builtin *usual, const Value *name) {
    const Builtin *own = value->kind == KIND_NUMPY ? find_builtin(for_numpy, name->bytes) : NULL;
    return own != NULL ? own : find_builtin(usual, name->bytes);
}

Value *attribute_find(Value *value, Value *name) {
    if (value->kind == KIND_MODULE) {
        return dict_get(value->items[0], name);
    }
    const Builtin *builtin = find_member(value, numpy_properties, properties_of(value), name);
    if (builtin != NULL) {
        return builtin->function(&value);
    }
    builtin = find_member(value, numpy_methods, methods_of(value), name);
    if (builtin != NULL) {
        return new_builtin(builtin, value);
    }
    const NDOperatorInfo *op = is_array(value) ? nd_operator_find(name->bytes) : NULL;
    return is_method(op) ? append(new_operator(op), value) : NULL;
}

Value *attribute_get(Value *value, Value *name) {
    Value *found = attribute_find(value, name);
    if (found != NULL) {
        return found;
    }
    if (value->kind == KIND_MODULE) {
        refuse_member(ERROR_ATTRIBUTE, value, name);
    }
    raise_error(ERROR_ATTRIBUTE, "a value of type %s has no attribute '%s'%s", type_name(value),
                name->bytes, suggestion(name->bytes, attribute_names(value)));
}
