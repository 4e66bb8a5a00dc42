/* A tuple is a third kind of NDArray handle. */
#include "transforms/tuple.h"

#include "base/memory.h"
#include "ndarray/array_handle.h"
#include "ndarray/capture.h"
#include "ndarray/handle.h"
#include <inttypes.h>
#include <ndarray/transforms.h>

typedef struct Tuple {
    size_t count;
    Array *arrays[];
} Tuple;

static void release_tuple(void *object) {
    Tuple *tuple = object;
    for (size_t item = 0; item < tuple->count; item++) {
        array_release(tuple->arrays[item]);
    }
    free(tuple);
}

static const HandleType tuple_type = {"a tuple (nd_tuple_get gives its arrays)", release_tuple};

static Array *member(NDArray *handle, const Tuple *tuple, size_t position) {
    if (handle_is_from_outside(handle)) {
        capture_reach(tuple->arrays[position]->storage);
    }
    return array_retain(tuple->arrays[position]);
}

bool results_from_handle(Results *results, NDArray *handle) {
    const Tuple *tuple = handle_object_if(handle, &tuple_type);
    results->is_tuple = tuple != NULL;
    bool is_read = tuple != NULL || array_list_add(&results->arrays, array_from_handle(handle));
    for (size_t item = 0; tuple != NULL && item < tuple->count && is_read; item++) {
        is_read = array_list_add(&results->arrays, member(handle, tuple, item));
    }
    return is_read;
}

bool results_detach(Results *results) {
    bool is_detached = true;
    for (size_t item = 0; item < results->arrays.count && is_detached; item++) {
        OWNED Array *tracked = results->arrays.items[item];
        results->arrays.items[item] = array_view(tracked, &tracked->layout);
        is_detached = results->arrays.items[item] != NULL;
    }
    return is_detached;
}

NDArray *results_into_handle(const Results *results) {
    const ArrayList *arrays = &results->arrays;
    if (!results->is_tuple) {
        return array_into_handle(array_retain(arrays->items[0]));
    }
    Tuple *tuple = allocate(sizeof *tuple + arrays->count * sizeof(Array *));
    if (tuple == NULL) {
        return NULL;
    }
    for (tuple->count = 0; tuple->count < arrays->count; tuple->count++) {
        tuple->arrays[tuple->count] = array_retain(arrays->items[tuple->count]);
    }
    return handle_create(&tuple_type, tuple);
}

NDArray *(nd_tuple)(NDList arrays, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED_RESULTS Results results = {.is_tuple = true};
    bool is_listed = array_list_from_handles(&results.arrays, arrays) &&
                     (arrays.count > 0 || FAIL(ND_ERROR_ARGUMENT, "needs at least one array"));
    return is_listed ? results_into_handle(&results) : NULL;
}

int64_t(nd_tuple_size)(NDArray *tuple, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    const Tuple *self = handle_object_if(tuple, &tuple_type);
    OWNED Array *array = self == NULL ? any_array_from_handle(tuple) : NULL;
    if (self == NULL) {
        return array != NULL ? 0 : -1;
    }
    return (int64_t)self->count;
}

NDArray *(nd_tuple_get)(NDArray *tuple, int64_t position, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    const Tuple *self = handle_object(tuple, &tuple_type);
    if (self != NULL && (uint64_t)position >= self->count) {
        return REFUSE(ND_ERROR_INDEX, "position %" PRId64 " is out of range for %zu arrays",
                      position, self->count);
    }
    return self != NULL ? array_into_handle(member(tuple, self, (size_t)position)) : NULL;
}
