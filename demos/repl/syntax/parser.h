/* What the files of the recursive-descent parser share. */
#ifndef REPL_PARSER_H
#define REPL_PARSER_H

#include "syntax/lexer.h"
#include "syntax/tree.h"

typedef struct Parser {
    Lexer *lexer;
    Token token;
    Scope *scope; /* of the function that is being parsed, or of the top level */
    int depth;
} Parser;

typedef struct NodeList {
    Node *first;
    Node *last;
} NodeList;

/* Starts each rule that can recurse, to limit the depth. An error skips the cleanup, but it also
 * ends the parse. */
#define NESTED(parser)                                                                             \
    Parser *const nested __attribute__((cleanup(leave_rule), unused)) = enter_rule(parser)

/* parser.c */
Parser *enter_rule(Parser *parser);
void leave_rule(Parser *const *parser);
void check_parser_stack(const Parser *parser);
Token advance(Parser *parser);
bool is_at(const Parser *parser, const char *text);
bool accept(Parser *parser, const char *text);
void expect(Parser *parser, const char *text);
Literal expect_name(Parser *parser);
_Noreturn void fail_expecting(const Parser *parser, const char *expected);

Literal string_literal(const char *bytes, size_t length);
bool literal_is(Literal literal, const char *text);
Node *new_node(const Parser *parser, NodeKind kind);
Node *new_constant(const Parser *parser, Literal literal);
Node *new_none(const Parser *parser);
Node *new_name(const Parser *parser, Literal name); /* also records that the name is read */
void node_list_add(NodeList *list, Node *node);

Scope *new_scope(const Parser *parser, bool is_function);
void record_usage(Scope *scope, UsageKind kind, const Node *node);

/* Checks that the node can be assigned to, and records its names as assigned in the scope. */
Node *as_target(Node *node, Scope *scope);

/* numbers.c */
Node *parse_number(Parser *parser);

/* The next four files call each other, as the grammar of expressions does. */

/* expressions.c */
Node *parse_expression(Parser *parser);
Node *parse_expressions(Parser *parser); /* with commas between them, they make a tuple */
Node *parse_disjunction(Parser *parser);
Node *parse_targets(Parser *parser, Scope *scope);
bool starts_expression(const Parser *parser);
bool accept_augmented_assignment(Parser *parser, Operation *operation);

/* brackets.c */
Node *parse_primary(Parser *parser);
Node *parse_starred(Parser *parser);

/* strings.c */
Node *parse_strings(Parser *parser);

/* functions.c. Parses parameters up to `closer`, and then the body with the given rule. */
Node *parse_function(Parser *parser, Literal name, const char *closer, Node *(*body)(Parser *));

/* statements.c. Parses simple statements and the end of their line. */
Node *parse_line(Parser *parser);

#endif
