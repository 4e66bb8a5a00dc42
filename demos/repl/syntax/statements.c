/* Parses the statements that fit on a line. */
#include "syntax/parser.h"

static Node *parse_optional(Parser *parser) {
    return starts_expression(parser) ? parse_expressions(parser) : NULL;
}

static Node *parse_return(Parser *parser, Node *node) {
    if (!parser->scope->is_function) {
        fail_at(node->location, SYNTAX_INVALID, "'return' is outside a function");
    }
    node->left = parse_optional(parser);
    return node;
}

static Node *parse_jump(Parser *parser, Node *node) {
    if (parser->scope->loop_depth == 0) {
        fail_at(node->location, SYNTAX_INVALID, "'%s' is outside a loop",
                node->kind == NODE_BREAK ? "break" : "continue");
    }
    return node;
}

static Node *parse_pass(Parser *parser, Node *node) {
    (void)parser;
    return node;
}

static Node *parse_raise(Parser *parser, Node *node) {
    node->left = parse_optional(parser);
    if (accept(parser, "from")) {
        parse_expression(parser);
    }
    return node;
}

static Node *parse_assert(Parser *parser, Node *node) {
    node->left = parse_expression(parser);
    node->right = accept(parser, ",") ? parse_expression(parser) : NULL;
    return node;
}

static Node *parse_delete(Parser *parser, Node *node) {
    node->left = parse_targets(parser, parser->scope);
    return node;
}

static void parse_declared_names(Parser *parser, UsageKind kind) {
    do {
        record_usage(parser->scope, kind, new_constant(parser, expect_name(parser)));
    } while (accept(parser, ","));
}

static Node *parse_global(Parser *parser, Node *node) {
    parse_declared_names(parser, USAGE_GLOBAL);
    return node;
}

static Node *parse_nonlocal(Parser *parser, Node *node) {
    parse_declared_names(parser, USAGE_NONLOCAL);
    return node;
}

/* The text may have spaces around the dots, so the parts are joined anew. */
static Literal parse_dotted_name(Parser *parser) {
    NodeList parts = {0};
    size_t length = 0;
    do {
        node_list_add(&parts, new_constant(parser, expect_name(parser)));
        length += parts.last->literal.length + 1;
    } while (accept(parser, "."));
    char *name = source_allocate(parser->lexer->source, length);
    char *end = name;
    for (const Node *part = parts.first; part != NULL; part = part->next) {
        end = mempcpy(end, part->literal.bytes, part->literal.length);
        *end++ = part->next != NULL ? '.' : '\0';
    }
    return string_literal(name, length - 1);
}

static Node *new_import(Parser *parser, Literal module, Literal target) {
    Node *node = new_node(parser, NODE_IMPORT);
    node->literal = module;
    node->left = as_target(new_name(parser, target), parser->scope);
    return node;
}

/* `import a.b` loads a.b, and then binds a. */
static Node *parse_import(Parser *parser, Node *unused) {
    (void)unused;
    NodeList imports = {0};
    do {
        Literal module = parse_dotted_name(parser);
        if (accept(parser, "as")) {
            node_list_add(&imports, new_import(parser, module, expect_name(parser)));
        } else {
            Literal package = string_literal(module.bytes, strcspn(module.bytes, "."));
            node_list_add(&imports, new_import(parser, module, package));
            node_list_add(&imports, new_import(parser, package, package));
        }
    } while (accept(parser, ","));
    return imports.first;
}

static Node *parse_from(Parser *parser, Node *node) {
    Literal module = parse_dotted_name(parser);
    expect(parser, "import");
    if (accept(parser, "*")) {
        node->literal = module;
        node->right = new_node(parser, NODE_STAR);
        return node;
    }
    bool has_brackets = accept(parser, "(");
    NodeList imports = {0};
    do {
        Literal name = expect_name(parser);
        Node *import =
            new_import(parser, module, accept(parser, "as") ? expect_name(parser) : name);
        import->right = new_name(parser, name);
        node_list_add(&imports, import);
    } while (accept(parser, ",") && !is_at(parser, ")"));
    if (has_brackets) {
        expect(parser, ")");
    }
    return literal_is(module, "__future__") ? new_node(parser, NODE_PASS) : imports.first;
}

static Node *parse_assignment(Parser *parser) {
    Node *node = new_node(parser, NODE_EXPRESSION);
    node->left = parse_expressions(parser);
    if (node->left->kind == NODE_NAME && accept(parser, ":")) {
        parse_expression(parser); /* an annotation, which is ignored */
        node->kind = NODE_PASS;
    }
    if (node->left->kind != NODE_TUPLE && node->left->kind != NODE_LIST &&
        accept_augmented_assignment(parser, &node->operation)) {
        node->kind = NODE_AUGMENTED_ASSIGN;
        as_target(node->left, parser->scope);
        node->right = parse_expressions(parser);
        return node;
    }
    NodeList targets = {0};
    for (node->right = node->left; accept(parser, "="); node->right = parse_expressions(parser)) {
        node->kind = NODE_ASSIGN;
        node_list_add(&targets, as_target(node->right, parser->scope));
    }
    node->items = targets.first;
    return node;
}

static Node *parse_simple(Parser *parser) {
    static const struct {
        const char *keyword;
        NodeKind kind;
        Node *(*parse)(Parser *parser, Node *node);
    } forms[] = {
        {"return", NODE_RETURN, parse_return},   {"break", NODE_BREAK, parse_jump},
        {"continue", NODE_CONTINUE, parse_jump}, {"pass", NODE_PASS, parse_pass},
        {"raise", NODE_RAISE, parse_raise},      {"assert", NODE_ASSERT, parse_assert},
        {"del", NODE_DELETE, parse_delete},      {"global", NODE_PASS, parse_global},
        {"nonlocal", NODE_PASS, parse_nonlocal}, {"import", NODE_IMPORT, parse_import},
        {"from", NODE_IMPORT, parse_from},
    };
    for (size_t item = 0; item < COUNT_OF(forms); item++) {
        if (is_at(parser, forms[item].keyword)) {
            Node *node = new_node(parser, forms[item].kind);
            advance(parser);
            return forms[item].parse(parser, node);
        }
    }
    return parse_assignment(parser);
}

Node *parse_line(Parser *parser) {
    NodeList statements = {0};
    do {
        node_list_add(&statements, parse_simple(parser));
    } while (accept(parser, ";") && parser->token.kind != TOKEN_NEWLINE);
    if (parser->token.kind != TOKEN_NEWLINE) {
        const Node *last = statements.last->left;
        bool is_print =
            last != NULL && last->kind == NODE_NAME && literal_is(last->literal, "print");
        fail_expecting(parser, is_print ? "brackets, as in print(x)" : "the end of the line");
    }
    advance(parser);
    return statements.first;
}
