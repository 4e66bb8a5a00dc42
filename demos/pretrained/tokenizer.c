/* The files spell each byte as a printable character. A text is cut into words, and each word
 * starts as single bytes, whose neighbours are joined in the order of merges.txt. */
#include "tokenizer.h"

#include "folder.h"
#include <stdlib.h>
#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum {
    BYTE_VALUES = 256,
    NO_RANK = INT_MAX
};

static const char separator[] = "<|endoftext|>";
static const char word_pattern[] =
    "'(?:[stmd]|re|ve|ll)| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+";

typedef struct Merge {
    int left;
    int right;
    int rank;
    int result;
} Merge;

struct Tokenizer {
    json_t *vocabulary;     /* from a spelling to its token */
    const char **spellings; /* and back */
    size_t size;
    int token_of_byte[BYTE_VALUES];
    unsigned char byte_of_character[2 * BYTE_VALUES];
    Merge *merges; /* sorted by their pairs */
    size_t merge_count;
    pcre2_code *words;
};

static int token_of(const Tokenizer *tokenizer, const char *spelling) {
    const json_t *token = json_object_get(tokenizer->vocabulary, spelling);
    if (token == NULL) {
        demo_fail("vocab.json has no token '%s'.", spelling);
    }
    return (int)json_integer_value(token);
}

static void read_vocabulary(Tokenizer *tokenizer, const char *path) {
    tokenizer->vocabulary = read_json(path);
    tokenizer->size = json_object_size(tokenizer->vocabulary);
    tokenizer->spellings = demo_allocate(tokenizer->size, sizeof(char *));
    const char *spelling = NULL;
    json_t *token = NULL;
    json_object_foreach(tokenizer->vocabulary, spelling, token) {
        if (!json_is_integer(token) || (size_t)json_integer_value(token) >= tokenizer->size) {
            demo_fail("%s: the token of '%s' is no number below %zu.", path, spelling,
                      tokenizer->size);
        }
        tokenizer->spellings[json_integer_value(token)] = spelling;
    }
}

/* A byte that prints in Latin-1 is that character, and the others follow on from U+0100. */
static void spell_bytes(Tokenizer *tokenizer) {
    int next_spare = BYTE_VALUES;
    for (int byte = 0; byte < BYTE_VALUES; byte++) {
        bool prints = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
        int character = prints ? byte : next_spare++;
        const char narrow[] = {(char)character, '\0'};
        const char wide[] = {(char)(0xC0 | character >> 6), (char)(0x80 | (character & 0x3F)),
                             '\0'};
        tokenizer->token_of_byte[byte] = token_of(tokenizer, character < 0x80 ? narrow : wide);
        tokenizer->byte_of_character[character] = (unsigned char)byte;
    }
}

static int compare_pairs(const void *first_merge, const void *second_merge) {
    const Merge *first = first_merge;
    const Merge *second = second_merge;
    return first->left != second->left ? first->left - second->left : first->right - second->right;
}

static Merge parse_merge(const Tokenizer *tokenizer, char *line, int rank) {
    char *space = strchr(line, ' ');
    if (space == NULL) {
        demo_fail("merges.txt: '%s' is not a pair of tokens.", line);
    }
    *space = '\0';
    Merge merge = {token_of(tokenizer, line), token_of(tokenizer, space + 1), rank, 0};
    memmove(space, space + 1, strlen(space + 1) + 1);
    merge.result = token_of(tokenizer, line);
    return merge;
}

static void read_merges(Tokenizer *tokenizer, const char *path) {
    Bytes file = read_file(path);
    tokenizer->merges = demo_allocate(file.count / strlen("a b") + 1, sizeof(Merge));
    char *rest = NULL;
    for (char *line = strtok_r((char *)file.start, "\r\n", &rest); line != NULL;
         line = strtok_r(NULL, "\r\n", &rest)) {
        if (strstr(line, "#version") == NULL) {
            Merge merge = parse_merge(tokenizer, line, (int)tokenizer->merge_count);
            tokenizer->merges[tokenizer->merge_count++] = merge;
        }
    }
    qsort(tokenizer->merges, tokenizer->merge_count, sizeof(Merge), compare_pairs);
    free(file.start);
}

Tokenizer *tokenizer_load(const char *folder) {
    Tokenizer *tokenizer = demo_allocate(1, sizeof *tokenizer);
    read_vocabulary(tokenizer, NEEDED_FILE(folder, "vocab.json"));
    spell_bytes(tokenizer);
    read_merges(tokenizer, NEEDED_FILE(folder, "merges.txt"));
    int error = 0;
    PCRE2_SIZE offset = 0;
    tokenizer->words = pcre2_compile((PCRE2_SPTR)word_pattern, PCRE2_ZERO_TERMINATED,
                                     PCRE2_UTF | PCRE2_UCP, &error, &offset, NULL);
    if (tokenizer->words == NULL) {
        demo_fail("This PCRE2 was built without Unicode.");
    }
    return tokenizer;
}

void tokenizer_free(Tokenizer *tokenizer) {
    pcre2_code_free(tokenizer->words);
    json_decref(tokenizer->vocabulary);
    free(tokenizer->spellings);
    free(tokenizer->merges);
    free(tokenizer);
}

static Merge earliest_merge(const Tokenizer *tokenizer, const int32_t *tokens, size_t count) {
    Merge best = {.rank = NO_RANK};
    for (size_t item = 0; item + 1 < count; item++) {
        Merge pair = {.left = tokens[item], .right = tokens[item + 1]};
        const Merge *found =
            bsearch(&pair, tokenizer->merges, tokenizer->merge_count, sizeof pair, compare_pairs);
        best = found != NULL && found->rank < best.rank ? *found : best;
    }
    return best;
}

/* Returns the number of tokens, which is at most that of bytes. */
static size_t encode_word(const Tokenizer *tokenizer, PCRE2_SPTR word, size_t count,
                          int32_t *tokens) {
    for (size_t item = 0; item < count; item++) {
        tokens[item] = tokenizer->token_of_byte[word[item]];
    }
    for (Merge merge; (merge = earliest_merge(tokenizer, tokens, count)).rank != NO_RANK;) {
        size_t kept = 0;
        for (size_t item = 0; item < count; item++) {
            bool joins =
                item + 1 < count && tokens[item] == merge.left && tokens[item + 1] == merge.right;
            tokens[kept++] = joins ? merge.result : tokens[item];
            item += joins;
        }
        count = kept;
    }
    return count;
}

/* The first match checks that the whole document is UTF-8, so later ones need not. */
static size_t encode_document(const Tokenizer *tokenizer, PCRE2_SPTR text, size_t length,
                              int32_t *tokens, const char *what) {
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    size_t count = 0;
    for (size_t start = 0; start < length;) {
        uint32_t options = PCRE2_ANCHORED | (start > 0 ? PCRE2_NO_UTF_CHECK : 0);
        int status = pcre2_match(tokenizer->words, text, length, start, options, match, NULL);
        if (status < 0) {
            PCRE2_UCHAR cause[128];
            pcre2_get_error_message(status, cause, sizeof cause);
            demo_fail("%s must be UTF-8 text (%s).", what, (const char *)cause);
        }
        size_t end = pcre2_get_ovector_pointer(match)[1];
        count += encode_word(tokenizer, text + start, end - start, tokens + count);
        start = end;
    }
    pcre2_match_data_free(match);
    return count;
}

NDArray *tokenize(const Tokenizer *tokenizer, const char *text, size_t length, const char *what) {
    int32_t *tokens = demo_allocate(length, sizeof *tokens);
    size_t count = 0;
    for (const char *end = text + length; text < end;) {
        const char *stop = memmem(text, (size_t)(end - text), separator, strlen(separator));
        size_t size = (size_t)((stop != NULL ? stop : end) - text);
        count += encode_document(tokenizer, (PCRE2_SPTR)text, size, tokens + count, what);
        if (stop != NULL) {
            tokens[count++] = end_of_text(tokenizer);
        }
        text = stop != NULL ? stop + strlen(separator) : end;
    }
    NDArray *array =
        nd_from_host(tokens, count * sizeof *tokens, ND_SHAPE((int64_t)count), .dtype = ND_INT32);
    free(tokens);
    return array;
}

int end_of_text(const Tokenizer *tokenizer) {
    return token_of(tokenizer, separator);
}

void print_token(const Tokenizer *tokenizer, int token) {
    const char *spelling = (size_t)token < tokenizer->size ? tokenizer->spellings[token] : NULL;
    for (const unsigned char *next = (const void *)spelling; next != NULL && *next != 0; next++) {
        int character = *next;
        if (character >= 0x80) {
            character = (character & 0x07) << 6 | (*++next & 0x3F);
        }
        putchar(tokenizer->byte_of_character[character]);
    }
}
