/* Writing GGUF, one field after another. */
#include "io/gguf_builder.h"

#include <string.h>

enum {
    UINT16 = 2,
    INT32 = 5,
    FLOAT32 = 6,
    BOOL = 7,
    STRING = 8,
    ARRAY = 9
};

static void put(GgufFile *file, const void *bytes, size_t size) {
    memcpy(file->bytes + file->size, bytes, size);
    file->size += size;
}

static void put_number(GgufFile *file, int64_t number, size_t size) {
    put(file, &number, size);
}

static void put_string(GgufFile *file, const char *text) {
    put_number(file, (int64_t)strlen(text), 8);
    put(file, text, strlen(text));
}

static void put_key(GgufFile *file, const char *key, int type) {
    put_string(file, key);
    put_number(file, type, 4);
}

static void begin_array(GgufFile *file, int type, int count) {
    put_number(file, type, 4);
    put_number(file, count, 8);
}

static void put_tokenizer(GgufFile *file) {
    static const char *const tokens[] = {"a", "b", "\u0120", "ab", "<s>"};
    put_key(file, "tokenizer.ggml.model", STRING);
    put_string(file, "gpt2");
    put_key(file, "tokenizer.ggml.pre", STRING);
    put_string(file, "llama-bpe");
    put_key(file, "tokenizer.ggml.tokens", ARRAY);
    begin_array(file, STRING, 5);
    for (int item = 0; item < 5; item++) {
        put_string(file, tokens[item]);
    }
    put_key(file, "tokenizer.ggml.token_type", ARRAY);
    begin_array(file, INT32, 5);
    put(file, (int32_t[]){1, 1, 1, 1, 3}, 20);
    put_key(file, "tokenizer.ggml.merges", ARRAY);
    begin_array(file, STRING, 1);
    put_string(file, "a b");
    put_key(file, "tokenizer.ggml.bos_token_id", UINT16);
    put_number(file, 4, 2);
}

static void put_tensors(GgufFile *file) {
    put_string(file, "weight");
    file->first_axes = file->size;
    put_number(file, 2, 4);
    put(file, (int64_t[]){32, 1}, 16);
    file->first_type = file->size;
    put_number(file, 8, 4);
    put_number(file, 32, 8);
    put_string(file, "bias");
    put_number(file, 2, 4);
    put(file, (int64_t[]){2, 3}, 16);
    put_number(file, 0, 4);
    put_number(file, 0, 8);

    file->size = (file->size + 31) / 32 * 32;
    put(file, (float[8]){0, 1, 2, 3, 4, 5}, 32);
    put_number(file, 0x3800, 2); /* a half, in float16 */
    for (int code = -16; code < 16; code++) {
        put_number(file, code, 1);
    }
}

GgufFile gguf_sample(void) {
    GgufFile file = {.size = 0};
    put(&file, "GGUF\3\0\0\0", 8);
    put(&file, (int64_t[]){2, 9}, 16);
    file.first_key = file.size;
    put_key(&file, "first.value", FLOAT32);
    put(&file, &(float){0.25F}, 4);
    put_key(&file, "nested", ARRAY);
    begin_array(&file, ARRAY, 2);
    begin_array(&file, INT32, 1);
    put_number(&file, -7, 4);
    begin_array(&file, BOOL, 2);
    put_number(&file, 1, 2);
    put_key(&file, "split.count", UINT16);
    put_number(&file, 1, 2);
    put_tokenizer(&file);
    put_tensors(&file);
    return file;
}
