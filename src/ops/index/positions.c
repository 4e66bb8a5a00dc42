/* The primitives that resolve indices, sort, gather and scatter. */
#include "ops/index/index.h"

#include "dispatch/masks.h"
#include "ndarray/fusion/launch.h"
#include "ndarray/fusion/recipe.h"
#include "ndarray/fusion/write.h"
#include "ndarray/interop/transfer.h"

enum {
    /* No element takes more than about this many additions in a row, on average. */
    LONGEST_RUN = 4096
};

static bool resolve_infer(const Call *call, Signature *result) {
    (void)call;
    result->dtype = ND_INT64;
    return true;
}

static bool resolve_write(const Call *call, Array *target) {
    Kernel kernel = {.kind = KERNEL_RESOLVE, .resolve = *(const ResolveKernel *)call->parameters};
    return launch_kernel(&kernel, call->inputs, 1, target);
}

PRIVATE_OPERATOR(resolve, "resolve", "indices", .schema = PRIVATE_SCHEMA(ResolveKernel),
                 PRIMITIVE(.infer = resolve_infer, .write = resolve_write));

Array *resolve_with(Array *indices, const ResolveKernel *settings) {
    return op_apply(&resolve_operator, INPUTS(indices), settings);
}

Array *resolve_indices(Array *indices, int64_t extent, IndexMode mode) {
    return resolve_with(indices, &(ResolveKernel){extent > 0 ? mode : INDEX_RAISE, extent});
}

Array *whole_numbers(Array *numbers) {
    NDDType dtype = dtype_of(numbers);
    return dtype != ND_DTYPE_INVALID && dtype_is_float(dtype)
               ? resolve_indices(numbers, 1, INDEX_UNBOUNDED)
               : op_cast(numbers, ND_INT64);
}

Array *resolve_or_complain(Array *indices, int64_t extent, const char *complaint) {
    return resolve_with(indices, &(ResolveKernel){INDEX_RAISE, extent, complaint});
}

Array *insist(Array *value, Array *flags, const char *complaint) {
    Array *has_failed = op_cast(op_logical_not(op_all(flags)), ND_INT32);
    Array *witness = reshape_exactly(resolve_or_complain(has_failed, 1, complaint), &ND_SHAPE_0D);
    return depend_on(value, op_cast(witness, dtype_of(value)));
}

static bool sort_infer(const Call *call, Signature *result) {
    const Sorting *sorting = call->parameters;
    result->dtype = ND_INT64;
    result->shape.dims[1] = sorting->count > 0 ? sorting->count : result->shape.dims[1];
    return true;
}

static bool sort_write(const Call *call, Array *target) {
    Kernel kernel = {.kind = KERNEL_SORT, .sort = {((const Sorting *)call->parameters)->descends}};
    return launch_kernel(&kernel, call->inputs, 1, target);
}

PRIVATE_OPERATOR(sort, "argsort", "keys", .schema = PRIVATE_SCHEMA(Sorting),
                 PRIMITIVE(.infer = sort_infer, .write = sort_write));

Array *sorting_order(Array *keys, bool descends) {
    return op_apply(&sort_operator, INPUTS(keys), &(Sorting){descends});
}

Array *leading_order(Array *keys, bool descends, int64_t count) {
    Sorting sorting = {descends, keys != NULL && array_device(keys)->selects ? count : 0};
    return view_slice(op_apply(&sort_operator, INPUTS(keys), &sorting), 1, 0, count);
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
static Array *add_to_total(const Backward *step, Array *total) {
    bool is_in_place = array_is_spare(total);
    Array *base = reshape_exactly(total, input_shape(step, 0));
    return scatter(base, step->inputs[1], step->gradients[0], true, is_in_place ? base : NULL);
}

static Array *scatter_into_zeros(const Backward *step, NDDType dtype) {
    const Edge *data = &step->edges[0];
    Array *zeros = op_zeros(data->layout.shape, dtype, data->device->context);
    return scatter(zeros, step->inputs[1], as_dtype(step->gradients[0], dtype), true, NULL);
}

static void gather_backward(const Backward *step) {
    NDDType wide = dtype_widened(step->edges[0].dtype);
    Array *total = wide == step->edges[0].dtype ? backward_take_total(step, 0) : NULL;
    step->shares[0] = total != NULL ? add_to_total(step, total) : scatter_into_zeros(step, wide);
}

PRIVATE_OPERATOR(gather, "gather", "data positions", ROLES(ND_ROLE_VALUE, ND_ROLE_INDEX),
                 PRIMITIVE(.infer = gather_infer, .write = gather_write, .gives_mask = moves_masks,
                           .backward = gather_backward, .saves = {SAVES_SECOND}));

Array *gather(Array *data, Array *positions) {
    return op_apply(&gather_operator, INPUTS(data, positions), NULL);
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
    Kernel kernel = {KERNEL_SCATTER, 2, 1, .scatter = {*(const bool *)call->parameters}};
    Write write = write_to(target, WRITE_MAYBE);
    return shape_size(&shape) == 0 ||
           launch_request(&(Request){&kernel, (Array *[]){values, positions}, &write});
}

/* Of values that were put in one place, only the last has any effect. */
static Array *only_for_winners(const Backward *step, Array *gradient) {
    Array *positions = step->inputs[1];
    NDContext ctx = step->edges[1].device->context;
    Array *turns = counting_along(input_shape(step, 1), 1, ctx);
    Array *places =
        op_zeros(with_length(input_shape(step, 1), input_shape(step, 0)->dims[1]), ND_INT64, ctx);
    Array *last_turns = gather(scatter(places, positions, turns, false, NULL), positions);
    return choose(op_equal(last_turns, turns), gradient, op_scalar(0));
}

static void scatter_backward(const Backward *step) {
    bool adds = *(const bool *)step->parameters;
    Array *g = step->gradients[0];
    Array *positions = step->inputs[1];
    SHARE(step, 0, adds ? g : scatter(g, positions, op_scalar(0), false, NULL));
    SHARE(step, 2, adds ? gather(g, positions) : only_for_winners(step, gather(g, positions)));
}

static bool scatter_gives_mask(const Call *call) {
    return !*(const bool *)call->parameters && moves_masks(call);
}

/* Its parameter says whether it adds. */
PRIVATE_OPERATOR(scatter, "scatter", "base positions values", .schema = PRIVATE_SCHEMA(bool),
                 ROLES(ND_ROLE_VALUE, ND_ROLE_INDEX),
                 PRIMITIVE(.writes_anywhere = true, .write = scatter_write,
                           .gives_mask = scatter_gives_mask, .backward = scatter_backward,
                           .saves = {SAVES_SECOND, 0, SAVES_SECOND}));

static Array *scatter_at_once(Array *base, Array *positions, Array *values, bool adds, Array *out) {
    return op_apply_into(out, &scatter_operator, INPUTS(base, positions, values), &adds);
}

/* Each group of values is added into a copy of its own, and the copies are then summed. That keeps
 * long sums accurate, and gives a device many short ones to work on. */
static Array *add_in_groups(Array *base, Array *positions, Array *values, int64_t group,
                            Array *out) {
    NDShape shape = shape_of(base);
    NDShape chooser = shape_of(positions);
    int64_t groups = divide_up(chooser.dims[1], group);
    Array *copy_of_each =
        op_divide(counting_along(&chooser, 1, context_of(base)), op_scalar((double)group));
    Array *spread = op_add(positions, times(copy_of_each, (double)shape.dims[1]));
    Array *copies =
        op_zeros(with_length(&shape, groups * shape.dims[1]), dtype_of(base), context_of(base));
    copies = scatter_at_once(copies, spread, values, true, NULL);
    copies =
        reshape_exactly(copies, &ND_SHAPE(shape.dims[0], groups, shape.dims[1], shape.dims[2]));
    return op_add_into(out, base, op_sum(copies, .axis = 1, .dtype = dtype_of(base)));
}

Array *scatter(Array *base, Array *positions, Array *values, bool adds, Array *out) {
    int64_t group = max_int64(LONGEST_RUN, 4 * layout_of(base).shape.dims[1]);
    if (adds && dtype_of(base) != ND_BOOL && layout_of(positions).shape.dims[1] > 2 * group &&
        call_status() == ND_OK) {
        return add_in_groups(base, positions, values, group, out);
    }
    return scatter_at_once(base, positions, values, adds, out);
}

/* A binary search, for all of the values at once. */
Array *count_leading(Array *ascending, Array *values, BinaryFunction *comes_before) {
    int64_t length = layout_of(ascending).shape.dims[1];
    Array *count = op_zeros(shape_of(values), ND_INT64, context_of(values));
    int64_t step = 1;
    while (step <= length / 2) {
        step *= 2;
    }
    for (; step > 0 && length > 0; step /= 2) {
        TEMPORARIES;
        Array *bolder = op_minimum(plus(count, (double)step), op_scalar((double)length));
        choose_into(count, comes_before(gather(ascending, plus(bolder, -1)), values), bolder,
                    count);
    }
    return count;
}
