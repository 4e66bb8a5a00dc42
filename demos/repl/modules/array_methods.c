/* The attributes and methods of arrays that are not operators. */
#include "modules/modules.h"

static Value *array_shape(Value **arguments) {
    NDShape shape = nd_shape(arguments[0]->array);
    Value *tuple = new_value(KIND_TUPLE);
    for (int axis = 0; axis < shape.ndim; axis++) {
        append(tuple, new_int(shape.dims[axis]));
    }
    return tuple;
}

static Value *array_size(Value **arguments) {
    return new_int(nd_size(arguments[0]->array));
}

static Value *array_ndim(Value **arguments) {
    return new_int(nd_shape(arguments[0]->array).ndim);
}

/* An NDArray's dtype is NumPy's scalar type. A NumPy array's is a descriptor, which prints as its
 * name. */
static Value *array_dtype(Value **arguments) {
    Value *dtype = new_tagged(KIND_DTYPE, nd_dtype(arguments[0]->array));
    dtype->dtype = arguments[0]->kind == KIND_NUMPY ? (NDDType)dtype->integer : ND_DTYPE_DEFAULT;
    return dtype;
}

static Value *array_context(Value **arguments) {
    return new_context(nd_context(arguments[0]->array));
}

static Value *array_stype(Value **arguments) {
    (void)arguments;
    return new_text("default");
}

static Value *array_transposed(Value **arguments) {
    Value *self = arguments[0];
    return nd_shape(self->array).ndim < 2 ? self
                                          : new_array(nd_transpose(self->array, HERE), self->kind);
}

static Value *array_grad(Value **arguments) {
    NDArray *gradient = nd_grad(arguments[0]->array);
    nd_clear_error();
    return gradient != NULL ? new_array(gradient, KIND_ARRAY) : NONE;
}

const Builtin array_properties[] = {
    {"shape", "self", array_shape, ""},     {"size", "self", array_size, ""},
    {"ndim", "self", array_ndim, ""},       {"dtype", "self", array_dtype, ""},
    {"context", "self", array_context, ""}, {"ctx", "self", array_context, ""},
    {"stype", "self", array_stype, ""},     {"T", "self", array_transposed, ""},
    {"grad", "self", array_grad, ""},       {0},
};

static Value *array_wait_to_read(Value **arguments) {
    nd_wait(arguments[0]->array, HERE);
    check_library();
    return NONE;
}

static Value *array_detach(Value **arguments) {
    return new_array(nd_detach(arguments[0]->array, HERE), arguments[0]->kind);
}

static Value *array_asnumpy(Value **arguments) {
    NDArray *values = array_detach(arguments)->array;
    Value *copy = new_array(nd_copyto(values, nd_cpu(0), HERE), KIND_NUMPY);
    array_wait_to_read(&copy);
    return copy;
}

static Value *array_asscalar(Value **arguments) {
    return array_scalar(arguments[0]);
}

static Value *plain_number(Value **arguments) {
    Value *number = is_array(arguments[0]) ? array_scalar(arguments[0]) : arguments[0];
    if (number->kind == KIND_FLOAT) {
        return new_float(number->number);
    }
    return number->kind == KIND_INT ? new_int(number->integer) : number;
}

static Value *array_tolist(Value **arguments) {
    return array_to_list(arguments[0]);
}

static Value *array_astype(Value **arguments) {
    Value *self = arguments[0];
    NDDType dtype = as_dtype(arguments[1]);
    bool may_stay = arguments[2] != NULL && !is_true(arguments[2]);
    return may_stay && nd_dtype(self->array) == dtype
               ? self
               : new_array(nd_cast(self->array, dtype, HERE), self->kind);
}

static Value *array_copyto(Value **arguments) {
    NDArray *self = arguments[0]->array;
    Value *other = arguments[1];
    if (!is_array(other)) {
        return new_array(nd_copyto(self, as_context(other), HERE), KIND_ARRAY);
    }
    if (!nd_shape_equal(nd_shape(self), nd_shape(other->array))) {
        raise_error(ERROR_MXNET, "copyto: the shapes %s and %s differ",
                    repr_of(array_shape(arguments))->bytes, repr_of(array_shape(&other))->bytes);
    }
    nd_assign(other->array, self, HERE);
    check_library();
    return other;
}

static Value *array_as_in_context(Value **arguments) {
    bool is_there = nd_context_equal(nd_context(arguments[0]->array), as_context(arguments[1]));
    return is_there ? arguments[0] : array_copyto(arguments);
}

void attach_gradient(NDArray *array, Value *grad_req, NDArray *gradient) {
    static const char *const requests[] = {
        [ND_GRAD_WRITE] = "write", [ND_GRAD_ADD] = "add", [ND_GRAD_NULL] = "null"};
    const char *wanted = grad_req != NULL ? as_text(grad_req, "grad_req") : "write";
    for (size_t request = 0; request < COUNT_OF(requests); request++) {
        if (strcmp(wanted, requests[request]) == 0) {
            nd_attach_grad(array, .grad_req = (NDGradReq)request, .grad = gradient, HERE);
            check_library();
            return;
        }
    }
    raise_error(ERROR_VALUE, "grad_req must be 'write', 'add' or 'null'");
}

static Value *array_attach_grad(Value **arguments) {
    attach_gradient(arguments[0]->array, arguments[1], ND_ABSENT);
    return NONE;
}

/* With inplace=True, the method gives a view in the shape that the operator's copy has. */
static Value *reshaping_method(const char *name, Value *self, Value *axis, Value *inplace) {
    Value *positional = append(new_value(KIND_TUPLE), self);
    Value *copy = call_operator(nd_operator_find(name),
                                axis != NULL ? append(positional, axis) : positional, NULL);
    bool gives_view = flag_or(inplace, false) && nd_size(copy->array) > 0;
    return gives_view ? new_array(nd_reshape(self->array, nd_shape(copy->array), HERE), self->kind)
                      : copy;
}

static Value *array_flatten(Value **arguments) {
    return reshaping_method("flatten", arguments[0], NULL, arguments[1]);
}

static Value *array_expand_dims(Value **arguments) {
    return reshaping_method("expand_dims", arguments[0], arguments[1], arguments[2]);
}

static Value *array_squeeze(Value **arguments) {
    return reshaping_method("squeeze", arguments[0], arguments[1], arguments[2]);
}

static Value *array_backward(Value **arguments) {
    NDArray *seed = is_given(arguments[1]) ? as_array(arguments[1], "out_grad") : ND_ABSENT;
    bool retains = arguments[2] != NULL && is_true(arguments[2]);
    bool trains = arguments[3] == NULL || is_true(arguments[3]);
    nd_backward(arguments[0]->array, .out_grad = seed, .retain_graph = retains,
                .train_mode = trains, HERE);
    check_library();
    return NONE;
}

static Value *array_freeze(Value **arguments) {
    nd_freeze(arguments[0]->array, HERE);
    check_library();
    return NONE;
}

const Builtin array_methods[] = {
    {"asnumpy", "self", array_asnumpy, "Waits, and gives a copy on the host."},
    {"asscalar", "self", array_asscalar, "Waits, and gives the only element."},
    {"item", "self", plain_number, "The only element, as a plain number."},
    {"tolist", "self", array_tolist, "The elements, in nested lists."},
    {"astype", "self, dtype, copy=True", array_astype, "A copy in another dtype."},
    {"copyto", "self, other", array_copyto, "Copies into another array, or to a context."},
    {"as_in_context", "self, context", array_as_in_context, "Itself if it is there, or a copy."},
    {"as_in_ctx", "self, context", array_as_in_context, "Itself if it is there, or a copy."},
    {"wait_to_read", "self", array_wait_to_read, "Waits until the values exist."},
    {"attach_grad", "self, grad_req='write'", array_attach_grad, "Makes it a leaf, with a .grad."},
    {"backward", "self, out_grad=None, retain_graph=False, train_mode=True", array_backward,
     "Gives each leaf that it depends on its gradient."},
    {"flatten", "self, inplace=False", array_flatten,
     "Two axes: the first, and all the rest. With inplace, it is a view."},
    {"expand_dims", "self, axis, inplace=False", array_expand_dims,
     "Inserts an axis of extent 1. With inplace, it is a view."},
    {"squeeze", "self, axis=None, inplace=False", array_squeeze,
     "Removes axes of extent 1. With inplace, it is a view."},
    {"detach", "self", array_detach, "The same memory, with no history."},
    {"freeze", "self", array_freeze, "Makes every later write to this memory an error."},
    {0},
};

const Builtin number_methods[] = {
    {"item", "self", plain_number, "As a plain number."},
    {0},
};
