/* The networks, each as far as its loss. The size is the batch, or the tape's rounds. */
#include "suite.h"

static void add_weight(const Problem *problem, const char *name, NDShape shape) {
    nd_parameter(problem->arrays, ND_NAME("%s.weight", name), nd_random_xavier(shape));
}

static void add_layer(const Problem *problem, const char *name, NDShape shape) {
    add_weight(problem, name, shape);
    nd_parameter(problem->arrays, ND_NAME("%s.bias", name), nd_zeros(ND_SHAPE(shape.dims[0])));
}

static void add_norm(const Problem *problem, const char *name, int64_t width) {
    nd_parameter(problem->arrays, ND_NAME("%s.gamma", name), nd_ones(ND_SHAPE(width)));
    nd_parameter(problem->arrays, ND_NAME("%s.beta", name), nd_zeros(ND_SHAPE(width)));
}

static void add_examples(const Problem *problem, NDShape shape) {
    add_input(problem, "x", shape);
    add_integers(problem, "labels", 10, ND_SHAPE(problem->size));
}

static NDArray *part(const Problem *problem, const char *layer, const char *name) {
    return input(problem, ND_NAME("%s.%s", layer, name));
}

static NDArray *dense(const Problem *problem, const char *name, NDArray *x) {
    return nd_fully_connected(x, part(problem, name, "weight"), .bias = part(problem, name, "bias"),
                              .flatten = false);
}

static NDArray *loss_of(const Problem *problem, NDArray *scores) {
    return nd_mean(nd_cross_entropy(scores, input(problem, "labels")));
}

static void create_tape(const Problem *problem) {
    add_input(problem, "x", ND_SHAPE(16));
    nd_parameter(problem->arrays, "a", nd_random_uniform(0.9, 1.1, ND_SHAPE(16)));
    nd_parameter(problem->arrays, "b", nd_random_uniform(-0.1, 0.1, ND_SHAPE(16)));
}

static NDArray *tape(const Problem *problem) {
    NDArray *y = input(problem, "x");
    NDArray *a = input(problem, "a");
    NDArray *b = input(problem, "b");
    for (int64_t round = 0; round < problem->size; round++) {
        y = nd_tanh(nd_add(nd_multiply(y, a), b));
    }
    return nd_mean(nd_square(y));
}

static void create_mlp(const Problem *problem) {
    add_examples(problem, ND_SHAPE(problem->size, 784));
    add_layer(problem, "hidden", ND_SHAPE(256, 784));
    add_layer(problem, "output", ND_SHAPE(10, 256));
}

static NDArray *mlp(const Problem *problem) {
    NDArray *hidden = nd_relu(dense(problem, "hidden", input(problem, "x")));
    return loss_of(problem, dense(problem, "output", hidden));
}

static void create_lenet(const Problem *problem) {
    add_examples(problem, ND_SHAPE(problem->size, 1, 28, 28));
    add_layer(problem, "convolution1", ND_SHAPE(6, 1, 5, 5));
    add_layer(problem, "convolution2", ND_SHAPE(16, 6, 5, 5));
    add_layer(problem, "dense1", ND_SHAPE(120, 400));
    add_layer(problem, "dense2", ND_SHAPE(84, 120));
    add_layer(problem, "output", ND_SHAPE(10, 84));
}

static NDArray *convolve_and_pool(const Problem *problem, const char *name, NDArray *x, int pad) {
    ND_SCOPE;
    x = nd_convolution(x, part(problem, name, "weight"), .bias = part(problem, name, "bias"),
                       .pad = ND_SHAPE(pad));
    return nd_escape(nd_max_pool(nd_relu(x), ND_SHAPE(2, 2)));
}

static NDArray *lenet(const Problem *problem) {
    NDArray *x = convolve_and_pool(problem, "convolution1", input(problem, "x"), 2);
    x = convolve_and_pool(problem, "convolution2", x, 0);
    x = nd_relu(dense(problem, "dense1", nd_reshape(x, ND_SHAPE(0, -1))));
    x = nd_relu(dense(problem, "dense2", x));
    return loss_of(problem, dense(problem, "output", x));
}

enum {
    LSTM_STEPS = 35,
    LSTM_INPUTS = 64,
    LSTM_HIDDEN = 256
};

static void create_lstm(const Problem *problem) {
    add_examples(problem, ND_SHAPE(LSTM_STEPS, problem->size, LSTM_INPUTS));
    add_layer(problem, "input", ND_SHAPE(4L * LSTM_HIDDEN, LSTM_INPUTS));
    add_weight(problem, "state", ND_SHAPE(4L * LSTM_HIDDEN, LSTM_HIDDEN));
    add_layer(problem, "output", ND_SHAPE(10, LSTM_HIDDEN));
}

static NDArray *lstm(const Problem *problem) {
    NDArray *x = input(problem, "x");
    NDArray *h = nd_zeros(ND_SHAPE(problem->size, LSTM_HIDDEN));
    NDArray *c = nd_zeros_like(h);
    for (int time = 0; time < LSTM_STEPS; time++) {
        ND_SCOPE;
        NDArray *gates[4];
        nd_split(nd_add(dense(problem, "input", nd_index(x, ND_AT(time))),
                        nd_fully_connected(h, input(problem, "state.weight"))),
                 4, gates);
        c = nd_escape(nd_add(nd_multiply(nd_sigmoid(gates[1]), c),
                             nd_multiply(nd_sigmoid(gates[0]), nd_tanh(gates[2]))));
        h = nd_escape(nd_multiply(nd_sigmoid(gates[3]), nd_tanh(c)));
    }
    return loss_of(problem, dense(problem, "output", h));
}

/* The transformer demo's sizes. */
enum {
    VOCABULARY = 96,
    LENGTH = 32,
    WIDTH = 96,
    HEADS = 4,
    BLOCKS = 2
};

static void add_block(const Problem *problem, int block, int64_t width) {
    add_norm(problem, ND_NAME("%d.norm1", block), width);
    add_norm(problem, ND_NAME("%d.norm2", block), width);
    add_layer(problem, ND_NAME("%d.heads", block), ND_SHAPE(3 * width, width));
    add_layer(problem, ND_NAME("%d.merge", block), ND_SHAPE(width, width));
    add_layer(problem, ND_NAME("%d.widen", block), ND_SHAPE(4 * width, width));
    add_layer(problem, ND_NAME("%d.narrow", block), ND_SHAPE(width, 4 * width));
}

static void add_language_model(const Problem *problem, int64_t vocabulary, int64_t length,
                               int64_t width, int blocks) {
    add_integers(problem, "x", vocabulary, ND_SHAPE(problem->size, length));
    add_integers(problem, "labels", vocabulary, ND_SHAPE(problem->size, length));
    add_weight(problem, "tokens", ND_SHAPE(vocabulary, width));
    add_weight(problem, "positions", ND_SHAPE(length, width));
    for (int block = 0; block < blocks; block++) {
        add_block(problem, block, width);
    }
    add_norm(problem, "last", width);
}

static void create_transformer(const Problem *problem) {
    add_language_model(problem, VOCABULARY, LENGTH, WIDTH, BLOCKS);
}

/* The smallest GPT-2, on windows of 256 tokens. */
static void create_gpt2(const Problem *problem) {
    add_language_model(problem, 50257, 256, 768, 12);
}

static NDArray *layer_norm(const Problem *problem, const char *name, NDArray *x) {
    return nd_layer_norm(x, part(problem, name, "gamma"), part(problem, name, "beta"));
}

static NDArray *add_branch(NDArray *x, NDArray *branch, double dropout) {
    return nd_add(x, nd_dropout(branch, dropout));
}

static NDArray *transformer_block(const Problem *problem, int block, NDArray *x, int64_t head_count,
                                  double dropout) {
    ND_SCOPE;
    NDArray *y = layer_norm(problem, ND_NAME("%d.norm1", block), x);
    y = dense(problem, ND_NAME("%d.heads", block), y);
    NDArray *heads[3];
    nd_split(nd_swapaxes(nd_reshape(y, ND_SHAPE(0, 0, 3 * head_count, -1)), 1, 2), 3, heads);
    y = nd_swapaxes(nd_attention(heads[0], heads[1], heads[2], .causal = true), 1, 2);
    y = dense(problem, ND_NAME("%d.merge", block), nd_reshape(y, ND_SHAPE(0, 0, -1)));
    x = add_branch(x, y, dropout);
    y = layer_norm(problem, ND_NAME("%d.norm2", block), x);
    y = nd_gelu(dense(problem, ND_NAME("%d.widen", block), y));
    return nd_escape(add_branch(x, dense(problem, ND_NAME("%d.narrow", block), y), dropout));
}

static NDArray *language_model(const Problem *problem, int blocks, int64_t heads) {
    NDArray *tokens = input(problem, "tokens.weight");
    NDArray *x =
        nd_add(nd_embedding(input(problem, "x"), tokens), input(problem, "positions.weight"));
    for (int block = 0; block < blocks; block++) {
        x = transformer_block(problem, block, x, heads, problem->is_checked ? 0 : 0.05);
    }
    x = layer_norm(problem, "last", x);
    return loss_of(problem, nd_fully_connected(x, tokens, .flatten = false));
}

static NDArray *transformer(const Problem *problem) {
    return language_model(problem, BLOCKS, HEADS);
}

static NDArray *gpt2(const Problem *problem) {
    return language_model(problem, 12, 12);
}

static void create_block(const Problem *problem) {
    add_input(problem, "x", ND_SHAPE(problem->size, 512, 384));
    add_block(problem, 0, 384);
}

static NDArray *one_block(const Problem *problem) {
    return nd_mean(nd_square(transformer_block(problem, 0, input(problem, "x"), 6, 0)));
}

/* The size is the number of tokens. */
static void create_attention(const Problem *problem) {
    static const char *const names[] = {"query", "key", "value"};
    for (int item = 0; item < 3; item++) {
        nd_parameter(problem->arrays, names[item],
                     nd_random_uniform(-1, 1, ND_SHAPE(1, 8, problem->size, 64)));
    }
}

static NDArray *attention(const Problem *problem) {
    return nd_sum(nd_square(nd_attention(input(problem, "query"), input(problem, "key"),
                                         input(problem, "value"), .causal = true)));
}

/* ResNet-18 as it is used on 32 by 32 images: a 3 by 3 stem, and no pooling after it. */
enum {
    RESIDUAL_BLOCKS = 8
};

static int64_t channels_of(int block) {
    return 64L << (block < 0 ? 0 : block / 2);
}

static void add_convolution(const Problem *problem, const char *name, NDShape shape) {
    add_weight(problem, name, shape);
    add_norm(problem, name, shape.dims[0]);
    nd_dict_set(problem->arrays, ND_NAME("%s.mean", name), nd_zeros(ND_SHAPE(shape.dims[0])));
    nd_dict_set(problem->arrays, ND_NAME("%s.variance", name), nd_ones(ND_SHAPE(shape.dims[0])));
}

static void create_resnet(const Problem *problem) {
    add_examples(problem, ND_SHAPE(problem->size, 3, 32, 32));
    add_convolution(problem, "stem", ND_SHAPE(64, 3, 3, 3));
    for (int block = 0; block < RESIDUAL_BLOCKS; block++) {
        int64_t from = channels_of(block - 1);
        int64_t to = channels_of(block);
        add_convolution(problem, ND_NAME("%d.first", block), ND_SHAPE(to, from, 3, 3));
        add_convolution(problem, ND_NAME("%d.second", block), ND_SHAPE(to, to, 3, 3));
        if (from != to) {
            add_convolution(problem, ND_NAME("%d.shortcut", block), ND_SHAPE(to, from, 1, 1));
        }
    }
    add_layer(problem, "output", ND_SHAPE(10, 512));
}

static NDArray *convolve_and_norm(const Problem *problem, const char *name, NDArray *x,
                                  int stride) {
    NDArray *weight = part(problem, name, "weight");
    x = nd_convolution(x, weight, .stride = ND_SHAPE(stride),
                       .pad = ND_SHAPE(nd_shape(weight).dims[2] / 2),
                       .num_group = nd_shape(x).dims[1] / nd_shape(weight).dims[1]);
    return nd_batch_norm(x, part(problem, name, "gamma"), part(problem, name, "beta"),
                         part(problem, name, "mean"), part(problem, name, "variance"));
}

static NDArray *residual_block(const Problem *problem, int block, NDArray *x) {
    ND_SCOPE;
    int stride = channels_of(block) != channels_of(block - 1) ? 2 : 1;
    NDArray *y = nd_relu(convolve_and_norm(problem, ND_NAME("%d.first", block), x, stride));
    y = convolve_and_norm(problem, ND_NAME("%d.second", block), y, 1);
    if (stride > 1) {
        x = convolve_and_norm(problem, ND_NAME("%d.shortcut", block), x, stride);
    }
    return nd_escape(nd_relu(nd_add(x, y)));
}

static NDArray *resnet(const Problem *problem) {
    NDArray *x = nd_relu(convolve_and_norm(problem, "stem", input(problem, "x"), 1));
    for (int block = 0; block < RESIDUAL_BLOCKS; block++) {
        x = residual_block(problem, block, x);
    }
    return loss_of(problem, dense(problem, "output", nd_mean(x, .axes = ND_AXES(2, 3))));
}

/* The pair of layers that MobileNet repeats. */
static void create_separable(const Problem *problem) {
    add_input(problem, "x", ND_SHAPE(problem->size, 64, 32, 32));
    add_convolution(problem, "pointwise", ND_SHAPE(64, 64, 1, 1));
    add_convolution(problem, "depthwise", ND_SHAPE(64, 1, 3, 3));
}

static NDArray *separable(const Problem *problem) {
    NDArray *x = nd_relu(convolve_and_norm(problem, "pointwise", input(problem, "x"), 1));
    return nd_mean(nd_square(nd_relu(convolve_and_norm(problem, "depthwise", x, 1))));
}

/* A recorded loop that fills an array, each row from the one before. */
static NDArray *rows(const Problem *problem) {
    NDArray *a = input(problem, "a");
    NDArray *b = input(problem, "b");
    NDArray *states = nd_zeros(ND_SHAPE(problem->size + 1, 16));
    nd_assign(nd_index(states, ND_AT(0)), input(problem, "x"));
    for (int64_t row = 0; row < problem->size; row++) {
        ND_SCOPE;
        NDArray *former = nd_index(states, ND_AT(row));
        nd_tanh(nd_add(nd_multiply(former, a), b), .out = nd_index(states, ND_AT(row + 1)));
    }
    return nd_mean(nd_square(states));
}

const Workload network_workloads[] = {
    {"tape", create_tape, tape},
    {"rows", create_tape, rows},
    {"mlp", create_mlp, mlp},
    {"lenet", create_lenet, lenet},
    {"lstm", create_lstm, lstm},
    {"transformer", create_transformer, transformer},
    {"gpt2", create_gpt2, gpt2},
    {"resnet", create_resnet, resnet},
    {"attention", create_attention, attention},
    {"block", create_block, one_block},
    {"separable", create_separable, separable},
    {0},
};
