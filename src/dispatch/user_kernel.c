/* Running a user's own OpenCL kernel on arrays. */
#include "autograd/tape.h"
#include "base/call.h"
#include "dispatch/trace.h"
#include "ndarray/array_handle.h"
#include "ndarray/fusion/launch.h"
#include "ndarray/fusion/recipe.h"
#include "ndarray/interop/transfer.h"
#include "opencl/user/function.h"
#include <ndarray/autograd.h>
#include <ndarray/opencl.h>

/* The inputs, and then the outputs. */
typedef struct Arguments {
    ArrayList given;
    ArrayList plain; /* each the same array, or a copy that a bare pointer can stand for */
    int input_count;
} Arguments;

static bool check_lists(NDList inputs, NDList outputs) {
    return list_check(inputs) && list_check(outputs) &&
           (outputs.count > 0 || FAIL(ND_ERROR_ARGUMENT, "a kernel needs at least one output")) &&
           (inputs.count + outputs.count <= MOST_USER_ARRAYS ||
            FAIL(ND_ERROR_ARGUMENT, "a kernel may have at most %d arrays", MOST_USER_ARRAYS));
}

static bool take_argument(Arguments *arguments, NDArray *handle, bool is_output) {
    ArrayList *given = &arguments->given;
    if (!array_list_add(given,
                        is_output ? array_from_target_handle(handle) : array_from_handle(handle))) {
        return false;
    }
    const Array *array = given->items[given->count - 1];
    const Device *device = array_device(given->items[0]);
    if (array_device(array) != device) {
        return FAIL(ND_ERROR_CONTEXT, "the arrays are on %s and %s; nd_as_in_context moves one",
                    device->name, array_device(array)->name);
    }
    if (nd_is_recording() && tape_node_of(array) != NULL) {
        return FAIL(ND_ERROR_AUTOGRAD, "a kernel has no gradient: give it one with "
                                       "nd_autograd_function, or run it under ND_PAUSE");
    }
    return !is_output || array_check_writable(array);
}

static bool take_arguments(Arguments *arguments, NDList inputs, NDList outputs) {
    bool taken = check_lists(inputs, outputs);
    for (size_t item = 0; item < inputs.count && taken; item++) {
        taken = take_argument(arguments, inputs.arrays[item], false);
    }
    for (size_t item = 0; item < outputs.count && taken; item++) {
        taken = take_argument(arguments, outputs.arrays[item], true);
    }
    arguments->input_count = (int)inputs.count;
    return taken;
}

static bool set_range(UserKernel *user, const NDShape *global, const NDShape *local) {
    if (!shape_check(global) || !shape_check(local)) {
        return false;
    }
    if (global->ndim > MOST_DIMENSIONS || (local->ndim != 0 && local->ndim != global->ndim)) {
        return FAIL(ND_ERROR_ARGUMENT,
                    "the global size is %s and the local size %s, but they need the same number of "
                    "axes, at most 3",
                    SHAPE_TEXT(global), SHAPE_TEXT(local));
    }
    user->dimensions = global->ndim;
    for (int axis = 0; axis < global->ndim; axis++) {
        user->global_size[axis] = (size_t)global->dims[axis];
        user->local_size[axis] = local->ndim > 0 ? (size_t)local->dims[axis] : 0;
        if (local->ndim > 0 &&
            (local->dims[axis] == 0 || global->dims[axis] % local->dims[axis] != 0)) {
            return FAIL(ND_ERROR_ARGUMENT,
                        "the global size %s is not a multiple of the local size %s",
                        SHAPE_TEXT(global), SHAPE_TEXT(local));
        }
    }
    return (size_t)shape_size(local) <= user->function->group_limit ||
           FAIL(ND_ERROR_ARGUMENT,
                "the local size is %s, but %s allows at most %zu work-items here",
                SHAPE_TEXT(local), user->function->name, user->function->group_limit);
}

static bool bind_arguments(Kernel *kernel, const UserFunction *function, const Arguments *arguments,
                           NDValues scalars) {
    NDDType dtypes[MOST_USER_ARRAYS];
    int count = (int)arguments->given.count;
    for (int item = 0; item < count; item++) {
        dtypes[item] = array_dtype(arguments->given.items[item]);
    }
    *kernel = (Kernel){KERNEL_USER, arguments->input_count, count - arguments->input_count};
    return (scalars.count == 0 || scalars.values != NULL ||
            FAIL(ND_ERROR_ARGUMENT, "the list of scalars is not valid")) &&
           user_function_bind(function, dtypes, count, scalars, kernel);
}

static Array *plain_form(Array *array, bool is_output) {
    const Layout *layout = is_output ? &array->layout : &array_source(array)->layout;
    return layout->offset == 0 && layout_is_dense(layout) ? array_retain(array)
                                                          : array_copy(array, array_dtype(array));
}

static bool launch(Kernel *kernel, Arguments *arguments) {
    Array *const *given = arguments->given.items;
    int count = (int)arguments->given.count;
    Write writes[MOST_USER_ARRAYS];
    for (int item = 0; item < count; item++) {
        if (!array_list_add(&arguments->plain,
                            plain_form(given[item], item >= kernel->input_count))) {
            return false;
        }
        writes[item] = write_to(arguments->plain.items[item], WRITE_MAYBE);
    }
    Array *const *plain = arguments->plain.items;
    bool queued = launch_request(&(Request){kernel, plain, writes + kernel->input_count});
    for (int item = kernel->input_count; item < count && queued; item++) {
        queued = (plain[item] == given[item] || array_assign(given[item], plain[item])) &&
                 tape_note_write(given[item], NULL);
    }
    return queued;
}

static bool run(const char *source, const char *name, Arguments *arguments,
                const NDOpenCLRunOptions *options) {
    const Array *first_output = arguments->given.items[arguments->input_count];
    Driver *driver = driver_of(array_device(first_output));
    const char *build_options = options->build_options != NULL ? options->build_options : "";
    const UserFunction *function =
        driver != NULL ? user_function_find(driver, source, name, build_options) : NULL;
    NDShape global =
        options->global_size.ndim != 0 ? options->global_size : ND_SHAPE(array_size(first_output));
    Kernel kernel;
    if (function == NULL || !bind_arguments(&kernel, function, arguments, options->scalars) ||
        !set_range(&kernel.user, &global, &options->local_size)) {
        return false;
    }
    if (shape_size(&global) > 0 && array_size(first_output) == 0) {
        return FAIL(ND_ERROR_SHAPE, "the first output is empty, but the global size is not");
    }
    trace_note_bytes(options->scalars.values, options->scalars.count * sizeof(double));
    return shape_size(&global) == 0 || launch(&kernel, arguments);
}

NDStatus(nd_opencl_run)(const char *source, const char *name, NDList inputs, NDList outputs,
                        const NDOpenCLRunOptions *options) {
    PUBLIC_CALL(options);
    NDOpenCLRunOptions chosen = {ND_DEFAULTS(NDOpenCLRunOptions)};
    Arguments arguments = {0};
    if (source == NULL || name == NULL) {
        fault_record(ND_ERROR_ARGUMENT, "the %s is NULL", source == NULL ? "source" : "name");
    } else if (call_read_options(&chosen, sizeof chosen, options) &&
               take_arguments(&arguments, inputs, outputs)) {
        run(source, name, &arguments, &chosen);
    }
    array_list_end(&arguments.given);
    array_list_end(&arguments.plain);
    return call_status();
}
