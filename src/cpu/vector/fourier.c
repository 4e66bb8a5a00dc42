/* The loops of the Fourier transform. */
#include "cpu/vector/lanes.h"

#define T float
#include "cpu/vector/butterflies.h"
#undef T

#define T double
#include "cpu/vector/butterflies.h" /* NOLINT(readability-duplicate-include): once for each type */
#undef T

void FOR_THIS_WIDTH(add_fourier_loops)(Loops *table) {
    table->fourier[COMPUTE_FLOAT] = fourier_pass_float;
    table->fourier[COMPUTE_DOUBLE] = fourier_pass_double;
    table->pick_numbers[COMPUTE_FLOAT] = pick_numbers_float;
    table->pick_numbers[COMPUTE_DOUBLE] = pick_numbers_double;
    table->untangle[COMPUTE_FLOAT] = untangle_float;
    table->untangle[COMPUTE_DOUBLE] = untangle_double;
}
