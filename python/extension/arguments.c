/* From Python's values to the library's. */
#include "binding.h"

void loans_end(Loans *loans) {
    for (int item = 0; item < loans->count; item++) {
        Py_DECREF(loans->objects[item]);
    }
    Py_XDECREF(loans->more);
}

PyObject *borrow(Loans *loans, PyObject *object) {
    if (object == NULL) {
        return NULL;
    }
    if (loans->count < USUAL_LOANS) {
        loans->objects[loans->count++] = object;
        return object;
    }
    OWNED PyObject *given = object;
    loans->more = loans->more != NULL ? loans->more : PyList_New(0);
    return loans->more != NULL && PyList_Append(loans->more, given) == 0 ? given : NULL;
}

void *borrow_room(Loans *loans, size_t count, size_t size) {
    PyObject *room = borrow(loans, PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)(count * size)));
    return room != NULL ? PyByteArray_AsString(room) : NULL;
}

/* An integer stays exact as far as int64 reaches. */
static NDArray *scalar_of(Loans *loans, PyObject *number) {
    int overflow = 0;
    bool is_integer = PyLong_Check(number);
    long double value = is_integer ? PyLong_AsLongLongAndOverflow(number, &overflow) : 0;
    if (!is_integer || overflow != 0) {
        value = PyFloat_AsDouble(number);
    }
    PyObject *scalar =
        !PyErr_Occurred() ? borrow(loans, array_object(nd_scalar(value), CPU_PLACE)) : NULL;
    return scalar != NULL ? handle_of(scalar) : NULL;
}

NDArray *read_operand(Loans *loans, PyObject *object) {
    if (is_array(object)) {
        return handle_of(object);
    }
    if (!PyLong_Check(object) && !PyFloat_Check(object)) {
        object = borrow(loans, call_python("number_of", "(O)", object));
    }
    return object != NULL && object != Py_None ? scalar_of(loans, object) : NULL;
}

bool read_arrays(Loans *loans, PyObject *sequence, NDList *list) {
    PyObject *items = borrow(loans, PySequence_Tuple(sequence));
    size_t count = items != NULL ? (size_t)PyTuple_Size(items) : 0;
    NDArray **handles = items != NULL ? borrow_room(loans, count, sizeof(NDArray *)) : NULL;
    for (size_t position = 0; position < count && handles != NULL; position++) {
        PyObject *item = PyTuple_GetItem(items, (Py_ssize_t)position);
        if (item != Py_None && !is_array(item)) {
            PyErr_Format(PyExc_TypeError, "expected an NDArray, but got %R", Py_TYPE(item));
            return false;
        }
        handles[position] = item != Py_None ? handle_of(item) : ND_ABSENT;
    }
    *list = (NDList){count, handles};
    return handles != NULL;
}

/* None is a slice's open bound. */
bool read_integers(Loans *loans, PyObject *sequence, NDIntegers *list) {
    OWNED PyObject *items = PySequence_Tuple(sequence);
    size_t count = items != NULL ? (size_t)PyTuple_Size(items) : 0;
    int64_t *integers = items != NULL ? borrow_room(loans, count, sizeof *integers) : NULL;
    for (size_t position = 0; position < count && integers != NULL && !PyErr_Occurred();
         position++) {
        PyObject *item = PyTuple_GetItem(items, (Py_ssize_t)position);
        integers[position] = item != Py_None ? PyLong_AsLongLong(item) : ND_NONE;
    }
    *list = (NDIntegers){count, integers};
    return integers != NULL && !PyErr_Occurred();
}

static bool read_numbers(Loans *loans, PyObject *value, NDValues *list) {
    OWNED PyObject *items =
        PySequence_Check(value) ? PySequence_Tuple(value) : PyTuple_Pack(1, value);
    size_t count = items != NULL ? (size_t)PyTuple_Size(items) : 0;
    double *numbers = items != NULL ? borrow_room(loans, count, sizeof *numbers) : NULL;
    for (size_t position = 0; position < count && numbers != NULL && !PyErr_Occurred();
         position++) {
        numbers[position] = PyFloat_AsDouble(PyTuple_GetItem(items, (Py_ssize_t)position));
    }
    *list = (NDValues){count, numbers};
    return numbers != NULL && !PyErr_Occurred();
}

bool read_place(PyObject *context, int *place) {
    OWNED PyObject *number = call_python("place_of", "(O)", context);
    *place = number != NULL ? (int)PyLong_AsLong(number) : 0;
    return !PyErr_Occurred();
}

static bool read_text(PyObject *text, NDKeyword *keyword) {
    keyword->type = ND_VALUE_STRING;
    keyword->value.string = text != NULL ? PyUnicode_AsUTF8AndSize(text, NULL) : NULL;
    return keyword->value.string != NULL;
}

/* The library takes an integer for a bool, a number or a list, and names any keyword that it does
 * not suit. */
static bool read_number(PyObject *value, NDKeyword *keyword) {
    bool is_integer = PyIndex_Check(value);
    keyword->type = is_integer ? ND_VALUE_INTEGER : ND_VALUE_NUMBER;
    if (is_integer) {
        keyword->value.integer = PyLong_AsLongLong(value);
    } else {
        keyword->value.number = PyFloat_AsDouble(value);
    }
    return !PyErr_Occurred();
}

bool read_keyword(Loans *loans, const NDParameterInfo *info, PyObject *value, NDKeyword *keyword) {
    *keyword = (NDKeyword){info->name, info->type, {0}};
    if (PyUnicode_Check(value)) {
        return read_text(value, keyword);
    }
    switch (info->type) {
    case ND_VALUE_BOOL:
        keyword->value.boolean = PyObject_IsTrue(value) > 0;
        return !PyErr_Occurred();
    case ND_VALUE_DTYPE:
        return read_text(borrow(loans, call_python("dtype_name", "(O)", value)), keyword);
    case ND_VALUE_NUMBERS:
        return read_numbers(loans, value, &keyword->value.numbers);
    case ND_VALUE_ARRAY:
        keyword->value.array = read_operand(loans, value);
        return keyword->value.array != NULL;
    default:
        return info->type == ND_VALUE_INTEGERS && PySequence_Check(value)
                   ? read_integers(loans, value, &keyword->value.integers)
                   : read_number(value, keyword);
    }
}

bool fill_dict(NDDict *dict, PyObject *arrays) {
    PyObject *name = NULL;
    PyObject *array = NULL;
    for (Py_ssize_t position = 0; PyDict_Next(arrays, &position, &name, &array);) {
        const char *text = NULL;
        if (!PyArg_Parse(name, "s", &text) || !PyArg_Parse(array, "O!", array_base, &array)) {
            return false;
        }
        if (nd_dict_set(dict, text, handle_of(array)) != ND_OK) {
            return raise_error() != NULL;
        }
    }
    return true;
}

NDDict *read_dict(Loans *loans, PyObject *arrays) {
    NDDict *dict = nd_dict();
    return borrow(loans, capsule_object(dict)) != NULL && fill_dict(dict, arrays) ? dict : NULL;
}

int read_handle(PyObject *capsule, void *handle) {
    *(void **)handle = PyCapsule_GetPointer(capsule, HANDLE_CAPSULE);
    return *(void **)handle != NULL;
}
