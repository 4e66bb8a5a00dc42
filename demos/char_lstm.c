/* An LSTM learns a text, a byte at a time. Its cell is written out in a plain C loop, which the
 * tape follows; nd_lstm_layer would do the same in one call. */
#include "common/text.h"

enum {
    LENGTH = 32,
    FEATURES = 64,
    HIDDEN = 256,
    GATES = 4 * HIDDEN,
    BATCH = 32
};

static int vocabulary;

static NDArray *scores_of(NDDict *model, NDArray *tokens) {
    NDArray *table =
        nd_layer_parameter(model, "embedding", ND_SHAPE(vocabulary, FEATURES), .deviation = 1);
    NDArray *inputs = nd_embedding(tokens, table);
    NDArray *state = nd_zeros(ND_SHAPE(nd_shape(tokens).dims[0], HIDDEN));
    NDArray *cell = state;
    NDArray *outputs[LENGTH];
    for (int time = 0; time < LENGTH; time++) {
        NDArray *both = nd_concat(ND_LIST(nd_index(inputs, ND_ALL, ND_AT(time)), state), 1);
        NDArray *gates[4]; /* input, forget, candidate and output */
        nd_split(nd_dense_layer(model, "cell", both, GATES), 4, gates);
        cell = nd_add(nd_multiply(nd_sigmoid(gates[1]), cell),
                      nd_multiply(nd_sigmoid(gates[0]), nd_tanh(gates[2])));
        state = nd_multiply(nd_sigmoid(gates[3]), nd_tanh(cell));
        outputs[time] = state;
    }
    return nd_dense_layer(model, "output", nd_stack(((NDList){LENGTH, outputs}), 1), vocabulary);
}

static NDArray *step(NDArray *const *windows, void *user_data) {
    const Training *training = user_data;
    ND_RECORD;
    NDArray *loss = next_token_loss(scores_of, training->model, windows[0]);
    nd_backward(loss);
    nd_clip_global_norm(training->model, 1);
    nd_optimizer_step(training->optimizer);
    return loss;
}

int main(int argc, char **argv) {
    Usage usage = {"Trains an LSTM to continue a text.", .epochs = 3, .text = true, .export = true};
    Flags flags = demo_start(argc, argv, usage);
    ND_SCOPE;
    ND_CONTEXT(flags.ctx);
    Corpus corpus = load_corpus(flags.text, LENGTH);
    NDLoader *loader = nd_loader(ND_LIST(corpus.train), BATCH, .shuffle = true);
    vocabulary = corpus.vocabulary;
    NDDict *model = nd_dict();
    NDOptimizer *adam = nd_adam(model, 5e-3);

    Training training = training_start(&flags, model, adam, loader, "windows");
    NDGraph *fast_step = nd_jit(step, .user_data = &training);
    while (training_next(&training)) {
        ND_SCOPE;
        nd_progress_update(training.progress,
                           nd_call(fast_step, ND_LIST(nd_loader_batch(loader, 0))));
    }
    export_network(&flags, scores_of, model,
                   nd_index(corpus.held_out, ND_ALL, ND_RANGE(0, LENGTH)));
    report_language_model(scores_of, model, &corpus);
    return 0;
}
