/* The tree-walking interpreter. It knows no module, method or command until modules/ registers
 * them. */
#ifndef REPL_INTERPRETER_H
#define REPL_INTERPRETER_H

#include "values/operations.h"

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

/* compile.c. Parses the text, or raises a syntax error. The source lasts until the pool is drained,
 * or for as long as a function that it defines. */
const Source *compile(const char *name, const char *bytes, size_t length);

/* variables.c */
extern Value *globals;
extern Value *builtins;
Value *new_cells(const Value *names);
Value *find_cell(const Frame *frame, Value *name);
void cell_set(Value *cell, Value *value);
Value *variable_get(const Frame *frame, Value *name);
void variable_set(const Frame *frame, Value *name, Value *value); /* NULL deletes */
Value *visible_names(const Frame *frame);

/* arguments.c. Each `as_` function raises a TypeError, which names `what`. */
NDArray *as_array(Value *value, const char *what);
NDList as_arrays(Value *value, const char *what); /* from one array or a list; None is ND_ABSENT */
Value *as_list_of_one_or_more(Value *value);
Value *keyed_by_position(Value *list); /* a dict with the keys "0", "1" and so on */
bool flag_or(Value *value, bool fallback);
double as_real(Value *value); /* from a number, or from an array of one element */
NDDType as_dtype(Value *value);
NDContext as_context(Value *value);
NDRandomKey as_key(Value *value);
NDDict *as_library_dict(Value *arrays); /* from a dict or a list; it is freed with the pool */

/* signatures.c */
enum {
    MAX_PARAMETERS = 64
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
    } parameters[MAX_PARAMETERS];
} Signature;

Signature *operator_signature(const NDOperatorInfo *op);
Signature *signature_of(const Value *callee); /* NULL if it is not a function */
Value *parameter_names(const Signature *signature);
Value **bind_arguments(const Signature *signature, const Value *positional, Value *keywords);

/* operators.c */
Value *new_operator(const NDOperatorInfo *op);
Value *operator_names(const char *prefix); /* the names and aliases with the prefix, without it */
Value *call_operator(const NDOperatorInfo *op, Value *positional, Value *keywords);
Value *call_operator_as_function(const NDOperatorInfo *op, Value *positional, Value *keywords);

/* types.c. What a kind of value offers. Any of the pointers may be NULL. */
typedef struct Type {
    const Builtin *constructor;
    const Builtin *methods;
    const Builtin *properties; /* builtins that are called as soon as they are named */
    const struct Type *base;   /* supplies the methods and properties that this type lacks */
} Type;

extern Type types[KIND_LIMIT];
Value *new_builtin(const Builtin *builtin, Value *self);
const Builtin *find_builtin(const Builtin *table, const char *name);
void add_builtins(Value *dict, const Builtin *table);

/* attributes.c */
Value *attribute_find(Value *value, Value *name); /* NULL if there is none */
Value *attribute_get(Value *value, Value *name);
Value *attribute_names(Value *value);
_Noreturn void raise_missing_member(ErrorKind kind, Value *module, const Value *name);

/* import.c */
void register_module(Value *name, Value *module);
Value *import_module(const char *name);
Value *import_member(Value *module, Value *name);

/* magic_commands.c. A command such as %time. A table of them ends with a zeroed one. */
typedef struct MagicCommand {
    const char *name;
    const char *argument; /* its usage, or "" if it takes none */
    void (*run)(const Node *argument, Frame *frame);
} MagicCommand;

void register_magic_commands(const MagicCommand *table);
Value *magic_command_names(void);
void run_magic_command(const Node *node, Frame *frame);

/* context_managers.c. The state that a `with` statement changes, and must restore. */
typedef struct ThreadState {
    bool is_context;
    NDContext ctx;
    NDMode mode;
} ThreadState;

ThreadState context_manager_enter(Value *manager);
void context_manager_exit(ThreadState previous);

/* evaluate.c, assign.c, execute.c and call.c call each other, as the language's constructs nest. */
Value *evaluate(const Node *node, Frame *frame);
void assign(const Node *target, Value *value, Frame *frame); /* NULL deletes */
void augmented_assign(const Node *node, Frame *frame);
Flow execute_block(const Node *statements, Frame *frame);
void echo(Value *value); /* shows the value as the prompt does, unless it is None */
Value *call_value(Value *callee, Value *positional, Value *keywords); /* `keywords` may be NULL */
Value *call_with(Value *callee, Value *argument);

#endif
