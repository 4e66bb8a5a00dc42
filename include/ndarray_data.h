/* libndarray-data: turning text into arrays of tokens, and back. The rules at the top of
 * <ndarray.h> hold here too. Any number of threads may use one tokenizer. */
#ifndef NDARRAY_DATA_H
#define NDARRAY_DATA_H

#include <ndarray.h>

/* A byte-level BPE tokenizer, as those of GPT-2, SmolLM and Llama 3 are. It is a handle. */
typedef struct NDTokenizer NDTokenizer;

/* Reads a tokenizer.json, or a model's folder that holds one. A folder may have GPT-2's vocab.json
 * and merges.txt instead. Any other kind of tokenizer is refused by name. */
ND_API NDTokenizer *nd_tokenizer_load(const char *path, const NDCallOptions *options);
#define nd_tokenizer_load(...) ND_DETAIL_CALL(1, nd_tokenizer_load, NDCallOptions, __VA_ARGS__)

/* The same from the metadata of a GGUF file, as nd_load gives it. */
ND_API NDTokenizer *nd_tokenizer_from_gguf(NDDict *model, const NDCallOptions *options);
#define nd_tokenizer_from_gguf(...)                                                                \
    ND_DETAIL_CALL(1, nd_tokenizer_from_gguf, NDCallOptions, __VA_ARGS__)

typedef struct NDTokenizeOptions {
    size_t size;
    const char *where;
    NDContext ctx;
    int64_t length;     /* of the text in bytes; left out, it ends at its first zero byte */
    bool parse_special; /* take "<|endoftext|>" and the like for those tokens, and not for text */
    bool add_bos;       /* start with the token that begins a text, if the tokenizer adds one */
} NDTokenizeOptions;
#define ND_DETAIL_DEFAULTS_NDTokenizeOptions .length = -1, .add_bos = true,

/* An int32 vector. Text that is not UTF-8, or has a byte that no token spells, is an error. */
ND_API NDArray *nd_tokenize(NDTokenizer *tokenizer, const char *text,
                            const NDTokenizeOptions *options);
#define nd_tokenize(...) ND_DETAIL_CALL(2, nd_tokenize, NDTokenizeOptions, __VA_ARGS__)

/* Waits for the tokens, and writes their text as snprintf does: as much as fits in `capacity`
 * bytes, with a zero byte after it. Returns the whole text's length, or -1 on failure. A single
 * token may be only a part of a character. */
ND_API int64_t nd_detokenize(NDTokenizer *tokenizer, NDArray *tokens, char *text, size_t capacity,
                             const NDCallOptions *options);
#define nd_detokenize(...) ND_DETAIL_CALL(4, nd_detokenize, NDCallOptions, __VA_ARGS__)

/* The one token whose text this is, such as "<|im_end|>". With none it is -1, and no error. */
ND_API int64_t nd_tokenizer_find(NDTokenizer *tokenizer, const char *text,
                                 const NDCallOptions *options);
#define nd_tokenizer_find(...) ND_DETAIL_CALL(2, nd_tokenizer_find, NDCallOptions, __VA_ARGS__)

/* The number of tokens, or -1 on failure. */
ND_API int64_t nd_tokenizer_size(NDTokenizer *tokenizer, const NDCallOptions *options);
#define nd_tokenizer_size(...) ND_DETAIL_CALL(1, nd_tokenizer_size, NDCallOptions, __VA_ARGS__)

#endif
