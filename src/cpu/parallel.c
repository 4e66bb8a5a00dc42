/* Calls libgomp directly. With pragmas, clang would bring in a second OpenMP runtime. */
#include "cpu/parallel.h"

#include "base/settings.h"
#include "base/shape.h"
#include <stdatomic.h>

void GOMP_parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags);
int omp_get_thread_num(void);
int omp_get_num_threads(void);
int omp_get_max_threads(void);
void omp_set_num_threads(int count);

enum {
    LEAST_WORK_PER_THREAD = 16384
};

typedef struct Team {
    int64_t count;
    int64_t most_members;
    ParallelBody body;
    const void *job;
    /* libgomp orders the fork and the join already; this lets ThreadSanitizer see that it does. */
    atomic_int handover;
} Team;

static void run_member(void *data) {
    Team *team = data;
    atomic_load_explicit(&team->handover, memory_order_acquire);
    int64_t share = divide_up(team->count, min_int64(omp_get_num_threads(), team->most_members));
    int64_t first = share * omp_get_thread_num();
    if (first < team->count) {
        team->body(team->job, first, min_int64(first + share, team->count));
    }
    atomic_fetch_add_explicit(&team->handover, 1, memory_order_release);
}

void parallel_for(int64_t count, int64_t work, ParallelBody body, const void *job) {
    int64_t most_members = min_int64(count, work / LEAST_WORK_PER_THREAD);
    if (most_members < 2) {
        body(job, 0, count);
        return;
    }
    /* Always the whole team: libgomp ends and restarts threads whenever a team's size changes. */
    Team team = {.count = count, .most_members = most_members, .body = body, .job = job};
    atomic_store_explicit(&team.handover, 0, memory_order_release);
    GOMP_parallel(run_member, &team, (unsigned)settings()->threads, 0);
    atomic_load_explicit(&team.handover, memory_order_acquire);
}

int parallel_limit_threads(void) {
    int previous = omp_get_max_threads();
    if (settings()->threads > 0) {
        omp_set_num_threads(settings()->threads);
    }
    return previous;
}

void parallel_restore_threads(int previous) {
    omp_set_num_threads(previous);
}

int parallel_thread_count(void) {
    return omp_get_max_threads();
}
