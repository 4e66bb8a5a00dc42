/* Volumes that take several slabs, and the edges of resizing, regions and boxes. */
#include "support.h"

static NDArray *by_planes(NDArray *const *inputs, void *unused) {
    (void)unused;
    NDArray *padded = nd_concat(
        ND_LIST(nd_zeros_like(nd_index(inputs[0], ND_ALL, ND_ALL, ND_RANGE(0, 1))), inputs[0]), 2);
    NDArray *planes[5];
    for (int64_t window = 0; window < 5; window++) {
        NDArray *taps = nd_index(padded, ND_ALL, ND_ALL, ND_RANGE(2 * window, 2 * window + 3));
        planes[window] = nd_convolution(nd_reshape(taps, ND_SHAPE(0, -3, -2)),
                                        nd_reshape(inputs[1], ND_SHAPE(0, -3, -2)));
    }
    return nd_square(nd_stack(((NDList){5, planes}), 2));
}

static NDArray *at_once(NDArray *const *inputs, void *unused) {
    (void)unused;
    return nd_square(nd_convolution(inputs[0], inputs[1], .stride = ND_SHAPE(2, 1, 1),
                                    .pad = ND_SHAPE(1, 0, 0)));
}

TEST(a_volume_in_several_slabs_equals_its_planes, ON_HOST) {
    NDList inputs =
        ND_LIST(nd_random_randint(-1, 2, ND_SHAPE(2, 1, 10, 300, 360), .dtype = ND_FLOAT64),
                nd_random_randint(1, 3, ND_SHAPE(2, 1, 3, 1, 2), .dtype = ND_FLOAT64));
    NDArray *expected[2];
    NDArray *actual[2];
    CHECK_VALUES(nd_all(nd_equal(nd_value_and_grad(at_once, inputs, actual),
                                 nd_value_and_grad(by_planes, inputs, expected))),
                 1);
    CHECK_VALUES(nd_all(nd_equal(actual[0], expected[0])), 1);
    CHECK_VALUES(nd_all(nd_equal(actual[1], expected[1])), 1);
}

static NDArray *row_of(NDValues values) {
    return nd_array(values, ND_SHAPE(1, 1, 1, (int64_t)values.count));
}

TEST(a_pixel_with_no_weight_has_no_effect, EACH_DEVICE) {
    NDArray *row = row_of(ND_VALUES(INFINITY, 1, 3, NAN));
    CHECK_VALUES(nd_adaptive_avg_pool(row_of(ND_VALUES(1, INFINITY, 2, 4, 6)), ND_SHAPE(1, 3)),
                 INFINITY, INFINITY, 5);
    CHECK_VALUES(nd_resize(row, ND_SHAPE(1, 7), .align_corners = true), INFINITY, INFINITY, 1, 2, 3,
                 NAN, NAN);
    NDArray *grid = nd_array(ND_VALUES(0, 9, -1e30, NAN, 0, 0, 0, 0), ND_SHAPE(1, 2, 1, 4));
    CHECK_VALUES(nd_bilinear_sampler(row, grid), 2, 0, 0, NAN);
    CHECK_ERROR(!nd_resize(row, ND_SHAPE(2), .align_corners = true, .antialias = true),
                ND_ERROR_ARGUMENT, "exclude each other");
    CHECK_ERROR(!nd_resize(row, ND_SHAPE(0)), ND_ERROR_SHAPE, "from 1 to");
}

static NDArray *region(double image, double right) {
    return nd_array(ND_VALUES(image, 0, 0, right, 1), ND_SHAPE(1, 5));
}

TEST(regions_are_checked_and_a_huge_one_is_quick, EACH_DEVICE) {
    NDArray *image = nd_ones(ND_SHAPE(1, 1, 4, 4));
    CHECK_CLOSE(nd_multiply(nd_roi_align(image, region(0, 1e7), ND_SHAPE(1), 1), nd_scalar(1e7)),
                4);
    CHECK_VALUES(nd_roi_pooling(image, region(0, 1e7), ND_SHAPE(1, 2), 1), 1, 0);
    CHECK_ERROR(nd_wait(nd_roi_align(image, region(1, 2), ND_SHAPE(1), 1)), ND_ERROR_ARGUMENT,
                "not in the batch");
    CHECK_ERROR(nd_wait(nd_roi_pooling(image, region(0, NAN), ND_SHAPE(1), 1)), ND_ERROR_ARGUMENT,
                "corner is NaN");
}

TEST(a_suppressed_box_suppresses_nothing_and_classes_keep_apart, EACH_DEVICE | IN_OPENCL_SAMPLE) {
    NDArray *boxes = nd_array(ND_VALUES(0, 7, 2, 0, 6, 1, 0, 9, 0, 0, 4, 1, 0, 8, 1, 0, 5, 1, 1, 6,
                                        0, 0, 4, 1, 0, NAN, 7, 7, 8, 8),
                              ND_SHAPE(5, 6));
    CHECK_VALUES(nd_index(nd_box_nms(boxes, .id_index = 0), ND_ALL, ND_AT(1)), 9, 7, 6, -1, -1);
    CHECK_VALUES(
        nd_index(nd_box_nms(boxes, .id_index = 0, .force_suppress = true), ND_ALL, ND_AT(1)), 9, 7,
        -1, -1, -1);
    CHECK_VALUES(nd_index(nd_box_nms(boxes, .id_index = 0, .background_id = 0), ND_ALL, ND_AT(1)),
                 6, -1, -1, -1, -1);
}
