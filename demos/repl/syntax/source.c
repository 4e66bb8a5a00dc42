/* Cleans up text as people copy and save it, and holds the memory of its syntax tree. */
#include "syntax/source.h"

#include <stdarg.h>
#include <stddef.h>

typedef struct Allocation {
    struct Allocation *next;
    max_align_t bytes[];
} Allocation;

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

/* Web pages indent with no-break spaces, so those count as spaces at the start of a line. */
static size_t normalize_lines(char *text, const char *bytes, size_t length) {
    size_t kept = 0;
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
        text[kept++] = byte;
    }
    if (kept == 0 || text[kept - 1] != '\n') {
        text[kept++] = '\n';
    }
    text[kept] = '\0';
    return kept;
}

/* "..." continues a statement only right after one: elsewhere it is part of a printed array. */
static size_t strip_transcript(char *text, size_t length) {
    size_t kept = 0;
    bool follows_code = false;
    for (const char *line = text; line < text + length;) {
        const char *end = memchr(line, '\n', length - (size_t)(line - text));
        size_t prompt = prompt_length(line, ">>>");
        prompt = prompt == 0 && follows_code ? prompt_length(line, "...") : prompt;
        follows_code = prompt > 0;
        const char *start = follows_code ? line + prompt : end;
        memmove(text + kept, start, (size_t)(end - start) + 1);
        kept += (size_t)(end - start) + 1;
        line = end + 1;
    }
    text[kept] = '\0';
    return kept;
}

Source *source_new(const char *name, const char *bytes, size_t length) {
    Source *source = calloc(1, sizeof *source);
    if (source == NULL) {
        return NULL;
    }
    source->name = strdup(name);
    source->text = malloc(length + sizeof "\n");
    if (source->name == NULL || source->text == NULL) {
        source_free(source);
        return NULL;
    }
    source->length = normalize_lines(source->text, bytes, length);
    source->is_transcript = prompt_length(source->text + strspn(source->text, " \t\n"), ">>>") > 0;
    if (source->is_transcript) {
        source->length = strip_transcript(source->text, source->length);
    }
    return source;
}

void source_free(Source *source) {
    if (source == NULL) {
        return;
    }
    while (source->allocations != NULL) {
        Allocation *next = source->allocations->next;
        free(source->allocations);
        source->allocations = next;
    }
    free(source->error.message);
    free(source->text);
    free(source->name);
    free(source);
}

static _Noreturn void fail_out_of_memory(Source *source) {
    source->error = (SyntaxError){.kind = SYNTAX_OUT_OF_MEMORY};
    longjmp(source->on_error, 1);
}

void *source_allocate(Source *source, size_t size) {
    Allocation *allocation = calloc(1, sizeof *allocation + size);
    if (allocation == NULL) {
        fail_out_of_memory(source);
    }
    allocation->next = source->allocations;
    source->allocations = allocation;
    return allocation->bytes;
}

void fail_at(Location location, SyntaxErrorKind kind, const char *format, ...) {
    char *message = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&message, format, arguments);
    va_end(arguments);
    if (length < 0) {
        fail_out_of_memory(location.source);
    }
    location.source->error = (SyntaxError){kind, location, message};
    longjmp(location.source->on_error, 1);
}
