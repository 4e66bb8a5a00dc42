/* A text file as UTF-8, whatever it was saved as. */
#ifndef IO_TABLES_TEXT_FILE_H
#define IO_TABLES_TEXT_FILE_H

#include "io/streams/input.h"

/* Judging by its first bytes. */
bool looks_like_text(const Input *input);

/* The rest of the input, with no byte-order mark and no zero but the last. The caller frees it. */
char *text_file_read(Input *input);

#endif
