/* GPT-2 continues a text, after it has been fine-tuned if you like. The network itself is in
 * pretrained/gpt2_model.c. */
#include "pretrained/gpt2.h"
#include "pretrained/gpt2_flags.h"
#include "pretrained/tokenizer.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct Run {
    Gpt2Flags flags;
    Gpt2 model;
    Tokenizer *tokenizer;
    NDDict *dump;
} Run;

static void note(const Run *run, const char *name, NDArray *array) {
    if (run->flags.dump != NULL) {
        nd_dict_set(run->dump, name, array);
    }
}

static NDArray *read_prompt(const Run *run) {
    const char *text = *run->flags.prompt != '\0' ? run->flags.prompt : "<|endoftext|>";
    NDArray *tokens = tokenize(run->tokenizer, text, strlen(text), "The prompt");
    if (nd_size(tokens) + run->flags.tokens > run->model.positions) {
        demo_fail("The prompt has %lld tokens, and with --tokens %lld that is more than the %d "
                  "that the model can see.",
                  (long long)nd_size(tokens), (long long)run->flags.tokens, run->model.positions);
    }
    return tokens;
}

static NDArray *choose_token(const Gpt2Flags *flags, NDArray *scores) {
    if (flags->temperature < 1e-6) {
        return nd_argmax(scores, .axis = 1, .dtype = ND_INT32);
    }
    NDArray *candidates = NULL;
    NDArray *best = nd_topk(scores, flags->top_k < nd_size(scores) ? flags->top_k : 0,
                            .ret_typ = ND_TOPK_BOTH, .indices = &candidates, .dtype = ND_INT32);
    return nd_pick(candidates,
                   nd_random_multinomial(nd_softmax(best, .temperature = flags->temperature)));
}

static void generate(const Run *run, NDArray *prompt) {
    ND_SCOPE;
    Cache cache = gpt2_cache(&run->model, nd_size(prompt) + run->flags.tokens);
    NDArray *token = nd_empty(ND_SHAPE(1), .dtype = ND_INT32);
    double started = seconds_now();
    printf("%s", run->flags.prompt);
    int64_t count = 0;
    for (; count < run->flags.tokens; count++) {
        ND_SCOPE;
        NDArray *scores = gpt2_continue(&run->model, count == 0 ? prompt : token, &cache);
        NDArray *chosen = choose_token(&run->flags, scores);
        nd_assign(token, chosen);
        note(run, ND_NAME("logits.%lld", (long long)count), scores);
        note(run, ND_NAME("token.%lld", (long long)count), chosen);
        int number = (int)nd_asscalar(token);
        if (number == end_of_text(run->tokenizer)) {
            break;
        }
        print_token(run->tokenizer, number);
        fflush(stdout);
    }
    printf("\n");
    fflush(stdout);
    fprintf(stderr, "%lld tokens in %.2f s\n", (long long)count, seconds_now() - started);
}

/* (count, length + 1) tokens: each window ends with the successor of its last input. */
static NDArray *read_windows(const Run *run) {
    const Gpt2Flags *flags = &run->flags;
    if (flags->length > run->model.positions) {
        demo_fail("--length is more than the %d tokens that the model can see.",
                  run->model.positions);
    }
    Bytes text = read_file(flags->finetune);
    NDArray *tokens = tokenize(run->tokenizer, (char *)text.start, text.count, flags->finetune);
    free(text.start);
    note(run, "text", tokens);
    int64_t size = flags->length + 1;
    int64_t count = nd_size(tokens) / size;
    if (count < flags->batch) {
        demo_fail("%s has only %lld tokens. Give a longer text, or a smaller --batch or --length.",
                  flags->finetune, (long long)nd_size(tokens));
    }
    return nd_reshape(nd_index(tokens, ND_RANGE(0, count * size)), ND_SHAPE(count, size));
}

/* Before the training, so that none of it is lost for want of a place. */
static void prepare_folder(const char *folder, const char *original) {
    struct stat target;
    struct stat source;
    if ((mkdir(folder, 0777) != 0 && errno != EEXIST) || access(folder, W_OK | X_OK) != 0 ||
        stat(folder, &target) != 0 || stat(original, &source) != 0) {
        demo_fail("Cannot save in %s: %s. Give --save FOLDER.", folder, strerror(errno));
    }
    if (!S_ISDIR(target.st_mode) ||
        (target.st_dev == source.st_dev && target.st_ino == source.st_ino)) {
        demo_fail("--save needs a folder, and not the one that the model came from.");
    }
}

static void finetune(const Run *run) {
    ND_SCOPE;
    const Gpt2Flags *flags = &run->flags;
    NDLoader *loader =
        nd_loader(ND_LIST(read_windows(run)), flags->batch, .shuffle = true, .drop_last = true);
    prepare_folder(flags->save, flags->folder);
    NDOptimizer *adamw = gpt2_optimizer(&run->model, flags->learning_rate);
    catch_interrupts();
    for (long long step = 0; step < flags->steps && !was_interrupted(); step++) {
        ND_SCOPE;
        double started = seconds_now();
        if (!nd_loader_next(loader)) {
            nd_loader_next(loader); /* starts the next epoch */
        }
        NDArray *loss = gpt2_train(&run->model, adamw, nd_loader_batch(loader, 0));
        note(run, ND_NAME("batch.%lld", step), nd_loader_batch(loader, 0));
        note(run, ND_NAME("loss.%lld", step), loss);
        nd_wait_all();
        fprintf(stderr, "step %lld/%lld  loss %.4f  %.2f s\n", step + 1, (long long)flags->steps,
                nd_asscalar(loss), seconds_now() - started);
    }
    gpt2_save(&run->model, flags->folder, flags->save);
    fprintf(stderr, "saved in %s\n", flags->save);
}

int main(int argc, char **argv) {
    Run run = {.flags = gpt2_flags(argc, argv)};
    nd_set_error_handler(nd_exit_on_error, NULL);
    ND_SCOPE;
    ND_CONTEXT(run.flags.ctx);
    nd_random_seed(run.flags.seed);
    fprintf(stderr, "running on %s\n", nd_describe_context(run.flags.ctx));
    run.model = gpt2_load(run.flags.folder);
    run.model.dropout = run.flags.dropout >= 0 ? run.flags.dropout : run.model.dropout;
    run.tokenizer = tokenizer_load(run.flags.folder);
    run.dump = nd_dict();

    NDArray *prompt = read_prompt(&run);
    note(&run, "prompt", prompt);
    if (run.flags.finetune != NULL) {
        finetune(&run);
    }
    if (!was_interrupted()) {
        generate(&run, prompt);
    }
    if (run.flags.dump != NULL) {
        nd_save(run.flags.dump, run.dump);
    }
    tokenizer_free(run.tokenizer);
    return was_interrupted() ? 130 : 0;
}
