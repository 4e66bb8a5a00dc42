/* Creating and freeing the parts of a plan. */
#include "ndarray/plan.h"

#include "base/memory.h"

uint64_t binding_state(Storage *storage) {
    Buffer *buffer = storage->buffer;
    if (buffer != NULL) {
        buffer->suspect |= storage->was_suspect;
        storage->was_suspect = buffer->suspect;
    }
    bool is_shared = buffer != NULL && buffer->is_shared;
    return (uint64_t)storage->attachments << 8 | (uint64_t)storage->truths << 5 |
           (storage->was_suspect ? STATE_SUSPECT : 0) | (uint64_t)storage->is_frozen << 3 |
           (uint64_t)storage->is_number << 2 | (uint64_t)is_shared << 1 |
           LIST_EMPTY(&storage->histories);
}

int plan_add_buffer(Plan *plan, Device *device, size_t bytes) {
    if (!reserve_items(&plan->buffers.items, &plan->buffers.capacity, plan->buffers.count + 1,
                       sizeof(PlanBuffer))) {
        return NO_NUMBER;
    }
    plan->buffers.items[plan->buffers.count] = (PlanBuffer){device, bytes};
    return (int)plan->buffers.count++;
}

PlanLaunch *plan_launch_create(int operand_count) {
    PlanLaunch *launch =
        allocate_zeroed(1, sizeof *launch + (size_t)operand_count * sizeof(PlanOperand));
    if (launch != NULL) {
        launch->operand_count = operand_count;
    }
    return launch;
}

Kernel plan_launch_describe(const PlanLaunch *launch, Operand *operands) {
    for (int item = 0; item < launch->operand_count; item++) {
        const PlanOperand *operand = &launch->operands[item];
        operands[item] = (Operand){NULL, operand->dtype, operand->layout};
    }
    Kernel kernel = launch->kernel;
    kernel.operands = operands;
    return kernel;
}

static void free_launch(PlanLaunch *launch) {
    if (launch->kernel.kind == KERNEL_BATCH) {
        free(launch->kernel.batch.members);
    } else if (launch->kernel.kind == KERNEL_SCRIPT) {
        script_release(launch->kernel.script);
    }
    free(launch);
}

static void free_action(Action *action) {
    if (action->release != NULL) {
        action->release(action->subject);
    }
    array_release(action->argument);
    free(action);
}

void plan_step_clear(PlanStep *step) {
    if (step->kind == STEP_LITERAL) {
        free(step->bytes);
    } else if (step->kind == STEP_LAUNCH) {
        free_launch(step->launch);
    } else if (step->kind == STEP_ACTION) {
        free_action(step->action);
    }
    step->kind = STEP_NONE;
}

void plan_free(Plan *plan) {
    if (plan == NULL) {
        return;
    }
    for (size_t item = 0; item < plan->steps.count; item++) {
        plan_step_clear(&plan->steps.items[item]);
    }
    for (size_t item = 0; item < plan->bindings.count; item++) {
        storage_release(plan->bindings.items[item].storage);
    }
    for (size_t item = 0; item < plan->watches.count; item++) {
        const Watch *watch = &plan->watches.items[item];
        if (watch->release != NULL) {
            watch->release(watch->subject);
        }
    }
    free(plan->buffers.items);
    free(plan->bindings.items);
    free(plan->watches.items);
    free(plan->keys.items);
    free(plan->steps.items);
    free(plan->results.items);
    free(plan->marks.items);
    free(plan->releases);
    free(plan);
}
