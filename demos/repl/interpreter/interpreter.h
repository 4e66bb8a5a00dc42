/* Running the tree: variables, expressions, statements and calls. */
#ifndef REPL_INTERPRETER_H
#define REPL_INTERPRETER_H

#include "syntax/tree.h"

/* The variables of a call or of a comprehension. The top level has none but the globals. */
typedef struct Frame {
    Value *cells; /* a dict from names to cells, or NULL */
    const struct Frame *parent;
    Value *result;   /* a cell for what `return` gives */
    Value *handling; /* the error that a bare `raise` raises again */
    bool echoes;     /* whether the value of an expression statement is shown */
} Frame;

typedef enum Flow {
    FLOW_NEXT,
    FLOW_BREAK,
    FLOW_CONTINUE,
    FLOW_RETURN
} Flow;

/* variables.c */
extern Value *globals;
extern Value *builtins;
Value *new_cells(const Value *names);
Value *find_cell(const Frame *frame, Value *name);
void cell_set(Value *cell, Value *value);
Value *variable_get(const Frame *frame, Value *name);
void variable_set(const Frame *frame, Value *name, Value *value); /* NULL deletes */
Value *visible_names(const Frame *frame);

/* evaluate.c, assign.c and execute.c */
Value *evaluate(const Node *node, Frame *frame);
void assign(const Node *target, Value *value, Frame *frame); /* NULL deletes */
void update(const Node *node, Frame *frame);
Flow execute_block(const Node *statements, Frame *frame);
void echo(Value *value); /* shows it as the prompt does, unless it is None */

/* call.c. `keywords` is a dict, or NULL. */
Value *call_value(Value *callee, Value *positional, Value *keywords);
Value *call_with(Value *callee, Value *argument);

/* A function in C. Its signature is written as in Python, and it gets one value for each parameter:
 * a tuple for *name, a dict for **name, and NULL where a default applies. */
struct Builtin {
    const char *name;
    const char *signature;
    Value *(*function)(Value **arguments);
    const char *help;
};

enum {
    MOST_PARAMETERS = 64
};

typedef enum ParameterKind {
    PARAMETER_REQUIRED,
    PARAMETER_OPTIONAL,
    PARAMETER_REST,    /* *name; those after it can be given only by keyword */
    PARAMETER_KEYWORDS /* **name */
} ParameterKind;

typedef struct Signature {
    const char *function;
    int count;
    struct {
        const char *name; /* may not end with a null byte */
        size_t length;
        ParameterKind kind;
    } parameters[MOST_PARAMETERS];
} Signature;

/* arguments.c */
Signature *new_signature(const char *function);
void signature_add(Signature *signature, const char *name, size_t length, ParameterKind kind);
Signature *signature_of(const Value *callee); /* NULL if it is not a function */
Value *parameter_names(const Signature *signature);
Value **bind_arguments(const Signature *signature, const Value *positional, Value *keywords);

/* A table of builtins ends with a zeroed one. */
Value *new_builtin(const Builtin *builtin, Value *self);
const Builtin *find_builtin(const Builtin *table, const char *name);
void add_builtins(Value *dict, const Builtin *table);

extern const Builtin general_builtins[];
extern const Builtin iteration_builtins[];
extern const Builtin constructors[];
extern const Builtin drawing_builtins[];
extern const Builtin help_builtins[];
extern const Builtin string_methods[];
extern const Builtin list_methods[];
extern const Builtin *const tuple_methods;
extern const Builtin number_methods[];
extern const Builtin dict_methods[];
extern const Builtin math_functions[];
extern const Builtin time_functions[];
double monotonic_seconds(void);

/* modules.c */
void interpreter_begin(void);
Value *import_module(const char *name);
Value *import_member(Value *module, Value *name);
_Noreturn void refuse_member(ErrorKind kind, Value *module, const Value *name);

/* commands.c */
void print_devices(void);
void run_command(const Node *node, Frame *frame);
Value *command_names(void);

/* prompt.c and complete.c */
int run_prompt(void);
Value *completions(const char *line, size_t cursor, size_t *word_length);

/* The status for a SystemExit; any other error is reported, and gives 1. */
int finish_with(Value *error);

#endif
