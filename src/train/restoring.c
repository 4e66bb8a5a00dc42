/* A dict's arrays in a checkpoint, and fitting them to a dict again. */
#include "train/restoring.h"

#include "base/memory.h"
#include "ndarray/devices.h"
#include "ndarray/interop/transfer.h"
#include "train/parameters.h"

/* Checkpoints hold this as it is. */
typedef struct SavedRole {
    int64_t request; /* its grad_req, or -1 if it has no gradient attached */
    int64_t tie;     /* the same for entries that are one array, and less than their number */
} SavedRole;

enum {
    ROLE_WORDS = sizeof(SavedRole) / sizeof(int64_t)
};

bool restoring_save(const Dict *dict, Dict *entries, const char *section) {
    Archive arrays = archive_part(entries, "%s.", section);
    Archive roles = archive_part(entries, "role.%s.", section);
    size_t *ties = dict_find_ties(dict);
    bool is_saved = ties != NULL;
    for (size_t item = 0; item < dict->count && is_saved; item++) {
        const DictEntry *entry = dict->entries[item];
        const TapeNode *leaf = tape_leaf_of(entry->array);
        SavedRole role = {leaf != NULL ? (int64_t)leaf->request : -1, (int64_t)ties[item]};
        is_saved = archive_put(&arrays, entry->name, entry->array) &&
                   archive_put_values(&roles, entry->name, ND_INT64, &role, ROLE_WORDS);
    }
    free(ties);
    return is_saved;
}

/* `by_tie` has the arrays that the dict will have, as far as they are known yet. */
static bool take_array(const Restoring *self, const DictEntry *entry, SavedRole role,
                       Array **by_tie) {
    if (by_tie[role.tie] != NULL) {
        return dict_set(self->taken, entry->name, by_tie[role.tie]);
    }
    Device *device = device_for_context((NDContext){0});
    OWNED Array *array = device != NULL ? array_on_device(entry->array, device) : NULL;
    by_tie[role.tie] = array;
    return array != NULL && (role.request < 0 || tape_attach(array, (NDGradReq)role.request)) &&
           dict_set(self->taken, entry->name, array);
}

/* One whose role is not in the file is left, to be reported as an array that the dict lacks. */
static bool consider_entry(const Restoring *self, const Archive *roles, const DictEntry *entry,
                           Array **by_tie, bool takes) {
    SavedRole role = {0};
    if (archive_find(roles, entry->name) == NULL ||
        !archive_get_values(roles, entry->name, ND_INT64, &role, ROLE_WORDS)) {
        return call_status() == ND_OK;
    }
    if ((uint64_t)role.tie >= self->saved->count || role.request > ND_GRAD_NULL) {
        return FAIL(ND_ERROR_FORMAT, "the role of '%s' is out of range", entry->name);
    }
    Array *own = dict_find(self->target, entry->name);
    by_tie[role.tie] = own != NULL ? own : by_tie[role.tie];
    bool is_awaited = self->target->count == 0 || dict_expects_new(self->target, entry->name);
    return !takes || own != NULL || !is_awaited || take_array(self, entry, role, by_tie);
}

/* The first pass finds the dict's own arrays, to which a new name may be tied. */
static bool take_arrays(const Restoring *self, const Archive *roles) {
    Array **by_tie = allocate_zeroed(self->saved->count + 1, sizeof(Array *));
    bool are_taken = by_tie != NULL;
    for (int pass = 0; pass < 2 && self->saved->count > self->target->count; pass++) {
        for (size_t item = 0; item < self->saved->count && are_taken; item++) {
            are_taken = consider_entry(self, roles, self->saved->entries[item], by_tie, pass == 1);
        }
    }
    free(by_tie);
    return are_taken;
}

bool restoring_read(Restoring *self, Dict *entries, const char *section) {
    Archive arrays = archive_part(entries, "%s.", section);
    Archive roles = archive_part(entries, "role.%s.", section);
    self->saved = archive_extract(&arrays);
    self->taken = self->saved != NULL ? dict_create() : NULL;
    self->whole = self->taken != NULL ? dict_create() : NULL;
    return self->whole != NULL && take_arrays(self, &roles) &&
           dict_add_all(self->whole, self->target) && dict_add_all(self->whole, self->taken) &&
           dict_check_gradients_writable(self->target) &&
           dict_check_assignment(self->whole, self->saved, &(NDDictAssignOptions){0});
}

bool restoring_add_arrays(Restoring *self) {
    self->former_count = self->target->count;
    return dict_add_all(self->target, self->taken);
}

void restoring_remove_arrays(const Restoring *self) {
    dict_truncate(self->target, self->former_count);
}

/* What was taken has its values already. */
bool restoring_assign(const Restoring *self) {
    Dict own = *self->whole;
    own.count -= self->taken->count;
    if (!dict_assign(&own, self->saved)) {
        return false;
    }
    self->target->is_loaded = self->target->is_loaded || self->saved->count > 0;
    return true;
}

void restoring_release(const Restoring *self) {
    dict_release(self->saved);
    dict_release(self->taken);
    dict_release(self->whole);
}
