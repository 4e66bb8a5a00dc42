/* Products at sizes that reach each method, and the edges of its blocks. */
#include "cpu/helpers.h"

#include "base/memory.h"

static double *plain_product(NDArray *a, NDArray *b, NDArray *bias) {
    int64_t rows = nd_shape(a).dims[0];
    int64_t depth = nd_shape(a).dims[1];
    int64_t columns = nd_shape(b).dims[1];
    double *left = read_doubles(a);
    double *right = read_doubles(b);
    double *sums = read_doubles(nd_broadcast_to(bias, ND_SHAPE(rows, columns)));
    for (int64_t item = 0; item < rows * depth; item++) {
        double *row = &sums[item / depth * columns];
        const double *factors = &right[item % depth * columns];
        for (int64_t column = 0; column < columns; column++) {
            row[column] += left[item] * factors[column];
        }
    }
    free(left);
    free(right);
    return sums;
}

static NDArray *random_matrix(int64_t rows, int64_t columns, bool by_columns, NDDType dtype) {
    return by_columns ? nd_transpose(small_integers(ND_SHAPE(columns, rows), dtype))
                      : small_integers(ND_SHAPE(rows, columns), dtype);
}

REPEATED_TEST(products_of_every_form_are_exact, ON_HOST, WIDTHS) {
    choose_width();
    const int64_t sizes[][3] = {{1, 300, 531},  {531, 300, 1},  {1, 9001, 1},  {7, 33, 130},
                                {8, 400, 64},   {50, 1, 200},   {97, 390, 35}, {32, 70, 450},
                                {130, 1100, 5}, {11, 4500, 13}, {40, 9, 1100}};
    for (int number = 0; number < 4 * (int)COUNT_OF(sizes); number++) {
        ND_SCOPE;
        const int64_t *size = sizes[number / 4];
        NDDType dtype = number % 3 == 0 ? ND_FLOAT64 : ND_FLOAT32;
        NDArray *a = random_matrix(size[0], size[1], number & 1, dtype);
        NDArray *b = random_matrix(size[1], size[2], number & 2, dtype);
        NDArray *bias = small_integers(ND_SHAPE(size[2]), dtype);
        check_exactly(nd_dot(a, b), plain_product(a, b, nd_zeros_like(bias)), "product", number);
        check_exactly(nd_fully_connected(a, nd_transpose(b), .bias = bias),
                      plain_product(a, b, bias), "dense layer", number);
    }
}

/* The sums of so few terms of -1, 0 and 1 are exact even in bfloat16. */
REPEATED_TEST(products_of_16_bit_factors_of_every_form_are_exact, ON_HOST, WIDTHS) {
    choose_width();
    const int64_t sizes[][3] = {{1, 300, 531}, {531, 300, 1},  {1, 5001, 1},  {7, 33, 130},
                                {97, 390, 35}, {130, 1100, 5}, {40, 9, 1100}, {2, 1, 3}};
    for (int number = 0; number < 4 * (int)COUNT_OF(sizes); number++) {
        ND_SCOPE;
        const int64_t *size = sizes[number / 4];
        NDDType dtype = number % 3 == 0 ? ND_FLOAT16 : ND_BFLOAT16;
        NDArray *a =
            nd_sign(small_integers(ND_SHAPE(size[number & 1], size[!(number & 1)]), dtype));
        NDArray *b = nd_sign(small_integers(
            number & 2 ? ND_SHAPE(size[2], size[1]) : ND_SHAPE(size[1], size[2]), dtype));
        a = number & 1 ? nd_transpose(a) : a;
        b = number & 2 ? nd_transpose(b) : b;
        check_exactly(nd_dot(a, b), plain_product(a, b, nd_zeros(ND_SHAPE(size[2]))), "product",
                      number);
    }
}
