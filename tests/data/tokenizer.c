/* libndarray-data's tokenizer. tests/python compares real ones with those of transformers. */
#include "io/helpers.h"

#include "data/samples.h"
#include "io/gguf_builder.h"
#include <ndarray_data.h>

static NDTokenizer *sample(void) {
    return nd_tokenizer_load(FILE_WITH(SAMPLE_TOKENIZER));
}

/* With the first occurrence of a text replaced. */
static NDTokenizer *changed(const char *from, const char *to) {
    static const char original[] = SAMPLE_TOKENIZER;
    const char *place = strstr(original, from);
    char text[2048];
    int length = snprintf(text, sizeof text, "%.*s%s%s", (int)(place - original), original, to,
                          place + strlen(from));
    return nd_tokenizer_load(file_with(text, (size_t)length));
}

TEST(words_are_merged_by_rank_and_then_from_the_left, EACH_DEVICE) {
    NDTokenizer *tokenizer = sample();
    CHECK_VALUES(nd_tokenize(tokenizer, "aab aaa"), 1, 5, 3, 6, 1);
    CHECK_VALUES(nd_tokenize(tokenizer, "ba  ab11\u00e9"), 2, 1, 3, 7, 4, 4, 11);
    CHECK_VALUES(nd_tokenize(tokenizer, "a\0b", .length = 3), 1, 12, 2);
    CHECK_SHAPE(nd_tokenize(tokenizer, ""), 0);
    CHECK_VALUES(nd_tokenize(changed("digits\": true", "digits\": false"), "111"), 8, 4);
    CHECK_VALUES(nd_tokenize(changed("merges\": false", "merges\": true"), "ba"), 16);
}

TEST(text_stays_text_unless_special_tokens_are_asked_for, ON_HOST) {
    NDTokenizer *tokenizer = sample();
    CHECK_VALUES(nd_tokenize(tokenizer, "a<s>bbbb"), 1, 13, 14, 15, 18, 2);
    CHECK_VALUES(nd_tokenize(tokenizer, "a<s><|endoftext|>", .parse_special = true), 1, 17, 0);
    ck_assert_int_eq(nd_tokenizer_find(tokenizer, "<s>"), 17);
    ck_assert_int_eq(nd_tokenizer_find(tokenizer, " ab"), 7);
    ck_assert_int_eq(nd_tokenizer_find(tokenizer, "abab"), -1);
    ck_assert_int_eq(nd_tokenizer_size(tokenizer), 19);
}

TEST(any_text_of_known_bytes_comes_back_from_its_tokens, ON_HOST) {
    static const char *const pieces[] = {"a", "a", "b", " ", "1", "\u00e9", "<s>"};
    NDTokenizer *tokenizer = sample();
    Random random = {1};
    for (int trial = 0; trial < 200; trial++) {
        ND_SCOPE;
        char text[128] = "";
        char *end = text;
        for (int count = random_below(&random, 40); count > 0; count--) {
            end = stpcpy(end, pieces[random_below(&random, 7)]);
        }
        char again[128];
        NDArray *tokens = nd_tokenize(tokenizer, text, .parse_special = trial % 2 == 0);
        ck_assert_int_eq(nd_detokenize(tokenizer, tokens, again, sizeof again), end - text);
        ck_assert_str_eq(again, text);
    }
    char room[3];
    ck_assert_int_eq(nd_detokenize(tokenizer, VECTOR(7, 7), room, sizeof room), 6);
    ck_assert_str_eq(room, " a");
}

TEST(one_very_long_word_is_no_trouble, ON_HOST) {
    const size_t length = 1 << 19;
    char *text = memset(malloc(length), 'a', length);
    NDArray *tokens = nd_tokenize(sample(), text, .length = (int64_t)length);
    free(text);
    CHECK_VALUES(nd_sum(nd_equal(tokens, nd_scalar(6))), (double)length / 2);
}

TEST(a_template_or_a_gguf_file_may_put_a_token_first, ON_HOST) {
    NDTokenizer *tokenizer =
        changed("{\"type\": \"ByteLevel\"}, \"model",
                "{\"type\": \"TemplateProcessing\", \"special_tokens\": {\"<s>\": {\"ids\": "
                "[17]}}, \"single\": "
                "[{\"SpecialToken\": {\"id\": \"<s>\"}}, {\"Sequence\": {}}]}, \"model");
    CHECK_VALUES(nd_tokenize(tokenizer, "a"), 17, 1);
    CHECK_VALUES(nd_tokenize(tokenizer, "a", .add_bos = false), 1);
    GgufFile file = gguf_sample();
    tokenizer = nd_tokenizer_from_gguf(nd_load(file_with(file.bytes, file.size)));
    CHECK_VALUES(nd_tokenize(tokenizer, "aab b<s>", .parse_special = true), 4, 0, 3, 2, 1, 4);
}

TEST(gpt2s_two_files_serve_as_windows_saves_them, ON_HOST) {
    rename(FILE_WITH("\xEF\xBB\xBF" SAMPLE_VOCABULARY), scratch_path("vocab.json"));
    CHECK_ERROR(nd_tokenizer_load(scratch_path("")) == NULL, ND_ERROR_FILE, "merges.txt");
    rename(FILE_WITH("\xEF\xBB\xBF#version: 0.2\r\na b\r\n\r\n1 1\r\n"),
           scratch_path("merges.txt"));
    NDTokenizer *tokenizer = nd_tokenizer_load(scratch_path(""));
    CHECK_VALUES(nd_tokenize(tokenizer, "ab11<|endoftext|>", .parse_special = true), 5, 8, 0);
}

#define REFUSED(from, to, words) CHECK_ERROR(changed(from, to) == NULL, ND_ERROR_FORMAT, words)

TEST(other_kinds_of_tokenizer_are_refused_by_name, ON_HOST) {
    REFUSED("\"BPE\"", "\"Unigram\"", "given: its model is Unigram");
    REFUSED("\"ignore_merges\": false", "\"byte_fallback\": true", "uses byte_fallback");
    REFUSED("null", "{\"type\": \"NFC\"}", "normalizer of type NFC");
    REFUSED("\"Digits\"", "\"Metaspace\"", "pre-tokenizer Metaspace");
    REFUSED("\"Digits\"", "\"Split\", \"behavior\": \"Removed\"", "behavior Removed");
    REFUSED("\"ByteLevel\"", "\"Digits\"", "not byte-level");
    REFUSED("\"lstrip\": false", "\"lstrip\": true", "uses lstrip");
    REFUSED("ByteLevel\"}, \"model", "RobertaProcessing\"}, \"model", "RobertaProcessing");
    NDDict *metadata = nd_dict();
    nd_dict_set_metadata(metadata, "tokenizer.ggml.model", "llama");
    CHECK_ERROR(nd_tokenizer_from_gguf(metadata) == NULL, ND_ERROR_FORMAT, "SentencePiece");
    nd_dict_set_metadata(metadata, "tokenizer.ggml.model", "gpt2");
    nd_dict_set_metadata(metadata, "tokenizer.ggml.pre", "tekken");
    CHECK_ERROR(nd_tokenizer_from_gguf(metadata) == NULL, ND_ERROR_FORMAT, "tekken");
}

TEST(a_damaged_tokenizer_and_bad_arguments_are_refused, ON_HOST) {
    REFUSED("\"id\": 18", "\"id\": 4000000000000", "is not below");
    REFUSED("\"b\": 2", "\"b\": 1", "is taken");
    REFUSED("\"1 1\"", "\"1 a\"", "merge 4");
    REFUSED("\"ba\"", "\"\u2581\"", "not spelled");
    REFUSED("null", "", "at line 1");
    NDTokenizer *tokenizer = sample();
    CHECK_ERROR(nd_tokenize(tokenizer, "ab\xFF") == NULL, ND_ERROR_ARGUMENT,
                "UTF-8, but at offset 2");
    CHECK_ERROR(nd_tokenize(tokenizer, "a z") == NULL, ND_ERROR_ARGUMENT, "0x7A, at offset 2");
    CHECK_ERROR(nd_tokenize(tokenizer, NULL) == NULL, ND_ERROR_ARGUMENT,
                "nd_tokenize: the text is NULL");
    CHECK_ERROR(nd_tokenize((void *)nd_dict(), "a") == NULL, ND_ERROR_HANDLE,
                "expected a tokenizer");
    CHECK_ERROR(nd_detokenize(tokenizer, VECTOR(19), NULL, 0) < 0, ND_ERROR_INDEX, "19 is none of");
    CHECK_ERROR(nd_detokenize(tokenizer, VECTOR(1.5), NULL, 0) < 0, ND_ERROR_INDEX,
                "1.5 is none of");
}
