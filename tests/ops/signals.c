/* Fourier transforms, CTC and running products, at lengths that the conformance suite cannot take.
 */
#include "support.h"

/* A pulse's transform is a known root of unity at each place, and a tone's is a pulse. */
REPEATED_TEST(long_transforms_are_right_and_invert, EACH_DEVICE, 6) {
    const int64_t lengths[] = {4096, 2L * 3 * 5 * 7 * 9, 1009, 2L * 3 * 11 * 13, 3L << 15, 40009};
    int64_t length = lengths[test_repeat()];
    int64_t rows = length > 10000 ? 1 : 19;
    NDArray *turns =
        nd_modulo(nd_multiply(nd_arange(0, (double)length, .dtype = ND_INT64), nd_scalar(77)),
                  nd_scalar((double)length));
    NDArray *angles =
        nd_multiply(nd_cast(turns, ND_FLOAT32), nd_scalar(-2 * M_PI / (double)length));
    NDArray *tone = nd_stack(ND_LIST(nd_cos(angles), nd_sin(angles)), 1);
    NDArray *pulse = nd_zeros(ND_SHAPE(rows, length));
    nd_assign(nd_index(pulse, ND_ALL, ND_AT(77)), nd_scalar(1));
    NDArray *complex_pulse = nd_stack(ND_LIST(pulse, nd_zeros_like(pulse)), 2);
    ck_assert(nd_allclose(nd_fft(complex_pulse), tone, .atol = 1e-5));
    ck_assert(
        nd_allclose(nd_rfft(pulse), nd_index(tone, ND_RANGE(0, length / 2 + 1)), .atol = 1e-5));
    ck_assert(nd_allclose(nd_ifft(tone), nd_index(complex_pulse, ND_AT(0)), .atol = 1e-6));
    NDArray *noise = nd_random_uniform(-1, 1, ND_SHAPE(rows, length));
    ck_assert(nd_allclose(nd_irfft(nd_rfft(noise), .n = length), noise, .atol = 1e-5));
}

TEST(a_nan_stays_in_its_own_transform, EACH_DEVICE) {
    NDArray *spectra = nd_rfft(nd_array(ND_VALUES(1, 1, 1, 1, 1, NAN, 1, 1), ND_SHAPE(2, 4)));
    CHECK_CLOSE(nd_index(spectra, ND_AT(0)), 4, 0, 0, 0, 0, 0);
    CHECK_ERROR(nd_fft(VECTOR(1, 2, 3)) == NULL, ND_ERROR_SHAPE, "real and imaginary parts");
}

static NDArray *ctc_gradient(NDArray *scores, NDArray *labels) {
    ND_RECORD;
    return nd_gradient(nd_ctc_loss(with_grad(scores), labels), scores);
}

TEST(ctc_keeps_its_digits_over_a_long_input, EACH_DEVICE) {
    NDArray *scores = nd_random_normal(0, 3, ND_SHAPE(1500, 1, 12));
    NDArray *labels = nd_random_randint(1, 12, ND_SHAPE(1, 200));
    NDArray *exact = ctc_gradient(nd_cast(nd_copyto(scores, nd_cpu(0)), ND_FLOAT64),
                                  nd_copyto(labels, nd_cpu(0)));
    ck_assert(nd_allclose(nd_copyto(ctc_gradient(scores, labels), nd_cpu(0)),
                          nd_cast(exact, ND_FLOAT32), .atol = 3e-4));
}

TEST(labels_that_cannot_fit_have_an_infinite_loss_and_no_gradient, EACH_DEVICE | IN_OPENCL_SAMPLE) {
    NDArray *scores = nd_zeros(ND_SHAPE(2, 2, 2));
    NDArray *labels = nd_array(ND_VALUES(1, 1, 1, -1), ND_SHAPE(2, 2));
    CHECK_CLOSE(nd_ctc_loss(scores, labels), INFINITY, -log(0.75));
    CHECK_CLOSE(ctc_gradient(scores, labels), 0, 0, 1 / 6.0, -1 / 6.0, 0, 0, 1 / 6.0, -1 / 6.0);
    CHECK_CLOSE(
        nd_ctc_loss(scores, labels, .data_lengths = VECTOR(0, 0), .label_lengths = VECTOR(0, 1)), 0,
        INFINITY);
}

TEST(bad_labels_and_lengths_fail_the_loss, EACH_DEVICE) {
    NDArray *scores = nd_zeros(ND_SHAPE(3, 1, 3));
    NDArray *labels = nd_array(ND_VALUES(1, 0), ND_SHAPE(1, 2));
    CHECK_ERROR(nd_wait(nd_ctc_loss(scores, labels, .label_lengths = VECTOR(2))), ND_ERROR_ARGUMENT,
                "is the blank");
    CHECK_ERROR(nd_wait(nd_ctc_loss(scores, nd_add(labels, nd_scalar(2)))), ND_ERROR_ARGUMENT,
                "out of range");
    CHECK_ERROR(nd_wait(nd_ctc_loss(scores, labels, .data_lengths = VECTOR(4))), ND_ERROR_ARGUMENT,
                "a length");
    nd_assign(nd_index(scores, ND_AT(1)), nd_scalar(NAN));
    CHECK_VALUES(nd_ctc_loss(scores, labels), NAN);
}

TEST(running_products_are_right_at_zeros_and_across_launches, EACH_DEVICE | IN_OPENCL_SAMPLE) {
    NDArray *x = LEAF(2, 0, 3, 0, 5);
    NDArray *signs = nd_full(ND_SHAPE((1 << 20) + 3), -1);
    CHECK_VALUES(nd_index(nd_cumprod(signs), ND_RANGE(-4, ND_NONE)), 1, -1, 1, -1);
    CHECK_VALUES(nd_cumprod(VECTOR(0, 1e30, 1e30)), 0, 0, 0);
    ND_RECORD;
    CHECK_VALUES(nd_gradient(nd_cumprod(x), x), 1, 8, 0, 0, 0);
}
