/* Moves runs of a strided operand's elements, counted in row-major order, to and from tiles. */
#ifndef CPU_RUNTIME_WALK_H
#define CPU_RUNTIME_WALK_H

#include "cpu/runtime/loops.h"

typedef struct Walk {
    char *memory; /* position 0 of the layout */
    NDDType dtype;
    bool stored_as_computed;
    bool streams;
    int64_t element_size;
    Layout layout; /* at least one axis */
} Walk;

/* The address of the operand's first element. */
void *operand_elements(const Operand *operand);

void walk_begin(Walk *walk, const Operand *operand, const Layout *layout);
Walk walk_over(const Operand *operand, const Layout *layout);

/* These two are for elements that are float64 if `is_wide`, and otherwise float32. */
SPECIALISED double load_real(bool is_wide, const void *elements, int64_t position) {
    return is_wide ? ((const double *)elements)[position] : ((const float *)elements)[position];
}

SPECIALISED void store_real(bool is_wide, void *elements, int64_t position, double value) {
    if (is_wide) {
        ((double *)elements)[position] = value;
    } else {
        ((float *)elements)[position] = (float)value;
    }
}

/* Whether all of its elements form one tile, however long. */
static inline bool walk_is_dense(const Walk *walk) {
    return walk->stored_as_computed && walk->layout.shape.ndim == 1 && walk->layout.strides[0] == 1;
}

/* An output that no cache could hold is then written without being read first, which saves a
 * quarter of an addition's traffic. Each thread must end its stores with walk_fence. */
void walk_stream_if_huge(Walk *output, const Kernel *kernel);

static inline void walk_fence(void) {
#ifdef __x86_64__
    __builtin_ia32_sfence();
#endif
}

/* The row of an (outer, length, inner) operand with this number, counted over outer and inner. */
Walk walk_row(const Operand *operand, int64_t row);

/* The elements themselves if they already form a tile, and otherwise NULL. */
void *walk_direct(const Walk *walk, int64_t first, int count);

/* Returns either the elements themselves or `tile`, filled with them. Either may be stored. */
const void *walk_load(const Walk *walk, int64_t first, int count, void *tile);
void walk_store(const Walk *walk, int64_t first, int count, const void *tile);

/* Loads indices of any dtype. A float that is not a whole number becomes INT64_MIN. */
const int64_t *walk_load_indices(const Walk *walk, int64_t first, int count, Tile *tile);

/* One element, for a message. */
double walk_number(const Walk *walk, int64_t element);

#endif
