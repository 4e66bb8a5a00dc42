/* The builtins, methods and modules that a program can use. Each file exports tables of builtins.
 */
#ifndef REPL_MODULES_H
#define REPL_MODULES_H

#include "interpreter/interpreter.h"

/* modules.c. Call it once, after errors_initialize. */
void interpreter_initialize(void);

/* types.c */
void define_types(void);

/* magic_commands.c */
extern const MagicCommand magic_commands[];
void print_devices(void);

/* sort.c */
void sort_list(Value *list, Value *key_function, bool reverse);

/* str_format.c */
Value *format_with_braces(Value *template, Value *positional, Value *keywords);

/* trees.c. Taking a tree's arrays appends them to a list, and leaves its *form*, which has gaps. */
Value *tree_map(Value *tree, Value *(*change)(Value *leaf, void *state), void *state);
Value *tree_take_arrays(Value *tree, Value *arrays);
Value *tree_put_arrays(Value *form, Value *arrays);

/* files.c: none for None. */
NDNames as_names(Value *value);

/* time.c */
double monotonic_seconds(void);

extern const Builtin array_methods[];
extern const Builtin array_properties[];
extern const Builtin autograd_functions[];
extern const Builtin constructors[];
extern const Builtin context_functions[];
extern const Builtin context_properties[];
extern const Builtin dict_methods[];
extern const Builtin drawing_builtins[];
extern const Builtin file_functions[];
extern const Builtin general_builtins[];
extern const Builtin graph_functions[];
extern const Builtin help_builtins[];
extern const Builtin iteration_builtins[];
extern const Builtin list_methods[];
extern const Builtin loader_functions[];
extern const Builtin loader_methods[];
extern const Builtin loader_properties[];
extern const Builtin math_functions[];
extern const Builtin model_functions[];
extern const Builtin nd_functions[];
extern const Builtin number_methods[];
extern const Builtin numpy_functions[];
extern const Builtin numpy_methods[];
extern const Builtin numpy_properties[];
extern const Builtin optimizer_functions[];
extern const Builtin optimizer_methods[];
extern const Builtin optimizer_properties[];
extern const Builtin random_functions[];
extern const Builtin string_methods[];
extern const Builtin time_functions[];
extern const Builtin transform_functions[];
extern const Builtin tuple_methods[];

/* array_methods.c: `grad_req` may be NULL, and `gradient` ND_ABSENT. */
void attach_gradient(NDArray *array, Value *grad_req, NDArray *gradient);

#endif
