/* UTF-8, whatever the locale is. The C library's converters would need a UTF-8 locale to be
 * installed. */
#include "syntax/utf8.h"

size_t utf8_character_size(const char *text) {
    unsigned char lead = (unsigned char)*text;
    if (lead < 0x80) {
        return 1;
    }
    size_t size = 2U + (lead >= 0xE0) + (lead >= 0xF0);
    for (size_t item = 1; item < size; item++) {
        if ((text[item] & 0xC0) != 0x80) {
            return 0;
        }
    }
    return lead >= 0xC2 && lead <= 0xF4 ? size : 0;
}

size_t utf8_encode(int64_t code_point, char bytes[UTF8_MAX_BYTES]) {
    if (code_point < 0 || code_point > 0x10FFFF || (code_point >= 0xD800 && code_point < 0xE000)) {
        return 0;
    }
    static const unsigned char leads[] = {0, 0xC0, 0xE0, 0xF0};
    size_t extra = (size_t)(code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    for (size_t item = extra; item > 0; item--) {
        bytes[item] = (char)(0x80 | (code_point & 0x3F));
        code_point >>= 6;
    }
    bytes[0] = (char)(leads[extra] | code_point);
    return extra + 1;
}

int64_t utf8_decode(const char *bytes, size_t size) {
    int64_t code = bytes[0] & (size > 1 ? 0x7F >> size : 0x7F);
    for (size_t item = 1; item < size; item++) {
        code = code << 6 | (bytes[item] & 0x3F);
    }
    return code;
}
