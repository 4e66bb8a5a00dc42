/* Building strings, and suggesting names. */
#include "base/text.h"

#include "base/memory.h"
#include "base/shape.h"
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void text_append(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t added = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    text->failed = text->failed ||
                   !reserve_items(&text->characters, &text->capacity, text->length + added + 1, 1);
    if (text->failed) {
        return;
    }
    va_start(arguments, format);
    vsnprintf(text->characters + text->length, added + 1, format, arguments);
    va_end(arguments);
    text->length += added;
}

NumberText number_text(size_t number) {
    NumberText result;
    snprintf(result.text, sizeof result.text, "%zu", number);
    return result;
}

/* One row of the table at a time. */
size_t edit_distance(const char *from, const char *to, size_t to_length) {
    size_t row[LONGEST_SUGGESTED_NAME + 1];
    for (size_t column = 0; column <= to_length; column++) {
        row[column] = column;
    }
    for (; *from != '\0'; from++) {
        size_t diagonal = row[0]++;
        for (size_t column = 1; column <= to_length; column++) {
            size_t replaced = diagonal + (*from != to[column - 1]);
            diagonal = row[column];
            row[column] = min_size(replaced, min_size(row[column], row[column - 1]) + 1);
        }
    }
    return row[to_length];
}

void suggestion_consider(Suggestion *suggestion, const char *candidate) {
    size_t length = strlen(candidate);
    if (length > LONGEST_SUGGESTED_NAME) {
        return;
    }
    size_t distance = edit_distance(suggestion->wanted, candidate, length);
    bool is_near = distance <= (length + 2) / 3;
    if (is_near && (suggestion->hint[0] == '\0' || distance < suggestion->distance)) {
        suggestion->distance = distance;
        snprintf(suggestion->hint, sizeof suggestion->hint, "; did you mean '%s'?", candidate);
    }
}
