/* nd_vmap. The function runs once, on arrays that stand for every example: see
 * ndarray/fusion/stack.h. */
#include "dispatch/examples.h"
#include "ops/shape/shape.h"
#include "transforms/callback.h"
#include "transforms/transforms.h"
#include <inttypes.h>

typedef struct Input {
    Array *examples; /* the user's array with its examples' axis first, or NULL if it has none */
    Array *example;
    uint64_t version; /* of that, as the function got it */
} Input;

static Array *with_axis_moved(Array *array, int from, int to) {
    int order[ND_MAX_AXES] = {0};
    for (int axis = 0, next = 0; axis < shape_of(array).ndim; axis++) {
        next += next == from && axis != to;
        order[axis] = axis == to ? from : next++;
    }
    return view_permuted(array, order);
}

static bool read_input(Input *input, NDArray *handle, size_t position, NDVmapOptions *options) {
    int64_t given = options->in_axes.count > 0 ? options->in_axes.values[position] : 0;
    if (given == ND_NO_AXIS) {
        return temporary(operand_from_handle(handle)) != NULL;
    }
    Array *array = temporary(array_from_handle(handle));
    int axis = 0;
    if (array == NULL || !axis_resolve((int)min_int64(max_int64(given, -INT32_MAX), INT32_MAX),
                                       array_shape(array)->ndim, &axis)) {
        fault_prefix("input %zu: ", position);
        return false;
    }
    int64_t extent = array_shape(array)->dims[axis];
    if (options->examples >= 0 && extent != options->examples) {
        return FAIL(ND_ERROR_SHAPE,
                    "there are %" PRId64 " examples, but input %zu has %" PRId64 " along axis %d; "
                    "ND_NO_AXIS in .in_axes gives every example the whole of an input",
                    options->examples, position, extent, axis);
    }
    options->examples = extent;
    input->examples = with_axis_moved(array, axis, 0);
    return input->examples != NULL;
}

static bool read_inputs(Input *inputs, NDList handles, NDVmapOptions *options) {
    NDIntegers axes = options->in_axes;
    if (axes.count != 0 && (axes.count != handles.count || axes.values == NULL)) {
        return FAIL(ND_ERROR_ARGUMENT, "there are %zu inputs, but in_axes lists %zu", handles.count,
                    axes.count);
    }
    bool is_read = true;
    for (size_t item = 0; item < handles.count && is_read; item++) {
        is_read = read_input(&inputs[item], handles.arrays[item], item, options);
    }
    return is_read &&
           (options->examples >= 0 ||
            FAIL(ND_ERROR_ARGUMENT, "no input has an axis of examples, so .examples is needed")) &&
           shape_check(&ND_SHAPE(options->examples));
}

/* The result is dense, as an operator's is. */
static Array *with_out_axis(Array *examples, int out_axis) {
    int axis = 0;
    if (examples == NULL || !axis_resolve(out_axis, array_shape(examples)->ndim, &axis)) {
        fault_prefix("a result: ");
        return NULL;
    }
    return axis == 0 ? examples : op_identity(with_axis_moved(examples, 0, axis));
}

/* What the function wrote to an example of an input is kept for the user's array, in its place. */
static bool run_at_level(NDFunction function, NDArray **handles, Input *inputs, size_t count,
                         const NDVmapOptions *options, Results *results) {
    Level level = {storage_take_serial(), options->examples};
    AT_LEVELS(caller->levels);
    bool is_done = levels_add(&caller->levels, level);
    for (size_t item = 0; item < count && is_done; item++) {
        Input *input = &inputs[item];
        if (input->examples != NULL) {
            input->example = hide_examples(input->examples, level);
            handles[item] = array_into_handle(array_retain(input->example));
            is_done = handles[item] != NULL;
            input->version = is_done ? input->example->storage->version : 0;
        }
    }
    is_done = is_done && callback_run_all(function, handles, options->user_data, results);
    for (size_t item = 0; item < results->arrays.count && is_done; item++) {
        OWNED Array *example = results->arrays.items[item];
        results->arrays.items[item] = array_retain(show_examples(example, level));
        is_done = results->arrays.items[item] != NULL;
    }
    for (Input *input = inputs; input < inputs + count && is_done; input++) {
        bool is_written =
            input->example != NULL && input->example->storage->version != input->version;
        input->example = is_written ? show_examples(input->example, level) : NULL;
        is_done = call_status() == ND_OK;
    }
    return is_done;
}

static bool map(NDFunction function, NDList given, NDVmapOptions *options, Results *results) {
    TEMPORARIES;
    ND_SCOPE;
    NDArray **handles = list_copy(given);
    Input *inputs = handles != NULL ? allocate_zeroed(given.count + 1, sizeof *inputs) : NULL;
    bool is_done = inputs != NULL && read_inputs(inputs, given, options) &&
                   run_at_level(function, handles, inputs, given.count, options, results);
    for (size_t item = 0; item < results->arrays.count && is_done; item++) {
        OWNED Array *examples = results->arrays.items[item];
        results->arrays.items[item] = array_retain(with_out_axis(examples, options->out_axis));
        is_done = results->arrays.items[item] != NULL;
    }
    for (size_t item = 0; item < given.count && is_done; item++) {
        is_done =
            inputs[item].example == NULL || op_assign(inputs[item].examples, inputs[item].example);
    }
    free(inputs);
    free(handles);
    return is_done;
}

NDArray *(nd_vmap)(NDFunction function, NDList inputs, const NDVmapOptions *options) {
    PUBLIC_CALL(options);
    NDVmapOptions chosen = {ND_DEFAULTS(NDVmapOptions)};
    OWNED_RESULTS Results results = {0};
    return call_read_options(&chosen, sizeof chosen, options) &&
                   map(function, inputs, &chosen, &results)
               ? results_into_handle(&results)
               : NULL;
}
