/* Element-wise operators of two arrays. In a gradient, a and b are the inputs, y the output, and g
 * the output's gradient. */
#include "ops/math/elementwise.h"

#include <math.h>

/* SMOOTH(name, opcode, dtypes, aliases, help, needs for a, gradient of a, the same two for b)
 * FLAT(name, opcode, dtypes, aliases, help), whose gradients are zero */
/* clang-format off */
#define BINARY_OPERATORS(SMOOTH, FLAT)                                                             \
    SMOOTH(add, ADD, ANY, "broadcast_add broadcast_plus elemwise_add", "a + b.", 0, g, 0, g)       \
    SMOOTH(subtract, SUBTRACT, NUMBERS, "broadcast_sub broadcast_minus elemwise_sub", "a - b.",    \
           0, g, 0, nd_negative(g))                                                                \
    SMOOTH(multiply, MULTIPLY, ANY, "broadcast_mul elemwise_mul", "a * b.",                        \
           SAVES_SECOND, product_or_zero(g, b), SAVES_FIRST, product_or_zero(g, a))                \
    SMOOTH(divide, DIVIDE, NUMBERS, "broadcast_div elemwise_div true_divide",                      \
           "a / b. Integers truncate, and give 0 where b is 0.",                                   \
           SAVES_SECOND, chain_over(g, b),                                                         \
           SAVES_SECOND | SAVES_OUTPUT, nd_negative(chain(g, nd_divide(y, b))))                    \
    SMOOTH(power, POWER, NUMBERS, "broadcast_power", "a to the power b.",                          \
           SAVES_BOTH, chain(g, slope_by_base(a, b)),                                              \
           SAVES_FIRST | SAVES_OUTPUT, chain(g, slope_by_exponent(a, y)))                          \
    SMOOTH(maximum, MAXIMUM, ANY, "broadcast_maximum", "The greater of the two; NaN if either is.",\
           SAVES_BOTH, if_chosen(step, nd_greater_equal(a, b), nd_greater(a, b)),                  \
           SAVES_BOTH, if_chosen(step, nd_greater_equal(b, a), nd_greater(b, a)))                  \
    SMOOTH(minimum, MINIMUM, ANY, "broadcast_minimum", "The lesser of the two; NaN if either is.", \
           SAVES_BOTH, if_chosen(step, nd_lesser_equal(a, b), nd_lesser(a, b)),                    \
           SAVES_BOTH, if_chosen(step, nd_lesser_equal(b, a), nd_lesser(b, a)))                    \
    SMOOTH(modulo, MODULO, NUMBERS, "broadcast_mod",                                               \
           "The remainder, with b's sign as in Python; 0 where b is 0.",                           \
           0, g, SAVES_BOTH, nd_negative(chain(g, nd_floor(nd_divide(a, b)))))                    \
    SMOOTH(hypot, HYPOT, FLOATS, "broadcast_hypot", "sqrt(a * a + b * b), without overflow.",      \
           SAVES_FIRST | SAVES_OUTPUT, chain(g, share_of_length(a, y)),                            \
           SAVES_SECOND | SAVES_OUTPUT, chain(g, share_of_length(b, y)))                           \
    FLAT(floor_divide, FLOOR_DIVIDE, NUMBERS, "",                                                  \
         "Python's a // b, which rounds down. Integers give 0 where b is 0.")                      \
    FLAT(logical_and, AND, ANY, "broadcast_logical_and", "1 where neither is 0, and 0 elsewhere.") \
    FLAT(logical_or, OR, ANY, "broadcast_logical_or", "1 where either is not 0, and 0 elsewhere.") \
    FLAT(logical_xor, XOR, ANY, "broadcast_logical_xor",                                           \
         "1 where exactly one is not 0, and 0 elsewhere.")                                         \
    FLAT(equal, EQUAL, ANY, "broadcast_equal", "1 where a == b, and 0 elsewhere.")                 \
    FLAT(not_equal, NOT_EQUAL, ANY, "broadcast_not_equal", "1 where a != b, and 0 elsewhere.")     \
    FLAT(greater, GREATER, ANY, "broadcast_greater", "1 where a > b, and 0 elsewhere.")            \
    FLAT(greater_equal, GREATER_EQUAL, ANY, "broadcast_greater_equal",                             \
         "1 where a >= b, and 0 elsewhere.")                                                       \
    FLAT(lesser, LESSER, ANY, "broadcast_lesser", "1 where a < b, and 0 elsewhere.")               \
    FLAT(lesser_equal, LESSER_EQUAL, ANY, "broadcast_lesser_equal",                                \
         "1 where a <= b, and 0 elsewhere.")
/* clang-format on */

/* b * a^(b - 1), except that a^0 is flat even at a = 0, where the formula gives 0 * inf. */
static NDArray *slope_by_base(NDArray *a, NDArray *b) {
    OWNED Array *exponent = array_if_handle_is_one(b);
    if (exponent != NULL && exponent->storage->is_number) {
        double power = (double)exponent->storage->number;
        return power == 0 ? nd_zeros_like(a) : times(nd_power(a, nd_scalar(power - 1)), power);
    }
    NDArray *is_flat = nd_multiply(nd_equal(a, nd_scalar(0)), nd_equal(b, nd_scalar(0)));
    return nd_multiply(b, nd_power(a, nd_add(nd_subtract(b, nd_scalar(1)), is_flat)));
}

/* y * log(a), except that 0^b is flat in b. */
static NDArray *slope_by_exponent(NDArray *a, NDArray *y) {
    OWNED Array *base = array_if_handle_is_one(a);
    if (base != NULL && base->storage->is_number) {
        double number = (double)base->storage->number;
        return number == 0 || number == 1 ? nd_zeros_like(y) : times(y, log(number));
    }
    return product_or_zero(y, nd_log(nd_add(a, nd_equal(a, nd_scalar(0)))));
}

/* As in MXNet, a tie goes to the first input, unless that is only a number. */
static NDArray *if_chosen(const Backward *step, NDArray *with_ties, NDArray *without_ties) {
    bool first_is_number = step->edges[0].node == NULL && input_shape(step, 0)->ndim == 0;
    NDArray *chosen = step->input == 0 || first_is_number ? with_ties : without_ties;
    return nd_where(chosen, step->gradient, nd_scalar(0));
}

/* Dividing pixels by 255 is so common that the 0s and 1s would go unnoticed. */
static bool binary_infer(const Call *call, Signature *result) {
    if (call->op->variant == OP_DIVIDE && nd_dtype_size(result->dtype) == 1 &&
        call->inputs[1]->storage->is_number) {
        return FAIL(ND_ERROR_DTYPE,
                    "dividing %s by a number would drop the fraction; cast the array to float32 "
                    "first (nd_cast, or astype), or use floor_divide",
                    nd_dtype_name(result->dtype));
    }
    return elementwise_infer(call, result);
}

static bool binary_gives_mask(const Call *call) {
    switch (call->op->variant) {
    case OP_MULTIPLY:
    case OP_MAXIMUM:
    case OP_MINIMUM:
        return combines_masks(call);
    case OP_SUBTRACT:
        return negates_mask(call);
    default:
        return OPCODE_IS_TEST(call->op->variant);
    }
}

/* An operator that compares rounds a number to the array's dtype, so that a float16 0.1 equals 0.1.
 */
#define TRAITS_OF(opcode)                                                                          \
    (OPCODE_IS_TEST(opcode) || (opcode) == OP_MAXIMUM || (opcode) == OP_MINIMUM ? 0 : ARITHMETIC)

#define DEFINE_OPERATOR(name, opcode, dtypes, aliases, help, ...)                                  \
    const Operator name##_operator = {{#name, "nd_" #name, aliases, "lhs rhs", help},              \
                                      .accepts = ACCEPTS_##dtypes,                                 \
                                      .infer = binary_infer,                                       \
                                      .gives_mask = binary_gives_mask,                             \
                                      ELEMENTWISE_WITH(OP_##opcode, TRAITS_OF(OP_##opcode)),       \
                                      __VA_ARGS__};                                                \
    NDArray *(nd_##name)(NDArray * a, NDArray * b, const NDOptions *options) {                     \
        return operator_call(&name##_operator, ND_LIST(a, b), options, NULL);                      \
    }

#define DEFINE_SMOOTH(name, opcode, dtypes, aliases, help, a_needs, of_a, b_needs, of_b)           \
    static NDArray *name##_gradient(const Backward *step) {                                        \
        __attribute__((unused)) NDArray *g = step->gradient;                                       \
        __attribute__((unused)) NDArray *a = step->inputs[0];                                      \
        __attribute__((unused)) NDArray *b = step->inputs[1];                                      \
        __attribute__((unused)) NDArray *y = step->output;                                         \
        if (step->input == 0) {                                                                    \
            return of_a;                                                                           \
        }                                                                                          \
        return of_b;                                                                               \
    }                                                                                              \
    DEFINE_OPERATOR(name, opcode, dtypes, aliases, help, .gradient = name##_gradient,              \
                    .saves = {a_needs, b_needs})
#define DEFINE_FLAT(...) DEFINE_OPERATOR(__VA_ARGS__, .gradient = NULL)

BINARY_OPERATORS(DEFINE_SMOOTH, DEFINE_FLAT)

static NDArray *add_n_compose(const Composition *self) {
    NDArray *total = self->inputs[0];
    for (int item = 1; item < self->input_count; item++) {
        total = nd_add(total, self->inputs[item]);
    }
    return total;
}

COMPOSED_OPERATOR(add_n, "ElementWiseSum", "arrays...", "The sum of one or more arrays.",
                  .traits = WIDENS);

NDArray *(nd_add_n)(NDList arrays, const NDOptions *options) {
    return operator_call(&add_n_operator, arrays, options, NULL);
}

const Operator *const binary_operators[] = {
    BINARY_OPERATORS(LIST_OPERATOR, LIST_OPERATOR) & add_n_operator, NULL};
