/* A network learns the damped oscillator u'' + 2 d u' + w^2 u = 0, with u(0) = 1 and u'(0) = 0,
 * from the equation alone. The loss holds a second derivative, so its gradient is of the third
 * order. */
#include "common/demo.h"

#include <math.h>

enum {
    HIDDEN = 32,
    POINTS = 1 << 15,
    BATCH = 128,
    TEST_POINTS = 1001,
    SHOWN_EVERY = 100
};

static const double damping = 1;
static const double frequency = 8;
static const double peak_rate = 1e-2;

static NDArray *times(NDArray *x, double number) {
    return nd_multiply(x, nd_scalar(number));
}

/* 1 + t^2 * network(t) meets both initial conditions, whatever the network does. */
static NDArray *solution(NDDict *model, NDArray *t) {
    NDArray *x = nd_subtract(times(t, 4), nd_scalar(2));
    x = nd_tanh(nd_dense_layer(model, "first", x, HIDDEN));
    x = nd_tanh(nd_dense_layer(model, "second", x, HIDDEN));
    x = nd_dense_layer(model, "output", x, 1);
    return nd_add(nd_scalar(1), nd_multiply(nd_square(t), times(x, frequency)));
}

/* Each row of u depends only on its own t, so the gradient of their sum is each one's slope. */
static NDArray *residual(NDDict *model, NDArray *t) {
    nd_attach_grad(t);
    NDArray *u = solution(model, t);
    NDArray *speed = nd_gradient(u, t, .create_graph = true);
    NDArray *acceleration = nd_gradient(speed, t, .create_graph = true);
    NDArray *forces = nd_add(acceleration, times(speed, 2 * damping));
    return nd_add(times(forces, 1 / (frequency * frequency)), u);
}

static NDArray *step(NDArray *const *points, void *user_data) {
    const Training *training = user_data;
    ND_RECORD;
    NDArray *loss = nd_mean(nd_square(residual(training->model, points[0])));
    nd_backward(loss);
    nd_optimizer_step(training->optimizer);
    return loss;
}

static double exact(double t) {
    double damped = sqrt(frequency * frequency - damping * damping);
    return exp(-damping * t) * (cos(damped * t) + damping / damped * sin(damped * t));
}

static void compare_with_exact(NDDict *model) {
    float learned[TEST_POINTS];
    NDArray *t = nd_expand_dims(nd_linspace(0, 1, TEST_POINTS), 1);
    nd_to_host(solution(model, t), learned, sizeof learned);
    double worst = 0;
    printf("%5s %9s %9s\n", "t", "learned", "exact");
    for (int point = 0; point < TEST_POINTS; point++) {
        double time = point / (TEST_POINTS - 1.0);
        double error = fabs(learned[point] - exact(time));
        worst = error > worst || isnan(error) ? error : worst;
        if (point % SHOWN_EVERY == 0) {
            printf("%5.1f %9.4f %9.4f\n", time, learned[point], exact(time));
        }
    }
    printf("max error %.4f\n", worst);
}

int main(int argc, char **argv) {
    Usage usage = {"Solves a differential equation with a network.", .epochs = 20};
    Flags flags = demo_start(argc, argv, usage);
    ND_SCOPE;
    ND_CONTEXT(flags.ctx);
    NDArray *points = nd_expand_dims(nd_linspace(0, 1, POINTS), 1);
    NDLoader *loader = nd_loader(ND_LIST(points), BATCH, .shuffle = true);

    NDDict *model = nd_dict();
    NDOptimizer *adam = nd_adam(model, peak_rate);

    Training training = training_start(&flags, model, adam, loader, "points");
    NDGraph *fast_step = nd_jit(step, .user_data = &training);
    while (training_next(&training)) {
        ND_SCOPE;
        nd_optimizer_set_learning_rate(
            adam, nd_schedule_cosine(peak_rate, training.step, training.steps));
        nd_progress_update(training.progress,
                           nd_call(fast_step, ND_LIST(nd_loader_batch(loader, 0))));
    }
    compare_with_exact(model);
    return 0;
}
