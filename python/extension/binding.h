/* libndarray._core: the C library as Python objects. It uses only the library's public API and
 * Python's limited one. A function that gives NULL or false has set a Python exception. */
#ifndef PYTHON_BINDING_H
#define PYTHON_BINDING_H

#define Py_LIMITED_API 0x030A0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <ndarray_data.h>

static inline void drop_reference(PyObject *const *object) {
    Py_XDECREF(*object);
}

/* The reference is dropped at the closing brace. */
#define OWNED __attribute__((cleanup(drop_reference)))

/* Takes over the item, which may be the NULL of a failure. */
static inline bool append_new(PyObject *list, PyObject *item) {
    OWNED PyObject *given = item;
    return given != NULL && PyList_Append(list, given) == 0;
}

/* Python keeps a type's functions as pointers to data. */
#define SLOT(name, function)                                                                       \
    { name, __extension__(void *)(function) }

/* calls.c */

/* What a thread was doing before it entered the library. */
typedef struct Entry {
    const char *where; /* the script's line that led here */
    bool was_calling;
} Entry;

Entry call_begin(void);
void call_end(const Entry *entry);

/* Until the closing brace, the library may give up the GIL to wait. */
#define CALLING const Entry entry __attribute__((cleanup(call_end))) = call_begin()
#define HERE .where = entry.where

/* Frames of the files in this folder are the package's own, and so are not blamed for errors. */
void calls_start(PyObject *package_folder);

/* Calls a function of libndarray._conversions, with arguments as for Py_BuildValue. */
PyObject *call_python(const char *function, const char *format, ...);

/* Raises the library's latest error, unless a callback has raised one already. Returns NULL. */
PyObject *raise_error(void);
void raise_exception(const NDError *error);
PyObject *none_unless_failed(NDStatus status);

/* objects.c. A place is a Python context as a number. Only the front end knows of cpu(1) and the
 * like, so an array on the host carries its place along. */

enum {
    NO_PLACE = 0,
    PLACES_OF_A_KIND = 1 << 16,
    CPU_PLACE = 1 * PLACES_OF_A_KIND,
    GPU_PLACE = 2 * PLACES_OF_A_KIND
};

typedef struct ArrayObject {
    PyObject ob_base;
    NDArray *handle;
    int place; /* if it is on the host */
} ArrayObject;

extern PyTypeObject *array_base;
extern PyTypeObject *array_class;
extern _Thread_local int default_place;
extern _Thread_local int callback_depth;

static inline void callback_end(const int *depth) {
    callback_depth = *depth;
}

/* Until the closing brace, the thread is in a scope of the library's. */
#define IN_CALLBACK                                                                                \
    const int depth __attribute__((cleanup(callback_end), unused)) = callback_depth++

#define HANDLE_CAPSULE "libndarray.handle"

static inline bool is_array(PyObject *object) {
    return Py_TYPE(object) == array_class || PyObject_TypeCheck(object, array_base);
}

static inline NDArray *handle_of(PyObject *array) {
    return ((ArrayObject *)array)->handle;
}

static inline int place_of(PyObject *array) {
    return ((ArrayObject *)array)->place;
}

/* These take over a handle, and raise the library's error for NULL. */
PyObject *array_object(NDArray *handle, int place);
PyObject *capsule_object(void *handle);
PyObject *dict_object(NDDict *dict, int place);

/* Likewise. Each array gets the place of its counterpart in a list, which may be NULL. */
PyObject *list_object(NDList handles, PyObject *counterparts);
int place_in(PyObject *arrays, size_t position);

NDContext context_at(int place);
PyObject *place_object(NDContext ctx, int place);
PyObject *shape_object(NDShape shape);

/* arguments.c. What the arguments of one call borrow lasts until the closing brace. */

enum {
    MOST_KEYWORDS = 32,
    USUAL_LOANS = 8
};

typedef struct Loans {
    int count;
    PyObject *objects[USUAL_LOANS];
    PyObject *more;
} Loans;

void loans_end(Loans *loans);
#define LOANS Loans loans __attribute__((cleanup(loans_end))) = {0}

/* Takes over a reference, which may be the NULL of a failure. */
PyObject *borrow(Loans *loans, PyObject *object);
void *borrow_room(Loans *loans, size_t count, size_t size);

/* An array, or a number as an operand. Anything else gives NULL, and perhaps no exception. */
NDArray *read_operand(Loans *loans, PyObject *object);

/* Each item is an array, or None for ND_ABSENT. */
bool read_arrays(Loans *loans, PyObject *sequence, NDList *list);
bool read_integers(Loans *loans, PyObject *sequence, NDIntegers *list);
bool read_place(PyObject *context, int *place);

bool read_keyword(Loans *loans, const NDParameterInfo *info, PyObject *value, NDKeyword *keyword);

/* These take a Python dict of arrays. The second's result is among the loans. */
bool fill_dict(NDDict *dict, PyObject *arrays);
NDDict *read_dict(Loans *loans, PyObject *arrays);

/* A converter for PyArg_ParseTuple, from what capsule_object gave. */
int read_handle(PyObject *capsule, void *handle);

/* subscripts.c and arithmetic.c: slots of the array's type. */

PyObject *array_subscript(PyObject *self, PyObject *key);
int array_assign_subscript(PyObject *self, PyObject *key, PyObject *value);

#define EACH_BINARY_SLOT(X)                                                                        \
    X(add, "add")                                                                                  \
    X(subtract, "subtract")                                                                        \
    X(multiply, "multiply")                                                                        \
    X(true_divide, "divide")                                                                       \
    X(floor_divide, "floor_divide")                                                                \
    X(remainder, "modulo")                                                                         \
    X(matrix_multiply, "matmul")
#define DECLARE_BINARY_SLOT(slot, name)                                                            \
    PyObject *array_##slot(PyObject *left, PyObject *right);                                       \
    PyObject *array_inplace_##slot(PyObject *left, PyObject *right);
EACH_BINARY_SLOT(DECLARE_BINARY_SLOT)

PyObject *array_power(PyObject *left, PyObject *right, PyObject *modulus);
PyObject *array_negative(PyObject *self);
PyObject *array_absolute(PyObject *self);
PyObject *array_compare(PyObject *left, PyObject *right, int relation);

/* What module.c puts together. */
extern PyType_Spec array_spec;
extern PyType_Spec operator_spec;
extern PyMethodDef autograd_functions[];
extern PyMethodDef file_functions[];
extern PyMethodDef graph_functions[];
extern PyMethodDef memory_functions[];
extern PyMethodDef registry_functions[];
extern PyMethodDef waiting_functions[];

/* waiting.c. It gives up the GIL, and fails on Ctrl-C. */
bool await_array(NDArray *array, const char *where);

#endif
