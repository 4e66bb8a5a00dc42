/* Round each call of the library: the script's line, the GIL, and errors. */
#include "binding.h"

#include <string.h>

enum {
    REMEMBERED_LINES = 4096
};

/* Finding a frame's line takes longer than a small operator does. */
typedef struct Line {
    PyObject *code; /* held, so that no other code can get its address */
    long instruction;
    const char *where; /* NULL in the package's own files */
} Line;

static Line lines[REMEMBERED_LINES];
static PyObject *lasting_texts;
static PyObject *own_folder;
static PyObject *instruction_name;
static PyObject *caller_name;

static _Thread_local bool is_calling;
static _Thread_local PyThreadState *waiting_thread;

/* The tape and queued work point to it, so it is never freed. There is one for each line. */
static const char *lasting_text(PyObject *text) {
    PyObject *known = PyDict_GetItem(lasting_texts, text);
    if (known != NULL) {
        return PyLong_AsVoidPtr(known);
    }
    OWNED PyObject *bytes = PyUnicode_EncodeFSDefault(text);
    char *copy = bytes != NULL ? strdup(PyBytes_AsString(bytes)) : NULL;
    OWNED PyObject *address = copy != NULL ? PyLong_FromVoidPtr(copy) : NULL;
    if (address != NULL) {
        PyDict_SetItem(lasting_texts, text, address);
    }
    return copy;
}

static const char *describe_line(PyObject *frame, PyObject *code) {
    OWNED PyObject *file = PyObject_GetAttrString(code, "co_filename");
    if (file == NULL || PyUnicode_Tailmatch(file, own_folder, 0, PY_SSIZE_T_MAX, -1) != 0) {
        return NULL;
    }
    int number = PyFrame_GetLineNumber((PyFrameObject *)frame);
    OWNED PyObject *text = PyUnicode_FromFormat("%U:%d", file, number);
    return text != NULL ? lasting_text(text) : NULL;
}

static const char *line_of(PyObject *frame) {
    OWNED PyObject *code = (PyObject *)PyFrame_GetCode((PyFrameObject *)frame);
    OWNED PyObject *position = PyObject_GetAttr(frame, instruction_name);
    long instruction = position != NULL ? PyLong_AsLong(position) : -1;
    Line *line = &lines[((uintptr_t)code / 16 * 31 + (uintptr_t)instruction) % REMEMBERED_LINES];
    if (line->code == code && line->instruction == instruction) {
        return line->where;
    }
    const char *where = describe_line(frame, code);
    PyErr_Clear(); /* the call goes on, and any error of its own then has no line */
    PyObject *forgotten = line->code;
    *line = (Line){Py_NewRef(code), instruction, where};
    Py_XDECREF(forgotten);
    return where;
}

static const char *line_of_script(void) {
    PyObject *frame = Py_XNewRef((PyObject *)PyEval_GetFrame());
    const char *where = NULL;
    while (frame != NULL && frame != Py_None && (where = line_of(frame)) == NULL) {
        OWNED PyObject *callee = frame;
        frame = PyObject_GetAttr(callee, caller_name);
    }
    Py_XDECREF(frame);
    return where;
}

Entry call_begin(void) {
    Entry entry = {PyErr_Occurred() ? NULL : line_of_script(), is_calling};
    is_calling = true;
    return entry;
}

void call_end(const Entry *entry) {
    is_calling = entry->was_calling;
}

/* The library's own threads wait too, and have no GIL to give up. */
static void begin_wait(void) {
    if (is_calling) {
        waiting_thread = PyEval_SaveThread();
    }
}

static void end_wait(void) {
    if (waiting_thread != NULL) {
        PyEval_RestoreThread(waiting_thread);
        waiting_thread = NULL;
    }
}

/* The signal stays pending, so that its handler runs once the call has returned. */
static bool is_interrupted(void) {
    if (waiting_thread == NULL) {
        return false;
    }
    end_wait();
    bool has_signal = PyOS_InterruptOccurred() != 0;
    if (has_signal) {
        PyErr_SetInterrupt();
    }
    begin_wait();
    return has_signal;
}

void calls_start(PyObject *package_folder) {
    static const NDWaitHooks hooks = {begin_wait, end_wait, is_interrupted};
    own_folder = Py_NewRef(package_folder);
    lasting_texts = PyDict_New();
    instruction_name = PyUnicode_InternFromString("f_lasti");
    caller_name = PyUnicode_InternFromString("f_back");
    nd_set_error_handler(NULL, NULL);
    nd_set_wait_hooks(&hooks);
}

PyObject *call_python(const char *function, const char *format, ...) {
    static PyObject *conversions;
    if (conversions == NULL) {
        conversions = PyImport_ImportModule("libndarray._conversions");
    }
    OWNED PyObject *callee =
        conversions != NULL ? PyObject_GetAttrString(conversions, function) : NULL;
    va_list values;
    va_start(values, format);
    OWNED PyObject *arguments = callee != NULL ? Py_VaBuildValue(format, values) : NULL;
    va_end(values);
    return arguments != NULL ? PyObject_CallObject(callee, arguments) : NULL;
}

void raise_exception(const NDError *error) {
    OWNED PyObject *exception = call_python("exception_of", "(syy)", nd_status_name(error->status),
                                            error->where, error->message);
    if (exception != NULL) {
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    }
}

PyObject *raise_error(void) {
    if (nd_last_error() != NULL && !PyErr_Occurred()) {
        raise_exception(nd_last_error());
    }
    nd_clear_error();
    return NULL;
}

PyObject *none_unless_failed(NDStatus status) {
    return status == ND_OK && !PyErr_Occurred() ? Py_NewRef(Py_None) : raise_error();
}
