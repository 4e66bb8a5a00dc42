/* An optimizer's part of a checkpoint. docs/files.md lists the entries. */
#include "base/call.h"
#include "base/memory.h"
#include "ndarray/fusion/recipe.h"
#include "ndarray/interop/transfer.h"
#include "train/optimizer.h"
#include <math.h>
#include <string.h>

static Archive section(const Archive *archive, const char *name) {
    return archive_part(archive->entries, "%s%s.", archive->prefix, name);
}

/* The count is copied at once, since tasks advance it without regard to held values. */
static bool save_slot(const Rule *rule, const Slot *slot, const char *name,
                      const Archive *archive) {
    Archive part = section(archive, "steps");
    OWNED Array *steps = array_copy(slot->steps, ND_INT64);
    bool saved = archive_put(&part, name, steps);
    for (int item = 0; item < rule->state_count && saved; item++) {
        part = section(archive, rule->state_names[item]);
        saved = archive_put(&part, name, slot->states[item]);
    }
    part = section(archive, "master");
    return saved && (!slot_has_master(slot) || archive_put(&part, name, slot->master));
}

bool optimizer_save(const Optimizer *optimizer, const Archive *archive) {
    const Rule *rule = &optimizer->rule;
    bool saved = archive_put_values(archive, "rule", ND_UINT8, rule->name, strlen(rule->name)) &&
                 archive_put_values(archive, "learning_rate", ND_FLOAT64,
                                    &optimizer->values.learning_rate, 1) &&
                 (optimizer->loss_scale == NULL ||
                  archive_put(archive, "loss_scale", optimizer->loss_scale));
    for (size_t item = 0; item < optimizer->slot_count && saved; item++) {
        const DictEntry *entry = optimizer->parameters->entries[item];
        if (optimizer->slots[item].parameter == entry->array) {
            saved = save_slot(rule, &optimizer->slots[item], entry->name, archive);
        }
    }
    return saved;
}

static bool check_rule(const Rule *rule, const Archive *archive) {
    char name[64] = "";
    const Array *saved = archive_find(archive, "rule");
    size_t length = saved != NULL ? (size_t)min_int64(array_size(saved), sizeof name - 1) : 0;
    return archive_get_values(archive, "rule", ND_UINT8, name, length) &&
           (strcmp(name, rule->name) == 0 ||
            FAIL(ND_ERROR_ARGUMENT, "its '%srule' is %s, but that optimizer is %s", archive->prefix,
                 name, rule->name));
}

static bool read_into(Array *target, const Archive *archive, const char *kind, const char *name) {
    Archive part = section(archive, kind);
    Array *saved = archive_get(&part, name, array_shape(target));
    return saved != NULL && array_assign(target, saved);
}

/* With none in the file, the next step makes one from the parameter. */
static bool read_master(Slot *slot, const Archive *archive, const char *name) {
    Archive part = section(archive, "master");
    const Array *parameter = slot->parameter;
    if (!needs_master(parameter) || archive_find(&part, name) == NULL) {
        return call_status() == ND_OK;
    }
    slot->master = array_create(array_shape(parameter), ND_FLOAT32, array_device(parameter));
    return slot->master != NULL && read_into(slot->master, archive, "master", name);
}

/* A parameter that had not been updated yet has no state. */
static bool read_slot(const Rule *rule, Slot *slot, const DictEntry *entry,
                      const Archive *archive) {
    Archive steps = section(archive, "steps");
    if (archive_find(&steps, entry->name) == NULL) {
        return call_status() == ND_OK;
    }
    bool is_read = slot_prepare(slot, rule, entry->array) &&
                   read_into(slot->steps, archive, "steps", entry->name);
    for (int item = 0; item < rule->state_count && is_read; item++) {
        is_read = read_into(slot->states[item], archive, rule->state_names[item], entry->name);
    }
    return is_read && read_master(slot, archive, entry->name);
}

/* Otherwise two optimizers that were listed the other way round would each start afresh. */
static bool check_names(const Dict *parameters, const Archive *archive) {
    Archive steps = section(archive, "steps");
    OWNED_DICT Dict *saved = archive_extract(&steps);
    for (size_t item = 0; saved != NULL && item < saved->count; item++) {
        if (dict_find(parameters, saved->entries[item]->name) == NULL) {
            return FAIL(ND_ERROR_KEY, "it has '%s%s', but that optimizer has no such parameter",
                        steps.prefix, saved->entries[item]->name);
        }
    }
    return saved != NULL;
}

bool optimizer_read_state(const Optimizer *optimizer, const Dict *parameters,
                          const Archive *archive, OptimizerState *state) {
    bool is_read =
        check_rule(&optimizer->rule, archive) &&
        archive_get_values(archive, "learning_rate", ND_FLOAT64, &state->learning_rate, 1) &&
        check_range("its learning rate", state->learning_rate, INFINITY) &&
        check_names(parameters, archive) && loss_scale_read(archive, &state->loss_scale);
    state->slots = is_read ? allocate_zeroed(parameters->count + 1, sizeof(Slot)) : NULL;
    state->slot_count = state->slots != NULL ? parameters->count : 0;
    for (size_t item = 0; item < state->slot_count && is_read; item++) {
        is_read =
            read_slot(&optimizer->rule, &state->slots[item], parameters->entries[item], archive);
    }
    return is_read && state->slots != NULL;
}

void optimizer_exchange_state(Optimizer *optimizer, OptimizerState *state) {
    OptimizerState former = {optimizer->slots, optimizer->slot_count,
                             optimizer->values.learning_rate, optimizer->loss_scale};
    optimizer->slots = state->slots;
    optimizer->slot_count = state->slot_count;
    optimizer->slot_capacity = state->slot_count;
    optimizer->values.learning_rate = state->learning_rate;
    optimizer->loss_scale = state->loss_scale;
    *state = former;
    for (size_t item = 0; item < optimizer->slot_count; item++) {
        Slot *slot = &optimizer->slots[item];
        slot->master_version = slot->master != NULL ? slot->parameter->storage->version : 0;
    }
}
