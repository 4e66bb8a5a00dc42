/* Encoding and decoding UTF-8, which is the encoding of every source and string in the shell. */
#ifndef REPL_UTF8_H
#define REPL_UTF8_H

#include <stddef.h>
#include <stdint.h>

enum {
    UTF8_MAX_BYTES = 4
};

/* Returns the number of bytes in the character at `text`, or 0 if they are not UTF-8. */
size_t utf8_character_size(const char *text);

/* Returns the number of bytes written, or 0 if the number is not a Unicode character. */
size_t utf8_encode(int64_t code_point, char bytes[UTF8_MAX_BYTES]);
int64_t utf8_decode(const char *bytes, size_t size);

#endif
