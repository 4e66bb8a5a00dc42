/* It decodes UTF-8 itself, since the C library's decoder follows the locale. */
#include "base/escape.h"

#include <stdio.h>
#include <string.h>

static bool is_control(uint32_t code) {
    return code < ' ' || (code >= 0x7F && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069);
}

Character first_character(const char *text) {
    static const uint32_t least_code[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    Character lone_byte = {bytes[0], 1, bytes[0] < 0x80, is_control(bytes[0])};
    if (bytes[0] < 0xC0 || bytes[0] >= 0xF8) {
        return lone_byte;
    }
    size_t length = 2 + (size_t)(bytes[0] >= 0xE0) + (size_t)(bytes[0] >= 0xF0);
    uint32_t code = bytes[0] & (0x7FU >> length);
    for (size_t item = 1; item < length; item++) {
        if ((bytes[item] & 0xC0) != 0x80) {
            return lone_byte;
        }
        code = code << 6 | (bytes[item] & 0x3FU);
    }
    bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
    bool is_valid = code >= least_code[length] && code <= 0x10FFFF && !is_surrogate;
    return is_valid ? (Character){code, length, true, is_control(code)} : lone_byte;
}

typedef struct Spelling {
    char text[12];
} Spelling;

static Spelling spelling_of(const char *text, Character character, const char *kept) {
    static const char named[] = "\t\n\r";
    const char *name = strchr(named, *text);
    Spelling spelling = {""};
    if (character.is_utf8 && (!character.is_control || strchr(kept, *text) != NULL)) {
        memcpy(spelling.text, text, character.length);
    } else if (name != NULL) {
        snprintf(spelling.text, sizeof spelling.text, "\\%c", "tnr"[name - named]);
    } else {
        snprintf(spelling.text, sizeof spelling.text, character.length == 1 ? "\\x%02x" : "\\u%04x",
                 character.code);
    }
    return spelling;
}

void append_escaped(char *buffer, size_t size, const char *text, const char *kept) {
    size_t used = strlen(buffer);
    while (*text != '\0') {
        Character character = first_character(text);
        Spelling spelling = spelling_of(text, character, kept);
        size_t length = strlen(spelling.text);
        if (used + length >= size) {
            return;
        }
        memcpy(buffer + used, spelling.text, length + 1);
        used += length;
        text += character.length;
    }
}
