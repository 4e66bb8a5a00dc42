/* Times the pretrained demos' own code on request, for bench/pretrained.py: `pretrained WORK SIZE`,
 * with the model's folder or the file in SUBJECT. It answers "time CALLS" with seconds, and "peak"
 * with the most bytes that the device's arrays took beyond those at the start. */
#include "../demos/common/system.h"
#include "../demos/pretrained/gpt2.h"
#include "../demos/pretrained/llama.h"
#include "../demos/pretrained/resnet.h"
#include <stdlib.h>
#include <string.h>

enum {
    NEW_TOKENS = 32,
    WINDOW = 128,
    SOME_TOKENS = 49000
};

typedef struct Bench {
    const char *subject;
    Gpt2 gpt2;
    Llama llama;
    LlamaCache llama_cache;
    ResNet resnet;
    Cache cache;
    NDOptimizer *adamw;
    NDArray *input;
    NDGraph *graph;
} Bench;

static NDArray *random_tokens(NDShape shape) {
    return nd_random_randint(0, SOME_TOKENS, shape, .dtype = ND_INT32);
}

/* Each token is read, as it would be to print it. */
static void decode(Bench *bench, NDArray *first) {
    NDArray *token = nd_empty(ND_SHAPE(1), .dtype = ND_INT32);
    for (int count = 0; count < NEW_TOKENS; count++) {
        ND_SCOPE;
        NDArray *scores = gpt2_continue(&bench->gpt2, count == 0 ? first : token, &bench->cache);
        nd_argmax(scores, .axis = 1, .dtype = ND_INT32, .out = token);
        nd_asscalar(token);
    }
}

/* The size is the prompt's. */
static void prepare_generate(Bench *bench, int64_t size) {
    bench->gpt2 = gpt2_load(bench->subject);
    bench->cache = gpt2_cache(&bench->gpt2, size + NEW_TOKENS);
    bench->input = random_tokens(ND_SHAPE(size));
}

static void generate(Bench *bench) {
    bench->cache.length = 0;
    decode(bench, bench->input);
}

/* Only the new tokens, after a cache that is taken to be full up to there. */
static void prepare_resume(Bench *bench, int64_t size) {
    prepare_generate(bench, size);
    nd_assign(bench->cache.keys, nd_scalar(0));
    nd_assign(bench->cache.values, nd_scalar(0));
    nd_wait(bench->cache.keys);
    nd_wait(bench->cache.values);
}

static void resume(Bench *bench) {
    bench->cache.length = nd_size(bench->input);
    decode(bench, nd_index(bench->input, ND_AT(0)));
}

static void prepare_finetune(Bench *bench, int64_t size) {
    bench->gpt2 = gpt2_load(bench->subject);
    bench->adamw = gpt2_optimizer(&bench->gpt2, 5e-5);
    bench->input = random_tokens(ND_SHAPE(size, WINDOW + 1));
}

static void finetune(Bench *bench) {
    gpt2_train(&bench->gpt2, bench->adamw, bench->input);
}

/* The size is the prompt's. */
static void prepare_llama(Bench *bench, int64_t size) {
    llama_load(&bench->llama, bench->subject, ND_DTYPE_DEFAULT);
    bench->input = random_tokens(ND_SHAPE(size));
}

static void read_prompt(Bench *bench) {
    bench->llama_cache.length = 0;
    nd_wait(llama_continue(&bench->llama, bench->input, &bench->llama_cache));
}

static void prepare_llama_decode(Bench *bench, int64_t size) {
    prepare_llama(bench, size);
    read_prompt(bench);
}

static void llama_decode(Bench *bench) {
    bench->llama_cache.length = nd_size(bench->input);
    NDArray *token = nd_identity(nd_index(bench->input, ND_AT(0)));
    for (int count = 0; count < NEW_TOKENS; count++) {
        ND_SCOPE;
        NDArray *scores = llama_continue(&bench->llama, token, &bench->llama_cache);
        nd_asscalar(nd_argmax(scores, .axis = 1, .dtype = ND_INT32, .out = token));
    }
}

static void prepare_lora(Bench *bench, int64_t size) {
    llama_load(&bench->llama, bench->subject, ND_DTYPE_DEFAULT);
    lora_create(&bench->llama, 8);
    bench->adamw = nd_adamw(bench->llama.adapters, 5e-4);
    bench->input = random_tokens(ND_SHAPE(1, size + 1));
}

static void lora(Bench *bench) {
    llama_train(&bench->llama, bench->adamw, bench->input);
}

static void prepare_classify(Bench *bench, int64_t size) {
    bench->resnet = resnet_load(bench->subject);
    int side = bench->resnet.side;
    bench->input = nd_random_normal(0, 1, ND_SHAPE(size, 3, side, side));
    nd_wait(bench->input);
}

static void classify(Bench *bench) {
    nd_wait(resnet_scores(&bench->resnet, bench->input));
}

/* An input of integers holds sentences of WINDOW tokens, which are all ones, as its mask is. */
static void prepare_imported(Bench *bench, int64_t size) {
    bench->graph = nd_import(bench->subject);
    const NDPortInfo *port = nd_graph_input(bench->graph, 0);
    NDShape shape = port->dtype == ND_INT64 ? ND_SHAPE(size, WINDOW) : port->shape;
    shape.dims[0] = size;
    bench->input =
        port->dtype == ND_INT64 ? nd_cast(nd_ones(shape), ND_INT64) : nd_random_normal(0, 1, shape);
    nd_wait(bench->input);
}

static void run_imported(Bench *bench) {
    NDArray *x = bench->input;
    nd_wait(nd_call(bench->graph, nd_dtype(x) == ND_INT64 ? ND_LIST(x, x, x) : ND_LIST(x)));
}

static void prepare_nothing(Bench *bench, int64_t size) {
    (void)bench;
    (void)size;
}

/* The memory goes back to the system, as the plain read's does. */
static void load(Bench *bench) {
    nd_free(nd_load(bench->subject));
    nd_empty_cache(nd_default_context());
}

static const struct {
    const char *name;
    void (*prepare)(Bench *bench, int64_t size);
    void (*run)(Bench *bench);
} works[] = {
    {"generate", prepare_generate, generate},
    {"resume", prepare_resume, resume},
    {"finetune", prepare_finetune, finetune},
    {"classify", prepare_classify, classify},
    {"imported", prepare_imported, run_imported},
    {"prompt", prepare_llama, read_prompt},
    {"decode", prepare_llama_decode, llama_decode},
    {"lora", prepare_lora, lora},
    {"load", prepare_nothing, load},
};

static size_t find_work(const char *name) {
    for (size_t item = 0; item < sizeof works / sizeof *works; item++) {
        if (strcmp(works[item].name, name) == 0) {
            return item;
        }
    }
    demo_fail("There is no work called '%s'.", name);
}

int main(int argc, char **argv) {
    nd_set_error_handler(nd_exit_on_error, NULL);
    ND_SCOPE;
    Bench bench = {.subject = getenv("SUBJECT")};
    if (argc != 3 || bench.subject == NULL) {
        demo_fail("usage: SUBJECT=PATH pretrained WORK SIZE");
    }
    size_t work = find_work(argv[1]);
    works[work].prepare(&bench, strtol(argv[2], NULL, 10));
    NDContext ctx = nd_default_context();
    int64_t bytes_at_start = nd_counter(ctx, ND_COUNTER_BYTES_IN_USE);
    for (char command[64]; fgets(command, sizeof command, stdin) != NULL; fflush(stdout)) {
        if (strncmp(command, "time ", 5) != 0) {
            printf("%lld\n", (long long)(nd_counter(ctx, ND_COUNTER_PEAK_BYTES) - bytes_at_start));
            continue;
        }
        double start = seconds_now();
        for (long calls = strtol(command + 5, NULL, 10); calls > 0; calls--) {
            ND_SCOPE;
            works[work].run(&bench);
            nd_wait_all();
        }
        printf("%.9f\n", seconds_now() - start);
    }
    return 0;
}
