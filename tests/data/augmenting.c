/* Random crops, flips and colours, and normalisation. */
#include "support.h"

#include <ndarray_data.h>

enum {
    COUNT = 400
};

static NDArray *copies(NDArray *values, int64_t channels, int64_t height, int64_t width) {
    return nd_tile(nd_reshape(values, ND_SHAPE(1, channels, height, width)),
                   ND_INTEGERS(COUNT, 1, 1, 1));
}

static NDArray *corners_of(NDArray *pictures) {
    return nd_cast(nd_index(pictures, ND_ALL, ND_AT(0), ND_AT(0), ND_AT(0)), ND_FLOAT32);
}

TEST(each_crop_is_a_rectangle_from_anywhere, EACH_DEVICE | IN_OPENCL_SAMPLE) {
    NDArray *pictures = copies(nd_cast(nd_arange(1, 25), ND_UINT8), 2, 3, 4);
    NDArray *crops = nd_random_crop(pictures, ND_SHAPE(2, 2));
    ck_assert(nd_dtype(crops) == ND_UINT8);
    NDArray *offsets = nd_subtract(nd_cast(crops, ND_FLOAT32),
                                   nd_reshape(corners_of(crops), ND_SHAPE(-1, 1, 1, 1)));
    ck_assert(nd_allclose(offsets, copies(VECTOR(0, 1, 4, 5, 12, 13, 16, 17), 2, 2, 2)));
    NDArray *counts = nd_sum(nd_one_hot(corners_of(crops), 8), .axis = 0);
    CHECK_VALUES(nd_greater(counts, nd_scalar(COUNT / 9.0)), 0, 1, 1, 1, 0, 1, 1, 1);
    NDArray *padded = nd_random_crop(pictures, ND_SHAPE(5, 6), .pad = 1);
    CHECK_VALUES(nd_index(padded, ND_AT(9), ND_AT(0), ND_AT(1)), 0, 1, 2, 3, 4, 0);
    CHECK_ERROR(nd_random_crop(pictures, ND_SHAPE(4)) == NULL, ND_ERROR_SHAPE, "larger than");
    CHECK_ERROR(nd_random_crop(VECTOR(1), ND_SHAPE(1)) == NULL, ND_ERROR_SHAPE, "not 1 axes");
}

TEST(some_pictures_are_mirrored, EACH_DEVICE) {
    NDArray *pictures = copies(nd_cast(VECTOR(0, 1, 2, 3), ND_UINT8), 1, 2, 2);
    ck_assert_double_eq_tol(nd_asscalar(nd_mean(corners_of(nd_random_flip(pictures)))), 0.5, 0.1);
    CHECK_VALUES(nd_index(nd_random_flip(pictures, .probability = 1), ND_AT(5)), 1, 0, 3, 2);
    CHECK_VALUES(nd_index(nd_random_flip(pictures, .probability = 1, .vertical = true), ND_AT(5)),
                 2, 3, 0, 1);
}

static void check_spans(NDArray *values, double least, double greatest) {
    ck_assert_double_eq_tol(nd_asscalar(nd_min(values)), least, 0.01);
    ck_assert_double_eq_tol(nd_asscalar(nd_max(values)), greatest, 0.01);
}

TEST(each_colour_change_spans_its_range, EACH_DEVICE) {
    NDArray *greys = copies(VECTOR(0.6, 0.2), 1, 1, 2);
    NDArray *reds = copies(VECTOR(0.6, 0.3, 0.3), 3, 1, 1);
    check_spans(corners_of(nd_color_jitter(greys)), 0.6, 0.6);
    check_spans(corners_of(nd_color_jitter(greys, .brightness = 0.8, .hue = 0.5)), 0.12, 1);
    check_spans(corners_of(nd_color_jitter(greys, .contrast = 0.5)), 0.5, 0.7);
    check_spans(corners_of(nd_color_jitter(reds, .saturation = 1.5)), 0.39, 0.915);
    NDArray *turned = nd_color_jitter(reds, .hue = 1.0 / 3);
    check_spans(corners_of(turned), 0.3, 0.6);
    check_spans(nd_sum(turned, .axis = 1), 1.2, 1.2);
    CHECK_ERROR(nd_color_jitter(reds, .hue = 0.6) == NULL, ND_ERROR_ARGUMENT, "the hue");
}

TEST(normalisation_takes_bytes_and_knows_imagenet, EACH_DEVICE) {
    NDArray *bytes = nd_reshape(nd_cast(VECTOR(255, 0, 51), ND_UINT8), ND_SHAPE(1, 3, 1, 1));
    CHECK_CLOSE(nd_normalize_pictures(bytes), 0.515 / 0.229, -0.456 / 0.224, -0.206 / 0.225);
    CHECK_CLOSE(nd_normalize_pictures(bytes, .mean = ND_VALUES(0.5), .deviation = ND_VALUES(0.5)),
                1, -1, -0.6);
    CHECK_ERROR(nd_normalize_pictures(bytes, .mean = ND_VALUES(124)) == NULL, ND_ERROR_ARGUMENT,
                "from 0 to 1");
    CHECK_ERROR(nd_normalize_pictures(nd_ones(ND_SHAPE(1, 1, 2, 2))) == NULL, ND_ERROR_ARGUMENT,
                "each of the 1 channels");
}

static NDArray *augment(NDArray *const *inputs, void *given) {
    NDRandomKey key = given != NULL ? *(NDRandomKey *)given : (NDRandomKey){{0}};
    NDArray *x = nd_random_flip(nd_random_crop(inputs[0], ND_SHAPE(2), .key = key), .key = key);
    return nd_normalize_pictures(nd_color_jitter(x, .brightness = 0.3, .hue = 0.1, .key = key));
}

TEST(a_key_or_the_stream_decides_and_a_replay_draws_again, EACH_DEVICE) {
    NDArray *pictures = copies(nd_cast(nd_arange(0, 27), ND_UINT8), 3, 3, 3);
    NDRandomKey keys[] = {nd_random_key(1), nd_random_key(2)};
    uint64_t digest = add_to_digest(0, augment(&pictures, keys));
    ck_assert(add_to_digest(0, augment(&pictures, keys)) == digest &&
              add_to_digest(0, augment(&pictures, keys + 1)) != digest);
    CHECK_SHAPE(augment(&(NDArray *){nd_index(pictures, ND_RANGE(0, 0))}, NULL), 0, 3, 2, 2);
    NDGraph *graph = nd_jit(augment);
    for (uint64_t seed = 0; seed < 7; seed++) {
        nd_random_seed(seed);
        digest = add_to_digest(0, augment(&pictures, NULL));
        nd_random_seed(seed);
        ck_assert(add_to_digest(0, nd_call(graph, ND_LIST(pictures))) == digest);
    }
}
