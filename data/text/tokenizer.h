/* Byte-level byte-pair encoding. A text is cut at its added tokens, and the rest is cut into words
 * by regular expressions. Each word starts as single bytes, whose neighbours are then joined in the
 * order of the merges. A tokenizer never changes once it has been read. */
#ifndef DATA_TOKENIZER_H
#define DATA_TOKENIZER_H

#include "../refusal.h"
#include <jansson.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum {
    BYTE_VALUES = 256,
    NO_TOKEN = -1,
    MOST_TOKENS = 1 << 22, /* and merges */
    LONGEST_TOKEN = 4096,
    LONGEST_ADDED_TOKEN = 256,
    MOST_SPLITTERS = 8,
    LONGEST_FILE = 128 << 20,
};

#define GPT2_WORDS "'(?:[stmd]|re|ve|ll)| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+"
#define EACH_DIGIT "\\p{N}"

typedef struct Bytes {
    const char *start;
    size_t length;
} Bytes;

typedef enum TokenKind {
    TOKEN_UNUSED,
    TOKEN_MERGED,
    TOKEN_ADDED,   /* is found in a text before that is cut into words */
    TOKEN_SPECIAL, /* the same, but only on request */
} TokenKind;

typedef struct Token {
    char *bytes;
    size_t length;
    TokenKind kind;
} Token;

/* Tokens in the order of their bytes. */
typedef struct Lexicon {
    const Token **tokens;
    size_t count;
} Lexicon;

typedef struct Merge {
    int32_t left;
    int32_t right;
    int32_t rank;
    int32_t result;
} Merge;

typedef struct Tokenizer {
    Token *tokens;
    size_t size;
    Lexicon merged;
    Lexicon added;                     /* with the special ones */
    size_t longest_added[BYTE_VALUES]; /* of those that start with each byte */
    int32_t token_of_byte[BYTE_VALUES];
    Merge *merges; /* in the order of their pairs */
    size_t merge_count;
    pcre2_code *splitters[MOST_SPLITTERS]; /* each cuts the pieces that the one before it left */
    int splitter_count;
    bool takes_whole_words; /* a word that is a token needs no merges */
    int32_t bos;            /* or NO_TOKEN */
} Tokenizer;

/* vocabulary.c: a reader creates a tokenizer, sets its tokens, and then finishes it. */
Tokenizer *tokenizer_create(size_t size, Refusal *refusal);
void tokenizer_free(Tokenizer *self);

/* The text of a merged token is spelled as the files spell it. */
bool tokenizer_set_token(Tokenizer *self, json_int_t number, Bytes text, TokenKind kind,
                         Refusal *refusal);
bool tokenizer_add_splitter(Tokenizer *self, const char *given, Refusal *refusal);

/* Each merge is a string of two spellings with a space between them, or a list of the two. */
bool tokenizer_finish(Tokenizer *self, const json_t *merges, Refusal *refusal);

int32_t tokenizer_find(const Tokenizer *self, const Lexicon *lexicon, Bytes text);
const Merge *tokenizer_find_merge(const Tokenizer *self, int32_t left, int32_t right);

/* It starts at NULL if the value is not a string. */
static inline Bytes bytes_of(const json_t *string) {
    return (Bytes){json_string_value(string), json_string_length(string)};
}

/* The readers give NULL with a refusal. */
Tokenizer *tokenizer_from_path(const char *path, Refusal *refusal);
Tokenizer *tokenizer_from_metadata(NDDict *model, Refusal *refusal);

/* encoding.c: there must be room for a token for each byte. Returns their number. */
size_t tokenizer_encode(const Tokenizer *self, Bytes text, bool parses_special, int32_t *tokens,
                        Refusal *refusal);

#endif
