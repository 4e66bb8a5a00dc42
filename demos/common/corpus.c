/* From a text file to windows of tokens, and the loss of the model that they have to beat. */
#include "text.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    BYTE_VALUES = 256,
    HELD_OUT_SHARE = 10
};

static Bytes read_text(const char *path) {
    Bytes bytes = try_to_read_file(path);
    if (bytes.start == NULL) {
        demo_fail("Cannot read %s: %s.\nGive --text FILE, or for the default text install the "
                  "package fortunes (`make deps` does).",
                  path, strerror(errno));
    }
    return bytes;
}

/* Drops a byte order mark, and makes every kind of line end a newline. */
static void tidy(Bytes *text, const char *path) {
    bool has_mark = text->count >= 3 && memcmp(text->start, "\xEF\xBB\xBF", 3) == 0;
    size_t kept = 0;
    for (size_t item = has_mark ? 3 : 0; item < text->count; item++) {
        unsigned char byte = text->start[item];
        if (byte == '\0') {
            demo_fail("%s has null bytes, so it is UTF-16 or not text. Save it as UTF-8.", path);
        }
        if (byte != '\r' || item + 1 == text->count || text->start[item + 1] != '\n') {
            text->start[kept++] = byte == '\r' ? '\n' : byte;
        }
    }
    text->count = kept;
}

/* Replaces each byte by its token. Token 0 is the text's first byte. */
static void tokenise(Bytes text, Corpus *corpus) {
    int numbers[BYTE_VALUES] = {0};
    for (size_t item = 0; item < text.count; item++) {
        unsigned char byte = text.start[item];
        if (numbers[byte] == 0) {
            corpus->letters[corpus->vocabulary++] = byte;
            numbers[byte] = corpus->vocabulary;
        }
        text.start[item] = (unsigned char)(numbers[byte] - 1);
    }
}

/* Each window's last token is the next one's first. */
static NDArray *windows_of(const unsigned char *tokens, int64_t windows, int length) {
    int64_t count = windows * length + 1;
    NDArray *all = nd_from_host(tokens, (size_t)count, ND_SHAPE(count), .dtype = ND_UINT8);
    NDArray *inputs = nd_reshape(nd_index(all, ND_RANGE(0, -1)), ND_SHAPE(windows, length));
    NDArray *lasts = nd_index(all, ND_SLICE(length, ND_NONE, length), ND_NEW_AXIS);
    return nd_concat(ND_LIST(inputs, lasts), 1);
}

/* The baseline gets whichever additive smoothing does best on the held-out text itself. */
static double bigram_loss(const unsigned char *tokens, int64_t train, int64_t held_out,
                          int vocabulary) {
    static double pairs[BYTE_VALUES][BYTE_VALUES];
    double singles[BYTE_VALUES] = {0};
    for (int64_t item = 0; item < train; item++) {
        pairs[tokens[item]][tokens[item + 1]]++;
        singles[tokens[item]]++;
    }
    double best = INFINITY;
    for (int halvings = 0; halvings < 10; halvings++) {
        double smoothing = ldexp(1, -halvings);
        double total = 0;
        for (int64_t item = train; item < train + held_out; item++) {
            total -= log((pairs[tokens[item]][tokens[item + 1]] + smoothing) /
                         (singles[tokens[item]] + smoothing * vocabulary));
        }
        best = fmin(best, total / (double)held_out);
    }
    return best;
}

Corpus load_corpus(const char *path, int length) {
    ND_SCOPE;
    Bytes text = read_text(path);
    tidy(&text, path);
    int64_t windows = ((int64_t)text.count - 1) / length;
    int64_t held_out = windows / HELD_OUT_SHARE;
    int64_t train = windows - held_out;
    if (text.start == NULL || held_out < 1) {
        demo_fail("%s has %zu bytes of text, but training needs at least %d.", path, text.count,
                  HELD_OUT_SHARE * length + 1);
    }
    Corpus corpus = {0};
    tokenise(text, &corpus);
    corpus.train = nd_escape(windows_of(text.start, train, length));
    corpus.held_out = nd_escape(windows_of(text.start + train * length, held_out, length));
    corpus.bigram_loss =
        bigram_loss(text.start, train * length, held_out * length, corpus.vocabulary);
    free(text.start);
    return corpus;
}
