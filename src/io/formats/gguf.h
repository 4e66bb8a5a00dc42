/* GGUF, of versions 2 and 3: a header, typed metadata, a description of each tensor, and then the
 * tensors' bytes at aligned offsets. All numbers are little-endian. */
#ifndef IO_FORMATS_GGUF_H
#define IO_FORMATS_GGUF_H

#include "io/formats/elements.h"

enum {
    GGUF_LONGEST_NAME = 65535,         /* of a key or a tensor */
    GGUF_MOST_ENTRIES = 1 << 20,       /* of either kind */
    GGUF_LONGEST_METADATA = 256 << 20, /* in all, as text */
};

typedef struct Gguf {
    Input *input;
    uint64_t position;
} Gguf;

bool gguf_take(Gguf *file, void *into, size_t bytes, const char *what);

/* The caller frees it. */
char *gguf_take_name(Gguf *file, const char *what);

/* Each value becomes a text: a string as it is, and anything else as JSON. */
bool gguf_take_metadata(Gguf *file, uint64_t count, Dict *arrays);

#endif
