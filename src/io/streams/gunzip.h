/* Decompressing a gzip file, which is any number of members, one after another. */
#ifndef IO_STREAMS_GUNZIP_H
#define IO_STREAMS_GUNZIP_H

#include <stdbool.h>
#include <stdio.h>

typedef struct Gunzip Gunzip;

/* `start` is the few bytes that have already been read from the file, which is only borrowed. */
Gunzip *gunzip_create(FILE *file, const void *start, size_t length);

/* NULL is ignored. */
void gunzip_free(Gunzip *gunzip);

/* Reads until `*done` is `bytes`, or the last member has ended and nothing follows it. */
bool gunzip_read(Gunzip *gunzip, char *into, size_t bytes, size_t *done);

#endif
