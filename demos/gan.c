/* A generator learns to draw points from eight clusters on a ring, with no teacher but a
 * discriminator that learns to tell its points from real ones. */
#include "common/demo.h"

#include <math.h>

enum {
    MODES = 8,
    NOISE = 4,
    HIDDEN = 128,
    BATCH = 256,
    STEPS_PER_EPOCH = 500,
    TEST_POINTS = 4096
};

static const double radius = 2;
static const double spread = 0.1;
static const double peak_rate = 2e-3;

static NDArray *apply(NDDict *model, const char *name, NDArray *x, int outputs) {
    x = nd_relu(nd_dense_layer(model, ND_NAME("%s.first", name), x, HIDDEN));
    x = nd_relu(nd_dense_layer(model, ND_NAME("%s.second", name), x, HIDDEN));
    return nd_dense_layer(model, ND_NAME("%s.output", name), x, outputs);
}

static NDArray *centres_on_ring(void) {
    NDArray *angles = nd_multiply(nd_arange(0, MODES), nd_scalar(2 * M_PI / MODES));
    NDArray *directions = nd_stack(ND_LIST(nd_cos(angles), nd_sin(angles)), 1);
    return nd_multiply(directions, nd_scalar(radius));
}

static NDArray *real_points(NDArray *centres) {
    NDArray *chosen = nd_take(centres, nd_random_randint(0, MODES, ND_SHAPE(BATCH)));
    return nd_add(chosen, nd_random_normal(0, spread, ND_SHAPE(BATCH, 2)));
}

static NDArray *generate(NDDict *generator, int count) {
    return apply(generator, "generator", nd_random_randn(ND_SHAPE(count, NOISE)), 2);
}

/* How far the discriminator is from giving these points that verdict: 1 for real, 0 for fake. */
static NDArray *disagreement(NDDict *discriminator, NDArray *points, double verdict) {
    NDArray *scores = apply(discriminator, "discriminator", points, 1);
    return nd_mean(nd_binary_cross_entropy(scores, nd_scalar(verdict)));
}

/* A point is near a mode within three deviations. A mode needs a quarter of its share of them. */
static void report(NDDict *generator, NDArray *centres) {
    ND_SCOPE;
    NDArray *offsets = nd_subtract(nd_expand_dims(generate(generator, TEST_POINTS), 1), centres);
    NDArray *is_near = nd_lesser(nd_norm(offsets, .axis = 2), nd_scalar(3 * spread));
    NDArray *shares = nd_mean(is_near, .axis = 0);
    double covered = nd_asscalar(nd_sum(nd_greater(shares, nd_scalar(0.25 / MODES))));
    printf("modes covered %.0f, share of points near one %.2f\n", covered,
           nd_asscalar(nd_sum(shares)));
}

int main(int argc, char **argv) {
    Usage usage = {"Trains a generative adversarial network on a ring of clusters.", .epochs = 4,
                   .no_checkpoint = true};
    Flags flags = demo_start(argc, argv, usage);
    ND_SCOPE;
    ND_CONTEXT(flags.ctx);
    NDArray *centres = centres_on_ring();
    NDDict *generator = nd_dict();
    NDDict *discriminator = nd_dict();
    /* With momentum, the two would chase each other from mode to mode. */
    NDOptimizer *generator_adam = nd_adam(generator, peak_rate, .beta1 = 0);
    NDOptimizer *discriminator_adam = nd_adam(discriminator, peak_rate, .beta1 = 0);

    int64_t steps = (int64_t)flags.epochs * STEPS_PER_EPOCH;
    for (int64_t step = 0; step < steps; step++) {
        ND_SCOPE;
        ND_RECORD;
        NDArray *fake = generate(generator, BATCH);
        NDArray *real_loss = disagreement(discriminator, real_points(centres), 1);
        nd_backward(nd_add(real_loss, disagreement(discriminator, nd_detach(fake), 0)));
        nd_optimizer_step(discriminator_adam);

        /* This reaches the discriminator's gradients too, but its next backward replaces them. */
        nd_backward(disagreement(discriminator, fake, 1));
        nd_optimizer_set_learning_rate(generator_adam, nd_schedule_cosine(peak_rate, step, steps));
        nd_optimizer_step(generator_adam);
        if ((step + 1) % STEPS_PER_EPOCH == 0) {
            ND_PAUSE;
            report(generator, centres);
        }
    }
    return 0;
}
