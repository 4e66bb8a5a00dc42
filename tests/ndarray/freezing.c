/* Frozen arrays. */
#include "support.h"

TEST(every_kind_of_write_to_a_frozen_array_is_refused, EACH_DEVICE) {
    NDArray *x = VECTOR(1, 2);
    NDArray *earlier_view = nd_index(x, ND_AT(0));
    NDArray *other = VECTOR(0);
    NDArray *parts[2];
    nd_freeze(x);
    ck_assert(nd_is_frozen(earlier_view) && !nd_is_frozen(other));
    CHECK_ERROR(nd_exp(x, .out = x) == NULL, ND_ERROR_FROZEN, "frozen");
    CHECK_ERROR(nd_clip(x, 0, 1, .out = x) == NULL, ND_ERROR_FROZEN, "frozen");
    CHECK_ERROR(nd_assign(earlier_view, nd_scalar(0)) != ND_OK, ND_ERROR_FROZEN, "frozen");
    CHECK_ERROR(nd_assign_at(x, nd_scalar(0), ND_TAKE(other)) != ND_OK, ND_ERROR_FROZEN, "frozen");
    CHECK_ERROR(nd_split(x, 2, parts, .axis = 0, .outs = ND_LIST(other, earlier_view)) != ND_OK,
                ND_ERROR_FROZEN, "frozen");
    CHECK_VALUES(other, 0);
    NDArray *copy = nd_identity(x);
    CHECK_VALUES(nd_negative(copy, .out = copy), -1, -2);
    CHECK_VALUES(x, 1, 2);
}

TEST(neither_a_step_nor_backward_writes_to_what_is_frozen, ON_HOST) {
    NDArray *loose = LEAF(1);
    NDArray *frozen = LEAF(2);
    NDDict *parameters = nd_dict();
    nd_dict_set(parameters, "loose", loose);
    nd_dict_set(parameters, "frozen", frozen);
    nd_freeze(frozen);
    ND_RECORD;
    nd_backward(nd_multiply(loose, frozen));
    CHECK_ERROR(nd_optimizer_step(nd_sgd(parameters, 1)) != ND_OK, ND_ERROR_FROZEN, "'frozen'");
    CHECK_VALUES(loose, 1);
    nd_freeze(nd_grad(frozen));
    CHECK_ERROR(nd_backward(nd_add(loose, frozen)) != ND_OK, ND_ERROR_FROZEN, "gradient");
    CHECK_VALUES(nd_grad(loose), 2);
}
