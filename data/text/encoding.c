/* From a text to its tokens. A word's possible merges wait in a heap, so even a word of millions of
 * bytes takes little more than linear time. */
#include "tokenizer.h"

#include <stdlib.h>

/* A token of the word, in a list from which merges take the right one of each pair. */
typedef struct Symbol {
    int32_t token; /* NO_TOKEN once it has been taken */
    int32_t previous;
    int32_t next;
} Symbol;

typedef struct Encoder {
    const Tokenizer *tokenizer;
    Refusal *refusal;
    const char *text;
    pcre2_match_data *match;
    int32_t *tokens;
    size_t count;

    size_t room; /* for a word of so many bytes */
    Symbol *symbols;
    uint64_t *heap; /* each is a merge's rank, above the place of its left symbol */
    size_t waiting;
} Encoder;

static void heap_push(Encoder *self, uint64_t item) {
    size_t place = self->waiting++;
    for (; place > 0 && self->heap[(place - 1) / 2] > item; place = (place - 1) / 2) {
        self->heap[place] = self->heap[(place - 1) / 2];
    }
    self->heap[place] = item;
}

static uint64_t heap_pop(Encoder *self) {
    uint64_t *heap = self->heap;
    uint64_t least = heap[0];
    uint64_t item = heap[--self->waiting];
    size_t place = 0;
    for (size_t child = 1; child < self->waiting; child = 2 * place + 1) {
        child += child + 1 < self->waiting && heap[child + 1] < heap[child];
        if (heap[child] >= item) {
            break;
        }
        heap[place] = heap[child];
        place = child;
    }
    heap[place] = item;
    return least;
}

static const Merge *merge_at(const Encoder *self, int32_t place) {
    const Symbol *symbols = self->symbols;
    bool has_pair = place >= 0 && symbols[place].token != NO_TOKEN && symbols[place].next >= 0;
    return has_pair ? tokenizer_find_merge(self->tokenizer, symbols[place].token,
                                           symbols[symbols[place].next].token)
                    : NULL;
}

static void offer_merge(Encoder *self, int32_t place) {
    const Merge *merge = merge_at(self, place);
    if (merge != NULL) {
        heap_push(self, (uint64_t)merge->rank << 32 | (uint32_t)place);
    }
}

static void run_merges(Encoder *self) {
    while (self->waiting > 0) {
        uint64_t item = heap_pop(self);
        int32_t place = (int32_t)(uint32_t)item;
        const Merge *merge = merge_at(self, place);
        if (merge == NULL || (uint64_t)merge->rank != item >> 32) {
            continue; /* an earlier merge has changed this pair */
        }
        Symbol *left = &self->symbols[place];
        Symbol *right = &self->symbols[left->next];
        left->token = merge->result;
        left->next = right->next;
        right->token = NO_TOKEN;
        if (left->next >= 0) {
            self->symbols[left->next].previous = place;
        }
        offer_merge(self, left->previous);
        offer_merge(self, place);
    }
}

/* Each merge takes one item from the heap and adds at most two. */
static bool make_room(Encoder *self, size_t length) {
    if (length > self->room) {
        free(self->symbols);
        free(self->heap);
        self->room = length;
        self->symbols = refusal_allocate(self->refusal, length, sizeof(Symbol));
        self->heap = refusal_allocate(self->refusal, 2 * length, sizeof(uint64_t));
    }
    return self->symbols != NULL && self->heap != NULL;
}

static bool encode_word(Encoder *self, Bytes word) {
    const Tokenizer *tokenizer = self->tokenizer;
    int32_t whole = tokenizer->takes_whole_words
                        ? tokenizer_find(tokenizer, &tokenizer->merged, word)
                        : NO_TOKEN;
    if (whole != NO_TOKEN) {
        self->tokens[self->count++] = whole;
        return true;
    }
    if (!make_room(self, word.length)) {
        return false;
    }
    int32_t length = (int32_t)word.length;
    for (int32_t place = 0; place < length; place++) {
        unsigned char byte = (unsigned char)word.start[place];
        if (tokenizer->token_of_byte[byte] == NO_TOKEN) {
            return REFUSED(
                self->refusal, ND_ERROR_ARGUMENT,
                "the tokenizer has no token for the byte 0x%02X, at offset %td of the text", byte,
                word.start + place - self->text);
        }
        self->symbols[place] = (Symbol){tokenizer->token_of_byte[byte], place - 1,
                                        place + 1 < length ? place + 1 : -1};
    }
    for (int32_t place = 0; place < length; place++) {
        offer_merge(self, place);
    }
    run_merges(self);
    for (int32_t place = 0; place >= 0; place = self->symbols[place].next) {
        self->tokens[self->count++] = self->symbols[place].token;
    }
    return true;
}

static bool refuse_match(const Encoder *self, int status, Bytes piece) {
    PCRE2_UCHAR cause[128];
    pcre2_get_error_message(status, cause, sizeof cause);
    if (status <= PCRE2_ERROR_UTF8_ERR1 && status >= PCRE2_ERROR_UTF8_ERR21) {
        return REFUSED(
            self->refusal, ND_ERROR_ARGUMENT, "the text must be UTF-8, but at offset %td: %s",
            piece.start + pcre2_get_startchar(self->match) - self->text, (const char *)cause);
    }
    return REFUSED(self->refusal, ND_ERROR_ARGUMENT, "the text cannot be cut into words: %s",
                   (const char *)cause);
}

/* Each match is a piece for the next splitter, and so is whatever lies between two. Only the first
 * search in a piece checks that it is UTF-8. */
static bool encode_piece(Encoder *self, Bytes piece, int splitter) {
    if (piece.length == 0 || splitter == self->tokenizer->splitter_count) {
        return piece.length == 0 || encode_word(self, piece);
    }
    for (size_t done = 0; done < piece.length;) {
        uint32_t options = PCRE2_NOTEMPTY | (done > 0 ? PCRE2_NO_UTF_CHECK : 0);
        int status = pcre2_match(self->tokenizer->splitters[splitter], (PCRE2_SPTR)piece.start,
                                 piece.length, done, options, self->match, NULL);
        if (status < 0 && status != PCRE2_ERROR_NOMATCH) {
            return refuse_match(self, status, piece);
        }
        const PCRE2_SIZE *found = pcre2_get_ovector_pointer(self->match);
        bool advances = status >= 0 && found[0] >= done && found[1] > found[0];
        size_t first = advances ? found[0] : piece.length;
        size_t end = advances ? found[1] : piece.length;
        if (!encode_piece(self, (Bytes){piece.start + done, first - done}, splitter + 1) ||
            !encode_piece(self, (Bytes){piece.start + first, end - first}, splitter + 1)) {
            return false;
        }
        done = end;
    }
    return true;
}

/* The longest added token that the text starts with, or NO_TOKEN. */
static int32_t added_token_at(const Tokenizer *tokenizer, Bytes text, bool parses_special) {
    size_t longest = tokenizer->longest_added[(unsigned char)*text.start];
    for (size_t length = longest < text.length ? longest : text.length; length > 0; length--) {
        int32_t token = tokenizer_find(tokenizer, &tokenizer->added, (Bytes){text.start, length});
        if (token != NO_TOKEN &&
            (parses_special || tokenizer->tokens[token].kind != TOKEN_SPECIAL)) {
            return token;
        }
    }
    return NO_TOKEN;
}

static bool encode_text(Encoder *self, Bytes text, bool parses_special) {
    size_t done = 0;
    for (size_t place = 0; place < text.length;) {
        int32_t token = added_token_at(
            self->tokenizer, (Bytes){text.start + place, text.length - place}, parses_special);
        if (token == NO_TOKEN) {
            place++;
            continue;
        }
        if (!encode_piece(self, (Bytes){text.start + done, place - done}, 0)) {
            return false;
        }
        self->tokens[self->count++] = token;
        place += self->tokenizer->tokens[token].length;
        done = place;
    }
    return encode_piece(self, (Bytes){text.start + done, text.length - done}, 0);
}

size_t tokenizer_encode(const Tokenizer *self, Bytes text, bool parses_special, int32_t *tokens,
                        Refusal *refusal) {
    Encoder encoder = {.tokenizer = self,
                       .refusal = refusal,
                       .text = text.start,
                       .match = pcre2_match_data_create(1, NULL)};
    encoder.tokens = tokens;
    if (encoder.match != NULL) {
        encode_text(&encoder, text, parses_special);
    } else {
        refusal_record(refusal, ND_ERROR_MEMORY, "out of host memory");
    }
    pcre2_match_data_free(encoder.match);
    free(encoder.symbols);
    free(encoder.heap);
    return encoder.count;
}
