/* Replayed functions, and models in and out. */
#include "binding.h"

/* A graph holds no Python object, since a block holds its graph, and the garbage collector could
 * not see that cycle. Each call says what to run. */
typedef struct Callee {
    PyObject *function;
    PyObject *inputs;
} Callee;

static _Thread_local Callee callee;

static NDArray *run_callee(NDArray *const *inputs, void *Py_UNUSED(user_data)) {
    if (PyErr_Occurred()) {
        return NULL;
    }
    LOANS;
    IN_CALLBACK;
    NDList list = {(size_t)PyList_Size(callee.inputs), inputs};
    OWNED PyObject *arguments = list_object(list, callee.inputs);
    OWNED PyObject *results =
        arguments != NULL ? PyObject_CallFunctionObjArgs(callee.function, arguments, NULL) : NULL;
    return results != NULL && read_arrays(&loans, results, &list) ? nd_tuple(list) : NULL;
}

static PyObject *is_in_graph(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return PyBool_FromLong(callee.function != NULL);
}

static PyObject *jit(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return capsule_object(nd_jit(run_callee));
}

static PyObject *results_in(NDArray *result, int place) {
    OWNED PyObject *owner = array_object(result, place);
    int64_t count = owner != NULL ? nd_tuple_size(result) : 0;
    if (count == 0) {
        return owner != NULL ? Py_BuildValue("[O]", owner) : NULL;
    }
    OWNED PyObject *results = PyList_New(0);
    for (int64_t item = 0; item < count && results != NULL; item++) {
        if (!append_new(results, array_object(nd_tuple_get(result, item), place))) {
            return NULL;
        }
    }
    return Py_XNewRef(results);
}

static PyObject *call_graph(PyObject *Py_UNUSED(module), PyObject *arguments) {
    NDGraph *graph = NULL;
    Callee chosen = {0};
    NDList inputs;
    LOANS;
    if (!PyArg_ParseTuple(arguments, "O&O!|O", read_handle, &graph, &PyList_Type, &chosen.inputs,
                          &chosen.function) ||
        !read_arrays(&loans, chosen.inputs, &inputs)) {
        return NULL;
    }
    CALLING;
    Callee enclosing = callee;
    callee = chosen;
    NDArray *result = nd_call(graph, inputs, HERE);
    callee = enclosing;
    return results_in(result, place_in(chosen.inputs, 0));
}

static PyObject *export_onnx(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *path = NULL;
    Callee chosen;
    PyObject *named = NULL;
    int axis = 0;
    NDList examples;
    LOANS;
    NDDict *weights = NULL;
    if (!PyArg_ParseTuple(arguments, "yOO!O!i", &path, &chosen.function, &PyList_Type,
                          &chosen.inputs, &PyDict_Type, &named, &axis) ||
        !read_arrays(&loans, chosen.inputs, &examples) ||
        (weights = read_dict(&loans, named)) == NULL) {
        return NULL;
    }
    CALLING;
    Callee enclosing = callee;
    callee = chosen;
    NDStatus status =
        nd_export(path, run_callee, examples, .parameters = weights, .batch_axis = axis, HERE);
    callee = enclosing;
    /* The function may fail at another batch size, which only fixes that size. */
    if (status == ND_OK && PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_Exception)) {
        PyErr_Clear();
    }
    return none_unless_failed(status);
}

static PyObject *import_graph(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *path = NULL;
    const char *params = NULL;
    int place = 0;
    if (!PyArg_ParseTuple(arguments, "yi|y", &path, &place, &params)) {
        return NULL;
    }
    CALLING;
    return capsule_object(nd_import(path, .params = params, .ctx = context_at(place), HERE));
}

static PyObject *graph_inputs(PyObject *Py_UNUSED(module), PyObject *capsule) {
    NDGraph *graph = NULL;
    OWNED PyObject *names = read_handle(capsule, &graph) ? PyList_New(0) : NULL;
    const NDPortInfo *port = NULL;
    for (int item = 0; names != NULL && (port = nd_graph_input(graph, item)) != NULL; item++) {
        if (!append_new(names, PyUnicode_FromString(port->name))) {
            return NULL;
        }
    }
    return Py_XNewRef(names);
}

/* It first puts the given arrays in the place of the graph's own. */
static PyObject *graph_parameters(PyObject *Py_UNUSED(module), PyObject *arguments) {
    NDGraph *graph = NULL;
    PyObject *replacements = NULL;
    int place = 0;
    if (!PyArg_ParseTuple(arguments, "O&O!i", read_handle, &graph, &PyDict_Type, &replacements,
                          &place)) {
        return NULL;
    }
    NDDict *weights = nd_graph_parameters(graph);
    if (weights != NULL && !fill_dict(weights, replacements)) {
        nd_free(weights);
        return NULL;
    }
    return dict_object(weights, place);
}

PyMethodDef graph_functions[] = {
    {"is_in_graph", is_in_graph, METH_NOARGS, NULL},
    {"jit", jit, METH_NOARGS, NULL},
    {"call_graph", call_graph, METH_VARARGS, NULL},
    {"export_onnx", export_onnx, METH_VARARGS, NULL},
    {"import_graph", import_graph, METH_VARARGS, NULL},
    {"graph_inputs", graph_inputs, METH_O, NULL},
    {"graph_parameters", graph_parameters, METH_VARARGS, NULL},
    {0},
};
