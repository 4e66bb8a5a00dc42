/* Raising and catching. An error jumps to the innermost `attempt`. */
#ifndef REPL_ERRORS_H
#define REPL_ERRORS_H

#include "values/value.h"
#include <signal.h>
#include <stdarg.h>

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
bool error_is(const Value *error, ErrorKind kind);

/* A place in a program. A source's items start with its name and its text. */
typedef struct Place {
    Value *source;
    int line;
    int offset; /* in the text, for a syntax error's caret; otherwise -1 */
} Place;

/* What is running: one of these for each call in progress. */
typedef struct Activity {
    const Place *place;
    const char *function;
    int depth;
    struct Activity *caller;
} Activity;

extern Activity *activity;
extern volatile sig_atomic_t was_interrupted;

/* Call this first, from main. */
void errors_begin(void);

Value *new_error(ErrorKind kind, Value *message);
_Noreturn void raise_value(Value *error);
_Noreturn void raise_error(ErrorKind kind, const char *format, ...) PRINTF(2);
_Noreturn void raise_at(Place place, ErrorKind kind, const char *format, ...) PRINTF(3);
_Noreturn void raise_out_of_memory(void);

/* For what is outside the part of Python that the shell knows. */
#define OUT_OF_SCOPE "outside the part of Python that ndrepl understands"

/* Runs the body, and gives what it raised or NULL. */
Value *attempt(void (*body)(void *state), void *state);

/* Each raises if it must. */
void check_stack(void);
void check_interrupt(void);
void check_item_count(size_t count);

/* report.c */
Value *describe_activity(void);
void report_error(Value *error);

/* "; did you mean 'x'?" for the nearest of a list of strings, or "". */
const char *suggestion(const char *wanted, const Value *names);

Value *add_formatted_list(Value *string, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

#endif
