/* A small GPT learns a text, a byte at a time. */
#include "common/text.h"

enum {
    LENGTH = 32,
    WIDTH = 96,
    HEADS = 4,
    BLOCKS = 2,
    BATCH = 32,
    WARMUP_SHARE = 10 /* a tenth of the steps */
};

static const double peak_rate = 5e-3;
static const double dropout = 0.05;
static int vocabulary;

static NDArray *attend(NDDict *model, int block, NDArray *x) {
    x = nd_layer_norm_layer(model, ND_NAME("block%d.norm1", block), x);
    x = nd_dense_layer(model, ND_NAME("block%d.heads", block), x, 3L * WIDTH);
    x = nd_swapaxes(nd_reshape(x, ND_SHAPE(0, 0, 3L * HEADS, -1)), 1, 2);
    NDArray *parts[3]; /* queries, keys and values, each (batch, heads, time, features) */
    nd_split(x, 3, parts);
    x = nd_swapaxes(nd_attention(parts[0], parts[1], parts[2], .causal = true), 1, 2);
    return nd_dense_layer(model, ND_NAME("block%d.merge", block),
                          nd_reshape(x, ND_SHAPE(0, 0, WIDTH)), WIDTH);
}

static NDArray *feed_forward(NDDict *model, int block, NDArray *x) {
    x = nd_layer_norm_layer(model, ND_NAME("block%d.norm2", block), x);
    x = nd_gelu(nd_dense_layer(model, ND_NAME("block%d.widen", block), x, 4L * WIDTH));
    return nd_dense_layer(model, ND_NAME("block%d.narrow", block), x, WIDTH);
}

/* The embedding also scores the next token, so its gradient has two parts. */
static NDArray *scores_of(NDDict *model, NDArray *tokens) {
    NDArray *embedding =
        nd_layer_parameter(model, "tokens", ND_SHAPE(vocabulary, WIDTH), .deviation = 0.1);
    NDArray *positions =
        nd_layer_parameter(model, "positions", ND_SHAPE(LENGTH, WIDTH), .deviation = 0.1);
    NDArray *x = nd_add(nd_embedding(tokens, embedding), positions);
    for (int block = 0; block < BLOCKS; block++) {
        x = nd_add(x, nd_dropout(attend(model, block, x), dropout));
        x = nd_add(x, nd_dropout(feed_forward(model, block, x), dropout));
    }
    return nd_fully_connected(nd_layer_norm_layer(model, "last.norm", x), embedding,
                              .flatten = false);
}

int main(int argc, char **argv) {
    Usage usage = {"Trains a small GPT to continue a text.", .epochs = 3, .text = true,
                   .autocast = true, .export = true};
    Flags flags = demo_start(argc, argv, usage);
    ND_SCOPE;
    ND_CONTEXT(flags.ctx);
    Corpus corpus = load_corpus(flags.text, LENGTH);
    NDLoader *loader = nd_loader(ND_LIST(corpus.train), BATCH, .shuffle = true);
    vocabulary = corpus.vocabulary;
    NDDict *model = nd_dict();
    NDArray *windows = nd_index(corpus.held_out, ND_ALL, ND_RANGE(0, LENGTH));
    scores_of(model,
              nd_index(windows, ND_RANGE(0, 1))); /* makes the names that the patterns need */
    NDOptimizer *adamw = nd_adamw(model, peak_rate, .weight_decay = 0.1);
    nd_optimizer_exempt_from_decay(adamw, "*.bias");
    nd_optimizer_exempt_from_decay(adamw, "*.norm*");

    Training training = training_start(&flags, model, adamw, loader, "windows");
    int64_t warmup = training.steps / WARMUP_SHARE;
    while (training_next(&training)) {
        ND_SCOPE;
        ND_RECORD;
        ND_AUTOCAST(flags.autocast);
        NDArray *loss = next_token_loss(scores_of, model, nd_loader_batch(loader, 0));
        if (flags.autocast == ND_FLOAT16) {
            nd_scaled_backward(adamw, loss);
        } else {
            nd_backward(loss);
        }
        nd_clip_global_norm(model, 1);
        double rate =
            nd_schedule_cosine(peak_rate, training.step, training.steps, .warmup = warmup);
        nd_optimizer_set_learning_rate(adamw, rate);
        nd_optimizer_step(adamw);
        nd_progress_update(training.progress, loss);
    }
    export_network(&flags, scores_of, model, windows);
    report_language_model(scores_of, model, &corpus);
    return 0;
}
