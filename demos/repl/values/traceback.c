/* Telling the user what went wrong, and where. */
#include "values/errors.h"
#include <ctype.h>

enum {
    WIDEST_QUOTE = 100, /* characters of a line */
    INNER_CALLS_SHOWN = 4,
    LONGEST_NAME = 64
};

static const char *line_start(const char *text, int line) {
    for (const char *end = NULL; line > 1 && (end = strchr(text, '\n')) != NULL; line--) {
        text = end + 1;
    }
    return text;
}

/* Bytes that are not text would act on the terminal. Returns the end of the character. */
static const char *add_harmless(Value *report, const char *text) {
    size_t size = character_size(text);
    bool is_c1 = (unsigned char)text[0] == 0xC2 && (unsigned char)text[1] < 0xA0;
    if (size == 0 || is_c1 || iscntrl((unsigned char)*text)) {
        add_formatted(report, "%c", *text == '\t' ? ' ' : '?');
    } else {
        add_bytes(report, text, size);
    }
    return text + (size > 0 ? size : 1);
}

static void add_quote(Value *report, const Place *place) {
    const char *text = place->source->items[1]->bytes;
    const char *cursor = line_start(text, place->line);
    const char *end = cursor + strcspn(cursor, "\n");
    const char *caret = place->offset >= 0 ? text + place->offset : NULL;
    cursor += strspn(cursor, " \t");
    if (caret != NULL && caret <= end && caret - cursor > WIDEST_QUOTE) {
        cursor = caret - WIDEST_QUOTE / 2;
    }
    int column = 0;
    add_formatted(report, "    ");
    for (int shown = 0; cursor < end && shown <= WIDEST_QUOTE; shown++) {
        column += caret != NULL && cursor < caret;
        cursor = add_harmless(report, cursor);
    }
    add_formatted(report, "%s\n", cursor < end ? "..." : "");
    if (caret != NULL) {
        add_formatted(report, "    %*s^\n", column, "");
    }
}

static void add_call(Value *report, const Activity *call) {
    if (call->place == NULL) {
        return;
    }
    add_formatted(report, "%s:%d", call->place->source->items[0]->bytes, call->place->line);
    if (call->function != NULL) {
        add_formatted(report, ", in %s", call->function);
    }
    add_formatted(report, ":\n");
    add_quote(report, call->place);
}

/* The outermost call, and then the innermost few. */
Value *describe_activity(void) {
    const Activity *inner[INNER_CALLS_SHOWN];
    int count = 0;
    const Activity *call = activity;
    for (; call->caller != NULL; call = call->caller) {
        if (count < INNER_CALLS_SHOWN) {
            inner[count++] = call;
        }
    }
    Value *report = new_text("");
    add_call(report, call);
    if (activity->depth > count) {
        add_formatted(report, "... %d more calls ...\n", activity->depth - count);
    }
    while (count > 0) {
        add_call(report, inner[--count]);
    }
    return report;
}

void report_error(Value *error) {
    const Value *message = error->items[0];
    bool has_message = message->kind == KIND_STRING && message->length > 0;
    fflush(stdout);
    fprintf(stderr, "%s%s%s%s\n", error->count > 1 ? error->items[1]->bytes : "", type_name(error),
            has_message ? ": " : "", has_message ? message->bytes : "");
}

static size_t least(size_t left, size_t right) {
    return left < right ? left : right;
}

/* Insertions, deletions, changes and swaps of neighbours. Case does not count. */
static size_t typing_distance(const char *from, size_t rows, const char *to, size_t columns) {
    size_t table[LONGEST_NAME + 1][LONGEST_NAME + 1];
    for (size_t row = 0; row <= rows; row++) {
        for (size_t column = 0; column <= columns; column++) {
            size_t best = row + column;
            if (row > 0 && column > 0) {
                bool differs = tolower(from[row - 1]) != tolower(to[column - 1]);
                best = least(table[row - 1][column], table[row][column - 1]) + 1;
                best = least(best, table[row - 1][column - 1] + differs);
            }
            if (row > 1 && column > 1 && from[row - 1] == to[column - 2] &&
                from[row - 2] == to[column - 1]) {
                best = least(best, table[row - 2][column - 2] + 1);
            }
            table[row][column] = best;
        }
    }
    return table[rows][columns];
}

const char *suggestion(const char *wanted, const Value *names) {
    size_t length = strlen(wanted);
    size_t nearest = (length + 1) / 3 + 1;
    const char *hint = "";
    for (size_t item = 0; item < names->count && length <= LONGEST_NAME; item++) {
        const Value *name = names->items[item];
        if (name->kind != KIND_STRING || name->length > LONGEST_NAME || text_is(name, wanted)) {
            continue;
        }
        size_t distance = typing_distance(wanted, length, name->bytes, name->length);
        if (distance < nearest) {
            nearest = distance;
            hint = new_formatted("; did you mean '%s'?", name->bytes)->bytes;
        }
    }
    return hint;
}
