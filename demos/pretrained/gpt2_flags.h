/* The gpt2 demo's command line. */
#ifndef DEMOS_GPT2_FLAGS_H
#define DEMOS_GPT2_FLAGS_H

#include <ndarray.h>

typedef struct Gpt2Flags {
    const char *folder;
    NDContext ctx;
    uint64_t seed;
    const char *dump; /* or NULL */

    const char *prompt;
    int64_t tokens;
    double temperature;
    int64_t top_k;

    const char *finetune; /* or NULL */
    const char *save;
    int64_t steps;
    int64_t batch;
    int64_t length;
    double learning_rate;
    double dropout; /* negative: the model's own */
} Gpt2Flags;

/* Exits on --help or a mistake. */
Gpt2Flags gpt2_flags(int argc, char **argv);

#endif
