/* Following the user's function. A call with a form is applied, and then written down. A composite
 * with none is entered, so that the calls in its formula come here in turn. */
#include "dispatch/composite.h"
#include "models/core/run.h"
#include "models/export/forms.h"
#include "models/export/recording.h"
#include "ndarray/interop/transfer.h"
#include "transforms/callback.h"

typedef Array *Apply(Call *call);

static Recording *recording(void) {
    return (Recording *)caller->tracer;
}

static void note_missed(const char *what) {
    Recording *self = recording();
    if (self->missed == NULL) {
        self->missed = what;
        self->site = caller->site;
    }
}

static void note_write(uint64_t serial) {
    if (!recording()->is_applying && serial < recording()->first_serial) {
        note_missed("changes an array that outlives the function");
    }
}

static void note_draw(void) {
    note_missed("draws random numbers");
}

static bool check_nothing_missed(const Recording *self) {
    const char *where = self->site.where;
    return self->missed == NULL ||
           FAIL(ND_ERROR_STATE, "%s%s%s %s, which has no ONNX form", self->site.function,
                where != NULL ? " at " : "", where != NULL ? where : "", self->missed);
}

/* What is printed cannot steer the function. */
static bool allows_read(const Array *array) {
    Recording *self = recording();
    if (!storages_follow_inputs(self, array) || strcmp(caller->site.function, "nd_print") == 0) {
        return true;
    }
    self->has_failed = true;
    return FAIL(ND_ERROR_STATE, "under nd_export, values that depend on the inputs cannot be read, "
                                "since the file would keep only what followed for this example");
}

static bool check_plain_mode(void) {
    if (caller->levels != NULL) {
        return FAIL(ND_ERROR_STATE, "nd_vmap has no ONNX form");
    }
    return !(caller->mode.recording || caller->mode.training) ||
           FAIL(ND_ERROR_STATE, "nd_export writes what a function does in predict mode, so the "
                                "function must not record or train");
}

static Value *literal_of(const Recording *self, Array *array) {
    ASIDE(array_device(array)->context);
    return dtype_check_unquantised(array_dtype(array)) ? emit_literal(self->model, array) : NULL;
}

/* With no form, a call's results can only be constants. */
static bool check_is_constant(const Recording *self, const Call *call) {
    for (int item = 0; item < call->input_count; item++) {
        NDInputRole role = input_role(call, item);
        if (role == ND_ROLE_STATE ||
            (role != ND_ROLE_SHAPE && storages_follow_inputs(self, call->inputs[item]))) {
            return FAIL(ND_ERROR_ARGUMENT, "%s has no ONNX form", call->op->info.name);
        }
    }
    return true;
}

static Value *emit_result(const Recording *self, const Form *form, Traced *traced, Array *result) {
    if (form == NULL || array_size(result) == 0) {
        return literal_of(self, result);
    }
    traced->shape = *array_shape(result);
    traced->dtype = array_dtype(result);
    Value *value = form->emit(traced);
    value = value != NULL && value->shape.ndim < 0 ? shaped(value, &traced->shape) : value;
    return emit_reshape(self->model, emit_cast(self->model, value, traced->dtype), &traced->shape);
}

static bool read_inputs(Recording *self, const Call *call, Traced *traced) {
    traced->inputs = model_allocate(self->model, (size_t)call->input_count, sizeof(Value *));
    for (int item = 0; item < call->input_count && call_status() == ND_OK; item++) {
        traced->inputs[item] = storages_read(self, call->inputs[item]);
    }
    return call_status() == ND_OK;
}

static Array *take_in(Recording *self, const Form *form, Call *call, Apply *apply) {
    OWNED_LIST ArrayList bound = {0};
    Traced traced = {self->model, call};
    if (!call_bind_scalars(call, &bound) || !read_inputs(self, call, &traced) ||
        (form == NULL && !check_is_constant(self, call)) ||
        (call->out != NULL && !storages_prepare(self, call->out))) {
        return NULL;
    }
    const ArrayList *more = call->more_results;
    size_t earlier = more != NULL ? more->count : 0;
    self->is_applying = true;
    OWNED Array *result = apply(call);
    self->is_applying = false;
    bool is_noted =
        result != NULL && storages_write(self, result, emit_result(self, form, &traced, result));
    for (size_t item = earlier; is_noted && more != NULL && item < more->count; item++) {
        is_noted = storages_write(self, more->items[item], literal_of(self, more->items[item]));
    }
    return is_noted ? array_retain(result) : NULL;
}

/* A fused primitive gives way to the formula that it equals. */
static Array *follow_unfused(Call *call) {
    TEMPORARIES;
    OWNED_LIST ArrayList bound = {0};
    if (!call_bind_scalars(call, &bound)) {
        return NULL;
    }
    Composition composition = composition_of(call);
    composition.out = NULL;
    return recorded_copy(call->op->primitive->unfused(&composition), call->out);
}

static Array *follow_call(Recording *self, Call *call, Apply *apply) {
    const Form *form = form_of(call);
    const Primitive *primitive = call->op->primitive;
    bool runs_users_code = strcmp(call->op->info.name, "function") == 0;
    if (form == NULL && (primitive == NULL || runs_users_code)) {
        return apply(call);
    }
    return form == NULL && primitive->unfused != NULL ? follow_unfused(call)
                                                      : take_in(self, form, call, apply);
}

static bool outline_numbers(Outline *outline, const int64_t *numbers, size_t count) {
    if (!reserve_items(&outline->numbers, &outline->capacity, outline->count + count + 1,
                       sizeof *numbers)) {
        return false;
    }
    memcpy(outline->numbers + outline->count, numbers, count * sizeof *numbers);
    outline->count += count;
    return true;
}

static bool outline_shape(Outline *outline, const Array *array) {
    const NDShape *shape = array_shape(array);
    return outline_numbers(outline, shape->dims, (size_t)shape->ndim);
}

static bool outline_call(Outline *outline, Call call, const Array *result) {
    bool is_done = outline_numbers(outline, &(int64_t){(intptr_t)call.op}, 1);
    for (int item = 0; item < call.input_count && is_done; item++) {
        is_done = outline_shape(outline, call.inputs[item]);
    }
    return is_done && outline_shape(outline, result);
}

static bool has_every_input(const Call *call) {
    for (int item = 0; item < call->input_count; item++) {
        if (call->inputs[item] == NULL) {
            return false;
        }
    }
    return true;
}

static Array *follow(Call *call, Apply *apply) {
    Recording *self = recording();
    if (self->is_applying || !has_every_input(call)) {
        return apply(call);
    }
    Call given = *call; /* applying it may replace the inputs by others that do not last */
    bool was_nested = self->is_nested;
    bool is_own = !was_nested && strncmp(caller->site.function, "nd_call", strlen("nd_call")) != 0;
    self->is_nested = true;
    OWNED Array *result = check_plain_mode() ? follow_call(self, call, apply) : NULL;
    self->is_nested = was_nested;
    if (!check_nothing_missed(self) || result == NULL ||
        !outline_call(is_own ? self->outer : self->inner, given, result)) {
        self->has_failed = true;
        return NULL;
    }
    return array_retain(result);
}

/* The function gets copies, which it may write to. */
static NDArray **begin_inputs(Recording *self, const ArrayList *examples) {
    Model *model = self->model;
    NDArray **handles = model_allocate(model, examples->count + 1, sizeof(NDArray *));
    if (handles == NULL || !value_list_create(model, &model->body.inputs, examples->count)) {
        return NULL;
    }
    for (size_t item = 0; item < examples->count; item++) {
        OWNED Array *copy = recorded_copy(examples->items[item], NULL);
        Value *input = copy != NULL ? value_create(model, "") : NULL;
        if (input == NULL) {
            return NULL;
        }
        input->dtype = array_dtype(copy);
        input->follows_inputs = true;
        model->body.inputs.items[item] = shaped(input, array_shape(copy));
        handles[item] =
            storages_write(self, copy, input) ? array_into_handle(array_retain(copy)) : NULL;
    }
    return call_status() == ND_OK ? handles : NULL;
}

/* It waits for them, so that a failed kernel fails the recording. */
static bool end_outputs(Recording *self, const ArrayList *results) {
    Model *model = self->model;
    bool is_done = value_list_create(model, &model->body.outputs, results->count);
    for (size_t item = 0; item < results->count && is_done; item++) {
        Array *result = results->items[item];
        Value *output =
            shaped(EMIT(model, "Identity", storages_read(self, result)), array_shape(result));
        model->body.outputs.items[item] = output;
        is_done = output != NULL && outline_shape(self->outer, result) && array_wait(result);
    }
    return is_done;
}

static bool record(Recording *self, const Subject *subject, const ArrayList *examples) {
    ND_SCOPE;
    ND_DETAIL_MODE(false, false);
    NDArray **inputs =
        storages_name(self, subject->parameters) ? begin_inputs(self, examples) : NULL;
    OWNED_RESULTS Results results = {0};
    caller->tracer = &self->tracer;
    bool has_run =
        inputs != NULL && callback_run_all(subject->function, inputs, subject->user_data, &results);
    caller->tracer = NULL;
    if (has_run && self->has_failed) {
        return fault_from_failed_call(ND_ERROR_STATE, "a call in the function failed");
    }
    return has_run && check_nothing_missed(self) && end_outputs(self, &results.arrays);
}

Model *record_function(const Subject *subject, const ArrayList *examples, Outline *outer,
                       Outline *inner) {
    Recording self = {{follow, allows_read, note_write, note_draw},
                      model_create(),
                      storage_next_serial(),
                      .outer = outer,
                      .inner = inner};
    bool is_recorded = self.model != NULL && record(&self, subject, examples);
    names_end(&self.storages);
    if (!is_recorded) {
        model_release(self.model);
        return NULL;
    }
    model_prune(self.model);
    return self.model;
}
