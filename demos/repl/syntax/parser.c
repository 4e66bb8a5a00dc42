/* The parser's steps over tokens, and the making of nodes and scopes. */
#include "syntax/parser.h"

#include "syntax/stack_limit.h"

void check_parser_stack(const Parser *parser) {
    if (stack_is_nearly_full()) {
        fail_at(parser->token.location, SYNTAX_TOO_DEEP, NESTED_TOO_DEEPLY);
    }
}

/* The limit is fixed, so that what parses does not depend on the size of the stack. */
Parser *enter_rule(Parser *parser) {
    static const int max_depth = 2000;
    check_parser_stack(parser);
    if (++parser->depth > max_depth) {
        fail_at(parser->token.location, SYNTAX_TOO_DEEP, "the code is nested too deeply");
    }
    return parser;
}

void leave_rule(Parser *const *parser) {
    (*parser)->depth--;
}

Token advance(Parser *parser) {
    Token taken = parser->token;
    parser->token = lexer_next(parser->lexer);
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

static void fail_if_unsupported(const Parser *parser) {
    static const char *const features[][2] = {
        {"class", "classes are"},    {"yield", "generators are"}, {"async", "coroutines are"},
        {"await", "coroutines are"}, {":=", "':=' is"},           {"@", "decorators are"},
    };
    for (size_t item = 0; item < COUNT_OF(features); item++) {
        if (is_at(parser, features[item][0])) {
            fail_at(parser->token.location, SYNTAX_INVALID, "%s " UNSUPPORTED, features[item][1]);
        }
    }
}

void fail_expecting(const Parser *parser, const char *expected) {
    const Token *token = &parser->token;
    fail_if_unsupported(parser);
    if (token->kind == TOKEN_INDENT) {
        fail_at(token->location, SYNTAX_INVALID, "unexpected indentation");
    }
    if (token->kind <= TOKEN_DEDENT || token->kind == TOKEN_STRING || token->length > 40) {
        fail_at(token->location, SYNTAX_INVALID, "expected %s", expected);
    }
    fail_at(token->location, SYNTAX_INVALID, "expected %s, not '%.*s'", expected,
            (int)token->length, token->start);
}

void expect(Parser *parser, const char *text) {
    if (!accept(parser, text)) {
        char quoted[16];
        snprintf(quoted, sizeof quoted, "'%s'", text);
        fail_expecting(parser, quoted);
    }
}

Literal string_literal(const char *bytes, size_t length) {
    return (Literal){.kind = LITERAL_STRING, .bytes = bytes, .length = length};
}

bool literal_is(Literal literal, const char *text) {
    return literal.length == strlen(text) && memcmp(literal.bytes, text, literal.length) == 0;
}

Literal expect_name(Parser *parser) {
    if (parser->token.kind != TOKEN_NAME) {
        fail_expecting(parser, "a name");
    }
    Token token = advance(parser);
    return string_literal(token.start, token.length);
}

Node *new_node(const Parser *parser, NodeKind kind) {
    Source *source = parser->lexer->source;
    Node *node = source_allocate(source, sizeof *node);
    node->older = source->newest_node;
    source->newest_node = node;
    node->kind = kind;
    node->location = parser->token.location;
    node->location.offset = -1;
    return node;
}

Node *new_constant(const Parser *parser, Literal literal) {
    Node *node = new_node(parser, NODE_CONSTANT);
    node->literal = literal;
    return node;
}

Node *new_none(const Parser *parser) {
    return new_constant(parser, (Literal){.kind = LITERAL_NONE});
}

Node *new_name(const Parser *parser, Literal name) {
    Node *node = new_node(parser, NODE_NAME);
    node->literal = name;
    record_usage(parser->scope, USAGE_READ, node);
    return node;
}

/* The node may itself be the head of a list. */
void node_list_add(NodeList *list, Node *node) {
    *(list->last != NULL ? &list->last->next : &list->first) = node;
    for (; node != NULL; node = node->next) {
        list->last = node;
    }
}

Scope *new_scope(const Parser *parser, bool is_function) {
    Scope *scope = source_allocate(parser->lexer->source, sizeof *scope);
    scope->is_function = is_function;
    return scope;
}

void record_usage(Scope *scope, UsageKind kind, const Node *node) {
    Usage *usage = source_allocate(node->location.source, sizeof *usage);
    *usage = (Usage){kind, node, NULL};
    *(scope->last != NULL ? &scope->last->next : &scope->first) = usage;
    scope->last = usage;
}

Node *as_target(Node *node, Scope *scope) {
    if (node->kind == NODE_NAME) {
        record_usage(scope, USAGE_ASSIGNED, node);
    } else if (node->kind == NODE_TUPLE || node->kind == NODE_LIST) {
        int stars = 0;
        for (Node *item = node->items; item != NULL; item = item->next) {
            stars += item->kind == NODE_STAR;
            as_target(item->kind == NODE_STAR ? item->left : item, scope);
        }
        if (stars > 1) {
            fail_at(node->location, SYNTAX_INVALID, "only one target may have a star");
        }
    } else if (node->kind != NODE_SUBSCRIPT && node->kind != NODE_ATTRIBUTE) {
        fail_at(node->location, SYNTAX_INVALID, "only a name or an item can be assigned to");
    }
    return node;
}
