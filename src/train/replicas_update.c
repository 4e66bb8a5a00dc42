/* Making replicas equal: across ranks, and then across this rank's devices. */
#include "train/replicas.h"

#include "base/call.h"
#include "base/memory.h"
#include "ndarray/devices.h"
#include "ndarray/interop/transfer.h"
#include "opencl/runtime/driver.h"
#include <string.h>
#include <zlib.h>

static bool overwrite(Array *target, Array *value) {
    return array_assign(target, value) && tape_note_write(target, NULL);
}

static bool shares_model(const Member *member, const Copy *copy) {
    return copy->array->storage == member->array->storage;
}

static bool is_due(const Member *member, const Copy *copy, bool copies_all) {
    return !shares_model(member, copy) &&
           (copies_all || member->version != member->array->storage->version ||
            copy->version != copy->array->storage->version);
}

/* Other devices are reached through the host, so one download serves them all. */
static bool refresh_member(const Replicas *replicas, Member *member, bool copies_all) {
    OWNED Array *on_host = NULL;
    for (Copy *copy = member->copies; copy < member->copies + replicas->count; copy++) {
        if (!is_due(member, copy, copies_all)) {
            continue;
        }
        bool is_local = array_device(copy->array) == array_device(member->array);
        if (!is_local && on_host == NULL) {
            Device *host = host_device();
            on_host = host != NULL ? array_on_device(member->array, host) : NULL;
        }
        if ((!is_local && on_host == NULL) ||
            !overwrite(copy->array, is_local ? member->array : on_host)) {
            return false;
        }
        copy->array->storage->is_frozen = member->array->storage->is_frozen;
        copy->version = copy->array->storage->version;
    }
    member->version = member->array->storage->version;
    return true;
}

static bool replicas_refresh(Replicas *replicas, bool copies_all) {
    bool is_fresh = true;
    for (size_t item = 0; item < replicas->member_count && is_fresh; item++) {
        is_fresh = refresh_member(replicas, &replicas->members[item], copies_all);
    }
    return is_fresh;
}

static Array *broadcast_member(World *world, const Member *member) {
    char subject[LONGEST_SUBJECT];
    snprintf(subject, sizeof subject, "the %s '%s'", member->leaf != NULL ? "parameter" : "array",
             member->name);
    return world_broadcast(world, member->array, 0, subject);
}

static bool take_from_rank_0(const World *world, const Member *member, Array *value) {
    return world->rank == 0 || overwrite(member->array, value);
}

/* Of what decides the bits of a step: the library, and each parameter's device and driver. */
static int64_t fingerprint(const Replicas *replicas) {
    uLong hash = crc32(0, (const Bytef *)nd_version(), (uInt)strlen(nd_version()));
    for (size_t item = 0; item < replicas->member_count; item++) {
        Device *device = array_device(replicas->members[item].array);
        const char *identity = device->is_host ? device->description : driver_of(device)->identity;
        hash = crc32(hash, (const Bytef *)identity, (uInt)strlen(identity));
    }
    return (int64_t)hash;
}

static bool find_whether_ranks_round_alike(Replicas *replicas) {
    int64_t own = fingerprint(replicas);
    int64_t first = own;
    if (!world_broadcast_numbers(replicas->world, &first, 1, "its devices")) {
        return false;
    }
    OWNED Array *differences = array_from_values(&(int32_t){own != first}, 1, ND_INT32);
    Intent intent = intent_for(COLLECTIVE_ALL_REDUCE, ND_COMBINE_SUM, differences, "its devices");
    int32_t count = 0;
    bool is_known =
        collective_queue(replicas->world, &intent, differences) && array_read(differences, &count);
    replicas->ranks_round_alike = count == 0;
    return is_known;
}

/* It cannot be given rank 0's values, so it must have them. */
static bool compare_frozen(World *world, const Member *member) {
    Bytef *bytes = array_read_new(member->array);
    char subject[LONGEST_SUBJECT];
    snprintf(subject, sizeof subject, "values with checksum %08lx in the frozen array '%s'",
             bytes != NULL ? crc32_z(0, bytes, array_bytes(member->array)) : 0, member->name);
    free(bytes);
    return collective_meet(world, COLLECTIVE_BARRIER, subject);
}

/* A needless write would reset an optimizer's float32 copy of it here, but not on rank 0. */
static bool has_these_16_bits(const Member *member, Array *value) {
    if (member->leaf == NULL || nd_dtype_size(array_dtype(value)) != sizeof(uint16_t)) {
        return false;
    }
    void *own = array_read_new(member->array);
    void *first = own != NULL ? array_read_new(value) : NULL;
    bool has = first != NULL && memcmp(own, first, array_bytes(value)) == 0;
    free(own);
    free(first);
    return has;
}

static bool fetch_member(World *world, const Member *member, Array **value) {
    if (member->array->storage->is_frozen) {
        return compare_frozen(world, member);
    }
    *value = broadcast_member(world, member);
    return *value != NULL && array_wait(*value);
}

/* No model changes until the ranks have agreed on every array. */
static bool adopt_first_model(const Replicas *replicas) {
    Array **values = allocate_zeroed(replicas->member_count + 1, sizeof(Array *));
    bool agrees = values != NULL || collective_meet(replicas->world, COLLECTIVE_BARRIER, NULL);
    for (size_t item = 0; item < replicas->member_count && agrees && values != NULL; item++) {
        agrees = fetch_member(replicas->world, &replicas->members[item], &values[item]);
    }
    for (size_t item = 0; item < replicas->member_count && values != NULL; item++) {
        const Member *member = &replicas->members[item];
        if (agrees && values[item] != NULL && !has_these_16_bits(member, values[item])) {
            agrees =
                call_status() == ND_OK && take_from_rank_0(replicas->world, member, values[item]);
        }
        array_release(values[item]);
    }
    free(values);
    return agrees;
}

/* An optimizer's state is not sent, so the ranks must have loaded the same. */
static bool compare_checkpoints(const Replicas *replicas) {
    char subject[LONGEST_SUBJECT] = "loaded no training state";
    uint64_t digest = replicas_lineage(replicas).checkpoint;
    if (digest != 0) {
        snprintf(subject, sizeof subject, "resumed from the checkpoint with digest %08x",
                 (unsigned)digest);
    }
    return collective_meet(replicas->world, COLLECTIVE_BARRIER, subject);
}

static void note_ranks_are_equal(const Replicas *replicas, bool starts_afresh) {
    for (size_t item = 0; item < replicas->member_count; item++) {
        const Member *member = &replicas->members[item];
        if (member->leaf != NULL) {
            Lineage *lineage = &member->leaf->lineage;
            lineage->version = member->array->storage->version;
            lineage->rates = starts_afresh ? 0 : lineage->rates;
        }
    }
}

/* For new replicas. It waits if there are other ranks. */
static bool replicas_join_world(Replicas *replicas) {
    if (replicas->world->size == 1) {
        return true;
    }
    char subject[LONGEST_SUBJECT];
    snprintf(subject, sizeof subject, "a model of %zu arrays, in buckets of %lld bytes",
             replicas->member_count, (long long)replicas->bucket_bytes);
    bool has_joined = collective_meet(replicas->world, COLLECTIVE_BARRIER, subject) &&
                      compare_checkpoints(replicas) && find_whether_ranks_round_alike(replicas) &&
                      adopt_first_model(replicas);
    if (has_joined) {
        note_ranks_are_equal(replicas, true);
    }
    return has_joined;
}

/* Unless the model itself was written, as a load does. */
static bool take_from_first_replica(const Member *member) {
    const Copy *first = member->copies;
    bool was_written = member->leaf == NULL && !shares_model(member, first) &&
                       first->version != first->array->storage->version &&
                       member->version == member->array->storage->version;
    return !was_written || overwrite(member->array, first->array);
}

/* Steps and checkpoints are compared between ranks, but any other write may have differed. */
static bool stays_equal(const Replicas *replicas, const Member *member) {
    const Storage *storage = member->array->storage;
    return storage->is_frozen || (member->leaf != NULL && replicas->ranks_round_alike &&
                                  member->leaf->lineage.version == storage->version);
}

/* After a failure it goes on taking its turns, so that the ranks stay in step. */
static bool equalise_models(const Replicas *replicas) {
    World *world = replicas->world;
    for (size_t item = 0; item < replicas->member_count; item++) {
        Member *member = &replicas->members[item];
        member->is_equal = world->size == 1 || stays_equal(replicas, member);
    }
    for (size_t item = 0; item < replicas->member_count; item++) {
        const Member *member = &replicas->members[item];
        bool is_sound = call_status() == ND_OK && take_from_first_replica(member);
        if (member->is_equal) {
            continue;
        }
        OWNED Array *value =
            is_sound ? broadcast_member(world, member) : world_broadcast(world, NULL, 0, NULL);
        if (value != NULL) {
            take_from_rank_0(world, member, value);
        }
    }
    if (world->size > 1) {
        note_ranks_are_equal(replicas, false);
    }
    return call_status() == ND_OK;
}

static void count_writes(Replicas *replicas) {
    for (size_t item = 0; item < replicas->member_count; item++) {
        const Member *member = &replicas->members[item];
        replicas->writes +=
            member->leaf != NULL ? member->array->storage->version - member->version : 0;
    }
}

NDReplicas *(nd_replicate)(NDDict *model, NDContexts contexts, const NDReplicateOptions *options) {
    PUBLIC_CALL(options);
    NDReplicateOptions chosen = {ND_DEFAULTS(NDReplicateOptions)};
    World *world =
        call_read_options(&chosen, sizeof chosen, options) ? world_from_handle(chosen.world) : NULL;
    Replicas *replicas =
        world != NULL ? replicas_create(model, contexts, world, chosen.bucket_bytes) : NULL;
    if (replicas == NULL && world != NULL) {
        collective_meet(world, COLLECTIVE_BARRIER, NULL);
    }
    if (replicas == NULL || !replicas_join_world(replicas) || !replicas_refresh(replicas, true)) {
        replicas_release(replicas);
        return NULL;
    }
    return replicas_into_handle(replicas);
}

NDStatus(nd_replicas_update)(NDReplicas *replicas, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    Replicas *self = replicas_from_handle(replicas);
    if (self != NULL) {
        replicas_check_model(self);
        count_writes(self);
        if (equalise_models(self)) {
            replicas_refresh(self, false);
        }
    }
    replicas_release(self);
    return call_status();
}
