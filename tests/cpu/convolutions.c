/* Convolutions at sizes that reach each method, and the edges of its blocks. */
#include "cpu/helpers.h"

#include "base/memory.h"
#include "cpu/cpu.h"

typedef struct Layer {
    int64_t batch, channels, height, width, filters, size, stride, dilate, pad, groups;
    bool is_flat; /* its windows are one row, with no padding above or below */
} Layer;

/* The image, the weights and the features, and for each the sums that the other two give. */
typedef struct Terms {
    NDShape shapes[3];
    double *values[3];
    double *sums[3];
} Terms;

static void add_terms(const Terms *terms, int64_t pixel, int64_t weight, int64_t feature) {
    double pixel_value = terms->values[0][pixel];
    double weight_value = terms->values[1][weight];
    double feature_value = terms->values[2][feature];
    terms->sums[0][pixel] += weight_value * feature_value;
    terms->sums[1][weight] += pixel_value * feature_value;
    terms->sums[2][feature] += pixel_value * weight_value;
}

static void add_window(const Layer *layer, const Terms *terms, int64_t feature) {
    const int64_t *dims = terms->shapes[2].dims;
    int64_t filter = feature / dims[3] / dims[2] % dims[1];
    int64_t sample = feature / dims[3] / dims[2] / dims[1];
    int64_t channels = layer->channels / layer->groups;
    int64_t plane = sample * layer->channels + filter / (layer->filters / layer->groups) * channels;
    int64_t top = feature / dims[3] % dims[2] * layer->stride - (layer->is_flat ? 0 : layer->pad);
    int64_t left = feature % dims[3] * layer->stride - layer->pad;
    int64_t taps = shape_product(&terms->shapes[1], 2, 4);
    for (int64_t tap = 0; tap < taps; tap++) {
        int64_t y = top + tap / layer->size * layer->dilate;
        int64_t x = left + tap % layer->size * layer->dilate;
        bool is_inside = y >= 0 && y < layer->height && x >= 0 && x < layer->width;
        for (int64_t channel = 0; channel < channels && is_inside; channel++) {
            add_terms(terms, ((plane + channel) * layer->height + y) * layer->width + x,
                      (filter * channels + channel) * taps + tap, feature);
        }
    }
}

/* Puts a value in a few places of the operand that has this role. */
typedef struct Oddity {
    int role;
    double value;
} Oddity;

static NDArray *operand(NDShape shape, NDDType dtype, int role, const Oddity *oddity) {
    NDArray *flat = small_integers(ND_SHAPE(shape_size(&shape)), dtype);
    const int64_t places[] = {0, nd_size(flat) / 2 + 5, nd_size(flat) - 1};
    for (int item = 0; item < 3 && oddity != NULL && oddity->role == role; item++) {
        nd_assign(nd_index(flat, ND_AT(places[item])), nd_scalar(oddity->value));
    }
    return nd_add(nd_reshape(flat, shape), nd_scalar(0));
}

static void check_layer(const Layer *layer, NDDType dtype, int number, const Oddity *oddity) {
    ND_SCOPE;
    NDShape image = ND_SHAPE(layer->batch, layer->channels, layer->height, layer->width);
    NDShape weights = ND_SHAPE(layer->filters, layer->channels / layer->groups,
                               layer->is_flat ? 1 : layer->size, layer->size);
    NDArray *arrays[3] = {with_grad(operand(image, dtype, 0, oddity)),
                          with_grad(operand(weights, dtype, 1, oddity))};
    ND_RECORD;
    NDArray *features = nd_convolution(
        arrays[0], arrays[1], .stride = ND_SHAPE(layer->stride), .dilate = ND_SHAPE(layer->dilate),
        .pad = ND_SHAPE(layer->is_flat ? 0 : layer->pad, layer->pad), .num_group = layer->groups);
    arrays[2] = operand(nd_shape(features), dtype, 2, oddity);
    nd_backward(features, .out_grad = arrays[2]);
    Terms terms;
    for (int role = 0; role < 3; role++) {
        terms.shapes[role] = nd_shape(arrays[role]);
        terms.values[role] = read_doubles(arrays[role]);
        terms.sums[role] = read_doubles(nd_zeros_like(arrays[role]));
    }
    for (int64_t feature = 0, count = nd_size(features); feature < count; feature++) {
        add_window(layer, &terms, feature);
    }
    for (int role = 0; role < 3; role++) {
        check_exactly(role < 2 ? nd_grad(arrays[role]) : features, terms.sums[role], "layer",
                      number);
        free(terms.values[role]);
    }
}

REPEATED_TEST(convolutions_by_every_method_are_exact, ON_HOST, WIDTHS) {
    choose_width();
    const Layer layers[] = {
        /* Winograd's: odd sizes, each pad, rows of many tiles, and weights summed in parts. */
        {3, 17, 7, 9, 19, 3, 1, 1, 1, 1},
        {1, 16, 5, 71, 33, 3, 1, 1, 0, 1},
        {2, 20, 6, 6, 16, 3, 1, 1, 2, 1},
        {100, 16, 8, 8, 16, 3, 1, 1, 1, 1},
        /* Depthwise. */
        {3, 19, 9, 11, 19, 3, 1, 1, 1, 19},
        {2, 8, 14, 13, 8, 5, 2, 2, 3, 8},
        /* Unfolded: several chunks with a short last one, phases, and taps that share nothing. */
        {23, 1, 12, 12, 6, 5, 1, 1, 2, 1},
        {37, 6, 6, 7, 34, 3, 2, 1, 1, 2},
        {1, 3, 41, 37, 40, 7, 2, 1, 3, 1},
        {2, 4, 20, 20, 5, 4, 3, 2, 0, 1},
        {5, 2, 11, 11, 3, 3, 1, 5, 1, 1},
        {4, 50, 5, 5, 9, 1, 2, 1, 2, 1},
        /* Pointwise: a last pixel that is found by dots, many samples, and several blocks. */
        {1, 300, 7, 7, 70, 1, 1, 1, 0, 1},
        {9, 5, 23, 23, 7, 1, 1, 1, 0, 1},
        {1, 600, 25, 41, 13, 1, 1, 1, 0, 1},
        /* Depthwise, in bands of rows. */
        {1, 17, 113, 90, 17, 3, 1, 1, 1, 17},
        {1, 8, 111, 112, 8, 3, 2, 1, 1, 8},
        /* Winograd's, with filters that fill several panels and part of another. */
        {1, 40, 6, 5, 150, 3, 1, 1, 1, 1},
    };
    for (int number = 0; number < (int)COUNT_OF(layers); number++) {
        check_layer(&layers[number], ND_FLOAT32, number, NULL);
    }
    check_layer(&layers[7], ND_FLOAT64, 7, NULL);
}

TEST(images_that_are_cut_into_regions_are_exact, ON_HOST) {
    const Layer layers[] = {
        /* Whole rows; rows cut unevenly, with phases; and pieces of one row. */
        {1, 8, 1201, 40, 2, 3, 1, 1, 1, 2},
        {2, 3, 131, 1061, 2, 11, 2, 1, 5, 1},
        {1, 7, 2, 80001, 2, 1, 1, 1, 1, 1},
        {1, 2, 375, 2100, 1, 5, 3, 7, 9, 1},
        /* One axis, where all taps share a copy, or those of a phase do, or none. */
        {1, 40, 1, 27001, 2, 5, 1, 1, 2, 1, true},
        {1, 1, 1, 3000, 1, 401, 1, 1, 200, 1, true},
        {1, 20, 1, 60001, 2, 7, 3, 2, 4, 1, true},
        {1, 120, 1, 10000, 1, 3, 1, 3000, 0, 1, true},
        /* Winograd's rows, in two strips of which the second reaches past the image. */
        {1, 16, 3, 581, 16, 3, 1, 1, 1, 1},
        /* Too large for the depthwise method. */
        {1, 8, 190, 190, 8, 3, 1, 1, 1, 8},
    };
    for (int number = 0; number < (int)COUNT_OF(layers); number++) {
        check_layer(&layers[number], number == 0 ? ND_FLOAT64 : ND_FLOAT32, number, NULL);
    }
}

REPEATED_TEST(infinities_and_nan_reach_only_the_sums_that_they_are_terms_of, ON_HOST, WIDTHS) {
    choose_width();
    const Layer layers[] = {
        {2, 17, 7, 9, 19, 3, 1, 1, 1, 1},
        {2, 9, 6, 7, 9, 3, 1, 1, 1, 9},
        {7, 4, 11, 10, 6, 3, 2, 2, 3, 2},
        {1, 2, 1, 500, 3, 9, 1, 1, 4, 1, true},
    };
    const double values[] = {INFINITY, -INFINITY, NAN};
    for (int number = 0; number < 9 * (int)COUNT_OF(layers); number++) {
        Oddity oddity = {number % 3, values[number / 3 % 3]};
        NDDType dtype = number / 9 == 2 && number % 2 == 0 ? ND_FLOAT64 : ND_FLOAT32;
        check_layer(&layers[number / 9], dtype, number, &oddity);
    }
}

TEST(one_infinite_pixel_reaches_nine_windows_of_each_filter, EACH_DEVICE) {
    NDArray *image = nd_ones(ND_SHAPE(1, 32, 16, 16));
    nd_assign(nd_index(image, ND_AT(0), ND_AT(3), ND_AT(7), ND_AT(8)), nd_scalar(INFINITY));
    NDArray *features = nd_convolution(image, nd_ones(ND_SHAPE(32, 32, 3, 3)), .pad = ND_SHAPE(1));
    CHECK_VALUES(nd_sum(nd_equal(features, nd_scalar(INFINITY))), 288);
    CHECK_VALUES(nd_min(features), 128);
}

/* The sum of two neighbours overflows, but no sum of products does. */
TEST(values_too_large_to_transform_give_finite_results, ON_HOST) {
    const double large = 0x1p127;
    const double small = 0x1p-40;
    const NDShape planes = ND_SHAPE(1, 16, 16, 16);
    for (int role = 0; role < 3; role++) {
        NDArray *image = with_grad(nd_full(planes, role == 0 ? large : small));
        NDArray *weights = with_grad(nd_full(ND_SHAPE(16, 16, 3, 3), role == 1 ? large : small));
        ND_RECORD;
        NDArray *features = nd_convolution(image, weights, .pad = ND_SHAPE(1));
        nd_backward(features, .out_grad = nd_full(planes, role == 2 ? large : small));
        CHECK_VALUES(nd_max(nd_grad(image)), 144 * small * (role == 0 ? small : large));
        CHECK_VALUES(nd_max(nd_grad(weights)), 256 * small * (role == 1 ? small : large));
        CHECK_VALUES(nd_max(features), 144 * small * (role == 2 ? small : large));
    }
}

/* Unfolded whole, the first would take 200 MB, and the second 120. */
TEST(many_taps_need_little_scratch, ON_HOST) {
    setenv("NDARRAY_NUM_THREADS", "2", 1);
    nd_set_memory_limit(nd_cpu(0), 8 << 20);
    const NDShape images[] = {ND_SHAPE(1, 1, 1, 51000), ND_SHAPE(1, 1, 3, 101000)};
    const NDShape filters[] = {ND_SHAPE(1, 1, 1, 1001), ND_SHAPE(1, 1, 2, 101)};
    for (int item = 0; item < 2; item++) {
        ND_SCOPE;
        NDArray *image = with_grad(nd_ones(images[item]));
        NDArray *weights = with_grad(nd_ones(filters[item]));
        ND_RECORD;
        NDArray *features = nd_convolution(image, weights);
        nd_backward(features);
        CHECK_VALUES(nd_min(features), (double)nd_size(weights));
        CHECK_VALUES(nd_max(nd_grad(image)), (double)nd_size(weights));
        CHECK_VALUES(nd_min(nd_grad(weights)), (double)nd_size(features));
    }
}

TEST(large_scratch_is_not_kept, ON_HOST) {
    setenv("NDARRAY_NUM_THREADS", "1", 1);
    nd_wait(nd_argsort(nd_ones(ND_SHAPE(1 << 20), .dtype = ND_FLOAT64)));
    ck_assert_int_le(cpu_device()->pool.bytes_of_scratch, 1 << 20);
}
