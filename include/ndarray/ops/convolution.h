/* Convolution, pooling and resizing. Floats only.
 *
 * Data is (batch, channels, width) or (batch, channels, height, width). Convolution and pooling
 * also take (batch, channels, depth, height, width). A kernel, stride, pad or dilation has a number
 * for each of those last axes, or one for all. Padding is on both sides. */
#ifndef NDARRAY_OPS_CONVOLUTION_H
#define NDARRAY_OPS_CONVOLUTION_H

#include <ndarray/types.h>

typedef struct NDConvolutionOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDArray *bias;  /* one for each output channel */
    NDShape stride; /* left out: 1 */
    NDShape dilate; /* left out: 1 */
    NDShape pad;    /* left out: 0 */
    int64_t num_group;
} NDConvolutionOptions;
#define ND_DETAIL_DEFAULTS_NDConvolutionOptions .out = ND_ABSENT, .bias = ND_ABSENT, .num_group = 1,

/* Cross-correlation with a weight of shape (outputs, channels / num_group, kernel...). */
ND_API NDArray *nd_convolution(NDArray *data, NDArray *weight, const NDConvolutionOptions *options);
#define nd_convolution(...) ND_DETAIL_CALL(2, nd_convolution, NDConvolutionOptions, __VA_ARGS__)

typedef struct NDDeconvolutionOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDArray *bias;
    NDShape stride;
    NDShape dilate;
    NDShape pad; /* is taken off the result */
    int64_t num_group;
    NDShape adj;          /* is added to the result's far side; less than the stride */
    NDShape target_shape; /* the result's last extents, in place of pad and adj */
} NDDeconvolutionOptions;
#define ND_DETAIL_DEFAULTS_NDDeconvolutionOptions ND_DETAIL_DEFAULTS_NDConvolutionOptions

/* The transpose of a convolution. The weight is (channels, outputs / num_group, kernel...). */
ND_API NDArray *nd_deconvolution(NDArray *data, NDArray *weight,
                                 const NDDeconvolutionOptions *options);
#define nd_deconvolution(...)                                                                      \
    ND_DETAIL_CALL(2, nd_deconvolution, NDDeconvolutionOptions, __VA_ARGS__)

typedef struct NDPoolOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDShape stride; /* left out: the kernel */
    NDShape pad;
    bool ceil_mode;         /* keep a last window that hangs over the end */
    bool count_include_pad; /* whether an average counts the padding, as zeros */
} NDPoolOptions;
#define ND_DETAIL_DEFAULTS_NDPoolOptions .out = ND_ABSENT, .count_include_pad = true,

/* Each window's maximum, which is never padding. Of equals, the first gets the gradient. */
ND_API NDArray *nd_max_pool(NDArray *data, NDShape kernel, const NDPoolOptions *options);
#define nd_max_pool(...) ND_DETAIL_CALL(2, nd_max_pool, NDPoolOptions, __VA_ARGS__)

/* Each window's average. */
ND_API NDArray *nd_avg_pool(NDArray *data, NDShape kernel, const NDPoolOptions *options);
#define nd_avg_pool(...) ND_DETAIL_CALL(2, nd_avg_pool, NDPoolOptions, __VA_ARGS__)

typedef enum NDPoolType {
    ND_POOL_MAX = 0,
    ND_POOL_AVG = 1,
    ND_POOL_SUM = 2,
    ND_POOL_LP = 3, /* sum(x^p)^(1/p) */
} NDPoolType;

typedef enum NDPoolingConvention {
    ND_POOLING_VALID = 0, /* only windows that fit */
    ND_POOLING_FULL = 1,  /* round their number up */
    ND_POOLING_SAME = 2,  /* one for each stride; there is no padding */
} NDPoolingConvention;

typedef struct NDPoolingOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDShape kernel;
    NDShape stride; /* left out: 1 */
    NDShape pad;
    NDPoolType pool_type;
    NDPoolingConvention pooling_convention;
    int p_value;      /* 1, 2 or 3 */
    bool global_pool; /* one window over everything, in place of kernel, stride and pad */
    bool count_include_pad;
} NDPoolingOptions;
#define ND_DETAIL_DEFAULTS_NDPoolingOptions .out = ND_ABSENT, .count_include_pad = true,

/* MXNet's Pooling, with its defaults. */
ND_API NDArray *nd_pooling(NDArray *data, const NDPoolingOptions *options);
#define nd_pooling(...) ND_DETAIL_CALL(1, nd_pooling, NDPoolingOptions, __VA_ARGS__)

typedef struct NDColumnOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDShape stride;
    NDShape dilate;
    NDShape pad;
} NDColumnOptions;
#define ND_DETAIL_DEFAULTS_NDColumnOptions .out = ND_ABSENT,

/* Each window as a column of (batch, channels * taps, windows). */
ND_API NDArray *nd_im2col(NDArray *data, NDShape kernel, const NDColumnOptions *options);
#define nd_im2col(...) ND_DETAIL_CALL(2, nd_im2col, NDColumnOptions, __VA_ARGS__)

/* Adds such columns back into images whose last extents are `output_size`. */
ND_API NDArray *nd_col2im(NDArray *data, NDShape output_size, NDShape kernel,
                          const NDColumnOptions *options);
#define nd_col2im(...) ND_DETAIL_CALL(3, nd_col2im, NDColumnOptions, __VA_ARGS__)

typedef enum NDSampleType {
    ND_SAMPLE_NEAREST = 0,
    ND_SAMPLE_BILINEAR = 1, /* between the centres of pixels, as with align_corners=False */
} NDSampleType;

typedef struct NDUpSamplingOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDSampleType sample_type;
} NDUpSamplingOptions;
#define ND_DETAIL_DEFAULTS_NDUpSamplingOptions .out = ND_ABSENT,

/* Enlarges images by a whole factor. */
ND_API NDArray *nd_up_sampling(NDArray *data, int64_t scale, const NDUpSamplingOptions *options);
#define nd_up_sampling(...) ND_DETAIL_CALL(2, nd_up_sampling, NDUpSamplingOptions, __VA_ARGS__)

#endif
