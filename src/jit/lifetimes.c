/* Surveying a plan: when each buffer lives, and which failures reach each step. */
#include "base/memory.h"
#include "jit/passes.h"

void step_visit_buffers(PlanStep *step, void (*visit)(int *buffer, void *argument),
                        void *argument) {
    if (step->kind == STEP_BIND || step->kind == STEP_LITERAL || step->kind == STEP_EXCHANGE) {
        visit(&step->buffer, argument);
    }
    if (step->kind == STEP_EXCHANGE) {
        visit(&step->former, argument);
    }
    PlanLaunch *launch = step->kind == STEP_LAUNCH ? step->launch : NULL;
    for (int item = 0; launch != NULL && item < launch->operand_count; item++) {
        visit(&launch->operands[item].buffer, argument);
    }
    for (int item = 0; launch != NULL && item < launch->tie_count; item++) {
        if (launch->ties[item].buffer != NO_NUMBER) {
            visit(&launch->ties[item].buffer, argument);
        }
    }
}

int64_t host_bytes(const PlanBuffer *buffer) {
    return buffer->device->is_host ? (int64_t)size_class_round_up(buffer->bytes) : 0;
}

typedef struct Use {
    Lifetime *lifetimes;
    int step;
    bool is_seen_outside;
} Use;

static void note_use(int *buffer, void *argument) { /* NOLINT(readability-non-const-parameter) */
    const Use *use = argument;
    Lifetime *lifetime = &use->lifetimes[*buffer];
    lifetime->first = lifetime->first == NO_NUMBER ? use->step : lifetime->first;
    lifetime->last = use->step;
    lifetime->is_seen_outside |= use->is_seen_outside;
}

static void find_lifetimes(Lifetime *lifetimes, Plan *plan) {
    for (size_t item = 0; item < plan->buffers.count; item++) {
        lifetimes[item].first = NO_NUMBER;
    }
    for (size_t item = 0; item < plan->steps.count; item++) {
        PlanStep *step = &plan->steps.items[item];
        bool is_storages = step->kind == STEP_BIND || step->kind == STEP_EXCHANGE;
        step_visit_buffers(step, note_use, &(Use){lifetimes, (int)item, is_storages});
    }
    for (size_t item = 0; item < plan->results.count; item++) {
        if (plan->results.items[item].buffer != NO_NUMBER) {
            note_use(&plan->results.items[item].buffer,
                     &(Use){lifetimes, (int)plan->steps.count, true});
        }
    }
}

/* A buffer that a storage has at some time is counted as never given back. */
static void count_bytes(const Survey *survey, const Plan *plan) {
    for (size_t item = 0; item < plan->buffers.count; item++) {
        const Lifetime *lifetime = &survey->lifetimes[item];
        bool is_taken = lifetime->first != NO_NUMBER &&
                        (size_t)lifetime->first < plan->steps.count &&
                        plan->steps.items[lifetime->first].kind != STEP_BIND;
        int64_t bytes = is_taken ? host_bytes(&plan->buffers.items[item]) : 0;
        survey->steps[is_taken ? lifetime->first + 1 : 0].bytes_before += bytes;
        survey->steps[is_taken ? lifetime->first : 0].bytes_during += bytes;
        survey->steps[lifetime->last + 1].bytes_before -= lifetime->is_seen_outside ? 0 : bytes;
    }
    for (size_t item = 1; item <= plan->steps.count; item++) {
        survey->steps[item].bytes_before += survey->steps[item - 1].bytes_before;
        survey->steps[item].bytes_during += survey->steps[item].bytes_before;
    }
}

bool launch_can_fail(const PlanLaunch *launch) {
    if (launch->kernel.kind != KERNEL_RESOLVE && launch->kernel.kind != KERNEL_SOFTMAX) {
        return launch->tie_count > 0;
    }
    Operand operands[PROGRAM_MOST_OPERANDS];
    Kernel kernel = plan_launch_describe(launch, operands);
    return kernel_checks(&kernel);
}

static uint64_t next_doubt(uint64_t *latest) {
    *latest = *latest == 0 ? 1 : (*latest << 1) | (*latest & UNKNOWN_DOUBTS);
    return *latest;
}

static uint64_t spread_doubts(const PlanLaunch *launch, uint64_t *of_buffers, uint64_t *latest) {
    uint64_t doubts = launch_can_fail(launch) ? next_doubt(latest) : 0;
    for (int item = 0; item < launch->operand_count; item++) {
        doubts |= launch->operands[item].covers ? 0 : of_buffers[launch->operands[item].buffer];
    }
    for (int item = 0; item < launch->operand_count; item++) {
        if (launch->operands[item].is_written) {
            of_buffers[launch->operands[item].buffer] = doubts;
        }
    }
    for (int item = 0; item < launch->tie_count; item++) {
        if (launch->ties[item].mode == ACCESS_REPORT && launch->ties[item].buffer != NO_NUMBER) {
            of_buffers[launch->ties[item].buffer] |= doubts;
        }
    }
    return doubts;
}

static bool find_doubts(const Survey *survey, const Plan *plan) {
    uint64_t *of_buffers = allocate_zeroed(plan->buffers.count + 1, sizeof *of_buffers);
    uint64_t latest = 0;
    for (size_t item = 0; item < plan->steps.count && of_buffers != NULL; item++) {
        const PlanStep *step = &plan->steps.items[item];
        if (step->kind == STEP_BIND && plan->buffers.items[step->buffer].is_suspect &&
            plan->bindings.items[step->binding].is_read) {
            of_buffers[step->buffer] = next_doubt(&latest);
        } else if (step->kind == STEP_LAUNCH) {
            survey->steps[item].doubts = spread_doubts(step->launch, of_buffers, &latest);
        }
    }
    free(of_buffers);
    return of_buffers != NULL;
}

bool survey_plan(Survey *survey, Plan *plan) {
    survey->lifetimes = allocate_zeroed(plan->buffers.count + 1, sizeof(Lifetime));
    survey->steps = allocate_zeroed(plan->steps.count + 2, sizeof(StepFacts));
    if (survey->lifetimes == NULL || survey->steps == NULL) {
        return false;
    }
    find_lifetimes(survey->lifetimes, plan);
    count_bytes(survey, plan);
    return find_doubts(survey, plan);
}

void survey_free(const Survey *survey) {
    free(survey->lifetimes);
    free(survey->steps);
}

bool step_may_be_joined(const PlanStep *step, const StepFacts *facts) {
    return step->kind == STEP_LAUNCH && step->launch->device->is_host && !step->launch->has_keys &&
           !launch_can_fail(step->launch) && (facts->doubts & UNKNOWN_DOUBTS) == 0;
}
