/* What fuses, as the counters show it. That it changes no result is for the random programs. */
#include "support.h"

enum {
    ROWS = 40,
    COLUMNS = 700
};

static NDArray *matrix(int64_t rows, int64_t columns) {
    setenv("NDARRAY_FUSION", "1", 1);
    return nd_random_uniform(-1, 1, ND_SHAPE(rows, columns));
}

/* Since the last call. */
static int64_t new_kernels(void) {
    static int64_t seen;
    int64_t before = seen;
    seen = counter(ND_COUNTER_KERNELS);
    return seen - before;
}

static void check_same_bits(NDArray *left, NDArray *right) {
    double *first = read_doubles(left);
    double *second = read_doubles(right);
    ck_assert_mem_eq(first, second, (size_t)nd_size(left) * sizeof(double));
    free(first);
    free(second);
}

static NDArray *reduced(NDArray *terms, int choice) {
    return choice == 3 ? nd_argmax(terms, .axis = 1)
                       : nd_sum(terms, .axis = choice < 2 ? choice : ND_NO_AXIS);
}

TEST(a_chain_is_folded_into_its_reduction_and_keeps_its_bits, EACH_DEVICE | IN_OPENCL_SAMPLE) {
    NDArray *x = matrix(ROWS * 3L, COLUMNS);
    NDArray *row = matrix(1, COLUMNS);
    for (int choice = 0; choice < 4; choice++) {
        NDArray *terms = nd_multiply(nd_tanh(nd_add(x, row)), nd_scalar(3));
        int64_t requests = counter(ND_COUNTER_POOL_REQUESTS);
        new_kernels();
        NDArray *fused = reduced(terms, choice);
        ck_assert_int_eq(new_kernels(), 1);
        ck_assert_int_eq(counter(ND_COUNTER_POOL_REQUESTS), requests + 1);
        nd_wait(terms);
        check_same_bits(fused, reduced(terms, choice));
    }
}

TEST(a_costly_chain_is_stored_when_it_is_reduced_again, ON_HOST) {
    NDArray *terms = nd_exp(matrix(ROWS, COLUMNS));
    nd_sum(terms);
    nd_max(terms);
    new_kernels();
    nd_wait(terms);
    ck_assert_int_eq(new_kernels(), 0);
}

TEST(a_reduction_may_write_to_what_its_chain_reads, EACH_DEVICE) {
    NDArray *x = nd_add(nd_zeros_like(matrix(3, COLUMNS)), nd_arange(0, COLUMNS));
    nd_wait(x);
    nd_sum(nd_multiply(x, nd_scalar(2)), .axis = 0, .out = nd_index(x, ND_AT(1)));
    CHECK_VALUES(nd_index(x, ND_ALL, ND_AT(5)), 5, 30, 5);
}

TEST(one_pass_stores_all_that_the_tape_needs_of_a_cell, EACH_DEVICE) {
    NDArray *x = with_grad(matrix(ROWS, COLUMNS));
    ND_RECORD;
    NDArray *gates[] = {nd_sigmoid(x), nd_tanh(x), nd_exp(x), nd_sigmoid(nd_negative(x))};
    NDArray *cell = nd_tanh(nd_add(nd_multiply(gates[0], gates[1]), gates[2]));
    new_kernels();
    nd_wait(nd_multiply(cell, gates[3]));
    nd_wait(cell);
    for (int item = 0; item < 4; item++) {
        nd_wait(gates[item]);
    }
    ck_assert_int_eq(new_kernels(), 1);
}

TEST(a_transpose_and_a_bias_go_into_their_product, EACH_DEVICE) {
    NDArray *a = matrix(COLUMNS, ROWS);
    NDArray *bias = nd_reshape(matrix(1, ROWS), ND_SHAPE(-1));
    new_kernels();
    nd_wait(nd_fully_connected(nd_transpose(a), nd_transpose(a), .bias = bias));
    ck_assert_int_eq(new_kernels(), 1);
}

TEST(the_products_of_a_shared_weight_add_up_its_gradient_in_one_buffer, EACH_DEVICE) {
    NDArray *weight = with_grad(matrix(ROWS, ROWS));
    NDArray *inputs[] = {matrix(30, ROWS), matrix(30, ROWS), matrix(30, ROWS)};
    NDArray *seed = matrix(30, ROWS);
    ND_RECORD;
    NDArray *total = nd_add(nd_add(nd_dot(inputs[0], weight), nd_dot(inputs[1], weight)),
                            nd_dot(inputs[2], weight));
    int64_t requests = counter(ND_COUNTER_POOL_REQUESTS);
    new_kernels();
    nd_backward(total, .out_grad = seed);
    ck_assert_int_eq(new_kernels(), 3);
    ck_assert_int_eq(counter(ND_COUNTER_POOL_REQUESTS), requests + 1);
    NDArray *all = nd_add_n(ND_LIST(inputs[0], inputs[1], inputs[2]));
    NDArray *error = nd_subtract(nd_grad(weight), nd_dot(all, seed, .transpose_a = true));
    ck_assert_double_le(nd_asscalar(nd_max(nd_abs(error))), 1e-4);
}

TEST(a_product_never_adds_into_a_gradient_that_another_input_shares, EACH_DEVICE) {
    NDArray *weight = with_grad(nd_ones(ND_SHAPE(2, 2)));
    NDArray *other = with_grad(nd_ones(ND_SHAPE(2, 2)));
    NDArray *x = nd_array(ND_VALUES(1, 2, 3, 4), ND_SHAPE(2, 2));
    ND_RECORD;
    NDArray *product = nd_dot(x, weight);
    nd_backward(nd_add(product, nd_dot(nd_add(weight, other), x)));
    CHECK_VALUES(nd_grad(other), 3, 7, 3, 7);
    CHECK_VALUES(nd_grad(weight), 7, 11, 9, 13);
}

TEST(values_that_are_held_alike_share_one_copy_when_they_are_written, ON_HOST) {
    NDArray *weight = matrix(ROWS, COLUMNS);
    NDArray *before = nd_abs(nd_index(weight, ND_AT(0), ND_AT(0)));
    NDArray *uses[20];
    for (int item = 0; item < 20; item++) {
        uses[item] = nd_add(weight, nd_scalar(item));
    }
    nd_wait(before);
    new_kernels();
    nd_assign(nd_index(weight, ND_AT(0)), nd_scalar(9));
    ck_assert_int_eq(new_kernels(), 2);
    check_same_bits(nd_abs(nd_index(uses[0], ND_AT(0), ND_AT(0))), before);
}

TEST(an_operator_on_the_spot_passes_poison_on_and_cures_a_recycled_buffer, ON_HOST) {
    NDArray *bad = poisoned_array();
    CHECK_ERROR(nd_wait_all() != ND_OK, ND_ERROR_INDEX, "label 7");
    NDArray *good = VECTOR(1);
    NDArray *worse = nd_exp(bad);
    CHECK_ERROR(nd_wait(worse) != ND_OK, ND_ERROR_INDEX, "label 7");
    nd_free(worse);
    CHECK_VALUES(nd_add(good, good), 2);
}
