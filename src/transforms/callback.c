/* Callbacks run without the library lock, as if the user had called them. */
#include "transforms/callback.h"

#include <string.h>

bool callback_run_all(NDFunction function, NDArray *const *inputs, void *user_data,
                      Results *results) {
    if (function == NULL) {
        return FAIL(ND_ERROR_ARGUMENT, "the function is NULL");
    }
    ND_SCOPE;
    Suspension suspension = call_suspend();
    NDArray *result = function(inputs, user_data);
    call_resume(suspension);
    return result != NULL ? results_from_handle(results, result)
                          : fault_from_failed_call(ND_ERROR_ARGUMENT, "the function returned NULL");
}

NDArray *callback_run(NDFunction function, NDArray *const *inputs, void *user_data) {
    OWNED_RESULTS Results results = {0};
    bool is_one = callback_run_all(function, inputs, user_data, &results) &&
                  (!results.is_tuple ||
                   FAIL(ND_ERROR_ARGUMENT, "the function must return one array, not a tuple"));
    return is_one ? results_into_handle(&results) : NULL;
}

bool user_data_keep(UserData *kept, void *given, size_t size) {
    *kept = (UserData){given, NULL};
    if (size == 0) {
        return true;
    }
    kept->copy = given != NULL ? allocate(size)
                               : REFUSE(ND_ERROR_ARGUMENT, "user_data is NULL, but has a size");
    kept->pointer = kept->copy != NULL ? memcpy(kept->copy, given, size) : NULL;
    return kept->copy != NULL;
}

NDArray **list_copy(NDList list) {
    NDArray **handles =
        list_check(list) ? allocate_zeroed(list.count + 1, sizeof(NDArray *)) : NULL;
    for (size_t item = 0; item < list.count && handles != NULL; item++) {
        handles[item] = list.arrays[item];
    }
    return handles;
}
