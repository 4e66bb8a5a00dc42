/* The route through CLBlast, for matrices of float32 or float64. */
#ifndef OPENCL_PRODUCTS_GEMM_H
#define OPENCL_PRODUCTS_GEMM_H

#include "opencl/products/plan.h"

/* Of the kernels that CLBlast would use for the plan. UNPROVED comes with a fault. */
RouteVerdict gemm_prove(Driver *driver, const Plan *plan);

bool gemm_run(Driver *driver, const Plan *plan);

#endif
