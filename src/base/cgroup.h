/* What Linux's control groups allow this process, as in a container or a batch job. */
#ifndef BASE_CGROUP_H
#define BASE_CGROUP_H

#include <stdint.h>

/* Each is the least over its group and those around it, or INT64_MAX for none. */
typedef struct CgroupLimits {
    int64_t cores; /* the CPU quota, rounded up */
    int64_t bytes;
} CgroupLimits;

/* `root` is the folder that holds proc and the mounts: "" for the real ones. What cannot be read
 * sets no limit, and records no fault. */
CgroupLimits cgroup_limits(const char *root);

#endif
