/* Sampling from a language model, and feeding it a text to learn. */
#include "language.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LONGEST_TOKEN = 4096
};

void note(const Job *job, const char *name, NDArray *array) {
    if (job->flags.dump != NULL) {
        nd_dict_set(job->dump, name, array);
    }
}

int finish(const Job *job) {
    if (job->flags.dump != NULL) {
        nd_save(job->flags.dump, job->dump);
    }
    return was_interrupted() ? 130 : 0;
}

void check_room(const Job *job, int64_t tokens) {
    if (tokens + job->flags.tokens > job->positions) {
        demo_fail("There are %lld tokens so far, and with --tokens %lld that is more than the %lld "
                  "that the model can see.",
                  (long long)tokens, (long long)job->flags.tokens, (long long)job->positions);
    }
}

NDArray *choose_token(const Job *job, NDArray *scores) {
    const TextFlags *flags = &job->flags;
    if (flags->temperature < 1e-6) {
        return nd_argmax(scores, .axis = 1, .dtype = ND_INT32);
    }
    NDArray *candidates = NULL;
    NDArray *best = nd_topk(scores, flags->top_k < nd_size(scores) ? flags->top_k : 0,
                            .ret_typ = ND_TOPK_BOTH, .indices = &candidates, .dtype = ND_INT32);
    NDArray *chances = nd_softmax(best, .temperature = flags->temperature);
    if (flags->top_p < 1) { /* a token stays unless the likelier ones have reached top_p */
        NDArray *likelier = nd_subtract(nd_cumsum(chances, .axis = 1), chances);
        chances = nd_multiply(chances, nd_lesser_equal(likelier, nd_scalar(flags->top_p)));
    }
    return nd_pick(candidates, nd_random_multinomial(chances));
}

/* A model may have more rows of weights than its tokenizer has tokens. */
void print_token(const Job *job, int64_t token) {
    if (token < nd_tokenizer_size(job->tokenizer)) {
        ND_SCOPE;
        char text[LONGEST_TOKEN + 1];
        NDArray *tokens = nd_full(ND_SHAPE(1), token, .dtype = ND_INT32, .ctx = nd_cpu(0));
        fwrite(text, 1, (size_t)nd_detokenize(job->tokenizer, tokens, text, sizeof text), stdout);
        fflush(stdout);
    }
}

NDArray *read_windows(const Job *job, const char *path) {
    const TextFlags *flags = &job->flags;
    if (flags->length > job->positions) {
        demo_fail("--length is more than the %lld tokens that the model can see.",
                  (long long)job->positions);
    }
    Bytes file = read_file(path);
    const char *text = (const char *)file.start;
    size_t mark = strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    NDArray *tokens =
        nd_tokenize(job->tokenizer, text + mark, .length = (int64_t)(file.count - mark),
                    .parse_special = true, .where = path);
    free(file.start);
    note(job, "text", tokens);
    int64_t size = flags->length + 1;
    int64_t count = nd_size(tokens) / size;
    if (count < (path == flags->finetune ? flags->batch : 1)) {
        demo_fail("%s has only %lld tokens. Give a longer text, or a smaller --batch or --length.",
                  path, (long long)nd_size(tokens));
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

void finetune(const Job *job, const void *model, NDOptimizer *optimizer, TrainingStep *train) {
    ND_SCOPE;
    const TextFlags *flags = &job->flags;
    NDLoader *loader = nd_loader(ND_LIST(read_windows(job, flags->finetune)), flags->batch,
                                 .shuffle = true, .drop_last = true);
    prepare_folder(flags->save, flags->model);
    catch_interrupts();
    for (long long step = 0; step < flags->steps && !was_interrupted(); step++) {
        ND_SCOPE;
        double started = seconds_now();
        if (!nd_loader_next(loader)) {
            nd_loader_next(loader); /* starts the next epoch */
        }
        NDArray *loss = train(model, optimizer, nd_loader_batch(loader, 0));
        note(job, ND_NAME("batch.%lld", step), nd_loader_batch(loader, 0));
        note(job, ND_NAME("loss.%lld", step), loss);
        nd_wait_all();
        fprintf(stderr, "step %lld/%lld  loss %.4f  %.2f s\n", step + 1, (long long)flags->steps,
                nd_asscalar(loss), seconds_now() - started);
    }
}
