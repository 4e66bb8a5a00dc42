/* Files of arrays, and pictures. A path is bytes. */
#include "binding.h"

static PyObject *load(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *path = NULL;
    int place = 0;
    if (!PyArg_ParseTuple(arguments, "yi", &path, &place)) {
        return NULL;
    }
    CALLING;
    return dict_object(nd_load(path, .ctx = context_at(place), HERE), place);
}

static PyObject *save(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *path = NULL;
    PyObject *named = NULL;
    LOANS;
    NDDict *arrays = PyArg_ParseTuple(arguments, "yO!", &path, &PyDict_Type, &named)
                         ? read_dict(&loans, named)
                         : NULL;
    CALLING;
    return arrays ? none_unless_failed(nd_save(path, arrays, .any_extension = true, HERE)) : NULL;
}

static PyObject *replace_file(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *path = NULL;
    const char *bytes = NULL;
    Py_ssize_t size = 0;
    if (!PyArg_ParseTuple(arguments, "yy#", &path, &bytes, &size)) {
        return NULL;
    }
    CALLING;
    return none_unless_failed(nd_replace_file("saving", path, bytes, (size_t)size, HERE));
}

/* Decoding is no wait to the library, but other threads should run meanwhile. */
#define WITHOUT_GIL(statement)                                                                     \
    do {                                                                                           \
        call_end(&(Entry){NULL, false});                                                           \
        PyThreadState *thread = PyEval_SaveThread();                                               \
        statement;                                                                                 \
        PyEval_RestoreThread(thread);                                                              \
    } while (false)

static PyObject *load_picture(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *path = NULL;
    int channels = 0;
    if (!PyArg_ParseTuple(arguments, "yi", &path, &channels)) {
        return NULL;
    }
    CALLING;
    NDArray *picture = NULL;
    WITHOUT_GIL(picture = nd_load_picture(path, .channels = channels, HERE));
    return array_object(picture, default_place);
}

static PyObject *decode_picture(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *bytes = NULL;
    Py_ssize_t size = 0;
    int channels = 0;
    if (!PyArg_ParseTuple(arguments, "y#i", &bytes, &size, &channels)) {
        return NULL;
    }
    CALLING;
    NDArray *picture = NULL;
    WITHOUT_GIL(picture = nd_decode_picture(bytes, (size_t)size, .channels = channels, HERE));
    return array_object(picture, default_place);
}

static PyObject *list_pictures(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *path = NULL;
    if (!PyArg_ParseTuple(arguments, "y", &path)) {
        return NULL;
    }
    CALLING;
    NDPictures *pictures = nd_pictures(path, HERE);
    OWNED PyObject *owner = capsule_object(pictures);
    return owner ? Py_BuildValue("OL", owner, (long long)nd_pictures_size(pictures)) : NULL;
}

static PyObject *get_picture(PyObject *Py_UNUSED(module), PyObject *arguments) {
    NDPictures *pictures = NULL;
    long long position = 0;
    int channels = 0;
    if (!PyArg_ParseTuple(arguments, "O&Li", read_handle, &pictures, &position, &channels)) {
        return NULL;
    }
    CALLING;
    NDArray *pair[2] = {NULL, NULL};
    WITHOUT_GIL(pair[0] =
                    nd_pictures_get(pictures, position, &pair[1], .channels = channels, HERE));
    return pair[0] != NULL ? list_object((NDList){2, pair}, NULL) : raise_error();
}

PyMethodDef file_functions[] = {
    {"load", load, METH_VARARGS, NULL},
    {"save", save, METH_VARARGS, NULL},
    {"replace_file", replace_file, METH_VARARGS, NULL},
    {"load_picture", load_picture, METH_VARARGS, NULL},
    {"decode_picture", decode_picture, METH_VARARGS, NULL},
    {"list_pictures", list_pictures, METH_VARARGS, NULL},
    {"get_picture", get_picture, METH_VARARGS, NULL},
    {0},
};
