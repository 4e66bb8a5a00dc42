/* Between them these launch every kernel of the OpenCL back end, in each of its shapes. */
#include "primitives.h"

static NDArray *flat(NDArray *x) {
    return nd_reshape(x, ND_SHAPE(-1));
}

static NDArray *first_elements(NDArray *x, NDShape shape) {
    int64_t count = 1;
    for (int axis = 0; axis < shape.ndim; axis++) {
        count *= shape.dims[axis];
    }
    return nd_reshape(nd_index(flat(x), ND_RANGE(0, count)), shape);
}

static NDArray *integers_below(NDArray *x, int64_t end) {
    return nd_modulo(nd_cast(nd_multiply(x, nd_scalar(1 << 20)), ND_INT32), nd_scalar((double)end));
}

static NDArray *copy(NDArray *x) {
    return x;
}

static NDArray *arithmetic(NDArray *x) {
    return nd_subtract(nd_multiply(x, x), nd_index(x, ND_ALL, ND_RANGE(1, 2)));
}

static NDArray *functions(NDArray *x) {
    return nd_add(nd_multiply(nd_tanh(x), nd_exp(x)), nd_sin(nd_log1p(nd_sqrt(nd_abs(x)))));
}

static NDArray *half_floats(NDArray *x) {
    return nd_subtract(nd_cast(nd_cast(x, ND_FLOAT16), ND_FLOAT32),
                       nd_cast(nd_cast(x, ND_BFLOAT16), ND_FLOAT32));
}

static NDArray *doubles(NDArray *x) {
    return nd_sum(nd_exp(nd_cast(x, ND_FLOAT64)), .axis = 1);
}

static NDArray *random_numbers(NDArray *x) {
    nd_random_seed(1);
    return nd_random_uniform(0, 1, nd_shape(x));
}

static NDArray *transpose(NDArray *x) {
    return nd_subtract(x, nd_transpose(x));
}

static NDArray *sum_of_all(NDArray *x) {
    return nd_sum(nd_abs(x));
}

static NDArray *sums_of_rows(NDArray *x) {
    return nd_sum(x, .axis = 1);
}

static NDArray *maxima_of_columns(NDArray *x) {
    return nd_argmax(x, .axis = 0);
}

static NDArray *softmax(NDArray *x) {
    return nd_softmax(x);
}

static NDArray *long_softmax(NDArray *x) {
    return nd_softmax(flat(x));
}

static NDArray *cross_entropy(NDArray *x) {
    return nd_cross_entropy(x, integers_below(nd_index(x, ND_AT(0)), nd_shape(x).dims[1]));
}

static NDArray *layer_norm(NDArray *x) {
    return nd_layer_norm(x, nd_index(x, ND_AT(0)), nd_index(x, ND_AT(1)));
}

static NDArray *scan(NDArray *x) {
    return nd_cumsum(flat(integers_below(x, 5)));
}

static NDArray *sort(NDArray *x) {
    return nd_argsort(flat(x), .dtype = ND_INT32);
}

/* The value of a function, then its gradient for each input, as one vector. */
static NDArray *with_gradients(NDFunction function, NDList inputs, void *user_data) {
    NDArray *parts[3];
    parts[0] = nd_value_and_grad(function, inputs, parts + 1, .user_data = user_data);
    for (size_t item = 0; item <= inputs.count; item++) {
        parts[item] = flat(parts[item]);
    }
    NDList list = {inputs.count + 1, parts};
    return nd_concat(list, 0);
}

static NDArray *take_squared(NDArray *const *inputs, void *indices) {
    return nd_square(nd_take(inputs[0], indices));
}

static NDArray *gather_and_scatter(NDArray *x) {
    NDArray *table = first_elements(x, ND_SHAPE(7));
    return with_gradients(take_squared, ND_LIST(nd_floor(nd_multiply(table, nd_scalar(3)))),
                          flat(integers_below(x, 7)));
}

static NDArray *convolve_squared(NDArray *const *inputs, void *stride) {
    return nd_square(nd_convolution(inputs[0], inputs[1], .stride = ND_SHAPE(*(int64_t *)stride),
                                    .pad = ND_SHAPE(1)));
}

static NDArray *convolution(NDArray *x, int64_t channels, int64_t filters, int64_t stride) {
    NDArray *images = first_elements(x, ND_SHAPE(3, channels, 13, 11));
    NDArray *weights = first_elements(x, ND_SHAPE(filters, channels, 3, 3));
    return with_gradients(convolve_squared, ND_LIST(images, weights), &stride);
}

static NDArray *narrow_convolution(NDArray *x) {
    return convolution(x, 3, 10, 1);
}

static NDArray *strided_convolution(NDArray *x) {
    return convolution(x, 3, 10, 2);
}

static NDArray *wide_convolution(NDArray *x) {
    return convolution(x, 17, 33, 1);
}

static NDArray *pool_twice(NDArray *const *inputs, void *unused) {
    (void)unused;
    return nd_avg_pool(nd_max_pool(inputs[0], ND_SHAPE(2, 2)), ND_SHAPE(3, 3));
}

static NDArray *pooling(NDArray *x) {
    return with_gradients(pool_twice, ND_LIST(first_elements(x, ND_SHAPE(3, 5, 26, 20))), NULL);
}

static NDArray *norm_squared(NDArray *const *inputs, void *unused) {
    (void)unused;
    return nd_square(nd_rms_norm(inputs[0], inputs[1]));
}

static NDArray *norm_gradient(NDArray *x) {
    return with_gradients(
        norm_squared,
        ND_LIST(first_elements(x, ND_SHAPE(100, 129)), first_elements(x, ND_SHAPE(129))), NULL);
}

static NDArray *attend_squared(NDArray *const *inputs, void *unused) {
    (void)unused;
    return nd_square(nd_attention(inputs[0], inputs[1], inputs[1], .causal = true));
}

static NDArray *attend(NDArray *x, int64_t queries, NDDType dtype) {
    NDArray *query = nd_cast(first_elements(x, ND_SHAPE(1, 4, queries, 40)), dtype);
    NDArray *key = nd_cast(first_elements(nd_negative(x), ND_SHAPE(1, 2, 150, 40)), dtype);
    return with_gradients(attend_squared, ND_LIST(query, key), NULL);
}

static NDArray *attention(NDArray *x) {
    return attend(x, 90, ND_FLOAT32);
}

static NDArray *narrow_attention(NDArray *x) {
    return nd_index(attend(x, 90, ND_BFLOAT16), ND_RANGE(1, ND_NONE));
}

static NDArray *decoding(NDArray *x) {
    NDArray *keys = first_elements(x, ND_SHAPE(2, 300, 24));
    return nd_attention(first_elements(x, ND_SHAPE(2, 1, 24)), keys, keys);
}

static NDArray *rotary_embedding(NDArray *x) {
    NDArray *angles = first_elements(x, ND_SHAPE(50, 16));
    return nd_rotary_embedding(first_elements(x, ND_SHAPE(3, 50, 40)), angles, angles);
}

static NDArray *quantised_layer(NDArray *x, int64_t rows, NDDType format) {
    return nd_fully_connected(first_elements(x, ND_SHAPE(rows, 256)),
                              nd_quantize(first_elements(x, ND_SHAPE(67, 256)), format));
}

static NDArray *quantised_rows(NDArray *x) {
    return nd_add(quantised_layer(x, 1, ND_Q4_0), quantised_layer(x, 3, ND_Q6_K));
}

static NDArray *quantised_tiles(NDArray *x) {
    return nd_add(quantised_layer(x, 66, ND_Q8_0), quantised_layer(x, 66, ND_Q4_K));
}

static NDArray *optimizer_step(NDArray *x) {
    NDDict *model = nd_dict();
    NDArray *first = nd_parameter(model, "first", nd_identity(nd_index(x, ND_AT(0))));
    NDArray *second = nd_parameter(model, "second", nd_identity(nd_index(x, ND_RANGE(1, 9))));
    NDOptimizer *adam = nd_adam(model, 0.1, .epsilon = 0.01);
    {
        ND_RECORD;
        nd_backward(nd_multiply(first, second));
    }
    nd_clip_global_norm(model, 1);
    nd_optimizer_step(adam);
    return nd_add(first, second);
}

static NDArray *positive_definite(NDArray *x, int64_t side) {
    NDArray *factors = first_elements(x, ND_SHAPE(3, side, side));
    return nd_add(nd_batch_dot(factors, factors, .transpose_b = true), nd_eye(side));
}

static NDArray *cholesky(NDArray *x) {
    return nd_cholesky(positive_definite(x, 30));
}

static NDArray *solve(NDArray *x) {
    return nd_solve(positive_definite(x, 30), first_elements(x, ND_SHAPE(30, 5)));
}

static NDArray *qr(NDArray *x) {
    return nd_qr(first_elements(x, ND_SHAPE(3, 40, 20))).q;
}

static NDArray *singular_values(NDArray *x) {
    return nd_svd(first_elements(x, ND_SHAPE(3, 20, 20))).s;
}

static NDArray *fourier_transform(NDArray *x) {
    return nd_fft(first_elements(x, ND_SHAPE(5, 840, 2)));
}

static NDArray *running_product(NDArray *x) {
    return nd_cumprod(nd_exp(first_elements(x, ND_SHAPE(70, 9))), .axis = 1);
}

static NDArray *align(NDArray *const *inputs, void *labels) {
    return nd_ctc_loss(inputs[0], labels);
}

static NDArray *ctc_loss(NDArray *x) {
    NDArray *labels = nd_add(integers_below(first_elements(x, ND_SHAPE(3, 40)), 9), nd_scalar(1));
    return with_gradients(align, ND_LIST(first_elements(x, ND_SHAPE(90, 3, 10))), labels);
}

static NDArray *suppress_boxes(NDArray *x) {
    return nd_box_nms(nd_abs(first_elements(x, ND_SHAPE(2, 300, 6))), .in_format = ND_BOX_CENTER,
                      .out_format = ND_BOX_CENTER);
}

static NDArray *pool_regions(NDArray *const *inputs, void *regions) {
    return nd_multiply(nd_roi_align(inputs[0], regions, ND_SHAPE(3), 0.5),
                       nd_roi_pooling(inputs[0], regions, ND_SHAPE(3), 0.5));
}

static NDArray *regions(NDArray *x) {
    return with_gradients(pool_regions, ND_LIST(first_elements(x, ND_SHAPE(2, 5, 20, 20))),
                          nd_array(ND_VALUES(0, 2, 4, 30, 22, 1, 0, 8, 12, 36), ND_SHAPE(2, 5)));
}

const Primitive primitives[] = {
    {"copies to and from the device", copy, 0},
    {"arithmetic, with broadcasting", arithmetic, 1e-6},
    {"exp, tanh, log1p, sin and sqrt", functions, 1e-5},
    {"float16 and bfloat16", half_floats, 0},
    {"float64", doubles, 1e-12, true},
    {"random numbers", random_numbers, 0},
    {"transpose", transpose, 0},
    {"sum of all", sum_of_all, 1e-5},
    {"sums of rows", sums_of_rows, 1e-5},
    {"argmax of columns", maxima_of_columns, 0},
    {"softmax of rows", softmax, 1e-5},
    {"softmax of one long row", long_softmax, 1e-5},
    {"cross-entropy", cross_entropy, 1e-5},
    {"layer norm", layer_norm, 1e-5},
    {"running sum", scan, 0},
    {"sort", sort, 0},
    {"gather and scatter-add", gather_and_scatter, 0},
    {"convolution, few channels", narrow_convolution, 1e-4},
    {"convolution, stride 2", strided_convolution, 1e-4},
    {"convolution, many channels", wide_convolution, 1e-4},
    {"pooling", pooling, 1e-5},
    {"gradient of a norm", norm_gradient, 1e-4},
    {"attention", attention, 1e-4},
    {"attention in bfloat16", narrow_attention, 3e-2},
    {"attention for one query", decoding, 1e-5},
    {"rotary embedding", rotary_embedding, 1e-6},
    {"few rows by quantised weights", quantised_rows, 1e-5},
    {"tiles of quantised weights", quantised_tiles, 1e-5},
    {"clipping, and an optimizer's step", optimizer_step, 1e-5},
    {"Cholesky factors", cholesky, 1e-4},
    {"linear systems", solve, 1e-4},
    {"QR factors", qr, 1e-4},
    {"singular values", singular_values, 1e-4},
    {"Fourier transforms", fourier_transform, 1e-5},
    {"running product", running_product, 1e-5},
    {"CTC loss", ctc_loss, 1e-4},
    {"suppression of boxes", suppress_boxes, 0},
    {"pooling of regions", regions, 1e-5},
    {0},
};
