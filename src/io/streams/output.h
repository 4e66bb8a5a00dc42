/* Replacing a file atomically: the data goes to a new file beside it, which is then renamed over
 * it. Faults do not name the file; the caller adds that. Slow steps release the library lock. */
#ifndef IO_STREAMS_OUTPUT_H
#define IO_STREAMS_OUTPUT_H

#include <stdbool.h>
#include <stdio.h>
#include <zlib.h>

typedef struct Output {
    FILE *stream;
    gzFile gzipped; /* if not NULL, output_write goes through it */
    char *target;   /* with symbolic links followed */
    char *folder;
    char *temporary; /* NULL while the new file has no name */
} Output;

/* Call output_close whether or not it succeeds. */
bool output_open(Output *output, const char *path);
bool output_start_gzip(Output *output);
bool output_write(Output *output, const void *bytes, size_t size);

/* Puts the new file in place if `complete`, and otherwise removes it. Returns whether it is there.
 */
bool output_close(Output *output, bool complete);

#endif
