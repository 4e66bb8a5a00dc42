/* Reading a file, plain or gzipped, from start to end. Faults do not name the file; the caller adds
 * that. Long reads release the library lock. */
#ifndef IO_INPUT_H
#define IO_INPUT_H

#include "ndarray/array.h"
#include <zlib.h>

enum {
    MAGIC_BYTES = 8
};

typedef struct Input {
    gzFile file;
    uint64_t most_bytes; /* that could still come, judging by the file's size */
    uint8_t magic[MAGIC_BYTES];
    size_t magic_length; /* less than MAGIC_BYTES in a shorter file */
    size_t magic_used;
} Input;

/* Reads ahead into `magic`. Call input_close whether or not it succeeds. */
bool input_open(Input *input, const char *path);
void input_close(Input *input);

/* Fails, before anything is allocated, if the file is too small to hold this much more. */
bool input_expect(const Input *input, uint64_t count, size_t item_size, const char *what);
bool input_read(Input *input, void *into, size_t bytes, const char *what);

/* Fails if anything follows. It also makes zlib check the checksum. */
bool input_finish(Input *input);

/* A host array of the next elements, as they are stored. The caller may still change `*memory`. */
Array *input_read_array(Input *input, const NDShape *shape, NDDType dtype, size_t stored_size,
                        void **memory);

#endif
