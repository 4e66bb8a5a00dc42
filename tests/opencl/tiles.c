/* The generated products, and the convolutions and attention that share their tiles. Whole numbers
 * make every order of adding give the same. The sizes suit a simulator. */
#include "opencl/agreement.h"

static bool is_simulated(void) {
    return strstr(default_driver()->identity, "Oclgrind") != NULL;
}

static void check_form(int64_t side, int64_t depth, NDDType dtype, int form) {
    bool flips_a = (form & 1) != 0;
    bool flips_b = (form & 2) != 0;
    CHECK_AGREES(
        0, integers(flips_a ? ND_SHAPE(depth, side) : ND_SHAPE(side, depth), -3, 4, dtype),
        integers(flips_b ? ND_SHAPE(side + 2, depth) : ND_SHAPE(depth, side + 2), -3, 4, dtype),
        nd_dot(x, y, .transpose_a = flips_a, .transpose_b = flips_b));
}

SHAPES_TEST(each_size_of_tile_multiplies_each_form) {
    default_driver()->limits.compute_units = 1;
    const int64_t sides[] = {9, 33, 67};
    for (int size = 0; size < (is_simulated() && !is_full() ? 1 : 3); size++) {
        for (int form = 0; form < 4; form++) {
            if (size == 0 || form == size || !is_simulated()) {
                check_form(sides[size], 19, ND_FLOAT32, form);
            }
        }
    }
    ck_assert_int_eq(default_driver()->routes.last, ROUTE_TILES);
}

SHAPES_TEST(few_rows_read_any_weight_as_stored) {
    const NDDType formats[] = {ND_Q4_0, ND_Q8_0, ND_Q5_0, ND_Q4_K, ND_Q6_K};
    for (size_t item = 0; item < (is_full() ? COUNT_OF(formats) : 1); item++) {
        NDArray *weight = reals(ND_SHAPE(7, 256));
        CHECK_AGREES(1e-4, reals(ND_SHAPE(item % 2 == 0 ? 1 : 3, 256)), weight,
                     nd_fully_connected(x, nd_quantize(y, formats[item])));
    }
    CHECK_AGREES(0, integers(ND_SHAPE(3, 301), -3, 4, ND_FLOAT32),
                 integers(ND_SHAPE(37, 301), -3, 4, ND_FLOAT32),
                 nd_fully_connected(x, y, .bias = nd_index(y, ND_ALL, ND_AT(5))));
    ck_assert_int_eq(default_driver()->routes.last, ROUTE_ROWS);
}

static NDArray *convolve_both_ways(NDArray *images, NDArray *weights, const NDShape *settings) {
    ND_RECORD;
    NDArray *features = nd_convolution(
        with_grad(images), with_grad(weights), .stride = settings[0], .dilate = settings[1],
        .pad = settings[2], .num_group = nd_shape(images).dims[1] / nd_shape(weights).dims[1]);
    nd_backward(features, .out_grad = nd_sign(nd_detach(features)));
    return flattened(ND_LIST(features, nd_grad(images), nd_grad(weights)));
}

static NDShape random_pair(Random *random, int least, int count) {
    return ND_SHAPE(least + random_below(random, count), least + random_below(random, count));
}

static void check_convolutions(int count, NDDType dtype) {
    Random random = {7};
    for (int trial = 0; trial < count; trial++) {
        int64_t groups = 1 + trial % 2;
        NDShape taps = random_pair(&random, 1, 3);
        NDShape sides = random_pair(&random, 5, 4);
        const NDShape settings[] = {random_pair(&random, 1, 4), random_pair(&random, 1, 2),
                                    random_pair(&random, 0, 3)};
        CHECK_AGREES(0,
                     integers(ND_SHAPE(2, 17 * groups, sides.dims[0], sides.dims[1]), -1, 2, dtype),
                     integers(ND_SHAPE(18 * groups, 17, taps.dims[0], taps.dims[1]), -1, 2, dtype),
                     convolve_both_ways(x, y, settings));
    }
}

SHAPES_TEST(convolutions_with_any_stride_dilation_padding_and_groups_are_exact) {
    check_convolutions(is_simulated() ? 2 : 60, ND_FLOAT32);
    ck_assert_int_eq(default_driver()->routes.last, ROUTE_TILES);
    if (is_full() && !is_simulated()) {
        check_convolutions(4, ND_BFLOAT16);
        check_convolutions(device_has(ND_FLOAT64) ? 4 : 0, ND_FLOAT64);
    }
}

/* Two heads of queries share the keys, which are also the values. */
static NDArray *attend_both_ways(NDArray *queries, NDArray *keys, int64_t window) {
    ND_RECORD;
    NDArray *results =
        nd_attention(with_grad(queries), with_grad(keys), keys, .causal = true, .window = window);
    nd_backward(results, .out_grad = nd_detach(queries));
    return flattened(ND_LIST(results, nd_grad(queries), nd_grad(keys)));
}

static void check_attention(int64_t queries, int64_t keys, NDDType dtype, double tolerance) {
    if (!can_build_attention()) {
        return;
    }
    NDArray *half = nd_scalar(0.5);
    CHECK_AGREES(tolerance, nd_cast(nd_multiply(reals(ND_SHAPE(1, 2, queries, 9)), half), dtype),
                 nd_cast(nd_multiply(reals(ND_SHAPE(1, 1, keys, 9)), half), dtype),
                 attend_both_ways(x, y, 70));
}

SHAPES_TEST(attention_meets_several_tiles_or_few_queries) {
    check_attention(1, 20, ND_FLOAT32, 1e-4);
    check_attention(21, 30, ND_FLOAT32, 1e-4);
    if (is_full() || !is_simulated()) {
        check_attention(67, 80, ND_FLOAT32, 1e-4);
    }
}

static void check_unit(NDDType dtype, int form) {
    check_form(9, 37, dtype, form);
    ck_assert_int_eq(default_driver()->routes.last, ROUTE_MATRIX);
}

/* The second half of the repeats take attention, and on the drivers that are quick enough also the
 * larger tiles and convolutions. */
REPEATED_TEST(each_vendors_layout_agrees_with_an_emulation_of_its_instruction, ON_OPENCL,
              (is_full() ? 2 : 1) * (UNIT_LIMIT - 1)) {
    MatrixUnit unit = 1 + test_repeat() % (UNIT_LIMIT - 1);
    NDDType dtype = unit % 2 == 0 ? ND_BFLOAT16 : ND_FLOAT16;
    if (!has_large_groups()) {
        return;
    }
    emulate_unit(unit);
    default_driver()->limits.compute_units = 1;
    if (test_repeat() < UNIT_LIMIT - 1) {
        check_unit(dtype, (int)unit % 4);
        return;
    }
    check_attention(21, 30, dtype, 3e-2);
    if (!is_simulated() && can_build_attention()) {
        check_form(33, 40, dtype, 1);
        check_form(67, 40, dtype, 2);
        check_attention(67, 80, dtype, 3e-2);
        check_convolutions(2, dtype);
        ck_assert_int_eq(default_driver()->routes.last, ROUTE_MATRIX);
    }
}

REPEATED_TEST(float32_is_rounded_to_tf32_only_on_request, BEFORE_OPENCL, 2) {
    setenv("NDARRAY_TF32", test_repeat() == 1 ? "1" : "0", 1);
    ND_CONTEXT(nd_gpu(0));
    if (!has_large_groups()) {
        return;
    }
    emulate_unit(UNIT_AMPERE);
    NDArray *product = nd_dot(nd_full(ND_SHAPE(9, 2), 4097), nd_ones(ND_SHAPE(2, 9)));
    CHECK_VALUES(nd_index(product, ND_AT(8), ND_AT(8)), test_repeat() == 1 ? 8192 : 8194);
}

/* On a real card, this is its own instruction. */
TEST(sixteen_bit_products_take_the_devices_instruction_if_it_has_one, ON_OPENCL) {
    check_form(9, 37, ND_FLOAT16, 2);
    bool has_unit = default_driver()->limits.unit != UNIT_NONE;
    ck_assert_int_eq(default_driver()->routes.last, has_unit ? ROUTE_MATRIX : ROUTE_TILES);
}
