/* Any bytes as a tokenizer.json, or as a GGUF file with a vocabulary. A tokenizer that loads must
 * give back every text that it accepts. */
#include "fuzz/fuzz.h"

#include "data/samples.h"
#include "io/gguf_builder.h"
#include "ndarray/handle.h"
#include <ndarray_data.h>
#include <string.h>

static void expect_round_trip(NDTokenizer *tokenizer, const char *text, size_t length) {
    char again[64];
    NDArray *tokens = nd_tokenize(tokenizer, text, .length = (int64_t)length,
                                  .parse_special = length % 2 == 0, .add_bos = false);
    EXPECT(tokens == NULL ||
           (nd_detokenize(tokenizer, tokens, again, sizeof again) == (int64_t)length &&
            memcmp(text, again, length) == 0));
}

void run_tokenizer(const char *name, const uint8_t *bytes, size_t size) {
    write_whole_file("input", bytes, size);
    {
        ND_SCOPE;
        NDTokenizer *tokenizer = strcmp(name, "tokenizer") == 0
                                     ? nd_tokenizer_load("input")
                                     : nd_tokenizer_from_gguf(nd_load("input"));
        EXPECT((tokenizer == NULL) == (nd_last_error() != NULL));
        if (tokenizer != NULL) {
            expect_round_trip(tokenizer, "aab  ba<s>ab", 12);
            expect_round_trip(tokenizer, "bbbb 111\u00e9 ", 11);
            size_t tail = size < 20 ? size : 20;
            expect_round_trip(tokenizer, (const char *)bytes + size - tail, tail);
        }
    }
    EXPECT(handle_live_count() == 0);
}

void sow_tokenizer(const char *name, const char *folder) {
    write_whole_file(ND_NAME("%s/%s", folder, name), SAMPLE_TOKENIZER, strlen(SAMPLE_TOKENIZER));
}

void sow_gguf(const char *name, const char *folder) {
    GgufFile file = gguf_sample();
    write_whole_file(ND_NAME("%s/%s", folder, name), file.bytes, file.size);
}
