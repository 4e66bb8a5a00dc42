/* Making, asking about and leaving worlds. */
#include "world/world.h"

#include "base/call.h"
#include "base/memory.h"
#include "ndarray/handle.h"

static World *newest; /* keeps every world reachable, for leak checkers */

static const World *largest;

int process_rank(void) {
    return largest != NULL && largest->size > 1 ? largest->rank : -1;
}

static void keep_world(void *world) {
    (void)world;
}

static const HandleType world_type = {"a world", keep_world};

World *world_from_handle(NDWorld *handle) {
    static World alone = {.size = 1};
    if (!call_check_not_in_jit("working with other processes")) {
        return NULL;
    }
    return handle == ND_ALONE ? &alone : handle_object(handle, &world_type);
}

static bool check_transport(const NDTransport *transport) {
    return (transport != NULL && transport->size == sizeof *transport && transport->open != NULL &&
            transport->all_gather != NULL && transport->broadcast != NULL &&
            transport->all_reduce != NULL) ||
           FAIL(ND_ERROR_ARGUMENT, "a transport needs its size, and all four functions");
}

static bool open_world(World *world) {
    const NDTransport *transport = &world->transport;
    call_unlock();
    const char *error =
        transport->open(transport->state, &world->rank, &world->size, &world->needs_caller);
    call_relock();
    if (error != NULL) {
        return FAIL(ND_ERROR_WORLD, "%s", error);
    }
    if (world->rank < 0 || world->rank >= world->size) {
        return FAIL(ND_ERROR_ARGUMENT, "there is no rank %d among %d", world->rank, world->size);
    }
    world->intents = allocate_zeroed((size_t)world->size, sizeof(Intent));
    return world->intents != NULL;
}

NDWorld *(nd_world)(const NDTransport *transport, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    World *world =
        call_check_process() && check_transport(transport) ? allocate(sizeof *world) : NULL;
    if (world == NULL) {
        return NULL;
    }
    *world = (World){*transport, .lane.is_remote = true};
    if (!open_world(world)) {
        free(world);
        return NULL;
    }
    largest = largest == NULL || world->size > largest->size ? world : largest;
    world->older = newest;
    newest = world;
    return handle_create(&world_type, world);
}

int(nd_world_rank)(NDWorld *world, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    const World *self = world_from_handle(world);
    return self != NULL ? self->rank : -1;
}

int(nd_world_size)(NDWorld *world, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    const World *self = world_from_handle(world);
    return self != NULL ? self->size : -1;
}

NDStatus(nd_barrier)(NDWorld *world, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    World *self = world_from_handle(world);
    return self != NULL && collective_meet(self, COLLECTIVE_BARRIER, NULL) ? ND_OK : call_status();
}

NDStatus(nd_world_leave)(NDWorld *world, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    World *self = world_from_handle(world);
    if (self != NULL && !self->has_left) {
        self->has_left = true;
        collective_meet(self, COLLECTIVE_LEAVE, NULL);
    }
    return call_status();
}
