/* The registry of modules, and `import`. */
#include "interpreter/interpreter.h"

/* A dict that has each module under every name by which it can be imported. */
static Value *modules;

void register_module(Value *name, Value *module) {
    if (modules == NULL) {
        modules = retain(new_value(KIND_DICT));
    }
    dict_set(modules, name, module);
}

Value *import_module(const char *name) {
    Value *module = dict_get(modules, new_text(name));
    if (module == NULL) {
        raise_error(ERROR_IMPORT,
                    "the module '%s' is " UNSUPPORTED
                    ", which has mxnet (nd, autograd), train, math, "
                    "time and a little of numpy%s",
                    name, suggestion(name, dict_keys(modules)));
    }
    return module;
}

Value *import_member(Value *module, Value *name) {
    Value *member = attribute_find(module, name);
    if (member == NULL) {
        raise_missing_member(ERROR_IMPORT, module, name);
    }
    return member;
}
