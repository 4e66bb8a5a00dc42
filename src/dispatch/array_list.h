/* A growing list of arrays, for calls with several results. These need the library lock. */
#ifndef DISPATCH_ARRAY_LIST_H
#define DISPATCH_ARRAY_LIST_H

#include "ndarray/array.h"

/* Starts zeroed. */
typedef struct Results {
    Array **items;
    size_t count;
    size_t capacity;
} Results;

/* Takes over the reference. NULL, from a failure, gives false. */
bool results_add(Results *results, Array *array);
void results_clear(Results *results);

/* Fails if the user gave no place for the handles. */
bool results_check_room(NDArray *const *handles);

/* Clears the list. Fills `count` places with its handles, or with NULL if the call has failed. */
NDStatus results_hand_over(Results *results, NDArray **handles, size_t count);

/* Fails on a user's list that cannot be walked. */
bool list_check(NDList list);

#endif
