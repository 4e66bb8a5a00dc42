/* A growing list of arrays, each of which it holds a reference to. These need the library lock. */
#ifndef DISPATCH_ARRAY_LIST_H
#define DISPATCH_ARRAY_LIST_H

#include "ndarray/array.h"
#include <stdlib.h>

enum {
    USUAL_ARRAYS = 8 /* a longer list needs the heap */
};

/* It starts zeroed, and must not be copied. */
typedef struct ArrayList {
    Array **items;
    size_t count;
    size_t capacity;
    Array *usual[USUAL_ARRAYS];
} ArrayList;

bool array_list_grow(ArrayList *list, size_t capacity);

static inline bool array_list_reserve(ArrayList *list, size_t capacity) {
    if (list->capacity == 0) {
        list->items = list->usual;
        list->capacity = USUAL_ARRAYS;
    }
    return capacity <= list->capacity || array_list_grow(list, capacity);
}

/* Takes over the reference. NULL, from a failure, gives false. */
static inline bool array_list_add(ArrayList *list, Array *array) {
    if (array == NULL || !array_list_reserve(list, list->count + 1)) {
        array_release(array);
        return false;
    }
    list->items[list->count++] = array;
    return true;
}

/* Gives an empty list so many items, all NULL, for the caller to replace. */
static inline bool array_list_resize(ArrayList *list, size_t count) {
    if (!array_list_reserve(list, count)) {
        return false;
    }
    list->count = count;
    return true;
}

/* The list cannot be used again. */
static inline void array_list_end(const ArrayList *list) {
    for (size_t item = list->count; item-- > 0;) {
        array_release(list->items[item]);
    }
    if (list->capacity > USUAL_ARRAYS) {
        free(list->items);
    }
}

/* Marks a local list that ends at the closing brace. */
#define OWNED_LIST __attribute__((cleanup(array_list_end)))

/* Fails if the user gave no place for the handles. */
bool check_room_for_handles(NDArray *const *handles);

/* Fills `count` places with handles to the list's arrays: all together, or with NULL if the call
 * has failed. Returns the call's status. */
NDStatus array_list_hand_over(const ArrayList *list, NDArray **handles, size_t count);

/* Fails on a user's list that cannot be walked. */
bool list_check(NDList list);

/* Adds the arrays of a user's list, as array_from_handle gives them. */
bool array_list_from_handles(ArrayList *list, NDList handles);

#endif
