/* The syntax tree that the parser builds. Its memory belongs to its source. */
#ifndef REPL_TREE_H
#define REPL_TREE_H

#include "syntax/source.h"

typedef enum Operation {
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_FLOOR_DIVIDE,
    OP_MODULO,
    OP_POWER,
    OP_MATMUL,
    OP_AND,
    OP_OR,
    OP_XOR,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    OP_EQUAL, /* the comparisons start here */
    OP_NOT_EQUAL,
    OP_LESS,
    OP_LESS_EQUAL,
    OP_GREATER,
    OP_GREATER_EQUAL,
    OP_IN,
    OP_NOT_IN,
    OP_IS,
    OP_IS_NOT,
    OP_NEGATE, /* the unary ones start here */
    OP_PLUS,
    OP_INVERT,
    OP_NOT,
    OP_LIMIT
} Operation;

extern const char *const operation_symbols[OP_LIMIT];

/* Each comment lists the fields that such a node uses. */
typedef enum NodeKind {
    NODE_CONSTANT,      /* literal */
    NODE_NAME,          /* literal */
    NODE_TUPLE,         /* items */
    NODE_LIST,          /* items */
    NODE_DICT,          /* items: PAIR or DOUBLE_STAR */
    NODE_PAIR,          /* left, right */
    NODE_STAR,          /* left; as a parameter, literal */
    NODE_DOUBLE_STAR,   /* the same */
    NODE_KEYWORD,       /* literal, left: an argument, or a parameter and its default if any */
    NODE_JOINED_STRING, /* items: the parts of an f-string */
    NODE_FIELD,         /* left, literal: the conversion, right: the format */
    NODE_UNARY,         /* operation, left */
    NODE_BINARY,        /* operation, left, right */
    NODE_COMPARISON,    /* left, items: each UNARY with an operation and the next operand */
    NODE_LOGICAL,       /* operation: AND or OR, left, right */
    NODE_CONDITIONAL,   /* left, body, otherwise */
    NODE_ATTRIBUTE,     /* left, literal */
    NODE_SUBSCRIPT,     /* left, right */
    NODE_SLICE,         /* items: three */
    NODE_CALL,          /* left, items */
    NODE_FUNCTION,      /* literal, items: parameters, body, scope */
    NODE_COMPREHENSION, /* left: an element or a PAIR, items: FOR and IF without bodies, scope */

    NODE_EXPRESSION,       /* left */
    NODE_ASSIGN,           /* items: targets, right */
    NODE_AUGMENTED_ASSIGN, /* operation, left, right */
    NODE_IF,               /* left, body, otherwise */
    NODE_WHILE,            /* left, body, otherwise */
    NODE_FOR,              /* left: the target, right, body, otherwise */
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
    NODE_IMPORT,  /* literal: the module, right: a NAME in it or STAR if any, left: the target */
    NODE_MAGIC_COMMAND, /* literal, body: a statement if any */
} NodeKind;

typedef enum LiteralKind {
    LITERAL_ABSENT,
    LITERAL_NONE,
    LITERAL_ELLIPSIS,
    LITERAL_BOOL,
    LITERAL_INT,
    LITERAL_FLOAT,
    LITERAL_STRING, /* also a name */
} LiteralKind;

typedef struct Literal {
    LiteralKind kind;
    int64_t integer;
    double number;
    const char *bytes; /* not followed by a null byte */
    size_t length;
} Literal;

typedef enum UsageKind {
    USAGE_READ,
    USAGE_ASSIGNED,
    USAGE_GLOBAL,
    USAGE_NONLOCAL,
    USAGE_INNER_FUNCTION, /* its node is a FUNCTION, which reads the names that it captures */
    USAGE_LIMIT
} UsageKind;

/* One appearance of a name. */
typedef struct Usage {
    UsageKind kind;
    const Node *node;
    struct Usage *next;
} Usage;

/* The names that appear in a function or a comprehension, in the order of the text. */
typedef struct Scope {
    Usage *first;
    Usage *last;
    bool is_function;
    int loop_depth; /* while it is being parsed */
} Scope;

struct Node {
    NodeKind kind;
    Operation operation;
    Location location;
    Literal literal;
    Node *left;
    Node *right;
    Node *items; /* these three are lists, linked by `next` */
    Node *body;
    Node *otherwise;
    Node *next;
    Node *older;
    Scope *scope;

    /* The interpreter fills these in before it runs the tree. */
    struct Value *value;    /* the literal */
    struct Value *locals;   /* a list of the names that the scope owns */
    struct Value *captures; /* a list of the names that an enclosing function may own */
};

#endif
