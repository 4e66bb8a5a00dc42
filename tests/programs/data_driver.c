/* Does for tests/python/data what its first argument names, through the public interface alone. */
#include <ndarray_data.h>
#include <stdlib.h>
#include <string.h>

static int64_t integer(const char *text) {
    return strtoll(text, NULL, 10);
}

/* OUT CHANNELS HEIGHT WIDTH SHARE INTERPOLATION FILE..., where a height of 0 is no crop. */
static void load_pictures(char **words) {
    NDDict *pictures = nd_dict();
    NDShape crop = {integer(words[2]) > 0 ? 2 : 0, {integer(words[2]), integer(words[3])}};
    for (char **path = words + 6; *path != NULL; path++) {
        nd_dict_set(pictures, strrchr(*path, '/') + 1,
                    nd_load_picture(*path, .channels = (int)integer(words[1]), .crop = crop,
                                    .crop_share = strtod(words[4], NULL),
                                    .interpolation = words[5]));
    }
    nd_save(words[0], pictures);
}

/* OUT PATH SIDE */
static void load_batch(char **words) {
    NDLoader *loader = nd_picture_loader(nd_pictures(words[1]), ND_SHAPE(integer(words[2])), 1000);
    nd_loader_next(loader);
    NDDict *batch = nd_dict();
    nd_dict_set(batch, "pictures", nd_loader_batch(loader, 0));
    nd_dict_set(batch, "labels", nd_loader_batch(loader, 1));
    nd_save(words[0], batch);
}

/* FOLDER FIRST_STEP PICTURES. Each line of the input is a loss, and is answered once it is logged.
 */
static void write_log(char **words) {
    int64_t step = integer(words[1]);
    NDEventLog *log = nd_event_log(words[0], .resume_at = step);
    for (char line[64]; fgets(line, sizeof line, stdin) != NULL; step++) {
        nd_event_log_scalar(log, "train/gr\u00f6\u00dfe", step, strtod(line, NULL));
        nd_event_log_picture(log, "samples", step, nd_load_array(words[2]), .gap = 0, .columns = 2);
        puts("logged");
        fflush(stdout);
    }
}

static NDArray *network(NDDict *model, NDArray *pictures, NDArray *tokens) {
    NDArray *x = nd_convolution_layer(model, "conv", pictures, 8, ND_SHAPE(3, 2),
                                      .stride = ND_SHAPE(2), .num_group = 2);
    x = nd_tanh(nd_batch_norm_layer(model, "bn", x));
    x = nd_deconvolution_layer(model, "up", x, 6, ND_SHAPE(2), .stride = ND_SHAPE(2),
                               .num_group = 2, .adj = ND_SHAPE(1));
    x = nd_reshape(nd_group_norm_layer(model, "gn", x, 3), ND_SHAPE(0, 0, -1));
    NDArray *y = nd_swapaxes(nd_embedding_layer(model, "embed", tokens, 11, 5), 0, 1);
    y = nd_lstm_layer(model, "lstm", y, 4, .num_layers = 2, .bidirectional = true).output;
    y = nd_gru_layer(model, "gru", y, 6, .no_bias = true).output;
    y = nd_rnn_relu_layer(model, "relu", nd_rnn_tanh_layer(model, "rnn", y, 8).output, 8).output;
    y = nd_layer_norm_layer(model, "ln", nd_swapaxes(y, 0, 1));
    y = nd_add(y, nd_attention_layer(model, "own", y, 2, .causal = true));
    y = nd_add(y, nd_attention_layer(model, "cross", y, 4, .memory = x));
    y = nd_add(y, nd_attention_layer(model, "like", y, 1, .memory = nd_square(y)));
    return nd_dense_layer(model, "head", y, 3);
}

/* OUT INPUTS [WEIGHTS]. It saves the model after a step, with its results in training and then not.
 */
static void train_layers(char **words) {
    NDDict *inputs = nd_load(words[1]);
    NDDict *model = words[2] != NULL ? nd_load(words[2]) : nd_dict();
    NDOptimizer *sgd = nd_sgd(model, 0.1);
    NDArray *trained = NULL;
    {
        ND_RECORD;
        trained = network(model, nd_dict_get(inputs, "pictures"), nd_dict_get(inputs, "tokens"));
        nd_backward(nd_mean(nd_square(trained)));
    }
    nd_optimizer_step(sgd);
    nd_dict_set(model, "after",
                network(model, nd_dict_get(inputs, "pictures"), nd_dict_get(inputs, "tokens")));
    nd_dict_set(model, "before", trained);
    nd_save(words[0], model);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(char **words);
    } jobs[] = {{"pictures", load_pictures},
                {"batch", load_batch},
                {"log", write_log},
                {"layers", train_layers}};
    nd_set_error_handler(nd_exit_on_error, NULL);
    ND_SCOPE;
    for (size_t item = 0; argc > 1 && item < sizeof jobs / sizeof *jobs; item++) {
        if (strcmp(argv[1], jobs[item].name) == 0) {
            jobs[item].run(argv + 2);
            return 0;
        }
    }
    return 2;
}
