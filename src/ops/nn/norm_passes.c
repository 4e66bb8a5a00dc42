/* Launching the kernels that take a norm's statistics, or its gradients, in one or two passes. */
#include "ndarray/fusion/fusion.h"
#include "ndarray/interop/transfer.h"
#include "ops/nn/normalization.h"

bool has_norm_passes(const Array *data) {
    return array_device(data)->is_host && array_dtype(data) == ND_FLOAT32 && array_size(data) > 0;
}

static Array *new_floats(const NDShape *shape, const Array *neighbour) {
    return temporary(array_create(shape, ND_FLOAT32, array_device(neighbour)));
}

Centred centre_in_one_pass(Array *data, const NormKernel *norm, const NDShape *channels) {
    UNRECORDED;
    Array *dense = temporary(array_dense(data));
    Array *mean = new_floats(channels, data);
    Array *root = new_floats(channels, data);
    if (call_status() != ND_OK) {
        return (Centred){0};
    }
    Write writes[] = {write_to(mean, WRITE_VALUES), write_to(root, WRITE_VALUES)};
    return launch_request(
               &(Request){&(Kernel){KERNEL_MOMENTS, 1, 2, .norm = *norm}, &dense, writes})
               ? centred_from(NULL, mean, root, norm->formula.epsilon)
               : (Centred){0};
}

/* The kernel computes a deferred gradient as it goes, such as one that has passed through a ReLU.
 * The other inputs are computed first, since that drops recipes which the fusion might borrow. */
static bool launch_gradient(const NormKernel *norm, Array *gradient, Array *data, Array *gammas,
                            Array *const *shares) {
    if (!storage_compute(data->storage) || !storage_compute(gammas->storage)) {
        return false;
    }
    Fusion fusion;
    fusion_begin_prologue(&fusion, gradient);
    Kernel *kernel = &fusion.kernel;
    kernel->kind = KERNEL_NORM_GRADIENT;
    kernel->norm = *norm;
    fusion.inputs[kernel->input_count++] = data;
    fusion.inputs[kernel->input_count++] = gammas;
    kernel->output_count = 3;
    Write writes[] = {write_to(shares[0], WRITE_VALUES), write_to(shares[1], WRITE_VALUES),
                      write_to(shares[2], WRITE_VALUES)};
    return launch_request(&(Request){kernel, fusion.inputs, writes});
}

void norm_passes_backward(const Backward *step, const NormKernel *norm, const NDShape *channels) {
    Array *data = temporary(array_dense(step->inputs[0]));
    Array *spread_out = temporary(array_read_broadcast(step->inputs[1], channels));
    Array *gammas = spread_out != NULL ? temporary(array_dense(spread_out)) : NULL;
    Array *shares[] = {new_floats(input_shape(step, 0), step->inputs[0]),
                       new_floats(channels, step->inputs[0]),
                       new_floats(channels, step->inputs[0])};
    if (call_status() == ND_OK && gammas != NULL &&
        launch_gradient(norm, step->gradients[0], data, gammas, shares)) {
        for (int input = 0; input < 3; input++) {
            SHARE(step, input, shares[input]);
        }
    }
}

/* A work-group has a row to itself, and adds its terms plainly. */
bool has_row_gradient(const Array *data, int axis) {
    enum {
        LONGEST_ROW = 1 << 14
    };
    NDShape rows = shape_around(array_shape(data), axis);
    return !array_device(data)->is_host && array_dtype(data) == ND_FLOAT32 &&
           array_size(data) > 0 && rows.dims[1] <= LONGEST_ROW && rows.dims[2] == 1;
}

void row_gradient_backward(const Backward *step, const NormaliseKernel *formula,
                           const NDShape *channels) {
    Array *spread_out = temporary(array_read_broadcast(step->inputs[1], channels));
    Array *inputs[] = {temporary(array_dense(step->gradients[0])),
                       temporary(array_dense(step->inputs[0])),
                       spread_out != NULL ? temporary(array_dense(spread_out)) : NULL,
                       temporary(array_dense(step->extras[0]))};
    Array *of_data = new_floats(input_shape(step, 0), step->inputs[0]);
    Array *sums = new_floats(&ND_SHAPE(2, shape_size(channels)), step->inputs[0]);
    if (call_status() != ND_OK) {
        return;
    }
    Kernel kernel = {KERNEL_ROW_GRADIENT, 4, 2, .normalise = *formula};
    Write writes[] = {write_to(of_data, WRITE_VALUES), write_to(sums, WRITE_VALUES)};
    if (launch_request(&(Request){&kernel, inputs, writes})) {
        SHARE(step, 0, of_data);
        SHARE(step, 1, reshape_exactly(view_at(sums, 0, 0), channels));
        SHARE(step, 2, reshape_exactly(view_at(sums, 0, 1), channels));
    }
}
