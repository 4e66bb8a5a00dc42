/* Cuts a source into tokens, with Python's rules for lines and indentation. */
#ifndef REPL_LEXER_H
#define REPL_LEXER_H

#include "values/errors.h"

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
    Place place;
} Token;

enum {
    DEEPEST_NESTING = 200
};

typedef struct Lexer {
    Value *source;
    const char *cursor;
    const char *end;
    int line;
    bool is_at_line_start;
    bool is_fragment; /* of an f-string, where lines mean nothing */
    int dedents_owed;
    int indent_count;
    int indents[DEEPEST_NESTING];
    int bracket_count;
    Token brackets[DEEPEST_NESTING];
} Lexer;

extern const char *const python_keywords[]; /* ends with NULL */

/* Both last until the pool is drained. */
Lexer *lexer_for_source(Value *source);
Lexer *lexer_for_fragment(Place place, const char *start, const char *end);
Token lexer_next(Lexer *lexer);

bool token_is(const Token *token, const char *text);
bool is_name_character(char character);

#endif
