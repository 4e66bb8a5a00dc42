/* Queuing a plan's steps. Each launch is a task, as it was when it was captured, so a kernel that
 * fails spoils just what it would have then. */
#include "base/memory.h"
#include "jit/jit.h"
#include "ndarray/devices.h"
#include "ndarray/fusion/launch.h"
#include "ndarray/fusion/recipe.h"
#include "ops/random/random.h"

typedef struct LiveBuffer {
    Buffer *buffer;
    int64_t shift; /* of an input, from where it lay when it was captured */
    bool is_ours;  /* no storage has it */
} LiveBuffer;

typedef struct Replayer {
    const Plan *plan;
    Array *const *inputs;
    LiveBuffer *buffers;
    Key *keys;
    Fault *first_fault; /* of an action, or NULL */
} Replayer;

static Buffer *find_buffer(const Replayer *self, int number) {
    LiveBuffer *live = &self->buffers[number];
    if (live->buffer == NULL) {
        const PlanBuffer *described = &self->plan->buffers.items[number];
        *live = (LiveBuffer){pool_take(described->device, described->bytes), 0, true};
    }
    return live->buffer;
}

static void release_buffer(const Replayer *self, int number) {
    LiveBuffer *live = &self->buffers[number];
    if (live->is_ours) {
        pool_give_back(live->buffer);
        *live = (LiveBuffer){NULL};
    }
}

static int64_t shift_of(const Replayer *self, const Binding *binding) {
    return binding->input != NO_NUMBER
               ? self->inputs[binding->input]->layout.offset - binding->offset
               : 0;
}

static bool bind_storage(const Replayer *self, const PlanStep *step) {
    const Binding *binding = &self->plan->bindings.items[step->binding];
    Storage *storage = bound_storage(binding, self->inputs);
    if (step->is_written && !LIST_EMPTY(&storage->holds) &&
        !write_prepare(
            &(Array){.storage = storage, .layout = layout_dense(&ND_SHAPE(storage->count))})) {
        return false;
    }
    self->buffers[step->buffer] = (LiveBuffer){storage->buffer, shift_of(self, binding), false};
    return true;
}

static Storage *storage_of(const Replayer *self, const PlanStep *step) {
    return bound_storage(&self->plan->bindings.items[step->binding], self->inputs);
}

static bool exchange(const Replayer *self, const PlanStep *step) {
    Buffer *buffer = find_buffer(self, step->buffer);
    if (buffer != NULL) {
        storage_of(self, step)->buffer = buffer;
        self->buffers[step->buffer].is_ours = false;
        self->buffers[step->former].is_ours = true;
    }
    return buffer != NULL;
}

typedef struct Literal {
    Buffer *buffer;
    size_t size;
    char bytes[];
} Literal;

static bool run_literal(void *payload) {
    const Literal *literal = payload;
    return pool_ensure_memory(literal->buffer) &&
           memcpy(literal->buffer->memory, literal->bytes, literal->size) != NULL;
}

static bool queue_literal(const Replayer *self, const PlanStep *step) {
    size_t size = self->plan->buffers.items[step->buffer].bytes;
    Buffer *buffer = find_buffer(self, step->buffer);
    Task *task = buffer != NULL
                     ? task_create(&buffer->device->lane, run_literal, sizeof(Literal) + size, 1)
                     : NULL;
    if (task == NULL) {
        return false;
    }
    Literal *literal = task_payload(task);
    *literal = (Literal){buffer, size};
    memcpy(literal->bytes, step->bytes, size);
    task_write_buffer(task, buffer, true, false);
    engine_push(task, (Cost){size, true});
    return true;
}

static Launch *create_batch(const PlanLaunch *planned) {
    const BatchKernel *batch = &planned->kernel.batch;
    Launch *launch = launch_create_batch(planned->device, batch->count, planned->operand_count);
    for (int item = 0, first = 0; launch != NULL && item < batch->count; item++) {
        Kernel *member = &launch->kernel.batch.members[item];
        *member = batch->members[item];
        member->operands = launch->operands + first;
        first += member->input_count + member->output_count;
        launch->schedules[item].counter = NULL;
    }
    return launch;
}

static void end_script(void *script, const Fault *failure) {
    (void)failure;
    script_release(script);
}

/* Its task may outlast the plan. */
static Launch *create_launch(const PlanLaunch *planned) {
    KernelKind kind = planned->kernel.kind;
    if (kind == KERNEL_BATCH) {
        return create_batch(planned);
    }
    Launch *launch = launch_create(planned->device, &planned->kernel, sizeof(Bound));
    if (launch != NULL && kind == KERNEL_SCREEN) {
        launch->kernel.screen.bounds =
            memcpy(launch->operands + planned->operand_count, &planned->bound, sizeof(Bound));
    } else if (launch != NULL && kind == KERNEL_SCRIPT) {
        planned->kernel.script->references++;
        task_on_end(launch->task, end_script, planned->kernel.script);
    }
    return launch;
}

static void set_keys(const Replayer *self, const PlanLaunch *planned, Kernel *kernel) {
    for (int place = 0; place < PROGRAM_MOST_CONSTANTS; place++) {
        if (planned->keys[place] != NO_NUMBER) {
            kernel->program.constants[place].as_long =
                (int64_t)self->keys[planned->keys[place]].bits;
        }
    }
    if (planned->keys[KEY_OF_ATTENTION] != NO_NUMBER) {
        kernel->attention.key = self->keys[planned->keys[KEY_OF_ATTENTION]].bits;
    }
}

static void set_operands(const Replayer *self, const PlanLaunch *planned, Launch *launch) {
    for (int item = 0; item < planned->operand_count; item++) {
        const PlanOperand *operand = &planned->operands[item];
        const LiveBuffer *live = &self->buffers[operand->buffer];
        launch->operands[item] = (Operand){live->buffer, operand->dtype, operand->layout};
        launch->operands[item].layout.offset += live->shift;
        if (operand->is_written) {
            task_write_buffer(launch->task, live->buffer, operand->covers, operand->is_suspect);
        } else {
            task_read_buffer(launch->task, live->buffer);
        }
    }
    for (const Tie *tie = planned->ties; tie < planned->ties + planned->tie_count; tie++) {
        bool is_lasting = tie->buffer == NO_NUMBER;
        task_access(launch->task,
                    is_lasting ? tie->variable : &self->buffers[tie->buffer].buffer->variable,
                    tie->mode);
        launch->is_guarded |= tie->mode == ACCESS_GUARD;
    }
}

static bool queue_launch(const Replayer *self, const PlanLaunch *planned) {
    for (int item = 0; item < planned->operand_count; item++) {
        if (find_buffer(self, planned->operands[item].buffer) == NULL) {
            return false;
        }
    }
    Launch *launch = create_launch(planned);
    if (launch == NULL) {
        return false;
    }
    if (planned->has_keys) {
        set_keys(self, planned, &launch->kernel);
    }
    set_operands(self, planned, launch);
    launch_queue(launch);
    return true;
}

static bool act(Replayer *self, const PlanStep *step) {
    if (step->action->run(step->action->subject, step->action->argument)) {
        return true;
    }
    if (self->first_fault == NULL) {
        self->first_fault = malloc(sizeof(Fault));
        if (self->first_fault == NULL) {
            return false;
        }
        *self->first_fault = *fault_current();
        bool has_site = self->first_fault->site.function != NULL;
        self->first_fault->site = has_site ? self->first_fault->site : step->site;
    }
    fault_clear();
    return true;
}

static bool queue_step(Replayer *self, const PlanStep *step) {
    caller->site = step->site;
    if (profile_is_on()) {
        profile_charge_to((Origin){step->site});
    }
    switch (step->kind) {
    case STEP_BIND:
        return bind_storage(self, step);
    case STEP_EXCHANGE:
        return exchange(self, step);
    case STEP_UNBIND:
        storage_note_write(storage_of(self, step));
        storage_of(self, step)->truths = step->truths;
        return true;
    case STEP_LITERAL:
        return queue_literal(self, step);
    case STEP_LAUNCH:
        return queue_launch(self, step->launch);
    case STEP_ACTION:
        return act(self, step);
    default:
        return true;
    }
}

/* The storages that it had begun to write have changed, and the gradients are not whole. */
static void abandon(const Replayer *self, const PlanStep *failed) {
    const PlanStep *end = self->plan->steps.items + self->plan->steps.count;
    if (fault_current()->site.function == NULL) {
        fault_current()->site = failed->site;
    }
    for (const PlanStep *step = self->plan->steps.items; step < end; step++) {
        if (step < failed && step->kind == STEP_BIND && step->is_written) {
            storage_note_write(storage_of(self, step));
        } else if (step->kind == STEP_ACTION && step->action->abandon != NULL) {
            step->action->abandon(step->action->subject);
        }
    }
}

static bool queue_steps(Replayer *self) {
    const Plan *plan = self->plan;
    size_t released = 0;
    for (size_t item = 0; item < plan->steps.count; item++) {
        const PlanStep *step = &plan->steps.items[item];
        if (!queue_step(self, step)) {
            abandon(self, step);
            return false;
        }
        while (released < step->releases_end) {
            release_buffer(self, plan->releases[released++]);
        }
    }
    return true;
}

static Array *new_result(const Replayer *self, const PlanResult *result) {
    Buffer *buffer = find_buffer(self, result->buffer);
    OWNED Array *whole = buffer != NULL
                             ? array_create(&ND_SHAPE(result->count), result->dtype, buffer->device)
                             : NULL;
    if (whole == NULL) {
        return NULL;
    }
    whole->storage->buffer = buffer;
    whole->storage->truths = result->truths;
    self->buffers[result->buffer].is_ours = false;
    return array_view(whole, &result->layout);
}

static Array *make_result(const Replayer *self, size_t position, Array *const *earlier) {
    const PlanResult *results = self->plan->results.items;
    const PlanResult *result = &results[position];
    if (result->binding != NO_NUMBER) {
        const Binding *binding = &self->plan->bindings.items[result->binding];
        Layout layout = result->layout;
        layout.offset += shift_of(self, binding);
        return array_view(&(Array){.storage = bound_storage(binding, self->inputs)}, &layout);
    }
    for (size_t item = 0; item < position; item++) {
        if (results[item].buffer == result->buffer) {
            return array_view(earlier[item], &result->layout);
        }
    }
    return new_result(self, result);
}

static bool run(Replayer *self, Results *results) {
    const Plan *plan = self->plan;
    for (size_t item = 0; item < plan->keys.count; item++) {
        const PlanKey *key = &plan->keys.items[item];
        self->keys[item] = key->parent == NO_NUMBER
                               ? random_next_key()
                               : key_fold_in(self->keys[key->parent], key->data);
    }
    Site site = caller->site;
    Origin origin = profile_is_on() ? profile_origin() : (Origin){site};
    bool is_done = queue_steps(self);
    caller->site = site;
    if (profile_is_on()) {
        profile_charge_to(origin);
    }
    results->is_tuple = plan->gives_tuple;
    for (size_t item = 0; item < plan->results.count && is_done; item++) {
        is_done = array_list_add(&results->arrays, make_result(self, item, results->arrays.items));
    }
    for (size_t item = 0; item < plan->buffers.count; item++) {
        release_buffer(self, (int)item);
    }
    return is_done;
}

bool plan_replay(const Plan *plan, Array *const *inputs, Results *results) {
    lifecycle_watch_thread();
    size_t bytes = plan->buffers.count * sizeof(LiveBuffer);
    char *block = allocate_zeroed(bytes + plan->keys.count * sizeof(Key) + 1, 1);
    Replayer self = {plan, inputs, (LiveBuffer *)block,
                     block != NULL ? (Key *)(block + bytes) : NULL};
    bool is_done = block != NULL && run(&self, results);
    if (self.first_fault != NULL) {
        fault_adopt(self.first_fault);
    }
    free(self.first_fault);
    free(block);
    return is_done;
}
