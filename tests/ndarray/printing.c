/* Printed arrays. The expected texts are what NumPy's str() gives. */
#include "support.h"

static void check_text(int line, NDArray *array, const char *values, const char *shape) {
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    nd_print(array, .stream = stream);
    fclose(stream);
    char expected[1024];
    NDContext ctx = nd_context(array);
    snprintf(expected, sizeof expected, "%s\n<NDArray %s @%s(%d)>\n", values, shape,
             ctx.type == ND_DEVICE_CPU ? "cpu" : "gpu", ctx.id);
    REQUIRE(strcmp(text, expected) == 0, "line %d printed:\n%s", line, text);
    free(text);
}
#define CHECK_TEXT(...) check_text(__LINE__, __VA_ARGS__)

TEST(floats_are_aligned_on_the_point_with_the_fewest_digits, EACH_DEVICE) {
    CHECK_TEXT(nd_array(ND_VALUES(1, -2.5, 30, 0.1), ND_SHAPE(2, 2)), "[[ 1.  -2.5]\n [30.   0.1]]",
               "2x2");
    CHECK_TEXT(VECTOR(1.0 / 3, NAN, -INFINITY), "[0.33333334        nan       -inf]", "3");
    CHECK_TEXT(nd_cast(VECTOR(31296), ND_FLOAT16), "[31296.]", "1");
    CHECK_TEXT(VECTOR(1e-5, 1500), "[1.0e-05 1.5e+03]", "2");
}

TEST(integers_bools_and_odd_shapes_print_too, ON_HOST) {
    NDArray *cube = nd_reshape(nd_arange(8, 12, .dtype = ND_INT32), ND_SHAPE(2, 1, 2));
    CHECK_TEXT(cube, "[[[ 8  9]]\n\n [[10 11]]]", "2x1x2");
    CHECK_TEXT(nd_cast(VECTOR(1, 0), ND_BOOL), "[ True False]", "2");
    CHECK_TEXT(nd_zeros(ND_SHAPE(0, 3)), "[]", "0x3");
    CHECK_TEXT(nd_full(ND_SHAPE_0D, 2), "2.0", "()");
}

TEST(a_large_array_is_summarised_and_only_its_corners_are_read, EACH_DEVICE) {
    CHECK_TEXT(nd_arange(0, 2000, .dtype = ND_INT64), "[   0    1    2 ... 1997 1998 1999]",
               "2000");
    ck_assert_int_le(counter(ND_COUNTER_BYTES_TO_HOST), 6 * sizeof(int64_t));
}

TEST(long_rows_wrap_at_75_columns, ON_HOST) {
    CHECK_TEXT(
        nd_arange(100, 117),
        "[100. 101. 102. 103. 104. 105. 106. 107. 108. 109. 110. 111. 112. 113.\n 114. 115. 116.]",
        "17");
}
