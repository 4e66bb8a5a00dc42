/* Matrix products, for the kernels that are built on them. */
#ifndef CPU_PRODUCTS_GEMM_BLOCKS_H
#define CPU_PRODUCTS_GEMM_BLOCKS_H

#include "base/layout.h"
#include "cpu/runtime/matrix.h"

/* The team's memory for packing operands. NULL after a fault. */
void *product_reserve_packing(void);

/* Shared among the team, unless this thread is already in one of its jobs. */
void product_run(const Product *product, void *packing);

/* If there is a function, each piece of c is given to it by the thread that has just found that. */
typedef struct Afterwards {
    void (*run)(const void *argument, Range rows, Range columns);
    const void *argument;
} Afterwards;

void product_run_then(const Product *product, void *packing, Afterwards afterwards);

/* The size of its panels, or 0 if they would change the order of its sums. The second fills them.
 */
size_t product_packed_bytes(const Product *product);
void product_pack(const Product *product, void *panels);

/* Its cost, in the units of parallel_for. */
static inline int64_t product_work(int64_t rows, int64_t depth, int64_t columns) {
    return (int64_t)((double)rows * (double)depth * (double)columns / 16) +
           depth * (rows + columns);
}

#endif
