/* Compares each case under nd_vmap with a loop over its examples, also with gradients inside and
 * outside the map, and its replays with plain calls. */
#include "conformance/conformance.h"

#include "ops/random/random.h"

enum {
    EXAMPLES = 3,
    CALLS = 6 /* the last two are replays */
};

typedef struct Trial {
    Problem *problem;
    size_t count;
    Tensor result;
    int64_t axes[MOST_CASE_INPUTS];
} Trial;

static Trial trial;

static void require_alike(const char *what, NDArray *actual, NDArray *expected, double tolerance) {
    const Case *source = trial.problem->source;
    char label[400];
    snprintf(label, sizeof label, "%s(%s; %s), %s", source->op, source->inputs, source->keywords,
             what);
    REQUIRE(actual != NULL && expected != NULL, "%s: %s", label, nd_last_error()->message);
    check_shape(label, 0, actual, nd_shape(expected));
    REQUIRE(nd_dtype(actual) == nd_dtype(expected), "%s: the dtypes differ", label);
    double *values = read_doubles(expected);
    check_values(label, 0, actual, (NDValues){(size_t)nd_size(expected), values}, tolerance);
    free(values);
}

/* Its rows are turned by so many places, which keeps every value within the operator's domain. One
 * that has a form is scaled instead. */
static NDArray *upload_turned(const Tensor *tensor, int places) {
    static Tensor turned;
    turned = *tensor;
    int64_t length = tensor->shape.ndim > 0 ? tensor->shape.dims[tensor->shape.ndim - 1] : 1;
    EACH_ELEMENT(item, tensor) {
        turned.values[item] = tensor->has_form
                                  ? tensor->values[item] * (tensor->is_index ? 1 : 1 + places / 8.0)
                                  : tensor->values[item - item % length + (item + places) % length];
    }
    return upload(&turned, false);
}

static NDArray *upload_examples(const Tensor *tensor) {
    NDArray *examples[EXAMPLES];
    for (int example = 0; example < EXAMPLES; example++) {
        examples[example] = upload_turned(tensor, example);
    }
    return nd_stack(((NDList){EXAMPLES, examples}), 0);
}

static NDArray *operate(NDArray *const *inputs, void *unused) {
    (void)unused;
    bool needs_out = is_op(trial.problem, "assign");
    return problem_apply(trial.problem, inputs,
                         needs_out ? nd_zeros(trial.result.shape, .dtype = trial.result.dtype)
                                   : ND_ABSENT);
}

static NDArray *loss_of(NDArray *result) {
    return nd_sum(nd_sin(result));
}

static NDArray *example_loss(NDArray *const *inputs, void *unused) {
    return loss_of(operate(inputs, unused));
}

/* All of them in one vector. */
static NDArray *gradients_of(NDFunction function, NDArray *const *inputs, void *user_data) {
    NDArray *gradients[MOST_CASE_INPUTS];
    nd_value_and_grad(function, ((NDList){trial.count, inputs}), gradients, .user_data = user_data);
    NDArray *joined = nd_zeros(ND_SHAPE(0));
    for (size_t item = 0; item < trial.count; item++) {
        if (!trial.problem->inputs[item].is_index && nd_size(gradients[item]) > 0) {
            joined = nd_concat(ND_LIST(joined, nd_reshape(gradients[item], ND_SHAPE(-1))), 0);
        }
    }
    return joined;
}

static NDArray *example_gradients(NDArray *const *inputs, void *unused) {
    return gradients_of(example_loss, inputs, unused);
}

/* nd_index would leave an element of a vector an axis. */
static NDArray *example_of(NDArray *examples, int example) {
    NDArray *view = nd_index(examples, ND_AT(example));
    return nd_shape(examples).ndim == 1 ? nd_reshape(view, ND_SHAPE_0D) : view;
}

static NDArray *by_loop(NDFunction function, NDArray *const *inputs) {
    NDArray *results[EXAMPLES];
    for (int example = 0; example < EXAMPLES; example++) {
        NDArray *own[MOST_CASE_INPUTS];
        for (size_t item = 0; item < trial.count; item++) {
            own[item] = trial.axes[item] == 0 ? example_of(inputs[item], example) : inputs[item];
        }
        results[example] = function(own, NULL);
    }
    return nd_stack(((NDList){EXAMPLES, results}), 0);
}

static NDArray *by_vmap(NDFunction function, NDArray *const *inputs) {
    return nd_vmap(function, ((NDList){trial.count, inputs}), .in_axes = {trial.count, trial.axes},
                   .examples = EXAMPLES);
}

static NDArray *loss_by_loop(NDArray *const *inputs, void *unused) {
    (void)unused;
    return loss_of(by_loop(operate, inputs));
}

static NDArray *loss_by_vmap(NDArray *const *inputs, void *unused) {
    (void)unused;
    return loss_of(by_vmap(operate, inputs));
}

/* A state is always mapped, since the examples could not share it. */
static void upload_inputs(NDArray **inputs, int only_mapped) {
    for (size_t item = 0; item < trial.count; item++) {
        const Tensor *tensor = &trial.problem->inputs[item];
        bool is_mapped = only_mapped < 0 || (size_t)only_mapped == item || tensor->is_state;
        trial.axes[item] = is_mapped ? 0 : ND_NO_AXIS;
        inputs[item] = is_mapped ? upload_examples(tensor) : upload(tensor, false);
    }
}

static bool has_state(void) {
    bool has_any = false;
    for (size_t item = 0; item < trial.count; item++) {
        has_any = has_any || trial.problem->inputs[item].is_state;
    }
    return has_any;
}

static void check_vmap(int only_mapped) {
    ND_SCOPE;
    NDArray *for_loop[MOST_CASE_INPUTS];
    NDArray *for_vmap[MOST_CASE_INPUTS];
    upload_inputs(for_loop, only_mapped);
    upload_inputs(for_vmap, only_mapped);
    double tolerance = tolerance_of(trial.result.dtype);
    require_alike("mapped", by_vmap(operate, for_vmap), by_loop(operate, for_loop), tolerance);
    for (size_t item = 0; item < trial.count; item++) {
        require_alike("an input after the map", for_vmap[item], for_loop[item], 1e-5);
    }
    if (trial.result.dtype != ND_FLOAT32 || trial.count == 0 || ignores_values(trial.problem) ||
        has_state()) {
        return;
    }
    require_alike("each example's gradients", by_vmap(example_gradients, for_vmap),
                  by_loop(example_gradients, for_loop), 1e-4);
    require_alike("the gradients of the map", gradients_of(loss_by_vmap, for_vmap, NULL),
                  gradients_of(loss_by_loop, for_loop, NULL), 1e-4);
}

static NDArray *operate_and_differentiate(NDArray *const *inputs, void *unused) {
    bool has_gradients = trial.result.dtype == ND_FLOAT32 && trial.count > 0 && !has_state() &&
                         !ignores_values(trial.problem);
    NDArray *result = operate(inputs, unused);
    return nd_tuple(ND_LIST(result, has_gradients ? example_gradients(inputs, unused) : result));
}

static void check_replays(void) {
    ND_SCOPE;
    NDGraph *graph = nd_jit(operate_and_differentiate);
    for (int call = 0; call < CALLS; call++) {
        NDArray *inputs[2][MOST_CASE_INPUTS];
        for (size_t item = 0; item < 2 * trial.count; item++) {
            inputs[item % 2][item / 2] = upload_turned(&trial.problem->inputs[item / 2], call);
        }
        nd_random_seed((uint64_t)call);
        NDArray *plain = operate_and_differentiate(inputs[0], NULL);
        nd_random_seed((uint64_t)call);
        NDArray *replayed = nd_call(graph, ((NDList){trial.count, inputs[1]}));
        require_alike("replayed", nd_tuple_get(replayed, 0), nd_tuple_get(plain, 0), 0);
        require_alike("replayed gradients", nd_tuple_get(replayed, 1), nd_tuple_get(plain, 1), 0);
        for (size_t item = 0; item < trial.count; item++) {
            require_alike("an input after a replay", inputs[1][item], inputs[0][item], 0);
        }
    }
}

/* Examples draw alike from an explicit key, as a loop's do. Returns false if the operator draws
 * from the stream and takes no key. tests/transforms/vmap.c checks such draws. */
static bool make_draws_alike(void) {
    ND_SCOPE;
    Problem *problem = trial.problem;
    NDArray *inputs[MOST_CASE_INPUTS];
    upload_inputs(inputs, MOST_CASE_INPUTS);
    nd_random_seed(0);
    by_loop(operate, inputs);
    const NDOperatorInfo *info = nd_operator_find(problem->source->op);
    for (int item = 0; random_save().draws > 0 && nd_operator_parameter(info, item) != NULL;
         item++) {
        if (nd_operator_parameter(info, item)->type == ND_VALUE_KEY) {
            problem->keywords[problem->keyword_count++] =
                (NDKeyword){"key", ND_VALUE_KEY, {.key = nd_random_key(5)}};
            return true;
        }
    }
    return random_save().draws == 0;
}

/* A mask as an index selects as many elements as it has ones, unless it only fills them. */
static bool shape_depends_on_values(void) {
    const Tensor *inputs = trial.problem->inputs;
    for (int item = 0; item < ND_MAX_INDICES; item++) {
        if (trial.problem->indices[item].kind == ND_INDEX_MASK) {
            return trial.count != 3 || shape_size(&inputs[1].shape) != 1 ||
                   !shape_equal(&inputs[0].shape, &inputs[2].shape);
        }
    }
    return is_op(trial.problem, "boolean_mask") || is_op(trial.problem, "unique") ||
           is_op(trial.problem, "nonzero");
}

void check_transforms(const Case *source) {
    trial.problem = problem_create(source, ND_FLOAT32);
    trial.count = (size_t)trial.problem->input_count;
    problem_solve(trial.problem, &trial.result);
    if (device_has(trial.result.dtype) && !shape_depends_on_values()) {
        check_replays();
        bool has_axis_to_spare = trial.result.shape.ndim < ND_MAX_AXES;
        for (size_t item = 0; item < trial.count; item++) {
            has_axis_to_spare &= trial.problem->inputs[item].shape.ndim < ND_MAX_AXES;
        }
        int choices = trial.count > 1 ? (int)trial.count : 0;
        for (int only = has_axis_to_spare && make_draws_alike() ? -1 : choices; only < choices;
             only++) {
            check_vmap(only);
        }
    }
    free(trial.problem);
}
