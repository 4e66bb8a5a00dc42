/* The 16-bit floats, and numbers that a dtype can or cannot hold. */
#include "support.h"

#include "base/half.h"

static double float16_by_definition(unsigned bits) {
    unsigned exponent = bits >> 10 & 31U;
    unsigned fraction = bits & 1023U;
    double magnitude =
        exponent == 0 ? ldexp(fraction, -24) : ldexp(1024 + fraction, (int)exponent - 25);
    if (exponent == 31) {
        magnitude = fraction == 0 ? INFINITY : NAN;
    }
    return bits >> 15 != 0 ? -magnitude : magnitude;
}

TEST(every_float16_widens_exactly_and_comes_back, ON_HOST) {
    for (unsigned bits = 0; bits <= UINT16_MAX; bits++) {
        float wide = float16_to_float((uint16_t)bits);
        double expected = float16_by_definition(bits);
        REQUIRE(isnan(expected) ? isnan(wide) : wide == expected, "%04x widens to %g", bits, wide);
        REQUIRE(isnan(wide) || float16_from_float(wide) == bits, "%04x does not come back", bits);
    }
}

TEST(float16_rounds_to_nearest_with_ties_to_even, ON_HOST) {
    for (unsigned bits = 0; bits < 0x7BFF; bits++) {
        float middle = (float)((float16_by_definition(bits) + float16_by_definition(bits + 1)) / 2);
        REQUIRE(float16_from_float(middle) == bits + bits % 2, "the tie above %04x", bits);
        REQUIRE(float16_from_float(nextafterf(middle, 0)) == bits, "just below a tie at %04x",
                bits);
        REQUIRE(float16_from_float(nextafterf(middle, 1e9F)) == bits + 1, "just above, at %04x",
                bits);
    }
}

TEST(devices_round_16_bit_floats_as_the_host_does, EACH_DEVICE) {
    NDArray *edges =
        VECTOR(65519, 65520, 0x1p-25, 0x1.8p-24, 1 + 0x1p-11, 1 + 0x3p-11, NAN, -INFINITY);
    CHECK_VALUES(nd_cast(edges, ND_FLOAT16), 65504, INFINITY, 0, 0x1p-23, 1, 1 + 0x1p-9, NAN,
                 -INFINITY);
    edges = VECTOR(1 + 0x1p-8, 1 + 0x3p-8, 3.4e38, NAN);
    CHECK_VALUES(nd_cast(edges, ND_BFLOAT16), 1, 1 + 0x1p-6, INFINITY, NAN);
}

TEST(casts_to_integers_truncate_and_saturate, EACH_DEVICE) {
    NDArray *floats = VECTOR(-1.9, 2.9, NAN, 1e20, -INFINITY);
    CHECK_VALUES(nd_cast(floats, ND_INT32), -1, 2, 0, INT32_MAX, INT32_MIN);
    CHECK_VALUES(nd_cast(floats, ND_INT64), -1, 2, 0, 0x1p63, -0x1p63);
    CHECK_VALUES(nd_cast(VECTOR(0.5, 0, NAN), ND_BOOL), 1, 0, 1);
}

TEST(integer_division_never_traps, EACH_DEVICE) {
    NDArray *top = nd_array(ND_VALUES(7, -7, 7, INT32_MIN), ND_SHAPE(4), .dtype = ND_INT32);
    NDArray *bottom = nd_array(ND_VALUES(2, 2, 0, -1), ND_SHAPE(4), .dtype = ND_INT32);
    CHECK_VALUES(nd_divide(top, bottom), 3, -3, 0, INT32_MIN);
}

TEST(a_number_that_an_integer_dtype_cannot_hold_is_refused, ON_HOST) {
    NDArray *integers = nd_ones(ND_SHAPE(2), .dtype = ND_INT8);
    CHECK_ERROR(nd_multiply(integers, nd_scalar(0.5)) == NULL, ND_ERROR_DTYPE,
                "int8 cannot hold 0.5");
    CHECK_ERROR(nd_add(integers, nd_scalar(128)) == NULL, ND_ERROR_DTYPE, "int8 cannot hold 128");
    CHECK_ERROR(nd_full(ND_SHAPE(1), NAN, .dtype = ND_INT64) == NULL, ND_ERROR_DTYPE,
                "cannot hold");
    CHECK_VALUES(nd_add(integers, nd_scalar(-128)), -127, -127);
}
