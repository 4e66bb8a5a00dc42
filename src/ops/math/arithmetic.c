/* Element-wise arithmetic and selection. Their gradients need nothing but each other. */
#include "ops/math/elementwise.h"

static void select_backward(const Backward *step) {
    Array *condition = step->inputs[0];
    SHARE(step, 1, choose(condition, step->gradients[0], op_scalar(0)));
    SHARE(step, 2, choose(condition, op_scalar(0), step->gradients[0]));
}

PRIVATE_OPERATOR(select, "where", "condition x y", ROLES(ND_ROLE_CONDITION),
                 ELEMENTWISE(OP_WHERE, .backward = select_backward,
                             .saves = {0, SAVES_FIRST, SAVES_FIRST}, .gives_mask = moves_masks));

Array *choose_into(Array *out, Array *condition, Array *x, Array *y) {
    return op_apply_into(out, &select_operator, INPUTS(condition, x, y), NULL);
}

PRIVATE_OPERATOR(first, "depend_on", "value witness", ROLES(ND_ROLE_VALUE, ND_ROLE_SHAPE),
                 ELEMENTWISE(OP_FIRST, .backward = pass_gradient_on));

Array *depend_on(Array *value, Array *witness) {
    return op_apply(&first_operator, INPUTS(value, witness), NULL);
}

static void pass_gradient_to_formula(const Backward *step) {
    step->shares[1] = step->gradients[0];
}

PRIVATE_OPERATOR(stand_in, "with_gradient_of", "value formula", ROLES(ND_ROLE_SHAPE),
                 ELEMENTWISE(OP_FIRST, .backward = pass_gradient_to_formula));

Array *with_gradient_of(Array *value, Array *formula) {
    return op_apply(&stand_in_operator, INPUTS(op_detach(value), formula), NULL);
}

/* clang-format off */
UNARY(negative, NEGATIVE, NUMBERS, "-x.", 0, op_negative(g))
UNARY(abs, ABS, NUMBERS, "The absolute value.", SAVES_FIRST, chain(g, op_sign(x)))
UNARY(square, SQUARE, NUMBERS, "x * x.", SAVES_FIRST, chain(g, op_add(x, x)))
UNARY(relu, RELU, NUMBERS, "max(x, 0).", SAVES_OUTPUT, choose(y, g, op_scalar(0)))

BINARY(add, ADD, ANY, "broadcast_add broadcast_plus elemwise_add", "a + b.", 0, g, 0, g, NULL)
BINARY(subtract, SUBTRACT, NUMBERS, "broadcast_sub broadcast_minus elemwise_sub", "a - b.",
       0, g, 0, op_negative(g), negates_mask)
BINARY(multiply, MULTIPLY, ANY, "broadcast_mul elemwise_mul", "a * b.",
       SAVES_SECOND, product_or_zero(g, b), SAVES_FIRST, product_or_zero(g, a), combines_masks)
BINARY(divide, DIVIDE, NUMBERS, "broadcast_div elemwise_div true_divide",
       "a / b. Integers truncate, and give 0 where b is 0.",
       SAVES_SECOND, chain_over(g, b),
       SAVES_SECOND | SAVES_OUTPUT, op_negative(chain(g, op_divide(y, b))), NULL)
BINARY(modulo, MODULO, NUMBERS, "broadcast_mod",
       "The remainder, with b's sign as in Python; 0 where b is 0.",
       0, g, SAVES_BOTH, op_negative(chain(g, op_floor(op_divide(a, b)))), NULL)
/* clang-format on */

Array *recorded_add(Array *a, Array *b, Array *out) {
    return primitive_apply(&(Call){&add_operator, NULL, (Array *[]){a, b}, 2, out});
}

/* As in MXNet, a tie goes to the first input, unless that is only a number. */
static Array *where_chosen(const Backward *step, int input) {
    static BinaryFunction *const beats[2][2] = {{op_lesser, op_lesser_equal},
                                                {op_greater, op_greater_equal}};
    bool wins_ties = input == 0 || (step->edges[0].node == NULL && input_shape(step, 0)->ndim == 0);
    Array *is_chosen = beats[step->op->variant == OP_MAXIMUM][wins_ties](step->inputs[input],
                                                                         step->inputs[1 - input]);
    return choose(is_chosen, step->gradients[0], op_scalar(0));
}

static void extreme_backward(const Backward *step) {
    SHARE(step, 0, where_chosen(step, 0));
    SHARE(step, 1, where_chosen(step, 1));
}

/* These compare, so they round a scalar operand to the array's dtype. */
#define EXTREME(name, opcode, help)                                                                \
    BINARY_OPERATOR(name, ANY, 0, "broadcast_" #name, help, opcode, .backward = extreme_backward,  \
                    .saves = {SAVES_BOTH, SAVES_BOTH}, .gives_mask = combines_masks)

EXTREME(maximum, OP_MAXIMUM, "The greater of the two; NaN if either is.")
EXTREME(minimum, OP_MINIMUM, "The lesser of the two; NaN if either is.")

#define ZERO_WINS(function, label, opcode, ...)                                                    \
    PRIVATE_OPERATOR(function, label, "lhs rhs", .traits = WIDENS,                                 \
                     ELEMENTWISE(opcode, __VA_ARGS__));                                            \
    Array *function(Array *a, Array *b) {                                                          \
        return temporary(                                                                          \
            primitive_apply(&(Call){&function##_operator, NULL, (Array *[]){a, b}, 2}));           \
    }

/* A first gradient of 0 has a slope that may be infinite, so its quotient must absorb it again. */
BINARY_BACKWARD(chain_over, chain_over(g, b), op_negative(product_or_zero(g, chain_over(y, b))))

ZERO_WINS(chain, "multiply", OP_CHAIN_TIMES, .backward = multiply_backward,
          .saves = {SAVES_SECOND, SAVES_FIRST})
ZERO_WINS(chain_over, "divide", OP_CHAIN_OVER, .backward = chain_over_backward,
          .saves = {SAVES_SECOND, SAVES_SECOND | SAVES_OUTPUT})
ZERO_WINS(product_or_zero, "multiply", OP_ZERO_WINS, .backward = multiply_backward,
          .saves = {SAVES_SECOND, SAVES_FIRST})
ZERO_WINS(gap_from, "subtract", OP_GAP, .backward = pass_gradient_on)
