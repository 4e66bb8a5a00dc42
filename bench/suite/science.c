/* Linear algebra, volumes, contractions, CTC and Fourier transforms, for bench/science.py. */
#include "suite.h"

enum {
    SMALL_SIDE = 8
};

static void add_matrices(const Problem *problem, int64_t count, int64_t side) {
    NDArray *x = nd_random_normal(0, 1, ND_SHAPE(count, side, side));
    NDArray *gram = nd_divide(nd_linalg_syrk(x), nd_scalar((double)side));
    nd_dict_set(problem->arrays, "definite", nd_add(gram, nd_eye(side)));
    nd_dict_set(problem->arrays, "general", x);
    add_input(problem, "b", ND_SHAPE(count, side, 1));
}

static void create_large(const Problem *problem) {
    add_matrices(problem, 1, problem->size);
}

static void create_batch(const Problem *problem) {
    add_matrices(problem, problem->size, SMALL_SIDE);
}

/* The first is what the peer's must agree with, and it does not depend on a choice of signs. */
static NDArray *results(const Problem *problem, NDList all) {
    return problem->is_checked ? all.arrays[0] : nd_tuple(all);
}

static NDArray *cholesky(const Problem *problem) {
    return nd_cholesky(input(problem, "definite"));
}

static NDArray *solve(const Problem *problem) {
    return nd_solve(input(problem, "definite"), input(problem, "b"));
}

static NDArray *qr(const Problem *problem) {
    NDQr factors = nd_qr(input(problem, "definite"));
    return results(problem, ND_LIST(factors.r, factors.q));
}

static NDArray *eigh(const Problem *problem) {
    NDEigh found = nd_eigh(input(problem, "definite"));
    return results(problem, ND_LIST(found.eigenvalues, found.eigenvectors));
}

static NDArray *svd(const Problem *problem) {
    NDSvd found = nd_svd(input(problem, "general"));
    return results(problem, ND_LIST(found.s, found.u, found.vh));
}

/* The gradients by the first so many of the problem's arrays. */
static NDArray *gradients_of(const Problem *problem, NDArray *(*loss)(const Problem *),
                             size_t count) {
    NDArray *variables[2];
    NDArray *gradients[2];
    for (size_t item = 0; item < count; item++) {
        variables[item] = input(problem, nd_dict_name(problem->arrays, (int64_t)item));
        nd_attach_grad(variables[item]);
    }
    ND_RECORD;
    nd_autograd_grad(ND_LIST(loss(problem)), ((NDList){count, variables}), gradients);
    return results(problem, (NDList){count, gradients});
}

static void create_process(const Problem *problem) {
    nd_dict_set(problem->arrays, "logarithms", nd_array(ND_VALUES(0, 0, -1), ND_SHAPE(3)));
    add_input(problem, "x", ND_SHAPE(problem->size, 1));
    add_input(problem, "y", ND_SHAPE(problem->size, 1));
}

static NDArray *process_loss(const Problem *problem) {
    NDArray *settings = nd_exp(input(problem, "logarithms"));
    NDArray *x = input(problem, "x");
    NDArray *distances = nd_square(nd_subtract(x, nd_transpose(x)));
    NDArray *kernel = nd_exp(nd_multiply(distances, nd_negative(nd_index(settings, ND_AT(0)))));
    kernel = nd_add(nd_multiply(kernel, nd_index(settings, ND_AT(1))),
                    nd_multiply(nd_eye(problem->size), nd_index(settings, ND_AT(2))));
    NDArray *factor = nd_cholesky(kernel);
    NDArray *white = nd_solve_triangular(factor, input(problem, "y"), .lower = true);
    return nd_add(nd_multiply(nd_sum(nd_square(white)), nd_scalar(0.5)),
                  nd_linalg_sumlogdiag(factor));
}

static NDArray *process(const Problem *problem) {
    return gradients_of(problem, process_loss, 1);
}

static void create_volumes(const Problem *problem) {
    add_input(problem, "weight", ND_SHAPE(32, 16, 3, 3, 3));
    add_input(problem, "x", ND_SHAPE(2, 16, problem->size, problem->size, problem->size));
}

static NDArray *volume_loss(const Problem *problem) {
    return nd_mean(nd_square(
        nd_convolution(input(problem, "x"), input(problem, "weight"), .pad = ND_SHAPE(1))));
}

static NDArray *volumes(const Problem *problem) {
    return gradients_of(problem, volume_loss, 2);
}

static void create_tensors(const Problem *problem) {
    add_input(problem, "queries", ND_SHAPE(4, problem->size, 8, 64));
    add_input(problem, "keys", ND_SHAPE(4, problem->size, 8, 64));
    add_input(problem, "mixing", ND_SHAPE(8, 64, 64));
}

static NDArray *einsum(const Problem *problem) {
    return nd_einsum(
        "bqhd,hde,bkhe->bhqk",
        ND_LIST(input(problem, "queries"), input(problem, "mixing"), input(problem, "keys")));
}

static void create_speech(const Problem *problem) {
    add_input(problem, "scores", ND_SHAPE(problem->size, 32, 29));
    nd_dict_set(problem->arrays, "labels",
                nd_random_randint(1, 29, ND_SHAPE(32, problem->size / 5)));
}

static NDArray *speech_loss(const Problem *problem) {
    return nd_sum(nd_ctc_loss(input(problem, "scores"), input(problem, "labels")));
}

static NDArray *ctc(const Problem *problem) {
    return gradients_of(problem, speech_loss, 1);
}

static void create_signals(const Problem *problem) {
    add_input(problem, "complex", ND_SHAPE(64, problem->size, 2));
    add_input(problem, "real", ND_SHAPE(64, problem->size));
}

static NDArray *fft(const Problem *problem) {
    return nd_fft(input(problem, "complex"));
}

static NDArray *rfft(const Problem *problem) {
    return nd_rfft(input(problem, "real"));
}

const Workload science_workloads[] = {
    {"cholesky", create_large, cholesky},
    {"solve", create_large, solve},
    {"qr", create_large, qr},
    {"eigh", create_large, eigh},
    {"svd", create_large, svd},
    {"cholesky_batch", create_batch, cholesky},
    {"solve_batch", create_batch, solve},
    {"qr_batch", create_batch, qr},
    {"eigh_batch", create_batch, eigh},
    {"svd_batch", create_batch, svd},
    {"process", create_process, process},
    {"volumes", create_volumes, volumes},
    {"einsum", create_tensors, einsum},
    {"ctc", create_speech, ctc},
    {"fft", create_signals, fft},
    {"rfft", create_signals, rfft},
    {NULL, NULL, NULL},
};
