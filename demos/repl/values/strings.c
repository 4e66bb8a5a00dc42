/* Strings, which always hold valid UTF-8 and end with a null byte. */
#include "values/errors.h"
#include <stdarg.h>

static char *grow(Value *string, size_t added) {
    if (added > MOST_BYTES - string->length) {
        raise_error(ERROR_MEMORY, "a string may hold at most %d bytes", MOST_BYTES);
    }
    if (string->length + added >= string->room) {
        size_t room = string->room + string->length + added + 1;
        string->bytes = reallocate(string->bytes, room, 1);
        string->room = room;
    }
    string->length += added;
    string->bytes[string->length] = '\0';
    return string->bytes + string->length - added;
}

Value *add_bytes(Value *string, const char *bytes, size_t length) {
    memcpy(grow(string, length), bytes, length);
    return string;
}

Value *add_string(Value *string, const Value *other) {
    return add_bytes(string, other->bytes, other->length);
}

Value *new_string(const char *bytes, size_t length) {
    return add_bytes(new_value(KIND_STRING), bytes, length);
}

Value *new_text(const char *text) {
    return new_string(text, strlen(text));
}

Value *add_formatted_list(Value *string, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    size_t length = (size_t)vsnprintf(NULL, 0, format, again);
    va_end(again);
    vsnprintf(grow(string, length), length + 1, format, arguments);
    return string;
}

Value *add_formatted(Value *string, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_formatted_list(string, format, arguments);
    va_end(arguments);
    return string;
}

Value *new_formatted(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    Value *string = add_formatted_list(new_text(""), format, arguments);
    va_end(arguments);
    return string;
}

Value *add_character(Value *string, int64_t code_point) {
    if (code_point < 0 || code_point > 0x10FFFF || (code_point >= 0xD800 && code_point < 0xE000)) {
        raise_error(ERROR_VALUE, "%lld is not a Unicode character", (long long)code_point);
    }
    static const unsigned char leads[] = {0, 0xC0, 0xE0, 0xF0};
    size_t extra = (size_t)(code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    char *bytes = grow(string, extra + 1);
    for (size_t item = extra; item > 0; item--) {
        bytes[item] = (char)(0x80 | (code_point & 0x3F));
        code_point >>= 6;
    }
    bytes[0] = (char)(leads[extra] | code_point);
    return string;
}

Value *add_repeated(Value *string, const char *text, int64_t times) {
    size_t length = strlen(text);
    size_t count = times > 0 && length > 0 ? (size_t)times : 0;
    char *bytes = grow(string, count > MOST_BYTES ? SIZE_MAX : count * length);
    for (size_t item = 0; item < count * length; item++) {
        bytes[item] = text[item % length];
    }
    return string;
}

bool text_is(const Value *string, const char *text) {
    return strcmp(string->bytes, text) == 0;
}

size_t character_size(const char *text) {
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

int64_t character_count(const Value *string) {
    int64_t count = 0;
    for (size_t item = 0; item < string->length; item++) {
        count += (string->bytes[item] & 0xC0) != 0x80;
    }
    return count;
}

Value *characters_of(const Value *string) {
    Value *list = new_value(KIND_LIST);
    for (size_t start = 0; start < string->length;) {
        size_t size = character_size(string->bytes + start);
        size += size == 0;
        append(list, new_string(string->bytes + start, size));
        start += size;
    }
    return list;
}

int64_t code_point_of(const Value *character) {
    int64_t code = character->bytes[0] & (character->length > 1 ? 0x7F >> character->length : 0x7F);
    for (size_t item = 1; item < character->length; item++) {
        code = code << 6 | (character->bytes[item] & 0x3F);
    }
    return code;
}
