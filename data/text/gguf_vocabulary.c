/* Reading a tokenizer from the metadata of a GGUF file, which names its way of cutting words. */
#include "tokenizer.h"

#include <stdlib.h>
#include <string.h>

#define LLAMA3_WORDS                                                                               \
    "(?i:'(?:[stmd]|re|ve|ll))|[^\\r\\n\\p{L}\\p{N}]?\\p{L}+|\\p{N}{1,3}|"                         \
    " ?[^\\s\\p{L}\\p{N}]+[\\r\\n]*|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+"

/* The file's numbers for the kinds of token. */
enum {
    TYPE_NORMAL = 1,
    TYPE_USER_DEFINED = 4,
    TYPE_UNUSED = 5,
};

typedef struct Family {
    const char *name;
    const char *splitters[2];
    bool is_llama3; /* it takes whole words, and adds a first token unless the file says not to */
} Family;

static const Family families[] = {
    {"gpt-2", {GPT2_WORDS, NULL}, false},           {"smollm", {EACH_DIGIT, GPT2_WORDS}, false},
    {"starcoder", {EACH_DIGIT, GPT2_WORDS}, false}, {"llama-bpe", {LLAMA3_WORDS, NULL}, true},
    {"llama3", {LLAMA3_WORDS, NULL}, true},
};

static const char *setting(NDDict *model, const char *name, const char *fallback) {
    const char *text = nd_dict_metadata(model, ND_NAME("tokenizer.ggml.%s", name));
    return text != NULL ? text : fallback;
}

static const Family *find_family(NDDict *model, Refusal *refusal) {
    const char *kind = setting(model, "model", "missing");
    if (strcmp(kind, "gpt2") != 0) {
        refusal_record(
            refusal, ND_ERROR_FORMAT,
            "its tokenizer.ggml.model is %.40s%s, and only gpt2 (byte-level BPE) is supported",
            kind, strcmp(kind, "llama") == 0 ? " (SentencePiece)" : "");
        return NULL;
    }
    const char *name = setting(model, "pre", "missing");
    for (size_t item = 0; item < sizeof families / sizeof *families; item++) {
        if (strcmp(families[item].name, name) == 0) {
            return &families[item];
        }
    }
    refusal_record(
        refusal, ND_ERROR_FORMAT,
        "its tokenizer.ggml.pre is %.40s, and only gpt-2, smollm, starcoder and llama-bpe "
        "are supported",
        name);
    return NULL;
}

static bool follow_family(Tokenizer *self, const Family *family, NDDict *model, Refusal *refusal) {
    self->takes_whole_words = family->is_llama3;
    if (strcmp(setting(model, "add_bos_token", family->is_llama3 ? "true" : ""), "true") == 0) {
        long long bos = strtoll(setting(model, "bos_token_id", "-1"), NULL, 10);
        if (bos < 0 || (size_t)bos >= self->size) {
            return BAD_FORMAT(refusal, "its tokenizer.ggml.bos_token_id is not one of its tokens");
        }
        self->bos = (int32_t)bos;
    }
    if (strcmp(setting(model, "add_eos_token", ""), "true") == 0) {
        return BAD_FORMAT(refusal, "it uses tokenizer.ggml.add_eos_token, which is not supported");
    }
    return tokenizer_add_splitter(self, family->splitters[0], refusal) &&
           (family->splitters[1] == NULL ||
            tokenizer_add_splitter(self, family->splitters[1], refusal));
}

static bool read_tokens(Tokenizer *self, const json_t *tokens, const json_t *types,
                        Refusal *refusal) {
    bool is_read =
        json_array_size(types) == self->size ||
        BAD_FORMAT(refusal, "its tokenizer.ggml.token_type is not a list as long as its tokens");
    for (size_t item = 0; item < self->size && is_read; item++) {
        json_int_t type = json_integer_value(json_array_get(types, item));
        TokenKind added = type == TYPE_USER_DEFINED ? TOKEN_ADDED : TOKEN_SPECIAL;
        is_read =
            type == TYPE_UNUSED ||
            tokenizer_set_token(self, (json_int_t)item, bytes_of(json_array_get(tokens, item)),
                                type == TYPE_NORMAL ? TOKEN_MERGED : added, refusal);
    }
    return is_read;
}

static json_t *list_in(NDDict *model, const char *name, Refusal *refusal) {
    const char *text = setting(model, name, "");
    json_t *list = strlen(text) <= LONGEST_FILE ? json_loads(text, JSON_ALLOW_NUL, NULL) : NULL;
    if (!json_is_array(list)) {
        refusal_record(refusal, ND_ERROR_FORMAT,
                       "its tokenizer.ggml.%s is not a list of at most %d bytes", name,
                       LONGEST_FILE);
    }
    return list;
}

Tokenizer *tokenizer_from_metadata(NDDict *model, Refusal *refusal) {
    const Family *family = find_family(model, refusal);
    if (family == NULL) {
        return NULL;
    }
    json_t *tokens = list_in(model, "tokens", refusal);
    json_t *types = list_in(model, "token_type", refusal);
    json_t *merges = list_in(model, "merges", refusal);
    Tokenizer *self =
        refusal->status == ND_OK ? tokenizer_create(json_array_size(tokens), refusal) : NULL;
    if (self != NULL &&
        !(follow_family(self, family, model, refusal) &&
          read_tokens(self, tokens, types, refusal) && tokenizer_finish(self, merges, refusal))) {
        tokenizer_free(self);
        self = NULL;
    }
    json_decref(tokens);
    json_decref(types);
    json_decref(merges);
    return self;
}
