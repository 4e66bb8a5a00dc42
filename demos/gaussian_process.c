/* Gaussian-process regression. The kernel's length and height, and the noise, are learned by
 * following the gradient of the data's likelihood through a Cholesky factor. */
#include "common/demo.h"

enum {
    POINTS = 80,
    STEPS_PER_EPOCH = 20,
    TEST_POINTS = 200
};

static const double true_noise = 0.2;

typedef struct Process {
    NDArray *logarithms; /* of the length, the height and the noise, which keeps those positive */
    NDArray *x;          /* both are columns */
    NDArray *y;
    NDOptimizer *optimizer;
} Process;

enum {
    LENGTH,
    HEIGHT,
    NOISE
};

static NDArray *setting(const Process *process, int which) {
    return nd_exp(nd_index(process->logarithms, ND_AT(which)));
}

static NDArray *truth(NDArray *x) {
    return nd_add(nd_sin(nd_multiply(x, nd_scalar(3))), nd_multiply(x, nd_scalar(0.5)));
}

/* The covariance of the data's places with others. */
static NDArray *covariance(const Process *process, NDArray *others) {
    NDArray *gaps =
        nd_divide(nd_subtract(process->x, nd_transpose(others)), setting(process, LENGTH));
    return nd_multiply(nd_square(setting(process, HEIGHT)),
                       nd_exp(nd_multiply(nd_square(gaps), nd_scalar(-0.5))));
}

static NDArray *factor_of(const Process *process) {
    NDArray *noise = nd_multiply(nd_eye(POINTS), nd_square(setting(process, NOISE)));
    return nd_cholesky(nd_add(covariance(process, process->x), noise));
}

/* The loss is the negative log-likelihood, but for a constant. */
static NDArray *step(NDArray *const *unused, void *user_data) {
    (void)unused;
    const Process *process = user_data;
    ND_RECORD;
    NDArray *factor = factor_of(process);
    NDArray *white = nd_solve_triangular(factor, process->y, .lower = true);
    NDArray *loss =
        nd_add(nd_multiply(nd_sum(nd_square(white)), nd_scalar(0.5)), nd_linalg_sumlogdiag(factor));
    nd_backward(loss);
    nd_optimizer_step(process->optimizer);
    return loss;
}

static void predict(const Process *process, const char *folder) {
    NDArray *x = nd_expand_dims(nd_linspace(-3, 3, TEST_POINTS), 1);
    NDArray *factor = factor_of(process);
    NDArray *reach = nd_solve_triangular(factor, covariance(process, x), .lower = true);
    NDArray *white = nd_solve_triangular(factor, process->y, .lower = true);
    NDArray *mean = nd_dot(reach, white, .transpose_a = true);
    NDArray *variance = nd_subtract(nd_square(setting(process, HEIGHT)),
                                    nd_einsum("ij,ij->j", ND_LIST(reach, reach)));
    NDArray *deviation = nd_expand_dims(nd_sqrt(nd_relu(variance)), 1);
    printf("median error %.4f\n", nd_asscalar(nd_median(nd_abs(nd_subtract(mean, truth(x))))));
    const char *path = ND_NAME("%s/gaussian_process.svg", folder);
    nd_save_plot(path, x, mean, .band = nd_add(deviation, deviation),
                 .points = nd_concat(ND_LIST(process->x, process->y), 1),
                 .title = "The mean, and two deviations");
    printf("wrote %s\n", path);
}

int main(int argc, char **argv) {
    Usage usage = {"Fits a Gaussian process to noisy points, and draws it.", .epochs = 8,
                   .plots = true, .no_checkpoint = true};
    Flags flags = demo_start(argc, argv, usage);
    ND_SCOPE;
    ND_CONTEXT(flags.ctx);
    NDDict *model = nd_dict();
    Process process = {nd_parameter(model, "logarithms", nd_zeros(ND_SHAPE(3))),
                       nd_random_uniform(-2.5, 2.5, ND_SHAPE(POINTS, 1)), NULL, NULL};
    process.y = nd_add(truth(process.x), nd_random_normal_like(process.x, 0, true_noise));
    process.optimizer = nd_adam(model, 0.05);

    NDGraph *fast_step = nd_jit(step, .user_data = &process);
    for (int count = 1; count <= flags.epochs * STEPS_PER_EPOCH; count++) {
        ND_SCOPE;
        NDArray *loss = nd_call(fast_step, (NDList){0});
        if (count % STEPS_PER_EPOCH == 0) {
            printf("step %d: loss %.2f, length %.3f, height %.3f, noise %.3f\n", count,
                   nd_asscalar(loss), nd_asscalar(setting(&process, LENGTH)),
                   nd_asscalar(setting(&process, HEIGHT)), nd_asscalar(setting(&process, NOISE)));
        }
    }
    predict(&process, flags.plots);
    return 0;
}
