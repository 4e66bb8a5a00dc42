/* Gradient checkpointing. The function is recorded as usual, and then its nodes drop their saved
 * values. When backward first needs one, the function is recorded again, and the new nodes give up
 * theirs. Since the first tape is the one replayed, arrays that the function merely captured get
 * their gradients too, and higher orders work. */
#include "dispatch/copy.h"
#include "dispatch/trace.h"
#include "ndarray/fusion/write.h"
#include "transforms/callback.h"
#include "transforms/transforms.h"

typedef struct Input {
    Array *held;
    bool is_tracked;
} Input;

typedef struct Recomputation {
    Recomputer recomputer; /* first, so that each can be found from the other */
    NDFunction function;
    UserData user_data;
    Site site;
    bool training;
    NDDType autocast;
    NDContext ctx;
    Levels *levels;
    uint64_t fingerprint;
    KeyLog keys;
    Array **values; /* each node's `saved` in turn; all NULL until the function has run again */
    size_t value_count;
    size_t input_count;
    Input inputs[];
} Recomputation;

static void destroy(Recomputer *recomputer) {
    Recomputation *self = (Recomputation *)recomputer;
    for (size_t item = 0; item < self->input_count; item++) {
        array_release(self->inputs[item].held);
    }
    for (size_t item = 0; self->values != NULL && item < self->value_count; item++) {
        array_release(self->values[item]);
    }
    levels_release(self->levels);
    free(self->values);
    free(self->keys.keys);
    free(self->user_data.copy);
    free(self);
}

static void release(Recomputation *self) {
    if (--self->recomputer.references == 0) {
        destroy(&self->recomputer);
    }
}

static bool has_any(Array *const *values, int count) {
    bool found = false;
    for (int item = 0; item < count; item++) {
        found = found || values[item] != NULL;
    }
    return found;
}

static void move_values(Array **to, Array **from, int count) {
    for (int item = 0; item < count; item++) {
        array_release(to[item]);
        to[item] = from[item];
        from[item] = NULL;
    }
}

static size_t count_values(const Trace *trace) {
    size_t count = 0;
    for (size_t item = 0; item < trace->node_count; item++) {
        count += (size_t)trace->nodes[item]->saved_count;
    }
    return count;
}

/* Both passes get copies, so the function cannot tell them apart. The handles are replaced. */
static NDArray *run_pass(const Recomputation *self, Trace *trace, NDArray **inputs) {
    uint64_t first_serial = storage_next_serial();
    for (size_t item = 0; item < self->input_count; item++) {
        OWNED Array *input = array_from_handle(inputs[item]);
        inputs[item] = array_into_handle(recorded_copy(input, NULL));
    }
    if (call_status() != ND_OK) {
        return NULL;
    }
    trace_start(trace, first_serial);
    NDArray *result = callback_run(self->function, inputs, self->user_data.pointer);
    trace_stop(trace);
    return result;
}

static bool repeat_with(Recomputation *self, NDArray **inputs) {
    for (size_t item = 0; item < self->input_count; item++) {
        const Input *input = &self->inputs[item];
        inputs[item] = array_into_handle(array_view(input->held, &input->held->layout));
        if (input->is_tracked) {
            nd_attach_grad(inputs[item]);
        }
    }
    Trace trace = {&self->keys, .is_repeat = true};
    bool is_same = run_pass(self, &trace, inputs) != NULL &&
                   trace.fingerprint == self->fingerprint &&
                   count_values(&trace) == self->value_count;
    for (size_t item = 0, slot = 0; item < trace.node_count && is_same; item++) {
        TapeNode *node = trace.nodes[item];
        move_values(&self->values[slot], node->saved, node->saved_count);
        slot += (size_t)node->saved_count;
    }
    trace_free(&trace);
    if (!is_same && call_status() == ND_OK) {
        fault_record(
            ND_ERROR_AUTOGRAD,
            "in backward, the function did something else than before: an array, a number or a "
            "keyword that it uses has changed; pass such an array as an input, and have such a "
            "number copied with .user_data_size");
        fault_current()->site = self->site;
    }
    return is_same;
}

static bool repeat(Recomputation *self) {
    ND_SCOPE;
    ND_CONTEXT(self->ctx);
    ND_DETAIL_MODE(true, self->training);
    ND_AUTOCAST(self->autocast);
    AT_LEVELS(self->levels);
    NDArray **inputs = allocate_zeroed(self->input_count + 1, sizeof(NDArray *));
    bool repeated = inputs != NULL && repeat_with(self, inputs);
    free(inputs);
    return repeated;
}

bool recompute_saved(TapeNode *node) {
    Recomputation *self = (Recomputation *)node->recomputer;
    Array **kept = &self->values[node->slot];
    self->recomputer.references++;
    bool found = has_any(kept, node->saved_count) || repeat(self);
    move_values(node->saved, kept, node->saved_count);
    release(self);
    return found;
}

/* If there is no memory for the table, the nodes simply keep their values. */
static void drop_values(Recomputation *self, const Trace *trace) {
    self->fingerprint = trace->fingerprint;
    self->value_count = count_values(trace);
    self->values = calloc(self->value_count + 1, sizeof(Array *));
    for (size_t item = 0, slot = 0; item < trace->node_count && self->values != NULL; item++) {
        TapeNode *node = trace->nodes[item];
        if (has_any(node->saved, node->saved_count)) {
            node_drop_saved(node);
            node->recomputer = &self->recomputer;
            node->slot = slot;
            self->recomputer.references++;
        }
        slot += (size_t)node->saved_count;
    }
}

static NDArray *run_first_pass(Recomputation *self, NDArray **inputs) {
    for (size_t item = 0; item < self->input_count; item++) {
        OWNED Array *array = array_from_handle(inputs[item]);
        Array *held = array != NULL ? array_hold(array, HELD_BY_TAPE) : NULL;
        if (held == NULL) {
            return NULL;
        }
        self->inputs[item] = (Input){held, tape_node_of(array) != NULL};
    }
    Trace trace = {&self->keys};
    NDArray *result = run_pass(self, &trace, inputs);
    if (result != NULL && !trace.must_keep_values) {
        drop_values(self, &trace);
    }
    trace_free(&trace);
    return result;
}

NDArray *(nd_autograd_checkpoint)(NDFunction function, NDList inputs,
                                  const NDCheckpointOptions *options) {
    PUBLIC_CALL(options);
    NDCheckpointOptions chosen = {ND_DEFAULTS(NDCheckpointOptions)};
    NDArray **handles =
        call_read_options(&chosen, sizeof chosen, options) ? list_copy(inputs) : NULL;
    Recomputation *self =
        handles != NULL ? allocate_zeroed(1, sizeof *self + inputs.count * sizeof(Input)) : NULL;
    OWNED Array *result = NULL;
    if (self != NULL) {
        ND_SCOPE;
        *self = (Recomputation){{1, destroy},
                                function,
                                .site = call_site(),
                                .training = nd_is_training(),
                                .autocast = nd_autocast_dtype(),
                                .ctx = nd_default_context(),
                                .levels = levels_retain(caller->levels),
                                .input_count = inputs.count};
        if (user_data_keep(&self->user_data, chosen.user_data, chosen.user_data_size)) {
            result = array_from_handle(run_first_pass(self, handles));
        }
        release(self);
    }
    free(handles);
    return array_into_handle(array_retain(result));
}
