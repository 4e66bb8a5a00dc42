/* Writing a text to the user's stream. */
#ifndef IO_PRINTING_STREAM_H
#define IO_PRINTING_STREAM_H

#include "base/text.h"
#include <stdio.h>

/* NULL stands for standard output. It frees the characters, and prints nothing after a fault. The
 * stream may block, so other threads are let in. */
void print_and_free(Text *text, FILE *stream);

#endif
