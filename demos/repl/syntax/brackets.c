/* Parses atoms and all that is in brackets: displays, comprehensions, calls and subscripts. */
#include "syntax/parser.h"

static Node *wrap(Parser *parser, NodeKind kind, Node *(*parse_inner)(Parser *)) {
    Node *node = new_node(parser, kind);
    node->left = parse_inner(parser);
    return node;
}

Node *parse_starred(Parser *parser) {
    return accept(parser, "*") ? wrap(parser, NODE_STAR, parse_disjunction)
                               : parse_expression(parser);
}

static Node *parse_comprehension(Parser *parser, Node *element) {
    Node *node = new_node(parser, NODE_COMPREHENSION);
    node->scope = new_scope(parser, false);
    NodeList clauses = {0};
    while (is_at(parser, "for") || is_at(parser, "if")) {
        if (accept(parser, "if")) {
            node_list_add(&clauses, wrap(parser, NODE_IF, parse_disjunction));
            continue;
        }
        node_list_add(&clauses, new_node(parser, NODE_FOR));
        advance(parser);
        clauses.last->left = parse_targets(parser, node->scope);
        expect(parser, "in");
        clauses.last->right = parse_disjunction(parser);
    }
    node->left = element;
    node->items = clauses.first;

    return node;
}

/* The rest of a list that may end with a comma, and its closing bracket. */
static Node *parse_rest(Parser *parser, Node *first, Node *(*parse_item)(Parser *),
                        const char *closer) {
    NodeList items = {first, first};
    while (accept(parser, ",") && !is_at(parser, closer)) {
        node_list_add(&items, parse_item(parser));
    }
    if (!accept(parser, closer)) {
        char expected[16];
        snprintf(expected, sizeof expected, "',' or '%s'", closer);
        fail_expecting(parser, expected);
    }
    return items.first;
}

static Node *parse_display(Parser *parser, NodeKind kind, Node *(*parse_item)(Parser *),
                           const char *closer) {
    Node *node = new_node(parser, kind);
    if (accept(parser, closer)) {
        return node;
    }
    Node *first = parse_item(parser);
    if (is_at(parser, "for")) {
        if (kind == NODE_TUPLE) {
            fail_at(parser->token.location, SYNTAX_INVALID,
                    "generators are " UNSUPPORTED "; square brackets make a list");
        }
        node = parse_comprehension(parser, first);
        expect(parser, closer);
        return node;
    }
    if (kind == NODE_TUPLE && accept(parser, closer)) {
        return first;
    }
    node->items = parse_rest(parser, first, parse_item, closer);
    return node;
}

static Node *parse_pair(Parser *parser) {
    if (accept(parser, "**")) {
        return wrap(parser, NODE_DOUBLE_STAR, parse_disjunction);
    }
    Node *pair = wrap(parser, NODE_PAIR, parse_expression);
    if (is_at(parser, ",") || is_at(parser, "}") || is_at(parser, "for")) {
        fail_at(parser->token.location, SYNTAX_INVALID, "sets are " UNSUPPORTED);
    }
    expect(parser, ":");
    pair->right = parse_expression(parser);
    return pair;
}

static Node *parse_atom(Parser *parser) {
    static const struct {
        const char *text;
        Literal literal;
    } constants[] = {
        {"None", {.kind = LITERAL_NONE}},
        {"True", {.kind = LITERAL_BOOL, .integer = 1}},
        {"False", {.kind = LITERAL_BOOL}},
        {"...", {.kind = LITERAL_ELLIPSIS}},
    };
    for (size_t item = 0; item < COUNT_OF(constants); item++) {
        if (accept(parser, constants[item].text)) {
            return new_constant(parser, constants[item].literal);
        }
    }
    if (parser->token.kind == TOKEN_NAME) {
        Node *name = new_name(parser, string_literal(parser->token.start, parser->token.length));
        advance(parser);
        return name;
    }
    if (parser->token.kind == TOKEN_NUMBER) {
        return parse_number(parser);
    }
    if (parser->token.kind == TOKEN_STRING) {
        return parse_strings(parser);
    }
    if (accept(parser, "(")) {
        return parse_display(parser, NODE_TUPLE, parse_starred, ")");
    }
    if (accept(parser, "[")) {
        return parse_display(parser, NODE_LIST, parse_starred, "]");
    }
    if (accept(parser, "{")) {
        return parse_display(parser, NODE_DICT, parse_pair, "}");
    }
    fail_expecting(parser, "an expression");
}

/* A generator that is an argument, as in sum(x for x in xs), is taken as a list. */
static Node *parse_argument(Parser *parser) {
    if (accept(parser, "**")) {
        return wrap(parser, NODE_DOUBLE_STAR, parse_expression);
    }
    Node *argument = parse_starred(parser);
    if (argument->kind == NODE_NAME && accept(parser, "=")) {
        argument->kind = NODE_KEYWORD;
        argument->left = parse_expression(parser);
    } else if (is_at(parser, "for")) {
        argument = parse_comprehension(parser, argument);
    }
    return argument;
}

static Node *parse_arguments(Parser *parser) {
    Node *first = accept(parser, ")")
                      ? NULL
                      : parse_rest(parser, parse_argument(parser), parse_argument, ")");
    for (const Node *item = first; item != NULL && item->next != NULL; item = item->next) {
        NodeKind next = item->next->kind;
        if (item->kind == NODE_KEYWORD && next != NODE_KEYWORD && next != NODE_STAR &&
            next != NODE_DOUBLE_STAR) {
            fail_at(item->next->location, SYNTAX_INVALID,
                    "a positional argument follows a keyword");
        }
    }
    return first;
}

static Node *parse_bound(Parser *parser) {
    return starts_expression(parser) ? parse_expression(parser) : new_none(parser);
}

static Node *parse_index(Parser *parser) {
    Node *start = is_at(parser, ":") ? new_none(parser) : parse_expression(parser);
    if (!accept(parser, ":")) {
        return start;
    }
    Node *slice = new_node(parser, NODE_SLICE);
    slice->items = start;
    start->next = parse_bound(parser);
    start->next->next = accept(parser, ":") ? parse_bound(parser) : new_none(parser);
    return slice;
}

static Node *parse_key(Parser *parser) {
    Node *first = parse_index(parser);
    if (accept(parser, "]")) {
        return first;
    }
    Node *tuple = new_node(parser, NODE_TUPLE);
    tuple->items = parse_rest(parser, first, parse_index, "]");
    return tuple;
}

Node *parse_primary(Parser *parser) {
    Node *node = parse_atom(parser);
    while (is_at(parser, "(") || is_at(parser, "[") || is_at(parser, ".")) {
        Node *outer = new_node(parser, NODE_CALL);
        outer->left = node;
        char opener = *advance(parser).start;
        if (opener == '(') {
            outer->items = parse_arguments(parser);
        } else if (opener == '[') {
            outer->kind = NODE_SUBSCRIPT;
            outer->right = parse_key(parser);
        } else {
            outer->kind = NODE_ATTRIBUTE;
            outer->literal = expect_name(parser);
        }
        node = outer;
    }
    return node;
}
