/* A convolution's features would be stored, only to be read again for their bias and activation. A
 * back end may do both at once, while each piece is in its cache. */
#include "jit/passes.h"

/* The one input that is the whole of those features, which nothing needs later. Or NO_NUMBER. */
static int find_features(const Survey *survey, const PlanLaunch *convolution,
                         const PlanLaunch *program, size_t step) {
    const PlanOperand *features = &convolution->operands[convolution->kernel.input_count];
    const Lifetime *lifetime = &survey->lifetimes[features->buffer];
    int found = NO_NUMBER;
    int uses = 0;
    for (int item = 0; item < program->operand_count; item++) {
        uses += program->operands[item].buffer == features->buffer;
        found = program->operands[item].buffer == features->buffer ? item : found;
    }
    bool is_handed_on = uses == 1 && found < program->kernel.input_count &&
                        !lifetime->is_seen_outside && lifetime->last == (int)step &&
                        layout_same_order(&features->layout, &program->operands[found].layout);
    return is_handed_on ? found : NO_NUMBER;
}

/* The result's buffer must be new, so that it is apart from all that the convolution reads. */
static bool may_join(const Plan *plan, const Survey *survey, size_t first, size_t second) {
    const PlanStep *earlier = &plan->steps.items[first];
    const PlanStep *later = &plan->steps.items[second];
    return step_may_be_joined(earlier, &survey->steps[first]) &&
           step_may_be_joined(later, &survey->steps[second]) &&
           earlier->launch->kernel.kind == KERNEL_CONVOLUTION &&
           earlier->launch->kernel.convolution.epilogue.input_count == 0 &&
           later->launch->kernel.kind == KERNEL_PROGRAM &&
           survey->steps[first].doubts == survey->steps[second].doubts &&
           survey->lifetimes[later->launch->operands[later->launch->operand_count - 1].buffer]
                   .first == (int)second;
}

static PlanLaunch *create_joined(const PlanLaunch *convolution, const PlanLaunch *program,
                                 Epilogue epilogue, const int *positions) {
    int own_inputs = convolution->kernel.input_count;
    PlanLaunch *joined = plan_launch_create(convolution->operand_count + epilogue.input_count);
    if (joined == NULL) {
        return NULL;
    }
    joined->device = convolution->device;
    joined->kernel = convolution->kernel;
    joined->kernel.input_count += epilogue.input_count;
    joined->kernel.convolution.epilogue = epilogue;
    memcpy(joined->operands, convolution->operands, (size_t)own_inputs * sizeof(PlanOperand));
    for (int item = 0; item < epilogue.input_count; item++) {
        joined->operands[own_inputs + item] = program->operands[positions[item]];
    }
    PlanOperand *result = &joined->operands[joined->kernel.input_count];
    *result = program->operands[program->kernel.input_count];
    int64_t offset = result->layout.offset;
    result->layout = layout_dense(&convolution->operands[own_inputs].layout.shape);
    result->layout.offset = offset;
    return joined;
}

/* False only after a failure. */
static bool try_to_join(Plan *plan, const Survey *survey, size_t first, size_t second) {
    PlanLaunch *convolution = plan->steps.items[first].launch;
    const PlanLaunch *program = plan->steps.items[second].launch;
    Operand operands[2][PROGRAM_MOST_OPERANDS];
    Kernel kernels[] = {plan_launch_describe(convolution, operands[0]),
                        plan_launch_describe(program, operands[1])};
    int input = find_features(survey, convolution, program, second);
    Epilogue epilogue;
    int positions[2];
    if (input == NO_NUMBER || !convolution->device->backend->find_epilogue(
                                  &kernels[0], &kernels[1], input, &epilogue, positions)) {
        return true;
    }
    PlanLaunch *joined = create_joined(convolution, program, epilogue, positions);
    if (joined != NULL) {
        plan_step_clear(&plan->steps.items[second]);
        free(convolution);
        plan->steps.items[first].launch = joined;
    }
    return joined != NULL;
}

bool join_epilogues(Plan *plan, const Survey *survey) {
    size_t previous = SIZE_MAX;
    for (size_t item = 0; item < plan->steps.count; item++) {
        if (step_is_bookkeeping(&plan->steps.items[item])) {
            continue;
        }
        if (previous != SIZE_MAX && may_join(plan, survey, previous, item) &&
            !try_to_join(plan, survey, previous, item)) {
            return false;
        }
        previous = item;
    }
    return true;
}
