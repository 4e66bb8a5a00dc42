/* Strings, which always hold valid UTF-8 and end with a null byte. */
#include "syntax/utf8.h"
#include "values/value.h"
#include <stdarg.h>

static char *grow(Value *string, size_t added) {
    if (added > MAX_STRING_BYTES - string->length) {
        raise_error(ERROR_MEMORY, "a string may hold at most %d bytes", MAX_STRING_BYTES);
    }
    if (string->length + added >= string->buffer_size) {
        size_t buffer_size = string->buffer_size + string->length + added + 1;
        string->bytes = reallocate(string->bytes, buffer_size, 1);
        string->buffer_size = buffer_size;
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

__attribute__((format(printf, 2, 0))) static Value *
add_formatted_list(Value *string, const char *format, va_list arguments) {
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
    char bytes[UTF8_MAX_BYTES];
    size_t size = utf8_encode(code_point, bytes);
    if (size == 0) {
        raise_error(ERROR_VALUE, "%lld is not a Unicode character", (long long)code_point);
    }
    return add_bytes(string, bytes, size);
}

Value *add_repeated(Value *string, const char *text, int64_t times) {
    size_t length = strlen(text);
    size_t count = times > 0 && length > 0 ? (size_t)times : 0;
    char *bytes = grow(string, count > MAX_STRING_BYTES ? SIZE_MAX : count * length);
    for (size_t item = 0; item < count * length; item++) {
        bytes[item] = text[item % length];
    }
    return string;
}

bool text_is(const Value *string, const char *text) {
    return strcmp(string->bytes, text) == 0;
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
        size_t size = utf8_character_size(string->bytes + start);
        size += size == 0;
        append(list, new_string(string->bytes + start, size));
        start += size;
    }
    return list;
}

int64_t code_point_of(const Value *character) {
    return utf8_decode(character->bytes, character->length);
}
