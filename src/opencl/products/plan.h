/* A batch of products, described so that any route can run it. Matrices and convolutions both
 * become plans. The kernels' side of the structs is results.cl. */
#ifndef OPENCL_PRODUCTS_PLAN_H
#define OPENCL_PRODUCTS_PLAN_H

#include "opencl/tiles/factor.h"
#include "opencl/tiles/tiles.h"

typedef struct Results {
    uint32_t offset;
    uint32_t batch_stride;
    uint32_t rows;
    uint32_t row_stride;
    Axis columns;
} Results;

typedef enum AddendSource {
    ADDS_NOTHING,
    ADDS_OPERAND,
    ADDS_RESULTS, /* whatever is in their place already */
} AddendSource;

typedef struct Addend {
    uint32_t source;
    uint32_t offset;
    uint32_t batch_stride;
    uint32_t row_stride;
    uint32_t column_stride;
} Addend;

typedef struct PlannedFactor {
    cl_mem memory;
    FactorKey key;
    Factor factor;
} PlannedFactor;

typedef struct Plan {
    PlannedFactor left;
    PlannedFactor right;
    cl_mem addends;
    Addend addend;
    cl_mem output;
    Results results;
    NDDType dtype; /* of the sums */
    int64_t batch;
    bool is_dense; /* the results are one whole run of memory */
} Plan;

static inline int64_t plan_depth(const Plan *plan) {
    const Factor *left = &plan->left.factor;
    return plan->left.key.along_depth ? left->fast.extent : left->slow.extent;
}

static inline int64_t plan_columns(const Plan *plan) {
    return plan->results.columns.extent;
}

static inline int64_t plan_size(const Plan *plan) {
    return plan->batch * plan->results.rows * plan_columns(plan);
}

/* A batch of matrices, whose lines lie along axis 1 or 2. */
PlannedFactor plan_matrices(const Operand *operand, int line_axis);

/* routes.c: runs it by the first route that suits it, and has proved itself on this device. */
bool plan_run(Driver *driver, const Plan *plan);

#endif
