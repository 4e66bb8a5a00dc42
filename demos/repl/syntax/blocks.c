/* Parses compound statements, which hold blocks of others, and whole programs. */
#include "syntax/parser.h"

/* Where the text has run out, the prompt should ask for more. */
static _Noreturn void fail_unfinished(const Parser *parser, Location opening,
                                      const char *expected) {
    bool is_over =
        parser->lexer->cursor >= parser->lexer->end && parser->token.kind <= TOKEN_DEDENT;
    fail_at(is_over ? opening : parser->token.location,
            is_over ? SYNTAX_UNFINISHED : SYNTAX_INVALID, "expected %s", expected);
}

static Node *parse_statement(Parser *parser, bool *is_block);

static Node *parse_block(Parser *parser) {
    expect(parser, ":");
    if (parser->token.kind != TOKEN_NEWLINE) {
        return parse_line(parser);
    }
    Location opening = advance(parser).location;
    if (parser->token.kind != TOKEN_INDENT) {
        fail_unfinished(parser, opening, "an indented block");
    }
    advance(parser);
    NodeList statements = {0};
    for (bool is_block = false; parser->token.kind != TOKEN_DEDENT;) {
        node_list_add(&statements, parse_statement(parser, &is_block));
    }
    advance(parser);
    return statements.first;
}

static Node *parse_else(Parser *parser) {
    return accept(parser, "else") ? parse_block(parser) : NULL;
}

static Node *parse_if(Parser *parser) {
    NESTED(parser);
    Node *node = new_node(parser, NODE_IF);
    node->left = parse_expression(parser);
    node->body = parse_block(parser);
    node->otherwise = accept(parser, "elif") ? parse_if(parser) : parse_else(parser);
    return node;
}

static Node *parse_loop_body(Parser *parser, Node *loop) {
    parser->scope->loop_depth++;
    loop->body = parse_block(parser);
    parser->scope->loop_depth--;
    loop->otherwise = parse_else(parser);
    return loop;
}

static Node *parse_while(Parser *parser) {
    Node *node = new_node(parser, NODE_WHILE);
    node->left = parse_expression(parser);
    return parse_loop_body(parser, node);
}

static Node *parse_for(Parser *parser) {
    Node *node = new_node(parser, NODE_FOR);
    node->left = parse_targets(parser, parser->scope);
    expect(parser, "in");
    node->right = parse_expressions(parser);
    return parse_loop_body(parser, node);
}

static Node *parse_alias(Parser *parser) {
    return accept(parser, "as") ? as_target(parse_primary(parser), parser->scope) : NULL;
}

static Node *parse_with(Parser *parser) {
    NESTED(parser);
    Node *node = new_node(parser, NODE_WITH);
    node->right = parse_expression(parser);
    node->left = parse_alias(parser);
    node->body = accept(parser, ",") ? parse_with(parser) : parse_block(parser);
    return node;
}

static Node *parse_handlers(Parser *parser) {
    NodeList handlers = {0};
    while (accept(parser, "except")) {
        Node *handler = new_node(parser, NODE_HANDLER);
        handler->right = is_at(parser, ":") ? NULL : parse_expression(parser);
        handler->left = parse_alias(parser);
        handler->body = parse_block(parser);
        node_list_add(&handlers, handler);
    }
    return handlers.first;
}

static Node *parse_try(Parser *parser) {
    Node *node = new_node(parser, NODE_TRY);
    node->body = parse_block(parser);
    node->items = parse_handlers(parser);
    if (node->items == NULL && !is_at(parser, "finally")) {
        fail_unfinished(parser, node->location, "'except' or 'finally'");
    }
    node->otherwise = parse_else(parser);
    if (!accept(parser, "finally")) {
        return node;
    }
    Node *outer = new_node(parser, NODE_FINALLY);
    outer->body = node;
    outer->otherwise = parse_block(parser);
    return outer;
}

static Node *parse_def_body(Parser *parser) {
    if (accept(parser, "->")) {
        parse_expression(parser);
    }
    return parse_block(parser);
}

static Node *parse_def(Parser *parser) {
    Node *node = new_node(parser, NODE_ASSIGN);
    Literal name = expect_name(parser);
    node->items = as_target(new_name(parser, name), parser->scope);
    expect(parser, "(");
    node->right = parse_function(parser, name, ")", parse_def_body);
    return node;
}

static Node *parse_magic_command(Parser *parser, bool *is_block) {
    Node *node = new_node(parser, NODE_MAGIC_COMMAND);
    node->literal = expect_name(parser);
    if (parser->token.kind == TOKEN_NEWLINE) {
        advance(parser);
    } else {
        node->body = parse_statement(parser, is_block);
    }
    return node;
}

static Node *parse_statement(Parser *parser, bool *is_block) {
    static const struct {
        const char *keyword;
        Node *(*parse)(Parser *parser);
    } forms[] = {{"if", parse_if},     {"while", parse_while}, {"for", parse_for},
                 {"with", parse_with}, {"try", parse_try},     {"def", parse_def}};
    NESTED(parser);
    *is_block = true;
    for (size_t item = 0; item < COUNT_OF(forms); item++) {
        if (accept(parser, forms[item].keyword)) {
            return forms[item].parse(parser);
        }
    }
    *is_block = false;
    return accept(parser, "%") ? parse_magic_command(parser, is_block) : parse_line(parser);
}

static void parse_statements(Source *source) {
    Lexer lexer = lexer_for_source(source);
    Parser parser = {.lexer = &lexer};
    parser.scope = new_scope(&parser, false);
    advance(&parser);
    NodeList statements = {0};
    while (parser.token.kind != TOKEN_END) {
        node_list_add(&statements, parse_statement(&parser, &source->ends_in_block));
    }
    source->statements = statements.first;
}

bool parse_program(Source *source) {
    if (setjmp(source->on_error) != 0) {
        return false;
    }
    parse_statements(source);
    return true;
}
