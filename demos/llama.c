/* A Llama continues a text or chats, after it has been given LoRA adapters if you like. The network
 * itself is in pretrained/llama_model.c. */
#include "pretrained/llama.h"
#include "pretrained/chat.h"
#include "pretrained/language.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct Writer {
    const Job *job;
    const Llama *model;
    LlamaCache cache;
    NDArray *unread;     /* tokens that the cache does not hold yet; it belongs to no scope */
    int64_t end_of_turn; /* or -1 */
    int64_t drawn;
    int64_t timed; /* the draws that followed a single token, and their time */
    double seconds;
} Writer;

static void set_unread(Writer *writer, NDArray *tokens) {
    nd_free(writer->unread);
    writer->unread = nd_keep(tokens);
}

static void append(Writer *writer, NDArray *tokens) {
    set_unread(writer, nd_concat(ND_LIST(writer->unread, tokens), 0));
}

static bool is_stop(const Writer *writer, int64_t token) {
    bool stops = token == writer->end_of_turn;
    for (int item = 0; item < writer->model->stop_count; item++) {
        stops = stops || token == writer->model->stops[item];
    }
    return stops;
}

static int64_t draw_token(Writer *writer) {
    ND_SCOPE;
    double started = seconds_now();
    NDArray *scores = llama_continue(writer->model, writer->unread, &writer->cache);
    NDArray *chosen = choose_token(writer->job, scores);
    int64_t token = (int64_t)nd_asscalar(chosen);
    if (nd_size(writer->unread) == 1) {
        writer->timed++;
        writer->seconds += seconds_now() - started;
    }
    note(writer->job, ND_NAME("logits.%lld", (long long)writer->drawn), scores);
    note(writer->job, ND_NAME("token.%lld", (long long)writer->drawn++), chosen);
    set_unread(writer, is_stop(writer, token) ? nd_empty(ND_SHAPE(0), .dtype = ND_INT32) : chosen);
    return token;
}

static void write_on(Writer *writer) {
    check_room(writer->job, writer->cache.length + nd_size(writer->unread));
    note(writer->job, "prompt", writer->unread);
    for (int64_t count = 0; count < writer->job->flags.tokens; count++) {
        int64_t token = draw_token(writer);
        if (is_stop(writer, token)) {
            break;
        }
        print_token(writer->job, token);
    }
    printf("\n");
    fflush(stdout);
}

static void continue_prompt(Writer *writer) {
    const char *prompt = writer->job->flags.prompt;
    set_unread(writer, nd_tokenize(writer->job->tokenizer, prompt, .parse_special = true,
                                   .where = "--prompt"));
    if (nd_size(writer->unread) == 0) {
        if (writer->model->start < 0) {
            demo_fail("This model has no token to start a text with, so give it a --prompt.");
        }
        set_unread(writer, nd_full(ND_SHAPE(1), writer->model->start, .dtype = ND_INT32));
    }
    printf("%s", prompt);
    write_on(writer);
}

static void answer(Writer *writer, const ChatFormat *format, const char *message) {
    ND_SCOPE;
    NDTokenizer *tokenizer = writer->job->tokenizer;
    append(writer, chat_open_turn(format, tokenizer, "user", message));
    append(writer, chat_close_turn(format, tokenizer));
    append(writer, chat_open_turn(format, tokenizer, "assistant", ""));
    write_on(writer);
    append(writer, chat_close_turn(format, tokenizer));
}

static bool read_message(char **line, size_t *capacity) {
    fputs(isatty(STDIN_FILENO) ? "> " : "", stderr);
    if (getline(line, capacity, stdin) < 0) {
        return false;
    }
    (*line)[strcspn(*line, "\r\n")] = '\0';
    return true;
}

static void chat(Writer *writer) {
    const TextFlags *flags = &writer->job->flags;
    NDTokenizer *tokenizer = writer->job->tokenizer;
    const ChatFormat *format = chat_format(tokenizer);
    writer->end_of_turn =
        (int64_t)nd_asscalar(nd_index(chat_close_turn(format, tokenizer), ND_AT(0)));
    set_unread(writer, nd_tokenize(tokenizer, ""));
    if (flags->system != NULL) {
        append(writer, chat_open_turn(format, tokenizer, "system", flags->system));
        append(writer, chat_close_turn(format, tokenizer));
    }
    if (*flags->prompt != '\0') {
        answer(writer, format, flags->prompt);
    }
    char *line = NULL;
    for (size_t capacity = 0; read_message(&line, &capacity) && !was_interrupted();) {
        if (*line != '\0') {
            answer(writer, format, line);
        }
    }
    free(line);
}

static void generate(const Job *job, const Llama *model) {
    Writer writer = {.job = job, .model = model, .end_of_turn = -1};
    (job->flags.chats ? chat : continue_prompt)(&writer);
    fprintf(stderr, "%.1f tokens a second\n",
            writer.timed > 0 ? (double)writer.timed / writer.seconds : 0);
    nd_free(writer.unread);
    llama_cache_free(&writer.cache);
}

static void report_perplexity(const Llama *model, NDArray *windows) {
    int64_t count = nd_shape(windows).dims[0];
    double total = 0;
    for (int64_t item = 0; item < count; item++) {
        ND_SCOPE;
        total += nd_asscalar(llama_loss(model, nd_index(windows, ND_RANGE(item, item + 1))));
    }
    printf("perplexity %.4f\n", exp(total / (double)count));
}

static NDArray *train(const void *model, NDOptimizer *optimizer, NDArray *windows) {
    return llama_train(model, optimizer, windows);
}

static void train_adapters(const Job *job, Llama *model) {
    const TextFlags *flags = &job->flags;
    if (flags->adapter == NULL) {
        lora_check_unused(flags->save);
        lora_create(model, flags->rank);
    } else if (strcmp(flags->adapter, flags->save) != 0) {
        lora_check_unused(flags->save);
    }
    model->dropout = flags->dropout;
    finetune(job, model, nd_adamw(model->adapters, flags->learning_rate), train);
    lora_save(model, flags->model, flags->save);
    fprintf(stderr, "saved in %s\n", flags->save);
}

int main(int argc, char **argv) {
    TextFlags flags = llama_flags(argc, argv);
    ND_SCOPE;
    ND_CONTEXT(flags.ctx);
    Llama model;
    llama_load(&model, flags.model, flags.weights);
    if (flags.adapter != NULL) {
        lora_load(&model, flags.adapter);
    }
    Job job = {flags, model.tokenizer, model.positions, nd_dict()};
    NDArray *held_out = flags.perplexity != NULL ? read_windows(&job, flags.perplexity) : NULL;
    if (held_out == NULL) {
        check_room(&job, 0); /* before any training */
    }
    if (flags.finetune != NULL) {
        train_adapters(&job, &model);
    }
    if (was_interrupted()) {
        return finish(&job);
    }
    if (held_out != NULL) {
        report_perplexity(&model, held_out);
    } else {
        generate(&job, &model);
    }
    return finish(&job);
}
