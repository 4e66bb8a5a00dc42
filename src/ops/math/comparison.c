/* Element-wise operators whose gradient is zero: comparisons, logic and rounding. */
#include "ops/math/elementwise.h"

#define ROUNDING(name, opcode, aliases, help)                                                      \
    UNARY_OPERATOR(name, NUMBERS, aliases, help, OP_##opcode, .backward = NULL)
#define PROPERTY(name, opcode, help)                                                               \
    UNARY_OPERATOR(name, ANY, "", help, OP_##opcode, .gives_mask = is_always_mask)

/* A scalar operand is rounded to the array's dtype, so that a float16 0.1 equals 0.1. */
#define RELATION(name, opcode, help)                                                               \
    BINARY_OPERATOR(name, ANY, 0, "broadcast_" #name, help, OP_##opcode,                           \
                    .gives_mask = is_always_mask)

ROUNDING(sign, SIGN, "", "-1, 0 or 1; 0 for NaN.")
ROUNDING(floor, FLOOR, "", "Rounds down.")
ROUNDING(ceil, CEIL, "", "Rounds up.")
ROUNDING(trunc, TRUNC, "fix", "Rounds toward 0.")
ROUNDING(round, ROUND, "", "Rounds to the nearest whole number; halves go away from 0.")
ROUNDING(rint, RINT, "", "Rounds to the nearest whole number; halves go down.")
BINARY_OPERATOR(floor_divide, NUMBERS, WIDENS, "",
                "Python's a // b, which rounds down. Integers give 0 where b is 0.",
                OP_FLOOR_DIVIDE, .backward = NULL)

PROPERTY(logical_not, NOT, "1 where x is 0, and 0 elsewhere.")
PROPERTY(isnan, IS_NAN, "1 where x is NaN, and 0 elsewhere.")
PROPERTY(isinf, IS_INFINITE, "1 where x is infinite, and 0 elsewhere.")
PROPERTY(isfinite, IS_FINITE, "1 where x is neither NaN nor infinite, and 0 elsewhere.")

RELATION(logical_and, AND, "1 where neither is 0, and 0 elsewhere.")
RELATION(logical_or, OR, "1 where either is not 0, and 0 elsewhere.")
RELATION(logical_xor, XOR, "1 where exactly one is not 0, and 0 elsewhere.")
RELATION(equal, EQUAL, "1 where a == b, and 0 elsewhere.")
RELATION(not_equal, NOT_EQUAL, "1 where a != b, and 0 elsewhere.")
RELATION(greater, GREATER, "1 where a > b, and 0 elsewhere.")
RELATION(greater_equal, GREATER_EQUAL, "1 where a >= b, and 0 elsewhere.")
RELATION(lesser, LESSER, "1 where a < b, and 0 elsewhere.")
RELATION(lesser_equal, LESSER_EQUAL, "1 where a <= b, and 0 elsewhere.")
