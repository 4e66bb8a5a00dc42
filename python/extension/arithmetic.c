/* Python's operators on arrays. */
#include "binding.h"

/* The library cannot tell 2.0 from 2, and would truncate the quotient. */
static bool check_division(PyObject *array, PyObject *other, const char *where) {
    NDDType dtype = is_array(array) && PyFloat_Check(other) ? nd_dtype(handle_of(array)) : 0;
    if (dtype >= ND_INT8 && dtype <= ND_BOOL) {
        nd_report_error("nd_divide", ND_ERROR_DTYPE,
                        "dividing with an array of integers would drop the fraction; cast it "
                        "first with astype('float32'), or use //",
                        .where = where);
        return raise_error() != NULL;
    }
    return true;
}

static PyObject *apply_binary(const char *name, PyObject *left, PyObject *right, bool in_place) {
    LOANS;
    NDArray *operands[2] = {read_operand(&loans, left)};
    operands[1] = operands[0] != NULL ? read_operand(&loans, right) : NULL;
    if (operands[1] == NULL) {
        return PyErr_Occurred() ? NULL : Py_NewRef(Py_NotImplemented);
    }
    CALLING;
    if (strcmp(name, "divide") == 0 &&
        (!check_division(left, right, entry.where) || !check_division(right, left, entry.where))) {
        return NULL;
    }
    NDArray *result = nd_invoke(name, ((NDList){2, operands}), (NDKeywords){0},
                                .out = in_place ? operands[0] : ND_ABSENT, HERE);
    if (in_place && result != NULL) {
        return Py_NewRef(left);
    }
    return array_object(result, place_of(is_array(left) ? left : right));
}

#define DEFINE_BINARY_SLOT(slot, name)                                                             \
    PyObject *array_##slot(PyObject *left, PyObject *right) {                                      \
        return apply_binary(name, left, right, false);                                             \
    }                                                                                              \
    PyObject *array_inplace_##slot(PyObject *left, PyObject *right) {                              \
        return apply_binary(name, left, right, true);                                              \
    }
EACH_BINARY_SLOT(DEFINE_BINARY_SLOT)

PyObject *array_power(PyObject *left, PyObject *right, PyObject *modulus) {
    return modulus == Py_None ? apply_binary("power", left, right, false)
                              : Py_NewRef(Py_NotImplemented);
}

PyObject *array_negative(PyObject *self) {
    CALLING;
    return array_object(nd_negative(handle_of(self), HERE), place_of(self));
}

PyObject *array_absolute(PyObject *self) {
    CALLING;
    return array_object(nd_abs(handle_of(self), HERE), place_of(self));
}

PyObject *array_compare(PyObject *left, PyObject *right, int relation) {
    static const char *const names[] = {
        [Py_LT] = "lesser",    [Py_LE] = "lesser_equal", [Py_EQ] = "equal",
        [Py_NE] = "not_equal", [Py_GT] = "greater",      [Py_GE] = "greater_equal",
    };
    return apply_binary(names[relation], left, right, false);
}
