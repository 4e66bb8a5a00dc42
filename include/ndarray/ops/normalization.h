/* Normalisation layers. Floats only.
 *
 * Each gives gamma * (x - mean) / sqrt(variance + eps) + beta, with the biased variance. Gamma and
 * beta have a number for each channel; nd_scalar(1) and nd_scalar(0) do without them. For 16-bit
 * data they may be float32. */
#ifndef NDARRAY_OPS_NORMALIZATION_H
#define NDARRAY_OPS_NORMALIZATION_H

#include <ndarray/types.h>

typedef struct NDBatchNormOptions {
    size_t size;
    const char *where;
    NDArray *out;
    double eps;
    double momentum; /* the share of a moving statistic that stays: 1 less PyTorch's momentum */
    int axis;        /* of the channels */
    int ddof;        /* 1 makes the moving variance unbiased, as PyTorch's is */
    bool fix_gamma;  /* use 1 in place of gamma */
    bool use_global_stats; /* use the moving statistics even in training */
} NDBatchNormOptions;
#define ND_DETAIL_DEFAULTS_NDBatchNormOptions                                                      \
    .out = ND_ABSENT, .eps = 1e-5, .momentum = 0.9, .axis = 1,

/* In training mode, normalises each channel over the batch, and updates the moving statistics in
 * place. Otherwise it uses those. A batch whose kernels failed leaves them alone. */
ND_API NDArray *nd_batch_norm(NDArray *data, NDArray *gamma, NDArray *beta, NDArray *moving_mean,
                              NDArray *moving_var, const NDBatchNormOptions *options);
#define nd_batch_norm(...) ND_DETAIL_CALL(5, nd_batch_norm, NDBatchNormOptions, __VA_ARGS__)

typedef struct NDLayerNormOptions {
    size_t size;
    const char *where;
    NDArray *out;
    double eps;
    int axis;
} NDLayerNormOptions;
#define ND_DETAIL_DEFAULTS_NDLayerNormOptions .out = ND_ABSENT, .eps = 1e-5, .axis = -1,

/* Normalises along one axis, which gamma and beta follow. */
ND_API NDArray *nd_layer_norm(NDArray *data, NDArray *gamma, NDArray *beta,
                              const NDLayerNormOptions *options);
#define nd_layer_norm(...) ND_DETAIL_CALL(3, nd_layer_norm, NDLayerNormOptions, __VA_ARGS__)

typedef struct NDRmsNormOptions {
    size_t size;
    const char *where;
    NDArray *out;
    double eps;
    int axis;
} NDRmsNormOptions;
#define ND_DETAIL_DEFAULTS_NDRmsNormOptions .out = ND_ABSENT, .eps = 1e-5, .axis = -1,

/* gamma * x / sqrt(mean(x^2) + eps) along one axis, with no mean taken off and no beta. */
ND_API NDArray *nd_rms_norm(NDArray *data, NDArray *gamma, const NDRmsNormOptions *options);
#define nd_rms_norm(...) ND_DETAIL_CALL(2, nd_rms_norm, NDRmsNormOptions, __VA_ARGS__)

typedef struct NDGroupNormOptions {
    size_t size;
    const char *where;
    NDArray *out;
    double eps;
} NDGroupNormOptions;
#define ND_DETAIL_DEFAULTS_NDGroupNormOptions .out = ND_ABSENT, .eps = 1e-5,

/* Normalises each group of channels of each sample of (batch, channels, ...). Gamma and beta may
 * also have a number for each group. */
ND_API NDArray *nd_group_norm(NDArray *data, int64_t num_groups, NDArray *gamma, NDArray *beta,
                              const NDGroupNormOptions *options);
#define nd_group_norm(...) ND_DETAIL_CALL(4, nd_group_norm, NDGroupNormOptions, __VA_ARGS__)

/* The same, with a group for each channel. */
ND_API NDArray *nd_instance_norm(NDArray *data, NDArray *gamma, NDArray *beta,
                                 const NDGroupNormOptions *options);
#define nd_instance_norm(...) ND_DETAIL_CALL(3, nd_instance_norm, NDGroupNormOptions, __VA_ARGS__)

typedef enum NDL2Mode {
    ND_L2_INSTANCE = 0, /* over every axis but the first */
    ND_L2_CHANNEL = 1,  /* along axis 1 */
    ND_L2_SPATIAL = 2,  /* over the axes after that */
} NDL2Mode;

typedef struct NDL2NormalizationOptions {
    size_t size;
    const char *where;
    NDArray *out;
    double eps;
    NDL2Mode mode;
} NDL2NormalizationOptions;
#define ND_DETAIL_DEFAULTS_NDL2NormalizationOptions .out = ND_ABSENT, .eps = 1e-10,

/* x / sqrt(sum(x^2) + eps). */
ND_API NDArray *nd_l2_normalization(NDArray *data, const NDL2NormalizationOptions *options);
#define nd_l2_normalization(...)                                                                   \
    ND_DETAIL_CALL(1, nd_l2_normalization, NDL2NormalizationOptions, __VA_ARGS__)

#endif
