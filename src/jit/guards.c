/* Whether a plan still stands for its function. */
#include "jit/jit.h"

bool plan_watches_hold(const Plan *plan) {
    for (size_t item = 0; item < plan->watches.count; item++) {
        const Watch *watch = &plan->watches.items[item];
        if (watch->read(watch->subject) != watch->value) {
            return false;
        }
    }
    return true;
}

/* The inputs' bindings come first. */
static bool is_an_input(const Plan *plan, const Storage *storage, Array *const *inputs) {
    const Binding *end = plan->bindings.items + plan->bindings.count;
    for (const Binding *own = plan->bindings.items; own < end && own->input != NO_NUMBER; own++) {
        if (inputs[own->input]->storage == storage) {
            return true;
        }
    }
    return false;
}

/* The key has the state of an input's storage. */
static bool binding_holds(const Plan *plan, const Binding *binding, Array *const *inputs) {
    Storage *storage = bound_storage(binding, inputs);
    if (binding->storage == NULL) {
        return true;
    }
    bool is_in_place = binding->input != NO_NUMBER
                           ? storage == binding->storage &&
                                 inputs[binding->input]->layout.offset == binding->offset
                           : !is_an_input(plan, storage, inputs);
    uint64_t changes = binding_state(storage) ^ binding->state;
    return is_in_place && (binding->is_read ? changes : changes & ~STATE_SUSPECT) == 0;
}

bool plan_holds(const Plan *plan, Array *const *inputs) {
    bool holds = plan_watches_hold(plan);
    for (size_t item = 0; item < plan->bindings.count && holds; item++) {
        holds = binding_holds(plan, &plan->bindings.items[item], inputs);
    }
    return holds;
}

bool plan_check_same(const Plan *earlier, const Plan *later) {
    size_t common = min_size(earlier->marks.count, later->marks.count);
    size_t same = 0;
    while (same < common &&
           earlier->marks.items[same].fingerprint == later->marks.items[same].fingerprint) {
        same++;
    }
    if (same == earlier->marks.count && same == later->marks.count &&
        earlier->gives_tuple == later->gives_tuple) {
        return true;
    }
    fault_record(ND_ERROR_STATE,
                 "under nd_jit, this did something else than in an earlier call, and replays "
                 "cannot follow that: a number, an array or a branch comes from C and has changed. "
                 "Pass it as an input (or name its bytes with .user_data_size)");
    if (same < later->marks.count) {
        fault_current()->site = later->marks.items[same].site;
    }
    return false;
}
