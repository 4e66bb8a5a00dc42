/* What the parser's files share. */
#ifndef REPL_PARSER_H
#define REPL_PARSER_H

#include "syntax/lexer.h"
#include "syntax/tree.h"

/* The names of the function that is being parsed. Each is a dict that serves as a set. */
typedef struct Names {
    Value *assigned;
    Value *used;
    Value *global;
    Value *nonlocal;
    bool is_function;
    int loop_depth;
} Names;

typedef struct Parser {
    Lexer *lexer;
    Token token;
    Names *names;
    int depth;
} Parser;

/* A list of nodes that is being built. */
typedef struct Chain {
    Node *first;
    Node *last;
} Chain;

/* Starts each rule that can recurse. An error skips the cleanup, but ends the parser too. */
#define NESTED(parser)                                                                             \
    Parser *const nested __attribute__((cleanup(ascend), unused)) = descend(parser)

/* parser.c */
Parser *descend(Parser *parser);
void ascend(Parser *const *parser);
Token advance(Parser *parser);
bool is_at(const Parser *parser, const char *text);
bool accept(Parser *parser, const char *text);
void expect(Parser *parser, const char *text);
Value *expect_name(Parser *parser);
_Noreturn void fail_expecting(const Parser *parser, const char *expected);
Node *new_node(const Parser *parser, NodeKind kind);
Node *new_constant(const Parser *parser, Value *value);
Node *new_name(const Parser *parser, Value *name);
Value *keep_with_source(const Parser *parser, Value *value);
void chain_add(Chain *chain, Node *node);

/* Checks that the node can be assigned to, and adds its names to the set. */
Node *as_target(Node *node, Value *names);

/* Parses parameters up to `closer`, then the body with the given function. */
Node *parse_function(Parser *parser, Value *name, const char *closer, Node *(*body)(Parser *));

/* expressions.c */
Node *parse_expression(Parser *parser);
Node *parse_expressions(Parser *parser); /* with commas, a tuple */
Node *parse_targets(Parser *parser, Value *names);
bool starts_expression(const Parser *parser);
bool accept_update(Parser *parser, Operation *operation);

/* brackets.c */
Node *parse_primary(Parser *parser);
Node *parse_starred(Parser *parser);
Node *parse_disjunction(Parser *parser);

/* literals.c */
Node *parse_number(Parser *parser);
Node *parse_strings(Parser *parser);

/* statements.c and blocks.c */
Node *parse_line(Parser *parser); /* simple statements, and the line's end */
Node *parse_statement(Parser *parser, bool *is_block);

#endif
