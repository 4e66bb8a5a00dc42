/* The primitives of device/kernel.h, as this back end runs them. Their buffers are provided. */
#ifndef OPENCL_RUNTIME_KERNELS_H
#define OPENCL_RUNTIME_KERNELS_H

#include "opencl/runtime/driver.h"

bool opencl_run_program(Driver *driver, const Kernel *kernel);
bool opencl_run_reduce(Driver *driver, const Kernel *kernel);
bool opencl_run_gemm(Driver *driver, const Kernel *kernel);
bool opencl_run_quantise(Driver *driver, const Kernel *kernel);
bool opencl_run_dequantise(Driver *driver, const Kernel *kernel);
bool opencl_run_softmax(Driver *driver, const Kernel *kernel);
bool opencl_run_normalise(Driver *driver, const Kernel *kernel);
bool opencl_run_resolve(Driver *driver, const Kernel *kernel);
bool opencl_run_screen(Driver *driver, const Kernel *kernel);
bool opencl_run_gather(Driver *driver, const Kernel *kernel);
bool opencl_run_scatter(Driver *driver, const Kernel *kernel);
bool opencl_run_scan(Driver *driver, const Kernel *kernel);
bool opencl_run_sort(Driver *driver, const Kernel *kernel);
bool opencl_run_convolution(Driver *driver, const Kernel *kernel);
bool opencl_run_window(Driver *driver, const Kernel *kernel);
bool opencl_run_attention(Driver *driver, const Kernel *kernel);
bool opencl_run_rotate(Driver *driver, const Kernel *kernel);
bool opencl_run_routine(Driver *driver, const Kernel *kernel);
bool opencl_run_fourier(Driver *driver, const Kernel *kernel);
bool opencl_run_row_gradient(Driver *driver, const Kernel *kernel);
bool opencl_run_batch(Driver *driver, const Kernel *kernel);
bool opencl_run_user_kernel(Driver *driver, const Kernel *kernel);

/* The back end's `prepare_exit` and `adopt`. */
void opencl_forget_gemm_kernels(void);
bool opencl_adopt_memory(Buffer *buffer, void *memory, bool *is_read_only);

/* The side of the smallest cube that CLBlast gives to its indirect kernel. The device must be open,
 * and idle. */
bool opencl_find_gemm_threshold(Driver *driver, bool is_double, size_t *side);

/* Whether a product is a few long dot products, and if so running it as a reduction. */
bool product_suits_reduction(const Kernel *kernel);
bool opencl_multiply_by_reduction(Driver *driver, const Kernel *kernel);

/* For one that `convolution_suits_products`. */
bool opencl_convolve_by_products(Driver *driver, const Kernel *kernel);

/* The sum of so many dense arrays like the target, which lie one after the other in `parts`. */
bool opencl_add_parts(Driver *driver, cl_mem parts, int64_t count, const Operand *target,
                      bool accumulates);

/* A sort as KERNEL_SORT describes it. It uses a position's worth of scratch memory for each key,
 * from its start. */
typedef struct Sorting {
    const Operand *keys;
    bool descends;
    bool fits_32_bits; /* for int64 keys: they are known to fit an int32 */
    cl_mem target;
    int64_t target_offset;
} Sorting;

bool opencl_sort(Driver *driver, const Sorting *sorting);

#endif
