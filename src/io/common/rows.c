/* A quote that is not closed where a cell ends is an ordinary character, so any text can be split.
 */
#include "io/common/rows.h"

#include "base/fault.h"
#include "base/memory.h"
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const char no_break_space[] = "\xc2\xa0";

static bool ends_line(char character) {
    return character == '\n' || character == '\r' || character == '\0';
}

static bool is_blank(char character) {
    return character == ' ' || character == '\t';
}

static bool ends_cell(const Rows *rows, char character) {
    return character == rows->delimiter || ends_line(character) ||
           (rows->delimiter == ' ' && character == '\t');
}

static const char *after_padding(const Rows *rows, const char *cursor) {
    while (*cursor == ' ' || (*cursor == '\t' && rows->delimiter != '\t')) {
        cursor++;
    }
    return cursor;
}

Cell cell_between(const char *start, const char *end) {
    for (bool shrank = true; shrank && start < end;) {
        bool is_long = end - start >= 2;
        if (is_blank(*start)) {
            start++;
        } else if (is_blank(end[-1])) {
            end--;
        } else if (is_long && memcmp(start, no_break_space, 2) == 0) {
            start += 2;
        } else if (is_long && memcmp(end - 2, no_break_space, 2) == 0) {
            end -= 2;
        } else {
            shrank = false;
        }
    }
    return (Cell){start, (size_t)(end - start)};
}

static const char *closing_quote(const Rows *rows, const char *opening) {
    const char *quote = strchr(opening + 1, '"');
    while (quote != NULL && quote[1] == '"') {
        quote = strchr(quote + 2, '"');
    }
    bool closes = quote != NULL &&
                  (ends_cell(rows, quote[1]) || ends_cell(rows, *after_padding(rows, quote + 1)));
    return closes ? quote : NULL;
}

static Cell read_cell(Rows *rows) {
    const char *start = after_padding(rows, rows->next.cursor);
    const char *end = *start == '"' ? closing_quote(rows, start) : NULL;
    if (end != NULL) {
        for (const char *inside = start; inside < end; inside++) {
            rows->next.line += *inside == '\n' || (*inside == '\r' && inside[1] != '\n');
        }
        rows->next.cursor = after_padding(rows, end + 1);
        return cell_between(start + 1, end);
    }
    for (end = start; !ends_cell(rows, *end);) {
        end++;
    }
    rows->next.cursor = after_padding(rows, end);
    return cell_between(start, end);
}

void rows_skip_lines(Rows *rows, int64_t count) {
    for (; count > 0 && *rows->next.cursor != '\0'; count--) {
        const char *end = rows->next.cursor + strcspn(rows->next.cursor, "\r\n");
        rows->next.cursor = end + (end[0] != '\0') + (end[0] == '\r' && end[1] == '\n');
        rows->next.line++;
    }
}

static bool add_cell(Rows *rows) {
    if (rows->count == rows->capacity &&
        !reserve_items(&rows->cells, &rows->capacity, rows->count + 1, sizeof(Cell))) {
        rows->failed = true;
        return false;
    }
    Cell cell = read_cell(rows);
    rows->cells[rows->count++] = cell;
    rows->filled = cell.length > 0 ? rows->count : rows->filled;
    return true;
}

bool rows_next(Rows *rows) {
    while (ends_line(rows->next.cursor[strspn(rows->next.cursor, " \t")])) {
        if (*rows->next.cursor == '\0') {
            return false;
        }
        rows_skip_lines(rows, 1);
    }
    rows->start = rows->next;
    rows->count = 0;
    rows->filled = 0;
    const char *first = rows->next.cursor;
    rows->is_comment = first[0] == '#' && (first[1] == ' ' || ends_line(first[1]));
    rows->next.cursor += rows->is_comment;
    while (add_cell(rows) && !ends_line(*rows->next.cursor)) {
        rows->next.cursor += rows->delimiter != ' ';
    }
    rows_skip_lines(rows, 1);
    return !rows->failed;
}

bool cell_is(Cell cell, const char *text) {
    size_t item = 0;
    for (; item < cell.length && cell.text[item] == *text; text++) {
        bool is_doubled = *text == '"' && item + 1 < cell.length && cell.text[item + 1] == '"';
        item += 1 + is_doubled;
    }
    return item == cell.length && *text == '\0';
}

static bool equal_in_any_case(Cell left, Cell right) {
    bool matches = left.length == right.length;
    for (size_t item = 0; item < left.length && matches; item++) {
        matches = in_lower_case(left.text[item]) == in_lower_case(right.text[item]);
    }
    return matches;
}

bool cell_spells(Cell cell, const char *text) {
    return equal_in_any_case(cell, (Cell){text, strlen(text)});
}

bool cell_is_one_of(Cell cell, const char *words) {
    while (*words != '\0') {
        Cell word = {words, strcspn(words, " ")};
        if (equal_in_any_case(cell, word)) {
            return true;
        }
        words += word.length + (words[word.length] == ' ');
    }
    return false;
}

int cell_compare(Cell cell, const char *text) {
    size_t item = 0;
    for (; item < cell.length && in_lower_case(cell.text[item]) == in_lower_case(*text); text++) {
        bool is_doubled = *text == '"' && item + 1 < cell.length && cell.text[item + 1] == '"';
        item += 1 + is_doubled;
    }
    return (item < cell.length ? in_lower_case(cell.text[item]) : 0) - in_lower_case(*text);
}

bool cells_equal(Cell left, Cell right) {
    return left.length == right.length && memcmp(left.text, right.text, left.length) == 0;
}

bool needs_apostrophe(Cell text) {
    size_t item = 0;
    while (item < text.length && text.text[item] == '\'') {
        item++;
    }
    return item < text.length && strchr("=+-@\t\r\n", text.text[item]) != NULL;
}

Cell cell_as_name(Cell cell) {
    bool is_guarded = needs_apostrophe(cell) && cell.text[0] == '\'';
    return is_guarded ? (Cell){cell.text + 1, cell.length - 1} : cell;
}

char *cell_copy(Cell cell) {
    char *copy = allocate_zeroed(cell.length + 1, 1);
    for (size_t from = 0, to = 0; copy != NULL && from < cell.length; from++) {
        copy[to++] = cell.text[from];
        from += cell.text[from] == '"' && cell.text[from + 1] == '"';
    }
    return copy;
}

bool rows_refuse(const Rows *rows, size_t column, const char *format, ...) {
    char message[FAULT_MESSAGE_SIZE / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return FAIL(ND_ERROR_FORMAT, "line %" PRId64 ", column %zu: %s", rows->start.line, column + 1,
                message);
}
