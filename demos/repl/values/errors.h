/* Raising errors. An error jumps to the innermost handler. It is plain data until exceptions.c
 * makes a value of it, so the code that makes values can raise errors too. */
#ifndef REPL_ERRORS_H
#define REPL_ERRORS_H

#include "syntax/source.h"
#include <signal.h>

/* ROW(constant, Python's name, parent, second parent) */
/* clang-format off */
#define ERROR_KINDS(ROW)                                                                           \
    ROW(BASE, "BaseException", BASE, BASE)                                                         \
    ROW(INTERRUPT, "KeyboardInterrupt", BASE, BASE)                                                \
    ROW(EXIT, "SystemExit", BASE, BASE)                                                            \
    ROW(EXCEPTION, "Exception", BASE, BASE)                                                        \
    ROW(ARITHMETIC, "ArithmeticError", EXCEPTION, BASE)                                            \
    ROW(OVERFLOW, "OverflowError", ARITHMETIC, BASE)                                               \
    ROW(ZERO_DIVISION, "ZeroDivisionError", ARITHMETIC, BASE)                                      \
    ROW(ASSERTION, "AssertionError", EXCEPTION, BASE)                                              \
    ROW(ATTRIBUTE, "AttributeError", EXCEPTION, BASE)                                              \
    ROW(IMPORT, "ImportError", EXCEPTION, BASE)                                                    \
    ROW(LOOKUP, "LookupError", EXCEPTION, BASE)                                                    \
    ROW(INDEX, "IndexError", LOOKUP, BASE)                                                         \
    ROW(KEY, "KeyError", LOOKUP, BASE)                                                             \
    ROW(MEMORY, "MemoryError", EXCEPTION, BASE)                                                    \
    ROW(NAME, "NameError", EXCEPTION, BASE)                                                        \
    ROW(RUNTIME, "RuntimeError", EXCEPTION, BASE)                                                  \
    ROW(NOT_IMPLEMENTED, "NotImplementedError", RUNTIME, BASE)                                     \
    ROW(RECURSION, "RecursionError", RUNTIME, BASE)                                                \
    ROW(SYNTAX, "SyntaxError", EXCEPTION, BASE)                                                    \
    ROW(TYPE, "TypeError", EXCEPTION, BASE)                                                        \
    ROW(VALUE, "ValueError", EXCEPTION, BASE)                                                      \
    ROW(MXNET, "MXNetError", RUNTIME, BASE)                                                        \
    /* The rest are the shell's own variants, which have no name in a program. */                  \
    ROW(ARRAY_INDEX, "IndexError", MXNET, INDEX)                                                   \
    ROW(UNCLOSED, "SyntaxError", SYNTAX, BASE)                                                     \
    ROW(UNFINISHED, "SyntaxError", SYNTAX, BASE)
/* clang-format on */

typedef enum ErrorKind {
#define ERROR_CONSTANT(constant, name, parent, second_parent) ERROR_##constant,
    ERROR_KINDS(ERROR_CONSTANT)
#undef ERROR_CONSTANT
} ErrorKind;

const char *error_name(ErrorKind kind);

bool error_kind_is(ErrorKind kind, ErrorKind ancestor);

/* A list or a string beyond these limits is far more likely a mistake than a need. */
enum {
    MAX_ITEMS = 1 << 25,
    MAX_STRING_BYTES = 1 << 30
};

/* One call of a function that is in progress, or the top level. */
typedef struct CallRecord {
    const Location *location;
    const char *function;
    int depth;
    struct CallRecord *caller;
} CallRecord;

/* The error that is on its way to a handler: either an exception value, or its kind and two strings
 * that this struct owns. If it has neither a value nor both strings, memory ran out. */
typedef struct PendingError {
    struct Value *exception;
    ErrorKind kind;
    char *message;
    char *traceback;
} PendingError;

extern CallRecord *current_call;
extern jmp_buf *error_handler;
extern PendingError pending_error;
extern volatile sig_atomic_t was_interrupted;

/* Replaces the pending error, and frees the strings of the last one. */
void set_pending_error(PendingError error);
_Noreturn void jump_to_handler(PendingError error);
_Noreturn void raise_error(ErrorKind kind, const char *format, ...) PRINTF(2);
_Noreturn void raise_out_of_memory(void);

/* Each of these raises an error if its check fails. */
void check_stack(void);
void check_interrupt(void);
void check_item_count(size_t count);
void check_overflow(bool overflows);

/* traceback.c. The caller frees the text, which is NULL if memory ran out. */
char *format_traceback(const CallRecord *innermost);

#endif
