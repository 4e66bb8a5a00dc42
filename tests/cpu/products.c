/* Products and convolutions at sizes that reach each method, and the edges of its blocks. */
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

typedef struct Layer {
    int64_t batch, channels, height, width, filters, size, stride, dilate, pad, groups;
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
    int64_t top = feature / dims[3] % dims[2] * layer->stride - layer->pad;
    int64_t left = feature % dims[3] * layer->stride - layer->pad;
    int64_t taps = layer->size * layer->size;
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

static void check_layer(const Layer *layer, NDDType dtype, int number) {
    ND_SCOPE;
    NDShape image = ND_SHAPE(layer->batch, layer->channels, layer->height, layer->width);
    NDShape weights =
        ND_SHAPE(layer->filters, layer->channels / layer->groups, layer->size, layer->size);
    NDArray *arrays[3] = {with_grad(small_integers(image, dtype)),
                          with_grad(small_integers(weights, dtype))};
    ND_RECORD;
    NDArray *features = nd_convolution(arrays[0], arrays[1], .stride = ND_SHAPE(layer->stride),
                                       .dilate = ND_SHAPE(layer->dilate),
                                       .pad = ND_SHAPE(layer->pad), .num_group = layer->groups);
    arrays[2] = small_integers(nd_shape(features), dtype);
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
    };
    for (int number = 0; number < (int)COUNT_OF(layers); number++) {
        check_layer(&layers[number], ND_FLOAT32, number);
    }
    check_layer(&layers[7], ND_FLOAT64, 7);
}
