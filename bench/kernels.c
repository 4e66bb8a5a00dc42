/* Times single operators on the default context. It prints a name and microseconds on each line,
 * for kernels.py to set beside PyTorch. The argument is the side of the large square arrays. */
#include "clock.h"

#include <ndarray.h>
#include <stdlib.h>

enum {
    BATCH = 256
};

typedef struct Inputs {
    NDArray *a, *b, *out, *row, *tiny, *images, *weight, *hidden, *labels;
    NDArray *maps, *out_maps, *filters, *channels;
} Inputs;

static NDArray *add(const Inputs *in) {
    return nd_add(in->a, in->b, .out = in->out);
}

static NDArray *add_row(const Inputs *in) {
    return nd_add(in->a, in->row, .out = in->out);
}

static NDArray *add_tiny(const Inputs *in) {
    return nd_add(in->tiny, in->tiny, .out = in->tiny);
}

static NDArray *chain(const Inputs *in) {
    NDArray *gate = nd_sigmoid(nd_add(nd_multiply(in->a, in->b), in->a));
    return nd_multiply(gate, nd_tanh(in->b), .out = in->out);
}

static NDArray *transpose(const Inputs *in) {
    return nd_transpose(in->a, .out = in->out);
}

static NDArray *sum(const Inputs *in) {
    return nd_sum(in->a);
}

static NDArray *sum_rows(const Inputs *in) {
    return nd_sum(in->a, .axis = 1);
}

static NDArray *sum_columns(const Inputs *in) {
    return nd_sum(in->a, .axis = 0);
}

static NDArray *softmax(const Inputs *in) {
    return nd_softmax(in->a, .out = in->out);
}

static NDArray *cross_entropy(const Inputs *in) {
    return nd_cross_entropy(in->hidden, in->labels);
}

static NDArray *dot(const Inputs *in) {
    return nd_dot(in->a, in->b, .out = in->out);
}

static NDArray *dense(const Inputs *in) {
    return nd_fully_connected(in->images, in->weight);
}

static NDArray *dense_gradient(const Inputs *in) {
    return nd_dot(in->hidden, in->images, .transpose_a = true);
}

static NDArray *convolution(const Inputs *in) {
    return nd_convolution(in->maps, in->filters, .pad = ND_SHAPE(1));
}

static NDArray *convolution_step(const Inputs *in) {
    NDArray *gradients[2];
    ND_RECORD;
    nd_autograd_grad(ND_LIST(convolution(in)), ND_LIST(in->maps, in->filters), gradients,
                     .head_grads = ND_LIST(in->out_maps));
    return gradients[1];
}

static NDArray *max_pool(const Inputs *in) {
    return nd_max_pool(in->maps, ND_SHAPE(2));
}

static NDArray *batch_norm(const Inputs *in) {
    ND_TRAIN_MODE;
    return nd_batch_norm(in->maps, in->channels, in->channels, nd_identity(in->channels),
                         nd_identity(in->channels), .out = in->out_maps);
}

typedef NDArray *(*Workload)(const Inputs *in);

static double seconds_for(Workload workload, const Inputs *in, int calls) {
    double start = seconds_now();
    for (int call = 0; call < calls; call++) {
        ND_SCOPE;
        workload(in);
    }
    nd_wait_all();
    return seconds_now() - start;
}

/* The calls double until they take a tenth of a second; the rounds before that are warm-up. */
static void report(const char *name, Workload workload, const Inputs *in) {
    seconds_for(workload, in, 1);
    int calls = 1;
    while (seconds_for(workload, in, calls) < 0.1) {
        calls *= 2;
    }
    printf("%s %.2f\n", name, 1e6 * seconds_for(workload, in, calls) / calls);
}
#define REPORT(workload) report(#workload, workload, &in)

int main(int argc, char **argv) {
    nd_set_error_handler(nd_exit_on_error, NULL);
    int64_t side = argc > 1 ? strtol(argv[1], NULL, 10) : 2048;
    ND_SCOPE;
    Inputs in = {
        .a = nd_random_uniform(-1, 1, ND_SHAPE(side, side)),
        .b = nd_random_uniform(-1, 1, ND_SHAPE(side, side)),
        .out = nd_empty(ND_SHAPE(side, side)),
        .row = nd_random_uniform(-1, 1, ND_SHAPE(side)),
        .tiny = nd_zeros(ND_SHAPE(16)),
        .images = nd_random_uniform(-1, 1, ND_SHAPE(BATCH, 784)),
        .weight = nd_random_uniform(-1, 1, ND_SHAPE(256, 784)),
        .hidden = nd_random_uniform(-1, 1, ND_SHAPE(BATCH, 256)),
        .labels = nd_arange(0, BATCH, .dtype = ND_INT32),
        .maps = nd_random_uniform(-1, 1, ND_SHAPE(32, 64, 56, 56)),
        .out_maps = nd_random_uniform(-1, 1, ND_SHAPE(32, 64, 56, 56)),
        .filters = nd_random_uniform(-1, 1, ND_SHAPE(64, 64, 3, 3)),
        .channels = nd_ones(ND_SHAPE(64)),
    };
    nd_attach_grad(in.maps);
    nd_attach_grad(in.filters);
    REPORT(add_tiny);
    REPORT(add);
    REPORT(add_row);
    REPORT(chain);
    REPORT(transpose);
    REPORT(sum);
    REPORT(sum_rows);
    REPORT(sum_columns);
    REPORT(softmax);
    REPORT(cross_entropy);
    REPORT(dense);
    REPORT(dense_gradient);
    REPORT(dot);
    REPORT(convolution);
    REPORT(convolution_step);
    REPORT(max_pool);
    REPORT(batch_norm);
    return 0;
}
