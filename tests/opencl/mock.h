/* The test program defines some OpenCL functions itself, so that the library calls these. They pass
 * each call on to the real driver, but can act as a stricter or a broken one. */
#ifndef TESTS_OPENCL_MOCK_H
#define TESTS_OPENCL_MOCK_H

#include "opencl/runtime/driver.h"

/* Zero changes nothing. Set these while the device is idle. */
typedef struct Mock {
    /* In place of the real ones: a platform that fails every call, and then one with an
     * accelerator, a CPU, a GPU that has only OpenCL C 1.1, and two embedded GPUs, the first with
     * no 64-bit integers. */
    bool has_false_platforms;
    /* If set, they are both so named, and list only the two devices that cannot be used. */
    const char *barren_platform;
    size_t memory_limit;
    bool allocates_lazily; /* the limit fails launches, and not clCreateBuffer */
    size_t kernel_group_limit;
    const char *source_prefix;
    /* In a source that has the first text, the second takes its place. */
    const char *mistake[2];
    MatrixUnit emulated_unit; /* by emulations.cl */
    cl_int clblast_status; /* if `skips_clblast`, what its products return, having done nothing */
    bool skips_clblast;
    bool allows_failed_routes; /* otherwise they fail the test */
    bool refuses_binaries;
    bool skews_division; /* float quotients and roots are about 2 ulp too small */

    /* What the library holds. */
    atomic_long events;
    atomic_long buffers;
    atomic_size_t bytes;
    atomic_long refusals;
    atomic_long blocking_reads;
    atomic_size_t most_groups;      /* in one launch */
    atomic_size_t most_local_bytes; /* of any kernel that it has launched */
} Mock;

extern Mock mock;

/* That of the default context. */
Driver *default_driver(void);

/* PoCL 3.1's compiler crashes, or runs for hours, on attention in a GPU's shape, with its many
 * branches between barriers. The library never gives it that shape. */
bool can_build_attention(void);

/* Whether a kernel may have the 64 work-items of the usual tiles. Mesa 22 allows 32. */
bool has_large_groups(void);

/* Gives the device a GPU's kernels, and the emulation of a vendor's instruction. */
void emulate_unit(MatrixUnit unit);

/* The first repeat has the device's own launch shapes. The second gives Oclgrind a CPU's, so that
 * it checks their bounds too, and in a full run gives a CPU driver a GPU's. */
#define SHAPES_TEST(name)                                                                          \
    static void name##_in_one_shape(void);                                                         \
    REPEATED_TEST(name, ON_OPENCL, 2) {                                                            \
        Driver *driver = default_driver();                                                         \
        bool has_second =                                                                          \
            driver->is_serial ? is_full() : strstr(driver->identity, "Oclgrind") != NULL;          \
        if (test_repeat() == 0 || has_second) {                                                    \
            driver->is_serial ^= test_repeat();                                                    \
            name##_in_one_shape();                                                                 \
        }                                                                                          \
    }                                                                                              \
    static void name##_in_one_shape(void)

#endif
