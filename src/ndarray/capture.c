/* Writing down a plan. Search trees give the numbers of the buffers, storages and keys met so far.
 */
#include "ndarray/capture_state.h"

#include "base/fingerprint.h"
#include "base/memory.h"
#include <search.h>

typedef struct Entry {
    uint64_t key;
    int number;
} Entry;

void capture_spoil(void) {
    if (is_capturing()) {
        caller->capture->is_spoilt = true;
    }
}

bool capture_is_allocated(bool succeeded, NDStatus before) {
    if (!succeeded && before == ND_OK) {
        fault_clear();
    }
    caller->capture->is_spoilt |= !succeeded;
    return succeeded;
}

bool capture_make_room(void *items, size_t *capacity, size_t count, size_t item_size) {
    NDStatus before = call_status();
    return capture_is_allocated(reserve_items(items, capacity, count + 1, item_size), before);
}

void *capture_copy(const void *bytes, size_t size) {
    NDStatus before = call_status();
    void *copy = allocate(size);
    capture_is_allocated(copy != NULL, before);
    return copy != NULL ? memcpy(copy, bytes, size) : NULL;
}

static int compare_entries(const void *left, const void *right) {
    uint64_t left_key = ((const Entry *)left)->key;
    uint64_t right_key = ((const Entry *)right)->key;
    return (left_key > right_key) - (left_key < right_key);
}

int capture_look_up(Index index, uint64_t key) {
    Entry **found = tfind(&(Entry){key}, &caller->capture->indices[index], compare_entries);
    return found != NULL ? (*found)->number : NO_NUMBER;
}

void capture_enter(Index index, uint64_t key, int number) {
    Entry *entry = capture_copy(&(Entry){key, number}, sizeof *entry);
    Entry **found =
        entry != NULL ? tsearch(entry, &caller->capture->indices[index], compare_entries) : NULL;
    if (found != NULL) {
        (*found)->number = number;
    }
    if (found == NULL || *found != entry) {
        free(entry);
    }
    caller->capture->is_spoilt |= found == NULL;
}

void capture_mark(uint64_t fingerprint) {
    if (is_following()) {
        (void)APPEND(caller->capture->plan->marks, ((Mark){fingerprint, caller->site}));
    }
}

int capture_add_step(PlanStep step, uint64_t fingerprint) {
    step.site = caller->site;
    capture_mark(
        FINGERPRINT(step.kind, step.binding, step.buffer, step.former, (int64_t)fingerprint));
    int number = APPEND(caller->capture->plan->steps, step);
    if (number == NO_NUMBER) {
        plan_step_clear(&step);
    }
    return number;
}

static int add_buffer(const Buffer *buffer, PlanBuffer described) {
    int number = APPEND(caller->capture->plan->buffers, described);
    capture_enter(BUFFERS, (uintptr_t)buffer, number);
    return number;
}

void capture_new_buffer(const Buffer *buffer, size_t bytes, bool is_literal) {
    if (is_following() && buffer != NULL) {
        add_buffer(buffer, (PlanBuffer){buffer->device, bytes, false, is_literal && bytes > 0});
    }
}

/* No task can have touched a literal before its first use. */
int capture_number_of(const Buffer *buffer) {
    int number = capture_look_up(BUFFERS, (uintptr_t)buffer);
    caller->capture->is_spoilt |= number == NO_NUMBER;
    PlanBuffer *known = is_following() ? &caller->capture->plan->buffers.items[number] : NULL;
    void *bytes = known != NULL && known->is_unread_literal
                      ? capture_copy(buffer->memory, known->bytes)
                      : NULL;
    if (bytes != NULL) {
        known->is_unread_literal = false;
        capture_add_step((PlanStep){STEP_LITERAL, .buffer = number, .bytes = bytes},
                         fingerprint_of_bytes(bytes, known->bytes));
    }
    return number;
}

static int add_binding(Storage *storage, int input, int64_t offset) {
    Binding binding = {storage,
                       input,
                       offset,
                       .state = binding_state(storage),
                       .version = storage->version,
                       .buffer = NO_NUMBER};
    int number = APPEND(caller->capture->plan->bindings, binding);
    storage->references += number != NO_NUMBER;
    capture_enter(STORAGES, (uintptr_t)storage, number);
    return number;
}

/* NULL for a storage of the function's own. One from outside that is newer than the capture comes
 * from another thread's write, and will not be there for a replay. */
static Binding *binding_of(Storage *storage) {
    if (!is_following() || !is_from_outside(storage->maker)) {
        return NULL;
    }
    Capture *capture = caller->capture;
    capture->is_spoilt |= storage->serial >= capture->first_serial || storage_is_stack(storage);
    int number = capture_look_up(STORAGES, (uintptr_t)storage);
    number = number != NO_NUMBER ? number : add_binding(storage, NO_NUMBER, 0);
    return capture->is_spoilt ? NULL : &capture->plan->bindings.items[number];
}

static int number_of_binding(const Binding *binding) {
    return (int)(binding - caller->capture->plan->bindings.items);
}

void capture_reach(Storage *storage) {
    Binding *binding = binding_of(storage);
    if (binding != NULL) {
        binding->is_reached = true;
    }
}

void capture_reach_tracked_inputs(void) {
    for (size_t item = 0; is_following() && item < caller->capture->input_count; item++) {
        const Array *input = caller->capture->inputs[item];
        if (input->history != NULL && input->history->node != NULL) {
            capture_reach(input->storage);
        }
    }
}

bool capture_finds_unchanged(Storage *storage) {
    const Binding *binding = binding_of(storage);
    return binding != NULL && binding->input == NO_NUMBER && binding->version == storage->version;
}

static void bind_storage(Binding *binding) {
    const Storage *storage = binding->storage;
    PlanBuffer found = {storage->device, dtype_bytes(storage->dtype, storage->count),
                        storage->buffer->suspect};
    binding->buffer = add_buffer(storage->buffer, found);
    PlanStep step = {STEP_BIND, .binding = number_of_binding(binding), .buffer = binding->buffer};
    binding->bind_step =
        (size_t)capture_add_step(step, binding->input == NO_NUMBER ? storage->serial : 0);
}

void capture_use(Storage *storage, bool is_written) {
    Binding *binding = binding_of(storage);
    if (binding == NULL) {
        return;
    }
    if (binding->buffer == NO_NUMBER) {
        bind_storage(binding);
    } else {
        capture_enter(BUFFERS, (uintptr_t)storage->buffer,
                      binding->buffer); /* another thread may swap it */
    }
    binding->is_read |= !is_written;
    binding->is_written |= is_written;
    if (is_written && is_following()) {
        caller->capture->plan->steps.items[binding->bind_step].is_written = true;
    }
}

void capture_exchange(Storage *storage) {
    Binding *binding = binding_of(storage);
    if (binding != NULL) {
        PlanStep step = {STEP_EXCHANGE, .binding = number_of_binding(binding),
                         .buffer = capture_number_of(storage->buffer), .former = binding->buffer};
        binding->buffer = step.buffer;
        capture_add_step(step, 0);
    }
}

/* A replay could not leave a node on a storage that it writes. */
static void unbind_all(void) {
    Plan *plan = caller->capture->plan;
    for (size_t item = 0; item < plan->bindings.count && is_following(); item++) {
        Binding *binding = &plan->bindings.items[item];
        if (binding->buffer != NO_NUMBER && plan->steps.items[binding->bind_step].is_written) {
            caller->capture->is_spoilt |= !LIST_EMPTY(&binding->storage->histories);
            Truths truths = binding->storage->truths;
            capture_add_step((PlanStep){STEP_UNBIND, .binding = (int)item, .truths = truths},
                             truths);
        }
        binding->buffer = NO_NUMBER;
    }
}

bool capture_watch(uint64_t (*read)(const void *), void *subject, void (*release)(void *)) {
    uint64_t key = FINGERPRINT((intptr_t)read, (intptr_t)subject);
    if (!is_following() || capture_look_up(WATCHED, key) != NO_NUMBER) {
        return false;
    }
    int number =
        APPEND(caller->capture->plan->watches, ((Watch){read, subject, release, read(subject)}));
    capture_enter(WATCHED, key, number);
    return number != NO_NUMBER;
}

bool capture_action(const Action *action) {
    if (is_following() && action->is_barrier) {
        unbind_all();
    }
    Action *copy = is_following() ? capture_copy(action, sizeof *action) : NULL;
    if (copy == NULL) {
        return false;
    }
    /* It owns nothing until its step is sure to stay. */
    *copy = (Action){NULL};
    int number = capture_add_step((PlanStep){STEP_ACTION, .action = copy},
                                  FINGERPRINT((intptr_t)action->run, (intptr_t)action->subject));
    if (number != NO_NUMBER) {
        *caller->capture->plan->steps.items[number].action = *action;
    }
    return number != NO_NUMBER;
}

Capture *capture_pause(void) {
    Capture *capture = caller->capture;
    caller->capture = NULL;
    caller->capture_number = 0;
    return capture;
}

void capture_resume(Capture *const *capture) {
    caller->capture = *capture;
    caller->capture_number = *capture != NULL ? (*capture)->number : 0;
}

bool capture_begin(Array *const *inputs, size_t count, const Device *host) {
    static uint32_t last_number;
    Plan *plan = allocate_zeroed(1, sizeof *plan);
    Capture *capture = plan != NULL ? allocate(sizeof *capture) : NULL;
    if (capture == NULL) {
        free(plan);
        return false;
    }
    last_number = last_number % UINT32_MAX + 1;
    *capture = (Capture){plan,
                         last_number,
                         false,
                         storage_next_serial(),
                         inputs,
                         count,
                         (int64_t)host->pool.bytes_in_use};
    capture_resume(&capture);
    for (size_t item = 0; item < count; item++) {
        if (capture_look_up(STORAGES, (uintptr_t)inputs[item]->storage) == NO_NUMBER) {
            add_binding(inputs[item]->storage, (int)item, inputs[item]->layout.offset);
        }
    }
    return true;
}

static void add_result(const Array *array) {
    Storage *storage = array->storage;
    PlanResult result = {NO_NUMBER,      NO_NUMBER,       storage->dtype,
                         storage->count, storage->truths, array->layout};
    const Binding *binding = binding_of(storage);
    if (binding != NULL) {
        result.binding = number_of_binding(binding);
    } else {
        result.buffer = capture_number_of(storage->buffer);
    }
    Kernel view = {.output_count = 1, .operands = &(Operand){NULL, result.dtype, result.layout}};
    view.operands->layout.offset -= binding != NULL ? binding->offset : 0;
    capture_mark(
        FINGERPRINT(result.binding, result.buffer, (int64_t)kernel_fingerprint(&view),
                    binding != NULL && binding->input == NO_NUMBER ? (int64_t)storage->serial : 0));
    (void)APPEND(caller->capture->plan->results, result);
}

/* Two wrappings of the user's memory may overlap, which changes what a write must copy first. */
static void let_inputs_go(Plan *plan) {
    bool writes_shared_memory = false;
    for (size_t item = 0; item < plan->bindings.count; item++) {
        const Binding *binding = &plan->bindings.items[item];
        writes_shared_memory |= binding->is_written && binding->storage->buffer->is_shared;
    }
    for (size_t item = 0; item < plan->bindings.count; item++) {
        Binding *binding = &plan->bindings.items[item];
        if (binding->input != NO_NUMBER && !binding->is_reached &&
            !(writes_shared_memory && binding->storage->buffer->is_shared)) {
            storage_release(binding->storage);
            binding->storage = NULL;
        }
    }
}

Plan *capture_end(Array *const *results, size_t count) {
    for (size_t item = 0; item < count && is_following(); item++) {
        add_result(results[item]);
    }
    unbind_all();
    Capture *capture = capture_pause();
    Plan *plan = capture->plan;
    if (capture->is_spoilt) {
        plan_free(plan);
        plan = NULL;
    } else {
        let_inputs_go(plan);
    }
    for (Index index = 0; index < INDEX_LIMIT; index++) {
        tdestroy(capture->indices[index], free);
    }
    free(capture);
    return plan;
}
