/* Quantised matrices, which store weights in 4 to 8 bits each, in GGUF's block formats.
 *
 * A quantised matrix is an NDArray whose dtype is a block format, and it never changes. It serves
 * as the weight of nd_fully_connected, nd_linear_cross_entropy and nd_embedding, which read it as
 * it is stored. You can also ask for its shape, keep it in a dict, and move it to another context.
 * Any other use is an error.
 *
 *   Format    Weights in a block   Bits for each weight
 *   ND_Q8_0    32                  8.5
 *   ND_Q6_K   256                  6.6
 *   ND_Q5_0    32                  5.5
 *   ND_Q4_K   256                  4.5
 *   ND_Q4_0    32                  4.5 */
#ifndef NDARRAY_OPS_QUANTIZATION_H
#define NDARRAY_OPS_QUANTIZATION_H

#include <ndarray/types.h>

/* The number of weights in one block of the format; 0 for anything that is not a block format. */
ND_API int64_t nd_block_length(NDDType format);

/* A matrix of floats in a block format. Each row must be a whole number of blocks. A weight that is
 * NaN, or beyond float16's range of 65504, fails the result. It takes no `.out`. */
ND_API NDArray *nd_quantize(NDArray *matrix, NDDType format, const NDOptions *options);
#define nd_quantize(...) ND_DETAIL_CALL(2, nd_quantize, NDOptions, __VA_ARGS__)

/* The float32 values that a quantised matrix stands for. */
ND_API NDArray *nd_dequantize(NDArray *matrix, const NDOptions *options);
#define nd_dequantize(...) ND_DETAIL_CALL(1, nd_dequantize, NDOptions, __VA_ARGS__)

#endif
