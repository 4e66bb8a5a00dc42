/* Parses integer and floating-point literals. */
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
    char *digits = source_allocate(token.location.source, token.length + 1);
    for (size_t item = 0, kept = 0; item < token.length; item++) {
        digits[kept] = token.start[item];
        kept += digits[kept] != '_' || item + 1 == token.length;
    }
    int base = base_of(digits);
    const char *start = base == 10 ? digits : digits + 2;
    char *end = NULL;
    errno = 0;
    bool is_float = base == 10 && strpbrk(digits, ".eE") != NULL;
    Literal number = is_float
                         ? (Literal){.kind = LITERAL_FLOAT, .number = strtod(start, &end)}
                         : (Literal){.kind = LITERAL_INT, .integer = strtoll(start, &end, base)};
    if (*end != '\0' || end == start) {
        fail_at(token.location, SYNTAX_INVALID, "this is not a valid number");
    }
    if (!is_float && errno == ERANGE) {
        fail_at(token.location, SYNTAX_INTEGER_TOO_LARGE, "this integer does not fit in 64 bits");
    }
    Node *node = new_constant(parser, number);
    advance(parser);
    return node;
}
