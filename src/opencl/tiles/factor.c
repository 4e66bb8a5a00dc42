/* The host's arithmetic on a factor's axes. */
#include "opencl/tiles/factor.h"

/* Granlund and Montgomery's method, with the multiplier's leading bit left out. */
static Divisor divisor_of(int64_t extent) {
    uint64_t value = extent > 1 ? (uint64_t)extent : 1;
    uint32_t shift = 0;
    while ((UINT64_C(1) << shift) < value) {
        shift++;
    }
    uint64_t multiplier = (((UINT64_C(1) << shift) - value) << 32) / value + 1;
    return (Divisor){(uint32_t)value, (uint32_t)multiplier, shift};
}

Axis axis_of_digits(Digit outer, Digit middle, Digit inner) {
    return (Axis){
        .extent = (uint32_t)(outer.extent * middle.extent * inner.extent),
        .middle = divisor_of(middle.extent),
        .inner = divisor_of(inner.extent),
        .outer_stride = (uint32_t)outer.stride,
        .middle_stride = (uint32_t)middle.stride,
        .inner_stride = (uint32_t)inner.stride,
        .down = (uint32_t)middle.step,
        .across = (uint32_t)inner.step,
    };
}

Axis plain_axis(int64_t extent, int64_t stride) {
    return axis_of_digits((Digit){extent, stride}, (Digit){1}, (Digit){1});
}

static uint32_t middle_digit(const Axis *axis, uint32_t index) {
    return index / axis->inner.value % axis->middle.value;
}

static uint32_t inner_digit(const Axis *axis, uint32_t index) {
    return index % axis->inner.value;
}

uint32_t axis_position(const Axis *axis, uint32_t index) {
    return index / axis->inner.value / axis->middle.value * axis->outer_stride +
           middle_digit(axis, index) * axis->middle_stride +
           inner_digit(axis, index) * axis->inner_stride;
}

bool factor_position(const Factor *factor, uint32_t fast, uint32_t slow, uint32_t *position) {
    uint32_t y = factor->top + middle_digit(&factor->fast, fast) * factor->fast.down +
                 middle_digit(&factor->slow, slow) * factor->slow.down;
    uint32_t x = factor->left + inner_digit(&factor->fast, fast) * factor->fast.across +
                 inner_digit(&factor->slow, slow) * factor->slow.across;
    *position =
        factor->offset + axis_position(&factor->fast, fast) + axis_position(&factor->slow, slow);
    return y < factor->height && x < factor->width;
}
