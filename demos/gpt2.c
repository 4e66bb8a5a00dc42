/* GPT-2 continues a text, after it has been fine-tuned if you like. The network itself is in
 * pretrained/gpt2_model.c. */
#include "pretrained/gpt2.h"
#include "pretrained/language.h"

static const char end_of_text[] = "<|endoftext|>";

static void generate(const Job *job, const Gpt2 *model, NDArray *prompt) {
    ND_SCOPE;
    Cache cache = gpt2_cache(model, nd_size(prompt) + job->flags.tokens);
    NDArray *token = nd_empty(ND_SHAPE(1), .dtype = ND_INT32);
    double started = seconds_now();
    printf("%s", job->flags.prompt);
    int64_t count = 0;
    for (; count < job->flags.tokens; count++) {
        ND_SCOPE;
        NDArray *scores = gpt2_continue(model, count == 0 ? prompt : token, &cache);
        NDArray *chosen = choose_token(job, scores);
        nd_assign(token, chosen);
        note(job, ND_NAME("logits.%lld", (long long)count), scores);
        note(job, ND_NAME("token.%lld", (long long)count), chosen);
        int64_t number = (int64_t)nd_asscalar(token);
        if (number == nd_tokenizer_find(job->tokenizer, end_of_text)) {
            break;
        }
        print_token(job, number);
    }
    printf("\n");
    fflush(stdout);
    fprintf(stderr, "%lld tokens in %.2f s\n", (long long)count, seconds_now() - started);
}

static NDArray *train(const void *model, NDOptimizer *optimizer, NDArray *windows) {
    return gpt2_train(model, optimizer, windows);
}

int main(int argc, char **argv) {
    TextFlags flags = gpt2_flags(argc, argv);
    ND_SCOPE;
    ND_CONTEXT(flags.ctx);
    Gpt2 model = gpt2_load(flags.model);
    model.dropout = flags.dropout >= 0 ? flags.dropout : model.dropout;
    Job job = {flags, nd_tokenizer_load(flags.model), model.positions, nd_dict()};

    const char *text = *flags.prompt != '\0' ? flags.prompt : end_of_text;
    NDArray *prompt = nd_tokenize(job.tokenizer, text, .parse_special = true, .where = "--prompt");
    check_room(&job, nd_size(prompt));
    note(&job, "prompt", prompt);
    if (flags.finetune != NULL) {
        finetune(&job, &model, gpt2_optimizer(&model, flags.learning_rate), train);
        gpt2_save(&model, flags.model, flags.save);
        fprintf(stderr, "saved in %s\n", flags.save);
    }
    if (!was_interrupted()) {
        generate(&job, &model, prompt);
    }
    return finish(&job);
}
