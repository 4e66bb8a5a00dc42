/* Turns text as people copy and save it into a source. Lines keep their numbers. */
#include "syntax/tree.h"

size_t prompt_length(const char *line, const char *prompt) {
    size_t length = strspn(line, " \t");
    if (strncmp(line + length, prompt, 3) != 0 || strchr(" \n", line[length + 3]) == NULL) {
        return 0;
    }
    return length + 3 + (line[length + 3] == ' ');
}

static bool starts_with(const char *bytes, size_t length, const char *start) {
    return length >= strlen(start) && memcmp(bytes, start, strlen(start)) == 0;
}

/* Web pages indent with spaces that do not break, so those count as spaces at a line's start. */
static Value *with_plain_lines(const char *bytes, size_t length) {
    Value *text = new_text("");
    bool is_indentation = true;
    size_t item = starts_with(bytes, length, "\xEF\xBB\xBF") ? 3 : 0;
    for (; item < length; item++) {
        char byte = bytes[item];
        if (byte == '\r') {
            item += starts_with(bytes + item, length - item, "\r\n");
            byte = '\n';
        } else if (is_indentation && starts_with(bytes + item, length - item, "\xC2\xA0")) {
            item++;
            byte = ' ';
        }
        is_indentation = byte == '\n' || (is_indentation && (byte == ' ' || byte == '\t'));
        add_bytes(text, &byte, 1);
    }
    bool is_ended = text->length > 0 && text->bytes[text->length - 1] == '\n';
    return is_ended ? text : add_bytes(text, "\n", 1);
}

/* "..." continues a statement only right after one: elsewhere it is part of a printed array. */
static Value *without_transcript(const Value *text) {
    Value *code = new_text("");
    bool follows_code = false;
    for (const char *line = text->bytes; line < text->bytes + text->length;) {
        const char *end = memchr(line, '\n', text->length - (size_t)(line - text->bytes));
        size_t prompt = prompt_length(line, ">>>");
        prompt = prompt == 0 && follows_code ? prompt_length(line, "...") : prompt;
        follows_code = prompt > 0;
        const char *start = follows_code ? line + prompt : end;
        add_bytes(code, start, (size_t)(end - start) + 1);
        line = end + 1;
    }
    return code;
}

Value *new_source(const char *name, const char *bytes, size_t length, bool *is_transcript) {
    if (starts_with(bytes, length, "\xFF\xFE") || starts_with(bytes, length, "\xFE\xFF")) {
        raise_error(ERROR_SYNTAX, "%s is UTF-16; save it as UTF-8", name);
    }
    Value *text = with_plain_lines(bytes, length);
    *is_transcript = prompt_length(text->bytes + strspn(text->bytes, " \t\n"), ">>>") > 0;
    return new_pair(new_text(name), *is_transcript ? without_transcript(text) : text);
}
