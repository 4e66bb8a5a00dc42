/* A step: which parameters are due, their state, and skipping them all when a gradient has failed.
 *
 * The caller never waits. One task reads every gradient and writes a verdict, which guards each
 * update: if a gradient is poisoned so is the verdict, and the engine skips the updates. */
#include "base/call.h"
#include "base/memory.h"
#include "ndarray/fusion.h"
#include "ndarray/transfer.h"
#include "train/optimizer.h"
#include "train/parameters.h"
#include <fnmatch.h>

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

static bool is_exempt(const Optimizer *optimizer, const char *name) {
    for (size_t item = 0; item < optimizer->exemption_count; item++) {
        if (fnmatch(optimizer->exemptions[item], name, 0) == 0) {
            return true;
        }
    }
    return false;
}

static Slot *slot_of_first_name(const Optimizer *optimizer, const TapeNode *leaf) {
    size_t item = 0;
    while (tape_leaf_of(optimizer->parameters->entries[item]->array) != leaf) {
        item++;
    }
    return &optimizer->slots[item];
}

/* A leaf that already bears the mark is tied to an earlier entry. */
static bool examine_entry(Optimizer *optimizer, size_t position, uint64_t mark) {
    const DictEntry *entry = optimizer->parameters->entries[position];
    Slot *slot = &optimizer->slots[position];
    TapeNode *leaf = leaf_with_new_gradient(entry->array);
    slot->is_due = false;
    if (leaf == NULL) {
        return true;
    }
    if (leaf->visit == mark) {
        slot_of_first_name(optimizer, leaf)->is_exempt |= is_exempt(optimizer, entry->name);
        return true;
    }
    leaf->visit = mark;
    bool is_ready = check_writable(entry, leaf) &&
                    slot_prepare(slot, &optimizer->rule, entry->array) &&
                    storage_compute(leaf->gradient->storage);
    slot->is_due = is_ready;
    slot->is_exempt = is_exempt(optimizer, entry->name);
    return is_ready;
}

/* Returns how many there are, or -1. Everything that a step allocates for good is allocated here.
 */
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
    Hyperparameters values = optimizer->values;
    values.weight_decay = slot->is_exempt ? 0 : values.weight_decay;
    optimizer->rule.build(&values, &update);
    fusion_store(&fusion, write_to(slot->parameter, WRITE_MAYBE), update.weight);
    for (int item = 0; item < optimizer->rule.state_count; item++) {
        fusion_store(&fusion, write_to(slot->states[item], WRITE_MAYBE), update.states[item]);
    }
    update.schedule.counter = slot->steps->storage->buffer;
    return fusion_run(&fusion, variable_of(optimizer->verdict),
                      update.schedule.apply != NULL ? &update.schedule : NULL) &&
           tape_note_write(slot->parameter, NULL);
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

static bool step(Optimizer *optimizer) {
    if (!check_no_backward_failed(optimizer->parameters)) {
        return false;
    }
    int due = find_due_parameters(optimizer);
    if (due == 0) {
        return FAIL(ND_ERROR_AUTOGRAD,
                    "no parameter's gradient was written since the last step; "
                    "call nd_attach_grad on each, and nd_backward before a step");
    }
    bool queued = due > 0 && queue_verdict(optimizer, due);
    for (size_t item = 0; item < optimizer->slot_count && queued; item++) {
        const Slot *slot = &optimizer->slots[item];
        if (slot->is_due) {
            TapeNode *leaf = tape_leaf_of(slot->parameter);
            queued = queue_update(optimizer, slot, leaf->gradient) &&
                     leaf_consume_gradient(leaf, leaf->request == ND_GRAD_ADD);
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
    Optimizer *self = optimizer_from_handle(optimizer);
    if (self != NULL) {
        step(self);
    }
    optimizer_release(self);
    return call_status();
}
