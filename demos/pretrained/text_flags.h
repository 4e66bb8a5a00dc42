/* The command lines of the gpt2 and llama demos. */
#ifndef DEMOS_TEXT_FLAGS_H
#define DEMOS_TEXT_FLAGS_H

#include <ndarray.h>

/* A path or a text that was not given is NULL. */
typedef struct TextFlags {
    const char *model;
    NDContext ctx;
    uint64_t seed;
    const char *dump;

    const char *prompt;
    int64_t tokens;
    double temperature;
    int64_t top_k;
    double top_p;

    const char *finetune;
    const char *save;
    int64_t steps;
    int64_t batch;
    int64_t length;
    double learning_rate;
    double dropout; /* negative: the model's own */

    /* Only llama has these. */
    NDDType weights;
    bool chats;
    const char *system;
    const char *adapter;
    const char *perplexity;
    int64_t rank;
} TextFlags;

/* Both exit on --help or a mistake. They then make library errors fatal, seed the random stream and
 * name the device. */
TextFlags gpt2_flags(int argc, char **argv);
TextFlags llama_flags(int argc, char **argv);

#endif
