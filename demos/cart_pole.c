/* A policy learns to balance a pole on a cart, by the policy gradient (REINFORCE). The simulation
 * is plain C, which runs many carts side by side. The physics is that of Barto, Sutton and
 * Anderson, "Neuronlike adaptive elements that can solve difficult learning control problems",
 * 1983. */
#include "common/demo.h"

#include <math.h>

enum {
    CARTS = 32,
    SENSES = 4,
    HIDDEN = 32,
    LONGEST_EPISODE = 200,
    UPDATES_PER_EPOCH = 10
};

static const double discount = 0.99;
static const double learning_rate = 2e-2;

typedef struct Cart {
    float position;
    float speed;
    float angle;
    float spin;
} Cart;

typedef struct Episodes {
    NDArray *log_probs; /* (steps, CARTS), of the pushes that were chosen */
    int lengths[CARTS];
    int steps;
} Episodes;

static void push(Cart *cart, bool rightwards) {
    const float gravity = 9.8F;
    const float total_mass = 1.1F;
    const float pole_mass = 0.1F;
    const float half_length = 0.5F;
    const float seconds = 0.02F;
    float force = rightwards ? 10 : -10;
    float sine = sinf(cart->angle);
    float cosine = cosf(cart->angle);
    float thrust = (force + pole_mass * half_length * cart->spin * cart->spin * sine) / total_mass;
    float inertia = half_length * (4.0F / 3 - pole_mass * cosine * cosine / total_mass);
    float turning = (gravity * sine - cosine * thrust) / inertia;
    cart->position += seconds * cart->speed;
    cart->speed += seconds * (thrust - pole_mass * half_length * turning * cosine / total_mass);
    cart->angle += seconds * cart->spin;
    cart->spin += seconds * turning;
}

static bool has_failed(const Cart *cart) {
    return fabsf(cart->position) > 2.4 || fabsf(cart->angle) > 12 * M_PI / 180;
}

/* Draws a push for each cart, and returns its log-probability. */
static NDArray *choose(NDDict *policy, const Cart *carts, int32_t *pushes) {
    NDArray *senses = nd_from_host(carts, CARTS * sizeof *carts, ND_SHAPE(CARTS, SENSES));
    NDArray *hidden = nd_tanh(nd_dense_layer(policy, "hidden", senses, HIDDEN));
    NDArray *scores = nd_dense_layer(policy, "output", hidden, 2);
    NDArray *log_prob = NULL;
    NDArray *drawn = nd_random_multinomial(nd_softmax(scores), .log_prob = &log_prob);
    nd_to_host(drawn, pushes, CARTS * sizeof *pushes);
    return log_prob;
}

static Episodes play(NDDict *policy) {
    Cart carts[CARTS];
    nd_to_host(nd_random_uniform(-0.05, 0.05, ND_SHAPE(CARTS, SENSES)), carts, sizeof carts);
    Episodes episodes = {0};
    NDArray *log_probs[LONGEST_EPISODE];
    for (bool any_stands = true; any_stands && episodes.steps < LONGEST_EPISODE; episodes.steps++) {
        int32_t pushes[CARTS];
        log_probs[episodes.steps] = choose(policy, carts, pushes);
        any_stands = false;
        for (int cart = 0; cart < CARTS; cart++) {
            if (!has_failed(&carts[cart])) {
                push(&carts[cart], pushes[cart] == 1);
                episodes.lengths[cart]++;
                any_stands = any_stands || !has_failed(&carts[cart]);
            }
        }
    }
    episodes.log_probs = nd_stack(((NDList){(size_t)episodes.steps, log_probs}), 0);
    return episodes;
}

static NDArray *lengths_of(const Episodes *episodes) {
    NDArray *lengths = nd_from_host(episodes->lengths, sizeof episodes->lengths, ND_SHAPE(CARTS),
                                    .dtype = ND_INT32);
    return nd_cast(lengths, ND_FLOAT32);
}

/* Each step earns 1. A push is good if its cart went on to earn more than the others did. */
static NDArray *loss_of(const Episodes *episodes) {
    NDArray *times = nd_expand_dims(nd_arange(0, episodes->steps), 1);
    NDArray *steps_left = nd_relu(nd_subtract(lengths_of(episodes), times));
    NDArray *returns = nd_subtract(nd_scalar(1), nd_power(nd_scalar(discount), steps_left));
    NDArray *advantages = nd_subtract(returns, nd_mean(returns, .axis = 1, .keepdims = true));
    NDArray *weights = nd_multiply(advantages, nd_sign(steps_left));
    return nd_negative(nd_mean(nd_multiply(episodes->log_probs, weights)));
}

int main(int argc, char **argv) {
    Usage usage = {"Learns to balance a simulated pole on a cart.", .epochs = 6,
                   .no_checkpoint = true};
    Flags flags = demo_start(argc, argv, usage);
    ND_SCOPE;
    ND_CONTEXT(flags.ctx);
    NDDict *policy = nd_dict();
    NDOptimizer *adam = nd_adam(policy, learning_rate);

    for (int64_t update = 1; update <= (int64_t)flags.epochs * UPDATES_PER_EPOCH; update++) {
        ND_SCOPE;
        ND_RECORD;
        Episodes episodes = play(policy);
        nd_backward(loss_of(&episodes));
        nd_optimizer_step(adam);
        if (update % UPDATES_PER_EPOCH == 0) {
            printf("mean episode length %.1f\n", nd_asscalar(nd_mean(lengths_of(&episodes))));
        }
    }
    return 0;
}
