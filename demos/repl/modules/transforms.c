/* nd.jit, nd.vmap, nd.export and the derivatives of functions. As in JAX, most take a function and
 * give another, whose arguments and results may be trees of arrays. */
#include "modules/modules.h"
#include <string.h>

/* One call of the library that runs a function of the shell's. No error may jump across the
 * library, so the function's is kept here, and raised again afterwards. */
typedef struct Visit {
    Value *function;
    Value *arguments; /* a tuple, with gaps for the arrays that pass through the library */
    Value *inputs;    /* a list of those */
    bool needs_one_array;
    bool is_replayed;
    Value *outcome; /* a list: the form of the result, or an error */
    struct Visit *outer;

    NDArray *const *handles;
    NDArray *result;
} Visit;

static Visit *current_visit;

static NDArray *new_view(NDArray *array) {
    return nd_as_in_context(array, nd_context(array), HERE);
}

static void run_function(void *state) {
    Visit *visit = state;
    Value *inputs = new_value(KIND_LIST);
    while (inputs->count < visit->inputs->count) {
        append(inputs, new_array(new_view(visit->handles[inputs->count]), KIND_ARRAY));
    }
    Value *result = call_value(visit->function, tree_put_arrays(visit->arguments, inputs), NULL);
    if (visit->needs_one_array) {
        visit->result = new_view(as_array(result, "the function's value"));
    } else {
        Value *arrays = new_value(KIND_LIST);
        replace(visit->outcome, 0, tree_take_arrays(result, arrays));
        visit->result = nd_tuple(
            arrays->count > 0 ? as_arrays(arrays, "a result") : ND_LIST(nd_scalar(0)), HERE);
    }
    check_library();
}

static NDArray *call_back(NDArray *const *handles, void *unused) {
    (void)unused;
    Visit *visit = current_visit;
    bool was_inside = is_inside_library;
    size_t mark = pool_mark();
    is_inside_library = true;
    visit->handles = handles;
    Value *error = run_protected(run_function, visit);
    if (error != NULL) {
        replace(visit->outcome, 0, error);
    }
    pool_drain(mark);
    /* An array in a cycle would count as one that the function keeps. */
    if (visit->is_replayed && !nd_is_recording()) {
        collect_garbage();
    }
    is_inside_library = was_inside;
    current_visit = visit;
    return error == NULL ? visit->result : NULL;
}

static Visit new_visit(Value *function) {
    return (Visit){.function = function,
                   .arguments = new_value(KIND_TUPLE),
                   .inputs = new_value(KIND_LIST),
                   .outcome = append(new_value(KIND_LIST), NONE)};
}

/* Returns how many arrays it has, if they are to pass through the library. */
static size_t add_argument(Visit *visit, Value *argument, bool is_input) {
    size_t before = visit->inputs->count;
    append(visit->arguments, is_input ? tree_take_arrays(argument, visit->inputs) : argument);
    return visit->inputs->count - before;
}

/* The call of the library must follow at once. */
static NDList begin_visit(Visit *visit) {
    NDList inputs = as_arrays(visit->inputs, "an input");
    visit->outer = current_visit;
    current_visit = visit;
    return inputs;
}

static void leave_visit(const Visit *visit, bool has_failed) {
    current_visit = visit->outer;
    Value *outcome = visit->outcome->items[0];
    if (has_failed && outcome->kind == KIND_ERROR) {
        nd_clear_error();
        raise_value(outcome);
    }
}

static Value *end_visit(const Visit *visit, NDArray *result) {
    leave_visit(visit, result == NULL);
    if (nd_last_error() != NULL) {
        nd_free(result);
    }
    return visit->needs_one_array ? new_array(result, KIND_ARRAY) : new_handle(result, KIND_HANDLE);
}

static Value *unpack(Value *form, const Value *tuple) {
    Value *arrays = new_value(KIND_LIST);
    for (int64_t item = 0; item < nd_tuple_size(tuple->handle); item++) {
        append(arrays, new_array(nd_tuple_get(tuple->handle, item, HERE), KIND_ARRAY));
    }
    return tree_put_arrays(form, arrays);
}

/* A transformed function is a builtin that is bound to a tuple: the original, and its settings. */
static Value *transformed(const Builtin *builtin, Value *function, Value *setting, Value *more) {
    if (signature_of(function) == NULL) {
        raise_error(ERROR_TYPE, "fun must be a function, not %s", type_name(function));
    }
    return new_builtin(builtin, append(new_pair(function, setting), more));
}

/* A float may change from call to call, so it becomes an array. */
static Value *as_jit_argument(Value *leaf, void *arrays) {
    if (leaf->kind == KIND_FLOAT) {
        const Value *seen = arrays;
        NDContext ctx = seen->count > 0 ? nd_context(seen->items[0]->array) : nd_default_context();
        return new_array(nd_full(ND_SHAPE_0D, leaf->number, .ctx = ctx, HERE), KIND_ARRAY);
    }
    if (leaf->kind > KIND_STRING && leaf->kind != KIND_ARRAY && leaf->kind != KIND_CONTEXT &&
        leaf->kind != KIND_DTYPE) {
        raise_error(ERROR_TYPE, "nd.jit's function cannot take a %s; let it use one from outside",
                    type_name(leaf));
    }
    return leaf;
}

static Value *describe_call(const Visit *visit) {
    Value *text = add_string(new_text(""), repr_of(visit->arguments));
    for (size_t item = 0; item < visit->inputs->count; item++) {
        NDShape shape = nd_shape(visit->inputs->items[item]->array);
        add_formatted(text, ";%d", nd_dtype(visit->inputs->items[item]->array));
        for (int axis = 0; axis < shape.ndim; axis++) {
            add_formatted(text, ",%lld", (long long)shape.dims[axis]);
        }
    }
    return add_formatted(text, ";%d", nd_is_training());
}

/* Its settings are the graph, and a dict from each kind of call to its number and its result's
 * form. The graph's handle has the bytes that tell the library that number. */
static Value *call_jitted(Value **arguments) {
    Value *const *self = arguments[0]->items;
    Visit visit = new_visit(self[0]);
    visit.is_replayed = true;
    Value *arrays = new_value(KIND_LIST);
    tree_take_arrays(arguments[1], arrays);
    visit.arguments =
        tree_take_arrays(tree_map(arguments[1], as_jit_argument, arrays), visit.inputs);
    Value *kind = describe_call(&visit);
    if (dict_get(self[2], kind) == NULL) {
        dict_set(self[2], kind, new_pair(new_int((int64_t)self[2]->length), NONE));
    }
    Value *known = dict_get(self[2], kind);
    memcpy(self[1]->bytes, &known->items[0]->integer, sizeof(int64_t));
    replace(visit.outcome, 0, known->items[1]);
    NDList inputs = begin_visit(&visit);
    const Value *results = end_visit(&visit, nd_call(self[1]->handle, inputs, HERE));
    replace(known, 1, visit.outcome->items[0]);
    return unpack(known->items[1], results);
}

static Value *make_jitted(Value **arguments) {
    static const Builtin jitted = {"jitted", "self, *args", call_jitted, "A function from nd.jit."};
    Value *graph = new_value(KIND_HANDLE);
    graph->bytes = reallocate(NULL, 1, sizeof(int64_t));
    graph->handle = nd_keep(
        nd_jit(call_back, .user_data = graph->bytes, .user_data_size = sizeof(int64_t), HERE));
    check_library();
    return transformed(&jitted, arguments[0], graph, new_value(KIND_DICT));
}

static int as_axis(Value *value, const char *what) {
    int64_t axis = as_integer(value, what);
    return axis < -ND_MAX_AXES || axis > ND_MAX_AXES ? ND_MAX_AXES + 1 : (int)axis;
}

static Value *call_mapped(Value **arguments) {
    Value *const *self = arguments[0]->items;
    const Value *given = arguments[1];
    if (is_sequence(self[1]) && self[1]->count != given->count) {
        raise_error(ERROR_VALUE, "in_axes has %zu items, but there are %zu arguments",
                    self[1]->count, given->count);
    }
    Visit visit = new_visit(self[0]);
    Value *axes = new_value(KIND_LIST);
    for (size_t item = 0; item < given->count; item++) {
        Value *axis = is_sequence(self[1]) ? self[1]->items[item] : self[1];
        size_t count = add_argument(&visit, given->items[item], axis != NONE);
        if (axis != NONE && count == 0) {
            raise_error(ERROR_VALUE,
                        "argument %zu has no array to map over; give it None in in_axes", item);
        }
        while (count-- > 0) {
            append(axes, axis);
        }
    }
    int64_t *in_axes = allocate(axes->count, sizeof *in_axes);
    for (size_t item = 0; item < axes->count; item++) {
        in_axes[item] = as_axis(axes->items[item], "an item of in_axes");
    }
    int out_axis = as_axis(self[2], "out_axes");
    NDList inputs = begin_visit(&visit);
    const Value *results =
        end_visit(&visit, nd_vmap(call_back, inputs, .in_axes = {axes->count, in_axes},
                                  .out_axis = out_axis, HERE));
    return unpack(visit.outcome->items[0], results);
}

static Value *or_zero(Value *value) {
    return value != NULL ? value : new_int(0);
}

static Value *make_mapped(Value **arguments) {
    static const Builtin mapped = {"mapped", "self, *args", call_mapped,
                                   "A function from nd.vmap."};
    return transformed(&mapped, arguments[0], or_zero(arguments[1]), or_zero(arguments[2]));
}

static Value *find_jvp(Value **arguments) {
    Visit visit = new_visit(arguments[0]);
    Value *tangents = new_value(KIND_LIST);
    Value *form = tree_take_arrays(arguments[2], tangents);
    if (!is_sequence(arguments[1]) || !is_sequence(form) || form->count != arguments[1]->count) {
        raise_error(ERROR_TYPE, "primals and tangents must be tuples of one length");
    }
    for (size_t item = 0; item < form->count; item++) {
        add_argument(&visit, arguments[1]->items[item], form->items[item] != NONE);
    }
    NDList directions = as_arrays(tangents, "a tangent");
    Value *derivatives = new_value(KIND_HANDLE);
    NDArray *derivative = NULL;
    NDList inputs = begin_visit(&visit);
    NDArray *value = nd_jvp(call_back, inputs, directions, &derivative, HERE);
    derivatives->handle = derivative != NULL ? nd_keep(derivative) : NULL;
    const Value *values = end_visit(&visit, value);
    return new_pair(unpack(visit.outcome->items[0], values),
                    unpack(visit.outcome->items[0], derivatives));
}

/* For a function that is differentiated by one argument. Returns that argument's position. */
static size_t visit_by_argument(Visit *visit, Value **arguments) {
    Value *const *self = arguments[0]->items;
    int64_t chosen = as_integer(self[1], "argnums");
    if ((uint64_t)chosen >= arguments[1]->count) {
        raise_error(ERROR_VALUE, "argnums is %lld, but there are %zu arguments", (long long)chosen,
                    arguments[1]->count);
    }
    *visit = new_visit(self[0]);
    visit->needs_one_array = true;
    for (size_t item = 0; item < arguments[1]->count; item++) {
        add_argument(visit, arguments[1]->items[item], item == (size_t)chosen);
    }
    if (visit->inputs->count == 0) {
        raise_error(ERROR_TYPE, "argument %lld has no array to differentiate by",
                    (long long)chosen);
    }
    return (size_t)chosen;
}

/* Its second setting says whether it gives the value too. */
static Value *call_for_gradient(Value **arguments) {
    Visit visit;
    size_t chosen = visit_by_argument(&visit, arguments);
    NDArray **handles = allocate(visit.inputs->count, sizeof(NDArray *));
    NDList inputs = begin_visit(&visit);
    Value *value = end_visit(&visit, nd_value_and_grad(call_back, inputs, handles, HERE));
    Value *gradients = new_value(KIND_LIST);
    for (size_t item = 0; item < inputs.count; item++) {
        append(gradients, handles[item] != NULL ? new_array(handles[item], KIND_ARRAY) : NONE);
    }
    Value *gradient = tree_put_arrays(visit.arguments->items[chosen], gradients);
    return is_true(arguments[0]->items[2]) ? new_pair(value, gradient) : gradient;
}

/* Its second setting says whether it gives second derivatives. */
static Value *call_for_jacobian(Value **arguments) {
    Visit visit;
    as_array(arguments[1]->items[visit_by_argument(&visit, arguments)],
             "the argument that argnums names");
    bool is_second = is_true(arguments[0]->items[2]);
    NDList inputs = begin_visit(&visit);
    return end_visit(&visit, is_second ? nd_hessian(call_back, inputs, HERE)
                                       : nd_jacobian(call_back, inputs, HERE));
}

#define DERIVATIVE(name, call, setting)                                                            \
    static Value *make_##name(Value **arguments) {                                                 \
        static const Builtin made = {#name, "self, *args", call, "A function from nd." #name "."}; \
        return transformed(&made, arguments[0], or_zero(arguments[1]), new_bool(setting));         \
    }

DERIVATIVE(grad, call_for_gradient, false)
DERIVATIVE(value_and_grad, call_for_gradient, true)
DERIVATIVE(jacobian, call_for_jacobian, false)
DERIVATIVE(hessian, call_for_jacobian, true)

static Value *export_function(Value **arguments) {
    const char *path = as_text(arguments[0], "a file's name");
    Visit visit = new_visit(arguments[1]);
    for (size_t item = 0; item < arguments[2]->count; item++) {
        add_argument(&visit, arguments[2]->items[item], true);
    }
    NDExportOptions options = {ND_DEFAULTS(NDExportOptions)};
    options.where = current_line();
    options.parameters = is_given(arguments[3]) ? as_library_dict(arguments[3]) : ND_NO_DICT;
    options.input_names = as_names(arguments[4]);
    options.output_names = as_names(arguments[5]);
    options.batch_axis =
        arguments[6] == NONE ? ND_NO_AXIS : as_axis(or_zero(arguments[6]), "batch_axis");
    options.external_data = flag_or(arguments[7], false);
    NDList examples = begin_visit(&visit);
    NDStatus status = (nd_export)(path, call_back, examples, &options);
    leave_visit(&visit, status != ND_OK);
    check_library();
    return NONE;
}

const Builtin transform_functions[] = {
    {"export",
     "fname, fun, *examples, parameters=None, input_names=None, output_names=None, batch_axis=0, "
     "external_data=False",
     export_function,
     "Writes what fun does as an ONNX model. A batch_axis of None fixes every extent."},
    {"jit", "fun", make_jitted,
     "A function that replays fun's kernels. Variables from outside fun must keep their values, "
     "unless they are arrays."},
    {"vmap", "fun, in_axes=0, out_axes=0", make_mapped,
     "A function that applies fun to each example along those axes. An axis of None is shared."},
    {"grad", "fun, argnums=0", make_grad,
     "A function that gives the gradient of fun's sum by that argument."},
    {"value_and_grad", "fun, argnums=0", make_value_and_grad,
     "The same, which gives fun's value first."},
    {"jvp", "fun, primals, tangents", find_jvp,
     "fun(*primals), and its derivative along the tangents. A tangent may be None."},
    {"jacobian", "fun, argnums=0", make_jacobian,
     "A function that gives fun's Jacobian by that argument."},
    {"hessian", "fun, argnums=0", make_hessian,
     "The same for the second derivatives of one number."},
    {0},
};
