/* The base of NDArray: what must be quick. The rest is in ndarray/ndarray.py. */
#include "binding.h"

static void release_array(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    nd_free(handle_of(self));
    freefunc release = __extension__(freefunc) PyType_GetSlot(type, Py_tp_free);
    release(self);
    Py_DECREF(type);
}

/* Since == compares elements, only an array itself can stand for it in a dict. */
static Py_hash_t hash_by_identity(PyObject *self) {
    return (Py_hash_t)((uintptr_t)self / sizeof(ArrayObject));
}

/* NumPy takes an array within a list for one only if it is a sequence. */
static PyObject *get_row(PyObject *self, Py_ssize_t position) {
    OWNED PyObject *key = PyLong_FromSsize_t(position);
    return key != NULL ? array_subscript(self, key) : NULL;
}

static PyObject *get_shape(PyObject *self, void *Py_UNUSED(closure)) {
    return shape_object(nd_shape(handle_of(self)));
}

static PyObject *get_size(PyObject *self, void *Py_UNUSED(closure)) {
    int64_t size = nd_size(handle_of(self));
    return size >= 0 ? PyLong_FromLongLong(size) : raise_error();
}

static PyObject *get_dtype_name(PyObject *self, void *Py_UNUSED(closure)) {
    NDDType dtype = nd_dtype(handle_of(self));
    return dtype != ND_DTYPE_INVALID ? PyUnicode_FromString(nd_dtype_name(dtype)) : raise_error();
}

static PyObject *get_place(PyObject *self, void *Py_UNUSED(closure)) {
    return place_object(nd_context(handle_of(self)), place_of(self));
}

static PyGetSetDef attributes[] = {
    {"shape", get_shape, NULL, "The extent of each axis.", NULL},
    {"size", get_size, NULL, "The number of elements.", NULL},
    {"_dtype_name", get_dtype_name, NULL, NULL, NULL},
    {"_place", get_place, NULL, NULL, NULL},
    {0},
};

#define BINARY_SLOTS(slot, name)                                                                   \
    SLOT(Py_nb_##slot, array_##slot), SLOT(Py_nb_inplace_##slot, array_inplace_##slot),

static PyType_Slot slots[] = {
    SLOT(Py_tp_dealloc, release_array),
    SLOT(Py_tp_hash, hash_by_identity),
    SLOT(Py_tp_richcompare, array_compare),
    SLOT(Py_mp_subscript, array_subscript),
    SLOT(Py_mp_ass_subscript, array_assign_subscript),
    SLOT(Py_sq_item, get_row),
    SLOT(Py_nb_power, array_power),
    SLOT(Py_nb_negative, array_negative),
    SLOT(Py_nb_absolute, array_absolute),
    {Py_tp_getset, attributes},
    EACH_BINARY_SLOT(BINARY_SLOTS){0},
};

PyType_Spec array_spec = {
    "libndarray._core.Array", sizeof(ArrayObject), 0,
    Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
