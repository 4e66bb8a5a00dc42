/* GPT-2's byte-pair encoding, from a folder's vocab.json and merges.txt. */
#ifndef DEMOS_TOKENIZER_H
#define DEMOS_TOKENIZER_H

#include "../common/system.h"

typedef struct Tokenizer Tokenizer;

Tokenizer *tokenizer_load(const char *folder);
void tokenizer_free(Tokenizer *tokenizer);

/* An int32 vector on the default context. Exits, naming `what`, if the text is not UTF-8. */
NDArray *tokenize(const Tokenizer *tokenizer, const char *text, size_t length, const char *what);

/* The token that parts one document from the next. */
int end_of_text(const Tokenizer *tokenizer);

/* Its bytes, which may be only a part of a character. */
void print_token(const Tokenizer *tokenizer, int token);

#endif
