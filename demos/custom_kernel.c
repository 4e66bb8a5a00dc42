/* An activation of our own, Mish, as two OpenCL kernels: one for its value and one for its
 * gradient. We check the gradient against finite differences, and then fit a curve with it. */
#include "common/demo.h"

static const char kernels[] =
    "__kernel void mish(__global const float *x, __global float *y) {\n"
    "    size_t i = get_global_id(0);\n"
    "    y[i] = x[i] * tanh(log1p(exp(fmin(x[i], 20.0f))));\n"
    "}\n"
    "__kernel void mish_gradient(__global const float *x, __global const float *y_grad,\n"
    "                            __global float *x_grad) {\n"
    "    size_t i = get_global_id(0);\n"
    "    float gate = tanh(log1p(exp(fmin(x[i], 20.0f))));\n"
    "    x_grad[i] = y_grad[i] * (gate + x[i] * (1 - gate * gate) / (1 + exp(-x[i])));\n"
    "}\n";

static void mish_forward(NDCustomCall *call) {
    NDArray *x = call->inputs[0];
    call->outputs[0] = nd_empty(nd_shape(x), .ctx = nd_context(x));
    nd_opencl_run(kernels, "mish", ND_LIST(x), ND_LIST(call->outputs[0]));
}

static void mish_backward(NDCustomCall *call) {
    NDArray *x = call->inputs[0];
    call->input_grads[0] = nd_empty(nd_shape(x), .ctx = nd_context(x));
    nd_opencl_run(kernels, "mish_gradient", ND_LIST(x, call->output_grads[0]),
                  ND_LIST(call->input_grads[0]));
}

static NDArray *mish(NDArray *x) {
    return nd_autograd_function(mish_forward, mish_backward, ND_LIST(x), .name = "mish");
}

static NDArray *mish_of_first(NDArray *const *inputs, void *unused) {
    (void)unused;
    return mish(inputs[0]);
}

enum {
    POINTS = 128,
    HIDDEN = 32,
    STEPS_PER_EPOCH = 100
};

static NDArray *train_step(NDDict *model, NDOptimizer *adam, NDArray *x, NDArray *wanted) {
    ND_SCOPE;
    ND_RECORD;
    NDArray *guess =
        nd_dense_layer(model, "output", mish(nd_dense_layer(model, "hidden", x, HIDDEN)), 1);
    NDArray *loss = nd_mean(nd_square(nd_subtract(guess, wanted)));
    nd_backward(loss);
    nd_optimizer_step(adam);
    return nd_escape(loss);
}

int main(int argc, char **argv) {
    Flags flags =
        demo_start(argc, argv,
                   (Usage){"Fits a sine with an activation that is an OpenCL kernel of its own.",
                           .epochs = 5, .opencl = true, .no_checkpoint = true});
    ND_CONTEXT(flags.ctx);
    ND_SCOPE;
    nd_check_gradient(mish_of_first, ND_LIST(nd_linspace(-4, 4, 17)));
    printf("The gradient kernel agrees with finite differences.\n");

    NDDict *model = nd_dict();
    NDOptimizer *adam = nd_adam(model, 0.02);
    NDArray *x = nd_reshape(nd_linspace(-3, 3, POINTS), ND_SHAPE(POINTS, 1));
    NDArray *wanted = nd_sin(x);
    for (int step = 1; step <= flags.epochs * STEPS_PER_EPOCH; step++) {
        ND_SCOPE;
        NDArray *loss = train_step(model, adam, x, wanted);
        if (step % STEPS_PER_EPOCH == 0) {
            printf("step %d: mean squared error %.5f\n", step, nd_asscalar(loss));
        }
    }
    return 0;
}
