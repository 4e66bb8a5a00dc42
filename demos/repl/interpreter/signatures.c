/* Matches a call's arguments to parameters, by Python's rules, for every kind of function. */
#include "interpreter/interpreter.h"

static Signature *new_signature(const char *function) {
    Signature *signature = allocate(1, sizeof *signature);
    signature->function = function;
    return signature;
}

static void signature_add(Signature *signature, const char *name, size_t length,
                          ParameterKind kind) {
    if (signature->count == MAX_PARAMETERS) {
        raise_error(ERROR_TYPE, "%s() has more than %d parameters", signature->function,
                    MAX_PARAMETERS);
    }
    signature->parameters[signature->count].name = name;
    signature->parameters[signature->count].length = length;
    signature->parameters[signature->count++].kind = kind;
}

static Signature *builtin_signature(const Builtin *builtin) {
    Signature *signature = new_signature(builtin->name);
    for (const char *text = builtin->signature; *text != '\0'; text += strspn(text, ", ")) {
        size_t stars = strspn(text, "*");
        size_t length = strcspn(text + stars, "=,");
        ParameterKind plain = text[length] == '=' ? PARAMETER_OPTIONAL : PARAMETER_REQUIRED;
        ParameterKind starred = stars == 1 ? PARAMETER_REST : PARAMETER_KEYWORDS;
        signature_add(signature, text + stars, length, stars > 0 ? starred : plain);
        text += strcspn(text, ",");
    }
    return signature;
}

static Signature *function_signature(const Node *function) {
    Signature *signature = new_signature(function->value->bytes);
    for (const Node *item = function->items; item != NULL; item = item->next) {
        ParameterKind plain = item->left != NULL ? PARAMETER_OPTIONAL : PARAMETER_REQUIRED;
        ParameterKind starred = item->kind == NODE_STAR ? PARAMETER_REST : PARAMETER_KEYWORDS;
        const Value *name = item->value != NULL ? item->value : new_text("");
        signature_add(signature, name->bytes, name->length,
                      item->kind == NODE_KEYWORD ? plain : starred);
    }
    return signature;
}

/* An operator takes its arrays, its keywords, `out`, and MXNet's `name`, which is ignored. */
Signature *operator_signature(const NDOperatorInfo *op) {
    Signature *signature = new_signature(op->name);
    for (const char *words = op->inputs; *words != '\0'; words += strspn(words, ". ")) {
        size_t length = strcspn(words, ". ");
        signature_add(signature, words, length,
                      words[length] == '.' ? PARAMETER_REST : PARAMETER_REQUIRED);
        words += length;
    }
    const NDParameterInfo *keyword = NULL;
    for (int item = 0; (keyword = nd_operator_parameter(op, item)) != NULL; item++) {
        signature_add(signature, keyword->name, strlen(keyword->name),
                      keyword->default_text != NULL ? PARAMETER_OPTIONAL : PARAMETER_REQUIRED);
    }
    signature_add(signature, "out", strlen("out"), PARAMETER_OPTIONAL);
    signature_add(signature, "name", strlen("name"), PARAMETER_OPTIONAL);
    return signature;
}

Signature *signature_of(const Value *callee) {
    if (callee->kind == KIND_OPERATOR) {
        return operator_signature(callee->op);
    }
    if (callee->kind == KIND_FUNCTION) {
        return function_signature(callee->node);
    }
    return callee->kind == KIND_BUILTIN ? builtin_signature(callee->builtin) : NULL;
}

Value *parameter_names(const Signature *signature) {
    Value *names = new_value(KIND_LIST);
    for (int item = 0; item < signature->count; item++) {
        if (signature->parameters[item].kind <= PARAMETER_OPTIONAL) {
            append(names, new_string(signature->parameters[item].name,
                                     signature->parameters[item].length));
        }
    }
    return names;
}

/* A bare star, which has no name, takes nothing. */
static void bind_positional(const Signature *signature, const Value *positional, Value **bound) {
    size_t taken = 0;
    bool is_open = true;
    for (int item = 0; item < signature->count; item++) {
        ParameterKind kind = signature->parameters[item].kind;
        if (kind == PARAMETER_KEYWORDS) {
            bound[item] = new_value(KIND_DICT);
        } else if (kind == PARAMETER_REST) {
            bound[item] = new_value(KIND_TUPLE);
            while (signature->parameters[item].length > 0 && taken < positional->count) {
                append(bound[item], positional->items[taken++]);
            }
            is_open = false;
        } else if (is_open && taken < positional->count) {
            bound[item] = positional->items[taken++];
        }
    }
    if (taken < positional->count) {
        raise_error(ERROR_TYPE, "%s() takes at most %zu positional %s, but got %zu",
                    signature->function, taken, taken == 1 ? "argument" : "arguments",
                    positional->count);
    }
}

static void bind_keyword(const Signature *signature, Value *name, Value *value, Value **bound) {
    for (int item = 0; item < signature->count; item++) {
        if (signature->parameters[item].kind == PARAMETER_KEYWORDS) {
            dict_set(bound[item], name, value);
            return;
        }
        if (signature->parameters[item].kind != PARAMETER_REST &&
            signature->parameters[item].length == name->length &&
            memcmp(signature->parameters[item].name, name->bytes, name->length) == 0) {
            if (bound[item] != NULL) {
                raise_error(ERROR_TYPE, "%s() got two values for '%s'", signature->function,
                            name->bytes);
            }
            bound[item] = value;
            return;
        }
    }
    raise_error(ERROR_TYPE, "%s() has no keyword '%s'%s", signature->function, name->bytes,
                suggestion(name->bytes, parameter_names(signature)));
}

Value **bind_arguments(const Signature *signature, const Value *positional, Value *keywords) {
    Value **bound = allocate((size_t)signature->count, sizeof(Value *));
    bind_positional(signature, positional, bound);
    for (size_t item = 0; keywords != NULL && item < keywords->count; item += 2) {
        if (keywords->items[item] != NULL) {
            bind_keyword(signature, keywords->items[item], keywords->items[item + 1], bound);
        }
    }
    for (int item = 0; item < signature->count; item++) {
        if (bound[item] == NULL && signature->parameters[item].kind == PARAMETER_REQUIRED) {
            raise_error(ERROR_TYPE, "%s() needs its argument '%.*s'", signature->function,
                        (int)signature->parameters[item].length, signature->parameters[item].name);
        }
    }
    return bound;
}
