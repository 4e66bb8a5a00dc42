/* Reads a text file as UTF-8. */
#ifndef IO_COMMON_TEXT_FILE_H
#define IO_COMMON_TEXT_FILE_H

#include "io/streams/input.h"

/* Whether the first bytes are those of a text file, and not of a binary one. */
bool looks_like_text(const Input *input);

/* Decodes the rest of the input from an encoding that iconv knows, or from UTF-8 if that is NULL.
 * The result has no byte-order mark, and no null character before its end. The caller frees it. */
char *text_file_read(Input *input, const char *encoding);

#endif
