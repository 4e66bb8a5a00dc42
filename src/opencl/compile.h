/* Building our kernels, once each, and launching them. */
#ifndef OPENCL_COMPILE_H
#define OPENCL_COMPILE_H

#include "base/text.h"
#include "opencl/driver.h"

/* The .cl files and the shared headers of device/, embedded at build time. */
extern const char source_prelude[];
extern const char source_scalar_math[];
extern const char source_float_math[];
extern const char source_groups[];
extern const char source_reduce[];
extern const char source_softmax[];
extern const char source_normalise[];
extern const char source_special_math[];
extern const char source_indices[];
extern const char source_gather[];
extern const char source_scatter[];
extern const char source_scan[];
extern const char source_sort[];
extern const char source_sliding[];
extern const char source_convolution[];
extern const char source_convolution_weights[];
extern const char source_window[];

/* Writes a program, whose kernel is called `run`, from its key alone. Keys hold dtypes and
 * structure, never shapes or scalars, and have no padding. */
typedef void (*SourceWriter)(Text *source, const void *key);

/* Starts a source with the prelude. */
void source_begin(Text *source, bool uses_double);

/* Makes ROLE(load), ROLE(store) and so on the prelude's names for a dtype. */
void source_name_dtype(Text *source, const char *role, NDDType dtype);

/* A kernel whose arguments are being set, in order. */
typedef struct Invocation {
    Driver *driver;
    cl_kernel kernel;
    int group_size; /* a power of two that this kernel is allowed on this device */
    cl_uint argument_count;
    cl_int status;
} Invocation;

/* A build that fails puts the compiler's log in the fault. */
bool invocation_begin(Invocation *invocation, Driver *driver, SourceWriter write, const void *key,
                      size_t key_size);

void pass_bytes(Invocation *invocation, const void *bytes, size_t size);
void pass_long(Invocation *invocation, int64_t value);
void pass_memory(Invocation *invocation, cl_mem memory);
void pass_layout(Invocation *invocation, const Layout *layout);

/* The buffer, then the layout. */
void pass_operand(Invocation *invocation, const Operand *operand);
void pass_all_operands(Invocation *invocation, const Kernel *kernel);

/* Enqueues whole work-groups. The arguments may then be set again for another launch. */
bool invocation_launch(Invocation *invocation, int64_t groups);

/* The same, with enough groups for this many work-items. */
bool invocation_launch_items(Invocation *invocation, int64_t items);

/* The same, for the rows of (outer, length, inner). It passes the last two arguments, which are
 * groups.cl's `lanes` and `by_columns`. */
bool invocation_launch_rows(Invocation *invocation, const Layout *layout);

/* How a work-group is shared out: `lanes` work-items to each of `width` outputs. See groups.cl. */
typedef struct GroupShape {
    int lanes;
    int width;
} GroupShape;

/* Whether, in (outer, length, inner), neighbouring rows are nearer in memory than a row's terms. */
bool rows_interleave(const Layout *layout);

GroupShape group_shape(const Invocation *invocation, int64_t outputs, int64_t length,
                       bool by_columns);

#endif
