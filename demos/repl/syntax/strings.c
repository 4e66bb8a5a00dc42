/* Parses numbers, strings and f-strings. */
#include "syntax/parser.h"
#include <ctype.h>
#include <errno.h>

static int base_of(const char *digits) {
    const char *letter = digits[0] == '0' && digits[1] != '\0' ? strchr("bBoOxX", digits[1]) : NULL;
    if (letter == NULL) {
        return 10;
    }
    return tolower(*letter) == 'x' ? 16 : 2 + 6 * (tolower(*letter) == 'o');
}

Node *parse_number(Parser *parser) {
    const Token token = parser->token;
    char *digits = allocate(NULL, token.length + 1, 1);
    for (size_t item = 0, kept = 0; item < token.length; item++) {
        digits[kept] = token.start[item];
        kept += digits[kept] != '_' || item + 1 == token.length;
    }
    int base = base_of(digits);
    const char *start = base == 10 ? digits : digits + 2;
    char *end = NULL;
    errno = 0;
    bool is_float = base == 10 && strpbrk(digits, ".eE") != NULL;
    Value *number = is_float ? new_float(strtod(start, &end)) : new_int(strtoll(start, &end, base));
    if (*end != '\0' || end == start) {
        raise_at(token.place, ERROR_SYNTAX, "this is not a valid number");
    }
    if (!is_float && errno == ERANGE) {
        raise_at(token.place, ERROR_OVERFLOW, "this integer does not fit in 64 bits");
    }
    Node *node = new_constant(parser, number);
    advance(parser);
    return node;
}

/* The inside of one string token. */
typedef struct Scanner {
    Parser *parser;
    const char *cursor;
    const char *end;
    bool is_raw;
    bool has_fields;
} Scanner;

static _Noreturn void fail_in_string(const Scanner *scanner, const char *message) {
    raise_at(scanner->parser->token.place, ERROR_SYNTAX, "%s", message);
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

/* After the backslash. One that starts no escape stands for itself. */
static void scan_escape(Scanner *scanner, Value *text) {
    static const char letters[] = "abfnrtv\\'\"";
    static const char meanings[] = "\a\b\f\n\r\t\v\\'\"";
    static const char widths[] = "xuU";
    char letter = *scanner->cursor;
    if (letter >= '0' && letter <= '7') {
        add_character(text, scan_code(scanner, 8, 1, 3));
    } else if (strchr(widths, letter) != NULL) {
        size_t digits = (size_t)2 << (strchr(widths, letter) - widths);
        scanner->cursor++;
        add_character(text, scan_code(scanner, 16, digits, digits));
    } else if (strchr(letters, letter) != NULL) {
        add_bytes(text, &meanings[strchr(letters, *scanner->cursor++) - letters], 1);
    } else if (letter == '\n') {
        scanner->cursor++;
    } else {
        add_bytes(text, "\\", 1);
    }
}

/* Up to a field, or inside a format also to its closing brace. */
static Value *scan_text(Scanner *scanner, bool is_format) {
    Value *text = new_text("");
    while (scanner->cursor < scanner->end) {
        const char *here = scanner->cursor;
        bool is_brace = scanner->has_fields && (*here == '{' || *here == '}');
        if (is_brace && (is_format || here[1] != *here)) {
            break;
        }
        scanner->cursor += is_brace ? 2 : 1;
        if (*here == '\\' && !scanner->is_raw) {
            scan_escape(scanner, text);
        } else {
            add_bytes(text, here, 1);
        }
    }
    return text;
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

static Node *parse_field_expression(Scanner *scanner) {
    const char *end = expression_end(scanner);
    Lexer *lexer = lexer_for_fragment(scanner->parser->token.place, scanner->cursor, end);
    Parser inner = {lexer, {0}, scanner->parser->names, scanner->parser->depth};
    advance(&inner);
    Node *node = parse_expressions(&inner);
    if (inner.token.kind != TOKEN_END) {
        fail_expecting(&inner, "'}'");
    }
    scanner->cursor = end;
    return node;
}

static void scan_parts(Scanner *scanner, Chain *parts, bool is_format);

/* After the opening brace. */
static void scan_field(Scanner *scanner, Chain *parts) {
    check_stack();
    const char *start = scanner->cursor;
    Node *field = new_node(scanner->parser, NODE_FIELD);
    field->left = parse_field_expression(scanner);
    char conversion = 0;
    if (*scanner->cursor == '=') {
        scanner->cursor += 1 + strspn(scanner->cursor + 1, " ");
        Value *label = new_string(start, (size_t)(scanner->cursor - start));
        chain_add(parts, new_constant(scanner->parser, label));
        conversion = *scanner->cursor == ':' ? '\0' : 'r';
    }
    if (*scanner->cursor == '!') {
        conversion = scanner->cursor[1];
        scanner->cursor += 2;
    }
    field->value = keep_with_source(scanner->parser, new_int(conversion));
    if (scanner->cursor < scanner->end && *scanner->cursor == ':') {
        scanner->cursor++;
        Chain format = {0};
        scan_parts(scanner, &format, true);
        field->right = new_node(scanner->parser, NODE_JOINED);
        field->right->items = format.first;
    }
    if (scanner->cursor >= scanner->end || *scanner->cursor++ != '}') {
        fail_in_string(scanner, "a '{' in this f-string is never closed");
    }
    chain_add(parts, field);
}

static void scan_parts(Scanner *scanner, Chain *parts, bool is_format) {
    for (;;) {
        chain_add(parts, new_constant(scanner->parser, scan_text(scanner, is_format)));
        if (scanner->cursor >= scanner->end || (is_format && *scanner->cursor == '}')) {
            return;
        }
        if (*scanner->cursor++ == '}') {
            fail_in_string(scanner, "a '}' in an f-string must be doubled");
        }
        scan_field(scanner, parts);
    }
}

static Scanner open_string(Parser *parser) {
    const Token *token = &parser->token;
    Value *prefix = new_string(token->start, strcspn(token->start, "'\""));
    const char *open = token->start + prefix->length;
    size_t quotes = token->length - prefix->length >= 6 && open[1] == *open ? 3 : 1;
    Scanner scanner = {parser, open + quotes, token->start + token->length - quotes,
                       strpbrk(prefix->bytes, "rR") != NULL, strpbrk(prefix->bytes, "fF") != NULL};
    if (strpbrk(prefix->bytes, "bB") != NULL) {
        fail_in_string(&scanner, "bytes are " OUT_OF_SCOPE);
    }
    return scanner;
}

/* Neighbouring strings are one. */
Node *parse_strings(Parser *parser) {
    Node *joined = new_node(parser, NODE_JOINED);
    Chain parts = {0};
    while (parser->token.kind == TOKEN_STRING) {
        Scanner scanner = open_string(parser);
        scan_parts(&scanner, &parts, false);
        advance(parser);
    }
    joined->items = parts.first;
    return parts.first == parts.last ? parts.first : joined;
}
