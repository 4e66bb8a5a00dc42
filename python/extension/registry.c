/* What the registry says of its operators, for namespaces, help texts and type stubs. */
#include "binding.h"

enum {
    LONGEST_EXAMPLE = 1024
};

static PyObject *list_operators(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    OWNED PyObject *list = PyList_New(0);
    const NDOperatorInfo *info = NULL;
    for (int item = 0; list != NULL && (info = nd_operator_at(item)) != NULL; item++) {
        if (!append_new(list, Py_BuildValue("sss", info->name, info->aliases, info->inputs))) {
            return NULL;
        }
    }
    return Py_XNewRef(list);
}

static PyObject *describe_operator(PyObject *Py_UNUSED(module), PyObject *name) {
    const char *text = PyUnicode_AsUTF8AndSize(name, NULL);
    const NDOperatorInfo *info = text != NULL ? nd_operator_find(text) : NULL;
    if (info == NULL) {
        return PyErr_Format(PyExc_AttributeError, "there is no operator %R", name);
    }
    OWNED PyObject *keywords = PyList_New(0);
    const NDParameterInfo *each = NULL;
    for (int item = 0; keywords && (each = nd_operator_parameter(info, item)) != NULL; item++) {
        if (!append_new(keywords, Py_BuildValue("sizsz", each->name, (int)each->type,
                                                each->default_text, each->help, each->choices))) {
            return NULL;
        }
    }
    char example[LONGEST_EXAMPLE];
    nd_operator_example(info, ND_LANGUAGE_PYTHON, example, sizeof example);
    return Py_BuildValue("sssssNO", info->name, info->aliases, info->inputs, info->help, example,
                         PyBool_FromLong(nd_operator_has_several_results(info)), keywords);
}

PyMethodDef registry_functions[] = {
    {"list_operators", list_operators, METH_NOARGS, NULL},
    {"describe_operator", describe_operator, METH_O, NULL},
    {0},
};
