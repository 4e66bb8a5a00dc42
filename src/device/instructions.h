/* The scalar instructions of element-wise programs. Each formula is compiled as C for the CPU and
 * quoted into OpenCL C, so it may use only what both have, and the *_math.h files.
 *
 * The arguments are a, b and c, of the compute type T; for integers, U is its unsigned twin, in
 * which overflow is defined. Literals are integers or REAL, so that float code never holds a
 * double. */
#ifndef DEVICE_INSTRUCTIONS_H
#define DEVICE_INSTRUCTIONS_H

#include <stdint.h>

/* BOTH(name, arity, formula for floats, formula for integers)
 * FLOAT(name, arity, formula) and INTEGER(name, arity, formula)
 * LIBRARY(name, arity, function of OpenCL and SLEEF, SLEEF's accuracy), for floats */
/* clang-format off */
#define INSTRUCTIONS(BOTH, FLOAT, INTEGER, LIBRARY)                                                \
    BOTH(COPY, 1, a, a)                                                                            \
    BOTH(FIRST, 2, a, a) /* b is read only so that its poison spreads */                           \
    BOTH(TRUTH, 1, a != 0, a != 0)                                                                 \
    BOTH(NEGATIVE, 1, -a, 0 - (U)a)                                                                \
    BOTH(ABS, 1, fabs(a), a < 0 ? 0 - (U)a : (U)a)                                                 \
    BOTH(SIGN, 1, (a > 0) - (a < 0), (a > 0) - (a < 0))                                            \
    BOTH(SQUARE, 1, a * a, (U)a * (U)a)                                                            \
    BOTH(RELU, 1, a <= 0 ? 0 : a, a >= 0 ? a : 0)                                                  \
    BOTH(FLOOR, 1, floor(a), a)                                                                    \
    BOTH(CEIL, 1, ceil(a), a)                                                                      \
    BOTH(TRUNC, 1, trunc(a), a)                                                                    \
    BOTH(ROUND, 1, round(a), a)                                                                    \
    BOTH(RINT, 1, a <= floor(a) + REAL(0.5) ? floor(a) : ceil(a), a)                               \
    BOTH(NOT, 1, a == 0, a == 0)                                                                   \
    BOTH(IS_NAN, 1, a != a, 0)                                                                     \
    BOTH(IS_INFINITE, 1, fabs(a) == INFINITY, 0)                                                   \
    BOTH(IS_FINITE, 1, fabs(a) < INFINITY, 1)                                                      \
    BOTH(CUBE, 1, a * a * a, (U)a * (U)a * (U)a)                                                   \
    FLOAT(RSQUARE, 1, (1 / a) * (1 / a))                                                           \
    FLOAT(RSQRT, 1, 1 / sqrt(a))                                                                   \
    FLOAT(RCBRT, 1, 1 / cbrt(a))                                                                   \
    FLOAT(DEGREES, 1, a * REAL(57.29577951308232))                                                 \
    FLOAT(RADIANS, 1, a * REAL(0.017453292519943295))                                              \
    FLOAT(RECIPROCAL, 1, 1 / a)                                                                    \
    FLOAT(SQRT, 1, sqrt(a))                                                                        \
    FLOAT(EXP, 1, exp(a))                                                                          \
    FLOAT(TANH, 1, NAMED(saturating_tanh)(a))                                                      \
    FLOAT(SIGMOID, 1, NAMED(logistic)(a))                                                          \
    LIBRARY(LOG, 1, log, u10)                                                                      \
    LIBRARY(SIN, 1, sin, u10)                                                                      \
    LIBRARY(COS, 1, cos, u10)                                                                      \
    LIBRARY(TAN, 1, tan, u10)                                                                      \
    LIBRARY(ASIN, 1, asin, u10)                                                                    \
    LIBRARY(ACOS, 1, acos, u10)                                                                    \
    LIBRARY(ATAN, 1, atan, u10)                                                                    \
    LIBRARY(CBRT, 1, cbrt, u10)                                                                    \
    LIBRARY(EXPM1, 1, expm1, u10)                                                                  \
    LIBRARY(LOG2, 1, log2, u10)                                                                    \
    LIBRARY(LOG10, 1, log10, u10)                                                                  \
    LIBRARY(LOG1P, 1, log1p, u10)                                                                  \
    LIBRARY(ERF, 1, erf, u10)                                                                      \
    LIBRARY(TGAMMA, 1, tgamma, u10)                                                                \
    LIBRARY(LGAMMA, 1, lgamma, u10)                                                                \
    LIBRARY(ERFC, 1, erfc, u15)                                                                    \
    FLOAT(SINH, 1, sinh(a)) /* SLEEF's forms of these four overflow early */                       \
    FLOAT(COSH, 1, cosh(a))                                                                        \
    FLOAT(ASINH, 1, asinh(a))                                                                      \
    FLOAT(ACOSH, 1, acosh(a))                                                                      \
    LIBRARY(ATANH, 1, atanh, u10)                                                                  \
    BOTH(ADD, 2, a + b, (U)a + (U)b)                                                               \
    BOTH(SUBTRACT, 2, a - b, (U)a - (U)b)                                                          \
    BOTH(MULTIPLY, 2, a * b, (U)a * (U)b)                                                          \
    BOTH(DIVIDE, 2, a / b, b == 0 ? 0 : b == -1 ? (T)(0 - (U)a) : a / b)                           \
    BOTH(FLOOR_DIVIDE, 2, NAMED(floor_quotient)(a, b), AT_WIDTH(floor_quotient, a, b))             \
    BOTH(MODULO, 2, NAMED(modulo)(a, b), AT_WIDTH(modulo, a, b))                                   \
    FLOAT(HYPOT, 2, hypot(a, b))                                                                   \
    LIBRARY(ATAN2, 2, atan2, u10)                                                                  \
    LIBRARY(POWER, 2, pow, u10)                                                                    \
    INTEGER(INTEGER_POWER, 2, AT_WIDTH(power, a, b))                                               \
    BOTH(CHAIN_TIMES, 2, NAMED(absorb)(a, a * b), 0) /* of a gradient and a slope */               \
    BOTH(CHAIN_OVER, 2, NAMED(absorb)(a, a / b), 0)                                                \
    BOTH(ZERO_WINS, 2, NAMED(absorb)(a, NAMED(absorb)(b, a * b)), 0)                               \
    BOTH(GAP, 2, a == b ? 0 : a - b, 0) /* 0 between equal infinities */                           \
    FLOAT(TANH_BACKWARD, 2, NAMED(absorb)(a, a * (1 - b * b))) /* of the gradient and the output */\
    FLOAT(SIGMOID_BACKWARD, 2, NAMED(absorb)(a, a * (b * (1 - b))))                                \
    BOTH(MAXIMUM, 2, ((a >= b) | (a != a)) ? a : b, a >= b ? a : b)                                \
    BOTH(MINIMUM, 2, ((a <= b) | (a != a)) ? a : b, a <= b ? a : b)                                \
    BOTH(EQUAL, 2, a == b, a == b)                                                                 \
    BOTH(NOT_EQUAL, 2, a != b, a != b)                                                             \
    BOTH(GREATER, 2, a > b, a > b)                                                                 \
    BOTH(GREATER_EQUAL, 2, a >= b, a >= b)                                                         \
    BOTH(LESSER, 2, a < b, a < b)                                                                  \
    BOTH(LESSER_EQUAL, 2, a <= b, a <= b)                                                          \
    BOTH(AND, 2, (a != 0) & (b != 0), (a != 0) & (b != 0))                                         \
    BOTH(OR, 2, (a != 0) | (b != 0), (a != 0) | (b != 0))                                          \
    BOTH(XOR, 2, (a != 0) != (b != 0), (a != 0) != (b != 0))                                       \
    BOTH(WHERE, 3, a != 0 ? b : c, a != 0 ? b : c)                                                 \
    INTEGER(RANDOM_BITS, 3, random_bits(a, b, c)) /* key, counter, how many; a and c are uniform */            \
    INTEGER(RANDOM_BELOW, 3, random_below_32(a, b, c)) /* key, counter, span */                    \
    INTEGER(WIDE_RANDOM_BELOW, 3, random_below_64(a, b, c))                                        \
    INTEGER(HUGE_RANDOM_BELOW, 3, random_below_128(a, b, c))                                       \
    FLOAT(ERFINV, 1, NAMED(inverse_erf)(a)) /* this and the rest need special_math.h */            \
    FLOAT(POLYGAMMA, 2, NAMED(polygamma)(a, b))                                                    \
    FLOAT(GAMMA_SAMPLE, 3, NAMED(gamma_sample)(a, b, c))                                           \
    FLOAT(POISSON_SAMPLE, 3, NAMED(poisson_sample)(a, b, c))
/* clang-format on */

#define INSTRUCTION_OPCODE(name, ...) OP_##name,
typedef enum Opcode {
    OP_LOAD,     /* the input operand that arguments[0] numbers */
    OP_CONSTANT, /* the constant that arguments[0] numbers */
    OP_POSITION, /* the element's row-major number, as int64 */
    OP_CONVERT,  /* floats saturate into int32 or int64, and narrower integers then wrap */
    INSTRUCTIONS(INSTRUCTION_OPCODE, INSTRUCTION_OPCODE, INSTRUCTION_OPCODE, INSTRUCTION_OPCODE)
    OPCODE_LIMIT
} Opcode;
#undef INSTRUCTION_OPCODE

extern const uint8_t opcode_arities[OPCODE_LIMIT];

/* How many of an instruction's arguments are results of earlier instructions. */
static inline int opcode_arity(Opcode opcode) {
    return opcode_arities[opcode];
}

enum {
    LONG_FUNCTION_COST = 8
};

/* Roughly, in additions. */
int opcode_cost(Opcode opcode);

#endif
