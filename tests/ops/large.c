/* Sizes at which kernels split their work among threads, work-groups and passes. */
#include "support.h"

#include "base/memory.h"

/* Whole numbers from -3 to 3, whose sums and products are exact in any order. */
static NDArray *small_integers(NDShape shape, NDDType dtype) {
    return nd_floor(nd_random_uniform(-3, 4, shape, .dtype = dtype));
}

static void check_product(int64_t rows, int64_t depth, int64_t columns, int transposes,
                          NDDType dtype) {
    ND_SCOPE;
    bool flip_a = transposes % 2 != 0;
    bool flip_b = transposes / 2 != 0;
    NDArray *a = small_integers(flip_a ? ND_SHAPE(depth, rows) : ND_SHAPE(rows, depth), dtype);
    NDArray *b =
        small_integers(flip_b ? ND_SHAPE(columns, depth) : ND_SHAPE(depth, columns), dtype);
    NDArray *out = nd_full(ND_SHAPE(rows, columns), NAN, .dtype = dtype);
    nd_wait(out);
    double *product =
        read_doubles(nd_dot(a, b, .transpose_a = flip_a, .transpose_b = flip_b, .out = out));
    double *left = read_doubles(flip_a ? nd_transpose(a) : a);
    double *right = read_doubles(flip_b ? b : nd_transpose(b));
    for (int64_t item = 0; item < rows * columns; item++) {
        double expected = 0;
        for (int64_t term = 0; term < depth; term++) {
            expected += left[item / columns * depth + term] * right[item % columns * depth + term];
        }
        REQUIRE(product[item] == expected, "%ldx%ldx%ld, transposes %d: element %ld is %g, not %g",
                rows, depth, columns, transposes, item, product[item], expected);
    }
    free(product);
    free(left);
    free(right);
}

REPEATED_TEST(products_are_exact_on_small_integers_and_ignore_what_out_held, EACH_DEVICE, 4) {
    const int64_t sizes[][3] = {
        {1, 300, 70}, {65, 65, 1}, {64, 64, 64}, {257, 131, 300}, {10, 2500, 9}};
    for (size_t item = 0; item < COUNT_OF(sizes); item++) {
        check_product(sizes[item][0], sizes[item][1], sizes[item][2], test_repeat(), ND_FLOAT32);
    }
    if (device_has(ND_FLOAT64)) {
        check_product(130, 517, 77, test_repeat(), ND_FLOAT64);
    }
}

static void check_reductions(int64_t rows, int64_t columns) {
    ND_SCOPE;
    NDArray *matrix = small_integers(ND_SHAPE(rows, columns), ND_FLOAT32);
    double *values = read_doubles(matrix);
    for (int axis = 0; axis < 2; axis++) {
        double *sums = read_doubles(nd_sum(matrix, .axis = axis));
        double *positions = read_doubles(nd_argmax(matrix, .axis = axis));
        int64_t step = axis == 0 ? columns : 1;
        for (int64_t output = 0; output < (axis == 0 ? columns : rows); output++) {
            const double *terms = values + output * (axis == 0 ? 1 : columns);
            double sum = 0;
            int64_t best = 0;
            for (int64_t term = 0; term < (axis == 0 ? rows : columns); term++) {
                sum += terms[term * step];
                best = terms[term * step] > terms[best * step] ? term : best;
            }
            REQUIRE(sums[output] == sum && positions[output] == (double)best,
                    "%ldx%ld, axis %d, output %ld", rows, columns, axis, output);
        }
        free(sums);
        free(positions);
    }
    free(values);
}

TEST(reductions_are_right_whether_rows_are_long_or_many, EACH_DEVICE) {
    const int64_t lengths[] = {1, 63, 255, 257, 897, 1025, 70001};
    for (size_t item = 0; item < COUNT_OF(lengths); item++) {
        check_reductions(3, lengths[item]);
        check_reductions(lengths[item], 3);
        NDArray *shares = nd_softmax(nd_ones(ND_SHAPE(3, lengths[item])));
        CHECK_CLOSE(nd_multiply(nd_min(shares), nd_scalar((double)lengths[item])), 1);
    }
    check_reductions(600, 700);
}

TEST(long_float32_sums_do_not_stall, EACH_DEVICE) {
    CHECK_CLOSE(nd_mean(nd_ones(ND_SHAPE(20000000, 2)), .axis = 0), 1, 1);
    CHECK_VALUES(nd_sum(nd_ones(ND_SHAPE(20000000))), 20000000);
    CHECK_CLOSE(nd_sum(nd_full(ND_SHAPE(10000000), 0.1F)), 1e7 * 0.1F);
}

TEST(a_large_strided_program_visits_every_element_once, EACH_DEVICE) {
    enum {
        ROWS = 301,
        COLUMNS = 523
    };
    NDArray *matrix = nd_reshape(nd_arange(0, ROWS * COLUMNS), ND_SHAPE(ROWS, COLUMNS));
    NDArray *reversed = nd_index(nd_arange(0, ROWS), ND_SLICE(ND_NONE, ND_NONE, -1));
    double *sums = read_doubles(nd_add(nd_transpose(matrix), reversed));
    for (int item = 0; item < ROWS * COLUMNS; item++) {
        int row = item % ROWS;
        int expected = row * COLUMNS + item / ROWS + ROWS - 1 - row;
        REQUIRE(sums[item] == expected, "element %d is %g", item, sums[item]);
    }
    free(sums);
}

TEST(a_position_is_never_rounded_by_its_dtype, EACH_DEVICE) {
    NDArray *halves = nd_zeros(ND_SHAPE(5000), .dtype = ND_FLOAT16);
    nd_assign(nd_index(halves, ND_AT(4099)), nd_scalar(1));
    CHECK_VALUES(nd_argmax(halves, .axis = 0), 4099);
    NDArray *floats = nd_zeros(ND_SHAPE((1 << 24) + 2));
    nd_assign(nd_index(floats, ND_AT(-1)), nd_scalar(1));
    CHECK_VALUES(nd_argmax(floats, .axis = 0, .dtype = ND_INT64), 16777217);
    CHECK_ERROR(nd_argmax(floats) == NULL, ND_ERROR_DTYPE, "the dtype int64");
}

static void check_scan_and_sort(NDShape shape) {
    ND_SCOPE;
    NDArray *block = small_integers(shape, ND_FLOAT32);
    double *values = read_doubles(block);
    double *sums = read_doubles(nd_cumsum(block, .axis = 1));
    double *order = read_doubles(nd_argsort(block, .axis = 1));
    int64_t step = shape.dims[2];
    for (int64_t item = 0; item < shape_size(&shape); item++) {
        int64_t place = item / step % shape.dims[1];
        const double *row = values + item - place * step;
        REQUIRE(sums[item] == values[item] + (place > 0 ? sums[item - step] : 0), "sum %ld of %s",
                item, SHAPE_TEXT(&shape));
        double rise =
            place > 0 ? row[(int64_t)order[item] * step] - row[(int64_t)order[item - step] * step]
                      : 1;
        REQUIRE(rise > 0 || (rise == 0 && order[item] > order[item - step]), "rank %ld of %s", item,
                SHAPE_TEXT(&shape));
    }
    free(values);
    free(sums);
    free(order);
}

TEST(scans_and_stable_sorts_are_right_at_every_length, EACH_DEVICE) {
    const int64_t lengths[] = {31, 33, 64, 65, 2048, 2049, 9000};
    for (size_t item = 0; item < COUNT_OF(lengths); item++) {
        check_scan_and_sort(ND_SHAPE(2, lengths[item], 1));
        check_scan_and_sort(ND_SHAPE(1, lengths[item], 37));
    }
    check_scan_and_sort(ND_SHAPE(1, 300001, 1));
}

TEST(running_sums_and_repeated_indices_stay_accurate, EACH_DEVICE) {
    CHECK_CLOSE(nd_index(nd_cumsum(nd_full(ND_SHAPE(5000000), 0.1F)), ND_AT(-1)), 5e6 * 0.1F);
    NDArray *totals = nd_zeros(ND_SHAPE(2));
    nd_assign_at(totals, nd_scalar(0.1), ND_TAKE(nd_ones(ND_SHAPE(300000), .dtype = ND_INT8)),
                 .accumulate = true);
    ck_assert_double_eq_tol(nd_asscalar(nd_max(totals)), 30000, 3);
    CHECK_CLOSE(nd_var(nd_add(nd_modulo(nd_arange(0, 100000), nd_scalar(2)), nd_scalar(10000))),
                0.25);
}

TEST(a_long_batch_of_products_equals_each_one_alone, EACH_DEVICE) {
    NDArray *a = small_integers(ND_SHAPE(9, 70, 50), ND_FLOAT32);
    NDArray *b =
        nd_index(small_integers(ND_SHAPE(9, 60, 50), ND_FLOAT32), ND_SLICE(ND_NONE, ND_NONE, -1));
    NDArray *out = nd_full(ND_SHAPE(9, 70, 60), NAN);
    nd_wait(out);
    nd_batch_dot(a, b, .transpose_b = true, .out = out);
    for (int item = 0; item < 9; item++) {
        NDArray *alone =
            nd_dot(nd_index(a, ND_AT(item)), nd_index(b, ND_AT(item)), .transpose_b = true);
        ck_assert(nd_allclose(nd_index(out, ND_AT(item)), alone, .rtol = 0));
    }
}
