/* An optimizer's life and settings. */
#include "train/optimizer.h"

#include "base/call.h"
#include "base/memory.h"
#include "ndarray/devices.h"
#include "ndarray/fusion/recipe.h"
#include "ndarray/handle.h"
#include "ndarray/interop/transfer.h"
#include "train/parameters.h"
#include <fnmatch.h>
#include <math.h>
#include <string.h>

bool check_range(const char *name, double value, double limit) {
    return (value >= 0 && value < limit) ||
           FAIL(ND_ERROR_ARGUMENT, "%s is %g, but must be at least 0 and less than %g", name, value,
                limit);
}

static void slot_clear(Slot *slot) {
    array_release(slot->parameter);
    array_release(slot->steps);
    array_release(slot->master);
    for (int item = 0; item < MOST_STATES; item++) {
        array_release(slot->states[item]);
    }
    *slot = (Slot){0};
}

static Array *host_counter(void) {
    OWNED Array *zero =
        host_device() != NULL ? array_constant(&ND_SHAPE(1), ND_INT64, host_device(), 0) : NULL;
    return zero != NULL && storage_compute(zero->storage) ? array_retain(zero) : NULL;
}

bool slot_prepare(Slot *slot, const Rule *rule, Array *parameter) {
    if (slot->parameter == parameter) {
        return true;
    }
    slot_clear(slot);
    slot->steps = host_counter();
    bool ready = slot->steps != NULL;
    for (int item = 0; item < rule->state_count && ready; item++) {
        slot->states[item] =
            array_constant(array_shape(parameter), dtype_widened(array_dtype(parameter)),
                           array_device(parameter), 0);
        ready = slot->states[item] != NULL && storage_compute(slot->states[item]->storage);
    }
    slot->parameter = ready ? array_retain(parameter) : NULL;
    return ready;
}

/* Where parameters share a storage, its version also counts the steps of the others. Writes to such
 * a parameter, like those to shared memory, are noticed by the update, which compares the values.
 */
bool slot_has_master(const Slot *slot) {
    const Storage *storage = slot->parameter->storage;
    return slot->master != NULL && (slot->master_version == storage->version ||
                                    array_size(slot->parameter) < storage->count);
}

void optimizer_state_clear(OptimizerState *state) {
    for (size_t item = 0; item < state->slot_count; item++) {
        slot_clear(&state->slots[item]);
    }
    free(state->slots);
    array_release(state->loss_scale);
    *state = (OptimizerState){0};
}

void optimizer_release(Optimizer *optimizer) {
    if (optimizer == NULL || --optimizer->references > 0) {
        return;
    }
    optimizer_state_clear(&(OptimizerState){optimizer->slots, optimizer->slot_count,
                                            .loss_scale = optimizer->loss_scale});
    for (size_t item = 0; item < optimizer->factors.count; item++) {
        free(optimizer->factors.patterns[item].pattern);
    }
    free(optimizer->factors.patterns);
    free(optimizer->factors.of_entries);
    dict_release(optimizer->exempt_patterns);
    dict_release(optimizer->exempt_names);
    array_release(optimizer->verdict);
    array_release(optimizer->report);
    dict_release(optimizer->parameters);
    free(optimizer);
}

void optimizer_release_subject(void *optimizer) {
    optimizer_release(optimizer);
}

static const HandleType optimizer_type = {"an optimizer", optimizer_release_subject};

Optimizer *optimizer_from_handle(NDOptimizer *handle) {
    Optimizer *optimizer = handle_object(handle, &optimizer_type);
    if (optimizer != NULL) {
        optimizer->references++;
    }
    return optimizer;
}

NDOptimizer *optimizer_create(NDDict *parameters, Rule rule, const Hyperparameters *values) {
    Optimizer *optimizer =
        call_check_not_in_jit("making an optimizer") ? allocate(sizeof *optimizer) : NULL;
    if (optimizer == NULL) {
        return NULL;
    }
    *optimizer = (Optimizer){1, dict_from_handle(parameters), rule, *values};
    optimizer->exempt_names = optimizer->parameters != NULL ? dict_create() : NULL;
    optimizer->exempt_patterns = optimizer->exempt_names != NULL ? dict_create() : NULL;
    optimizer->verdict = optimizer->exempt_patterns != NULL ? host_counter() : NULL;
    optimizer->report = optimizer->verdict != NULL ? host_counter() : NULL;
    /* Until its zero is written, the buffer may still bear a former owner's poison. */
    if (optimizer->report == NULL || !array_wait(optimizer->report)) {
        optimizer_release(optimizer);
        return NULL;
    }
    return handle_create(&optimizer_type, optimizer);
}

static Optimizer *for_its_settings(NDOptimizer *handle) {
    return call_check_not_in_jit("setting or reading an optimizer's settings")
               ? handle_object(handle, &optimizer_type)
               : NULL;
}

static bool check_pattern(const Dict *parameters, const char *pattern) {
    if (pattern == NULL) {
        return fault_from_failed_call(ND_ERROR_ARGUMENT, "the pattern is NULL");
    }
    for (size_t item = 0; item < parameters->count; item++) {
        if (fnmatch(pattern, parameters->entries[item]->name, 0) == 0) {
            return true;
        }
    }
    return FAIL(ND_ERROR_KEY,
                "no parameter's name matches '%s' (a layer's are NAME.*, and it makes them at its "
                "first call)",
                pattern);
}

static bool is_plain_name(const Dict *parameters, const char *pattern) {
    return pattern != NULL && strpbrk(pattern, "*?[\\") == NULL &&
           dict_find(parameters, pattern) != NULL;
}

bool optimizer_exempts(Optimizer *optimizer, size_t position) {
    const char *name = optimizer->parameters->entries[position]->name;
    Slot *slot = &optimizer->slots[position];
    const Dict *patterns = optimizer->exempt_patterns;
    while (!slot->matches_pattern && slot->patterns_tried < patterns->count) {
        slot->matches_pattern =
            fnmatch(patterns->entries[slot->patterns_tried++]->name, name, 0) == 0;
    }
    return slot->matches_pattern || dict_find(optimizer->exempt_names, name) != NULL;
}

NDStatus(nd_optimizer_exempt_from_decay)(NDOptimizer *optimizer, const char *pattern,
                                         const NDCallOptions *options) {
    PUBLIC_CALL(options);
    Optimizer *self = for_its_settings(optimizer);
    if (self != NULL && is_plain_name(self->parameters, pattern)) {
        dict_set(self->exempt_names, pattern, dict_find(self->parameters, pattern));
    } else if (self != NULL && check_pattern(self->parameters, pattern)) {
        dict_set(self->exempt_patterns, pattern, NULL);
    }
    return call_status();
}

NDStatus(nd_optimizer_scale_learning_rate)(NDOptimizer *optimizer, const char *pattern,
                                           double factor, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    Optimizer *self = for_its_settings(optimizer);
    if (self == NULL || !check_range("the factor", factor, INFINITY) ||
        !check_pattern(self->parameters, pattern)) {
        return call_status();
    }
    RateFactors *factors = &self->factors;
    bool has_room = reserve_items(&factors->patterns, &factors->capacity, factors->count + 1,
                                  sizeof(RatePattern));
    char *copy = has_room ? copy_string(pattern) : NULL;
    if (copy == NULL) {
        return call_status();
    }
    /* A pattern that is given at every step must not pile up. */
    size_t kept = 0;
    for (size_t item = 0; item < factors->count; item++) {
        if (strcmp(factors->patterns[item].pattern, pattern) == 0) {
            free(factors->patterns[item].pattern);
        } else {
            factors->patterns[kept++] = factors->patterns[item];
        }
    }
    factors->patterns[kept] = (RatePattern){copy, factor};
    factors->count = kept + 1;
    free(factors->of_entries);
    factors->of_entries = NULL;
    return ND_OK;
}

/* Any name of a tied weight sets the factor of the first, under which it is updated. */
bool optimizer_find_factors(Optimizer *optimizer) {
    RateFactors *factors = &optimizer->factors;
    const Dict *parameters = optimizer->parameters;
    if (factors->count == 0 ||
        (factors->of_entries != NULL && factors->changes == parameters->changes)) {
        return true;
    }
    size_t *ties = dict_find_ties(parameters);
    free(factors->of_entries);
    factors->of_entries =
        ties != NULL ? allocate_zeroed(parameters->count + 1, sizeof(double)) : NULL;
    factors->changes = parameters->changes;
    for (size_t item = 0; factors->of_entries != NULL && item < parameters->count; item++) {
        factors->of_entries[item] = 1;
    }
    for (size_t rule = 0; factors->of_entries != NULL && rule < factors->count; rule++) {
        for (size_t item = 0; item < parameters->count; item++) {
            if (fnmatch(factors->patterns[rule].pattern, parameters->entries[item]->name, 0) == 0) {
                factors->of_entries[ties[item]] = factors->patterns[rule].factor;
            }
        }
    }
    free(ties);
    return factors->of_entries != NULL;
}

double optimizer_rate_of(const Optimizer *optimizer, size_t position) {
    const double *factors = optimizer->factors.of_entries;
    return optimizer->values.learning_rate * (factors != NULL ? factors[position] : 1);
}

NDStatus(nd_optimizer_set_learning_rate)(NDOptimizer *optimizer, double learning_rate,
                                         const NDCallOptions *options) {
    PUBLIC_CALL(options);
    Optimizer *self = for_its_settings(optimizer);
    if (self != NULL && check_range("the learning rate", learning_rate, INFINITY)) {
        self->values.learning_rate = learning_rate;
    }
    return call_status();
}

double(nd_optimizer_learning_rate)(NDOptimizer *optimizer, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    const Optimizer *self = for_its_settings(optimizer);
    return self != NULL ? self->values.learning_rate : NAN;
}
