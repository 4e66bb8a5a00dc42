/* Lists of arrays, to and from lists of handles. */
#include "dispatch/array_list.h"

#include "base/call.h"
#include "base/memory.h"
#include "ndarray/array_handle.h"
#include <ndarray/scope.h>
#include <string.h>

bool array_list_grow(ArrayList *list, size_t capacity) {
    capacity = capacity > 2 * list->capacity ? capacity : 2 * list->capacity;
    Array **items = allocate_zeroed(capacity, sizeof(Array *));
    if (items == NULL) {
        return false;
    }
    memcpy(items, list->items, list->count * sizeof(Array *));
    if (list->capacity > USUAL_ARRAYS) {
        free(list->items);
    }
    list->items = items;
    list->capacity = capacity;
    return true;
}

bool check_room_for_handles(NDArray *const *handles) {
    return handles != NULL || FAIL(ND_ERROR_ARGUMENT, "the place for the results is NULL");
}

NDStatus array_list_hand_over(const ArrayList *list, NDArray **handles, size_t count) {
    for (size_t item = 0; item < count && handles != NULL; item++) {
        bool exists = call_status() == ND_OK && item < list->count;
        handles[item] = exists ? array_into_handle(array_retain(list->items[item])) : NULL;
    }
    for (size_t item = 0; item < count && handles != NULL && call_status() != ND_OK; item++) {
        nd_free(handles[item]);
        handles[item] = NULL;
    }
    return call_status();
}

bool list_check(NDList list) {
    return call_check_list("arrays", list.arrays, list.count);
}

bool array_list_from_handles(ArrayList *list, NDList handles) {
    bool added = list_check(handles);
    for (size_t item = 0; item < handles.count && added; item++) {
        added = array_list_add(list, array_from_handle(handles.arrays[item]));
    }
    return added;
}
