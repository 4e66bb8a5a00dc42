/* Calling a user's C function from inside a public call. */
#ifndef TRANSFORMS_CALLBACK_H
#define TRANSFORMS_CALLBACK_H

#include "dispatch/operator.h"
#include "transforms/tuple.h"

/* The result belongs to the caller's scope. NULL comes with a fault, which is quiet if the user was
 * already told of the cause. */
NDArray *callback_run(NDFunction function, NDArray *const *inputs, void *user_data);

/* The same for a function that may return a tuple. */
bool callback_run_all(NDFunction function, NDArray *const *inputs, void *user_data,
                      Results *results);

/* What a callback gets later. Free `copy`. */
typedef struct UserData {
    void *pointer;
    void *copy;
} UserData;

/* Copies the bytes, unless `size` is 0. */
bool user_data_keep(UserData *kept, void *given, size_t size);

/* The handles of a user's list, in memory that the caller must free. */
NDArray **list_copy(NDList list);

#endif
