/* These operators are not in the registry: users reach them through others. Each is one
 * instruction, so a gradient costs no more with them than with plain arithmetic. */
#include "ops/math/chain.h"

#include "ops/math/elementwise.h"

static NDArray *product_gradient(const Backward *step) {
    return product_or_zero(step->gradient, step->inputs[1 - step->input]);
}

/* A first gradient of 0 has a slope that may be infinite, so its quotient must absorb it again. */
static NDArray *quotient_gradient(const Backward *step) {
    NDArray *divisor = step->inputs[1];
    return step->input == 0
               ? chain_over(step->gradient, divisor)
               : nd_negative(product_or_zero(step->gradient, chain_over(step->output, divisor)));
}

static NDArray *gap_gradient(const Backward *step) {
    return step->input == 0 ? step->gradient : ND_ABSENT;
}

#define CHAIN_OPERATOR(function, name, opcode, ...)                                                \
    NDArray *function(NDArray *a, NDArray *b) {                                                    \
        static const Operator op = {{name, "", "", "lhs rhs", ""},                                 \
                                    .infer = elementwise_infer,                                    \
                                    ELEMENTWISE_WITH(opcode, ARITHMETIC),                          \
                                    __VA_ARGS__};                                                  \
        return operator_call(&op, ND_LIST(a, b), NULL, NULL);                                      \
    }

CHAIN_OPERATOR(chain, "multiply", OP_CHAIN_TIMES, .gradient = product_gradient,
               .saves = {SAVES_SECOND, SAVES_FIRST})
CHAIN_OPERATOR(chain_over, "divide", OP_CHAIN_OVER, .gradient = quotient_gradient,
               .saves = {SAVES_SECOND, SAVES_SECOND | SAVES_OUTPUT})
CHAIN_OPERATOR(product_or_zero, "multiply", OP_ZERO_WINS, .gradient = product_gradient,
               .saves = {SAVES_SECOND, SAVES_FIRST})
CHAIN_OPERATOR(gap_from, "subtract", OP_GAP, .gradient = gap_gradient)

NDArray *share_of_length(NDArray *side, NDArray *length) {
    NDArray *share = nd_divide(side, choose(length, length, nd_scalar(1)));
    return choose(nd_isinf(side), nd_sign(side), share);
}
