/* The shell's side of the library. No scope is ever open, so each array's value owns its handle. */
#ifndef REPL_ARRAYS_H
#define REPL_ARRAYS_H

#include "interpreter/interpreter.h"

/* library.c. `HERE` goes into each call's options, so that the tape knows the user's line. */
const char *current_line(void);
#define HERE .where = current_line()

/* Raises the library's error, if one stands. */
void check_library(void);

/* Takes over a handle, or raises the error that made it NULL. */
Value *new_array(NDArray *array, Kind kind);
Value *new_handle(void *handle, Kind kind);

/* The same for a handle that is needed only until the pool is drained. */
NDArray *temporary(NDArray *array);

/* Frees the library's dict, and gives one of the shell's with its arrays. */
Value *take_dict(NDDict *dict, Kind kind);

/* conversions.c. Each `as_` raises a TypeError that names `what`. */
NDArray *as_array(Value *value, const char *what);
NDList as_arrays(Value *value, const char *what); /* of one, or of a list; None is ND_ABSENT */
Value *as_list_of_one_or_more(Value *value);
Value *numbered(Value *list); /* a dict with the keys "0", "1" and so on */
bool flag_or(Value *value, bool usual);
NDDType as_dtype(Value *value);
NDContext as_context(Value *value);
NDRandomKey as_key(Value *value);
Value *new_context(NDContext ctx);
bool is_float_dtype(NDDType dtype);

/* From nested lists, a number or an array, on cpu(0). Numbers give bool, int64 or float64. */
NDArray *host_array_of(Value *source);
NDArray *host_array_for(Value *source, NDDType dtype); /* which it will be cast to */
Value *cast_to_dtype(Value *value, NDDType dtype);
const double *numbers_of(NDArray *array);
Value *array_to_list(Value *array);
Value *array_scalar(Value *array);
Value *array_text(Value *array, NDPrintStyle style);

/* array_operations.c */
bool array_is_true(Value *array);
Value *array_unary(Operation operation, Value *array);
Value *array_binary(Operation operation, Value *left, Value *right, bool in_place);
void check_division(const Value *dividend, const Value *divisor); /* of integers and a float */
NDIndices as_indices(Value *key, NDContext ctx);
Value *array_item_get(Value *array, Value *key);
void array_item_set(Value *array, Value *key, Value *value);

/* operators.c */
Value *new_operator(const NDOperatorInfo *op);
Value *operator_names(const char *prefix); /* names and aliases in a submodule, without it */
Signature *operator_signature(const NDOperatorInfo *op);
Value *call_operator(const NDOperatorInfo *op, Value *positional, Value *keywords);
Value *call_operator_as_function(const NDOperatorInfo *op, Value *positional, Value *keywords);

/* numpy_arithmetic.c: NumPy's rules round an operator. `target` is NULL unless it is in place. */
void numpy_promote(Operation operation, Value *const *values, NDArray **operands, bool in_place);
Value *numpy_result(Operation operation, NDArray *const *operands, NDArray *result, Value *target);

/* numpy_methods.c: those in which NumPy's arrays differ from MXNet's. */
extern const Builtin numpy_methods[];
extern const Builtin numpy_properties[];

/* autograd.c: what a `with` changes, and must put back. */
typedef struct ThreadState {
    bool is_context;
    NDContext ctx;
    NDMode mode;
} ThreadState;

ThreadState guard_enter(Value *guard);
void guard_leave(ThreadState previous);

extern const Builtin array_methods[];
extern const Builtin array_properties[];
extern const Builtin context_properties[];
extern const Builtin context_functions[];
extern const Builtin nd_functions[];
extern const Builtin file_functions[];
extern const Builtin random_functions[];
extern const Builtin numpy_functions[];
extern const Builtin autograd_functions[];

#endif
