/* Cuts a source into tokens, with Python's rules for lines and indentation. */
#ifndef REPL_LEXER_H
#define REPL_LEXER_H

#include "syntax/source.h"

typedef enum TokenKind {
    TOKEN_END,
    TOKEN_NEWLINE,
    TOKEN_INDENT,
    TOKEN_DEDENT,
    TOKEN_NAME,
    TOKEN_KEYWORD,
    TOKEN_SYMBOL,
    TOKEN_NUMBER,
    TOKEN_STRING, /* with its prefix and quotes */
} TokenKind;

typedef struct Token {
    TokenKind kind;
    const char *start;
    size_t length;
    Location location;
} Token;

enum {
    MAX_NESTING = 200
};

typedef struct Lexer {
    Source *source;
    const char *cursor;
    const char *end;
    int line;
    bool is_at_line_start;
    bool is_fragment; /* of an f-string, where lines mean nothing */
    int pending_dedents;
    int indent_count;
    int indents[MAX_NESTING];
    int bracket_count;
    Token brackets[MAX_NESTING];
} Lexer;

extern const char *const python_keywords[]; /* ends with NULL */

/* Returns a lexer for the whole text, which it first checks to be UTF-8. */
Lexer lexer_for_source(Source *source);

/* Returns a lexer for the expression in a field of an f-string. */
Lexer lexer_for_fragment(Location location, const char *start, const char *end);
Token lexer_next(Lexer *lexer);

bool token_is(const Token *token, const char *text);
bool is_name_character(char character);

#endif
