/* The parser's steps over tokens, and its record of each function's names. */
#include "syntax/parser.h"

/* A fixed limit, so that what parses does not depend on the size of the stack. */
Parser *descend(Parser *parser) {
    static const int most_depth = 2000;
    check_stack();
    if (++parser->depth > most_depth) {
        raise_error(ERROR_RECURSION, "the code is nested too deeply");
    }
    return parser;
}

void ascend(Parser *const *parser) {
    (*parser)->depth--;
}

Token advance(Parser *parser) {
    Token taken = parser->token;
    parser->token = lexer_next(parser->lexer);
    /* For errors that know no place of their own, such as too deep a nesting. */
    static Place reached;
    reached = parser->token.place;
    activity->place = &reached;
    return taken;
}

bool is_at(const Parser *parser, const char *text) {
    return token_is(&parser->token, text);
}

bool accept(Parser *parser, const char *text) {
    bool found = is_at(parser, text);
    if (found) {
        advance(parser);
    }
    return found;
}

static void refuse_out_of_scope(const Parser *parser) {
    static const char *const features[][2] = {
        {"class", "classes are"},    {"yield", "generators are"}, {"async", "coroutines are"},
        {"await", "coroutines are"}, {":=", "':=' is"},           {"@", "decorators are"},
    };
    for (size_t item = 0; item < COUNT_OF(features); item++) {
        if (is_at(parser, features[item][0])) {
            raise_at(parser->token.place, ERROR_SYNTAX, "%s " OUT_OF_SCOPE, features[item][1]);
        }
    }
}

void fail_expecting(const Parser *parser, const char *expected) {
    const Token *token = &parser->token;
    refuse_out_of_scope(parser);
    if (token->kind == TOKEN_INDENT) {
        raise_at(token->place, ERROR_SYNTAX, "unexpected indentation");
    }
    if (token->kind <= TOKEN_DEDENT || token->kind == TOKEN_STRING || token->length > 40) {
        raise_at(token->place, ERROR_SYNTAX, "expected %s", expected);
    }
    raise_at(token->place, ERROR_SYNTAX, "expected %s, not '%.*s'", expected, (int)token->length,
             token->start);
}

void expect(Parser *parser, const char *text) {
    if (!accept(parser, text)) {
        fail_expecting(parser, new_formatted("'%s'", text)->bytes);
    }
}

Value *keep_with_source(const Parser *parser, Value *value) {
    append(parser->lexer->source, value);
    return value;
}

Value *expect_name(Parser *parser) {
    if (parser->token.kind != TOKEN_NAME) {
        fail_expecting(parser, "a name");
    }
    Token token = advance(parser);
    return keep_with_source(parser, new_string(token.start, token.length));
}

Node *new_node(const Parser *parser, NodeKind kind) {
    Node *node = allocate(parser->lexer->source, 1, sizeof *node);
    node->kind = kind;
    node->place = parser->token.place;
    node->place.offset = -1;
    return node;
}

Node *new_constant(const Parser *parser, Value *value) {
    Node *node = new_node(parser, NODE_CONSTANT);
    node->value = keep_with_source(parser, value);
    return node;
}

Node *new_name(const Parser *parser, Value *name) {
    Node *node = new_node(parser, NODE_NAME);
    node->value = keep_with_source(parser, name);
    dict_set(parser->names->used, name, NONE);
    return node;
}

/* The node may be a list itself. */
void chain_add(Chain *chain, Node *node) {
    *(chain->last != NULL ? &chain->last->next : &chain->first) = node;
    for (; node != NULL; node = node->next) {
        chain->last = node;
    }
}

static Names new_names(bool is_function) {
    return (Names){new_value(KIND_DICT), new_value(KIND_DICT), new_value(KIND_DICT),
                   new_value(KIND_DICT), is_function,          0};
}

Node *as_target(Node *node, Value *names) {
    if (node->kind == NODE_NAME) {
        dict_set(names, node->value, NONE);
    } else if (node->kind == NODE_TUPLE || node->kind == NODE_LIST) {
        int stars = 0;
        for (Node *item = node->items; item != NULL; item = item->next) {
            stars += item->kind == NODE_STAR;
            as_target(item->kind == NODE_STAR ? item->left : item, names);
        }
        if (stars > 1) {
            raise_at(node->place, ERROR_SYNTAX, "only one target may have a star");
        }
    } else if (node->kind != NODE_SUBSCRIPT && node->kind != NODE_ATTRIBUTE) {
        raise_at(node->place, ERROR_SYNTAX, "only a name or an item can be assigned to");
    }
    return node;
}

static Node *parse_parameter(Parser *parser, Value *assigned, bool has_annotations) {
    Node *parameter = new_node(parser, NODE_KEYWORD);
    if (accept(parser, "**")) {
        parameter->kind = NODE_DOUBLE_STAR;
    } else if (accept(parser, "*")) {
        parameter->kind = NODE_STAR;
        if (is_at(parser, ",")) {
            return parameter;
        }
    }
    parameter->value = expect_name(parser);
    if (dict_get(assigned, parameter->value) != NULL) {
        raise_at(parameter->place, ERROR_SYNTAX, "two parameters are called '%s'",
                 parameter->value->bytes);
    }
    dict_set(assigned, parameter->value, NONE);
    if (has_annotations && accept(parser, ":")) {
        parse_expression(parser);
    }
    if (parameter->kind == NODE_KEYWORD && accept(parser, "=")) {
        parameter->left = parse_expression(parser);
    }
    return parameter;
}

/* What a function uses but does not own, its enclosing function must be able to supply. */
static void settle_names(const Parser *parser, Node *function, const Names *own) {
    function->locals = keep_with_source(parser, new_value(KIND_LIST));
    function->captures = keep_with_source(parser, new_value(KIND_LIST));
    dict_update(own->used, own->assigned);
    Value *names = dict_column(own->used, 0);
    for (size_t item = 0; item < names->count; item++) {
        Value *name = names->items[item];
        if (dict_get(own->global, name) != NULL) {
            continue;
        }
        if (dict_get(own->assigned, name) != NULL && dict_get(own->nonlocal, name) == NULL) {
            append(function->locals, name);
        } else {
            append(function->captures, name);
            dict_set(parser->names->used, name, NONE);
        }
    }
}

Node *parse_function(Parser *parser, Value *name, const char *closer, Node *(*body)(Parser *)) {
    Node *function = new_node(parser, NODE_FUNCTION);
    function->value = keep_with_source(parser, name);
    Names own = new_names(true);
    Chain parameters = {0};
    while (!is_at(parser, closer)) {
        chain_add(&parameters, parse_parameter(parser, own.assigned, *closer == ')'));
        if (!accept(parser, ",")) {
            break;
        }
    }
    expect(parser, closer);
    function->items = parameters.first;

    Names *outer = parser->names;
    parser->names = &own;
    function->body = body(parser);
    parser->names = outer;
    settle_names(parser, function, &own);
    return function;
}

Program parse_program(Value *source) {
    Names names = new_names(false);
    Parser parser = {lexer_for_source(source), {0}, &names, 0};
    advance(&parser);
    Program program = {0};
    Chain statements = {0};
    while (parser.token.kind != TOKEN_END) {
        chain_add(&statements, parse_statement(&parser, &program.ends_in_block));
    }
    program.statements = statements.first;
    return program;
}
