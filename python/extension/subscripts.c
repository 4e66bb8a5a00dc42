/* Square brackets after an array. */
#include "binding.h"

static bool read_slice(PyObject *slice, NDIndex *index) {
    Py_ssize_t start = 0;
    Py_ssize_t stop = 0;
    Py_ssize_t step = 0;
    bool is_read = PySlice_Unpack(slice, &start, &stop, &step) == 0;
    *index = ND_SLICE(start, stop, step);
    return is_read;
}

static bool read_index(Loans *loans, PyObject *array, PyObject *item, NDIndex *index) {
    if (PySlice_Check(item)) {
        return read_slice(item, index);
    }
    if (item == Py_None || item == Py_Ellipsis) {
        *index = item == Py_None ? ND_NEW_AXIS : ND_ELLIPSIS;
        return true;
    }
    if (!PyLong_CheckExact(item) && !is_array(item)) {
        item = borrow(loans, call_python("index_of", "(OO)", item, array));
    }
    if (item != NULL) {
        *index = is_array(item) ? ND_TAKE(handle_of(item)) : ND_AT(PyLong_AsLongLong(item));
    }
    return !PyErr_Occurred();
}

static bool read_indices(Loans *loans, PyObject *array, PyObject *key, NDIndex *indices) {
    if (!PyTuple_Check(key)) {
        return read_index(loans, array, key, indices);
    }
    if (PyTuple_Size(key) > ND_MAX_INDICES) {
        PyErr_Format(PyExc_IndexError, "there can be at most %d indices", ND_MAX_INDICES);
        return false;
    }
    bool is_read = true;
    for (Py_ssize_t item = 0; item < PyTuple_Size(key) && is_read; item++) {
        is_read = read_index(loans, array, PyTuple_GetItem(key, item), &indices[item]);
    }
    return is_read;
}

PyObject *array_subscript(PyObject *self, PyObject *key) {
    LOANS;
    CALLING;
    NDIndexOptions options = {ND_DEFAULTS(NDIndexOptions)};
    options.where = entry.where;
    if (!read_indices(&loans, self, key, options.indices)) {
        return NULL;
    }
    return array_object((nd_index)(handle_of(self), &options), place_of(self));
}

int array_assign_subscript(PyObject *self, PyObject *key, PyObject *value) {
    if (value == NULL) {
        PyErr_SetString(PyExc_TypeError, "the elements of an array cannot be deleted");
        return -1;
    }
    LOANS;
    CALLING;
    NDIndexUpdateOptions options = {ND_DEFAULTS(NDIndexUpdateOptions)};
    options.where = entry.where;
    if (!is_array(value) && !PyLong_Check(value) && !PyFloat_Check(value)) {
        value = borrow(&loans, call_python("assigned_value", "(OO)", value, self));
    }
    NDArray *source = value != NULL ? read_operand(&loans, value) : NULL;
    if (source == NULL || !read_indices(&loans, self, key, options.indices)) {
        return -1;
    }
    OWNED PyObject *none = none_unless_failed((nd_assign_at)(handle_of(self), source, &options));
    return none != NULL ? 0 : -1;
}
