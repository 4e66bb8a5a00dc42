/* The CPU's primitives. How work is split depends on sizes alone, never on the thread that runs
 * it or on the number of threads, so our own loops give the same bits on every run. */
#ifndef CPU_RUNTIME_KERNELS_H
#define CPU_RUNTIME_KERNELS_H

#include "device/kernel.h"

bool cpu_run_program(const Kernel *kernel);
bool cpu_run_reduce(const Kernel *kernel);
bool cpu_run_gemm(const Kernel *kernel);
bool cpu_run_pack(const Kernel *kernel);
bool cpu_run_quantise(const Kernel *kernel);
bool cpu_run_dequantise(const Kernel *kernel);
bool cpu_run_attention(const Kernel *kernel);
bool cpu_run_softmax(const Kernel *kernel);
bool cpu_run_normalise(const Kernel *kernel);
bool cpu_run_moments(const Kernel *kernel);
bool cpu_run_norm_gradient(const Kernel *kernel);
bool cpu_run_rotate(const Kernel *kernel);
bool cpu_run_routine(const Kernel *kernel);
bool cpu_run_fourier(const Kernel *kernel);
bool cpu_run_resolve(const Kernel *kernel);
bool cpu_run_screen(const Kernel *kernel);
bool cpu_run_gather(const Kernel *kernel);
bool cpu_run_scatter(const Kernel *kernel);
bool cpu_run_scan(const Kernel *kernel);
bool cpu_run_sort(const Kernel *kernel);
bool cpu_run_convolution(const Kernel *kernel);
bool cpu_run_window(const Kernel *kernel);

bool cpu_find_epilogue(const Kernel *convolution, const Kernel *program, int input,
                       Epilogue *epilogue, int *positions);
size_t cpu_packed_bytes(const Kernel *product);

/* Fails on the first bad index. A kernel calls it first, so that its threads cannot fail. */
bool indices_check(const Kernel *kernel);

#endif
