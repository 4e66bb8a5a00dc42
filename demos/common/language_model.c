/* Scoring and sampling a language model. */
#include "text.h"

enum {
    EVALUATION_BATCH = 128,
    SAMPLE_LENGTH = 200
};

static const double temperature = 0.7;

NDArray *next_token_loss(Network network, NDDict *model, NDArray *windows) {
    NDArray *scores = network(model, nd_index(windows, ND_ALL, ND_RANGE(0, -1)));
    return nd_mean(nd_cross_entropy(scores, nd_index(windows, ND_ALL, ND_RANGE(1, ND_NONE))));
}

static double held_out_loss(Network network, NDDict *model, NDArray *windows) {
    ND_SCOPE;
    NDLoader *loader = nd_loader(ND_LIST(windows), EVALUATION_BATCH);
    double total = 0;
    while (nd_loader_next(loader)) {
        ND_SCOPE;
        NDArray *batch = nd_loader_batch(loader, 0);
        total +=
            nd_asscalar(next_token_loss(network, model, batch)) * (double)nd_shape(batch).dims[0];
    }
    return total / (double)nd_shape(windows).dims[0];
}

/* A terminal would act on control characters. */
static void print_letter(unsigned char letter) {
    bool is_control = (letter < ' ' && letter != '\n' && letter != '\t') || letter == 0x7F;
    putchar(is_control ? ' ' : letter);
}

/* It goes on from the first held-out window, and reads the whole window again for each token. */
static void print_sample(Network network, NDDict *model, const Corpus *corpus) {
    ND_SCOPE;
    NDArray *context = nd_identity(nd_index(corpus->held_out, ND_RANGE(0, 1), ND_RANGE(0, -1)));
    for (int count = 0; count < SAMPLE_LENGTH; count++) {
        ND_SCOPE;
        NDArray *scores = nd_index(network(model, context), ND_ALL, ND_AT(-1));
        NDArray *token = nd_random_multinomial(nd_softmax(scores, .temperature = temperature),
                                               .dtype = ND_UINT8);
        NDArray *rest = nd_index(context, ND_ALL, ND_RANGE(1, ND_NONE));
        nd_concat(ND_LIST(rest, nd_reshape(token, ND_SHAPE(1, 1))), 1, .out = context);
        print_letter(corpus->letters[(int)nd_asscalar(token)]);
    }
}

void report_language_model(Network network, NDDict *model, const Corpus *corpus) {
    printf("--- sample ---\n");
    print_sample(network, model, corpus);
    printf("\n--------------\nbigram loss %.4f\n", corpus->bigram_loss);
    printf("held-out loss %.4f\n", held_out_loss(network, model, corpus->held_out));
}
