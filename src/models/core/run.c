/* A run goes through the nodes in order.
 *
 * For inference, the values that follow from the weights alone are computed once, and are cached
 * until a weight changes. That takes the place of folding them at import, and so leaves the weights
 * free to be trained or loaded. */
#include "models/core/run.h"

#include "base/fingerprint.h"
#include "dispatch/copy.h"
#include "ndarray/capture.h"
#include "ndarray/fusion/recipe.h"

static void call_rule(NodeCall *self) {
    ND_SCOPE;
    NDArray *first = self->node->rule->run(self);
    if (first != ND_ABSENT && call_status() == ND_OK) {
        give_output(self, 0, first);
    }
    arena_end(&self->scratch);
}

static bool run_node(Run *run, const Node *node) {
    NodeCall call = {run, node};
    if (node->is_on_host) {
        ASIDE(nd_cpu(0));
        call_rule(&call);
    } else {
        call_rule(&call);
    }
    if (call_status() != ND_OK) {
        fault_prefix("in the model's %s%s%s: ", node->type, *node->name != '\0' ? " node " : "",
                     node->name);
        return false;
    }
    call_catch_up();
    return true;
}

static bool is_on_path(const Run *run, const Node *node) {
    return node->path == PATH_BOTH || node->path == run->path;
}

bool body_run(Run *run, const Body *body) {
    for (const Node *node = body->first; node != NULL; node = node->next) {
        bool is_due = is_on_path(run, node) && !(node->is_derived && run->has_cache);
        if (is_due && !run_node(run, node)) {
            return false;
        }
        for (const Value *value = node->expiring; value != NULL; value = value->next_to_expire) {
            slot_set(run, value, (Slot){0});
        }
    }
    return true;
}

/* It changes whenever a weight is written or replaced. Shared memory may change unseen, and has 0.
 */
static uint64_t stamp_of(const void *subject) {
    const Dict *weights = ((const Model *)subject)->weights;
    uint64_t stamp = weights->changes;
    for (size_t item = 0; item < weights->count; item++) {
        const Array *weight = weights->entries[item]->array;
        if (array_is_shared(weight)) {
            return 0;
        }
        stamp = fingerprint_add(stamp, weight->storage->version);
    }
    return stamp | 1U;
}

static bool run_derived_nodes(Run *run) {
    const Model *model = run->model;
    for (const Node *node = model->body.first; node != NULL; node = node->next) {
        if (node->is_derived && is_on_path(run, node) && !run_node(run, node)) {
            return false;
        }
    }
    for (size_t item = 0; item < model->value_count; item++) {
        const Array *array = run->slots[item].array;
        if (!model->values[item]->is_cached) {
            slot_set(run, model->values[item], (Slot){0});
        } else if (array != NULL && !storage_compute(array->storage)) {
            return false;
        }
    }
    return true;
}

static bool renew_cache(Model *model, uint64_t stamp) {
    ASIDE(model->device->context);
    Run run = {model, allocate_zeroed(model->value_count + 1, sizeof(Slot)), PATH_FOLDED};
    if (run.slots == NULL || !run_derived_nodes(&run)) {
        slots_free(model, run.slots);
        return false;
    }
    slots_free(model, model->cache);
    model->cache = run.slots;
    model->cache_stamp = stamp;
    return true;
}

static void release_subject(void *model) {
    model_release(model);
}

/* A function of the user's that is traced or replayed may write the weights between its calls. */
static bool is_plain_inference(void) {
    return !caller->mode.recording && !caller->mode.training && caller->jit_call == NULL &&
           caller->trace == NULL && caller->tracer == NULL;
}

static bool choose_path(Run *run) {
    Model *model = run->model;
    uint64_t stamp = is_plain_inference() ? stamp_of(model) : 0;
    if (stamp == 0) {
        dict_note_use(model->weights);
        return true;
    }
    if (stamp != model->cache_stamp && !renew_cache(model, stamp)) {
        return false;
    }
    model->references += capture_watch(stamp_of, model, release_subject);
    for (size_t item = 0; item < model->value_count; item++) {
        run->slots[item].array = array_retain(model->cache[item].array);
    }
    run->path = PATH_FOLDED;
    run->has_cache = true;
    return true;
}

/* An output may be a view of an input, a weight or the cache, which the user must not write to. */
static bool copy_outputs(Run *run, ArrayList *results) {
    ValueList outputs = run->model->body.outputs;
    for (size_t item = 0; item < outputs.count; item++) {
        Array *output = slot_on_device(run, outputs.items[item]);
        if (output == NULL || !array_list_add(results, recorded_copy(output, NULL))) {
            return false;
        }
    }
    return true;
}

bool model_run(Model *model, const ArrayList *inputs, ArrayList *results) {
    ND_CONTEXT(model->device->context);
    Run run = {model, allocate_zeroed(model->value_count + 1, sizeof(Slot)), PATH_PLAIN};
    bool is_done = run.slots != NULL && choose_path(&run);
    for (size_t item = 0; item < inputs->count && is_done; item++) {
        slot_set(&run, model->body.inputs.items[item], (Slot){.array = inputs->items[item]});
    }
    is_done = is_done && body_run(&run, &model->body) && copy_outputs(&run, results);
    slots_free(model, run.slots);
    return is_done;
}
