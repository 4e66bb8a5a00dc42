/* Integers are summed, divided, counted and drawn without loss. */
#include "support.h"

static const int64_t beyond_double = (INT64_C(1) << 53) + 1;

static void check_int64(int line, NDArray *array, NDIntegers expected) {
    int64_t actual[8] = {0};
    REQUIRE(nd_dtype(array) == ND_INT64 && nd_size(array) == (int64_t)expected.count &&
                nd_to_host(array, actual, sizeof actual) == ND_OK,
            "line %d: not %zu int64 elements", line, expected.count);
    for (size_t item = 0; item < expected.count; item++) {
        REQUIRE(actual[item] == expected.values[item], "line %d: element %zu is %lld", line, item,
                (long long)actual[item]);
    }
}
#define CHECK_INT64(array, ...) check_int64(__LINE__, array, ND_INTEGERS(__VA_ARGS__))

TEST(integers_sum_to_int64_and_average_to_float32, EACH_DEVICE) {
    NDArray *labels = nd_ones(ND_SHAPE(1000), .dtype = ND_UINT8);
    NDArray *guesses = nd_identity(labels);
    nd_assign(nd_index(guesses, ND_AT(7)), nd_scalar(0));
    NDArray *hits = nd_equal(labels, guesses);
    CHECK_INT64(nd_sum(hits), 999);
    CHECK_INT64(nd_nansum(nd_cast(hits, ND_BOOL)), 999);
    CHECK_INT64(nd_index(nd_cumsum(hits), ND_AT(-1)), 999);
    CHECK_VALUES(nd_mean(hits), 0.999F);
    ck_assert_int_eq(nd_dtype(nd_mean(hits)), ND_FLOAT32);

    NDArray *large = nd_full(ND_SHAPE(2), INT32_MIN, .dtype = ND_INT32);
    CHECK_INT64(nd_sum(large), 2 * (int64_t)INT32_MIN);
    CHECK_INT64(nd_prod(large), INT64_C(1) << 62);
    CHECK_VALUES(nd_mean(nd_full(ND_SHAPE(4), INT64_C(1) << 62, .dtype = ND_INT64)), 0x1p62);
}

TEST(a_dtype_or_out_chooses_the_type_of_a_total, EACH_DEVICE) {
    NDArray *bytes = nd_cast(VECTOR(200, 101), ND_UINT8);
    CHECK_VALUES(nd_sum(bytes, .dtype = ND_UINT8), 45);
    CHECK_VALUES(nd_sum(bytes, .out = nd_zeros(ND_SHAPE(1))), 301);
    CHECK_VALUES(nd_mean(bytes, .out = nd_zeros(ND_SHAPE(1), .dtype = ND_UINT8)), 150);
    CHECK_VALUES(nd_sum(nd_full(ND_SHAPE(2), 60000, .dtype = ND_FLOAT16), .dtype = ND_FLOAT32),
                 120000);
    CHECK_ERROR(nd_sum(bytes, .dtype = ND_BOOL) == NULL, ND_ERROR_DTYPE, "nd_any");
}

TEST(dividing_bytes_by_a_number_is_refused, EACH_DEVICE) {
    NDArray *pixels = nd_cast(VECTOR(0, 128, 255), ND_UINT8);
    CHECK_ERROR(nd_divide(pixels, nd_scalar(255)) == NULL, ND_ERROR_DTYPE, "nd_cast");
    CHECK_ERROR(nd_divide(nd_cast(pixels, ND_INT8), nd_scalar(2)) == NULL, ND_ERROR_DTYPE,
                "floor_divide");
    CHECK_VALUES(nd_floor_divide(pixels, nd_scalar(100)), 0, 1, 2);
    CHECK_VALUES(nd_divide(pixels, nd_full(ND_SHAPE(1), 100, .dtype = ND_UINT8)), 0, 1, 2);
    CHECK_VALUES(nd_divide(nd_cast(VECTOR(-7, 7), ND_INT32), nd_scalar(2)), -3, 3);
}

TEST(floor_division_rounds_down_as_python_does, EACH_DEVICE) {
    NDArray *dividends = nd_cast(VECTOR(-7, 7, -7, 7, INT32_MIN), ND_INT32);
    CHECK_VALUES(nd_floor_divide(dividends, nd_cast(VECTOR(2, -2, -2, 0, -1), ND_INT32)), -4, -4, 3,
                 0, INT32_MIN);
    CHECK_VALUES(nd_floor_divide(VECTOR(1, -1, -1, 1), VECTOR(0.1, 0.25, INFINITY, 0)), 9, -4, -1,
                 INFINITY);
}

TEST(no_int64_passes_through_a_double, EACH_DEVICE) {
    const int64_t s = beyond_double;
    NDArray *three = nd_arange(s, s + 3, .dtype = ND_INT64);
    CHECK_INT64(three, s, s + 1, s + 2);
    CHECK_INT64(nd_full(ND_SHAPE(1), INT64_MAX, .dtype = ND_INT64), INT64_MAX);
    CHECK_INT64(nd_subtract(three, nd_scalar(s)), 0, 1, 2);
    CHECK_INT64(nd_equal(three, nd_scalar(s)), 1, 0, 0);
    CHECK_INT64(nd_clip(nd_add(three, nd_scalar(-1)), s, s), s, s, s);
    CHECK_INT64(nd_linspace(s, s + 4, 3, .dtype = ND_INT64), s, s + 2, s + 4);
    CHECK_INT64(nd_linspace(INT64_MAX, -INT64_MAX, 3, .dtype = ND_INT64), INT64_MAX, 0, -INT64_MAX);
    CHECK_INT64(nd_linspace(-5, 5, 5, .dtype = ND_INT64), -5, -2, 0, 2, 5);
    CHECK_INT64(nd_linspace(5, -5, 5, .dtype = ND_INT64), 5, 2, 0, -2, -5);
}

static NDKeyword integer_keyword(const char *name, int64_t value) {
    return (NDKeyword){name, ND_VALUE_INTEGER, {.integer = value}};
}

TEST(integer_keywords_stay_exact_or_are_refused, EACH_DEVICE) {
    const int64_t s = beyond_double;
    const NDKeyword range[] = {integer_keyword("start", s),
                               integer_keyword("stop", 2 * s + 1),
                               integer_keyword("step", s),
                               {"dtype", ND_VALUE_DTYPE, {.dtype = ND_INT64}}};
    CHECK_INT64(nd_invoke("arange", ((NDList){0}), ((NDKeywords){4, range})), s, 2 * s);
    const NDKeyword hot[] = {integer_keyword("depth", 2), integer_keyword("on_value", s)};
    CHECK_ERROR(nd_invoke("one_hot", ND_LIST(VECTOR(0)), ((NDKeywords){2, hot})) == NULL,
                ND_ERROR_ARGUMENT, "cannot hold 9007199254740993");
}

/* With 40,000 draws, a share of a quarter has a standard deviation of 0.0022. */
TEST(random_integers_are_uniform_over_a_large_span, EACH_DEVICE) {
    const struct {
        int64_t high;
        NDDType dtype;
    } spans[] = {{1000000000, ND_INT32},
                 {1600000000, ND_INT32},
                 {1000000000, ND_INT64},
                 {INT64_C(7000000000000000000), ND_INT64}};
    for (size_t item = 0; item < sizeof spans / sizeof *spans; item++) {
        int64_t high = spans[item].high;
        int64_t quarter = high / 4;
        NDArray *draws = nd_random_randint(0, high, ND_SHAPE(40000), .dtype = spans[item].dtype);
        ck_assert_double_eq_tol(nd_asscalar(nd_mean(nd_lesser(draws, nd_scalar(quarter)))), 0.25,
                                0.01);
        ck_assert_double_eq_tol(nd_asscalar(nd_mean(nd_modulo(draws, nd_scalar(2)))), 0.5, 0.01);
        ck_assert(nd_asscalar(nd_min(draws)) >= 0 && nd_asscalar(nd_max(draws)) < (double)high);
    }
}
