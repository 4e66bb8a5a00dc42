/* Mixed precision: products in a 16-bit float, over weights that stay float32. */
#ifndef NDARRAY_AUTOCAST_H
#define NDARRAY_AUTOCAST_H

#include <ndarray/types.h>

/* The dtype of this thread's products under ND_AUTOCAST; ND_DTYPE_DEFAULT while that is off. */
ND_API NDDType nd_autocast_dtype(void);

/* Sets that to ND_BFLOAT16 or ND_FLOAT16, or turns it off with ND_DTYPE_DEFAULT. Returns what to
 * give to nd_autocast_end. Any other dtype is an error, and changes nothing. */
ND_API NDDType nd_autocast_begin(NDDType dtype, const NDCallOptions *options);
#define nd_autocast_begin(...) ND_DETAIL_CALL(1, nd_autocast_begin, NDCallOptions, __VA_ARGS__)

/* Restores it. */
ND_API void nd_autocast_end(NDDType previous);

static inline void nd_detail_autocast_end(const NDDType *previous) {
    nd_autocast_end(*previous);
}

/* Until the closing brace, products, convolutions and attention run in the dtype, and reductions,
 * softmax, norms, losses, powers and logarithms in float32. Other operators run in float32 if their
 * operands' dtypes differ. Nothing is narrowed for a call that has `.out`, and float64 is never
 * cast. With ND_FLOAT16, find the gradients with nd_scaled_backward. */
#define ND_AUTOCAST(dtype)                                                                         \
    ND_DETAIL_GUARD(NDDType, (nd_autocast_begin)(dtype, NULL), nd_detail_autocast_end)

#endif
