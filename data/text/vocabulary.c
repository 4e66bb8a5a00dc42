/* A tokenizer's tables, whichever file they come from. */
#include "tokenizer.h"

#include <stdlib.h>
#include <string.h>

Tokenizer *tokenizer_create(size_t size, Refusal *refusal) {
    if (size == 0 || size > MOST_TOKENS) {
        refusal_record(refusal, ND_ERROR_FORMAT, "it has %zu tokens, and not from 1 to %d", size,
                       MOST_TOKENS);
        return NULL;
    }
    Tokenizer *self = refusal_allocate(refusal, 1, sizeof *self);
    Token *tokens = refusal_allocate(refusal, size, sizeof *tokens);
    if (self == NULL || tokens == NULL) {
        free(self);
        free(tokens);
        return NULL;
    }
    *self = (Tokenizer){.tokens = tokens, .size = size, .bos = NO_TOKEN};
    return self;
}

void tokenizer_free(Tokenizer *self) {
    if (self == NULL) {
        return;
    }
    for (size_t item = 0; item < self->size; item++) {
        free(self->tokens[item].bytes);
    }
    for (int item = 0; item < self->splitter_count; item++) {
        pcre2_code_free(self->splitters[item]);
    }
    free(self->tokens);
    free(self->merged.tokens);
    free(self->added.tokens);
    free(self->merges);
    free(self);
}

/* The files spell a byte that prints in Latin-1 as that character, and the 68 others as the
 * characters from U+0100 on. Any other character gives -1. */
static int byte_spelled_by(int character) {
    if (character < BYTE_VALUES) {
        bool prints =
            (character > ' ' && character < 0x7F) || (character > 0xA0 && character != 0xAD);
        return prints ? character : -1;
    }
    int spare = character - BYTE_VALUES;
    if (spare <= ' ') {
        return spare;
    }
    if (spare < 67) {
        return 0x7F + spare - (' ' + 1);
    }
    return spare == 67 ? 0xAD : -1;
}

/* Appends the bytes, which are no more than the spelling's own, at `*length`. */
static bool unspell(Bytes spelling, char *bytes, size_t *length) {
    const unsigned char *text = (const unsigned char *)spelling.start;
    for (size_t item = 0; item < spelling.length; item++) {
        int character = text[item];
        if (character >= 0x80) {
            bool is_pair = character >> 5 == 6 && item + 1 < spelling.length;
            character = is_pair ? (character & 0x1F) << 6 | (text[++item] & 0x3F) : 0;
        }
        int byte = byte_spelled_by(character);
        if (byte < 0) {
            return false;
        }
        bytes[(*length)++] = (char)byte;
    }
    return true;
}

bool tokenizer_set_token(Tokenizer *self, json_int_t number, Bytes text, TokenKind kind,
                         Refusal *refusal) {
    size_t limit = kind == TOKEN_MERGED ? LONGEST_TOKEN : LONGEST_ADDED_TOKEN;
    if (text.start == NULL || text.length == 0 || text.length > limit) {
        return BAD_FORMAT(refusal, "token %lld is not a text of 1 to %zu bytes", (long long)number,
                          limit);
    }
    if (number < 0 || (size_t)number >= self->size || self->tokens[number].kind != TOKEN_UNUSED) {
        return BAD_FORMAT(refusal, "the number of the token '%.64s' is taken, or is not below %zu",
                          text.start, self->size);
    }
    Token *token = &self->tokens[number];
    *token = (Token){refusal_allocate(refusal, text.length, 1), 0, kind};
    if (token->bytes == NULL) {
        return false;
    }
    if (kind != TOKEN_MERGED) {
        memcpy(token->bytes, text.start, text.length);
        token->length = text.length;
        return true;
    }
    return unspell(text, token->bytes, &token->length) ||
           BAD_FORMAT(refusal, "the token '%.64s' is not spelled as byte-level BPE's are",
                      text.start);
}

#define WHITE_SPACE "\\t-\\r\\x{85}\\p{Z}"

/* The files mean Unicode's white space by \s, but PCRE2 adds the Mongolian vowel separator. The
 * caller frees the result. */
static char *with_unicode_spaces(const char *pattern, Refusal *refusal) {
    char *result = refusal_allocate(refusal, strlen(pattern) + 1, sizeof "[^" WHITE_SPACE "]");
    bool is_in_class = false;
    for (char *end = result; result != NULL && *pattern != '\0'; pattern++) {
        bool escapes = pattern[0] == '\\' && pattern[1] != '\0';
        if (escapes && pattern[1] == 's') {
            end = stpcpy(end, is_in_class ? WHITE_SPACE : "[" WHITE_SPACE "]");
        } else if (escapes && pattern[1] == 'S' && !is_in_class) {
            end = stpcpy(end, "[^" WHITE_SPACE "]");
        } else {
            end = mempcpy(end, pattern, 1U + escapes);
            is_in_class = *pattern == '[' || (is_in_class && *pattern != ']');
        }
        pattern += escapes;
    }
    return result;
}

bool tokenizer_add_splitter(Tokenizer *self, const char *given, Refusal *refusal) {
    if (self->splitter_count == MOST_SPLITTERS) {
        return BAD_FORMAT(refusal, "it has more than %d pre-tokenizers", MOST_SPLITTERS);
    }
    char *pattern = with_unicode_spaces(given, refusal);
    if (pattern == NULL) {
        return false;
    }
    int error = 0;
    PCRE2_SIZE offset = 0;
    uint32_t options = PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, options, &error, &offset, NULL);
    free(pattern);
    if (code == NULL) {
        PCRE2_UCHAR cause[128];
        pcre2_get_error_message(error, cause, sizeof cause);
        return BAD_FORMAT(refusal, "its pattern for words cannot be used: %s", (const char *)cause);
    }
    self->splitters[self->splitter_count++] = code;
    return true;
}

static int compare_tokens(const void *left_place, const void *right_place) {
    const Token *left = *(const Token *const *)left_place;
    const Token *right = *(const Token *const *)right_place;
    if (left->length != right->length) {
        return left->length < right->length ? -1 : 1;
    }
    return memcmp(left->bytes, right->bytes, left->length);
}

int32_t tokenizer_find(const Tokenizer *self, const Lexicon *lexicon, Bytes text) {
    const Token *wanted = &(Token){.bytes = (char *)text.start, .length = text.length};
    const Token *const *found =
        bsearch(&wanted, lexicon->tokens, lexicon->count, sizeof(Token *), compare_tokens);
    return found != NULL ? (int32_t)(*found - self->tokens) : NO_TOKEN;
}

static bool sort_tokens(Tokenizer *self, Refusal *refusal) {
    self->merged.tokens = refusal_allocate(refusal, self->size, sizeof(Token *));
    self->added.tokens = refusal_allocate(refusal, self->size, sizeof(Token *));
    if (self->merged.tokens == NULL || self->added.tokens == NULL) {
        return false;
    }
    for (const Token *token = self->tokens; token < self->tokens + self->size; token++) {
        if (token->kind == TOKEN_MERGED) {
            self->merged.tokens[self->merged.count++] = token;
        } else if (token->kind != TOKEN_UNUSED) {
            self->added.tokens[self->added.count++] = token;
            size_t *longest = &self->longest_added[(unsigned char)token->bytes[0]];
            *longest = token->length > *longest ? token->length : *longest;
        }
    }
    qsort(self->merged.tokens, self->merged.count, sizeof(Token *), compare_tokens);
    qsort(self->added.tokens, self->added.count, sizeof(Token *), compare_tokens);
    return true;
}

/* An added token may also be one of those that the merges build. */
static int32_t find_for_merges(const Tokenizer *self, Bytes text) {
    int32_t token = tokenizer_find(self, &self->merged, text);
    if (token != NO_TOKEN) {
        return token;
    }
    return tokenizer_find(self, &self->added, text);
}

static bool split_merge(const json_t *entry, Bytes *left, Bytes *right) {
    if (json_is_array(entry)) {
        *left = bytes_of(json_array_get(entry, 0));
        *right = bytes_of(json_array_get(entry, 1));
        return json_array_size(entry) == 2 && left->start != NULL && right->start != NULL;
    }
    Bytes both = bytes_of(entry);
    const char *space = both.start != NULL ? memchr(both.start, ' ', both.length) : NULL;
    if (space == NULL) {
        return false;
    }
    *left = (Bytes){both.start, (size_t)(space - both.start)};
    *right = (Bytes){space + 1, both.length - left->length - 1};
    return true;
}

static bool parse_merge(const Tokenizer *self, const json_t *entry, Merge *merge) {
    char joined[LONGEST_TOKEN];
    Bytes left;
    Bytes right;
    size_t middle = 0;
    if (!split_merge(entry, &left, &right) || left.length + right.length > sizeof joined ||
        !unspell(left, joined, &middle)) {
        return false;
    }
    size_t end = middle;
    if (!unspell(right, joined, &end)) {
        return false;
    }
    merge->left = find_for_merges(self, (Bytes){joined, middle});
    merge->right = find_for_merges(self, (Bytes){joined + middle, end - middle});
    merge->result = find_for_merges(self, (Bytes){joined, end});
    return merge->left != NO_TOKEN && merge->right != NO_TOKEN && merge->result != NO_TOKEN;
}

static int compare_pairs(const void *first_merge, const void *second_merge) {
    const Merge *first = first_merge;
    const Merge *second = second_merge;
    return first->left != second->left ? first->left - second->left : first->right - second->right;
}

const Merge *tokenizer_find_merge(const Tokenizer *self, int32_t left, int32_t right) {
    return bsearch(&(Merge){.left = left, .right = right}, self->merges, self->merge_count,
                   sizeof(Merge), compare_pairs);
}

static bool read_merges(Tokenizer *self, const json_t *merges, Refusal *refusal) {
    self->merge_count = json_array_size(merges);
    if (!json_is_array(merges) || self->merge_count > MOST_TOKENS) {
        return BAD_FORMAT(refusal, "its merges are not a list of at most %d", MOST_TOKENS);
    }
    self->merges = refusal_allocate(refusal, self->merge_count, sizeof(Merge));
    if (self->merges == NULL) {
        return false;
    }
    for (size_t rank = 0; rank < self->merge_count; rank++) {
        self->merges[rank].rank = (int32_t)rank;
        if (!parse_merge(self, json_array_get(merges, rank), &self->merges[rank])) {
            return BAD_FORMAT(refusal, "merge %zu does not join two tokens into a third", rank + 1);
        }
        if (self->tokens[self->merges[rank].result].kind == TOKEN_SPECIAL) {
            self->merges[rank].left = NO_TOKEN; /* plain text must not become a special token */
        }
    }
    qsort(self->merges, self->merge_count, sizeof(Merge), compare_pairs);
    return true;
}

bool tokenizer_finish(Tokenizer *self, const json_t *merges, Refusal *refusal) {
    if (!sort_tokens(self, refusal)) {
        return false;
    }
    for (int byte = 0; byte < BYTE_VALUES; byte++) {
        self->token_of_byte[byte] = find_for_merges(self, (Bytes){&(char){(char)byte}, 1});
    }
    return read_merges(self, merges, refusal);
}
