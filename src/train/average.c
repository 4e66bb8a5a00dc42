/* The exponential moving average of a model's arrays. */
#include "ndarray/array_handle.h"
#include "train/parameters.h"
#include <ndarray.h>
#include <stdlib.h>

static bool check_entries(const Dict *average, const Dict *model) {
    for (size_t item = 0; item < model->count; item++) {
        const DictEntry *entry = model->entries[item];
        const Array *own = dict_find(average, entry->name);
        if (own == NULL || array_is_quantised(entry->array)) {
            continue;
        }
        if (own->storage == entry->array->storage) {
            return FAIL(ND_ERROR_ARGUMENT,
                        "the average shares '%s' with the model; start with an empty dict",
                        entry->name);
        }
        if (!shape_equal(array_shape(own), array_shape(entry->array))) {
            return FAIL(ND_ERROR_SHAPE, "'%s' has shape %s in the model, but %s in the average",
                        entry->name, SHAPE_TEXT(array_shape(entry->array)),
                        SHAPE_TEXT(array_shape(own)));
        }
        if (dtype_widened(array_dtype(own)) != array_dtype(own)) {
            return FAIL(ND_ERROR_DTYPE,
                        "the average's '%s' has 16 bits, which would lose its small moves; start "
                        "with an empty dict",
                        entry->name);
        }
        if (!array_check_writable(own)) {
            fault_prefix("the average's '%s': ", entry->name);
            return false;
        }
    }
    return true;
}

static NDArray *handle_to(Array *array) {
    return array_into_handle(array_retain(array));
}

/* A quantised matrix never changes, so it is its own average. */
static Array *first_average(Array *array) {
    ND_SCOPE;
    if (array_is_quantised(array)) {
        return array_retain(array);
    }
    return array_from_handle(
        nd_identity(nd_cast(handle_to(array), dtype_widened(array_dtype(array)))));
}

static bool add_missing(Dict *average, const Dict *model, const size_t *ties) {
    OWNED_DICT Dict *fresh = dict_create();
    bool are_made = fresh != NULL;
    for (size_t item = 0; item < model->count && are_made; item++) {
        const DictEntry *entry = model->entries[item];
        if (dict_find(average, entry->name) == NULL) {
            Array *tied = dict_find(fresh, model->entries[ties[item]]->name);
            OWNED Array *copy = tied != NULL ? array_retain(tied) : first_average(entry->array);
            are_made = copy != NULL && dict_set(fresh, entry->name, copy);
        }
    }
    return are_made && dict_add_all(average, fresh);
}

/* Equal elements stay as they are, even if they are infinite. Integers are only copied. */
static void move_towards(Array *average, Array *target, double decay) {
    ND_SCOPE;
    NDArray *own = handle_to(average);
    NDArray *value =
        nd_cast(nd_as_in_context(handle_to(target), nd_context(own)), array_dtype(average));
    if (decay == 0 || !dtype_is_float(array_dtype(average))) {
        nd_assign(own, value);
        return;
    }
    NDArray *moved = nd_add(own, nd_multiply(nd_subtract(value, own), nd_scalar(1 - decay)));
    nd_where(nd_equal(own, value), own, moved, .out = own);
}

/* Names that share an array of the average move it once. */
static void move_all(const Dict *average, const Dict *model, double decay) {
    size_t *ties = dict_find_ties(average);
    for (size_t item = 0; ties != NULL && item < average->count && call_status() == ND_OK; item++) {
        const DictEntry *entry = average->entries[item];
        Array *target = dict_find(model, entry->name);
        if (ties[item] == item && target != NULL && !array_is_quantised(target)) {
            move_towards(entry->array, target, decay);
        }
    }
    free(ties);
}

NDStatus(nd_moving_average)(NDDict *average, NDDict *model, double decay,
                            const NDCallOptions *options) {
    PUBLIC_CALL(options);
    ND_PAUSE;
    OWNED_DICT Dict *self = dict_from_handle(average);
    OWNED_DICT Dict *source = self != NULL ? dict_from_handle(model) : NULL;
    bool is_valid = source != NULL &&
                    ((decay >= 0 && decay <= 1) ||
                     FAIL(ND_ERROR_ARGUMENT, "the decay must be from 0 to 1, not %g", decay)) &&
                    check_entries(self, source);
    size_t *ties = is_valid ? dict_find_ties(source) : NULL;
    /* Layers that ran on it before its first update gave it initial values, which are no average.
     */
    bool starts_now = ties != NULL && !self->is_loaded && self->layers != NULL;
    if (ties != NULL && add_missing(self, source, ties)) {
        self->is_loaded = true;
        move_all(self, source, starts_now ? 0 : decay);
    }
    free(ties);
    return call_status();
}
