/* The module math. */
#include "modules/modules.h"
#include <math.h>

/* C gives NaN or an infinity where Python raises. */
static Value *checked_result(double result, double input) {
    if (isfinite(input) && !isfinite(result)) {
        bool overflows = isinf(result) && fabs(input) > 1;
        raise_error(overflows ? ERROR_OVERFLOW : ERROR_VALUE, "math %s error",
                    overflows ? "range" : "domain");
    }
    return new_float(result);
}

/* clang-format off */
#define REAL_FUNCTIONS(ROW)                                                                        \
    ROW(sqrt) ROW(exp) ROW(expm1) ROW(log2) ROW(log10) ROW(log1p) ROW(sin) ROW(cos) ROW(tan)       \
    ROW(asin) ROW(acos) ROW(atan) ROW(sinh) ROW(cosh) ROW(tanh) ROW(erf) ROW(lgamma) ROW(fabs)
#define WHOLE_FUNCTIONS(ROW) ROW(floor) ROW(ceil) ROW(trunc)
#define TESTS(ROW) ROW(isnan) ROW(isinf) ROW(isfinite)
#define PAIR_FUNCTIONS(ROW) ROW(pow) ROW(atan2) ROW(hypot)
/* clang-format on */

#define DEFINE(name, result)                                                                       \
    static Value *math_##name(Value **arguments) {                                                 \
        double x = as_real(arguments[0]);                                                          \
        return result;                                                                             \
    }
#define DEFINE_REAL(name) DEFINE(name, checked_result(name(x), x))
#define DEFINE_WHOLE(name)                                                                         \
    DEFINE(name, is_integer(arguments[0]) ? arguments[0] : new_int(integer_from_float(name(x))))
#define DEFINE_TEST(name) DEFINE(name, new_bool(name(x) != 0))
#define DEFINE_PAIR(name)                                                                          \
    DEFINE(name, checked_result(name(x, as_real(arguments[1])), x + 0 * as_real(arguments[1])))

REAL_FUNCTIONS(DEFINE_REAL)
WHOLE_FUNCTIONS(DEFINE_WHOLE)
TESTS(DEFINE_TEST)
PAIR_FUNCTIONS(DEFINE_PAIR)
DEFINE(degrees, new_float(x *(180 / M_PI)))
DEFINE(radians, new_float(x *(M_PI / 180)))

static Value *math_log(Value **arguments) {
    Value *natural = checked_result(log(as_real(arguments[0])), as_real(arguments[0]));
    return arguments[1] == NULL
               ? natural
               : apply_binary(OP_DIVIDE, natural, math_log((Value *[]){arguments[1], NULL}));
}

static Value *math_prod(Value **arguments) {
    Iterator iterator = iterate(arguments[0]);
    Value *product = new_int(1);
    size_t mark = pool_mark();
    for (Value *item = NULL; iterator_next(&iterator, &item);) {
        product = pool_drain_except(mark, apply_binary(OP_MULTIPLY, product, item));
    }
    return product;
}

static Value *math_factorial(Value **arguments) {
    int64_t number = as_integer(arguments[0], "the argument");
    if (number < 0) {
        raise_error(ERROR_VALUE, "a negative number has no factorial");
    }
    return math_prod((Value *[]){new_range(number, 0, -1)});
}

static Value *math_isclose(Value **arguments) {
    double a = as_real(arguments[0]);
    double b = as_real(arguments[1]);
    double relative =
        (arguments[3] != NULL ? as_real(arguments[3]) : 1e-9) * fmax(fabs(a), fabs(b));
    double absolute = arguments[4] != NULL ? as_real(arguments[4]) : 0;
    return new_bool(a == b || (isfinite(a - b) && fabs(a - b) <= fmax(relative, absolute)));
}

#define OF_ONE(name) {#name, "x", math_##name, "As in Python."},
#define OF_TWO(name) {#name, "x, y", math_##name, "As in Python."},

/* clang-format off */
const Builtin math_functions[] = {
    REAL_FUNCTIONS(OF_ONE) WHOLE_FUNCTIONS(OF_ONE) TESTS(OF_ONE) PAIR_FUNCTIONS(OF_TWO)
    OF_ONE(degrees) OF_ONE(radians) OF_ONE(factorial) OF_ONE(prod)
    {"log", "x, base=e", math_log, "The logarithm."},
    {"isclose", "a, b, *, rel_tol=1e-09, abs_tol=0.0", math_isclose, "As in Python."},
    {0},
};
/* clang-format on */
