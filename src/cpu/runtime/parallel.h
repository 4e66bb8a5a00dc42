/* Loops that the CPU's team of threads share out. */
#ifndef CPU_RUNTIME_PARALLEL_H
#define CPU_RUNTIME_PARALLEL_H

#include <stdint.h>

typedef void (*ParallelBody)(const void *job, int64_t first, int64_t end);

/* Calls `body` on disjoint ranges that cover [0, count). `work` is roughly the number of elements
 * touched in all. A small job stays on this thread, as does one that starts inside another. */
void parallel_for(int64_t count, int64_t work, ParallelBody body, const void *job);

/* How many threads would share a job of this much work, if it started here. */
int parallel_members_for(int64_t work);

int parallel_team_size(void);

/* This thread's number in the team. It is 0 for the one that starts a job. */
int parallel_member(void);

#endif
