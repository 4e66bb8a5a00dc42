/* The scalar instructions of element-wise programs. Each formula is compiled as C for the CPU and
 * quoted into OpenCL C, so it may use only what both have, and scalar_math.h.
 *
 * The arguments are a, b and c, of the compute type T; for integers, U is its unsigned twin, in
 * which overflow is defined. Literals are integers, so that float code never holds a double. */
#ifndef DEVICE_INSTRUCTIONS_H
#define DEVICE_INSTRUCTIONS_H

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
    BOTH(RELU, 1, a <= 0 ? 0 : a, a <= 0 ? 0 : a)                                                  \
    BOTH(FLOOR, 1, floor(a), a)                                                                    \
    BOTH(CEIL, 1, ceil(a), a)                                                                      \
    FLOAT(RECIPROCAL, 1, 1 / a)                                                                    \
    FLOAT(SQRT, 1, sqrt(a))                                                                        \
    FLOAT(EXP, 1, exp(a))                                                                          \
    FLOAT(TANH, 1, NAMED(saturating_tanh)(a))                                                      \
    FLOAT(SIGMOID, 1, NAMED(logistic)(a))                                                          \
    LIBRARY(LOG, 1, log, u10)                                                                      \
    LIBRARY(SIN, 1, sin, u10)                                                                      \
    LIBRARY(COS, 1, cos, u10)                                                                      \
    BOTH(ADD, 2, a + b, (U)a + (U)b)                                                               \
    BOTH(SUBTRACT, 2, a - b, (U)a - (U)b)                                                          \
    BOTH(MULTIPLY, 2, a * b, (U)a * (U)b)                                                          \
    BOTH(DIVIDE, 2, a / b, b == 0 ? 0 : b == -1 ? (T)(0 - (U)a) : a / b)                           \
    LIBRARY(POWER, 2, pow, u10)                                                                    \
    INTEGER(INTEGER_POWER, 2, integer_power(a, b))                                                 \
    BOTH(MAXIMUM, 2, ((a >= b) | (a != a)) ? a : b, a >= b ? a : b)                                \
    BOTH(MINIMUM, 2, ((a <= b) | (a != a)) ? a : b, a <= b ? a : b)                                \
    BOTH(EQUAL, 2, a == b, a == b)                                                                 \
    BOTH(NOT_EQUAL, 2, a != b, a != b)                                                             \
    BOTH(GREATER, 2, a > b, a > b)                                                                 \
    BOTH(GREATER_EQUAL, 2, a >= b, a >= b)                                                         \
    BOTH(LESSER, 2, a < b, a < b)                                                                  \
    BOTH(LESSER_EQUAL, 2, a <= b, a <= b)                                                          \
    BOTH(WHERE, 3, a != 0 ? b : c, a != 0 ? b : c)                                                 \
    INTEGER(RANDOM_BITS, 3, random_bits(a, b, c)) /* key, counter, how many bits */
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

/* How many of an instruction's arguments are results of earlier instructions. */
int opcode_arity(Opcode opcode);

#endif
