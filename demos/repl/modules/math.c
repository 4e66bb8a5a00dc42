/* The modules math and time. */
#include "values/arrays.h"
#include <math.h>
#include <time.h>

static double real(Value *value) {
    return as_number(is_array(value) ? array_scalar(value) : value, "the argument");
}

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
        double x = real(arguments[0]);                                                             \
        return result;                                                                             \
    }
#define DEFINE_REAL(name) DEFINE(name, checked_result(name(x), x))
#define DEFINE_WHOLE(name)                                                                         \
    DEFINE(name, is_integer(arguments[0]) ? arguments[0] : new_int(integer_from_float(name(x))))
#define DEFINE_TEST(name) DEFINE(name, new_bool(name(x) != 0))
#define DEFINE_PAIR(name)                                                                          \
    DEFINE(name, checked_result(name(x, real(arguments[1])), x + 0 * real(arguments[1])))

REAL_FUNCTIONS(DEFINE_REAL)
WHOLE_FUNCTIONS(DEFINE_WHOLE)
TESTS(DEFINE_TEST)
PAIR_FUNCTIONS(DEFINE_PAIR)
DEFINE(degrees, new_float(x *(180 / M_PI)))
DEFINE(radians, new_float(x *(M_PI / 180)))

static Value *math_log(Value **arguments) {
    Value *natural = checked_result(log(real(arguments[0])), real(arguments[0]));
    return arguments[1] == NULL
               ? natural
               : apply_binary(OP_DIVIDE, natural, math_log((Value *[]){arguments[1], NULL}));
}

static Value *math_prod(Value **arguments) {
    Iterator iterator = iterate(arguments[0]);
    Value *product = new_int(1);
    size_t mark = pool_mark();
    for (Value *item = NULL; iterator_next(&iterator, &item);) {
        product = pool_drain_but(mark, apply_binary(OP_MULTIPLY, product, item));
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
    double a = real(arguments[0]);
    double b = real(arguments[1]);
    double relative = (arguments[3] != NULL ? real(arguments[3]) : 1e-9) * fmax(fabs(a), fabs(b));
    double absolute = arguments[4] != NULL ? real(arguments[4]) : 0;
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

static double seconds_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

double monotonic_seconds(void) {
    return seconds_on(CLOCK_MONOTONIC);
}

static Value *time_time(Value **arguments) {
    (void)arguments;
    return new_float(seconds_on(CLOCK_REALTIME));
}

static Value *time_monotonic(Value **arguments) {
    (void)arguments;
    return new_float(monotonic_seconds());
}

/* In short naps, since Ctrl-C may be delivered to one of the library's threads. */
static Value *time_sleep(Value **arguments) {
    double left = real(arguments[0]);
    if (!(left >= 0)) {
        raise_error(ERROR_VALUE, "the time to sleep must not be negative");
    }
    fflush(stdout);
    double end = monotonic_seconds() + left;
    while (left > 0) {
        nanosleep(&(struct timespec){0, (long)(1e9 * fmin(left, 0.05))}, NULL);
        check_interrupt();
        left = end - monotonic_seconds();
    }
    return NONE;
}

const Builtin time_functions[] = {
    {"time", "", time_time, "Seconds since 1970."},
    {"monotonic", "", time_monotonic, "Seconds on a clock that is never set."},
    {"perf_counter", "", time_monotonic, "Seconds on a clock that is never set."},
    {"sleep", "seconds", time_sleep, "Waits."},
    {0},
};
