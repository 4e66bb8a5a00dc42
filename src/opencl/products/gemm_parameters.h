/* The parameters of CLBlast's matrix kernels. A set is text, with a line for each kernel that it
 * changes: "Xgemm KWG=32 KWI=2 ...". CLBlast's own table is used for the rest. */
#ifndef OPENCL_PRODUCTS_GEMM_PARAMETERS_H
#define OPENCL_PRODUCTS_GEMM_PARAMETERS_H

#include "opencl/runtime/driver.h"

/* Where the float32 set in use comes from. */
typedef enum GemmSource {
    GEMM_FROM_CLBLAST,
    GEMM_FROM_DEFAULTS, /* ours, for CPU drivers */
    GEMM_FROM_TUNING,
} GemmSource;

GemmSource gemm_source(const Driver *driver);

/* Of the sets that we give CLBlast, so that a verdict on them is not taken for one on others. */
unsigned long gemm_parameters_checksum(const Driver *driver);

/* Tells CLBlast the device's set, the first time, and replaces one that would give wrong products,
 * wherever it came from. These two need the lock on CLBlast. */
bool gemm_configure(Driver *driver, bool is_double);

/* After CLBlast has asked for more than the device allows, gives it smaller work-groups. False,
 * with no fault, if they are the smallest already. */
bool gemm_shrink(Driver *driver, bool is_double);

/* The set that later processes will use for float32. These leave a failure's cause in errno. */
bool gemm_store_tuning(const Driver *driver, const char *set);
bool gemm_remove_tuning(const Driver *driver);

#endif
