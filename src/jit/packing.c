/* A product rearranges its second factor as it goes. Where several have the same one, as a
 * recurrent layer's do, that is done once beforehand. */
#include "base/memory.h"
#include "jit/passes.h"

enum {
    FEWEST_USES = 3
};

typedef struct Uses {
    size_t first;
    size_t last;
    int count;
    size_t bytes;
} Uses;

static size_t packed_bytes(const PlanStep *step) {
    const PlanLaunch *launch = step->kind == STEP_LAUNCH ? step->launch : NULL;
    if (launch == NULL || launch->kernel.kind != KERNEL_GEMM || launch->kernel.product.is_packed ||
        launch->device->backend->packed_bytes == NULL) {
        return 0;
    }
    Operand operands[PROGRAM_MOST_OPERANDS];
    Kernel kernel = plan_launch_describe(launch, operands);
    return launch->device->backend->packed_bytes(&kernel);
}

static bool uses_factor(const PlanStep *step, const PlanOperand *factor) {
    const PlanLaunch *launch = step->kind == STEP_LAUNCH ? step->launch : NULL;
    return launch != NULL && launch->kernel.kind == KERNEL_GEMM &&
           launch->operands[1].buffer == factor->buffer &&
           layout_equal(&launch->operands[1].layout, &factor->layout) && packed_bytes(step) > 0;
}

static bool writes_buffer(const PlanStep *step, int buffer) {
    bool writes = false;
    for (int item = 0; step->kind == STEP_LAUNCH && item < step->launch->operand_count; item++) {
        const PlanOperand *operand = &step->launch->operands[item];
        writes = writes || (operand->is_written && operand->buffer == buffer);
    }
    return writes;
}

/* The search is bounded, so that a plan of many single products takes linear time. */
static Uses find_uses(const Plan *plan, size_t first) {
    enum {
        LONGEST_GAP = 512
    };
    const PlanOperand *factor = &plan->steps.items[first].launch->operands[1];
    Uses uses = {first, first, 0, packed_bytes(&plan->steps.items[first])};
    for (size_t item = first; item < min_size(plan->steps.count, uses.last + LONGEST_GAP) &&
                              !writes_buffer(&plan->steps.items[item], factor->buffer);
         item++) {
        if (uses_factor(&plan->steps.items[item], factor)) {
            uses.last = item;
            uses.count++;
        }
    }
    return uses;
}

/* Counts the panels in the survey, unless they would take the replay above the captured run's peak.
 */
static bool reserve_memory(const Plan *plan, const Survey *survey, const Uses *uses) {
    int64_t bytes = (int64_t)size_class_round_up(uses->bytes);
    for (size_t item = uses->first; item <= uses->last; item++) {
        if (survey->steps[item].bytes_during + bytes > plan->peak_bytes) {
            return false;
        }
    }
    for (size_t item = uses->first; item <= uses->last; item++) {
        survey->steps[item].bytes_during += bytes;
    }
    return true;
}

static bool give_panels(PlanStep *step, const PlanOperand *panels) {
    PlanLaunch *plain = step->launch;
    PlanLaunch *packed = plan_launch_create(plain->operand_count + 1);
    if (packed == NULL) {
        return false;
    }
    int inputs = plain->kernel.input_count;
    memcpy(packed, plain, sizeof *plain + (size_t)inputs * sizeof *panels);
    packed->operands[inputs] = *panels;
    packed->operands[inputs + 1] = plain->operands[inputs];
    packed->operand_count++;
    packed->kernel.input_count++;
    packed->kernel.product.is_packed = true;
    free(plain);
    step->launch = packed;
    return true;
}

/* Sets the step that must go before the first use. */
static bool pack_factor(Plan *plan, const Uses *uses, PlanStep *packing) {
    const PlanStep *first = &plan->steps.items[uses->first];
    PlanOperand factor = first->launch->operands[1];
    int buffer = plan_add_buffer(plan, first->launch->device, uses->bytes);
    PlanLaunch *launch = buffer != NO_NUMBER ? plan_launch_create(2) : NULL;
    if (launch == NULL) {
        return false;
    }
    PlanOperand panels = {buffer, ND_UINT8,
                          .layout = layout_dense(&ND_SHAPE((int64_t)uses->bytes))};
    launch->device = first->launch->device;
    launch->kernel = (Kernel){KERNEL_PACK, 1, 1};
    launch->operands[0] = factor;
    launch->operands[1] = (PlanOperand){buffer, ND_UINT8, true, true, false, panels.layout};
    *packing = (PlanStep){STEP_LAUNCH, first->site, .launch = launch};
    bool is_done = true;
    for (size_t item = uses->first; item <= uses->last && is_done; item++) {
        PlanStep *step = &plan->steps.items[item];
        is_done = !uses_factor(step, &factor) || give_panels(step, &panels);
    }
    return is_done;
}

/* Each step gets a place before it, which close_gaps removes again if it stays empty. */
bool pack_factors(Plan *plan, const Survey *survey) {
    size_t count = plan->steps.count;
    PlanStep *spaced = allocate_zeroed(2 * count + 1, sizeof *spaced);
    if (spaced == NULL) {
        return false;
    }
    bool is_done = true;
    for (size_t item = 0; item < count; item++) {
        if (is_done && packed_bytes(&plan->steps.items[item]) > 0) {
            Uses uses = find_uses(plan, item);
            is_done = uses.count < FEWEST_USES || !reserve_memory(plan, survey, &uses) ||
                      pack_factor(plan, &uses, &spaced[2 * item]);
        }
        spaced[2 * item + 1] = plan->steps.items[item];
    }
    free(plan->steps.items);
    plan->steps.items = spaced;
    plan->steps.count = 2 * count;
    plan->steps.capacity = 2 * count;
    return is_done;
}
