/* What the gpt2 and llama demos share: drawing and printing tokens, and the loop of fine-tuning. */
#ifndef DEMOS_LANGUAGE_H
#define DEMOS_LANGUAGE_H

#include "../common/system.h"
#include "text_flags.h"
#include <ndarray_data.h>

typedef struct Job {
    TextFlags flags;
    NDTokenizer *tokenizer;
    int64_t positions; /* the most tokens that the model can see */
    NDDict *dump;
} Job;

/* Keeps the array for --dump. */
void note(const Job *job, const char *name, NDArray *array);

/* Saves those arrays, and returns the program's exit status. */
int finish(const Job *job);

/* Exits unless --tokens more fit after so many. */
void check_room(const Job *job, int64_t tokens);

/* From scores of shape (1, vocabulary) to one token, as the flags say. */
NDArray *choose_token(const Job *job, NDArray *scores);

/* Its bytes, which may be only a part of a character. */
void print_token(const Job *job, int64_t token);

/* A file's tokens as (count, length + 1): each window ends with the successor of its last input. */
NDArray *read_windows(const Job *job, const char *path);

/* One step on a batch of windows, which returns their loss before it. */
typedef NDArray *TrainingStep(const void *model, NDOptimizer *optimizer, NDArray *windows);

/* Runs the steps on the text of --finetune, and leaves the folder of --save ready. */
void finetune(const Job *job, const void *model, NDOptimizer *optimizer, TrainingStep *train);

#endif
