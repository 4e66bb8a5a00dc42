/* The tree that the parser builds. Its memory belongs to its source. */
#ifndef REPL_SYNTAX_H
#define REPL_SYNTAX_H

#include "values/errors.h"
#include "values/operations.h"

/* Each comment lists the fields in use. */
typedef enum NodeKind {
    NODE_CONSTANT,      /* value */
    NODE_NAME,          /* value */
    NODE_TUPLE,         /* items */
    NODE_LIST,          /* items */
    NODE_DICT,          /* items: PAIR or DOUBLE_STAR */
    NODE_PAIR,          /* left, right */
    NODE_STAR,          /* left; as a parameter, value */
    NODE_DOUBLE_STAR,   /* the same */
    NODE_KEYWORD,       /* value, left: an argument, or a parameter and its default if any */
    NODE_JOINED,        /* items: the parts of an f-string */
    NODE_FIELD,         /* left, value: the conversion, right: the format */
    NODE_UNARY,         /* operation, left */
    NODE_BINARY,        /* operation, left, right */
    NODE_COMPARISON,    /* left, items: each UNARY with an operation and the next operand */
    NODE_LOGICAL,       /* operation: AND or OR, left, right */
    NODE_CONDITIONAL,   /* left, body, otherwise */
    NODE_ATTRIBUTE,     /* left, value */
    NODE_SUBSCRIPT,     /* left, right */
    NODE_SLICE,         /* items: three */
    NODE_CALL,          /* left, items */
    NODE_FUNCTION,      /* value, items: parameters, body, locals, captures */
    NODE_COMPREHENSION, /* left: an element or a PAIR, items: FOR and IF without bodies, locals */

    NODE_EXPRESSION, /* left */
    NODE_ASSIGN,     /* items: targets, right */
    NODE_UPDATE,     /* operation, left, right */
    NODE_IF,         /* left, body, otherwise */
    NODE_WHILE,      /* left, body, otherwise */
    NODE_FOR,        /* left: the target, right, body, otherwise */
    NODE_BREAK,
    NODE_CONTINUE,
    NODE_PASS,
    NODE_RETURN,  /* left */
    NODE_WITH,    /* right, left: the target if any, body */
    NODE_ASSERT,  /* left, right */
    NODE_DELETE,  /* left */
    NODE_RAISE,   /* left */
    NODE_TRY,     /* body, items: HANDLER, otherwise */
    NODE_HANDLER, /* right: the types if any, left: the target if any, body */
    NODE_FINALLY, /* body, otherwise: what always runs */
    NODE_IMPORT,  /* value: the module, right: a NAME in it or STAR if any, left: the target */
    NODE_COMMAND, /* value, body: a statement if any */
} NodeKind;

struct Node {
    NodeKind kind;
    Operation operation;
    Place place;
    Value *value;
    Node *left;
    Node *right;
    Node *items; /* these three are lists, linked by `next` */
    Node *body;
    Node *otherwise;
    Node *next;
    Value *locals;   /* lists of names */
    Value *captures; /* those that it uses, and that an enclosing function may own */
};

typedef struct Program {
    Node *statements;
    bool ends_in_block; /* so at the prompt, more of it may follow */
} Program;

/* paste.c. Takes away a BOM and carriage returns; of a transcript, also prompts and output. */
Value *new_source(const char *name, const char *bytes, size_t length, bool *is_transcript);

/* A line's length of prompt: ">>> " or "... ", perhaps indented. */
size_t prompt_length(const char *line, const char *prompt);

Program parse_program(Value *source);

#endif
