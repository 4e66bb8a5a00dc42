/* Parses operators, in Python's order of precedence. */
#include "syntax/parser.h"

/* A higher number binds more tightly. A power binds more tightly than a sign on its left, so
 * parse_factor handles it. */
static const int precedences[OP_EQUAL] = {
    [OP_OR] = 1,          [OP_XOR] = 2,          [OP_AND] = 3,      [OP_SHIFT_LEFT] = 4,
    [OP_SHIFT_RIGHT] = 4, [OP_ADD] = 5,          [OP_SUBTRACT] = 5, [OP_MULTIPLY] = 6,
    [OP_DIVIDE] = 6,      [OP_FLOOR_DIVIDE] = 6, [OP_MODULO] = 6,   [OP_MATMUL] = 6,
};

/* Returns the operation in [first, limit) that the current token spells, or OP_LIMIT. */
static Operation operation_at(const Parser *parser, Operation first, Operation limit) {
    for (Operation operation = first; operation < limit; operation++) {
        if (is_at(parser, operation_symbols[operation])) {
            return operation;
        }
    }
    return OP_LIMIT;
}

bool accept_augmented_assignment(Parser *parser, Operation *operation) {
    Token token = parser->token;
    if (token.kind != TOKEN_SYMBOL || token.start[--token.length] != '=') {
        return false;
    }
    *operation = operation_at(&(Parser){.token = token}, OP_ADD, OP_EQUAL);
    if (*operation != OP_LIMIT) {
        advance(parser);
    }
    return *operation != OP_LIMIT;
}

/* Takes the operator's token. */
static Node *new_operation(Parser *parser, NodeKind kind, Operation operation, Node *left) {
    Node *node = new_node(parser, kind);
    node->operation = operation;
    node->left = left;
    advance(parser);
    return node;
}

static Node *parse_factor(Parser *parser) {
    NESTED(parser);
    Operation sign = operation_at(parser, OP_NEGATE, OP_NOT);
    if (sign != OP_LIMIT) {
        Node *node = new_operation(parser, NODE_UNARY, sign, NULL);
        node->left = parse_factor(parser);
        return node;
    }
    Node *node = parse_primary(parser);
    if (is_at(parser, "**")) {
        node = new_operation(parser, NODE_BINARY, OP_POWER, node);
        node->right = parse_factor(parser);
    }
    return node;
}

static Node *parse_binary(Parser *parser, int loosest) {
    Node *node = parse_factor(parser);
    for (;;) {
        Operation operation = operation_at(parser, OP_ADD, OP_EQUAL);
        if (operation == OP_LIMIT || precedences[operation] < loosest) {
            return node;
        }
        node = new_operation(parser, NODE_BINARY, operation, node);
        node->right = parse_binary(parser, precedences[operation] + 1);
    }
}

static Node *parse_comparison_link(Parser *parser) {
    Operation operation =
        accept(parser, "not") ? OP_NOT_IN : operation_at(parser, OP_EQUAL, OP_NEGATE);
    if (operation == OP_LIMIT) {
        return NULL;
    }
    if (operation == OP_NOT_IN && !is_at(parser, "in")) {
        fail_expecting(parser, "'in'");
    }
    Node *link = new_operation(parser, NODE_UNARY, operation, NULL);
    if (operation == OP_IS && accept(parser, "not")) {
        link->operation = OP_IS_NOT;
    }
    link->left = parse_binary(parser, 1);
    return link;
}

static Node *parse_comparison(Parser *parser) {
    Node *first = parse_binary(parser, 1);
    NodeList links = {0};
    for (Node *link = NULL; (link = parse_comparison_link(parser)) != NULL;) {
        node_list_add(&links, link);
    }
    if (links.first == NULL) {
        return first;
    }
    Node *node = new_node(parser, NODE_COMPARISON);
    node->left = first;
    node->items = links.first;
    return node;
}

static Node *parse_negation(Parser *parser) {
    NESTED(parser);
    if (!is_at(parser, "not")) {
        return parse_comparison(parser);
    }
    Node *node = new_operation(parser, NODE_UNARY, OP_NOT, NULL);
    node->left = parse_negation(parser);
    return node;
}

static Node *parse_conjunction(Parser *parser) {
    Node *node = parse_negation(parser);
    while (is_at(parser, "and")) {
        node = new_operation(parser, NODE_LOGICAL, OP_AND, node);
        node->right = parse_negation(parser);
    }
    return node;
}

Node *parse_disjunction(Parser *parser) {
    Node *node = parse_conjunction(parser);
    while (is_at(parser, "or")) {
        node = new_operation(parser, NODE_LOGICAL, OP_OR, node);
        node->right = parse_conjunction(parser);
    }
    return node;
}

static Node *parse_lambda_body(Parser *parser) {
    Node *node = new_node(parser, NODE_RETURN);
    node->left = parse_expression(parser);
    return node;
}

Node *parse_expression(Parser *parser) {
    NESTED(parser);
    if (accept(parser, "lambda")) {
        return parse_function(parser, string_literal("<lambda>", strlen("<lambda>")), ":",
                              parse_lambda_body);
    }
    Node *first = parse_disjunction(parser);
    if (!accept(parser, "if")) {
        return first;
    }
    Node *node = new_node(parser, NODE_CONDITIONAL);
    node->body = first;
    node->left = parse_disjunction(parser);
    expect(parser, "else");
    node->otherwise = parse_expression(parser);
    return node;
}

bool starts_expression(const Parser *parser) {
    static const char *const starters[] = {"(",   "[",   "{",    "-",    "+",     "~",     "*",
                                           "...", "not", "None", "True", "False", "lambda"};
    for (size_t item = 0; item < COUNT_OF(starters); item++) {
        if (is_at(parser, starters[item])) {
            return true;
        }
    }
    TokenKind kind = parser->token.kind;
    return kind == TOKEN_NAME || kind == TOKEN_NUMBER || kind == TOKEN_STRING;
}

static Node *parse_commas(Parser *parser, Node *(*parse_item)(Parser *)) {
    Node *first = parse_item(parser);
    if (!is_at(parser, ",")) {
        return first;
    }
    Node *tuple = new_node(parser, NODE_TUPLE);
    NodeList items = {first, first};
    while (accept(parser, ",") && starts_expression(parser)) {
        node_list_add(&items, parse_item(parser));
    }
    tuple->items = items.first;
    return tuple;
}

Node *parse_expressions(Parser *parser) {
    return parse_commas(parser, parse_starred);
}

/* Stops before `in`, which an expression would swallow. */
static Node *parse_target(Parser *parser) {
    if (!is_at(parser, "*")) {
        return parse_primary(parser);
    }
    Node *star = new_operation(parser, NODE_STAR, OP_MULTIPLY, NULL);
    star->left = parse_primary(parser);
    return star;
}

Node *parse_targets(Parser *parser, Scope *scope) {
    return as_target(parse_commas(parser, parse_target), scope);
}
