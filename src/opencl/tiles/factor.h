/* Where the elements of a product's factors are. The kernels' side of this is factor.cl. A stride
 * or a coordinate that is negative wraps round. */
#ifndef OPENCL_TILES_FACTOR_H
#define OPENCL_TILES_FACTOR_H

#include <stdbool.h>
#include <stdint.h>

/* Divides any number below 2^31 with one multiplication, since GPUs have no integer division. */
typedef struct Divisor {
    uint32_t value;
    uint32_t multiplier;
    uint32_t shift;
} Divisor;

/* An index along it has three digits, such as a sample, a row and a column. */
typedef struct Axis {
    uint32_t extent;
    Divisor middle;
    Divisor inner;
    uint32_t outer_stride;
    uint32_t middle_stride;
    uint32_t inner_stride;
    uint32_t down; /* how far the middle digit moves in an image, and then the inner one */
    uint32_t across;
} Axis;

/* An element is padding, and so zero, if its two indices together lead outside the image. */
typedef struct Factor {
    uint32_t offset;
    uint32_t batch_stride;
    uint32_t end; /* of the positions that may be read */
    Axis fast;    /* the one along which neighbouring work-items read */
    Axis slow;
    uint32_t top;
    uint32_t left;
    uint32_t height;
    uint32_t width;
} Factor;

typedef struct Digit {
    int64_t extent;
    int64_t stride;
    int64_t step; /* in an image */
} Digit;

Axis axis_of_digits(Digit outer, Digit middle, Digit inner);
Axis plain_axis(int64_t extent, int64_t stride);
uint32_t axis_position(const Axis *axis, uint32_t index);

/* False for padding. */
bool factor_position(const Factor *factor, uint32_t fast, uint32_t slow, uint32_t *position);

#endif
