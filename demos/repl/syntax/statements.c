/* Parses the statements that fit on a line. */
#include "syntax/parser.h"

static Node *parse_optional(Parser *parser) {
    return starts_expression(parser) ? parse_expressions(parser) : NULL;
}

static Node *parse_return(Parser *parser, Node *node) {
    if (!parser->names->is_function) {
        raise_at(node->place, ERROR_SYNTAX, "'return' is outside a function");
    }
    node->left = parse_optional(parser);
    return node;
}

static Node *parse_jump(Parser *parser, Node *node) {
    if (parser->names->loop_depth == 0) {
        raise_at(node->place, ERROR_SYNTAX, "'%s' is outside a loop",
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
    node->left = parse_targets(parser, parser->names->assigned);
    return node;
}

static void parse_names_into(Parser *parser, Value *set) {
    do {
        dict_set(set, expect_name(parser), NONE);
    } while (accept(parser, ","));
}

static Node *parse_global(Parser *parser, Node *node) {
    parse_names_into(parser, parser->names->global);
    return node;
}

static Node *parse_nonlocal(Parser *parser, Node *node) {
    parse_names_into(parser, parser->names->nonlocal);
    return node;
}

static Value *parse_dotted_name(Parser *parser) {
    Value *name = add_string(new_text(""), expect_name(parser));
    while (accept(parser, ".")) {
        add_formatted(name, ".%s", expect_name(parser)->bytes);
    }
    return keep_with_source(parser, name);
}

static Node *new_import(Parser *parser, Value *module, Value *target) {
    Node *node = new_node(parser, NODE_IMPORT);
    node->value = keep_with_source(parser, module);
    node->left = as_target(new_name(parser, target), parser->names->assigned);
    return node;
}

/* `import a.b` loads a.b, and then binds a. */
static Node *parse_import(Parser *parser, Node *unused) {
    (void)unused;
    Chain imports = {0};
    do {
        Value *module = parse_dotted_name(parser);
        if (accept(parser, "as")) {
            chain_add(&imports, new_import(parser, module, expect_name(parser)));
        } else {
            Value *package = new_string(module->bytes, strcspn(module->bytes, "."));
            chain_add(&imports, new_import(parser, module, package));
            chain_add(&imports, new_import(parser, package, package));
        }
    } while (accept(parser, ","));
    return imports.first;
}

static Node *parse_from(Parser *parser, Node *node) {
    Value *module = parse_dotted_name(parser);
    expect(parser, "import");
    if (accept(parser, "*")) {
        node->value = module;
        node->right = new_node(parser, NODE_STAR);
        return node;
    }
    bool has_brackets = accept(parser, "(");
    Chain imports = {0};
    do {
        Value *name = expect_name(parser);
        Node *import =
            new_import(parser, module, accept(parser, "as") ? expect_name(parser) : name);
        import->right = new_name(parser, name);
        chain_add(&imports, import);
    } while (accept(parser, ",") && !is_at(parser, ")"));
    if (has_brackets) {
        expect(parser, ")");
    }
    return text_is(module, "__future__") ? new_node(parser, NODE_PASS) : imports.first;
}

static Node *parse_assignment(Parser *parser) {
    Node *node = new_node(parser, NODE_EXPRESSION);
    node->left = parse_expressions(parser);
    if (node->left->kind == NODE_NAME && accept(parser, ":")) {
        parse_expression(parser); /* an annotation, which is ignored */
        node->kind = NODE_PASS;
    }
    if (node->left->kind != NODE_TUPLE && node->left->kind != NODE_LIST &&
        accept_update(parser, &node->operation)) {
        node->kind = NODE_UPDATE;
        as_target(node->left, parser->names->assigned);
        node->right = parse_expressions(parser);
        return node;
    }
    Chain targets = {0};
    for (node->right = node->left; accept(parser, "="); node->right = parse_expressions(parser)) {
        node->kind = NODE_ASSIGN;
        chain_add(&targets, as_target(node->right, parser->names->assigned));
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
    Chain statements = {0};
    do {
        chain_add(&statements, parse_simple(parser));
    } while (accept(parser, ";") && parser->token.kind != TOKEN_NEWLINE);
    if (parser->token.kind != TOKEN_NEWLINE) {
        const Node *last = statements.last->left;
        bool is_print = last != NULL && last->kind == NODE_NAME && text_is(last->value, "print");
        fail_expecting(parser, is_print ? "brackets, as in print(x)" : "the end of the line");
    }
    advance(parser);
    return statements.first;
}
