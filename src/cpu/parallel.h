/* Loops that share oneDNN's OpenMP team, so that the process has one pool of threads. */
#ifndef CPU_PARALLEL_H
#define CPU_PARALLEL_H

#include <stdint.h>

typedef void (*ParallelBody)(const void *job, int64_t first, int64_t end);

/* Calls `body` on disjoint ranges that cover [0, count). `work` is roughly the number of elements
 * touched in all; a small job stays on this thread. */
void parallel_for(int64_t count, int64_t work, ParallelBody body, const void *job);

/* Makes OpenMP obey NDARRAY_NUM_THREADS on this thread. Returns the count to restore, since under
 * the synchronous engine the thread is the user's. */
int parallel_limit_threads(void);
void parallel_restore_threads(int previous);

/* The size of the team that oneDNN would start from this thread. */
int parallel_thread_count(void);

#endif
