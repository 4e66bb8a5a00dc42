/* Parses the parameters and the body of a `def` or a `lambda`. */
#include "syntax/parser.h"

/* So far, the scope holds nothing but the earlier parameters. */
static void check_is_new(const Scope *scope, const Node *parameter) {
    Literal name = parameter->literal;
    for (const Usage *usage = scope->first; usage != NULL; usage = usage->next) {
        Literal other = usage->node->literal;
        if (other.length == name.length && memcmp(other.bytes, name.bytes, name.length) == 0) {
            fail_at(parameter->location, SYNTAX_INVALID, "two parameters are called '%.*s'",
                    (int)name.length, name.bytes);
        }
    }
}

static Node *parse_parameter(Parser *parser, Scope *scope, bool has_annotations) {
    Node *parameter = new_node(parser, NODE_KEYWORD);
    if (accept(parser, "**")) {
        parameter->kind = NODE_DOUBLE_STAR;
    } else if (accept(parser, "*")) {
        parameter->kind = NODE_STAR;
        if (is_at(parser, ",")) {
            return parameter;
        }
    }
    parameter->literal = expect_name(parser);
    check_is_new(scope, parameter);
    record_usage(scope, USAGE_ASSIGNED, parameter);
    if (has_annotations && accept(parser, ":")) {
        parse_expression(parser);
    }
    if (parameter->kind == NODE_KEYWORD && accept(parser, "=")) {
        parameter->left = parse_expression(parser);
    }
    return parameter;
}

Node *parse_function(Parser *parser, Literal name, const char *closer, Node *(*body)(Parser *)) {
    Node *function = new_node(parser, NODE_FUNCTION);
    function->literal = name;
    function->scope = new_scope(parser, true);
    NodeList parameters = {0};
    while (!is_at(parser, closer)) {
        node_list_add(&parameters, parse_parameter(parser, function->scope, *closer == ')'));
        if (!accept(parser, ",")) {
            break;
        }
    }
    expect(parser, closer);
    function->items = parameters.first;

    Scope *outer = parser->scope;
    parser->scope = function->scope;
    function->body = body(parser);
    parser->scope = outer;
    record_usage(outer, USAGE_INNER_FUNCTION, function);
    return function;
}
