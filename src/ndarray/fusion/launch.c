/* From arrays to a kernel's operands and its task's accesses. */
#include "ndarray/fusion/launch.h"

#include "ndarray/capture.h"
#include "ndarray/devices.h"
#include "ndarray/fusion/mapped.h"
#include "ndarray/fusion/recipe.h"

enum {
    MOST_CAPTURED_OPERANDS = MOST_BATCHED * PROGRAM_MOST_OPERANDS
};

/* Only then is it known which are stacks. */
static bool compute_operands(const Request *request) {
    lifecycle_watch_thread();
    for (int item = 0; item < request->kernel->input_count; item++) {
        if (!storage_compute(array_source(request->inputs[item])->storage)) {
            return false;
        }
    }
    for (int item = 0; item < request->kernel->output_count; item++) {
        const Write *write = &request->outputs[item];
        if (!write_covers_storage(write) && !storage_compute(write->storage)) {
            return false;
        }
    }
    return true;
}

/* Returns whether any of them may be poisoned by a bad index. */
static bool resolve_inputs(Task *task, Kernel *kernel, Array *const *inputs) {
    bool suspect = false;
    for (int item = 0; item < kernel->input_count; item++) {
        const Array *source = array_source(inputs[item]);
        Buffer *buffer = source->storage->buffer;
        if (is_capturing()) {
            capture_use(source->storage, false);
        }
        kernel->operands[item] = (Operand){buffer, array_dtype(source), source->layout};
        task_read_buffer(task, buffer);
        suspect = suspect || (buffer->suspect && !buffer->fresh);
    }
    return suspect;
}

/* Users may wrap the same memory twice, and the engine cannot tell. So all shared memory also
 * counts as one variable. Returns whether the launch uses any. */
static bool order_shared_memory(const Launch *launch) {
    static Variable all_shared_memory;
    const Kernel *kernel = &launch->kernel;
    for (int item = kernel->input_count + kernel->output_count - 1; item >= 0; item--) {
        if (atomic_load_explicit(&launch->operands[item].buffer->is_shared, memory_order_relaxed)) {
            task_access_another(launch->task, &all_shared_memory,
                                item >= kernel->input_count ? ACCESS_ORDER : ACCESS_READ);
            return true;
        }
    }
    return false;
}

void launch_queue(Launch *launch) {
    bool is_shared = order_shared_memory(launch);
    launch_submit(launch);
    /* The user may touch such memory as soon as the call returns. On a device, this waits only
     * until the kernel is enqueued. */
    if (is_shared) {
        engine_drain_later();
    }
}

/* Only an optimizer, which is never captured, has schedules. */
static void capture_requests(Launch *launch, const Request *requests, int count) {
    uint8_t covers[MOST_CAPTURED_OPERANDS];
    int operand = 0;
    for (const Request *request = requests; request < requests + count; request++) {
        for (int item = 0; item < request->kernel->input_count; item++) {
            covers[operand++] = COVERS_NOTHING;
        }
        for (int item = 0; item < request->kernel->output_count; item++) {
            covers[operand++] =
                write_covers_storage(&request->outputs[item]) ? COVERS_ALL : COVERS_PART;
        }
    }
    capture_launch(launch, covers, &(Tie){requests->guard, ACCESS_GUARD}, requests->guard != NULL);
}

static void commit_operands(Task *task, Kernel *kernel, const Request *request) {
    bool suspect = resolve_inputs(task, kernel, request->inputs);
    suspect = suspect || kernel_index_check(kernel).indices != NULL;
    for (int item = 0; item < kernel->output_count; item++) {
        write_commit(&request->outputs[item], &kernel->operands[kernel->input_count + item], task,
                     suspect && request->guard == NULL);
    }
}

static void commit(Launch *launch, const Request *request) {
    commit_operands(launch->task, &launch->kernel, request);
    launch->is_guarded = request->guard != NULL;
    if (request->guard != NULL) {
        task_access(launch->task, request->guard, ACCESS_GUARD);
    }
    if (request->schedule != NULL) {
        launch->schedule = *request->schedule;
        task_access(launch->task, &request->schedule->counter->variable, ACCESS_UPDATE);
    }
    if (is_capturing()) {
        capture_requests(launch, request, 1);
    }
    launch_queue(launch);
}

bool launch_request(const Request *request) {
    Write *outputs = request->outputs;
    if (shape_size(&outputs[0].layout.shape) == 0) {
        outputs[0].storage->version += outputs[0].kind != WRITE_RECIPE;
        return true;
    }
    if (!compute_operands(request)) {
        return false;
    }
    const Level *level = request_newest_level(request);
    if (level != NULL) {
        return launch_mapped(request, *level);
    }
    Device *device = request->device != NULL ? request->device : outputs[0].storage->device;
    Launch *launch = launch_create(device, request->kernel, 0);
    if (launch == NULL) {
        return false;
    }
    int count = request->kernel->output_count;
    bool reserved = true;
    for (int item = 0; item < count && reserved; item++) {
        reserved = write_reserve(&outputs[item]);
    }
    if (reserved) {
        commit(launch, request);
    } else {
        task_discard(launch->task);
    }
    for (int item = 0; item < count; item++) {
        write_end(&outputs[item], reserved);
    }
    return reserved;
}

bool array_suits_batch(const Array *array) {
    return !array_device(array)->is_host && array_size(array) > 0 && !array_is_shared(array) &&
           layout_is_dense(&array->layout) && array->storage->count <= INT32_MAX;
}

typedef struct Counters {
    int count;
    Buffer *of[MOST_BATCHED];
} Counters;

static bool advance_counters(void *payload) {
    const Counters *counters = payload;
    for (int item = 0; item < counters->count; item++) {
        ++*(int64_t *)counters->of[item]->memory;
    }
    return true;
}

/* A batch may be queued before its guard is known, so a task behind it counts the runs. */
static void commit_batch(Launch *launch, Task *counting, const Request *requests) {
    Counters *counters = task_payload(counting);
    counters->count = 0;
    Operand *operands = launch->operands;
    for (int member = 0; member < launch->kernel.batch.count; member++) {
        const Request *request = &requests[member];
        Kernel *kernel = &launch->kernel.batch.members[member];
        *kernel = *request->kernel;
        kernel->operands = operands;
        operands += kernel->input_count + kernel->output_count;
        commit_operands(launch->task, kernel, request);
        launch->schedules[member] =
            request->schedule != NULL ? *request->schedule : (Schedule){NULL};
        if (request->schedule != NULL) {
            Buffer *counter = request->schedule->counter;
            counters->of[counters->count++] = counter;
            task_access_another(launch->task, &counter->variable, ACCESS_READ);
            task_access_another(counting, &counter->variable, ACCESS_UPDATE);
        }
    }
    if (requests->guard != NULL) {
        task_access_another(launch->task, requests->guard, ACCESS_GUARD);
        task_access_another(counting, requests->guard, ACCESS_GUARD);
    }
    if (is_capturing()) {
        capture_requests(launch, requests, launch->kernel.batch.count);
    }
    launch_submit(launch);
    if (counters->count > 0) {
        engine_push(counting, (Cost){0});
    } else {
        task_discard(counting);
    }
}

static bool prepare_member(const Request *request, int *operands) {
    const Kernel *kernel = request->kernel;
    *operands += kernel->input_count + kernel->output_count;
    bool is_ready = true;
    for (int item = 0; item < kernel->input_count && is_ready; item++) {
        is_ready = storage_compute_single(array_source(request->inputs[item])->storage);
    }
    for (int item = 0; item < kernel->output_count && is_ready; item++) {
        is_ready = write_reserve(&request->outputs[item]);
    }
    return is_ready;
}

bool launch_batch(const Request *requests, int count) {
    lifecycle_watch_thread();
    Device *device = requests->outputs->storage->device;
    int operands = 0;
    bool is_ready = true;
    for (int member = 0; member < count && is_ready; member++) {
        is_ready = prepare_member(&requests[member], &operands);
    }
    Task *counting =
        is_ready ? task_create(&device->lane, advance_counters, sizeof(Counters), count + 1) : NULL;
    Launch *launch = counting != NULL ? launch_create_batch(device, count, operands) : NULL;
    if (launch != NULL) {
        commit_batch(launch, counting, requests);
    } else {
        task_discard(counting);
    }
    for (int member = 0; member < count; member++) {
        for (int item = 0; item < requests[member].kernel->output_count; item++) {
            write_end(&requests[member].outputs[item], launch != NULL);
        }
    }
    return launch != NULL;
}

bool launch_kernel(Kernel *kernel, Array *const *inputs, int input_count, Array *output) {
    kernel->input_count = input_count;
    kernel->output_count = 1;
    Write write = write_to(output, WRITE_VALUES);
    return launch_request(&(Request){.kernel = kernel, .inputs = inputs, .outputs = &write});
}

Launch *launch_observer(Kernel *kernel, Array *input) {
    kernel->input_count = 1;
    lifecycle_watch_thread();
    capture_spoil(); /* an imported model may read, and then cannot be replayed */
    bool is_ready = call_check_not_in_jit("reading an array, or waiting for one,") &&
                    (caller->tracer == NULL || kernel->kind == KERNEL_FINISH ||
                     caller->tracer->allows_read(input)) &&
                    storage_compute_single(array_source(input)->storage);
    Launch *launch = is_ready ? launch_create(array_device(input), kernel, 0) : NULL;
    if (launch != NULL) {
        resolve_inputs(launch->task, &launch->kernel, &input);
        order_shared_memory(launch);
        const Buffer *buffer = launch->operands[0].buffer;
        launch->awaited_writes = buffer->fresh ? 0 : buffer->writes;
    }
    return launch;
}

bool launch_and_wait(Kernel *kernel, Array *input) {
    Launch *launch = launch_observer(kernel, input);
    return launch != NULL && launch_run(launch);
}
