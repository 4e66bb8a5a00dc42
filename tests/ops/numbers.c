/* How a number from nd_scalar meets an array of floats. */
#include "support.h"

static NDArray *filled(double value, NDDType dtype) {
    return nd_cast(VECTOR(value), dtype);
}

TEST(arithmetic_does_not_round_a_number_to_16_bits, EVERYWHERE) {
    CHECK_VALUES(nd_divide(filled(1024, ND_FLOAT16), nd_scalar(65536)), 0.015625);
    CHECK_VALUES(nd_multiply(filled(0x1p-10, ND_FLOAT16), nd_scalar(65536)), 64);
    CHECK_VALUES(nd_multiply(filled(250, ND_BFLOAT16), nd_scalar(1.003)), 251);
    CHECK_VALUES(nd_subtract(nd_scalar(70000), filled(60000, ND_FLOAT16)), 10000);
    CHECK_VALUES(nd_modulo(filled(512, ND_BFLOAT16), nd_scalar(257)), 255);
    CHECK_VALUES(nd_l1_loss(filled(256, ND_BFLOAT16), nd_scalar(257)), 1);

    NDArray *x = with_grad(filled(0x1p-10, ND_FLOAT16));
    NDArray *exponent = with_grad(filled(0.5, ND_FLOAT16));
    ND_RECORD;
    nd_backward(nd_power(nd_scalar(65536), exponent));
    CHECK_VALUES(nd_grad(exponent), 2840); /* 256 * log(65536), to 11 bits */
    nd_backward(nd_multiply(x, nd_scalar(65536)), .out_grad = nd_scalar(0x1p-8));
    CHECK_VALUES(nd_grad(x), 256);
}

TEST(a_comparison_rounds_the_number, EACH_DEVICE) {
    CHECK_VALUES(nd_equal(VECTOR(0.1), nd_scalar(0.1)), 1);
    CHECK_VALUES(nd_equal(filled(0.1, ND_FLOAT16), nd_scalar(0.1)), 1);
    CHECK_VALUES(nd_greater(filled(0.1, ND_BFLOAT16), nd_scalar(0.1)), 0);
}

TEST(a_factor_beyond_float32_keeps_its_value, EACH_DEVICE) {
    CHECK_VALUES(nd_add(VECTOR(1), nd_scalar(1e-50)), 1);
    if (!device_has(ND_FLOAT64)) {
        CHECK_ERROR(nd_multiply(VECTOR(1), nd_scalar(1e40)) == NULL, ND_ERROR_DTYPE, "beyond");
        return;
    }
    CHECK_VALUES(nd_multiply(VECTOR(0x1p-100, 0), nd_scalar(0x1p140)), 0x1p40, 0);
    CHECK_VALUES(nd_divide(VECTOR(0x1p-100), nd_scalar(0x1p-160)), 0x1p60);
}

TEST(the_usual_exponents_agree_with_the_general_power, EACH_DEVICE) {
    const double exponents[] = {2, 3, 1, 0.5, -1, -2, -0.5, 0, 4};
    NDArray *x = LEAF(0.3, 2, 7.5);
    ND_RECORD;
    for (size_t item = 0; item < sizeof exponents / sizeof *exponents; item++) {
        NDArray *quick = nd_power(x, nd_scalar(exponents[item]));
        NDArray *general = nd_power(x, VECTOR(exponents[item]));
        ck_assert(nd_allclose(quick, general, .rtol = 2e-6));
        ck_assert(nd_allclose(nd_gradient(quick, x), nd_gradient(general, x), .rtol = 2e-6));
    }
}
