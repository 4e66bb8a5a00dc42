/* Parses strings and f-strings. */
#include "syntax/parser.h"

#include "syntax/utf8.h"
#include <ctype.h>

/* The inside of one string token. */
typedef struct Scanner {
    Parser *parser;
    const char *cursor;
    const char *end;
    char *output; /* for the decoded text, which is never longer than the token */
    bool is_raw;
    bool has_fields;
} Scanner;

static _Noreturn void fail_in_string(const Scanner *scanner, const char *message) {
    fail_at(scanner->parser->token.location, SYNTAX_INVALID, "%s", message);
}

static int64_t scan_code(Scanner *scanner, int base, size_t fewest, size_t most) {
    char digits[9] = {0};
    size_t count = strspn(scanner->cursor, base == 8 ? "01234567" : "0123456789abcdefABCDEF");
    if (count < fewest) {
        fail_in_string(scanner, "an escape in this string lacks digits");
    }
    count = count < most ? count : most;
    memcpy(digits, scanner->cursor, count);
    scanner->cursor += count;
    return strtoll(digits, NULL, base);
}

static void add_code_point(Scanner *scanner, int64_t code_point) {
    size_t size = utf8_encode(code_point, scanner->output);
    if (size == 0) {
        fail_at(scanner->parser->token.location, SYNTAX_BAD_CODE_POINT,
                "%lld is not a Unicode character", (long long)code_point);
    }
    scanner->output += size;
}

/* The cursor is after the backslash. A backslash that starts no escape stands for itself. */
static void scan_escape(Scanner *scanner) {
    static const char letters[] = "abfnrtv\\'\"";
    static const char meanings[] = "\a\b\f\n\r\t\v\\'\"";
    static const char widths[] = "xuU";
    char letter = *scanner->cursor;
    if (letter >= '0' && letter <= '7') {
        add_code_point(scanner, scan_code(scanner, 8, 1, 3));
    } else if (strchr(widths, letter) != NULL) {
        size_t digits = (size_t)2 << (strchr(widths, letter) - widths);
        scanner->cursor++;
        add_code_point(scanner, scan_code(scanner, 16, digits, digits));
    } else if (strchr(letters, letter) != NULL) {
        *scanner->output++ = meanings[strchr(letters, *scanner->cursor++) - letters];
    } else if (letter == '\n') {
        scanner->cursor++;
    } else {
        *scanner->output++ = '\\';
    }
}

/* Decodes text up to the next field or, in a format specification, up to its closing brace. */
static Literal scan_text(Scanner *scanner, bool is_format) {
    const char *start = scanner->output;
    while (scanner->cursor < scanner->end) {
        const char *here = scanner->cursor;
        bool is_brace = scanner->has_fields && (*here == '{' || *here == '}');
        if (is_brace && (is_format || here[1] != *here)) {
            break;
        }
        scanner->cursor += is_brace ? 2 : 1;
        if (*here == '\\' && !scanner->is_raw) {
            scan_escape(scanner);
        } else {
            *scanner->output++ = *here;
        }
    }
    return string_literal(start, (size_t)(scanner->output - start));
}

static const char *expression_end(const Scanner *scanner) {
    int depth = 0;
    char quote = 0;
    for (const char *here = scanner->cursor; here < scanner->end; here++) {
        if (quote != 0) {
            quote = (char)(*here == quote ? 0 : quote);
        } else if (*here == '\'' || *here == '"') {
            quote = *here;
        } else if (strchr("=!<>", *here) != NULL && here[1] == '=') {
            here++;
        } else if (depth == 0 && strchr("}:!=", *here) != NULL) {
            return here;
        } else {
            depth += (strchr("([{", *here) != NULL) - (strchr(")]}", *here) != NULL);
        }
    }
    fail_in_string(scanner, "a '{' in this f-string is never closed");
}

/* A lexer is large, so it must not join the stack frame of the recursive scan_field. */
__attribute__((noinline)) static Node *parse_field_expression(Scanner *scanner) {
    const char *end = expression_end(scanner);
    Lexer lexer = lexer_for_fragment(scanner->parser->token.location, scanner->cursor, end);
    Parser inner = {&lexer, {0}, scanner->parser->scope, scanner->parser->depth};
    advance(&inner);
    Node *node = parse_expressions(&inner);
    if (inner.token.kind != TOKEN_END) {
        fail_expecting(&inner, "'}'");
    }
    scanner->cursor = end;
    return node;
}

static void scan_parts(Scanner *scanner, NodeList *parts, bool is_format);

/* The cursor is after the opening brace. */
static void scan_field(Scanner *scanner, NodeList *parts) {
    check_parser_stack(scanner->parser);
    const char *start = scanner->cursor;
    Node *field = new_node(scanner->parser, NODE_FIELD);
    field->left = parse_field_expression(scanner);
    char conversion = 0;
    if (*scanner->cursor == '=') {
        scanner->cursor += 1 + strspn(scanner->cursor + 1, " ");
        Literal label = string_literal(start, (size_t)(scanner->cursor - start));
        node_list_add(parts, new_constant(scanner->parser, label));
        conversion = *scanner->cursor == ':' ? '\0' : 'r';
    }
    if (*scanner->cursor == '!') {
        conversion = scanner->cursor[1];
        scanner->cursor += 2;
    }
    field->literal = (Literal){.kind = LITERAL_INT, .integer = conversion};
    if (scanner->cursor < scanner->end && *scanner->cursor == ':') {
        scanner->cursor++;
        NodeList format = {0};
        scan_parts(scanner, &format, true);
        field->right = new_node(scanner->parser, NODE_JOINED_STRING);
        field->right->items = format.first;
    }
    if (scanner->cursor >= scanner->end || *scanner->cursor++ != '}') {
        fail_in_string(scanner, "a '{' in this f-string is never closed");
    }
    node_list_add(parts, field);
}

static void scan_parts(Scanner *scanner, NodeList *parts, bool is_format) {
    for (;;) {
        node_list_add(parts, new_constant(scanner->parser, scan_text(scanner, is_format)));
        if (scanner->cursor >= scanner->end || (is_format && *scanner->cursor == '}')) {
            return;
        }
        if (*scanner->cursor++ == '}') {
            fail_in_string(scanner, "a '}' in an f-string must be doubled");
        }
        scan_field(scanner, parts);
    }
}

static bool has_prefix(const Token *token, char letter) {
    size_t length = strcspn(token->start, "'\"");
    return memchr(token->start, letter, length) != NULL ||
           memchr(token->start, toupper(letter), length) != NULL;
}

static Scanner open_string(Parser *parser) {
    const Token *token = &parser->token;
    size_t prefix = strcspn(token->start, "'\"");
    const char *open = token->start + prefix;
    size_t quotes = token->length - prefix >= 6 && open[1] == *open ? 3 : 1;
    Scanner scanner = {parser,
                       open + quotes,
                       token->start + token->length - quotes,
                       source_allocate(token->location.source, token->length),
                       has_prefix(token, 'r'),
                       has_prefix(token, 'f')};
    if (has_prefix(token, 'b')) {
        fail_in_string(&scanner, "bytes are " UNSUPPORTED);
    }
    return scanner;
}

/* Adjacent strings are concatenated. */
Node *parse_strings(Parser *parser) {
    Node *joined = new_node(parser, NODE_JOINED_STRING);
    NodeList parts = {0};
    while (parser->token.kind == TOKEN_STRING) {
        Scanner scanner = open_string(parser);
        scan_parts(&scanner, &parts, false);
        advance(parser);
    }
    joined->items = parts.first;
    return parts.first == parts.last ? parts.first : joined;
}
