/* Prepares a source to run: parses it, makes a value of each literal, and works out which names
 * each function owns. */
#include "interpreter/interpreter.h"

static _Noreturn void raise_syntax_error(const SyntaxError *error) {
    static const ErrorKind kinds[] = {
        [SYNTAX_INVALID] = ERROR_SYNTAX,        [SYNTAX_UNCLOSED] = ERROR_UNCLOSED,
        [SYNTAX_UNFINISHED] = ERROR_UNFINISHED, [SYNTAX_INTEGER_TOO_LARGE] = ERROR_OVERFLOW,
        [SYNTAX_BAD_CODE_POINT] = ERROR_VALUE,  [SYNTAX_TOO_DEEP] = ERROR_RECURSION,
    };
    if (error->kind == SYNTAX_OUT_OF_MEMORY) {
        raise_out_of_memory();
    }
    current_call->location = error->location.line > 0 ? &error->location : NULL;
    raise_error(kinds[error->kind], "%s", error->message);
}

static Value *value_of_literal(const Literal *literal) {
    switch (literal->kind) {
    case LITERAL_ELLIPSIS:
        return ELLIPSIS;
    case LITERAL_BOOL:
        return new_bool(literal->integer != 0);
    case LITERAL_INT:
        return new_int(literal->integer);
    case LITERAL_FLOAT:
        return new_float(literal->number);
    case LITERAL_STRING:
        return new_string(literal->bytes, literal->length);
    default:
        return NONE;
    }
}

static Value *keep_with_source(const Node *node, Value *value) {
    append(node->location.source->owner, value);
    return value;
}

/* Fills a dict, which serves as a set, for each kind of usage. */
static void collect_names(const Scope *scope, Value *sets[USAGE_LIMIT]) {
    for (int kind = 0; kind < USAGE_LIMIT; kind++) {
        sets[kind] = new_value(KIND_DICT);
    }
    for (const Usage *usage = scope->first; usage != NULL; usage = usage->next) {
        if (usage->kind != USAGE_INNER_FUNCTION) {
            dict_set(sets[usage->kind], usage->node->value, NONE);
            continue;
        }
        const Value *captures = usage->node->captures;
        for (size_t item = 0; item < captures->count; item++) {
            dict_set(sets[USAGE_READ], captures->items[item], NONE);
        }
    }
}

/* A scope owns the names that it assigns to. It captures the others that it reads. */
static void resolve_names(Node *node) {
    Value *sets[USAGE_LIMIT];
    collect_names(node->scope, sets);
    node->locals = keep_with_source(node, new_value(KIND_LIST));
    node->captures = keep_with_source(node, new_value(KIND_LIST));
    dict_update(sets[USAGE_READ], sets[USAGE_ASSIGNED]);
    const Value *names = dict_keys(sets[USAGE_READ]);
    for (size_t item = 0; item < names->count; item++) {
        Value *name = names->items[item];
        if (dict_get(sets[USAGE_GLOBAL], name) == NULL) {
            bool is_local = dict_get(sets[USAGE_ASSIGNED], name) != NULL &&
                            dict_get(sets[USAGE_NONLOCAL], name) == NULL;
            append(is_local ? node->locals : node->captures, name);
        }
    }
}

const Source *compile(const char *name, const char *bytes, size_t length) {
    Value *owner = new_value(KIND_SOURCE);
    Source *source = source_new(name, bytes, length);
    if (source == NULL) {
        raise_out_of_memory();
    }
    owner->source = source;
    source->owner = owner;
    if (!parse_program(source)) {
        raise_syntax_error(&source->error);
    }
    size_t mark = pool_mark();
    for (Node *node = source->newest_node; node != NULL; node = node->older) {
        if (node->literal.kind != LITERAL_ABSENT) {
            node->value = keep_with_source(node, value_of_literal(&node->literal));
        }
    }
    /* An inner function is newer than the one around it, so its captures are known in time. */
    for (Node *node = source->newest_node; node != NULL; node = node->older) {
        if (node->scope != NULL) {
            resolve_names(node);
            pool_drain(mark);
        }
    }
    return source;
}
