/* iconv does the decoding. A text that is not UTF-8 is taken for Windows' Western encoding, which
 * can change only the names in a table, since digits are the same in all such encodings. */
#include "io/tables/text_file.h"

#include "base/memory.h"
#include "base/text.h"
#include <iconv.h>
#include <string.h>

enum {
    READ_AT_ONCE = 1 << 16,
    MOST_GROWTH = 3, /* bytes of UTF-8 for a byte of another encoding */
    END_OF_DOS_FILE = 0x1A,
};

static bool is_plain_byte(uint8_t byte) {
    return byte >= ' ' || (byte >= '\t' && byte <= '\r') || byte == END_OF_DOS_FILE;
}

static bool alternates_with_zeros(const Input *input, size_t first_zero) {
    bool alternates = input->magic_length >= 4;
    for (size_t item = 0; item < 4 && alternates; item++) {
        uint8_t byte = input->magic[item];
        alternates = item % 2 == first_zero ? byte == 0 : is_plain_byte(byte);
    }
    return alternates;
}

/* NULL for an encoding that extends ASCII. */
static const char *wide_encoding_of(const Input *input) {
    if (STARTS_WITH(input, "\xff\xfe\0\0") || STARTS_WITH(input, "\0\0\xfe\xff")) {
        return "UTF-32";
    }
    if (STARTS_WITH(input, "\xff\xfe") || alternates_with_zeros(input, 1)) {
        return "UTF-16LE";
    }
    return STARTS_WITH(input, "\xfe\xff") || alternates_with_zeros(input, 0) ? "UTF-16BE" : NULL;
}

bool looks_like_text(const Input *input) {
    bool is_plain = true;
    for (size_t item = 0; item < input->magic_length; item++) {
        is_plain = is_plain && is_plain_byte(input->magic[item]);
    }
    return is_plain || wide_encoding_of(input) != NULL;
}

static bool read_all(Input *input, Text *text) {
    for (size_t done = READ_AT_ONCE; done == READ_AT_ONCE; text->length += done) {
        if (!reserve_items(&text->characters, &text->capacity, text->length + READ_AT_ONCE + 1,
                           1) ||
            !input_read_some(input, text->characters + text->length, READ_AT_ONCE, &done)) {
            return false;
        }
    }
    text->characters[text->length] = '\0';
    return true;
}

/* If the text is not in that encoding, it stays as it is, and `*is_valid` is false. */
static bool convert(Text *text, const char *encoding, bool *is_valid) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) {
        return FAIL(ND_ERROR_FORMAT, "this system cannot decode %s; save it as UTF-8", encoding);
    }
    size_t room = text->length * MOST_GROWTH;
    char *result = allocate(room + 1);
    char *from = text->characters;
    size_t left = text->length;
    char *to = result;
    *is_valid = result != NULL && iconv(converter, &from, &left, &to, &room) != (size_t)-1;
    iconv_close(converter);
    if (!*is_valid) {
        bool had_memory = result != NULL;
        free(result);
        return had_memory;
    }
    *to = '\0';
    free(text->characters);
    *text = (Text){result, (size_t)(to - result)};
    return true;
}

static bool is_ascii(const Text *text) {
    uint8_t bits = 0;
    for (size_t item = 0; item < text->length; item++) {
        bits |= (uint8_t)text->characters[item];
    }
    return bits < 0x80;
}

static bool decode(Text *text, const char *wide_encoding) {
    bool is_valid = false;
    if (wide_encoding != NULL) {
        return convert(text, wide_encoding, &is_valid) &&
               (is_valid || FAIL(ND_ERROR_FORMAT, "its %s is cut off or damaged", wide_encoding));
    }
    return is_ascii(text) || (convert(text, "UTF-8", &is_valid) &&
                              (is_valid || convert(text, "WINDOWS-1252", &is_valid)));
}

static bool tidy(Text *text) {
    static const char mark[] = "\xef\xbb\xbf";
    size_t length = strlen(text->characters);
    if (length != text->length) {
        return FAIL(ND_ERROR_FORMAT, "it starts as text, but has a zero at byte %zu", length);
    }
    if (length > 0 && text->characters[length - 1] == END_OF_DOS_FILE) {
        text->characters[length - 1] = '\0';
    }
    if (strncmp(text->characters, mark, strlen(mark)) == 0) {
        memmove(text->characters, text->characters + strlen(mark), length + 1 - strlen(mark));
    }
    return true;
}

char *text_file_read(Input *input) {
    Text text = {0};
    if (read_all(input, &text) && decode(&text, wide_encoding_of(input)) && tidy(&text)) {
        return text.characters;
    }
    free(text.characters);
    return NULL;
}
