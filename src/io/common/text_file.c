/* iconv decodes the text, from the encoding that the caller names. Nothing guesses an encoding. */
#include "io/common/formats.h"

#include "base/call.h"
#include "base/memory.h"
#include "base/text.h"
#include <errno.h>
#include <iconv.h>
#include <string.h>

enum {
    READ_AT_ONCE = 1 << 16,
    MAX_GROWTH = 4, /* bytes of UTF-8 for each byte of another encoding */
    END_OF_DOS_FILE = 0x1A,
};

#define ENCODING_ADVICE "give .encoding = \"CP1252\", \"UTF-16\" or whichever the file is in"

/* A file with UTF-16's byte-order mark counts, so that it gets the message about encodings. */
bool looks_like_text(const Input *input) {
    bool is_text = true;
    for (size_t item = 0; item < input->magic_length && is_text; item++) {
        uint8_t byte = input->magic[item];
        is_text = byte >= ' ' || (byte >= '\t' && byte <= '\r') || byte == END_OF_DOS_FILE;
    }
    return is_text || STARTS_WITH(input, "\xff\xfe") || STARTS_WITH(input, "\xfe\xff");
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

static size_t last_line_of(const char *text) {
    size_t line = 1;
    for (; *text != '\0'; text++) {
        line += *text == '\n' || (*text == '\r' && text[1] != '\n');
    }
    return line;
}

/* `text` has room for MAX_GROWTH times the bytes, and a null character. */
static bool decode(iconv_t converter, const char *encoding, Text bytes, char *text) {
    char *end = text;
    size_t room = bytes.length * MAX_GROWTH;
    /* The call without input flushes a letter that was held back in case an accent followed. */
    bool is_valid = iconv(converter, &bytes.characters, &bytes.length, &end, &room) != (size_t)-1 &&
                    iconv(converter, NULL, NULL, &end, &room) != (size_t)-1;
    bool is_cut_off = !is_valid && errno == EINVAL;
    *end = '\0';
    if (text + strlen(text) != end) {
        return FAIL(ND_ERROR_FORMAT,
                    "line %zu has a null character; if it is text, " ENCODING_ADVICE,
                    last_line_of(text));
    }
    return is_valid || FAIL(ND_ERROR_FORMAT, "line %zu is %snot valid %s; " ENCODING_ADVICE,
                            last_line_of(text), is_cut_off ? "cut off, or " : "", encoding);
}

static void remove_marks(char *text) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    size_t length = strlen(text);
    if (length > 0 && text[length - 1] == END_OF_DOS_FILE) {
        text[length - 1] = '\0';
    }
    if (strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0) {
        memmove(text, text + strlen(byte_order_mark), length + 1 - strlen(byte_order_mark));
    }
}

char *text_file_read(Input *input, const char *encoding) {
    encoding = encoding != NULL ? encoding : "UTF-8";
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) {
        if (errno != EINVAL) {
            fault_from_errno("decode it");
            return NULL;
        }
        return REFUSE(ND_ERROR_ARGUMENT,
                      "this system knows no encoding '%.64s'; `iconv --list` shows the names that "
                      ".encoding takes",
                      encoding);
    }
    Text bytes = {0};
    char *text = read_all(input, &bytes) ? allocate(bytes.length * MAX_GROWTH + 1) : NULL;
    call_unlock();
    bool is_decoded = text != NULL && decode(converter, encoding, bytes, text);
    call_relock();
    iconv_close(converter);
    free(bytes.characters);
    if (!is_decoded) {
        free(text);
        return NULL;
    }
    remove_marks(text);
    return text;
}
