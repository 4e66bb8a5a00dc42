/* A step: which parameters are due, their state, and skipping them all when a gradient is bad.
 *
 * The caller never waits. A task on each device screens the gradients and writes a verdict, which
 * guards each update: if a gradient is poisoned or not finite, the engine skips the updates. */
#include "base/call.h"
#include "base/fingerprint.h"
#include "base/memory.h"
#include "ndarray/capture.h"
#include "ndarray/fusion/screen.h"
#include "train/optimizer.h"
#include "train/parameters.h"
#include <string.h>

static Variable *variable_of(const Array *array) {
    return &array->storage->buffer->variable;
}

static bool check_writable(const DictEntry *entry, const TapeNode *leaf) {
    bool writable = array_check_writable(entry->array) &&
                    (leaf->request != ND_GRAD_ADD || array_check_writable(leaf->gradient));
    if (!writable) {
        fault_prefix("'%s': ", entry->name);
    }
    return writable;
}

static bool prepare_master(Slot *slot) {
    if (!needs_master(slot->parameter) || slot_has_master(slot)) {
        return true;
    }
    array_release(slot->master);
    slot->master = array_copy(slot->parameter, ND_FLOAT32);
    slot->master_version = slot->parameter->storage->version;
    return slot->master != NULL;
}

static bool prepare_writes(const Slot *slot, int state_count, const TapeNode *leaf) {
    bool is_ready =
        write_prepare(slot->parameter) && (slot->master == NULL || write_prepare(slot->master));
    for (int item = 0; item < state_count && is_ready; item++) {
        is_ready = write_prepare(slot->states[item]);
    }
    return is_ready &&
           (leaf->request == ND_GRAD_ADD ? write_prepare(leaf->gradient)
                                         : storage_compute_single(leaf->gradient->storage));
}

/* A leaf that already bears the mark is tied to an earlier entry. */
static bool examine_entry(Optimizer *optimizer, size_t position, uint64_t mark) {
    const DictEntry *entry = optimizer->parameters->entries[position];
    Slot *slot = &optimizer->slots[position];
    TapeNode *leaf = leaf_with_new_gradient(entry->array);
    slot->is_due = false;
    if (leaf == NULL || leaf->visit == mark) {
        return true;
    }
    leaf->visit = mark;
    slot->is_due = check_writable(entry, leaf) &&
                   slot_prepare(slot, &optimizer->rule, entry->array) && prepare_master(slot) &&
                   prepare_writes(slot, optimizer->rule.state_count, leaf);
    slot->is_accounted_for = leaf->lineage.version == entry->array->storage->version;
    return slot->is_due;
}

/* Returns how many there are, or -1. Every buffer that the step needs is allocated here. */
static int find_due_parameters(Optimizer *optimizer) {
    size_t count = optimizer->parameters->count;
    if (!reserve_items(&optimizer->slots, &optimizer->slot_capacity, count, sizeof(Slot))) {
        return -1;
    }
    while (optimizer->slot_count < count) {
        optimizer->slots[optimizer->slot_count++] = (Slot){0};
    }
    uint64_t mark = node_new_mark();
    int due = 0;
    for (size_t item = 0; item < count; item++) {
        if (!examine_entry(optimizer, item, mark)) {
            return -1;
        }
        due += optimizer->slots[item].is_due;
    }
    return due;
}

/* It may be that of another optimizer, whose parameters had the same loss. NULL if there is none.
 */
static Array *loss_scale_of_gradients(const Optimizer *optimizer) {
    Array *state = NULL;
    for (size_t item = 0; item < optimizer->slot_count && state == NULL; item++) {
        const Slot *slot = &optimizer->slots[item];
        state = slot->is_due ? tape_leaf_of(slot->parameter)->loss_scale : NULL;
    }
    return state;
}

static bool queue_screen(const Optimizer *optimizer, int due, const Array *loss_scale) {
    Screened *list = allocate((size_t)due * sizeof *list);
    size_t count = 0;
    for (size_t item = 0; item < optimizer->slot_count && list != NULL; item++) {
        const Slot *slot = &optimizer->slots[item];
        if (slot->is_due) {
            list[count++] =
                (Screened){tape_leaf_of(slot->parameter)->gradient, gradient_limit(optimizer, item),
                           optimizer->parameters->entries[item]->name};
        }
    }
    Buffer *scale = loss_scale != NULL ? loss_scale->storage->buffer : NULL;
    bool queued = list != NULL && screen_gradients(list, count, variable_of(optimizer->verdict),
                                                   variable_of(optimizer->report), scale);
    free(list);
    return queued;
}

static bool approve(void *payload) {
    (void)payload;
    return true;
}

static void read_unless_empty(Task *task, const Array *array) {
    if (array != NULL && array_size(array) > 0) {
        task_access_another(task, variable_of(array), ACCESS_READ);
    }
}

/* A device may find that it has no room for a new state only when it fills that. The update would
 * then poison its parameter, so the verdict depends on all that the updates read. */
static bool queue_check_of_states(const Optimizer *optimizer, int due) {
    const Slot *first = optimizer->slots;
    while (!first->is_due) {
        first++;
    }
    Device *device = array_device(first->parameter);
    Task *task =
        task_create(&device->lane, approve, 0, due * (optimizer->rule.state_count + 2) + 2);
    if (task == NULL) {
        return false;
    }
    for (const Slot *slot = first; slot < optimizer->slots + optimizer->slot_count; slot++) {
        if (slot->is_due) {
            read_unless_empty(task, slot->parameter);
            read_unless_empty(task, slot->master);
            for (int item = 0; item < optimizer->rule.state_count; item++) {
                read_unless_empty(task, slot->states[item]);
            }
        }
    }
    task_access_another(task, variable_of(optimizer->verdict), ACCESS_UPDATE);
    task_access_another(task, variable_of(optimizer->report), ACCESS_REPORT);
    task_run_ahead(task);
    engine_push(task, (Cost){.tiny = device->is_host});
    return true;
}

static Update update_of(const Optimizer *optimizer, const Slot *slot, uint64_t exempt) {
    const TapeNode *leaf = tape_leaf_of(slot->parameter);
    Update update = {optimizer->rule.method,
                     optimizer->values,
                     NULL,
                     leaf->gradient,
                     {slot->parameter, slot->master},
                     .state_count = optimizer->rule.state_count,
                     .step_counter = slot->steps->storage->buffer,
                     .verdict = variable_of(optimizer->verdict)};
    update.values.learning_rate = optimizer_rate_of(optimizer, (size_t)(slot - optimizer->slots));
    update.values.weight_decay = leaf->visit == exempt ? 0 : update.values.weight_decay;
    for (int item = 0; item < update.state_count; item++) {
        update.states[item].array = slot->states[item];
    }
    return update;
}

/* A tied weight is exempt if any of its names is. Returns the mark that such leaves bear. */
static uint64_t mark_exempt_leaves(Optimizer *optimizer) {
    uint64_t mark = node_new_mark();
    for (size_t item = 0; item < optimizer->slot_count; item++) {
        TapeNode *leaf = optimizer_exempts(optimizer, item)
                             ? tape_leaf_of(optimizer->parameters->entries[item]->array)
                             : NULL;
        if (leaf != NULL) {
            leaf->visit = mark;
        }
    }
    return mark;
}

static bool suits_batch(const Batch *batch, const Update *update) {
    const Array *weight = update->weight.array;
    bool suits = array_suits_batch(weight) && array_suits_batch(update->gradient) &&
                 batch->count < MOST_BATCHED;
    for (int item = 0; item < update->state_count && suits; item++) {
        suits = array_suits_batch(update->states[item].array);
    }
    for (int item = 0; item < batch->count && suits; item++) {
        const Array *earlier = batch->fusions[item].inputs[0];
        suits = array_device(earlier) == array_device(weight) && !arrays_overlap(earlier, weight);
    }
    return suits;
}

/* Queues as many slots from the first as make one batch, or else that one. Returns where they end,
 * or 0 after a failure. */
static size_t queue_some_updates(Optimizer *optimizer, size_t first, Batch *batch,
                                 uint64_t exempt) {
    size_t end = first;
    for (; end < optimizer->slot_count; end++) {
        if (!optimizer->slots[end].is_due) {
            continue;
        }
        Update update = update_of(optimizer, &optimizer->slots[end], exempt);
        if (batch != NULL && suits_batch(batch, &update)) {
            update_add_to_batch(batch, &update);
        } else if (batch != NULL && batch->count > 0) {
            break;
        } else {
            return update_launch(&update) ? end + 1 : 0;
        }
    }
    return batch == NULL || batch_run(batch, variable_of(optimizer->verdict)) ? end : 0;
}

static bool note_update(Slot *slot) {
    TapeNode *leaf = tape_leaf_of(slot->parameter);
    slot->master_version = slot->parameter->storage->version;
    return tape_note_write(slot->parameter, NULL) &&
           leaf_consume_gradient(leaf, leaf->request == ND_GRAD_ADD);
}

static bool queue_updates(Optimizer *optimizer, Batch *batch) {
    uint64_t exempt = mark_exempt_leaves(optimizer);
    bool queued = true;
    for (size_t item = 0; item < optimizer->slot_count && queued;) {
        size_t end = queue_some_updates(optimizer, item, batch, exempt);
        for (queued = end > 0; item < end && queued; item++) {
            queued = !optimizer->slots[item].is_due || note_update(&optimizer->slots[item]);
        }
    }
    return queued;
}

static bool queue_step(Optimizer *optimizer, int due) {
    bool is_on_host = true;
    for (size_t item = 0; item < optimizer->slot_count && is_on_host; item++) {
        const Slot *slot = &optimizer->slots[item];
        is_on_host = !slot->is_due || array_device(slot->parameter)->is_host;
    }
    Batch *batch = is_on_host ? NULL : batch_create();
    Array *scale = loss_scale_of_gradients(optimizer);
    bool queued =
        (is_on_host || batch != NULL) && queue_screen(optimizer, due, scale) &&
        queue_check_of_states(optimizer, due) &&
        (scale == NULL || loss_scale_follow_verdict(scale, variable_of(optimizer->verdict))) &&
        queue_updates(optimizer, batch);
    free(batch);
    return queued;
}

/* As a float32, since ranks' libraries may round a schedule differently. */
static void extend_lineages(const Optimizer *optimizer) {
    for (size_t item = 0; item < optimizer->slot_count; item++) {
        const Slot *slot = &optimizer->slots[item];
        if (slot->is_due) {
            uint32_t rate = 0;
            memcpy(&rate, &(float){(float)optimizer_rate_of(optimizer, item)}, sizeof rate);
            Lineage *lineage = &tape_leaf_of(slot->parameter)->lineage;
            lineage->rates = fingerprint_add(lineage->rates, rate);
            lineage->version =
                slot->is_accounted_for ? slot->parameter->storage->version : lineage->version;
        }
    }
}

/* Like a step that a failed kernel makes it skip, the refused one uses up the gradients. */
static bool check_no_backward_failed(const Dict *parameters) {
    const DictEntry *missed = NULL;
    for (size_t item = 0; item < parameters->count && missed == NULL; item++) {
        const TapeNode *leaf = leaf_with_gradient(parameters->entries[item]->array);
        missed = leaf != NULL && leaf->missed_backward ? parameters->entries[item] : NULL;
    }
    if (missed == NULL) {
        return true;
    }
    fault_record(ND_ERROR_AUTOGRAD,
                 "the step was skipped, since a backward that would have reached '%s' failed",
                 missed->name);
    for (size_t item = 0; item < parameters->count; item++) {
        TapeNode *leaf = leaf_with_gradient(parameters->entries[item]->array);
        if (leaf != NULL) {
            leaf_consume_gradient(leaf, leaf->request == ND_GRAD_ADD &&
                                            !leaf->gradient->storage->is_frozen);
        }
    }
    return false;
}

static bool step(void *subject, Array *unused) {
    (void)unused;
    Optimizer *optimizer = subject;
    if (!check_no_backward_failed(optimizer->parameters)) {
        return false;
    }
    int due = find_due_parameters(optimizer);
    if (due == 0) {
        return FAIL(ND_ERROR_AUTOGRAD,
                    "no parameter's gradient was written since the last step; "
                    "call nd_attach_grad on each, and nd_backward before a step");
    }
    if (due < 0 || !optimizer_find_factors(optimizer) || !queue_step(optimizer, due)) {
        return false;
    }
    extend_lineages(optimizer);
    if (!engine_take_poison(variable_of(optimizer->report))) {
        fault_prefix("an optimizer step was skipped: ");
        return false;
    }
    return true;
}

/* A replay takes a real step, which finds the learning rate and the states as they are then. */
static void step_as_barrier(Optimizer *optimizer) {
    if (is_capturing() && !dict_prepare_for_barrier(optimizer->parameters, true)) {
        return;
    }
    optimizer->references +=
        capture_action(&(Action){step, optimizer, optimizer_release_subject, .is_barrier = true});
    UNCAPTURED;
    step(optimizer, NULL);
}

NDStatus(nd_optimizer_step)(NDOptimizer *optimizer, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    Optimizer *self = optimizer_from_handle(optimizer);
    if (self != NULL) {
        step_as_barrier(self);
    }
    optimizer_release(self);
    return call_status();
}
