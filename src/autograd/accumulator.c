/* Summing gradients over views. */
#include "autograd/accumulator.h"

#include "base/call.h"
#include "base/memory.h"
#include "ndarray/fusion/immediate.h"
#include "ndarray/interop/transfer.h"

enum {
    FEWEST_ELEMENTS_TO_SETTLE = 1 << 18,
    FEWEST_TERMS_TO_WIDEN = 3
};

void accumulator_expect(Accumulator *sum, int terms) {
    sum->narrow_terms = (int)min_int64(sum->narrow_terms + terms, FEWEST_TERMS_TO_WIDEN);
}

static bool is_widened(const Accumulator *sum) {
    return sum->narrow_terms == FEWEST_TERMS_TO_WIDEN;
}

static Array *zeros_for(const Accumulator *sum, const NDShape *shape) {
    NDDType dtype = is_widened(sum) ? ND_FLOAT32 : sum->node->dtype;
    return array_constant(shape, dtype, sum->node->device, 0);
}

/* Uses up `value`, which may be NULL, and gives it in the node's dtype. */
static Array *narrowed(const Accumulator *sum, Array *value) {
    if (value == NULL || !is_widened(sum)) {
        return value;
    }
    OWNED Array *wide = value;
    return sum->arithmetic->cast(wide, sum->node->dtype);
}

static bool copy_into(const Accumulator *sum, Array *flat, const Layout *layout, Array *value) {
    OWNED Array *region = value != NULL ? array_view_with_history(flat, layout) : NULL;
    OWNED Array *written = region != NULL ? sum->arithmetic->copy(value, region) : NULL;
    return written != NULL;
}

static bool spread(Accumulator *sum) {
    if (sum->is_spread) {
        return true;
    }
    OWNED Array *flat = zeros_for(sum, &ND_SHAPE(sum->node->storage_count));
    if (flat == NULL || !copy_into(sum, flat, &sum->covered, sum->value)) {
        return false;
    }
    array_release(sum->value);
    sum->value = array_retain(flat);
    sum->covered = flat->layout;
    sum->is_spread = true;
    return true;
}

static bool add_in_place(Accumulator *sum, const Layout *layout, Array *gradient) {
    OWNED Array *region = spread(sum) ? array_view_with_history(sum->value, layout) : NULL;
    OWNED Array *written = region != NULL ? sum->arithmetic->add(region, gradient, region) : NULL;
    return written != NULL;
}

/* A deferred sum keeps all of its terms alive, so a large one is computed at every second term. */
static bool settle(Accumulator *sum) {
    if (++sum->waiting_terms < 2 || array_size(sum->value) < FEWEST_ELEMENTS_TO_SETTLE) {
        return true;
    }
    sum->waiting_terms = 0;
    return storage_compute(sum->value->storage);
}

/* A small sum that is neither recorded nor traced grows where it is, which spares a new array. */
static Immediacy add_at_once(Array *total, Array *term) {
    if (caller->mode.recording || caller->trace != NULL || !array_is_spare(total) ||
        term->storage->buffer == NULL || !shape_equal(array_shape(total), array_shape(term))) {
        return IMMEDIATE_UNSUITED;
    }
    Formula sum = {OP_ADD, array_dtype(total), {total, term}};
    Immediacy outcome = immediate_compute(total, &sum);
    if (outcome == IMMEDIATE_BLOCKED) {
        outcome = array_compute_into(total, &sum) ? IMMEDIATE_DONE : IMMEDIATE_FAILED;
    }
    total->storage->truths = TRUTHS_NONE;
    return outcome;
}

static bool add_term(Accumulator *sum, const Layout *layout, Array *gradient) {
    if (sum->value == NULL) {
        sum->value = array_retain(gradient);
        sum->covered = *layout;
        return true;
    }
    if (sum->is_spread || !layout_same_order(&sum->covered, layout)) {
        return add_in_place(sum, layout, gradient);
    }
    Immediacy outcome = add_at_once(sum->value, gradient);
    if (outcome != IMMEDIATE_UNSUITED) {
        return outcome == IMMEDIATE_DONE;
    }
    OWNED Array *alike = sum->arithmetic->reshape(gradient, &sum->covered.shape);
    Array *total = alike != NULL ? sum->arithmetic->add(sum->value, alike, NULL) : NULL;
    if (total != NULL) {
        array_release(sum->value);
        sum->value = total;
    }
    return total != NULL && settle(sum);
}

bool accumulator_add(Accumulator *sum, const Layout *layout, Array *gradient) {
    if (!is_widened(sum) || array_dtype(gradient) == ND_FLOAT32) {
        return add_term(sum, layout, gradient);
    }
    OWNED Array *wide = sum->arithmetic->cast(gradient, ND_FLOAT32);
    return wide != NULL && add_term(sum, layout, wide);
}

Array *accumulator_lend(Accumulator *sum, const Layout *layout) {
    Array *total = sum->value;
    if (total == NULL || is_widened(sum) || sum->is_spread ||
        !layout_same_order(&sum->covered, layout)) {
        return NULL;
    }
    sum->value = NULL;
    return total;
}

/* The elements that the node wrote owe nothing to what they held before. */
static bool pass_on_rest(Accumulator *sum, Accumulator *previous) {
    const Layout *region = &sum->node->region;
    OWNED Array *zeros = zeros_for(sum, &region->shape);
    if (!copy_into(sum, sum->value, region, zeros)) {
        return false;
    }
    bool takes_over = previous->value == NULL;
    previous->is_spread = previous->is_spread || takes_over;
    return accumulator_add(previous, &sum->covered, sum->value);
}

static Array *take_region(Accumulator *sum, Accumulator *previous) {
    const Layout *region = &sum->node->region;
    if (!sum->is_spread && layout_same_order(&sum->covered, region)) {
        return sum->arithmetic->reshape(sum->value, &region->shape);
    }
    OWNED Array *view = spread(sum) ? array_view_with_history(sum->value, region) : NULL;
    if (view == NULL || previous == NULL) {
        return array_retain(view);
    }
    OWNED Array *own = sum->arithmetic->copy(view, NULL);
    return own != NULL && pass_on_rest(sum, previous) ? array_retain(own) : NULL;
}

bool accumulator_take(Accumulator *sum, Array **own, Accumulator *previous) {
    bool is_zero = sum->value == NULL;
    *own = is_zero ? NULL : narrowed(sum, take_region(sum, previous));
    accumulator_clear(sum);
    return is_zero || *own != NULL;
}

bool accumulator_add_result(Accumulator *sum, size_t slot, Array *gradient) {
    if (sum->results == NULL) {
        sum->results = allocate_zeroed((size_t)sum->node->result_count, sizeof(Array *));
    }
    if (sum->results == NULL) {
        return false;
    }
    OWNED Array *earlier = sum->results[slot];
    sum->results[slot] =
        earlier != NULL ? sum->arithmetic->add(earlier, gradient, NULL) : array_retain(gradient);
    return sum->results[slot] != NULL;
}

Array *accumulator_copy(Accumulator *sum, const Layout *layout) {
    if (sum->value == NULL) {
        return narrowed(sum, zeros_for(sum, &layout->shape));
    }
    OWNED Array *part = NULL;
    if (!sum->is_spread && layout_same_order(&sum->covered, layout)) {
        part = sum->arithmetic->reshape(sum->value, &layout->shape);
    } else if (spread(sum)) {
        part = array_view_with_history(sum->value, layout);
    }
    return part != NULL ? narrowed(sum, sum->arithmetic->copy(part, NULL)) : NULL;
}

void accumulator_clear(Accumulator *sum) {
    if (sum->results != NULL) {
        for (int slot = 0; slot < sum->node->result_count; slot++) {
            array_release(sum->results[slot]);
        }
        free(sum->results);
    }
    array_release(sum->value);
    sum->results = NULL;
    sum->value = NULL;
    sum->is_spread = false;
}
