/* Making and freeing replicas, and splitting a batch between them. */
#include "train/replicas.h"

#include "base/call.h"
#include "base/fingerprint.h"
#include "base/memory.h"
#include "ndarray/array_handle.h"
#include "ndarray/devices.h"
#include "ndarray/handle.h"
#include <ndarray/reading.h>
#include <ndarray/scope.h>
#include <ndarray/views.h>

enum {
    MOST_CONTEXTS = 1024
};

static bool check_contexts(NDContexts contexts) {
    if (contexts.count == 0 || contexts.count > MOST_CONTEXTS || contexts.items == NULL) {
        return FAIL(ND_ERROR_ARGUMENT, "needs a list of 1 to %d contexts", MOST_CONTEXTS);
    }
    for (size_t item = 0; item < contexts.count; item++) {
        if (device_for_context(contexts.items[item]) == NULL) {
            return false;
        }
    }
    return true;
}

static NDArray *load_part(NDArray *data, int axis, NDContexts contexts, size_t part) {
    int64_t rows = nd_shape(data).dims[axis];
    NDIndexOptions slice = {ND_DEFAULTS(NDIndexOptions)};
    for (int before = 0; before < axis; before++) {
        slice.indices[before] = ND_ALL;
    }
    slice.indices[axis] = ND_RANGE(part_start(rows, (int64_t)contexts.count, (int64_t)part),
                                   part_start(rows, (int64_t)contexts.count, (int64_t)part + 1));
    ND_SCOPE;
    NDArray *loaded = nd_as_in_context((nd_index)(data, &slice), contexts.items[part]);
    return loaded != NULL ? nd_escape(loaded) : NULL;
}

NDStatus(nd_split_and_load)(NDArray *data, NDContexts contexts, NDArray **parts,
                            const NDSplitAndLoadOptions *options) {
    PUBLIC_CALL(options);
    if (parts == NULL) {
        fault_record(ND_ERROR_ARGUMENT, "there is no room for the parts");
        return call_status();
    }
    NDSplitAndLoadOptions chosen = {ND_DEFAULTS(NDSplitAndLoadOptions)};
    OWNED Array *array = array_from_handle(data);
    int axis = 0;
    bool is_loaded = array != NULL && call_read_options(&chosen, sizeof chosen, options) &&
                     check_contexts(contexts) &&
                     axis_resolve(chosen.batch_axis, array_shape(array)->ndim, &axis);
    size_t done = 0;
    for (; is_loaded && done < contexts.count; done++) {
        parts[done] = load_part(data, axis, contexts, done);
        is_loaded = parts[done] != NULL;
    }
    size_t room = contexts.count <= MOST_CONTEXTS ? contexts.count : 0;
    for (size_t item = 0; !is_loaded && item < room; item++) {
        nd_free(item < done ? parts[item] : NULL);
        parts[item] = NULL;
    }
    return call_status();
}

void replicas_release(Replicas *replicas) {
    if (replicas == NULL || --replicas->references > 0) {
        return;
    }
    for (Member *member = replicas->members; member < replicas->members + replicas->member_count;
         member++) {
        for (size_t item = 0; item < replicas->count; item++) {
            array_release(member->copies[item].array);
            node_release(member->copies[item].leaf);
        }
        array_release(member->array);
        node_release(member->leaf);
        free(member->copies);
    }
    for (size_t item = 0; item < replicas->count; item++) {
        dict_release(replicas->dicts[item]);
    }
    dict_release(replicas->model);
    free(replicas->members);
    free(replicas);
}

static void release_object(void *replicas) {
    replicas_release(replicas);
}

static const HandleType replicas_type = {"a set of replicas", release_object};

Replicas *replicas_from_handle(NDReplicas *handle) {
    Replicas *replicas = call_check_not_in_jit("working with replicas")
                             ? handle_object(handle, &replicas_type)
                             : NULL;
    if (replicas != NULL) {
        replicas->references++;
    }
    return replicas;
}

bool replicas_check_model(const Replicas *replicas) {
    bool is_same = replicas->model->count == replicas->entry_count;
    for (size_t item = 0; item < replicas->member_count && is_same; item++) {
        const Member *member = &replicas->members[item];
        const Array *array = dict_find(replicas->model, member->name);
        is_same = is_same_array(array, member->array) && leaf_with_gradient(array) == member->leaf;
    }
    return is_same ||
           FAIL(ND_ERROR_ARGUMENT, "the model's arrays or gradients are no longer those that were "
                                   "replicated; call nd_replicate again");
}

Lineage replicas_lineage(const Replicas *replicas) {
    Lineage all = {0};
    for (size_t item = 0; item < replicas->member_count; item++) {
        const TapeNode *leaf = replicas->members[item].leaf;
        if (leaf != NULL) {
            all.checkpoint = fingerprint_add(all.checkpoint, leaf->lineage.checkpoint);
            all.rates = fingerprint_add(all.rates, leaf->lineage.rates);
        }
    }
    return all;
}

/* A replica may write to what is not a parameter, so there only the first shares the model's. */
static bool make_copy(const Member *member, size_t position, Device *device) {
    Array *model = member->array;
    bool shares = device == array_device(model) &&
                  (member->leaf != NULL || position == 0 || model->storage->is_frozen);
    Copy *copy = &member->copies[position];
    copy->array = shares ? array_view(model, &model->layout)
                         : array_create(array_shape(model), array_dtype(model), device);
    if (copy->array == NULL || member->leaf == NULL) {
        return copy->array != NULL;
    }
    copy->leaf = tape_attach(copy->array, member->leaf->request)
                     ? node_retain(tape_leaf_of(copy->array))
                     : NULL;
    return copy->leaf != NULL;
}

static const Member *add_member(Replicas *replicas, const DictEntry *entry, NDContexts contexts) {
    Copy *copies = allocate_zeroed(replicas->count, sizeof *copies);
    if (copies == NULL) {
        return NULL;
    }
    Member *member = &replicas->members[replicas->member_count++];
    *member = (Member){entry->name, entry->array, node_retain(leaf_with_gradient(entry->array)),
                       .copies = copies};
    member->deliveries = member->leaf != NULL ? member->leaf->deliveries : 0;
    bool is_made = true;
    for (size_t item = 0; item < replicas->count && is_made; item++) {
        is_made = make_copy(member, item, device_for_context(contexts.items[item]));
    }
    array_retain(member->array);
    return is_made ? member : NULL;
}

static bool fill(Replicas *replicas, NDContexts contexts) {
    const Dict *model = replicas->model;
    replicas->members = allocate_zeroed(model->count + 1, sizeof(Member));
    size_t *ties = replicas->members != NULL ? dict_find_ties(model) : NULL;
    bool is_filled = ties != NULL;
    for (size_t item = 0; item < replicas->count && is_filled; item++) {
        replicas->dicts[item] = dict_create();
        is_filled = replicas->dicts[item] != NULL;
        if (is_filled) {
            replicas->dicts[item]->original = dict_retain(replicas->model);
        }
    }
    for (size_t place = 0; place < model->count && is_filled; place++) {
        const DictEntry *entry = model->entries[place];
        const Member *member = ties[place] == place ? add_member(replicas, entry, contexts) : NULL;
        is_filled = member != NULL || ties[place] < place;
        for (size_t item = 0; item < replicas->count && is_filled; item++) {
            Dict *dict = replicas->dicts[item];
            is_filled = dict_set(dict, entry->name,
                                 member != NULL ? member->copies[item].array
                                                : dict->entries[ties[place]]->array);
        }
    }
    free(ties);
    return is_filled;
}

Replicas *replicas_create(NDDict *model, NDContexts contexts, World *world, int64_t bucket_bytes) {
    OWNED_DICT Dict *dict = dict_from_handle(model);
    bool is_valid = dict != NULL && dict_check_unquantised(dict) && check_contexts(contexts) &&
                    (bucket_bytes > 0 || FAIL(ND_ERROR_ARGUMENT, "bucket_bytes must be positive"));
    Replicas *replicas =
        is_valid ? allocate_zeroed(1, sizeof *replicas + contexts.count * sizeof(Dict *)) : NULL;
    if (replicas == NULL) {
        return NULL;
    }
    *replicas =
        (Replicas){1, dict_retain(dict), dict->count, world, bucket_bytes, .count = contexts.count};
    if (!fill(replicas, contexts)) {
        replicas_release(replicas);
        return NULL;
    }
    return replicas;
}

NDReplicas *replicas_into_handle(Replicas *replicas) {
    return handle_create(&replicas_type, replicas);
}

NDDict *(nd_replica)(NDReplicas *replicas, int position, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    const Replicas *self = handle_object(replicas, &replicas_type);
    if (self != NULL && (size_t)position >= self->count) {
        return REFUSE(ND_ERROR_INDEX, "position %d is out of range for %zu replicas", position,
                      self->count);
    }
    return self != NULL ? dict_into_handle(dict_retain(self->dicts[position])) : NULL;
}
