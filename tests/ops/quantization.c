/* Quantised matrices, and products that read narrow weights as they are stored. */
#include "cpu/helpers.h"

#include "base/memory.h"

typedef struct Format {
    NDDType dtype;
    float error; /* a bound on the root mean square, for weights from the standard normal */
    int bytes;   /* of 256 weights */
} Format;

static const Format formats[] = {
    {ND_Q4_0, 0.086F, 144}, {ND_Q6_K, 0.0185F, 210}, {ND_Q8_0, 0.0056F, 272},
    {ND_Q5_0, 0.043F, 176}, {ND_Q4_K, 0.076F, 144},
};

/* Each format takes its own OpenCL programs. */
static size_t format_count(void) {
    return test_context().type == ND_DEVICE_CPU || is_full() ? COUNT_OF(formats) : 1;
}

static NDArray *normal(int64_t rows, int64_t columns) {
    return nd_as_in_context(nd_random_normal(0, 1, ND_SHAPE(rows, columns), .ctx = nd_cpu(0)),
                            nd_default_context());
}

static NDArray *on_host(NDArray *array) {
    return nd_as_in_context(array, nd_cpu(0));
}

static double relative_error(NDArray *weights, NDDType format, double scale) {
    NDArray *scaled = nd_multiply(weights, nd_scalar(scale));
    NDArray *errors = nd_subtract(nd_dequantize(nd_quantize(scaled, format)), scaled);
    return nd_asscalar(nd_norm(errors)) / nd_asscalar(nd_norm(scaled));
}

TEST(each_format_keeps_weights_within_its_error_and_its_bytes, ON_HOST) {
    NDArray *weights = normal(64, 512);
    nd_wait(weights);
    for (size_t item = 0; item < COUNT_OF(formats); item++) {
        const Format *format = &formats[item];
        ck_assert_double_lt(relative_error(weights, format->dtype, 1), format->error);
        ck_assert_double_lt(relative_error(weights, format->dtype, 1e4), format->error);
        ck_assert_double_lt(relative_error(weights, format->dtype, 1e-4), 2 * format->error);
        NDArray *zeros = nd_quantize(nd_zeros(ND_SHAPE(1, 256)), format->dtype);
        CHECK_VALUES(nd_any(nd_dequantize(zeros)), 0);
        CHECK_SHAPE(nd_dequantize(nd_quantize(nd_zeros(ND_SHAPE(0, 256)), format->dtype)), 0, 256);
        ck_assert_uint_eq(dtype_bytes(format->dtype, 256), format->bytes);
    }
}

TEST(a_device_quantises_and_dequantises_as_the_cpu_does, ON_OPENCL | IN_OPENCL_SAMPLE) {
    NDArray *weights = normal(3, 512);
    for (size_t item = 0; item < format_count(); item++) {
        NDArray *theirs = nd_quantize(on_host(weights), formats[item].dtype);
        NDArray *moved = nd_as_in_context(theirs, nd_default_context());
        NDArray *expected = nd_dequantize(theirs);
        CHECK_VALUES(nd_all(nd_equal(on_host(nd_dequantize(moved)), expected)), 1);
        if (is_full()) { /* a quotient that rounds the other way may move a code by one */
            NDArray *ours = nd_dequantize(on_host(nd_quantize(weights, formats[item].dtype)));
            ck_assert_double_gt(nd_asscalar(nd_mean(nd_equal(ours, expected))), 0.9);
        }
    }
}

static NDArray *values_of(NDArray *weight) {
    return nd_block_length(nd_dtype(weight)) > 0 ? nd_dequantize(on_host(weight))
                                                 : nd_cast(on_host(weight), ND_FLOAT32);
}

static void check_dense_layer(NDArray *weight, int64_t rows) {
    ND_SCOPE;
    NDShape shape = nd_shape(weight);
    NDArray *x = with_grad(normal(rows, shape.dims[1]));
    NDArray *bias = nd_reshape(normal(1, shape.dims[0]), ND_SHAPE(-1));
    NDArray *seed = normal(rows, shape.dims[0]);
    NDArray *values = values_of(weight);
    NDArray *expected = nd_fully_connected(on_host(x), values, .bias = on_host(bias));
    NDArray *y = NULL;
    {
        ND_RECORD;
        y = nd_fully_connected(x, weight, .bias = bias);
    }
    nd_backward(y, .out_grad = seed);
    REQUIRE(nd_allclose(on_host(y), expected, .atol = 1e-3) &&
                nd_allclose(on_host(nd_grad(x)), nd_dot(on_host(seed), values), .atol = 1e-3),
            "%d rows by %s (%d, %d) differ", (int)rows, nd_dtype_name(nd_dtype(weight)),
            (int)shape.dims[0], (int)shape.dims[1]);
}

REPEATED_TEST(dense_layers_read_every_format_by_every_method, ON_HOST, WIDTHS) {
    choose_width();
    const int64_t sizes[][3] = {{1, 37, 256}, {1, 1, 512},    {3, 130, 1280},
                                {70, 1, 256}, {50, 531, 768}, {7, 5, 8192}};
    for (size_t size = 0; size < COUNT_OF(sizes); size++) {
        ND_SCOPE;
        NDArray *weights = normal(sizes[size][1], sizes[size][2]);
        for (size_t item = 0; item < COUNT_OF(formats); item++) {
            check_dense_layer(nd_quantize(weights, formats[item].dtype), sizes[size][0]);
        }
        for (NDDType dtype = ND_FLOAT16; dtype <= ND_BFLOAT16; dtype++) {
            NDArray *odd = nd_index(nd_cast(weights, dtype), ND_ALL, ND_RANGE(3, -2));
            check_dense_layer(odd, sizes[size][0]);
        }
    }
}

/* The low limit makes CLBlast take the weight in pieces, which are cut along both of its axes. */
TEST(a_device_reads_narrow_weights_as_stored, ON_OPENCL) {
    NDArray *weights = on_host(normal(700, 768));
    for (size_t item = 0; item <= format_count(); item++) {
        ND_SCOPE;
        NDArray *weight = item > 0 ? nd_quantize(weights, formats[item - 1].dtype)
                                   : nd_cast(weights, ND_BFLOAT16);
        weight = nd_as_in_context(weight, nd_default_context());
        nd_set_memory_limit(nd_default_context(),
                            (size_t)counter(ND_COUNTER_BYTES_IN_USE) + (3 << 19));
        check_dense_layer(weight, 2);
        check_dense_layer(weight, 9);
        nd_set_memory_limit(nd_default_context(), ND_NO_LIMIT);
    }
}

TEST(no_product_makes_a_widened_copy_of_a_weight, EACH_DEVICE) {
    const int64_t side = 2048;
    NDArray *weight = nd_ones(ND_SHAPE(side, side), .dtype = ND_BFLOAT16);
    for (int64_t rows = 1; rows <= 40; rows += 39) {
        NDArray *x = with_grad(nd_ones(ND_SHAPE(rows, side), .dtype = ND_BFLOAT16));
        ND_RECORD;
        nd_backward(nd_add(nd_fully_connected(x, weight), nd_dot(x, weight)));
        CHECK_VALUES(nd_min(nd_grad(x)), 2 * (double)side);
    }
    ck_assert_int_lt(counter(ND_COUNTER_PEAK_BYTES), 3 * side * side);
}

TEST(a_narrow_weight_gets_a_gradient_and_16_bit_data_keeps_its_dtype, EACH_DEVICE) {
    NDArray *weight = with_grad(nd_ones(ND_SHAPE(1, 32), .dtype = ND_BFLOAT16));
    NDArray *x = nd_full(ND_SHAPE(3, 32), 0.5);
    NDArray *y = nd_fully_connected(nd_cast(x, ND_FLOAT16), nd_quantize(weight, ND_Q4_0));
    ck_assert(nd_dtype(y) == ND_FLOAT16);
    CHECK_VALUES(y, 16, 16, 16);
    ND_RECORD;
    nd_backward(nd_fully_connected(x, weight));
    ck_assert(nd_dtype(nd_grad(weight)) == ND_BFLOAT16);
    CHECK_VALUES(nd_mean(nd_grad(weight)), 1.5);
}

TEST(second_derivatives_pass_through_a_quantised_weight, ON_HOST) {
    NDArray *weight = nd_quantize(nd_full(ND_SHAPE(1, 32), 0.5), ND_Q4_0);
    NDArray *x = with_grad(nd_ones(ND_SHAPE(1, 32)));
    ND_RECORD;
    NDArray *slope = NULL;
    nd_autograd_grad(ND_LIST(nd_square(nd_fully_connected(x, weight))), ND_LIST(x), &slope,
                     .create_graph = true);
    nd_backward(slope);
    CHECK_VALUES(nd_mean(nd_grad(x)), 2 * 32 * 0.25);
}

TEST(an_embedding_takes_the_rows_of_a_quantised_weight, EACH_DEVICE) {
    NDArray *weight = nd_quantize(normal(5, 256), ND_Q4_0);
    NDArray *indices = nd_array(ND_VALUES(4, 0, 0, 2), ND_SHAPE(2, 2));
    NDArray *rows = nd_embedding(indices, weight);
    CHECK_SHAPE(rows, 2, 2, 256);
    CHECK_VALUES(nd_all(nd_equal(rows, nd_embedding(indices, nd_dequantize(weight)))), 1);
    CHECK_ERROR(nd_wait(nd_embedding(VECTOR(5), weight)), ND_ERROR_INDEX, "index 5");
}

TEST(a_quantised_matrix_can_be_asked_about_kept_and_copied, ON_HOST) {
    NDDict *model = nd_dict();
    nd_dict_set(model, "w", nd_quantize(nd_ones(ND_SHAPE(3, 64)), ND_Q5_0));
    NDArray *weight = nd_dict_get(nd_dict_copy(model), "w");
    CHECK_SHAPE(weight, 3, 64);
    ck_assert_str_eq(nd_dtype_name(nd_dtype(weight)), "q5_0");
    ck_assert(nd_is_frozen(weight));
    CHECK_VALUES(nd_mean(nd_dequantize(weight)), 1);
}

TEST(any_other_use_of_a_quantised_matrix_is_refused, ON_HOST) {
    NDArray *x = nd_ones(ND_SHAPE(32, 32));
    NDArray *q = nd_quantize(x, ND_Q8_0);
    NDDict *model = nd_dict();
    nd_dict_set(model, "w", q);
    const char *words = "serves only as the weight";
    CHECK_ERROR(nd_add(q, q) == NULL, ND_ERROR_DTYPE, words);
    CHECK_ERROR(nd_dot(x, q) == NULL, ND_ERROR_DTYPE, words);
    CHECK_ERROR(nd_fully_connected(q, q) == NULL, ND_ERROR_DTYPE, words);
    CHECK_ERROR(nd_index(q, ND_AT(0)) == NULL, ND_ERROR_DTYPE, words);
    CHECK_ERROR(nd_exp(x, .out = q) == NULL, ND_ERROR_DTYPE, words);
    CHECK_ERROR(nd_attach_grad(q), ND_ERROR_DTYPE, words);
    CHECK_ERROR(nd_save(scratch_path("w.safetensors"), model), ND_ERROR_DTYPE, "'w': a matrix");
    CHECK_ERROR(nd_save_checkpoint(scratch_path("w"), model), ND_ERROR_DTYPE, words);
    CHECK_ERROR(nd_dict_assign(model, model), ND_ERROR_DTYPE, words);
    CHECK_ERROR(nd_cast(x, ND_Q8_0) == NULL, ND_ERROR_DTYPE, "only nd_quantize makes");
    CHECK_ERROR(nd_fully_connected(nd_cast(x, ND_FLOAT64), q) == NULL, ND_ERROR_DTYPE, "float64");
}

TEST(what_cannot_be_quantised_is_refused, EACH_DEVICE) {
    NDArray *x = nd_ones(ND_SHAPE(2, 32));
    CHECK_ERROR(nd_quantize(x, ND_Q4_K) == NULL, ND_ERROR_SHAPE, "a multiple of 256 weights");
    CHECK_ERROR(nd_quantize(x, ND_INT8) == NULL, ND_ERROR_DTYPE, "int8 is none of");
    CHECK_ERROR(nd_dequantize(x) == NULL, ND_ERROR_DTYPE, "not quantised");
    const double values[] = {NAN, -INFINITY, 1e5};
    for (size_t item = 0; item < COUNT_OF(values); item++) {
        nd_assign(nd_index(x, ND_AT(1), ND_AT(7)), nd_scalar(values[item]));
        CHECK_ERROR(nd_wait(nd_quantize(x, ND_Q4_0)), ND_ERROR_ARGUMENT, "beyond 65504");
    }
}

/* Every operator, with a quantised matrix in each place in turn, either works or is refused. */
TEST(only_the_operators_of_weights_take_a_quantised_matrix, ON_HOST) {
    NDArray *x = nd_zeros(ND_SHAPE(32, 32));
    NDArray *q = nd_quantize(x, ND_Q8_0);
    nd_set_error_handler(NULL, NULL);
    int accepted = 0;
    for (int position = 0; nd_operator_at(position) != NULL; position++) {
        for (size_t place = 0; place < 6; place++) {
            ND_SCOPE;
            size_t count = place < 1 ? 1 : place < 3 ? 2 : 3;
            NDArray *inputs[] = {x, x, x};
            inputs[place - count * (count - 1) / 2] = q;
            NDArray *result = nd_invoke(nd_operator_at(position)->name, ((NDList){count, inputs}),
                                        ((NDKeywords){0, NULL}));
            accepted += result != NULL && nd_wait(result) == ND_OK;
            nd_clear_error();
        }
    }
    ck_assert_int_eq(accepted, 3); /* fully_connected, embedding and dequantize */
}

TEST(the_registry_says_which_operators_have_several_results, ON_HOST) {
    ck_assert(nd_operator_has_several_results(nd_operator_find("split")));
    ck_assert(!nd_operator_has_several_results(nd_operator_find("add")));
    ck_assert(!nd_operator_has_several_results(NULL));
}
