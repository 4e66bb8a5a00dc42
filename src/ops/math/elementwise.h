/* Defining element-wise primitives. Such an operator's variant is its opcode.
 *
 * In the formula of a gradient, x is the input, or a and b are the inputs; y is the result, and g
 * is the result's gradient. `needs` says which of those the tape must save for it. */
#ifndef OPS_MATH_ELEMENTWISE_H
#define OPS_MATH_ELEMENTWISE_H

#include "dispatch/masks.h"
#include "ops/math/math.h"

/* Broadcasts all of the inputs together. */
bool elementwise_infer(const Call *call, Signature *result);
Array *elementwise_produce(const Call *call, const Signature *result);
bool elementwise_write(const Call *call, Array *target);

/* clang-format off */
#define ELEMENTWISE(opcode, ...)                                                                   \
    .variant = (opcode),                                                                           \
    PRIMITIVE(.infer = elementwise_infer, .write = elementwise_write,                              \
              .produce = elementwise_produce, .writes_anywhere = true, __VA_ARGS__)

/* Powers, exponentials and logarithms would soon leave float16's range, or lose their digits. */
#define AUTOCAST_OF(opcode, ...) \
    ((opcode) == OP_SQUARE || (opcode) == OP_POWER || (opcode) == OP_RECIPROCAL || (opcode) == OP_RSQRT || \
     (opcode) == OP_EXP || (opcode) == OP_EXPM1 || (opcode) == OP_SINH || (opcode) == OP_COSH || \
     (opcode) == OP_LOG || (opcode) == OP_LOG1P || (opcode) == OP_LOG2 || (opcode) == OP_LOG10 ? AUTOCAST_WIDE : 0)

/* Each defines the operator, op_name and nd_name. The rest is what ELEMENTWISE takes. */
#define UNARY_OPERATOR(name, dtypes, aliases, help, ...)                                           \
    OPERATOR(name, aliases, "data", help, .accepts = ACCEPTS_##dtypes, .traits = AUTOCAST_OF(__VA_ARGS__), ELEMENTWISE(__VA_ARGS__));  \
    UnaryFunction op_##name;                                                                       \
    Array *op_##name(Array *x) {                                                                   \
        return temporary(primitive_apply(&(Call){&name##_operator, NULL, &x, 1}));                 \
    }                                                                                              \
    PUBLIC_UNARY(name, NDOptions)

#define BINARY_OPERATOR(name, dtypes, own_traits, aliases, help, ...)                              \
    OPERATOR(name, aliases, "lhs rhs", help, .accepts = ACCEPTS_##dtypes, .traits = (own_traits) | AUTOCAST_OF(__VA_ARGS__),  \
             ELEMENTWISE(__VA_ARGS__));                                                            \
    BinaryFunction op_##name;                                                                      \
    Array *op_##name(Array *a, Array *b) {                                                         \
        return temporary(primitive_apply(&(Call){&name##_operator, NULL, (Array *[]){a, b}, 2}));  \
    }                                                                                              \
    PUBLIC_BINARY(name, NDOptions)

#define UNARY(name, opcode, dtypes, help, needs, gradient)                                         \
    static void name##_backward(const Backward *step) {                                            \
        Array *g = step->gradients[0];                                                             \
        __attribute__((unused)) Array *x = step->inputs[0];                                        \
        __attribute__((unused)) Array *y = step->results[0];                                       \
        step->shares[0] = (gradient);                                                              \
    }                                                                                              \
    UNARY_OPERATOR(name, dtypes, "", help, OP_##opcode, .backward = name##_backward,               \
                   .saves = {needs})

#define BINARY_BACKWARD(name, of_a, of_b)                                                          \
    static void name##_backward(const Backward *step) {                                            \
        Array *g = step->gradients[0];                                                             \
        __attribute__((unused)) Array *a = step->inputs[0];                                        \
        __attribute__((unused)) Array *b = step->inputs[1];                                        \
        __attribute__((unused)) Array *y = step->results[0];                                       \
        SHARE(step, 0, of_a);                                                                      \
        SHARE(step, 1, of_b);                                                                      \
    }

/* For arithmetic. Its rule for masks (see dispatch/masks.h) may be NULL. */
#define BINARY(name, opcode, dtypes, aliases, help, a_needs, of_a, b_needs, of_b, mask_rule)       \
    BINARY_BACKWARD(name, of_a, of_b)                                                              \
    BINARY_OPERATOR(name, dtypes, WIDENS, aliases, help, OP_##opcode,                              \
                    .backward = name##_backward, .saves = {a_needs, b_needs},                      \
                    .gives_mask = (mask_rule))
/* clang-format on */

#endif
