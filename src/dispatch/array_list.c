/* A call's results become handles all together, or not at all. */
#include "dispatch/array_list.h"

#include "base/call.h"
#include "base/memory.h"
#include "ndarray/array_handle.h"
#include <ndarray/scope.h>

bool results_add(Results *results, Array *array) {
    if (array == NULL ||
        !reserve_items(&results->items, &results->capacity, results->count + 1, sizeof(Array *))) {
        array_release(array);
        return false;
    }
    results->items[results->count++] = array;
    return true;
}

void results_clear(Results *results) {
    for (size_t item = 0; item < results->count; item++) {
        array_release(results->items[item]);
    }
    free(results->items);
    *results = (Results){0};
}

bool results_check_room(NDArray *const *handles) {
    return handles != NULL || FAIL(ND_ERROR_ARGUMENT, "the place for the results is NULL");
}

NDStatus results_hand_over(Results *results, NDArray **handles, size_t count) {
    for (size_t item = 0; item < count && handles != NULL; item++) {
        bool exists = call_status() == ND_OK && item < results->count;
        handles[item] = exists ? array_into_handle(array_retain(results->items[item])) : NULL;
    }
    for (size_t item = 0; item < count && handles != NULL && call_status() != ND_OK; item++) {
        nd_free(handles[item]);
        handles[item] = NULL;
    }
    results_clear(results);
    return call_status();
}

bool list_check(NDList list) {
    return call_check_list("arrays", list.arrays, list.count);
}
