/* Reading a plain file, a gzipped one or a zip archive's member, from start to end. Faults do not
 * name the file; the caller adds that. Long reads release the library lock. */
#ifndef IO_STREAMS_INPUT_H
#define IO_STREAMS_INPUT_H

#include "base/fault.h"
#include "io/streams/gunzip.h"
#include <stdio.h>
#include <zip.h>

enum {
    MAGIC_BYTES = 32,
    MOST_EXPANSION = 1032, /* of deflate */
};

typedef struct Input {
    /* One of these two. */
    FILE *file;
    zip_file_t *member;

    Gunzip *gzipped; /* if not NULL, the file is read through it */
    bool may_block;
    uint64_t most_bytes; /* that could still come, judging by the file's size */
    uint8_t magic[MAGIC_BYTES];
    size_t magic_length; /* less than MAGIC_BYTES in a shorter file */
    size_t magic_used;
} Input;

/* Both read ahead into `magic`. Call input_close whether or not they succeed. */
bool input_open(Input *input, const char *path);
bool input_open_member(Input *input, zip_file_t *member, uint64_t size);
void input_close(Input *input);

static inline bool input_can_seek(const Input *input) {
    return input->file != NULL && input->gzipped == NULL && !input->may_block;
}

bool input_starts_with(const Input *input, const char *bytes, size_t length);
#define STARTS_WITH(input, literal) input_starts_with(input, literal, sizeof(literal) - 1)

/* Fails, before anything is allocated, if the file is too small to hold this much more. */
bool input_expect(const Input *input, uint64_t count, size_t item_size, const char *what);
bool input_read(Input *input, void *into, size_t bytes, const char *what);
bool input_skip(Input *input, uint64_t bytes, const char *what);

/* Reads less than was asked for only at the end. */
bool input_read_some(Input *input, void *into, size_t bytes, size_t *done);

/* That many bytes and a zero, in memory that the caller frees. */
char *input_read_text(Input *input, uint64_t length, uint64_t limit, const char *what);

/* Fails if anything follows. It also makes zlib and libzip check the checksum. */
bool input_finish(Input *input);

/* Records libzip's error, as the disk's fault or else the content's, and returns false. */
bool input_refuse_zip(zip_error_t *error, const char *what);

#endif
