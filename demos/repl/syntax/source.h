/* A source is the text of one script or of one input at the prompt. It owns the syntax tree that is
 * parsed from it, and the syntax error if there is one. */
#ifndef REPL_SOURCE_H
#define REPL_SOURCE_H

#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF(position) __attribute__((format(printf, position, (position) + 1)))

/* The end of each message about a feature of Python that the shell lacks. */
#define UNSUPPORTED "outside the part of Python that ndrepl understands"

typedef struct Node Node;
typedef struct Source Source;

typedef struct Location {
    Source *source;
    int line;
    int offset; /* of a syntax error's caret in the text, or -1 */
} Location;

typedef enum SyntaxErrorKind {
    SYNTAX_INVALID,
    SYNTAX_UNCLOSED,   /* the text ends inside brackets or a string */
    SYNTAX_UNFINISHED, /* the text ends where a statement needs another line */
    SYNTAX_INTEGER_TOO_LARGE,
    SYNTAX_BAD_CODE_POINT,
    SYNTAX_TOO_DEEP,
    SYNTAX_OUT_OF_MEMORY,
} SyntaxErrorKind;

typedef struct SyntaxError {
    SyntaxErrorKind kind;
    Location location; /* its line is 0 if the error concerns the whole text */
    char *message;
} SyntaxError;

struct Source {
    char *name;
    char *text; /* has plain line breaks, and ends with one */
    size_t length;
    bool is_transcript; /* it was pasted with ">>>" prompts, so its expressions echo their values */

    Node *statements;
    bool ends_in_block; /* at the prompt, more lines of that block may follow */
    Node *newest_node;  /* every node, linked by `older` */

    SyntaxError error;
    jmp_buf on_error;
    struct Allocation *allocations;
    struct Value *owner; /* set by the interpreter: the value whose lifetime the source shares */
};

/* Copies the text without a byte-order mark or carriage returns. A transcript also loses its
 * prompts and its output. Lines keep their numbers. Returns NULL if memory runs out. */
Source *source_new(const char *name, const char *bytes, size_t length);
void source_free(Source *source);

/* Builds the syntax tree, or returns false and fills in `source->error`. */
bool parse_program(Source *source);

/* Returns the length of `prompt` (">>>" or "...") with its indentation, or 0 if the line lacks it.
 */
size_t prompt_length(const char *line, const char *prompt);

/* Only the lexer and the parser may call the rest, since each can jump back to parse_program. */
void *source_allocate(Source *source, size_t size); /* zeroed, and freed with the source */
_Noreturn void fail_at(Location location, SyntaxErrorKind kind, const char *format, ...) PRINTF(3);

#endif
