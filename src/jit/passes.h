/* The passes that improve a plan, and what they know of its buffers. These need the library lock.
 */
#ifndef JIT_PASSES_H
#define JIT_PASSES_H

#include "jit/jit.h"

/* The steps that use a buffer first and last. A result is used by the step after the last. */
typedef struct Lifetime {
    int first; /* NO_NUMBER if none does */
    int last;
    bool is_seen_outside; /* it is a storage's, or a result's, at some time */
} Lifetime;

/* What is known of a step before a pass changes any. */
typedef struct StepFacts {
    int64_t
        bytes_before; /* that the replay has taken from the host's pool, less those given back */
    int64_t bytes_during; /* the same, with its own outputs */
    /* A bit for each kernel or storage whose bad index could make it fail. Only steps that fail
     * together may be joined. */
    uint64_t doubts;
} StepFacts;

/* The last bit stands for all that have none of their own. */
#define UNKNOWN_DOUBTS (UINT64_C(1) << 63)

typedef struct Survey {
    Lifetime *lifetimes;
    StepFacts *steps;
} Survey;

/* lifetimes.c: calls the function with each buffer that the step names, which it may change. */
void step_visit_buffers(PlanStep *step, void (*visit)(int *buffer, void *argument), void *argument);

/* Call survey_free whether or not it succeeds. */
bool survey_plan(Survey *survey, Plan *plan);
void survey_free(const Survey *survey);

/* What a buffer takes from the host's pool. */
int64_t host_bytes(const PlanBuffer *buffer);

/* Whether it checks what its inputs hold, or depends on such a check. */
bool launch_can_fail(const PlanLaunch *launch);

/* Whether the step is a launch on the host that can fail only through its inputs, and is the same
 * in every replay. */
bool step_may_be_joined(const PlanStep *step, const StepFacts *facts);

/* Whether a later launch may be queued before the step. */
static inline bool step_is_bookkeeping(const PlanStep *step) {
    return step->kind == STEP_NONE || step->kind == STEP_EXCHANGE ||
           (step->kind == STEP_ACTION && !step->action->is_barrier);
}

/* Joins each large element-wise program to the next, where that reads its results. */
bool merge_programs(Plan *plan, const Survey *survey);

/* Joins a bias and an activation to the convolution before them. */
bool join_epilogues(Plan *plan, const Survey *survey);

bool pack_factors(Plan *plan, const Survey *survey);

/* Joins runs of tiny kernels into scripts. */
bool write_scripts(Plan *plan, const Survey *survey);

#endif
