/* What the language models share. They read and write a text one byte at a time. */
#ifndef DEMOS_TEXT_H
#define DEMOS_TEXT_H

#include "demo.h"

typedef struct Corpus {
    int vocabulary;
    unsigned char letters[256]; /* the byte of each token */
    NDArray *train;             /* (windows, length + 1) tokens */
    NDArray *held_out;          /* the same for the last tenth of the text */
    double bigram_loss;         /* on those windows */
} Corpus;

/* It lives on the default context. Exits if the file cannot be read, or is too short. */
Corpus load_corpus(const char *path, int length);

/* From tokens (batch, time), the network scores each one's successor: (batch, time, tokens). */
NDArray *next_token_loss(Network network, NDDict *model, NDArray *windows);

/* Prints a sample, and then the held-out losses. */
void report_language_model(Network network, NDDict *model, const Corpus *corpus);

#endif
