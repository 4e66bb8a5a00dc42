/* Random bits, and the samplers' distributions. */
#include "support.h"

#include "device/scalar_math.h"

/* The known answers that the Random123 library publishes for Threefry-2x32-20. */
TEST(threefry_gives_the_published_answers, ON_HOST) {
    ck_assert_uint_eq(threefry(0, 0), 0x6b20015999ba4efeU);
    ck_assert_uint_eq(threefry(UINT64_MAX, UINT64_MAX), 0x1cb996fcbb002be7U);
    ck_assert_uint_eq(threefry(0x13198a2e03707344U, 0x243f6a8885a308d3U), 0xc4923a9c483df7a0U);
}

static NDArray *second_draw(uint64_t seed, NDContext ctx) {
    nd_random_seed(seed);
    nd_random_uniform(0, 1, ND_SHAPE(1), .ctx = ctx);
    return nd_as_in_context(nd_random_uniform(-2, 3, ND_SHAPE(50000), .ctx = ctx), nd_cpu(0));
}

TEST(a_seed_gives_the_same_uniforms_on_every_device, EACH_DEVICE) {
    NDArray *here = second_draw(5, nd_default_context());
    CHECK_VALUES(nd_mean(nd_equal(here, second_draw(5, nd_cpu(0)))), 1);
    ck_assert_double_lt(nd_asscalar(nd_mean(nd_equal(here, second_draw(6, nd_cpu(0))))), 0.001);
    ck_assert_double_eq_tol(nd_asscalar(nd_mean(here)), 0.5, 0.03);
}

TEST(uniforms_never_round_up_to_the_bound, EACH_DEVICE) {
    NDArray *samples = nd_random_uniform(1, 2, ND_SHAPE(10000), .dtype = ND_BFLOAT16);
    CHECK_VALUES(nd_max(samples), 2 - 0x1p-7);
    CHECK_VALUES(nd_min(samples), 1);
    CHECK_ERROR(nd_random_uniform(1, 0, ND_SHAPE(1)) == NULL, ND_ERROR_ARGUMENT, "from 1 up to 0");
}
