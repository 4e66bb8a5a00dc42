/* Python's objects for what the library returns. */
#include "binding.h"

PyTypeObject *array_base;
PyTypeObject *array_class;
_Thread_local int default_place = CPU_PLACE;
_Thread_local int callback_depth;

static bool is_gpu(int place) {
    return place >= GPU_PLACE && place < GPU_PLACE + PLACES_OF_A_KIND;
}

/* A callback runs in a scope, which would free a handle that Python still holds. */
static bool take_over(void *handle) {
    if (handle == NULL) {
        raise_error();
    } else if (callback_depth > 0) {
        nd_keep(handle);
    }
    return handle != NULL;
}

PyObject *array_object(NDArray *handle, int place) {
    if (!take_over(handle)) {
        return NULL;
    }
    ArrayObject *self = (ArrayObject *)PyType_GenericAlloc(array_class, 0);
    if (self == NULL) {
        nd_free(handle);
        return NULL;
    }
    self->handle = handle;
    self->place = is_gpu(place) ? CPU_PLACE : place;
    return (PyObject *)self;
}

static void free_handle(PyObject *capsule) {
    nd_free(PyCapsule_GetPointer(capsule, HANDLE_CAPSULE));
}

PyObject *capsule_object(void *handle) {
    PyObject *capsule =
        take_over(handle) ? PyCapsule_New(handle, HANDLE_CAPSULE, free_handle) : NULL;
    if (capsule == NULL) {
        nd_free(handle);
    }
    return capsule;
}

PyObject *dict_object(NDDict *dict, int place) {
    OWNED PyObject *owner = capsule_object(dict);
    OWNED PyObject *result = owner != NULL ? PyDict_New() : NULL;
    for (int64_t item = 0; result != NULL && item < nd_dict_size(dict); item++) {
        const char *name = nd_dict_name(dict, item);
        OWNED PyObject *array = array_object(nd_dict_get(dict, name), place);
        if (array == NULL || PyDict_SetItemString(result, name, array) < 0) {
            return NULL;
        }
    }
    return Py_XNewRef(result);
}

int place_in(PyObject *arrays, size_t position) {
    bool has_item = arrays != NULL && position < (size_t)PyList_Size(arrays);
    PyObject *item = has_item ? PyList_GetItem(arrays, (Py_ssize_t)position) : Py_None;
    return is_array(item) ? place_of(item) : default_place;
}

PyObject *list_object(NDList handles, PyObject *counterparts) {
    OWNED PyObject *list = PyList_New(0);
    for (size_t item = 0; item < handles.count; item++) {
        OWNED PyObject *array = array_object(handles.arrays[item], place_in(counterparts, item));
        if (list != NULL && array != NULL) {
            PyList_Append(list, array);
        }
    }
    return PyErr_Occurred() ? NULL : Py_XNewRef(list);
}

NDContext context_at(int place) {
    return is_gpu(place) ? nd_gpu(place - GPU_PLACE) : nd_cpu(0);
}

PyObject *place_object(NDContext ctx, int place) {
    if (ctx.type == ND_DEVICE_INVALID) {
        return raise_error();
    }
    return PyLong_FromLong(ctx.type == ND_DEVICE_GPU ? GPU_PLACE + ctx.id : place);
}

PyObject *shape_object(NDShape shape) {
    if (shape.ndim < 0) {
        return raise_error();
    }
    OWNED PyObject *extents = PyTuple_New(shape.ndim);
    for (int axis = 0; extents != NULL && axis < shape.ndim; axis++) {
        PyObject *extent = PyLong_FromLongLong(shape.dims[axis]);
        if (extent == NULL) {
            return NULL;
        }
        PyTuple_SetItem(extents, axis, extent);
    }
    return Py_XNewRef(extents);
}
