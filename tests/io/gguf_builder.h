/* Small GGUF files, for the tests and for the fuzzers' first inputs. */
#ifndef TESTS_IO_GGUF_BUILDER_H
#define TESTS_IO_GGUF_BUILDER_H

#include <stddef.h>
#include <stdint.h>

typedef struct GgufFile {
    uint8_t bytes[2048];
    size_t size;
    size_t first_key; /* where these are */
    size_t first_axes;
    size_t first_type;
} GgufFile;

/* It has metadata of each kind, and a tokenizer whose tokens are a, b, space, ab and <s>. Its
 * tensors are "weight", which is Q8_0 of shape (1, 32) and counts in halves from -8, and "bias",
 * which is float32 of shape (3, 2) and counts from 0. */
GgufFile gguf_sample(void);

#endif
