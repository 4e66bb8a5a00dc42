/* Copying a launch into a plan, with numbers in place of its buffers and its random keys. */
#include "base/fingerprint.h"
#include "base/memory.h"
#include "ndarray/capture_state.h"

static void add_key(uint64_t key, PlanKey source) {
    capture_enter(KEYS, key, APPEND(caller->capture->plan->keys, source));
    capture_mark(FINGERPRINT(source.parent, (int64_t)source.data));
}

void capture_drawn_key(uint64_t key) {
    if (is_following()) {
        add_key(key, (PlanKey){NO_NUMBER});
    }
}

void capture_folded_key(uint64_t key, uint64_t parent, uint64_t data) {
    int number = is_following() ? capture_look_up(KEYS, parent) : NO_NUMBER;
    if (number != NO_NUMBER) {
        add_key(key, (PlanKey){number, data});
    }
}

/* A key is known by its 64 bits. Its number takes its place, since that is the same in every run.
 */
static void find_key(PlanLaunch *launch, int place, int64_t *bits) {
    launch->keys[place] = capture_look_up(KEYS, (uint64_t)*bits);
    if (launch->keys[place] != NO_NUMBER) {
        *bits = launch->keys[place];
        launch->has_keys = true;
    }
}

static void find_keys(PlanLaunch *launch) {
    Program *program = &launch->kernel.program;
    memset(launch->keys, NO_NUMBER, sizeof launch->keys);
    for (Register here = 0; here < program->length; here++) {
        const Instruction *instruction = &program->instructions[here];
        int place = instruction->arguments[0];
        if (instruction->opcode == OP_CONSTANT && instruction->dtype == ND_INT64) {
            find_key(launch, place, &program->constants[place].as_long);
        }
    }
    if (launch->kernel.kind == KERNEL_ATTENTION) {
        find_key(launch, KEY_OF_ATTENTION, (int64_t *)&launch->kernel.attention.key);
    }
}

/* An input's offset may differ from call to call, and those of its operands with it. */
static int64_t origin_of(int buffer) {
    const Plan *plan = caller->capture->plan;
    for (size_t item = 0;
         item < plan->bindings.count && plan->bindings.items[item].input != NO_NUMBER; item++) {
        if (plan->bindings.items[item].buffer == buffer) {
            return plan->bindings.items[item].offset;
        }
    }
    return 0;
}

static uint64_t copy_operands(PlanLaunch *copy, const Launch *launch, const uint8_t *covers) {
    uint64_t fingerprint = 0;
    for (int item = 0; item < copy->operand_count; item++) {
        const Operand *given = &launch->operands[item];
        PlanOperand *operand = &copy->operands[item];
        *operand = (PlanOperand){capture_number_of(given->buffer), given->dtype,
                                 covers[item] != COVERS_NOTHING,   covers[item] == COVERS_ALL,
                                 given->buffer->suspect,           given->layout};
        fingerprint = fingerprint_add(fingerprint, (uint64_t)operand->buffer);
    }
    return fingerprint;
}

static void copy_ties(PlanLaunch *copy, const Tie *ties, int count) {
    for (; copy->tie_count < count; copy->tie_count++) {
        Tie *tie = &copy->ties[copy->tie_count];
        *tie = ties[copy->tie_count];
        tie->buffer =
            capture_look_up(BUFFERS, (uintptr_t)tie->variable - offsetof(Buffer, variable));
    }
}

static uint64_t fingerprint_of(const PlanLaunch *launch) {
    NDStatus before = call_status();
    Operand *operands = allocate((size_t)launch->operand_count * sizeof *operands);
    capture_is_allocated(operands != NULL, before);
    if (operands == NULL) {
        return 0;
    }
    Kernel kernel = plan_launch_describe(launch, operands);
    for (int item = 0; item < launch->operand_count; item++) {
        operands[item].layout.offset -= origin_of(launch->operands[item].buffer);
    }
    uint64_t fingerprint = fingerprint_add(kernel_fingerprint(&kernel), launch->bound.bits);
    free(operands);
    return fingerprint_add(fingerprint, (uintptr_t)launch->device);
}

static void note_peak(const Device *device) {
    Capture *capture = caller->capture;
    if (device->is_host) {
        int64_t taken = (int64_t)device->pool.bytes_in_use - capture->host_bytes;
        capture->plan->peak_bytes = max_int64(capture->plan->peak_bytes, taken);
    }
}

void capture_launch(Launch *launch, const uint8_t *covers, const Tie *ties, int tie_count) {
    const Kernel *kernel = &launch->kernel;
    if (!is_following()) {
        return;
    }
    NDStatus before = call_status();
    PlanLaunch *copy = plan_launch_create(kernel->input_count + kernel->output_count);
    capture_is_allocated(copy != NULL, before);
    if (copy == NULL) {
        return;
    }
    launch_simplify(launch);
    note_peak(launch->device);
    copy->device = launch->device;
    copy->kernel = *kernel;
    if (kernel->kind == KERNEL_BATCH) {
        copy->kernel.batch.members =
            capture_copy(kernel->batch.members, (size_t)kernel->batch.count * sizeof(Kernel));
    } else if (kernel->kind == KERNEL_SCREEN) {
        copy->bound = *kernel->screen.bounds;
    }
    copy_ties(copy, ties, tie_count);
    find_keys(copy);
    uint64_t buffers = copy_operands(copy, launch, covers);
    capture_add_step((PlanStep){STEP_LAUNCH, .launch = copy},
                     is_following() ? fingerprint_add(fingerprint_of(copy), buffers) : 0);
}
