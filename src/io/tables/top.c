/* The top of a table: its delimiter, its names, and first rows that may mean something else. */
#include "base/fault.h"
#include "base/memory.h"
#include "io/tables/header.h"
#include <string.h>

static bool has_only_fractions(const Rows *rows) {
    bool has = true;
    for (size_t column = 0; column < rows->count; column++) {
        Cell cell = rows->cells[column];
        has = has && (cell.length == 0 || strcspn(cell.text, ".,") < cell.length);
    }
    return has;
}

/* Whether the delimiter may be inside the numbers, under a header that it does not split enough. */
static bool may_split_numbers(const Top *top, const Rows *rows) {
    Cell line = {rows->cells[0].text, strcspn(rows->cells[0].text, "\r\n")};
    if (top->title_cells == 0 || rows->count == 1 || strchr(", ", rows->delimiter) == NULL) {
        return false;
    }
    return (top->title_cells == 1 && is_numeral(line)) ||
           (2 * top->title_cells == rows->count &&
            strspn(line.text, "-0123456789,") >= line.length);
}

/* Rows such as 1,5 and 2,05: nobody writes a whole number with a zero in front. */
static bool check_not_fractions(Table *table) {
    Rows *rows = &table->rows;
    TextPosition padded = {NULL, 0};
    rows->next = table->data;
    while (table_next_row(table)) {
        Cell last = rows->cells[rows->count - 1];
        if (rows->count != 2 ||
            last.text + last.length !=
                rows->start.cursor + strspn(rows->start.cursor, "-0123456789,")) {
            return true;
        }
        bool is_padded = (last.length > 1 && *last.text == '0') || cell_is(rows->cells[0], "-0");
        padded = is_padded && padded.cursor == NULL ? rows->start : padded;
    }
    rows->start = padded;
    return padded.cursor == NULL || rows_refuse(rows, 1,
                                                "',' may be part of a number; give .delimiter = "
                                                "',' if it is not, or ';' to read one column");
}

/* Ways in which a table with no header may mean something else. */
static bool check_first_rows(Table *table, const Top *top, bool knows_delimiter) {
    Rows *rows = &table->rows;
    rows->next = table->data;
    if (!table_next_row(table)) {
        return true;
    }
    if (!knows_delimiter && may_split_numbers(top, rows)) {
        return rows_refuse(rows, 0,
                           "the line above has fewer names than this has cells, so '%c' may be "
                           "part of a number; give .delimiter = '%c' if it is not, or ';' to read "
                           "one column",
                           rows->delimiter, rows->delimiter);
    }
    TextPosition first = rows->start;
    if (counts_up(rows, 0) && table_next_row(table) && has_only_fractions(rows)) {
        rows->start = first;
        return rows_refuse(rows, 0,
                           "0, 1 and so on may be the columns' names or their first numbers; give "
                           ".header = ND_HEADER_PRESENT or ND_HEADER_ABSENT");
    }
    return knows_delimiter || rows->delimiter != ',' || check_not_fractions(table);
}

static bool take_names(Table *table, TextPosition header) {
    Rows *rows = &table->rows;
    rows->next = header;
    bool has_row = rows_next(rows);
    while (has_row && (rows->filled == 0 || (rows->is_comment && rows->count != table->width))) {
        has_row = rows_next(rows);
    }
    if (!has_row) {
        return FAIL(ND_ERROR_FORMAT, "there is no line for the header");
    }
    table->data = rows->next.line > table->data.line ? rows->next : table->data;
    table->width = rows->count < table->width ? rows->count : table->width;
    table->width = rows->filled > table->width ? rows->filled : table->width;
    table->names = allocate_zeroed(table->width, sizeof(Cell));
    for (size_t column = 0; table->names != NULL && column < table->width; column++) {
        table->names[column] = cell_as_name(rows->cells[column]);
    }
    return table->names != NULL;
}

/* Excel may say which it is in a first line such as "sep=;". 0 if nothing does. */
static char stated_delimiter(Table *table) {
    const char *first = table->rows.next.cursor;
    if (table->options->delimiter != 0 || strncmp(first, "sep=", 4) != 0 ||
        strcspn(first, "\r\n") != 5) {
        return table->options->delimiter;
    }
    rows_skip_lines(&table->rows, 1);
    return first[4];
}

bool table_read_top(Table *table) {
    const NDLoadOptions *options = table->options;
    Rows *rows = &table->rows;
    char delimiter = stated_delimiter(table);
    bool knows_delimiter = delimiter != 0;
    TextPosition start = rows->next;
    if (!knows_delimiter) {
        delimiter = table_find_delimiter(rows, start, options->decimal);
    }
    Top top = {table_sample(rows, start, delimiter), table->wanted, .data = start};
    if (top.sample.size == 0) {
        return FAIL(ND_ERROR_FORMAT, "it is text, but no CSV or TSV table: no line has a number");
    }
    rows->next = start;
    if (options->header != ND_HEADER_ABSENT) {
        find_header(&top, rows);
    }
    if (options->header == ND_HEADER_PRESENT) {
        insist_on_header(&top, rows, start);
    } else if (top.labels.cursor != NULL) {
        rows->start = top.labels;
        return rows_refuse(rows, 0,
                           "this line may be the columns' names or their first numbers; give "
                           ".header = ND_HEADER_PRESENT or ND_HEADER_ABSENT%s",
                           top.data.line > start.line ? " with .skip_lines" : "");
    }
    table->width = top.sample.usual_count;
    table->starts_with_text = top.sample.leaning[0] < 0;
    table->data = top.data;
    if (top.header.cursor != NULL) {
        return take_names(table, top.header);
    }
    return options->header == ND_HEADER_ABSENT || check_first_rows(table, &top, knows_delimiter);
}
