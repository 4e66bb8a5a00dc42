/* How work-groups share out rows. The kernels' side of this is groups.cl. */
#ifndef OPENCL_KERNELS_GROUPS_H
#define OPENCL_KERNELS_GROUPS_H

#include "opencl/runtime/invocation.h"

/* `lanes` work-items go to each of `width` outputs. */
typedef struct GroupShape {
    int lanes;
    int width;
} GroupShape;

int power_of_two_covering(int64_t count, int limit);

/* Whether, in (outer, length, inner), neighbouring rows are nearer in memory than a row's terms. */
bool rows_interleave(const Layout *layout);

GroupShape group_shape(const Invocation *invocation, int64_t outputs, int64_t length,
                       bool by_columns);

typedef void (*ArgumentPasser)(Invocation *invocation, const Kernel *kernel);

/* Launches a kernel of rows.cl over the rows of the first operand, once or twice. The function
 * passes the arguments that come before ROW_PARAMETERS. */
bool launch_over_rows(Invocation *invocation, const Kernel *kernel, ArgumentPasser pass_arguments);

#endif
