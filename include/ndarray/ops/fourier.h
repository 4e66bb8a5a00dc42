/* Fourier transforms of any length, as in NumPy. There is no complex dtype, so a complex signal is
 * (..., n, 2), with real and imaginary parts along the last axis. Floats only. */
#ifndef NDARRAY_OPS_FOURIER_H
#define NDARRAY_OPS_FOURIER_H

#include <ndarray/views.h>

/* Which direction divides by n. */
typedef enum NDFftNorm {
    ND_FFT_BACKWARD = 0,
    ND_FFT_ORTHO = 1, /* both divide by its root */
    ND_FFT_FORWARD = 2,
} NDFftNorm;

typedef struct NDFftOptions {
    size_t size;
    const char *where;
    NDArray *out;
    int64_t n; /* the transform's length. The input is cut to fit, or padded with zeros. */
    NDFftNorm norm;
} NDFftOptions;
#define ND_DETAIL_DEFAULTS_NDFftOptions .out = ND_ABSENT, .n = ND_NONE,

/* From (..., n, 2) to the same shape. */
ND_API NDArray *nd_fft(NDArray *a, const NDFftOptions *options);
#define nd_fft(...) ND_DETAIL_CALL(1, nd_fft, NDFftOptions, __VA_ARGS__)

/* Its inverse. */
ND_API NDArray *nd_ifft(NDArray *a, const NDFftOptions *options);
#define nd_ifft(...) ND_DETAIL_CALL(1, nd_ifft, NDFftOptions, __VA_ARGS__)

/* From real numbers of (..., n) to (..., n / 2 + 1, 2). */
ND_API NDArray *nd_rfft(NDArray *a, const NDFftOptions *options);
#define nd_rfft(...) ND_DETAIL_CALL(1, nd_rfft, NDFftOptions, __VA_ARGS__)

/* Its inverse, which needs `.n` if that is odd. */
ND_API NDArray *nd_irfft(NDArray *a, const NDFftOptions *options);
#define nd_irfft(...) ND_DETAIL_CALL(1, nd_irfft, NDFftOptions, __VA_ARGS__)

#endif
