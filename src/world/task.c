/* A collective as an engine task. It runs even when its input is poisoned, since the other ranks
 * would otherwise wait for ever: whatever goes wrong on one rank, all learn of it at the same step.
 */
#include "world/world.h"

#include "base/call.h"
#include "ndarray/devices.h"
#include "ndarray/fusion/recipe.h"
#include "ndarray/fusion/write.h"
#include <ndarray/error.h>
#include <stdio.h>
#include <string.h>

enum {
    LONGEST_CAUSE = 512
};

typedef struct Collective {
    Task *task;
    World *world;
    Intent intent;
    Buffer *buffer; /* NULL if there is no data */
    size_t count;
    NDDType dtype; /* of the buffer */
    char cause[LONGEST_CAUSE];
} Collective;

Intent intent_for(CollectiveKind kind, int detail, const Array *array, const char *subject) {
    Intent intent;
    memset(&intent, 0, sizeof intent); /* the padding travels too */
    intent.kind = kind;
    intent.detail = detail;
    if (array != NULL) {
        intent.dtype = array_dtype(array);
        intent.shape.ndim = array_shape(array)->ndim;
        memcpy(intent.shape.dims, array_shape(array)->dims,
               (size_t)intent.shape.ndim * sizeof(int64_t));
    }
    snprintf(intent.subject, sizeof intent.subject, "%s", subject != NULL ? subject : "");
    return intent;
}

static bool check_transport(World *world, const char *error) {
    world->is_broken = world->is_broken || error != NULL;
    return error == NULL || FAIL(ND_ERROR_WORLD, "the ranks cannot reach each other: %s", error);
}

typedef struct Description {
    char text[LONGEST_SUBJECT + sizeof(ShapeText) + 80];
} Description;

static Description describe(const Intent *intent) {
    static const char *const verbs[] = {"sums", "takes the maximum of", "takes the minimum of"};
    Description result = {"has left"};
    char verb[48] = "gathers";
    if (intent->kind == COLLECTIVE_ALL_REDUCE) {
        snprintf(verb, sizeof verb, "%s", verbs[intent->detail]);
    } else if (intent->kind == COLLECTIVE_BROADCAST) {
        snprintf(verb, sizeof verb, "broadcasts from rank %d", intent->detail);
    }
    bool has_subject = intent->subject[0] != '\0';
    if (intent->kind == COLLECTIVE_BARRIER) {
        snprintf(result.text, sizeof result.text, "%s%s", has_subject ? "has " : "is at a barrier",
                 intent->subject);
    } else if (intent->kind != COLLECTIVE_LEAVE) {
        snprintf(result.text, sizeof result.text, "%s %s%s%s %s", verb, intent->subject,
                 has_subject ? ", " : "", nd_dtype_name(intent->dtype), SHAPE_TEXT(&intent->shape));
    }
    return result;
}

static bool is_same(const Intent *left, const Intent *right) {
    return left->kind == right->kind && left->detail == right->detail &&
           left->dtype == right->dtype && shape_equal(&left->shape, &right->shape) &&
           strcmp(left->subject, right->subject) == 0;
}

static bool check_nobody_failed(Collective *self) {
    World *world = self->world;
    int rank = 0;
    while (rank < world->size && !world->intents[rank].has_failed) {
        rank++;
    }
    return rank == world->size ||
           (check_transport(world, world->transport.broadcast(world->transport.state, self->cause,
                                                              sizeof self->cause, rank)) &&
            FAIL(ND_ERROR_WORLD, "rank %d failed: %s", rank, self->cause));
}

static bool check_agreement(const World *world) {
    for (int rank = 1; rank < world->size; rank++) {
        if (!is_same(&world->intents[0], &world->intents[rank])) {
            return FAIL(ND_ERROR_WORLD, "the ranks disagree: rank 0 %s, but rank %d %s",
                        describe(&world->intents[0]).text, rank,
                        describe(&world->intents[rank]).text);
        }
    }
    return true;
}

/* Ranks that are at different calls would stay out of step, and later pair the wrong arrays. */
static bool can_go_on(const World *world) {
    const Intent *sound = NULL;
    for (const Intent *intent = world->intents; intent < world->intents + world->size; intent++) {
        sound = sound == NULL && !intent->has_failed ? intent : sound;
        if (intent->kind == COLLECTIVE_LEAVE || intent->kind != world->intents[0].kind ||
            (!intent->has_failed && strcmp(intent->subject, sound->subject) != 0)) {
            return false;
        }
    }
    return true;
}

static bool agree(Collective *self) {
    World *world = self->world;
    world->intents[world->rank] = self->intent;
    if (!check_transport(world, world->transport.all_gather(world->transport.state, world->intents,
                                                            sizeof(Intent)))) {
        return false;
    }
    world->is_broken = !can_go_on(world);
    return check_nobody_failed(self) && check_agreement(world);
}

static const char *move_data(const Collective *self) {
    const NDTransport *transport = &self->world->transport;
    void *memory = self->buffer->memory;
    size_t bytes = self->count * nd_dtype_size(self->dtype);
    switch (self->intent.kind) {
    case COLLECTIVE_ALL_REDUCE:
        return transport->all_reduce(transport->state, memory, self->count, self->dtype,
                                     (NDCombine)self->intent.detail);
    case COLLECTIVE_ALL_GATHER:
        return transport->all_gather(transport->state, memory, bytes / (size_t)self->world->size);
    default:
        return transport->broadcast(transport->state, memory, bytes, self->intent.detail);
    }
}

static void note_failure(Collective *self, const Fault *fault) {
    self->intent.has_failed = true;
    const char *function = fault->site.function;
    snprintf(self->cause, sizeof self->cause, "%.60s%s%.440s", function != NULL ? function : "",
             function != NULL ? ": " : "", fault->message);
}

static bool run_collective(void *payload) {
    Collective *self = payload;
    if (self->world->is_broken) {
        return self->intent.kind == COLLECTIVE_LEAVE ||
               FAIL(ND_ERROR_WORLD,
                    "the world has ended: a rank has left, is out of step, or cannot be reached");
    }
    const Fault *poison = task_poison(self->task);
    if (poison == NULL && self->buffer != NULL && !pool_ensure_memory(self->buffer)) {
        note_failure(self, fault_current());
        agree(self);
        return false;
    }
    if (poison != NULL) {
        note_failure(self, poison);
    }
    bool is_done =
        agree(self) && (self->buffer == NULL || check_transport(self->world, move_data(self)));
    /* This rank has been told of its own failure. */
    if (self->intent.has_failed) {
        fault_clear();
    }
    return is_done || self->intent.has_failed;
}

static Collective *create(World *world, const Intent *intent) {
    lifecycle_watch_thread();
    Lane *lane = world->needs_caller ? NULL : &world->lane;
    Task *task =
        call_check_process() ? task_create(lane, run_collective, sizeof(Collective), 2) : NULL;
    if (task == NULL) {
        return NULL;
    }
    Collective *self = task_payload(task);
    *self = (Collective){task, world, *intent};
    task_run_when_poisoned(task);
    task_access(task, &world->order, ACCESS_OVERWRITE);
    return self;
}

static bool attach(Collective *self, Array *staging) {
    if (array_size(staging) == 0) {
        return true;
    }
    Write write = write_to(staging, WRITE_MAYBE);
    bool is_reserved = storage_compute_single(staging->storage) && write_reserve(&write);
    if (is_reserved) {
        Operand operand;
        write_commit(&write, &operand, self->task, true);
        self->buffer = operand.buffer;
        self->count = (size_t)array_size(staging);
        self->dtype = operand.dtype;
    }
    write_end(&write, is_reserved);
    return is_reserved;
}

/* A task that must run on this thread waits for the other ranks with the library lock released. Its
 * failure shows as poison, just as on a worker, and is not this call's fault. */
static void push(Collective *self) {
    Fault pending = *fault_current();
    fault_clear();
    if (self->world->needs_caller) {
        engine_run(self->task);
        fault_clear();
    } else {
        engine_push(self->task, (Cost){.bytes = self->count * nd_dtype_size(self->dtype)});
    }
    fault_adopt(&pending);
}

bool collective_queue(World *world, const Intent *intent, Array *staging) {
    if (world->size == 1) {
        return staging != NULL;
    }
    Collective *self = create(world, intent);
    if (self == NULL) {
        return false;
    }
    bool is_attached = staging != NULL && attach(self, staging);
    if (!is_attached) {
        note_failure(self, fault_current());
        if (fault_current()->quiet && nd_last_error() != NULL) {
            snprintf(self->cause, sizeof self->cause, "%s", nd_last_error()->message);
        }
    }
    push(self);
    return is_attached;
}

bool collective_meet(World *world, CollectiveKind kind, const char *subject) {
    Intent intent = intent_for(kind, 0, NULL, subject);
    if (call_status() != ND_OK) {
        return collective_queue(world, &intent, NULL);
    }
    Collective *self = world->size > 1 ? create(world, &intent) : NULL;
    return world->size == 1 || (self != NULL && engine_run(self->task));
}
