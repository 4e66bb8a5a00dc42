/* The tape, and Python functions on it. */
#include "binding.h"

static PyObject *mode_object(NDMode mode) {
    return PyTuple_Pack(2, mode.recording ? Py_True : Py_False, mode.training ? Py_True : Py_False);
}

static PyObject *get_mode(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return mode_object((NDMode){nd_is_recording(), nd_is_training()});
}

static PyObject *set_mode(PyObject *Py_UNUSED(module), PyObject *arguments) {
    int recording = 0;
    int training = 0;
    return PyArg_ParseTuple(arguments, "pp", &recording, &training)
               ? mode_object(nd_mode_begin(recording, training))
               : NULL;
}

static PyObject *attach_grad(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *array = NULL;
    PyObject *grad = NULL;
    int request = 0;
    if (!PyArg_ParseTuple(arguments, "O!i|O!", array_base, &array, &request, array_base, &grad)) {
        return NULL;
    }
    CALLING;
    return none_unless_failed(nd_attach_grad(handle_of(array), .grad_req = (NDGradReq)request,
                                             .grad = grad ? handle_of(grad) : ND_ABSENT, HERE));
}

static PyObject *grad_of(PyObject *Py_UNUSED(module), PyObject *array) {
    if (!PyArg_Parse(array, "O!", array_base, &array)) {
        return NULL;
    }
    NDArray *grad = nd_grad(handle_of(array));
    if (grad == NULL && nd_last_error()->status == ND_ERROR_AUTOGRAD) {
        nd_clear_error();
        Py_RETURN_NONE;
    }
    return array_object(grad, place_of(array));
}

static PyObject *grad_count(PyObject *Py_UNUSED(module), PyObject *array) {
    if (!PyArg_Parse(array, "O!", array_base, &array)) {
        return NULL;
    }
    int64_t count = nd_grad_count(handle_of(array));
    return count >= 0 ? PyLong_FromLongLong(count) : raise_error();
}

static PyObject *tape_is_released(PyObject *Py_UNUSED(module), PyObject *array) {
    return PyArg_Parse(array, "O!", array_base, &array)
               ? PyBool_FromLong(nd_tape_is_released(handle_of(array)))
               : NULL;
}

static PyObject *detach(PyObject *Py_UNUSED(module), PyObject *array) {
    CALLING;
    return PyArg_Parse(array, "O!", array_base, &array)
               ? array_object(nd_detach(handle_of(array), HERE), place_of(array))
               : NULL;
}

static PyObject *backward(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *given[2];
    int retains = 0;
    int trains = 0;
    NDList heads;
    NDList head_grads;
    LOANS;
    if (!PyArg_ParseTuple(arguments, "OOpp", &given[0], &given[1], &retains, &trains) ||
        !read_arrays(&loans, given[0], &heads) || !read_arrays(&loans, given[1], &head_grads)) {
        return NULL;
    }
    CALLING;
    return none_unless_failed(nd_autograd_backward(
        heads, .head_grads = head_grads, .retain_graph = retains, .train_mode = trains, HERE));
}

static PyObject *gradients(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *given[3];
    int retains = 0;
    int records = 0;
    int trains = 0;
    NDList heads;
    NDList variables;
    NDList head_grads;
    LOANS;
    if (!PyArg_ParseTuple(arguments, "OO!Oppp", &given[0], &PyList_Type, &given[1], &given[2],
                          &retains, &records, &trains) ||
        !read_arrays(&loans, given[0], &heads) || !read_arrays(&loans, given[1], &variables) ||
        !read_arrays(&loans, given[2], &head_grads)) {
        return NULL;
    }
    NDArray **grads = borrow_room(&loans, variables.count, sizeof(NDArray *));
    CALLING;
    if (grads == NULL ||
        nd_autograd_grad(heads, variables, grads, .head_grads = head_grads, .retain_graph = retains,
                         .create_graph = records, .train_mode = trains, HERE) != ND_OK) {
        return raise_error();
    }
    return list_object((NDList){variables.count, grads}, given[1]);
}

/* Python has run the forward half already, since only that tells how many results there are. */
typedef struct Function {
    NDList results;
    PyObject *backward;
} Function;

static void give_results(NDCustomCall *call) {
    const Function *function = call->user_data;
    memcpy(call->outputs, function->results.arrays, function->results.count * sizeof(NDArray *));
}

/* The library stops at an input's NULL, and the caller of backward finds the exception. */
static void run_backward(NDCustomCall *call) {
    const Function *function = call->user_data;
    LOANS;
    NDList grads = {0};
    IN_CALLBACK;
    NDList given = {(size_t)call->output_count, call->output_grads};
    OWNED PyObject *arguments = !PyErr_Occurred() ? list_object(given, NULL) : NULL;
    OWNED PyObject *results =
        arguments ? PyObject_CallFunctionObjArgs(function->backward, arguments, NULL) : NULL;
    bool has_run = results != NULL && read_arrays(&loans, results, &grads);
    for (int item = 0; item < call->input_count; item++) {
        NDArray *grad = has_run && (size_t)item < grads.count ? grads.arrays[item] : NULL;
        call->input_grads[item] = grad != NULL && grad != ND_ABSENT ? nd_identity(grad) : grad;
    }
}

static void release_function(void *argument) {
    Function *function = argument;
    if (Py_IsInitialized()) {
        PyGILState_STATE state = PyGILState_Ensure();
        Py_DECREF(function->backward);
        PyGILState_Release(state);
    }
    free(function);
}

static PyObject *record_function(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *name = NULL;
    PyObject *given[2];
    Function chosen;
    NDList inputs;
    LOANS;
    if (!PyArg_ParseTuple(arguments, "sOO!O", &name, &given[0], &PyList_Type, &given[1],
                          &chosen.backward) ||
        !read_arrays(&loans, given[0], &inputs) ||
        !read_arrays(&loans, given[1], &chosen.results)) {
        return NULL;
    }
    NDArray **outputs = borrow_room(&loans, chosen.results.count, sizeof(NDArray *));
    Function *function = outputs != NULL ? malloc(sizeof *function) : NULL;
    if (function == NULL) {
        return PyErr_NoMemory();
    }
    *function = (Function){chosen.results, Py_NewRef(chosen.backward)};
    CALLING;
    if (nd_autograd_function(give_results, run_backward, inputs, .user_data = function,
                             .release = release_function, .name = name, .outputs = outputs,
                             .output_count = (int)chosen.results.count, HERE) == NULL) {
        release_function(function);
        return raise_error();
    }
    return list_object((NDList){chosen.results.count, outputs}, given[1]);
}

PyMethodDef autograd_functions[] = {
    {"get_mode", get_mode, METH_NOARGS, NULL},
    {"set_mode", set_mode, METH_VARARGS, NULL},
    {"attach_grad", attach_grad, METH_VARARGS, NULL},
    {"grad_of", grad_of, METH_O, NULL},
    {"grad_count", grad_count, METH_O, NULL},
    {"tape_is_released", tape_is_released, METH_O, NULL},
    {"detach", detach, METH_O, NULL},
    {"backward", backward, METH_VARARGS, NULL},
    {"gradients", gradients, METH_VARARGS, NULL},
    {"record_function", record_function, METH_VARARGS, NULL},
    {0},
};
