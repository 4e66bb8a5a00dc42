/* Making any bytes safe to show on a terminal or in a log. */
#ifndef BASE_ESCAPE_H
#define BASE_ESCAPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Character {
    uint32_t code; /* the first byte, if it is not UTF-8 */
    size_t length;
    bool is_utf8;
    bool is_control; /* it commands the terminal, ends the line, or reorders the text */
} Character;

Character first_character(const char *text);

/* Adds as much of the text as fits to the string in `buffer`. Control characters, but for those in
 * `kept`, and bytes that are not UTF-8 are spelled as \n, \x1b or \u009b. Backslashes stay single,
 * so that a message can be quoted in another. */
void append_escaped(char *buffer, size_t size, const char *text, const char *kept);

#endif
