/* Describes the calls that are in progress, with a quotation of each line. */
#include "syntax/utf8.h"
#include "values/errors.h"
#include <ctype.h>

enum {
    MAX_QUOTED_CHARACTERS = 100,
    INNER_CALLS_SHOWN = 4
};

static const char *line_start(const char *text, int line) {
    for (const char *end = NULL; line > 1 && (end = strchr(text, '\n')) != NULL; line--) {
        text = end + 1;
    }
    return text;
}

/* Bytes that are not text would act on the terminal. Returns the end of the character. */
static const char *print_sanitized(FILE *report, const char *text) {
    size_t size = utf8_character_size(text);
    bool is_c1 = (unsigned char)text[0] == 0xC2 && (unsigned char)text[1] < 0xA0;
    if (size == 0 || is_c1 || iscntrl((unsigned char)*text)) {
        fprintf(report, "%c", *text == '\t' ? ' ' : '?');
    } else {
        fwrite(text, 1, size, report);
    }
    return text + (size > 0 ? size : 1);
}

static void print_line(FILE *report, const Location *location) {
    const char *text = location->source->text;
    const char *cursor = line_start(text, location->line);
    const char *end = cursor + strcspn(cursor, "\n");
    const char *caret = location->offset >= 0 ? text + location->offset : NULL;
    cursor += strspn(cursor, " \t");
    if (caret != NULL && caret <= end && caret - cursor > MAX_QUOTED_CHARACTERS) {
        cursor = caret - MAX_QUOTED_CHARACTERS / 2;
    }
    int column = 0;
    fprintf(report, "    ");
    for (int shown = 0; cursor < end && shown <= MAX_QUOTED_CHARACTERS; shown++) {
        column += caret != NULL && cursor < caret;
        cursor = print_sanitized(report, cursor);
    }
    fprintf(report, "%s\n", cursor < end ? "..." : "");
    if (caret != NULL) {
        fprintf(report, "    %*s^\n", column, "");
    }
}

static void print_call(FILE *report, const CallRecord *call) {
    if (call->location == NULL) {
        return;
    }
    fprintf(report, "%s:%d", call->location->source->name, call->location->line);
    if (call->function != NULL) {
        fprintf(report, ", in %s", call->function);
    }
    fprintf(report, ":\n");
    print_line(report, call->location);
}

/* Shows the outermost call, and then the innermost few. */
char *format_traceback(const CallRecord *innermost) {
    const CallRecord *inner[INNER_CALLS_SHOWN];
    int count = 0;
    const CallRecord *call = innermost;
    for (; call->caller != NULL; call = call->caller) {
        if (count < INNER_CALLS_SHOWN) {
            inner[count++] = call;
        }
    }
    char *text = NULL;
    size_t length = 0;
    FILE *report = open_memstream(&text, &length);
    if (report == NULL) {
        return NULL;
    }
    print_call(report, call);
    if (innermost->depth > count) {
        fprintf(report, "... %d more calls ...\n", innermost->depth - count);
    }
    while (count > 0) {
        print_call(report, inner[--count]);
    }
    if (fclose(report) != 0) {
        free(text);
        return NULL;
    }
    return text;
}
