/* Elements to and from other libraries: copied by address, or shared by DLPack. Python 3.10's
 * limited API has no buffers. */
#include "binding.h"

#include <dlpack/dlpack.h>

/* DLPack 1.0 puts these first, and promises to keep them there. */
typedef struct VersionedHead {
    uint32_t version[2];
    void *manager;
    void (*deleter)(struct VersionedHead *self);
} VersionedHead;

static const char *const offered_names[] = {"dltensor", "dltensor_versioned"};
static const char *const taken_names[] = {"used_dltensor", "used_dltensor_versioned"};

static int read_address(PyObject *number, void *address) {
    *(void **)address = PyLong_AsVoidPtr(number);
    return !PyErr_Occurred();
}

static NDDType dtype_named(const char *name) {
    NDDType dtype = ND_FLOAT32;
    while (dtype <= ND_BOOL && strcmp(nd_dtype_name(dtype), name) != 0) {
        dtype++;
    }
    return dtype;
}

static PyObject *from_host(PyObject *Py_UNUSED(module), PyObject *arguments) {
    void *address = NULL;
    Py_ssize_t bytes = 0;
    PyObject *extents = NULL;
    const char *dtype = NULL;
    int place = 0;
    LOANS;
    NDIntegers list;
    if (!PyArg_ParseTuple(arguments, "O&nOsi", read_address, &address, &bytes, &extents, &dtype,
                          &place) ||
        !read_integers(&loans, extents, &list)) {
        return NULL;
    }
    NDShape shape = {(int)list.count, {0}};
    for (size_t axis = 0; axis < list.count && axis < ND_MAX_AXES; axis++) {
        shape.dims[axis] = list.values[axis];
    }
    CALLING;
    return array_object(nd_from_host(address, (size_t)bytes, shape, .dtype = dtype_named(dtype),
                                     .ctx = context_at(place), HERE),
                        place);
}

static PyObject *to_host(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *array = NULL;
    void *address = NULL;
    Py_ssize_t bytes = 0;
    CALLING;
    if (!PyArg_ParseTuple(arguments, "O!O&n", array_base, &array, read_address, &address, &bytes) ||
        !await_array(handle_of(array), entry.where)) {
        return NULL;
    }
    return none_unless_failed(nd_to_host(handle_of(array), address, (size_t)bytes, HERE));
}

static PyObject *exchange(PyObject *Py_UNUSED(module), PyObject *arguments) {
    ArrayObject *left = NULL;
    ArrayObject *right = NULL;
    if (!PyArg_ParseTuple(arguments, "O!O!", array_base, &left, array_base, &right)) {
        return NULL;
    }
    NDArray *handle = left->handle;
    left->handle = right->handle;
    right->handle = handle;
    Py_RETURN_NONE;
}

static void delete_tensor(void *tensor, bool is_versioned) {
    if (is_versioned) {
        ((VersionedHead *)tensor)->deleter(tensor);
    } else {
        ((DLManagedTensor *)tensor)->deleter(tensor);
    }
}

static void delete_unless_taken(PyObject *capsule) {
    for (int is_versioned = 0; is_versioned < 2; is_versioned++) {
        if (PyCapsule_IsValid(capsule, offered_names[is_versioned])) {
            delete_tensor(PyCapsule_GetPointer(capsule, offered_names[is_versioned]), is_versioned);
        }
    }
}

static PyObject *to_dlpack(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *array = NULL;
    int is_versioned = 0;
    CALLING;
    if (!PyArg_ParseTuple(arguments, "O!p", array_base, &array, &is_versioned) ||
        !await_array(handle_of(array), entry.where)) {
        return NULL;
    }
    void *tensor = is_versioned ? (void *)nd_to_dlpack_versioned(handle_of(array), HERE)
                                : (void *)nd_to_dlpack(handle_of(array), HERE);
    if (tensor == NULL) {
        return raise_error();
    }
    PyObject *capsule = PyCapsule_New(tensor, offered_names[is_versioned], delete_unless_taken);
    if (capsule == NULL) {
        delete_tensor(tensor, is_versioned);
    }
    return capsule;
}

static PyObject *from_dlpack(PyObject *Py_UNUSED(module), PyObject *capsule) {
    int is_versioned = PyCapsule_IsValid(capsule, offered_names[1]) != 0;
    if (!PyCapsule_IsValid(capsule, offered_names[is_versioned])) {
        return PyErr_Format(PyExc_ValueError, "%R is no DLPack tensor, or was taken already",
                            capsule);
    }
    void *tensor = PyCapsule_GetPointer(capsule, offered_names[is_versioned]);
    CALLING;
    NDArray *array =
        is_versioned ? nd_from_dlpack_versioned(tensor, HERE) : nd_from_dlpack(tensor, HERE);
    if (array != NULL) {
        PyCapsule_SetName(capsule, taken_names[is_versioned]);
    }
    return array_object(array, CPU_PLACE);
}

PyMethodDef memory_functions[] = {
    {"from_host", from_host, METH_VARARGS, NULL}, {"to_host", to_host, METH_VARARGS, NULL},
    {"exchange", exchange, METH_VARARGS, NULL},   {"to_dlpack", to_dlpack, METH_VARARGS, NULL},
    {"from_dlpack", from_dlpack, METH_O, NULL},   {0},
};
