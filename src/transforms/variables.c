/* They work on handles, as the functions that they serve do. */
#include "transforms/variables.h"

#include "autograd/tape.h"
#include "ndarray/array_handle.h"

bool is_float(NDArray *array) {
    NDDType dtype = nd_dtype(array);
    return dtype != ND_DTYPE_INVALID && dtype_is_float(dtype);
}

bool is_tracked(NDArray *array) {
    OWNED Array *self = array_from_handle(array);
    return self != NULL && tape_node_of(self) != NULL;
}

NDArray *variable_for(NDArray *input) {
    NDArray *copy = nd_identity(input);
    if (is_float(copy) && !is_tracked(copy)) {
        nd_attach_grad(copy);
    }
    return copy;
}
