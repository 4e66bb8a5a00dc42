/* The module, and the state of the process and of a thread. */
#include "binding.h"

static PyObject *start(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *type = NULL;
    PyObject *folder = NULL;
    if (!PyArg_ParseTuple(arguments, "O!U", &PyType_Type, &type, &folder)) {
        return NULL;
    }
    array_class = (PyTypeObject *)Py_NewRef(type);
    calls_start(folder);
    return none_unless_failed(ND_OK);
}

static PyObject *get_place(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return place_object(nd_default_context(), default_place);
}

static PyObject *set_place(PyObject *Py_UNUSED(module), PyObject *number) {
    if (!PyArg_Parse(number, "i", &default_place)) {
        return NULL;
    }
    nd_context_begin(context_at(default_place));
    Py_RETURN_NONE;
}

static PyObject *count_gpus(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return PyLong_FromLong(nd_num_gpus());
}

static PyObject *describe_place(PyObject *Py_UNUSED(module), PyObject *number) {
    int place = 0;
    CALLING;
    const char *text =
        PyArg_Parse(number, "i", &place) ? nd_describe_context(context_at(place), HERE) : NULL;
    return text != NULL ? PyUnicode_DecodeFSDefault(text) : raise_error();
}

static PyObject *empty_cache(PyObject *Py_UNUSED(module), PyObject *number) {
    int place = 0;
    CALLING;
    return PyArg_Parse(number, "i", &place)
               ? none_unless_failed(nd_empty_cache(context_at(place), HERE))
               : NULL;
}

static PyObject *seed(PyObject *Py_UNUSED(module), PyObject *number) {
    unsigned long long bits = PyLong_AsUnsignedLongLongMask(number);
    if (!PyErr_Occurred()) {
        nd_random_seed(bits);
    }
    return none_unless_failed(ND_OK);
}

static PyMethodDef own_functions[] = {
    {"start", start, METH_VARARGS, NULL},
    {"get_place", get_place, METH_NOARGS, NULL},
    {"set_place", set_place, METH_O, NULL},
    {"count_gpus", count_gpus, METH_NOARGS, NULL},
    {"describe_place", describe_place, METH_O, NULL},
    {"empty_cache", empty_cache, METH_O, NULL},
    {"seed", seed, METH_O, NULL},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "libndarray._core", .m_size = -1,
                                 .m_methods = own_functions};

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void) {
    PyMethodDef *tables[] = {autograd_functions,
                             file_functions,
                             graph_functions,
                             memory_functions,
                             registry_functions,
                             waiting_functions,
                             NULL};
    OWNED PyObject *module = PyModule_Create(&definition);
    OWNED PyObject *operator_type = module != NULL ? PyType_FromSpec(&operator_spec) : NULL;
    array_base = operator_type != NULL ? (PyTypeObject *)PyType_FromSpec(&array_spec) : NULL;
    bool is_ready = array_base != NULL && PyModule_AddType(module, array_base) == 0 &&
                    PyModule_AddType(module, (PyTypeObject *)operator_type) == 0 &&
                    PyModule_AddStringConstant(module, "version", nd_version()) == 0;
    for (PyMethodDef **table = tables; *table != NULL && is_ready; table++) {
        is_ready = PyModule_AddFunctions(module, *table) == 0;
    }
    return is_ready ? Py_NewRef(module) : NULL;
}
