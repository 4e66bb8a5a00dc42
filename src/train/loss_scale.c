/* Dynamic loss scaling, which keeps float16 gradients from underflowing. The scale is an array that
 * tasks change, so no call waits to learn whether a step overflowed. */
#include "ndarray/capture.h"
#include "ndarray/fusion/fusion.h"
#include "ndarray/interop/transfer.h"
#include "ops/math/math.h"
#include "train/optimizer.h"
#include "transforms/transforms.h"
#include <math.h>

enum {
    FIRST_SCALE = 1 << 16,
    GREATEST_SCALE = 1 << 24,
    STEPS_TO_DOUBLE = 2000,
};

/* Loading a checkpoint replaces it. */
static uint64_t which_state(const void *optimizer) {
    const Array *state = ((const Optimizer *)optimizer)->loss_scale;
    return state != NULL ? state->storage->serial + 1 : 0;
}

static bool scaled_backward(Optimizer *optimizer, NDArray *handle) {
    TEMPORARIES;
    optimizer->references += capture_watch(which_state, optimizer, optimizer_release_subject);
    Array *loss = temporary(array_from_handle(handle));
    if (loss == NULL) {
        return false;
    }
    if (optimizer->loss_scale == NULL) {
        Array *first = temporary(array_from_values((float[]){FIRST_SCALE, 0}, 2, ND_FLOAT32));
        if (optimizer->loss_scale == NULL) { /* another thread may have come in meanwhile */
            optimizer->loss_scale = array_retain(first);
        }
    }
    Array *state = temporary(array_retain(optimizer->loss_scale));
    Array *scale = view_at(state, 0, 0);
    scale = scale != NULL ? temporary(array_on_device(scale, array_device(loss))) : NULL;
    return scale != NULL && backward_with(ND_LIST(handle), NULL, &(LossScale){scale, state});
}

NDStatus(nd_scaled_backward)(NDOptimizer *optimizer, NDArray *loss, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    Optimizer *self = optimizer_from_handle(optimizer);
    if (self != NULL) {
        scaled_backward(self, loss);
    }
    optimizer_release(self);
    return call_status();
}

double(nd_optimizer_loss_scale)(NDOptimizer *optimizer, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    Optimizer *self = optimizer_from_handle(optimizer);
    OWNED Array *state = self != NULL ? array_retain(self->loss_scale) : NULL;
    optimizer_release(self);
    float values[2] = {FIRST_SCALE};
    return self != NULL && (state == NULL || array_read(state, values)) ? values[0] : NAN;
}

static bool write_state(Array *state, Array *values, Variable *guard) {
    Fusion fusion;
    fusion_begin(&fusion, array_shape(state));
    fusion_store(&fusion, write_to(state, WRITE_MAYBE), fusion_load(&fusion, values));
    return fusion_run(&fusion, guard, NULL);
}

/* The state after an overflow is written first. That after a good step replaces it, unless the
 * verdict is poisoned. */
bool loss_scale_follow_verdict(Array *state, Variable *verdict) {
    TEMPORARIES;
    ND_PAUSE;
    Array *scale = view_at(state, 0, 0);
    Array *steps = op_modulo(plus(view_at(state, 0, 1), 1), op_scalar(STEPS_TO_DOUBLE));
    Array *halved = op_maximum(times(scale, 0.5), op_scalar(1));
    Array *doubled = op_minimum(times(scale, 2), op_scalar(GREATEST_SCALE));
    Array *after_overflow = op_stack(INPUTS(halved, op_full_like(steps, 0)), 0);
    Array *after_success = op_stack(INPUTS(choose(steps, scale, doubled), steps), 0);
    return call_status() == ND_OK && storage_compute(after_success->storage) &&
           write_state(state, after_overflow, NULL) && write_state(state, after_success, verdict);
}

bool loss_scale_read(const Archive *archive, Array **state) {
    if (archive_find(archive, "loss_scale") == NULL) {
        return call_status() == ND_OK;
    }
    float values[2];
    bool is_sound = archive_get_values(archive, "loss_scale", ND_FLOAT32, values, 2) &&
                    check_range("its loss scale less 1", values[0] - 1, GREATEST_SCALE) &&
                    check_range("the age of its loss scale", values[1], STEPS_TO_DOUBLE);
    *state = is_sound ? array_from_values(values, 2, ND_FLOAT32) : NULL;
    return *state != NULL;
}
