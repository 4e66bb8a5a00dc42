/* The public collectives. Each copies its input to the host, works there, and copies the result
 * back. */
#include "world/world.h"

#include "autograd/tape.h"
#include "base/call.h"
#include "ndarray/array_handle.h"
#include "ndarray/interop/transfer.h"

static Array *stage(Array *data, NDDType dtype) {
    OWNED Array *staging = array_create_on_host(array_shape(data), dtype);
    return staging != NULL && array_assign(staging, data) ? array_retain(staging) : NULL;
}

static Array *stage_for_gathering(const World *world, Array *data) {
    NDShape shape = ND_SHAPE(world->size);
    OWNED Array *staging = shape_extend(&shape, array_shape(data), 0, array_shape(data)->ndim)
                               ? array_create_on_host(&shape, array_dtype(data))
                               : NULL;
    Layout layout = layout_dense(array_shape(data));
    layout.offset = world->rank * array_size(data);
    OWNED Array *own = staging != NULL ? array_view(staging, &layout) : NULL;
    return own != NULL && array_assign(own, data) ? array_retain(staging) : NULL;
}

static Array *stage_for(const World *world, const Intent *intent, Array *data) {
    switch (intent->kind) {
    case COLLECTIVE_ALL_REDUCE:
        return stage(data, dtype_widened(array_dtype(data)));
    case COLLECTIVE_ALL_GATHER:
        return stage_for_gathering(world, data);
    default:
        return world->rank == intent->detail
                   ? stage(data, array_dtype(data))
                   : array_create_on_host(array_shape(data), array_dtype(data));
    }
}

Array *world_broadcast(World *world, Array *data, int root, const char *subject) {
    Intent intent = intent_for(COLLECTIVE_BROADCAST, root, data, subject);
    OWNED Array *staging = data != NULL ? stage_for(world, &intent, data) : NULL;
    return collective_queue(world, &intent, staging) ? array_retain(staging) : NULL;
}

bool world_broadcast_numbers(World *world, int64_t *numbers, int count, const char *subject) {
    OWNED Array *own = array_from_values(numbers, (size_t)count, ND_INT64);
    OWNED Array *result = world_broadcast(world, own, 0, subject);
    return result != NULL && array_read(result, numbers);
}

static bool check_detail(const World *world, const Intent *intent) {
    if (intent->kind == COLLECTIVE_BROADCAST) {
        return (intent->detail >= 0 && intent->detail < world->size) ||
               FAIL(ND_ERROR_ARGUMENT, "there is no rank %d among %d", intent->detail, world->size);
    }
    return (intent->detail >= ND_COMBINE_SUM && intent->detail <= ND_COMBINE_MIN) ||
           FAIL(ND_ERROR_ARGUMENT, "%d is no way to combine", intent->detail);
}

static Array *find_target(NDArray *out, const Array *data, const NDShape *shape) {
    if (out == ND_ABSENT) {
        return array_create(shape, array_dtype(data), array_device(data));
    }
    OWNED Array *target = array_from_target_handle(out);
    if (target == NULL || !tape_check_write(target)) {
        return NULL;
    }
    if (!shape_equal(array_shape(target), shape)) {
        return REFUSE(ND_ERROR_SHAPE, "out has shape %s, but the result has %s",
                      SHAPE_TEXT(array_shape(target)), SHAPE_TEXT(shape));
    }
    if (array_dtype(target) != array_dtype(data) || array_device(target) != array_device(data)) {
        return REFUSE(array_dtype(target) != array_dtype(data) ? ND_ERROR_DTYPE : ND_ERROR_CONTEXT,
                      "out is %s on %s, but the result is %s on %s",
                      nd_dtype_name(array_dtype(target)), array_device(target)->name,
                      nd_dtype_name(array_dtype(data)), array_device(data)->name);
    }
    return array_retain(target);
}

/* A call that is refused on this rank still takes its turn, to tell the others. */
static NDArray *run(NDWorld *handle, NDArray *input, NDArray *out, CollectiveKind kind,
                    int detail) {
    World *world = world_from_handle(handle);
    if (world == NULL) {
        return NULL;
    }
    OWNED Array *data = call_status() == ND_OK ? array_from_handle(input) : NULL;
    Intent intent = intent_for(kind, detail, data, NULL);
    OWNED Array *staging =
        data != NULL && check_detail(world, &intent) ? stage_for(world, &intent, data) : NULL;
    OWNED Array *target = staging != NULL ? find_target(out, data, array_shape(staging)) : NULL;
    if (!collective_queue(world, &intent, target != NULL ? staging : NULL) ||
        !array_assign_last_use(target, staging) || !tape_note_write(target, NULL)) {
        return NULL;
    }
    return out != ND_ABSENT ? out : array_into_handle(array_retain(target));
}

NDArray *(nd_all_reduce)(NDWorld *world, NDArray *data, const NDAllReduceOptions *options) {
    PUBLIC_CALL(options);
    NDAllReduceOptions chosen = {ND_DEFAULTS(NDAllReduceOptions)};
    call_read_options(&chosen, sizeof chosen, options);
    return run(world, data, chosen.out, COLLECTIVE_ALL_REDUCE, (int)chosen.combine);
}

NDArray *(nd_all_gather)(NDWorld *world, NDArray *data, const NDOptions *options) {
    PUBLIC_CALL(options);
    NDOptions chosen = {ND_DEFAULTS(NDOptions)};
    call_read_options(&chosen, sizeof chosen, options);
    return run(world, data, chosen.out, COLLECTIVE_ALL_GATHER, 0);
}

NDArray *(nd_broadcast_from)(NDWorld *world, NDArray *data, int root, const NDOptions *options) {
    PUBLIC_CALL(options);
    NDOptions chosen = {ND_DEFAULTS(NDOptions)};
    call_read_options(&chosen, sizeof chosen, options);
    return run(world, data, chosen.out, COLLECTIVE_BROADCAST, root);
}
