/* What a user's function returns: one array, or a tuple of them. These need the library lock. */
#ifndef TRANSFORMS_TUPLE_H
#define TRANSFORMS_TUPLE_H

#include "dispatch/array_list.h"

/* It starts zeroed. */
typedef struct Results {
    ArrayList arrays;
    bool is_tuple;
} Results;

static inline void results_end(const Results *results) {
    array_list_end(&results->arrays);
}

#define OWNED_RESULTS __attribute__((cleanup(results_end)))

/* Replaces each array by a view that has no history. */
bool results_detach(Results *results);

bool results_from_handle(Results *results, NDArray *handle);
NDArray *results_into_handle(const Results *results);

#endif
