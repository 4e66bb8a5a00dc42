/* Building our kernels, once each. */
#ifndef OPENCL_RUNTIME_KERNEL_CACHE_H
#define OPENCL_RUNTIME_KERNEL_CACHE_H

#include "base/text.h"
#include "opencl/runtime/driver.h"

/* The .cl files and the shared headers of device/, embedded at build time. */
extern const char source_prelude[];
extern const char source_scalar_math[];
extern const char source_float_math[];
extern const char source_groups[];
extern const char source_rows[];
extern const char source_quotients[];
extern const char source_sums[];
extern const char source_fold[];
extern const char source_fold_plain[];
extern const char source_fold_scaled[];
extern const char source_reduce[];
extern const char source_reduce_serial[];
extern const char source_softmax[];
extern const char source_normalise[];
extern const char source_special_math[];
extern const char source_indices[];
extern const char source_screen[];
extern const char source_gather[];
extern const char source_scatter[];
extern const char source_scan[];
extern const char source_sort_order[];
extern const char source_sort_blocks[];
extern const char source_sort_merge[];
extern const char source_sliding[];
extern const char source_convolution[];
extern const char source_convolution_weights[];
extern const char source_convolution_serial[];
extern const char source_add_parts[];
extern const char source_window[];
extern const char source_block_math[];
extern const char source_quantising_math[];
extern const char source_weights[];
extern const char source_quantise[];
extern const char source_widen[];
extern const char source_eights[];
extern const char source_factor[];
extern const char source_tiles[];
extern const char source_staging[];
extern const char source_mma_sync[];
extern const char source_wmma[];
extern const char source_mfma[];
extern const char source_intel_matrix[];
extern const char source_results[];
extern const char source_product[];
extern const char source_packing[];
extern const char source_product_serial[];
extern const char source_few_rows[];
extern const char source_visibility[];
extern const char source_few_queries[];
extern const char source_meeting[];
extern const char source_attention_forward[];
extern const char source_attention_backward[];
extern const char source_rotate[];
extern const char source_row_gradient[];
extern const char source_routine_math[];
extern const char source_matrix_math[];
extern const char source_sequence_math[];
extern const char source_region_math[];
extern const char source_routine[];
extern const char source_fourier[];
extern const char source_records[];
extern const char source_file_status[];

/* Writes a program, whose kernel is called `run`, from its key alone. Keys hold dtypes and
 * structure, never shapes or scalars, and have no padding. The text comes after four
 * definitions: SERIAL, ROUNDS_DIVISION and FEW_REGISTERS, which are the Driver's, and
 * LARGEST_GROUP, to size local memory by. */
typedef void (*SourceWriter)(Text *source, const void *key);

/* Starts a source with the prelude and quotients.cl. */
void source_begin(Text *source, bool uses_double);

/* Makes ROLE(load), ROLE(store) and so on the prelude's names for a dtype. */
void source_name_dtype(Text *source, const char *role, NDDType dtype);

/* Adds sums.cl, for terms of this dtype. Integers are summed as int64, and float64 is compensated
 * only if that is asked for. */
void source_add_sums(Text *source, NDDType dtype, bool compensates_doubles);

typedef struct BuiltKernel {
    cl_kernel kernel;
    int group_size; /* the largest power of two that we would give it */
    size_t most_items;
    cl_ulong local_bytes;
    uint64_t checksum;    /* of its source */
    RouteVerdict verdict; /* for one that must prove itself */
} BuiltKernel;

/* The device keeps it. A build that fails puts the compiler's log in the fault. */
BuiltKernel *compile_kernel(Driver *driver, SourceWriter write, const void *key, size_t key_size);

#endif
