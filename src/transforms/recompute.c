/* Gradient checkpointing. The function is recorded as usual, and then its nodes drop their saved
 * values. When backward first needs one, the function is recorded again, and the new nodes give up
 * theirs. Since the first tape is the one replayed, arrays that the function merely captured get
 * their gradients too, and higher orders work. */
#include "transforms/recompute.h"

#include "dispatch/fingerprint.h"
#include "ndarray/fusion/write.h"
#include "ops/families.h"
#include "transforms/callback.h"

typedef struct Input {
    Array *held;
    bool is_tracked;
} Input;

typedef struct Checkpoint {
    Keeper keeper; /* first, so that each can be found from the other */
    NDFunction function;
    UserData user_data;
    Site site;
    bool training;
    NDContext ctx;
    uint64_t fingerprint;
    uint64_t *keys;
    size_t key_count;
    size_t key_capacity;
    SavedValues *values; /* for each node; empty until the function has run again */
    size_t node_count;
    size_t input_count;
    Input inputs[];
} Checkpoint;

/* One pass through the function. */
typedef struct Pass {
    Checkpoint *checkpoint;
    struct Pass *enclosing;
    bool is_repeat;
    uint64_t first_serial;    /* older storages were captured */
    uint64_t fingerprint;     /* of the calls, and of the captured arrays that they read */
    bool reads_shared_memory; /* which may change with no sign, so its values must be kept */
    size_t keys_used;
    TapeNode **nodes;
    size_t node_count;
    size_t node_capacity;
} Pass;

static _Thread_local Pass *current_pass;

static void mix_in(Pass *pass, uint64_t value) {
    pass->fingerprint = fingerprint_add(pass->fingerprint, value);
}

static void mix_into_all(uint64_t value) {
    for (Pass *pass = current_pass; pass != NULL; pass = pass->enclosing) {
        mix_in(pass, value);
    }
}

void checkpoint_note_call(const Call *call) {
    if (current_pass != NULL) {
        mix_into_all(fingerprint_of_call(call));
    }
}

void checkpoint_note_bytes(const void *bytes, size_t size) {
    if (current_pass != NULL) {
        mix_into_all(fingerprint_of_bytes(bytes, size));
    }
}

Pass *checkpoint_look_away(void) {
    Pass *pass = current_pass;
    current_pass = NULL;
    return pass;
}

void checkpoint_look_back(Pass *const *pass) {
    current_pass = *pass;
}

void checkpoint_note_read(const Array *array) {
    const Storage *storage = array->storage;
    for (Pass *pass = current_pass; pass != NULL; pass = pass->enclosing) {
        pass->reads_shared_memory |= array_is_shared(array);
        if (storage->serial < pass->first_serial) {
            mix_in(pass, storage->serial);
            mix_in(pass, storage->version);
        }
    }
}

bool checkpoint_note(const Call *call, TapeNode *node) {
    for (int item = 0; item < call->input_count && current_pass != NULL; item++) {
        checkpoint_note_read(call->inputs[item]);
    }
    Pass *pass = current_pass;
    if (pass == NULL || node == NULL || node->released) {
        return true;
    }
    mix_in(pass, pass->node_count);
    if (!reserve_items(&pass->nodes, &pass->node_capacity, pass->node_count + 1,
                       sizeof(TapeNode *))) {
        return false;
    }
    pass->nodes[pass->node_count++] = node_retain(node);
    return true;
}

bool checkpoint_is_repeating(void) {
    const Pass *pass = current_pass;
    while (pass != NULL && !pass->is_repeat) {
        pass = pass->enclosing;
    }
    return pass != NULL;
}

/* Recurses once for each checkpoint that encloses another. */
static uint64_t key_for(Pass *pass, uint64_t (*draw)(void)) {
    if (pass == NULL) {
        return draw();
    }
    Checkpoint *checkpoint = pass->checkpoint;
    size_t number = pass->keys_used++;
    if (pass->is_repeat) {
        return number < checkpoint->key_count ? checkpoint->keys[number] : 0;
    }
    uint64_t key = key_for(pass->enclosing, draw);
    if (reserve_items(&checkpoint->keys, &checkpoint->key_capacity, number + 1, sizeof key)) {
        checkpoint->keys[checkpoint->key_count++] = key;
    }
    return key;
}

uint64_t checkpoint_next_key(uint64_t (*draw)(void)) {
    return key_for(current_pass, draw);
}

void saved_values_release(SavedValues *values) {
    for (int item = 0; item < MOST_SAVED_INPUTS; item++) {
        array_release(values->inputs[item]);
    }
    array_release(values->output);
    *values = (SavedValues){0};
}

static SavedValues borrow_values(const TapeNode *node) {
    SavedValues values = {.output = node->saved_output};
    for (int item = 0; item < node->edge_count && item < MOST_SAVED_INPUTS; item++) {
        values.inputs[item] = node->edges[item].saved;
    }
    return values;
}

static SavedValues take_values(TapeNode *node) {
    SavedValues values = borrow_values(node);
    for (int item = 0; item < node->edge_count && item < MOST_SAVED_INPUTS; item++) {
        node->edges[item].saved = NULL;
    }
    node->saved_output = NULL;
    return values;
}

static bool has_values(const SavedValues *values) {
    bool has_any = values->output != NULL;
    for (int item = 0; item < MOST_SAVED_INPUTS; item++) {
        has_any = has_any || values->inputs[item] != NULL;
    }
    return has_any;
}

static void destroy(Keeper *keeper) {
    Checkpoint *checkpoint = (Checkpoint *)keeper;
    for (size_t item = 0; item < checkpoint->input_count; item++) {
        array_release(checkpoint->inputs[item].held);
    }
    for (size_t item = 0; checkpoint->values != NULL && item < checkpoint->node_count; item++) {
        saved_values_release(&checkpoint->values[item]);
    }
    free(checkpoint->values);
    free(checkpoint->keys);
    free(checkpoint->user_data.copy);
    free(checkpoint);
}

/* Both passes get copies, so the function cannot tell them apart. The handles are replaced. */
static NDArray *run_pass(Pass *pass, NDArray **inputs) {
    Checkpoint *checkpoint = pass->checkpoint;
    pass->first_serial = storage_next_serial();
    for (size_t item = 0; item < checkpoint->input_count; item++) {
        inputs[item] = nd_identity(inputs[item]);
    }
    if (call_status() != ND_OK) {
        return NULL;
    }
    Pass *interrupted = current_pass;
    pass->enclosing = pass->is_repeat ? NULL : interrupted;
    current_pass = pass;
    NDArray *result = callback_run(checkpoint->function, inputs, checkpoint->user_data.pointer);
    current_pass = interrupted;
    mix_in(pass, pass->keys_used);
    return result;
}

static void end_pass(Pass *pass) {
    for (size_t item = 0; item < pass->node_count; item++) {
        node_release(pass->nodes[item]);
    }
    free(pass->nodes);
}

static bool repeat_with(Checkpoint *checkpoint, NDArray **inputs) {
    for (size_t item = 0; item < checkpoint->input_count; item++) {
        const Input *input = &checkpoint->inputs[item];
        inputs[item] = array_into_handle(array_view(input->held, &input->held->layout));
        if (input->is_tracked) {
            nd_attach_grad(inputs[item]);
        }
    }
    Pass pass = {checkpoint, .is_repeat = true};
    bool is_same = run_pass(&pass, inputs) != NULL && pass.fingerprint == checkpoint->fingerprint &&
                   pass.node_count == checkpoint->node_count;
    for (size_t item = 0; item < pass.node_count && is_same; item++) {
        saved_values_release(&checkpoint->values[item]);
        checkpoint->values[item] = take_values(pass.nodes[item]);
    }
    end_pass(&pass);
    if (!is_same && call_status() == ND_OK) {
        fault_record(
            ND_ERROR_AUTOGRAD,
            "in backward, the function did something else than before: an array, a number or a "
            "keyword that it uses has changed; pass such an array as an input, and have such a "
            "number copied with .user_data_size");
        fault_current()->site = checkpoint->site;
    }
    return is_same;
}

static bool repeat(Checkpoint *checkpoint) {
    ND_SCOPE;
    ND_CONTEXT(checkpoint->ctx);
    ND_DETAIL_MODE(true, checkpoint->training);
    NDArray **inputs = allocate_zeroed(checkpoint->input_count + 1, sizeof(NDArray *));
    bool repeated = inputs != NULL && repeat_with(checkpoint, inputs);
    free(inputs);
    return repeated;
}

static void release(Checkpoint *checkpoint) {
    if (--checkpoint->keeper.references == 0) {
        destroy(&checkpoint->keeper);
    }
}

bool saved_values_of(TapeNode *node, SavedValues *values) {
    Checkpoint *checkpoint = (Checkpoint *)node->keeper;
    if (checkpoint == NULL) {
        *values = borrow_values(node);
        for (int item = 0; item < MOST_SAVED_INPUTS; item++) {
            array_retain(values->inputs[item]);
        }
        array_retain(values->output);
        return true;
    }
    SavedValues *kept = &checkpoint->values[node->slot];
    checkpoint->keeper.references++;
    bool found = has_values(kept) || repeat(checkpoint);
    *values = *kept;
    *kept = (SavedValues){0};
    release(checkpoint);
    return found;
}

/* If there is no memory for the table, the nodes simply keep their values. */
static void drop_values(Checkpoint *checkpoint, const Pass *pass) {
    checkpoint->fingerprint = pass->fingerprint;
    checkpoint->node_count = pass->node_count;
    checkpoint->values = calloc(pass->node_count + 1, sizeof(SavedValues));
    for (size_t item = 0; item < pass->node_count && checkpoint->values != NULL; item++) {
        TapeNode *node = pass->nodes[item];
        SavedValues values = take_values(node);
        if (has_values(&values)) {
            node->keeper = &checkpoint->keeper;
            node->slot = item;
            checkpoint->keeper.references++;
        }
        saved_values_release(&values);
    }
}

static NDArray *run_first_pass(Checkpoint *checkpoint, NDArray **inputs) {
    for (size_t item = 0; item < checkpoint->input_count; item++) {
        OWNED Array *array = array_from_handle(inputs[item]);
        Array *held = array != NULL ? array_hold(array, HELD_BY_TAPE) : NULL;
        if (held == NULL) {
            return NULL;
        }
        checkpoint->inputs[item] = (Input){held, tape_node_of(array) != NULL};
    }
    Pass pass = {checkpoint};
    NDArray *result = run_pass(&pass, inputs);
    if (result != NULL && !pass.reads_shared_memory) {
        drop_values(checkpoint, &pass);
    }
    end_pass(&pass);
    return result;
}

NDArray *(nd_autograd_checkpoint)(NDFunction function, NDList inputs,
                                  const NDCheckpointOptions *options) {
    PUBLIC_CALL(options);
    NDCheckpointOptions chosen = {ND_DEFAULTS(NDCheckpointOptions)};
    NDArray **handles =
        call_read_options(&chosen, sizeof chosen, options) ? list_copy(inputs) : NULL;
    Checkpoint *checkpoint =
        handles != NULL ? allocate_zeroed(1, sizeof *checkpoint + inputs.count * sizeof(Input))
                        : NULL;
    OWNED Array *result = NULL;
    if (checkpoint != NULL) {
        ND_SCOPE;
        *checkpoint = (Checkpoint){{1, destroy},
                                   function,
                                   .site = call_site(),
                                   .training = nd_is_training(),
                                   .ctx = nd_default_context(),
                                   .input_count = inputs.count};
        if (user_data_keep(&checkpoint->user_data, chosen.user_data, chosen.user_data_size)) {
            result = array_from_handle(run_first_pass(checkpoint, handles));
        }
        release(checkpoint);
    }
    free(handles);
    return array_into_handle(array_retain(result));
}
