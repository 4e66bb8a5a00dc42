/* Many contributions to a 16-bit gradient. A sum of ones in bfloat16 would stop at 256. */
#include "support.h"

enum {
    USES = 300
};

static NDArray *narrow_leaf(NDShape shape) {
    return with_grad(nd_ones(shape, .dtype = ND_BFLOAT16));
}

static NDArray *add_up(NDArray *loss, NDArray *term) {
    return nd_add(loss, nd_sum(nd_cast(term, ND_FLOAT32)));
}

TEST(every_use_of_a_narrow_value_counts, EACH_DEVICE) {
    NDArray *plain = narrow_leaf(ND_SHAPE(1));
    NDArray *factor = narrow_leaf(ND_SHAPE(1, 1));
    NDArray *sliced = narrow_leaf(ND_SHAPE(3));
    NDArray *behind = narrow_leaf(ND_SHAPE(1));
    NDArray *one = nd_ones(ND_SHAPE(1, 1), .dtype = ND_BFLOAT16);
    ND_RECORD;
    NDArray *doubled = nd_add(behind, behind);
    NDArray *loss = VECTOR(0);
    for (int use = 0; use < USES; use++) {
        loss = add_up(add_up(loss, plain), doubled);
        loss = add_up(loss, nd_dot(one, factor));
        loss = add_up(loss, nd_index(sliced, ND_RANGE(use % 2, 2)));
    }
    CHECK_VALUES(nd_gradient(loss, doubled, .retain_graph = true), USES);
    nd_backward(loss);
    CHECK_VALUES(nd_grad(plain), USES);
    CHECK_VALUES(nd_grad(factor), USES);
    CHECK_VALUES(nd_grad(sliced), USES / 2.0, USES, 0);
    CHECK_VALUES(nd_grad(behind), 2 * USES);
}

TEST(uses_between_writes_to_other_elements_count, EACH_DEVICE) {
    NDArray *leaf = narrow_leaf(ND_SHAPE(2));
    ND_RECORD;
    NDArray *copy = nd_identity(leaf);
    NDArray *loss = VECTOR(0);
    for (int use = 0; use < USES; use++) {
        nd_assign(nd_index(copy, ND_RANGE(1, 2)), nd_scalar(use));
        loss = add_up(loss, copy);
    }
    nd_backward(loss);
    CHECK_VALUES(nd_grad(leaf), USES, 0);
}

TEST(a_widened_sum_has_a_gradient_of_its_own, EACH_DEVICE) {
    NDArray *x = with_grad(nd_full(ND_SHAPE(1), 2, .dtype = ND_FLOAT16));
    ND_RECORD;
    NDArray *slope = nd_gradient(nd_multiply(nd_multiply(x, x), x), x, .create_graph = true);
    ck_assert(nd_dtype(slope) == ND_FLOAT16);
    CHECK_VALUES(slope, 12);
    CHECK_VALUES(nd_gradient(slope, x), 12);
}
