/* An entry of the registry as a Python function. Its arrays come first, and then its keywords in
 * the registry's order, as in MXNet. Either may be given by name. */
#include "binding.h"

#include <string.h>

typedef struct OperatorObject {
    PyObject ob_base;
    const NDOperatorInfo *info;
    PyObject *name;      /* perhaps an alias */
    PyObject *positions; /* of the inputs and then the keywords, by name */
    int input_count;     /* without any list of arrays at the end */
    int parameter_count;
    bool takes_list;
    bool has_several_results;
    const NDParameterInfo *parameters[MOST_KEYWORDS];
} OperatorObject;

/* All are borrowed. */
typedef struct Bound {
    PyObject *values[2 * MOST_KEYWORDS];
    PyObject *list; /* a tuple of all the inputs, if the operator takes any number */
    PyObject *out;
} Bound;

static bool add_position(OperatorObject *self, const char *name, size_t length) {
    OWNED PyObject *key = PyUnicode_FromStringAndSize(name, (Py_ssize_t)length);
    OWNED PyObject *position = PyLong_FromLong(self->input_count + self->parameter_count);
    return key != NULL && position != NULL && PyDict_SetItem(self->positions, key, position) == 0;
}

static bool read_signature(OperatorObject *self) {
    self->takes_list = strstr(self->info->inputs, "...") != NULL;
    for (const char *word = self->info->inputs; *word != '\0' && !self->takes_list;) {
        size_t length = strcspn(word, " ");
        if (!add_position(self, word, length)) {
            return false;
        }
        self->input_count++;
        word += length + (word[length] == ' ');
    }
    const NDParameterInfo *parameter = NULL;
    while ((parameter = nd_operator_parameter(self->info, self->parameter_count)) != NULL) {
        if (!add_position(self, parameter->name, strlen(parameter->name))) {
            return false;
        }
        self->parameters[self->parameter_count++] = parameter;
    }
    return true;
}

static PyObject *create_operator(PyTypeObject *type, PyObject *arguments,
                                 PyObject *Py_UNUSED(keywords)) {
    const char *name = NULL;
    if (!PyArg_ParseTuple(arguments, "s", &name)) {
        return NULL;
    }
    const NDOperatorInfo *info = nd_operator_find(name);
    if (info == NULL) {
        return PyErr_Format(PyExc_AttributeError, "there is no operator '%s'", name);
    }
    OWNED PyObject *object = PyType_GenericAlloc(type, 0);
    OperatorObject *self = (OperatorObject *)object;
    if (self == NULL) {
        return NULL;
    }
    self->info = info;
    self->name = Py_NewRef(PyTuple_GetItem(arguments, 0));
    self->positions = PyDict_New();
    self->has_several_results = nd_operator_has_several_results(info);
    return self->positions != NULL && read_signature(self) ? Py_NewRef(object) : NULL;
}

static void release_operator(PyObject *object) {
    PyTypeObject *type = Py_TYPE(object);
    Py_XDECREF(((OperatorObject *)object)->name);
    Py_XDECREF(((OperatorObject *)object)->positions);
    PyObject_Free(object);
    Py_DECREF(type);
}

static bool bind_positional(const OperatorObject *self, Loans *loans, PyObject *arguments,
                            Bound *bound) {
    Py_ssize_t count = PyTuple_Size(arguments);
    if (self->takes_list) {
        PyObject *only = count == 1 ? PyTuple_GetItem(arguments, 0) : Py_None;
        bool is_list = PyList_Check(only) || PyTuple_Check(only);
        bound->list = is_list ? borrow(loans, PySequence_Tuple(only)) : arguments;
        return bound->list != NULL;
    }
    if (count > self->input_count + self->parameter_count) {
        PyErr_Format(PyExc_TypeError, "%U takes at most %d arguments, but got %zd", self->name,
                     self->input_count + self->parameter_count, count);
        return false;
    }
    for (Py_ssize_t item = 0; item < count; item++) {
        bound->values[item] = PyTuple_GetItem(arguments, item);
    }
    return true;
}

static bool bind_keyword(const OperatorObject *self, Loans *loans, PyObject *name, PyObject *value,
                         Bound *bound) {
    PyObject *position = PyDict_GetItem(self->positions, name);
    if (position == NULL && PyUnicode_CompareWithASCIIString(name, "out") == 0) {
        bound->out = value != Py_None ? value : NULL;
        return true;
    }
    if (position == NULL) {
        return borrow(loans, call_python("check_is_hint", "(OOO)", self, name, value)) != NULL;
    }
    PyObject **slot = &bound->values[PyLong_AsLong(position)];
    if (*slot != NULL) {
        PyErr_Format(PyExc_TypeError, "%U got two values for '%U'", self->name, name);
        return false;
    }
    *slot = value;
    return true;
}

static bool refuse_argument(const OperatorObject *self, size_t position, PyObject *value) {
    Py_XDECREF(call_python("refuse_argument", "(OnO)", self, (Py_ssize_t)position, value));
    return false;
}

/* The results go to the place of the first array. */
static bool gather_inputs(const OperatorObject *self, Loans *loans, const Bound *bound,
                          NDList *inputs, int *place) {
    inputs->count = bound->list != NULL ? (size_t)PyTuple_Size(bound->list) : inputs->count;
    NDArray **handles = inputs->count > MOST_KEYWORDS
                            ? borrow_room(loans, inputs->count, sizeof(NDArray *))
                            : (NDArray **)inputs->arrays;
    inputs->arrays = handles;
    for (size_t item = inputs->count; handles != NULL && item-- > 0;) {
        PyObject *input = bound->list != NULL ? PyTuple_GetItem(bound->list, (Py_ssize_t)item)
                                              : bound->values[item];
        input = input != NULL ? input : Py_None;
        handles[item] = read_operand(loans, input);
        if (handles[item] == NULL) {
            return !PyErr_Occurred() && refuse_argument(self, item, input);
        }
        *place = is_array(input) ? place_of(input) : *place;
    }
    return handles != NULL;
}

/* None leaves a keyword out, but axis=None asks for no axis even where the default is one. */
static bool gather_keyword(const OperatorObject *self, Loans *loans, int position, PyObject *value,
                           NDKeywords *keywords, int *place) {
    const NDParameterInfo *info = self->parameters[position];
    NDKeyword *keyword = (NDKeyword *)&keywords->items[keywords->count];
    if (value == Py_None) {
        *keyword = (NDKeyword){info->name, ND_VALUE_INTEGER, {.integer = ND_NO_AXIS}};
        keywords->count += info->type == ND_VALUE_INTEGER && strcmp(info->name, "axis") == 0;
        return true;
    }
    keywords->count++;
    if (info->type == ND_VALUE_CONTEXT) {
        bool is_read = read_place(value, place);
        *keyword = (NDKeyword){info->name, ND_VALUE_CONTEXT, {.ctx = context_at(*place)}};
        return is_read;
    }
    if (read_keyword(loans, info, value, keyword)) {
        return true;
    }
    if (PyErr_Occurred() && PyErr_Occurred() != PyExc_TypeError) {
        return false;
    }
    PyErr_Clear();
    return refuse_argument(self, (size_t)self->input_count + (size_t)position, value);
}

static PyObject *invoke_several(const OperatorObject *self, NDList inputs, NDKeywords keywords,
                                PyObject *out, int place) {
    LOANS;
    NDList outs = {0};
    bool is_one = out != NULL && is_array(out);
    if (out != NULL && !is_one && !read_arrays(&loans, out, &outs)) {
        return NULL;
    }
    CALLING;
    NDDict *named = nd_invoke_all(self->info->name, inputs, keywords, .outs = outs,
                                  .out = is_one ? handle_of(out) : ND_ABSENT, HERE);
    OWNED PyObject *dict = dict_object(named, place);
    OWNED PyObject *results = dict != NULL ? PyDict_Values(dict) : NULL;
    if (results == NULL || out != NULL) {
        return results != NULL ? Py_NewRef(out) : NULL;
    }
    return Py_NewRef(PyList_Size(results) == 1 ? PyList_GetItem(results, 0) : results);
}

static PyObject *invoke_one(const OperatorObject *self, NDList inputs, NDKeywords keywords,
                            PyObject *out, int place) {
    if (out != NULL && !is_array(out)) {
        return PyErr_Format(PyExc_TypeError, "the out of %U must be an NDArray", self->name);
    }
    CALLING;
    NDArray *result = nd_invoke(self->info->name, inputs, keywords,
                                .out = out != NULL ? handle_of(out) : ND_ABSENT, HERE);
    return out != NULL && result != NULL ? Py_NewRef(out) : array_object(result, place);
}

static PyObject *call_operator(PyObject *object, PyObject *arguments, PyObject *named) {
    const OperatorObject *self = (OperatorObject *)object;
    LOANS;
    Bound bound = {0};
    bool is_ready = bind_positional(self, &loans, arguments, &bound);
    PyObject *name = NULL;
    PyObject *value = NULL;
    for (Py_ssize_t next = 0; is_ready && named && PyDict_Next(named, &next, &name, &value);) {
        is_ready = bind_keyword(self, &loans, name, value, &bound);
    }
    NDArray *handles[MOST_KEYWORDS];
    NDKeyword items[MOST_KEYWORDS];
    NDList inputs = {(size_t)self->input_count, handles};
    NDKeywords keywords = {0, items};
    int place = inputs.count > 0 ? NO_PLACE : default_place;
    is_ready = is_ready && gather_inputs(self, &loans, &bound, &inputs, &place);
    if (is_ready && place == NO_PLACE) {
        return call_python("apply_to_numbers", "(OOO)", object, arguments, named ? named : Py_None);
    }
    for (int item = 0; item < self->parameter_count && is_ready; item++) {
        value = bound.values[self->input_count + item];
        is_ready = value == NULL || gather_keyword(self, &loans, item, value, &keywords, &place);
    }
    if (!is_ready) {
        return NULL;
    }
    return (self->has_several_results ? invoke_several : invoke_one)(self, inputs, keywords,
                                                                     bound.out, place);
}

/* As an attribute of NDArray, it is a method. */
static PyObject *bind_to_array(PyObject *self, PyObject *array, PyObject *Py_UNUSED(type)) {
    static PyObject *method_type;
    if (array == NULL || array == Py_None) {
        return Py_NewRef(self);
    }
    if (method_type == NULL) {
        OWNED PyObject *types = PyImport_ImportModule("types");
        method_type = types != NULL ? PyObject_GetAttrString(types, "MethodType") : NULL;
    }
    return method_type != NULL ? PyObject_CallFunctionObjArgs(method_type, self, array, NULL)
                               : NULL;
}

static PyObject *get_name(PyObject *self, void *Py_UNUSED(closure)) {
    return Py_NewRef(((OperatorObject *)self)->name);
}

static PyObject *get_from_python(PyObject *self, void *function) {
    return call_python(function, "(O)", self);
}

static PyObject *reduce_to_name(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    return Py_BuildValue("O(O)", Py_TYPE(self), ((OperatorObject *)self)->name);
}

static PyGetSetDef attributes[] = {
    {"__name__", get_name, NULL, NULL, NULL},
    {"__doc__", get_from_python, NULL, NULL, "help_of"},
    {"__signature__", get_from_python, NULL, NULL, "signature_of"},
    {0},
};

static PyMethodDef methods[] = {{"__reduce__", reduce_to_name, METH_NOARGS, NULL}, {0}};

static PyType_Slot slots[] = {
    SLOT(Py_tp_new, create_operator),
    SLOT(Py_tp_dealloc, release_operator),
    SLOT(Py_tp_call, call_operator),
    SLOT(Py_tp_descr_get, bind_to_array),
    {Py_tp_getset, attributes},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec operator_spec = {"libndarray._core.Operator", sizeof(OperatorObject), 0,
                             Py_TPFLAGS_DEFAULT, slots};
