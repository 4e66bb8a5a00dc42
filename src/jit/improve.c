/* The order of the passes, and the small ones. None changes a bit of any result. */
#include "base/memory.h"
#include "jit/passes.h"

static bool ends_stretch(const Plan *plan, size_t position) {
    const PlanStep *step = &plan->steps.items[position];
    return position + 1 == plan->steps.count ||
           (step->kind == STEP_ACTION && step->action->is_barrier);
}

/* Between barriers, storages are bound first, so that no such step stands between two launches. */
static bool bind_early(Plan *plan) {
    PlanStep *ordered = allocate_zeroed(plan->steps.count + 1, sizeof *ordered);
    size_t placed = 0;
    for (size_t last = 0, first = 0; last < plan->steps.count && ordered != NULL; last++) {
        for (int turn = 0; turn < 2 && ends_stretch(plan, last); turn++) {
            for (size_t item = first; item <= last; item++) {
                if ((plan->steps.items[item].kind == STEP_BIND) == (turn == 0)) {
                    ordered[placed++] = plan->steps.items[item];
                }
            }
        }
        first = placed;
    }
    if (ordered != NULL) {
        free(plan->steps.items);
        plan->steps.items = ordered;
        plan->steps.capacity = plan->steps.count;
    }
    return ordered != NULL;
}

static void mark_needed(int *buffer, void *needed) { /* NOLINT(readability-non-const-parameter) */
    ((bool *)needed)[*buffer] = true;
}

/* A check stays, since nd_wait_all reports its failure even if nothing reads its result. */
static bool is_needed(const PlanStep *step, const bool *needed) {
    if (step->kind != STEP_LAUNCH) {
        return step->kind != STEP_LITERAL || needed[step->buffer];
    }
    const PlanLaunch *launch = step->launch;
    bool has_effect = launch_can_fail(launch) || launch->kernel.kind == KERNEL_USER;
    for (int item = 0; item < launch->operand_count; item++) {
        has_effect |= launch->operands[item].is_written && needed[launch->operands[item].buffer];
    }
    return has_effect;
}

static bool drop_dead_steps(Plan *plan, const Survey *survey) {
    bool *needed = allocate_zeroed(plan->buffers.count + 1, sizeof *needed);
    for (size_t item = 0; item < plan->buffers.count && needed != NULL; item++) {
        needed[item] = survey->lifetimes[item].is_seen_outside;
    }
    for (size_t item = plan->steps.count; item-- > 0 && needed != NULL;) {
        PlanStep *step = &plan->steps.items[item];
        if (is_needed(step, needed)) {
            step_visit_buffers(step, mark_needed, needed);
        } else {
            plan_step_clear(step);
        }
    }
    free(needed);
    return needed != NULL;
}

static void renumber(int *buffer, void *numbers) {
    *buffer = ((const int *)numbers)[*buffer];
}

/* So that a replay's cost follows what is left. */
static bool close_gaps(Plan *plan, const Survey *survey) {
    int *numbers = allocate_zeroed(plan->buffers.count + 1, sizeof *numbers);
    if (numbers == NULL) {
        return false;
    }
    size_t count = 0;
    for (size_t item = 0; item < plan->buffers.count; item++) {
        numbers[item] = (int)count;
        plan->buffers.items[count] = plan->buffers.items[item];
        count += survey->lifetimes[item].first != NO_NUMBER;
    }
    plan->buffers.count = count;
    count = 0;
    for (size_t item = 0; item < plan->steps.count; item++) {
        step_visit_buffers(&plan->steps.items[item], renumber, numbers);
        plan->steps.items[count] = plan->steps.items[item];
        count += plan->steps.items[count].kind != STEP_NONE;
    }
    plan->steps.count = count;
    for (size_t item = 0; item < plan->results.count; item++) {
        if (plan->results.items[item].buffer != NO_NUMBER) {
            renumber(&plan->results.items[item].buffer, numbers);
        }
    }
    free(numbers);
    return true;
}

typedef struct Releases {
    Plan *plan;
    Lifetime *lifetimes;
    int step;
    size_t count;
} Releases;

/* NOLINTNEXTLINE(readability-non-const-parameter) */
static void release_if_last(int *buffer, void *argument) {
    Releases *releases = argument;
    Lifetime *lifetime = &releases->lifetimes[*buffer];
    if (lifetime->last == releases->step) {
        releases->plan->releases[releases->count++] = *buffer;
        lifetime->last = NO_NUMBER;
    }
}

static bool schedule_releases(Plan *plan, const Survey *survey) {
    plan->releases = allocate_zeroed(plan->buffers.count + 1, sizeof *plan->releases);
    Releases releases = {plan, survey->lifetimes};
    for (; (size_t)releases.step < plan->steps.count && plan->releases != NULL; releases.step++) {
        PlanStep *step = &plan->steps.items[releases.step];
        step_visit_buffers(step, release_if_last, &releases);
        step->releases_end = releases.count;
    }
    return plan->releases != NULL;
}

bool plan_improve(Plan *plan) {
    static bool (*const passes[])(Plan *, const Survey *) = {
        drop_dead_steps, merge_programs, join_epilogues,   write_scripts,
        pack_factors,    close_gaps,     schedule_releases};
    bool is_done = bind_early(plan);
    for (size_t item = 0; item < COUNT_OF(passes) && is_done; item++) {
        Survey survey;
        is_done = survey_plan(&survey, plan) && passes[item](plan, &survey);
        survey_free(&survey);
    }
    return is_done;
}
