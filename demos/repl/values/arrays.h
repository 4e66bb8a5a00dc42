/* The library's arrays and other handles as values. Each value owns its handle. */
#ifndef REPL_ARRAYS_H
#define REPL_ARRAYS_H

#include "values/value.h"

/* handles.c. `HERE` goes into the options of each call, so that the tape knows the user's line. */
const char *current_line(void);
#define HERE .where = current_line()

/* Raises the library's last error, if there is one. */
void check_library(void);

/* While a transform runs a function of the shell's, and so has a scope open. */
extern bool is_inside_library;

/* These take over a handle, or raise the error that made it NULL. */
Value *new_array(NDArray *array, Kind kind);
Value *new_handle(void *handle, Kind kind);
NDArray *temporary(NDArray *array); /* freed when the pool is drained */
Value *new_context(NDContext ctx);

/* Frees the library's dict, and returns a dict value with its arrays. */
Value *take_dict(NDDict *dict, Kind kind);

/* array_conversions.c. Makes an array on cpu(0) from nested lists, a number or an array. Numbers
 * become bool, int64 or float64. */
NDArray *host_array_of(Value *source);
NDArray *host_array_for(Value *source, NDDType dtype); /* for a later cast to that dtype */
Value *cast_to_dtype(Value *value, NDDType dtype);
const double *numbers_of(NDArray *array);
Value *array_to_list(Value *array);
Value *array_scalar(Value *array);
Value *array_text(Value *array, NDPrintStyle style);

/* array_indexing.c */
NDIndices as_indices(Value *key, NDContext ctx);
Value *array_item_get(Value *array, Value *key);
void array_item_set(Value *array, Value *key, Value *value);

/* numpy_arithmetic.c. NumPy's rules before and after an operator. `target` is NULL unless the
 * operator works in place. */
void numpy_promote(Operation operation, Value *const *values, NDArray **operands, bool in_place);
Value *numpy_result(Operation operation, NDArray *const *operands, NDArray *result, Value *target);

/* array_arithmetic.c */
Value *array_unary(Operation operation, Value *array);
Value *array_binary(Operation operation, Value *left, Value *right, bool in_place);
void check_division(const Value *dividend,
                    const Value *divisor); /* refuses an integer array with a float */

/* loader.c. A loop starts a new epoch, unless a checkpoint has just resumed the loader inside one.
 */
Value *new_loader(NDLoader *handle, Value *array_count); /* the count is None for a single array */
int64_t loader_begin_loop(Value *loader);                /* returns the loop's number */
void loader_mark_as_resumed(Value *loader);
Value *loader_next_batch(Value *loader, int64_t loop); /* NULL at the end of the epoch */

#endif
