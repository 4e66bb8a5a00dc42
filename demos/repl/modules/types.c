/* Gives each kind of value its constructor, methods and properties. */
#include "modules/modules.h"

static Value *name_of(Value **arguments) {
    const Value *value = arguments[0];
    if (value->kind == KIND_FUNCTION) {
        return autorelease(value->node->value);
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

void define_types(void) {
    static const Builtin name_property[] = {{"__name__", "self", name_of, ""}, {0}};
    static const Type members[KIND_LIMIT] = {
        [KIND_BOOL] = {.methods = number_methods},
        [KIND_INT] = {.methods = number_methods},
        [KIND_FLOAT] = {.methods = number_methods},
        [KIND_STRING] = {.methods = string_methods},
        [KIND_TUPLE] = {.methods = tuple_methods},
        [KIND_LIST] = {.methods = list_methods, .base = &types[KIND_TUPLE]},
        [KIND_DICT] = {.methods = dict_methods},
        [KIND_FUNCTION] = {.properties = name_property},
        [KIND_BUILTIN] = {.properties = name_property},
        [KIND_OPERATOR] = {.properties = name_property},
        [KIND_TYPE] = {.properties = name_property},
        [KIND_ERROR_TYPE] = {.properties = name_property},
        [KIND_DTYPE] = {.properties = name_property},
        [KIND_ARRAY] = {.methods = array_methods, .properties = array_properties},
        [KIND_NUMPY] = {.methods = numpy_methods,
                        .properties = numpy_properties,
                        .base = &types[KIND_ARRAY]},
        [KIND_CONTEXT] = {.properties = context_properties},
        [KIND_OPTIMIZER] = {.methods = optimizer_methods, .properties = optimizer_properties},
        [KIND_LOADER] = {.methods = loader_methods, .properties = loader_properties},
    };
    for (Kind kind = KIND_NONE; kind < KIND_LIMIT; kind++) {
        types[kind] = members[kind];
        types[kind].constructor = find_builtin(constructors, kind_name(kind));
    }
}
