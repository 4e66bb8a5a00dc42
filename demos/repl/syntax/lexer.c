/* Cuts a source into tokens, with Python's rules for lines and indentation. */
#include "syntax/lexer.h"

#include "syntax/utf8.h"
#include <ctype.h>

const char *const python_keywords[] = {
    "False", "None",     "True",  "and",    "as",   "assert", "async",  "await",    "break",
    "class", "continue", "def",   "del",    "elif", "else",   "except", "finally",  "for",
    "from",  "global",   "if",    "import", "in",   "is",     "lambda", "nonlocal", "not",
    "or",    "pass",     "raise", "return", "try",  "while",  "with",   "yield",    NULL};

/* The longest come first, so that they match before their prefixes. */
static const char *const symbols[] = {"**=", "//=", ">>=", "<<=", "...", "**", "//", ">>",
                                      "<<",  "<=",  ">=",  "==",  "!=",  "+=", "-=", "*=",
                                      "/=",  "%=",  "@=",  "&=",  "|=",  "^=", "->", ":="};

bool token_is(const Token *token, const char *text) {
    return token->kind != TOKEN_STRING && token->length == strlen(text) &&
           memcmp(token->start, text, token->length) == 0;
}

/* A name may hold any character beyond ASCII except the punctuation that word processors insert,
 * which would be hard to see in it. */
bool is_name_character(char character) {
    unsigned char byte = (unsigned char)character;
    return byte >= 0x80 ? byte != 0xC2 && byte != 0xE2 && byte != 0xEF
                        : isalnum(byte) || byte == '_';
}

static Location location_of(const Lexer *lexer) {
    return (Location){lexer->source, lexer->line, (int)(lexer->cursor - lexer->source->text)};
}

static void check_is_text(Lexer lexer) {
    while (lexer.cursor < lexer.end) {
        size_t size = utf8_character_size(lexer.cursor);
        if (size == 0 || *lexer.cursor == '\0') {
            fail_at(location_of(&lexer), SYNTAX_INVALID, "byte 0x%02x is not UTF-8 text",
                    (unsigned char)*lexer.cursor);
        }
        lexer.line += *lexer.cursor == '\n';
        lexer.cursor += size;
    }
}

Lexer lexer_for_fragment(Location location, const char *start, const char *end) {
    return (Lexer){.source = location.source,
                   .cursor = start,
                   .end = end,
                   .line = location.line,
                   .is_fragment = true};
}

Lexer lexer_for_source(Source *source) {
    Lexer lexer = {.source = source,
                   .cursor = source->text,
                   .end = source->text + source->length,
                   .line = 1,
                   .is_at_line_start = true};
    if (strncmp(source->text, "\xFF\xFE", 2) == 0 || strncmp(source->text, "\xFE\xFF", 2) == 0) {
        fail_at((Location){source, 0, -1}, SYNTAX_INVALID, "%s is UTF-16; save it as UTF-8",
                source->name);
    }
    check_is_text(lexer);
    return lexer;
}

static Token take(Lexer *lexer, TokenKind kind, size_t length) {
    Token token = {kind, lexer->cursor, length, location_of(lexer)};
    for (size_t item = 0; item < length; item++) {
        lexer->line += *lexer->cursor++ == '\n';
    }
    return token;
}

static void skip_blanks(Lexer *lexer, bool skips_lines) {
    while (lexer->cursor < lexer->end) {
        const char *here = lexer->cursor;
        if (*here == '#') {
            lexer->cursor += strcspn(here, "\n");
        } else if (here[0] == '\\' && here[1] == '\n') {
            if (here + 2 == lexer->end) {
                fail_at(location_of(lexer), SYNTAX_UNFINISHED, "a line must follow the backslash");
            }
            take(lexer, TOKEN_END, 2);
        } else if (strchr(" \t\f", *here) != NULL || (skips_lines && *here == '\n')) {
            take(lexer, TOKEN_END, 1);
        } else if (strncmp(here, "\u00A0", 2) == 0) {
            take(lexer, TOKEN_END, 2); /* a no-break space, as on web pages */
        } else {
            return;
        }
    }
}

static int indentation(const Lexer *lexer) {
    const char *start = lexer->cursor;
    while (start > lexer->source->text && start[-1] != '\n') {
        start--;
    }
    int width = 0;
    for (; start < lexer->cursor; start++) {
        width = *start == '\t' ? width / 8 * 8 + 8 : width + 1;
    }
    return width;
}

/* The first line sets the margin, so that code which was copied from inside a block runs. */
static bool opens_block(Lexer *lexer) {
    skip_blanks(lexer, true);
    lexer->is_at_line_start = false;
    int width = lexer->cursor < lexer->end ? indentation(lexer) : lexer->indents[0];
    if (lexer->indent_count == 0 || width > lexer->indents[lexer->indent_count - 1]) {
        if (lexer->indent_count == MAX_NESTING) {
            fail_at(location_of(lexer), SYNTAX_INVALID, "more than %d nested blocks", MAX_NESTING);
        }
        lexer->indents[lexer->indent_count++] = width;
        return lexer->indent_count > 1;
    }
    while (lexer->indent_count > 1 && width < lexer->indents[lexer->indent_count - 1]) {
        lexer->indent_count--;
        lexer->pending_dedents++;
    }
    if (width > lexer->indents[lexer->indent_count - 1]) {
        fail_at(location_of(lexer), SYNTAX_INVALID, "this indentation matches no outer block");
    }
    lexer->indents[lexer->indent_count - 1] = width;
    return false;
}

static Token take_string(Lexer *lexer, size_t prefix) {
    const char *open = lexer->cursor + prefix;
    size_t quotes = open + 2 < lexer->end && open[1] == *open && open[2] == *open ? 3 : 1;
    for (const char *here = open + quotes; here < lexer->end; here += *here == '\\' ? 2 : 1) {
        if (strncmp(here, open, quotes) == 0) {
            return take(lexer, TOKEN_STRING, (size_t)(here - lexer->cursor) + quotes);
        }
        if (*here == '\n' && quotes == 1) {
            fail_at(location_of(lexer), SYNTAX_INVALID, "this string is not closed on its line");
        }
    }
    fail_at(location_of(lexer), lexer->is_fragment ? SYNTAX_INVALID : SYNTAX_UNCLOSED,
            "this string is never closed");
}

static Token take_word(Lexer *lexer) {
    size_t length = 0;
    while (lexer->cursor + length < lexer->end && is_name_character(lexer->cursor[length])) {
        length += utf8_character_size(lexer->cursor + length);
    }
    bool is_quoted = lexer->cursor[length] == '"' || lexer->cursor[length] == '\'';
    if (is_quoted && length <= 2 && strspn(lexer->cursor, "fFrRuUbB") == length) {
        return take_string(lexer, length);
    }
    Token token = take(lexer, TOKEN_NAME, length);
    for (const char *const *keyword = python_keywords; *keyword != NULL; keyword++) {
        token.kind = token_is(&token, *keyword) ? TOKEN_KEYWORD : token.kind;
    }
    return token;
}

/* Takes every character that could belong to a number. The parser checks its form. */
static Token take_number(Lexer *lexer) {
    const char *text = lexer->cursor;
    bool is_hexadecimal = text[0] == '0' && tolower(text[1]) == 'x';
    size_t length = 1;
    while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] == '.' ||
           ((text[length] == '+' || text[length] == '-') && tolower(text[length - 1]) == 'e' &&
            !is_hexadecimal)) {
        length++;
    }
    return take(lexer, TOKEN_NUMBER, length);
}

static void match_bracket(Lexer *lexer, Token token) {
    if (strchr("([{", *token.start) != NULL) {
        if (lexer->bracket_count == MAX_NESTING) {
            fail_at(token.location, SYNTAX_INVALID, "more than %d nested brackets", MAX_NESTING);
        }
        lexer->brackets[lexer->bracket_count++] = token;
    } else if (strchr(")]}", *token.start) != NULL) {
        if (lexer->bracket_count == 0) {
            fail_at(token.location, SYNTAX_INVALID, "this '%c' closes nothing", *token.start);
        }
        char open = *lexer->brackets[--lexer->bracket_count].start;
        if (strchr("()[]{}", open)[1] != *token.start) {
            fail_at(token.location, SYNTAX_INVALID, "this '%c' cannot close '%c'", *token.start,
                    open);
        }
    }
}

static Token take_symbol(Lexer *lexer) {
    for (size_t item = 0; item < COUNT_OF(symbols); item++) {
        size_t length = strlen(symbols[item]);
        if (lexer->cursor + length <= lexer->end &&
            memcmp(lexer->cursor, symbols[item], length) == 0) {
            return take(lexer, TOKEN_SYMBOL, length);
        }
    }
    if (iscntrl((unsigned char)*lexer->cursor)) {
        fail_at(location_of(lexer), SYNTAX_INVALID, "invalid control character 0x%02x",
                *lexer->cursor);
    }
    if (strchr("+-*/%@&|^~<>()[]{},:;.=", *lexer->cursor) == NULL) {
        fail_at(location_of(lexer), SYNTAX_INVALID, "invalid character '%.*s'",
                (int)utf8_character_size(lexer->cursor), lexer->cursor);
    }
    Token token = take(lexer, TOKEN_SYMBOL, 1);
    match_bracket(lexer, token);
    return token;
}

static Token take_end(Lexer *lexer) {
    if (lexer->bracket_count > 0) {
        const Token *open = &lexer->brackets[lexer->bracket_count - 1];
        fail_at(open->location, lexer->is_fragment ? SYNTAX_INVALID : SYNTAX_UNCLOSED,
                "this '%c' is never closed", *open->start);
    }
    return take(lexer, TOKEN_END, 0);
}

/* A source always ends with a line break. */
Token lexer_next(Lexer *lexer) {
    if (lexer->is_at_line_start && opens_block(lexer)) {
        return take(lexer, TOKEN_INDENT, 0);
    }
    if (lexer->pending_dedents > 0) {
        lexer->pending_dedents--;
        return take(lexer, TOKEN_DEDENT, 0);
    }
    skip_blanks(lexer, lexer->bracket_count > 0 || lexer->is_fragment);
    const char *here = lexer->cursor;
    if (here >= lexer->end) {
        return take_end(lexer);
    }
    if (*here == '\n') {
        lexer->is_at_line_start = true;
        return take(lexer, TOKEN_NEWLINE, 1);
    }
    if (isdigit((unsigned char)*here) || (*here == '.' && isdigit((unsigned char)here[1]))) {
        return take_number(lexer);
    }
    if (*here == '"' || *here == '\'') {
        return take_string(lexer, 0);
    }
    return is_name_character(*here) ? take_word(lexer) : take_symbol(lexer);
}
