/* A step: which parameters are due, their state, and skipping them all when a gradient has failed.
 *
 * The caller never waits. One task reads every gradient and writes a verdict, which guards each
 * update: if a gradient is poisoned so is the verdict, and the engine skips the updates. */
#include "train/optimizer.h"

#include "autograd/tape.h"
#include "base/call.h"
#include "base/memory.h"
#include "ndarray/devices.h"
#include "ndarray/dict_object.h"
#include "ndarray/fusion.h"
#include "ndarray/handle.h"
#include "ndarray/transfer.h"

/* The state of the dict's entry at the same position. */
typedef struct Slot {
    Array *parameter;
    Array *states[MOST_STATES];
    Array *steps; /* on the host: how many updates have really run */
    bool is_due;
} Slot;

typedef struct Optimizer {
    Dict *parameters;
    Rule rule;
    Hyperparameters values;
    Slot *slots;
    size_t slot_count;
    size_t slot_capacity;
    /* Host arrays, which stand here only for their engine variables. */
    Array *verdict;
    Array *report; /* collects the cause of a skipped step until a step returns it */
} Optimizer;

static void clear_slot(Slot *slot) {
    array_release(slot->parameter);
    array_release(slot->steps);
    for (int item = 0; item < MOST_STATES; item++) {
        array_release(slot->states[item]);
    }
    *slot = (Slot){0};
}

static void release_optimizer(void *object) {
    Optimizer *optimizer = object;
    for (size_t item = 0; item < optimizer->slot_count; item++) {
        clear_slot(&optimizer->slots[item]);
    }
    free(optimizer->slots);
    array_release(optimizer->verdict);
    array_release(optimizer->report);
    dict_release(optimizer->parameters);
    free(optimizer);
}

static const HandleType optimizer_type = {"an optimizer", release_optimizer};

static Variable *variable_of(const Array *array) {
    return &array->storage->buffer->variable;
}

static Array *host_counter(void) {
    OWNED Array *zero =
        host_device() != NULL ? array_constant(&ND_SHAPE_0D, ND_INT64, host_device(), 0) : NULL;
    return zero != NULL && storage_compute(zero->storage) ? array_retain(zero) : NULL;
}

NDOptimizer *optimizer_create(NDDict *parameters, Rule rule, const Hyperparameters *values) {
    Optimizer *optimizer = allocate(sizeof *optimizer);
    if (optimizer == NULL) {
        return NULL;
    }
    *optimizer =
        (Optimizer){.parameters = dict_from_handle(parameters), .rule = rule, .values = *values};
    optimizer->verdict = optimizer->parameters != NULL ? host_counter() : NULL;
    optimizer->report = optimizer->verdict != NULL ? host_counter() : NULL;
    /* Until its zero is written, the buffer may still bear a former owner's poison. */
    if (optimizer->report == NULL || !array_wait(optimizer->report)) {
        release_optimizer(optimizer);
        return NULL;
    }
    return handle_create(&optimizer_type, optimizer);
}

static bool has_new_gradient(const TapeNode *leaf) {
    return leaf != NULL && leaf->request != ND_GRAD_NULL &&
           leaf->gradient->storage->version != leaf->consumed_version;
}

static bool prepare_slot(const Optimizer *optimizer, Slot *slot, Array *parameter) {
    if (slot->parameter == parameter) {
        return true;
    }
    clear_slot(slot);
    slot->steps = host_counter();
    bool ready = slot->steps != NULL;
    for (int item = 0; item < optimizer->rule.state_count && ready; item++) {
        slot->states[item] =
            array_constant(array_shape(parameter), dtype_widened(array_dtype(parameter)),
                           array_device(parameter), 0);
        ready = slot->states[item] != NULL && storage_compute(slot->states[item]->storage);
    }
    slot->parameter = ready ? array_retain(parameter) : NULL;
    return ready;
}

static bool check_writable(const DictEntry *entry, const TapeNode *leaf) {
    bool writable = array_check_writable(entry->array) &&
                    (leaf->request != ND_GRAD_ADD || array_check_writable(leaf->gradient));
    if (!writable) {
        fault_prefix("'%s': ", entry->name);
    }
    return writable;
}

/* Returns how many there are, or -1. Everything that a step allocates for good is allocated here.
 */
static int find_due_parameters(Optimizer *optimizer) {
    const Dict *dict = optimizer->parameters;
    if (!reserve_items(&optimizer->slots, &optimizer->slot_capacity, dict->count, sizeof(Slot))) {
        return -1;
    }
    while (optimizer->slot_count < dict->count) {
        optimizer->slots[optimizer->slot_count++] = (Slot){0};
    }
    int due = 0;
    for (size_t item = 0; item < dict->count; item++) {
        Array *parameter = dict->entries[item]->array;
        const TapeNode *leaf = tape_leaf_of(parameter);
        bool is_due = has_new_gradient(leaf);
        if (is_due && (!check_writable(dict->entries[item], leaf) ||
                       !prepare_slot(optimizer, &optimizer->slots[item], parameter) ||
                       !storage_compute(leaf->gradient->storage))) {
            return -1;
        }
        optimizer->slots[item].is_due = is_due;
        due += is_due;
    }
    return due;
}

static bool approve(void *payload) {
    (void)payload;
    return true;
}

static bool queue_verdict(const Optimizer *optimizer, int due) {
    const Slot *first = optimizer->slots;
    while (!first->is_due) {
        first++;
    }
    Device *device = array_device(first->parameter);
    Task *task = task_create(&device->lane, approve, 0, due + 2);
    if (task == NULL) {
        return false;
    }
    for (const Slot *slot = first; slot < optimizer->slots + optimizer->slot_count; slot++) {
        if (slot->is_due && array_size(slot->parameter) > 0) {
            task_access(task, variable_of(tape_leaf_of(slot->parameter)->gradient), ACCESS_READ);
        }
    }
    task_access(task, variable_of(optimizer->verdict), ACCESS_OVERWRITE);
    task_access(task, variable_of(optimizer->report), ACCESS_REPORT);
    engine_push(task, (Cost){.tiny = device->is_host});
    return true;
}

static bool queue_update(const Optimizer *optimizer, const Slot *slot, Array *gradient) {
    Fusion fusion;
    fusion_begin(&fusion, array_shape(slot->parameter));
    Update update = {.program = fusion_program(&fusion),
                     .dtype = dtype_widened(array_dtype(gradient))};
    update.weight =
        program_convert(update.program, fusion_load(&fusion, slot->parameter), update.dtype);
    update.gradient = program_convert(update.program, fusion_load(&fusion, gradient), update.dtype);
    for (int item = 0; item < optimizer->rule.state_count; item++) {
        update.states[item] = fusion_load(&fusion, slot->states[item]);
    }
    optimizer->rule.build(&optimizer->values, &update);
    fusion_store(&fusion, write_to(slot->parameter, WRITE_MAYBE), update.weight);
    for (int item = 0; item < optimizer->rule.state_count; item++) {
        fusion_store(&fusion, write_to(slot->states[item], WRITE_MAYBE), update.states[item]);
    }
    update.schedule.counter = slot->steps->storage->buffer;
    return fusion_run(&fusion, variable_of(optimizer->verdict),
                      update.schedule.apply != NULL ? &update.schedule : NULL) &&
           tape_note_write(slot->parameter, NULL);
}

static bool consume_gradient(TapeNode *leaf) {
    if (leaf->request == ND_GRAD_ADD) {
        OWNED Array *zero = array_constant(&ND_SHAPE_0D, leaf->dtype, leaf->device, 0);
        if (zero == NULL || !array_assign(leaf->gradient, zero) ||
            !tape_note_write(leaf->gradient, NULL)) {
            return false;
        }
    }
    leaf->consumed_version = leaf->gradient->storage->version;
    return true;
}

static bool step(Optimizer *optimizer) {
    int due = find_due_parameters(optimizer);
    if (due == 0) {
        return FAIL(ND_ERROR_AUTOGRAD,
                    "no parameter's gradient was written since the last step; "
                    "call nd_attach_grad on each, and nd_backward before a step");
    }
    bool queued = due > 0 && queue_verdict(optimizer, due);
    for (size_t item = 0; item < optimizer->slot_count && queued; item++) {
        const Slot *slot = &optimizer->slots[item];
        TapeNode *leaf = slot->is_due ? tape_leaf_of(slot->parameter) : NULL;
        /* A tied weight is due under each of its names, but only the first finds its gradient new.
         */
        if (has_new_gradient(leaf)) {
            queued = queue_update(optimizer, slot, leaf->gradient) && consume_gradient(leaf);
        }
    }
    if (queued && !engine_take_poison(variable_of(optimizer->report))) {
        fault_prefix("an optimizer step was skipped: ");
        return false;
    }
    return queued;
}

NDStatus(nd_optimizer_step)(NDOptimizer *optimizer, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    Optimizer *self = handle_object(optimizer, &optimizer_type);
    return self != NULL && step(self) ? ND_OK : call_status();
}
