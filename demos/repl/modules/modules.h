/* The module train: optimizers, loaders, and the functions of a model's dict. */
#ifndef REPL_TRAIN_H
#define REPL_TRAIN_H

#include "values/arrays.h"

/* A dict of arrays, or a list whose items are called "0", "1" and so on, as the library's dict. It
 * lasts until the pool is drained. */
NDDict *as_library_dict(Value *arrays);

/* loader.c. A loop starts a new epoch, unless a checkpoint has just put the loader inside one. */
int64_t loader_begin_loop(Value *loader); /* gives the loop's number */
void loader_mark_as_resumed(Value *loader);
Value *loader_next_batch(Value *loader, int64_t loop); /* NULL at the epoch's end */

extern const Builtin optimizer_functions[];
extern const Builtin optimizer_methods[];
extern const Builtin optimizer_properties[];
extern const Builtin loader_functions[];
extern const Builtin loader_methods[];
extern const Builtin loader_properties[];
extern const Builtin model_functions[];

#endif
