/* A small tokenizer.json, for the tests and for the fuzzer's first input. */
#ifndef TESTS_DATA_SAMPLES_H
#define TESTS_DATA_SAMPLES_H

#define SAMPLE_VOCABULARY                                                                          \
    "{\"<|endoftext|>\": 0, \"a\": 1, \"b\": 2, \"\u0120\": 3, \"1\": 4, \"ab\": 5, \"aa\": 6, "   \
    "\"\u0120ab\": 7, \"11\": 8, \"\u00c3\": 9, \"\u00a9\": 10, \"\u00c3\u00a9\": 11, "            \
    "\"\u0100\": 12, \"<\": 13, \"s\": 14, \">\": 15, \"ba\": 16}"

#define SAMPLE_TOKENIZER                                                                           \
    "{\"added_tokens\": [{\"id\": 0, \"content\": \"<|endoftext|>\", \"special\": true},"          \
    " {\"id\": 17, \"content\": \"<s>\", \"special\": true, \"lstrip\": false},"                   \
    " {\"id\": 18, \"content\": \"bbb\"}], \"normalizer\": null,"                                  \
    " \"pre_tokenizer\": {\"type\": \"Sequence\", \"pretokenizers\": ["                            \
    "{\"type\": \"Digits\", \"individual_digits\": true}, {\"type\": \"ByteLevel\"}]},"            \
    " \"post_processor\": {\"type\": \"ByteLevel\"},"                                              \
    " \"model\": {\"type\": \"BPE\", \"ignore_merges\": false, \"vocab\": " SAMPLE_VOCABULARY ","  \
    " \"merges\": [\"a b\", [\"a\", \"a\"], \"\u0120 ab\", \"1 1\", \"\u00c3 \u00a9\"]}}"

#endif
