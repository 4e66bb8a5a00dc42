/* These operators are not in the registry: users reach them through others. */
#include "ops/index/positions.h"

#include "autograd/replay.h"
#include "dispatch/masks.h"
#include "ndarray/fusion/launch.h"
#include "ndarray/fusion/recipe.h"
#include "ndarray/fusion/write.h"
#include "ndarray/interop/transfer.h"

enum {
    /* No element takes more than about this many additions in a row, on average. */
    LONGEST_RUN = 4096
};

/* Their one parameter is their kernel. */
typedef struct Primitive {
    NDOptions options;
    union {
        ResolveKernel resolve;
        bool flag;
    };
    int64_t count; /* of a sort's positions in each row, or 0 for all */
} Primitive;

SCHEMA(primitive_schema, NDOptions, Primitive, (.options = {ND_DEFAULTS(NDOptions)}), NO_KEYWORDS);

static bool positions_infer(const Call *call, Signature *result) {
    result->shape = *array_shape(call->inputs[0]);
    result->device = array_device(call->inputs[0]);
    result->dtype = ND_INT64;
    return true;
}

static bool resolve_write(const Call *call, Array *target) {
    const Primitive *primitive = call->parameters;
    return launch_kernel(&(Kernel){.kind = KERNEL_RESOLVE, .resolve = primitive->resolve},
                         call->inputs, 1, target);
}

static const Operator resolve_operator = {
    {"resolve", "", "", "indices", ""},
    &primitive_schema,
    .infer = positions_infer,
    .write = resolve_write,
};

NDArray *resolve_indices(NDArray *indices, int64_t extent, IndexMode mode) {
    Primitive primitive = {.resolve = {extent > 0 ? mode : INDEX_RAISE, extent}};
    return operator_call(&resolve_operator, ND_LIST(indices), NULL, &primitive);
}

NDArray *whole_numbers(NDArray *numbers) {
    NDDType dtype = nd_dtype(numbers);
    return dtype != ND_DTYPE_INVALID && dtype_is_float(dtype)
               ? resolve_indices(numbers, 1, INDEX_UNBOUNDED)
               : nd_cast(numbers, ND_INT64);
}

NDArray *resolve_or_complain(NDArray *indices, int64_t extent, const char *complaint) {
    Primitive primitive = {.resolve = {INDEX_RAISE, extent, complaint}};
    return operator_call(&resolve_operator, ND_LIST(indices), NULL, &primitive);
}

static bool sort_infer(const Call *call, Signature *result) {
    const Primitive *primitive = call->parameters;
    positions_infer(call, result);
    result->shape.dims[1] = primitive->count > 0 ? primitive->count : result->shape.dims[1];
    return true;
}

static bool sort_write(const Call *call, Array *target) {
    const Primitive *primitive = call->parameters;
    return launch_kernel(&(Kernel){.kind = KERNEL_SORT, .sort = {primitive->flag}}, call->inputs, 1,
                         target);
}

static const Operator sort_operator = {
    {"argsort", "", "", "keys", ""},
    &primitive_schema,
    .infer = sort_infer,
    .write = sort_write,
};

NDArray *sorting_order(NDArray *keys, bool descends) {
    return operator_call(&sort_operator, ND_LIST(keys), NULL, &(Primitive){.flag = descends});
}

NDArray *leading_order(NDArray *keys, bool descends, int64_t count) {
    OWNED Array *array = array_from_handle(keys);
    if (array == NULL) {
        return NULL;
    }
    Primitive primitive = {.flag = descends, .count = array_device(array)->selects ? count : 0};
    return view_slice(operator_call(&sort_operator, ND_LIST(keys), NULL, &primitive), 1, 0, count);
}

static NDShape with_length(const NDShape *shape, int64_t length) {
    return ND_SHAPE(shape->dims[0], length, shape->dims[2]);
}

static bool gather_infer(const Call *call, Signature *result) {
    result->shape.dims[1] = array_shape(call->inputs[1])->dims[1];
    return true;
}

static bool gather_write(const Call *call, Array *target) {
    OWNED Array *positions = array_read_broadcast(call->inputs[1], array_shape(target));
    return positions != NULL && launch_kernel(&(Kernel){.kind = KERNEL_GATHER},
                                              (Array *[]){call->inputs[0], positions}, 2, target);
}

/* A table that is looked up again and again gets each share added to its one gradient. */
static NDArray *add_to_total(const Backward *step, Array *total) {
    bool is_in_place = array_is_spare(total);
    NDArray *base = array_into_handle(reshape_array(total, input_shape(step, 0)));
    return scatter(base, step->inputs[1], step->gradient, true, is_in_place ? base : ND_ABSENT);
}

static NDArray *gather_gradient(const Backward *step) {
    const Edge *data = &step->edges[0];
    NDDType wide = dtype_widened(data->dtype);
    OWNED Array *total =
        step->flow != NULL && wide == data->dtype ? flow_take_total(step->flow, 0) : NULL;
    if (total != NULL) {
        return add_to_total(step, total);
    }
    NDArray *zeros = nd_zeros(data->layout.shape, .dtype = wide, .ctx = data->device->context);
    return as_dtype(
        scatter(zeros, step->inputs[1], as_dtype(step->gradient, wide), true, ND_ABSENT),
        data->dtype);
}

static const Operator gather_operator = {
    {"gather", "", "", "data positions", ""},
    .index_inputs = SECOND_INPUT,
    .infer = gather_infer,
    .write = gather_write,
    .gives_mask = moves_masks,
    .gradient = gather_gradient,
    .saves = {SAVES_SECOND},
};

NDArray *gather(NDArray *data, NDArray *positions) {
    return operator_call(&gather_operator, ND_LIST(data, positions), NULL, NULL);
}

/* Held, so that writing the target cannot change them. */
static Array *hold_broadcast(Array *array, const NDShape *shape) {
    OWNED Array *view = array_read_broadcast(array, shape);
    return view != NULL && storage_compute(view->storage) ? array_hold(view, HELD_BY_RECIPE) : NULL;
}

static bool scatter_write(const Call *call, Array *target) {
    Array *base = call->inputs[0];
    NDShape shape = with_length(array_shape(target), array_shape(call->inputs[1])->dims[1]);
    OWNED Array *positions = hold_broadcast(call->inputs[1], &shape);
    OWNED Array *values = hold_broadcast(call->inputs[2], &shape);
    bool is_in_place =
        base->storage == target->storage && layout_equal(&base->layout, &target->layout);
    if (positions == NULL || values == NULL || (!is_in_place && !array_assign(target, base))) {
        return false;
    }
    Kernel kernel = {KERNEL_SCATTER, 2, 1,
                     .scatter = {((const Primitive *)call->parameters)->flag}};
    Write write = write_to(target, WRITE_MAYBE);
    return shape_size(&shape) == 0 ||
           launch_request(&(Request){&kernel, (Array *[]){values, positions}, &write});
}

/* Of values that were put in one place, only the last has any effect. */
static NDArray *only_for_winners(const Backward *step, NDArray *gradient) {
    NDArray *positions = step->inputs[1];
    NDContext ctx = step->edges[1].device->context;
    NDArray *turns = counting_along(input_shape(step, 1), 1, ctx);
    NDArray *places = nd_zeros(with_length(input_shape(step, 1), input_shape(step, 0)->dims[1]),
                               .dtype = ND_INT64, .ctx = ctx);
    NDArray *last_turns = gather(scatter(places, positions, turns, false, ND_ABSENT), positions);
    return choose(nd_equal(last_turns, turns), gradient, nd_scalar(0));
}

static NDArray *scatter_gradient(const Backward *step) {
    bool adds = ((const Primitive *)step->parameters)->flag;
    if (step->input == 0) {
        return adds ? step->gradient
                    : scatter(step->gradient, step->inputs[1], nd_scalar(0), false, ND_ABSENT);
    }
    NDArray *gradient = gather(step->gradient, step->inputs[1]);
    return adds ? gradient : only_for_winners(step, gradient);
}

static bool scatter_gives_mask(const Call *call) {
    return !((const Primitive *)call->parameters)->flag && moves_masks(call);
}

static const Operator scatter_operator = {
    {"scatter", "", "", "base positions values", ""},
    &primitive_schema,
    .traits = WRITES_ANYWHERE,
    .index_inputs = SECOND_INPUT,
    .write = scatter_write,
    .gives_mask = scatter_gives_mask,
    .gradient = scatter_gradient,
    .saves = {SAVES_SECOND, 0, SAVES_SECOND},
};

static NDArray *scatter_at_once(NDArray *base, NDArray *positions, NDArray *values, bool adds,
                                NDArray *out) {
    return operator_call(&scatter_operator, ND_LIST(base, positions, values),
                         &(NDOptions){sizeof(NDOptions), NULL, out}, &(Primitive){.flag = adds});
}

/* Each group of values is added into a copy of its own, and the copies are then summed. That keeps
 * long sums accurate, and gives a device many short ones to work on. */
static NDArray *add_in_groups(NDArray *base, NDArray *positions, NDArray *values, int64_t group,
                              NDArray *out) {
    NDShape shape = nd_shape(base);
    NDShape chooser = nd_shape(positions);
    int64_t groups = divide_up(chooser.dims[1], group);
    NDArray *copy_of_each =
        nd_divide(counting_along(&chooser, 1, nd_context(base)), nd_scalar((double)group));
    NDArray *spread = nd_add(positions, times(copy_of_each, (double)shape.dims[1]));
    NDArray *copies = nd_zeros(with_length(&shape, groups * shape.dims[1]), .dtype = nd_dtype(base),
                               .ctx = nd_context(base));
    copies = scatter_at_once(copies, spread, values, true, ND_ABSENT);
    copies =
        reshape_exactly(copies, &ND_SHAPE(shape.dims[0], groups, shape.dims[1], shape.dims[2]));
    return nd_add(base, nd_sum(copies, .axis = 1, .dtype = nd_dtype(base)), .out = out);
}

NDArray *scatter(NDArray *base, NDArray *positions, NDArray *values, bool adds, NDArray *out) {
    int64_t group = max_int64(LONGEST_RUN, 4 * layout_of(base).shape.dims[1]);
    if (adds && nd_dtype(base) != ND_BOOL && layout_of(positions).shape.dims[1] > 2 * group &&
        call_status() == ND_OK) {
        return add_in_groups(base, positions, values, group, out);
    }
    return scatter_at_once(base, positions, values, adds, out);
}

/* A binary search, for all of the values at once. */
NDArray *count_at_most(NDArray *ascending, NDArray *values) {
    int64_t length = layout_of(ascending).shape.dims[1];
    NDArray *count = nd_zeros_like(values, .dtype = ND_INT64);
    int64_t step = 1;
    while (step <= length / 2) {
        step *= 2;
    }
    for (; step > 0 && length > 0; step /= 2) {
        ND_SCOPE;
        NDArray *bolder = nd_minimum(plus(count, (double)step), nd_scalar((double)length));
        nd_where(nd_lesser_equal(gather(ascending, plus(bolder, -1)), values), bolder, count,
                 .out = count);
    }
    return count;
}
