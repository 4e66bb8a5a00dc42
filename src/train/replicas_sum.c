/* Summing the replicas' gradients into the model's. Members go from the last to the first, which is
 * about the order in which backward finishes them, and is the same on every rank. */
#include "train/replicas.h"

#include "autograd/failure.h"
#include "autograd/replay.h"
#include "base/call.h"
#include "ndarray/fusion/recipe.h"
#include "ndarray/interop/transfer.h"
#include "transforms/transforms.h"

/* The members from `first` up to `end`. Only the parameters among them have elements in it. */
typedef struct Bucket {
    size_t first;
    size_t end;
    NDDType dtype;
    int64_t count;
} Bucket;

typedef struct Pass {
    Replicas *replicas;
    Lineage lineage;
    size_t first_parameter;
    Bucket next;  /* the members after it are summed */
    size_t ready; /* those from here on have all their gradients */
} Pass;

static NDDType summed_dtype(const Member *member) {
    return dtype_widened(array_dtype(member->array));
}

static Bucket bucket_before(const Replicas *replicas, size_t end) {
    Bucket bucket = {end, end};
    int64_t enough = replicas->world->size > 1 ? replicas->bucket_bytes : 1;
    while (bucket.first > 0 && bucket.count * (int64_t)nd_dtype_size(bucket.dtype) < enough) {
        const Member *member = &replicas->members[bucket.first - 1];
        if (member->leaf != NULL) {
            if (bucket.dtype != ND_DTYPE_DEFAULT && bucket.dtype != summed_dtype(member)) {
                break;
            }
            bucket.dtype = summed_dtype(member);
            bucket.count += array_size(member->array);
        }
        bucket.first--;
    }
    return bucket;
}

/* `*total` stays NULL if no replica has a new gradient. */
static bool add_copies(const Replicas *replicas, const Member *member, Device *device,
                       Array **total) {
    for (const Copy *copy = member->copies; copy < member->copies + replicas->count; copy++) {
        if (copy->leaf->missed_backward) {
            return FAIL(ND_ERROR_AUTOGRAD,
                        "a backward that would have reached a replica of '%s' failed",
                        member->name);
        }
        if (leaf_with_new_gradient(copy->array) != copy->leaf) {
            continue;
        }
        OWNED Array *share = array_on_device(copy->leaf->gradient, device);
        OWNED Array *before = *total;
        Formula addition = {OP_ADD, summed_dtype(member), {before, share}};
        *total = before == NULL || share == NULL
                     ? array_retain(share)
                     : array_defer(&addition, array_shape(share), summed_dtype(member));
        if (*total == NULL) {
            return false;
        }
    }
    return true;
}

static bool consume_copies(const Replicas *replicas, const Member *member) {
    bool is_consumed = true;
    for (size_t item = 0; item < replicas->count && is_consumed; item++) {
        TapeNode *leaf = member->copies[item].leaf;
        is_consumed = leaf_consume_gradient(leaf, leaf->request == ND_GRAD_ADD);
    }
    return is_consumed;
}

static bool hand_over(const Member *member, Array *total) {
    TapeNode *leaf = member->leaf;
    leaf_note_new_gradient(leaf);
    OWNED Array *moved = leaf->request == ND_GRAD_ADD ? array_on_device(total, leaf->device) : NULL;
    return (moved != NULL || leaf->request != ND_GRAD_ADD) &&
           leaf_receive_gradient(leaf, moved != NULL ? moved : total);
}

static bool sum_alone(const Replicas *replicas, const Member *member) {
    OWNED Array *total = NULL;
    return member->leaf == NULL ||
           (add_copies(replicas, member, member->leaf->device, &total) &&
            (total == NULL || hand_over(member, total)) && consume_copies(replicas, member));
}

/* Another rank may have used a parameter that this one did not, so that one gives zeros. */
static bool pack(const Replicas *replicas, const Member *member, Array *slice) {
    OWNED Array *total = NULL;
    if (!add_copies(replicas, member, array_device(slice), &total)) {
        return false;
    }
    if (total == NULL) {
        total = array_constant(&ND_SHAPE_0D, array_dtype(slice), array_device(slice), 0);
    }
    return total != NULL && array_assign(slice, total) && consume_copies(replicas, member);
}

/* Copies the members' gradients into the bucket's flat array, or else their sums out of it. */
static bool copy_bucket(const Replicas *replicas, const Bucket *bucket, Array *flat, bool packs) {
    int64_t offset = 0;
    for (size_t item = bucket->first; item < bucket->end; item++) {
        const Member *member = &replicas->members[item];
        if (member->leaf == NULL) {
            continue;
        }
        Layout layout = layout_dense(array_shape(member->array));
        layout.offset = offset;
        offset += array_size(member->array);
        OWNED Array *slice = array_view(flat, &layout);
        if (slice == NULL || !(packs ? pack(replicas, member, slice) : hand_over(member, slice))) {
            return false;
        }
    }
    return true;
}

/* After a failure it still takes its turn, to tell the other ranks. */
static bool sum_with_world(const Pass *pass, const Bucket *bucket) {
    const Replicas *replicas = pass->replicas;
    if (bucket->dtype == ND_DTYPE_DEFAULT) {
        return true;
    }
    OWNED Array *flat = call_status() == ND_OK
                            ? array_create_on_host(&ND_SHAPE(bucket->count), bucket->dtype)
                            : NULL;
    bool is_packed = flat != NULL && copy_bucket(replicas, bucket, flat, true);
    char subject[LONGEST_SUBJECT];
    snprintf(subject, sizeof subject,
             "the gradients, after %llu writes to its parameters (checkpoint %08x, learning rates "
             "%08x), up to that of '%s'",
             (unsigned long long)replicas->writes, (unsigned)pass->lineage.checkpoint,
             replicas->ranks_round_alike ? (unsigned)pass->lineage.rates : 0,
             replicas->members[bucket->end - 1].name);
    Intent intent = intent_for(COLLECTIVE_ALL_REDUCE, ND_COMBINE_SUM, flat, subject);
    return collective_queue(replicas->world, &intent, is_packed ? flat : NULL) &&
           copy_bucket(replicas, bucket, flat, false);
}

static Pass begin_pass(Replicas *replicas) {
    Pass pass = {replicas, replicas_lineage(replicas), 0,
                 bucket_before(replicas, replicas->member_count), replicas->member_count};
    while (pass.first_parameter < replicas->member_count &&
           replicas->members[pass.first_parameter].leaf == NULL) {
        pass.first_parameter++;
    }
    return pass;
}

/* The last one waits for the end of backward, so that it can still tell of a failure. */
static bool sum_ready_buckets(Pass *pass) {
    const Replicas *replicas = pass->replicas;
    while (pass->next.end > pass->ready) {
        Bucket bucket = pass->next;
        bool is_last = bucket.first <= pass->first_parameter;
        if (bucket.first < pass->ready || (pass->ready > 0 && is_last)) {
            break;
        }
        pass->next = bucket_before(replicas, bucket.first);
        if (replicas->world->size > 1) {
            sum_with_world(pass, &bucket);
            continue;
        }
        for (size_t item = bucket.first; item < bucket.end && call_status() == ND_OK; item++) {
            sum_alone(replicas, &replicas->members[item]);
        }
    }
    return call_status() == ND_OK;
}

static bool has_all_gradients(const Replicas *replicas, const Member *member) {
    bool has_all = true;
    for (size_t item = 0; item < replicas->count && member->leaf != NULL; item++) {
        const Copy *copy = &member->copies[item];
        has_all = has_all && copy->leaf->gradient->storage->version != copy->gradient_version;
    }
    return has_all;
}

static bool after_delivery(void *owner) {
    Pass *pass = owner;
    while (pass->ready > 1 &&
           has_all_gradients(pass->replicas, &pass->replicas->members[pass->ready - 1])) {
        pass->ready--;
    }
    return sum_ready_buckets(pass);
}

/* Returns whether some replica has a gradient that was not summed yet, or has missed one. */
static bool note_gradients(const Replicas *replicas) {
    bool has_new = false;
    for (size_t place = 0; place < replicas->member_count; place++) {
        const Member *member = &replicas->members[place];
        for (size_t item = 0; item < replicas->count && member->leaf != NULL; item++) {
            Copy *copy = &member->copies[item];
            copy->gradient_version = copy->leaf->gradient->storage->version;
            has_new = has_new || leaf_awaits_step(copy->leaf) || copy->leaf->missed_backward;
        }
    }
    return has_new;
}

static bool check_up_to_date(const Replicas *replicas) {
    for (size_t item = 0; item < replicas->member_count; item++) {
        const Member *member = &replicas->members[item];
        if (member->leaf != NULL && member->version != member->array->storage->version) {
            return FAIL(ND_ERROR_AUTOGRAD,
                        "'%s' has changed since its replicas were made; call nd_replicas_update "
                        "after each step or load",
                        member->name);
        }
    }
    return replicas_check_model(replicas) && dict_check_gradients_writable(replicas->model);
}

/* The sum would overwrite such a gradient. */
static bool check_model_was_not_used(const Replicas *replicas) {
    const char *used = NULL;
    for (size_t item = 0; item < replicas->member_count; item++) {
        Member *member = &replicas->members[item];
        if (member->leaf != NULL && member->deliveries != member->leaf->deliveries) {
            member->deliveries = member->leaf->deliveries;
            used = member->name;
        }
    }
    return used == NULL ||
           FAIL(ND_ERROR_AUTOGRAD,
                "backward reached the model's own '%s'; compute the losses with the "
                "dicts of nd_replica, not with the model",
                used);
}

static bool fail_again(void *fault) {
    fault_adopt(fault);
    return false;
}

static Array *poisoned_by(const Fault *fault) {
    void *memory = NULL;
    OWNED Array *array = array_for_filling(&ND_SHAPE_0D, ND_FLOAT32, &memory);
    Task *task = array != NULL ? task_create(NULL, fail_again, sizeof *fault, 1) : NULL;
    if (task == NULL) {
        return NULL;
    }
    Fault *cause = task_payload(task);
    *cause = *fault;
    cause->quiet = false;
    array->storage->buffer->suspect = true;
    task_access(task, &array->storage->buffer->variable, ACCESS_OVERWRITE);
    engine_push(task, (Cost){0});
    return array_retain(array);
}

/* The other ranks will skip the step, since their gradients have failed. So must this one. */
static void fail_gradients(const Replicas *replicas) {
    Fault fault = *fault_current();
    fault_clear();
    OWNED Array *poison = poisoned_by(&fault);
    for (size_t item = 0; item < replicas->member_count && poison != NULL; item++) {
        const Member *member = &replicas->members[item];
        if (member->leaf != NULL && !member->leaf->gradient->storage->is_frozen) {
            array_assign(member->leaf->gradient, poison);
            consume_copies(replicas, member);
        }
    }
    fault_clear();
    fault_adopt(&fault);
}

static bool is_in_use(const Replicas *replicas, const Member *member) {
    bool is_used = leaf_awaits_step(member->leaf);
    for (size_t item = 0; item < replicas->count; item++) {
        const TapeNode *leaf = member->copies[item].leaf;
        is_used = is_used || leaf_awaits_step(leaf) || leaf->missed_backward;
    }
    return is_used;
}

/* With no other rank, the step itself can refuse what the model has from before. */
static void refuse_next_step(const Replicas *replicas) {
    for (size_t item = 0; item < replicas->member_count; item++) {
        const Member *member = &replicas->members[item];
        if (member->leaf != NULL && is_in_use(replicas, member)) {
            member->leaf->missed_backward = true;
            consume_copies(replicas, member);
        }
    }
}

/* With no losses, the gradients are there already. */
static NDStatus sum(NDReplicas *handle, const NDList *losses) {
    Replicas *replicas = replicas_from_handle(handle);
    if (replicas == NULL) {
        return call_status();
    }
    Pass pass = begin_pass(replicas);
    note_gradients(replicas);
    if (check_up_to_date(replicas) && losses != NULL) {
        backward_with(*losses, &(Listener){after_delivery, &pass}, NULL);
    }
    bool is_needless = check_model_was_not_used(replicas) && call_status() == ND_OK &&
                       pass.next.end == replicas->member_count && !note_gradients(replicas);
    if (is_needless) {
        fault_record(ND_ERROR_AUTOGRAD, "no replica has a new gradient; call nd_backward first");
    }
    pass.ready = 0;
    bool is_summed = sum_ready_buckets(&pass);
    if (!is_summed && replicas->world->size > 1) {
        fail_gradients(replicas);
    } else if (!is_summed && !is_needless) {
        refuse_next_step(replicas);
    }
    replicas_release(replicas);
    return call_status();
}

NDStatus(nd_replicas_sum_gradients)(NDReplicas *replicas, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    return sum(replicas, NULL);
}

NDStatus(nd_replicas_backward)(NDReplicas *replicas, NDList losses, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    return sum(replicas, &losses);
}
