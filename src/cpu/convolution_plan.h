/* A float32 convolution of given shapes, as oneDNN's primitives. One thread at a time. */
#ifndef CPU_CONVOLUTION_PLAN_H
#define CPU_CONVOLUTION_PLAN_H

#include "cpu/onednn.h"

typedef struct Plan Plan;

/* Destroy the plan even after a failure. */
dnnl_status_t plan_create(Plan **plan, const Kernel *kernel);
void plan_destroy(Plan *plan);

/* The memory that a run needs besides the operands, aligned to SCRATCH_ALIGNMENT. */
size_t plan_scratch_bytes(const Plan *plan);

enum {
    SCRATCH_ALIGNMENT = 4096
};

dnnl_status_t plan_run(const Plan *plan, const Kernel *kernel, char *scratch);

#endif
