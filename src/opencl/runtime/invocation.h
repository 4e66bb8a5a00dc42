/* Launching one of our kernels. */
#ifndef OPENCL_RUNTIME_INVOCATION_H
#define OPENCL_RUNTIME_INVOCATION_H

#include "opencl/runtime/kernel_cache.h"
#include "opencl/runtime/progress.h"

/* A kernel whose arguments are being set, in order. Its work-groups are powers of two that it is
 * allowed on this device. */
typedef struct Invocation {
    Driver *driver;
    cl_kernel kernel;
    BuiltKernel *built;   /* NULL for a user's kernel */
    int group_size;       /* at most the source's LARGEST_GROUP */
    int plain_group_size; /* for work-items that share nothing */
    cl_uint argument_count;
    cl_int status;
} Invocation;

/* Builds the kernel if need be. See compile_kernel. */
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

/* The same, in as many launches as keep each within the device's budget. A work-group does so many
 * multiply-adds. The kernel's last parameter, which is not passed yet, is a launch's first group.
 */
bool invocation_launch_paced(Invocation *invocation, int64_t groups, int64_t terms);

/* The same, for at least this many work-items that use no local memory. */
bool invocation_launch_items(Invocation *invocation, int64_t items);

/* The same, with the sizes of clEnqueueNDRangeKernel. */
bool invocation_launch_range(Invocation *invocation, int dimensions, const size_t *global_size,
                             const size_t *local_size);

#endif
