/* What routines are written with (see routine.h). This text and theirs are compiled both as C and
 * as OpenCL C, once for each float type T.
 *
 * A team's work-items all run the routine. They share out the turns of an EACH, and must meet at a
 * BARRIER before one reads what another wrote. On the host, and on a serial device, a team has one
 * member. */

#ifndef EACH
#ifdef __OPENCL_VERSION__
#define GLOBAL __global
#define LOCAL __local
#define IS_ALONE SERIAL
#else
#define GLOBAL
#define LOCAL
#define IS_ALONE 1
#endif

#if IS_ALONE
#define MEMBER 0
#define MEMBERS 1
#define BARRIER (void)0
#define EACH_OF_TWO(outer, outer_count, inner, inner_count)                                        \
    for (int outer = 0; (outer) < (outer_count); (outer)++)                                        \
        for (int inner = 0; (inner) < (inner_count); (inner)++)
#else
#define MEMBER ((int)get_local_id(0))
#define MEMBERS ((int)get_local_size(0))
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
/* Neither count is 0, and their product fits an int. */
#define EACH_OF_TWO(outer, outer_count, inner, inner_count)                                        \
    for (int both = MEMBER, outer = both / (inner_count), inner = both % (inner_count);            \
         (outer) < (outer_count);                                                                  \
         both += MEMBERS, (outer) = both / (inner_count), (inner) = both % (inner_count))
#endif

#define EACH(index, first, end)                                                                    \
    for (int64_t index = (first) + MEMBER; (index) < (end); (index) += MEMBERS)

#define Job NAMED(Job)
#define FLOATS(position) ((GLOBAL T *)job->operands[position])
#define INTEGERS(position) ((GLOBAL int64_t *)job->operands[position])
#define EPSILON (sizeof(T) == sizeof(float) ? (T)0x1p-23F : (T)0x1p-52F)
#endif

typedef struct Job {
    GLOBAL void *operands[MOST_ROUTINE_OPERANDS]; /* the item's inputs, then its outputs */
    int sizes[MOST_ROUTINE_SIZES];
    T number;
    int64_t part;
    LOCAL T *shared; /* a place for each member */
} Job;

/* In these two, every member gives a value, and all get the same result. */
static inline T NAMED(team_sum)(const Job *job, T value) {
    if (IS_ALONE) {
        return value;
    }
    job->shared[MEMBER] = value;
    BARRIER;
    T total = 0;
    for (int member = 0; member < MEMBERS; member++) {
        total += job->shared[member];
    }
    BARRIER;
    return total;
}

static inline T NAMED(team_max)(const Job *job, T value) {
    if (IS_ALONE) {
        return value;
    }
    job->shared[MEMBER] = value;
    BARRIER;
    T greatest = job->shared[0];
    for (int member = 1; member < MEMBERS; member++) {
        greatest = job->shared[member] > greatest ? job->shared[member] : greatest;
    }
    BARRIER;
    return greatest;
}

static inline void NAMED(team_copy)(GLOBAL T *to, GLOBAL const T *from, int64_t count) {
    EACH(element, 0, count) {
        to[element] = from[element];
    }
    BARRIER;
}
