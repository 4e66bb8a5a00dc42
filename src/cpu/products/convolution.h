/* The methods of convolution. */
#ifndef CPU_PRODUCTS_CONVOLUTION_H
#define CPU_PRODUCTS_CONVOLUTION_H

#include "device/kernel.h"

/* An epilogue with its arrays. A method that takes one, or NULL, applies it to each piece that it
 * has found. */
typedef struct Ending {
    const Epilogue *epilogue;
    float *features;
    const float *biases;
    const float *shortcut; /* or NULL */
    int64_t filters;
    int64_t pixels; /* of a plane */
} Ending;

Ending ending_of(const Kernel *kernel);

/* Planes count through all the samples. */
void ending_apply(const Ending *ending, Range planes, Range pixels);

/* The direct method serves every shape and dtype. */
bool direct_run(const Kernel *kernel);

/* This is for the features of a filter with one tap. */
bool pointwise_suits(const Kernel *kernel);
bool pointwise_run(const Kernel *kernel, const Ending *ending);

/* This is for channels that each have their own filter, which would make too small a product. */
bool depthwise_suits(const Kernel *kernel);
bool depthwise_run(const Kernel *kernel, const Ending *ending);

/* Winograd's method for 3 by 3 filters takes 16 multiplications for each 2 by 2 tile, not 36. */
bool winograd_suits(const Kernel *kernel);

/* Its transforms subtract neighbours, and can overflow where the true sums do not. Either way, and
 * with any input that is not finite, some result is not finite. It then sets `is_finite` to false,
 * and the output is of no use. */
bool winograd_run(const Kernel *kernel, bool *is_finite);

/* The methods multiply padding as zeros, which adds nothing unless the other factor is infinite or
 * NaN. This sums again, without the padding, the results that it may have turned into NaN. */
void padding_repair(const Kernel *kernel);

#endif
