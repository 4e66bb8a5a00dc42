/* The top of a table. Only a line that cannot be data is passed over as a title: where it could be,
 * it is read as data, and its error tells of .skip_lines. */
#include "io/table.h"

#include "base/fault.h"
#include "base/memory.h"
#include "base/text.h"
#include <string.h>

/* The search for the header. */
typedef struct Top {
    Sample sample;
    NDNames wanted;
    Place header; /* its cursor is NULL while there is none */
    size_t header_rank;
    bool has_wanted_name;
    Place data;
    size_t title_cells; /* of the last title; 0 if there is none */
    bool may_be_in_data;
} Top;

typedef enum Look {
    LOOKS_LIKE_DATA,
    LOOKS_LIKE_WORDS,
    LOOKS_LIKE_EITHER, /* such as "Year,2024" or "Ann,,". It is a title only if a header follows */
} Look;

static bool is_numeric_column(const Top *top, size_t column) {
    return column < top->sample.usual_count &&
           (column >= SAMPLED_COLUMNS || top->sample.leaning[column] > 0);
}

static Look look_of_row_with_digits(const Top *top, const Rows *rows) {
    Cell first = rows->cells[0];
    bool follows_header = top->header_rank > top->sample.usual_count;
    bool is_odd = rows->filled < top->sample.usual_filled || rows->count > top->sample.usual_count;
    return could_be_name(first) && is_odd && !follows_header ? LOOKS_LIKE_EITHER : LOOKS_LIKE_DATA;
}

static Look look_of(const Top *top, const Rows *rows) {
    bool has_name = false;
    bool has_other = false;
    bool has_damage = false;
    for (size_t column = 0; column < rows->filled; column++) {
        Cell cell = rows->cells[column];
        if (is_numeral_with_digits(cell)) {
            return look_of_row_with_digits(top, rows);
        }
        if (cell.length > 0 && is_numeric_column(top, column)) {
            has_other = has_other || is_numeral(cell);
            has_name = has_name || (!is_numeral(cell) && could_be_name(cell));
            has_damage = has_damage || (!is_numeral(cell) && !could_be_name(cell));
        }
    }
    if (has_name || rows->count < top->sample.usual_filled) {
        return LOOKS_LIKE_WORDS;
    }
    return has_other || has_damage ? LOOKS_LIKE_DATA : LOOKS_LIKE_EITHER;
}

/* 0 for a row that cannot name the columns. Of two that can, the later wins unless it ranks lower.
 */
static size_t rank_as_header(const Top *top, const Rows *rows) {
    const Sample *sample = &top->sample;
    if (rows->is_comment) {
        return rows->count == sample->usual_count;
    }
    if (rows->count < sample->usual_filled || (rows->filled < 2 && sample->usual_filled > 1)) {
        return 0;
    }
    size_t names = 0;
    for (size_t column = 0; column < rows->count && column < sample->usual_count; column++) {
        names += rows->cells[column].length > 0 || column == 0;
    }
    return 1 + names;
}

static bool has_wanted_name(const Top *top, const Rows *rows) {
    for (size_t column = 0; column < rows->filled && top->wanted.count > 0; column++) {
        if (cell_spells(rows->cells[column], top->wanted.names[0])) {
            return true;
        }
    }
    return false;
}

static bool is_underline(const Rows *rows) {
    bool is = true;
    for (size_t column = 0; column < rows->filled; column++) {
        Cell cell = rows->cells[column];
        is = is && cell.length >= 3 && strspn(cell.text, "-=") >= cell.length;
    }
    return is;
}

static bool is_all_numeric(const Top *top) {
    bool is = true;
    for (size_t column = 0; column < top->sample.usual_filled; column++) {
        is = is && is_numeric_column(top, column);
    }
    return is;
}

/* Under a header that has the wanted name, a row of words gives units, unless it could be data. */
static void consider_words(Top *top, const Rows *rows) {
    size_t rank = rank_as_header(top, rows);
    bool is_settled = top->has_wanted_name && !has_wanted_name(top, rows);
    if (rank > 0 && rank >= top->header_rank && !is_settled) {
        top->header = rows->start;
        top->header_rank = rank;
        top->has_wanted_name = has_wanted_name(top, rows);
        top->data = rows->next;
        top->may_be_in_data = false;
    } else if (top->header.cursor == NULL && !top->may_be_in_data) {
        top->data = rows->next;
        top->title_cells = rows->is_comment ? 0 : rows->filled;
    } else if (rank > 1 && is_settled && !top->may_be_in_data && is_all_numeric(top)) {
        top->data = rows->next;
    }
}

static bool counts_up(const Rows *rows, size_t first) {
    bool counts = rows->count >= 2;
    for (size_t column = first; column < rows->count && counts; column++) {
        counts = cell_is(rows->cells[column], NUMBER_TEXT(column - first));
    }
    return counts;
}

/* pandas heads unnamed columns ",0,1,2". */
static void find_header(Top *top, Rows *rows) {
    while (rows_next(rows)) {
        if (rows->filled == 0) {
            continue;
        }
        bool is_numbered =
            top->header.cursor == NULL && rows->cells[0].length == 0 && counts_up(rows, 1);
        Look look = rows->is_comment || is_numbered ? LOOKS_LIKE_WORDS : look_of(top, rows);
        if (is_underline(rows) && !top->may_be_in_data) {
            top->data = rows->next;
        } else if (look == LOOKS_LIKE_WORDS) {
            consider_words(top, rows);
        } else if (look == LOOKS_LIKE_EITHER) {
            top->may_be_in_data = true;
        } else {
            return;
        }
    }
}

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

/* Two ways in which a table with no header may mean something else. */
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
    Place first = rows->start;
    if (counts_up(rows, 0) && table_next_row(table) && has_only_fractions(rows)) {
        rows->start = first;
        return rows_refuse(rows, 0,
                           "0, 1 and so on may be the columns' names or their first numbers; give "
                           ".header = ND_HEADER_PRESENT or ND_HEADER_ABSENT");
    }
    return true;
}

static bool take_names(Table *table, Place header) {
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
    if (table->names != NULL) {
        memcpy(table->names, rows->cells, table->width * sizeof(Cell));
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
    Place start = rows->next;
    if (!knows_delimiter) {
        delimiter = table_find_delimiter(rows, start, options->decimal);
    }
    Top top = {table_sample(rows, start, delimiter), options->names, .data = start};
    if (top.sample.size == 0) {
        return FAIL(ND_ERROR_FORMAT, "it is text, but no CSV or TSV table: no line has a number");
    }
    rows->next = start;
    if (options->header == ND_HEADER_DETECT) {
        find_header(&top, rows);
    }
    table->width = top.sample.usual_count;
    table->starts_with_text = top.sample.leaning[0] < 0;
    table->data = top.data;
    if (options->header == ND_HEADER_PRESENT || top.header.cursor != NULL) {
        return take_names(table, options->header == ND_HEADER_PRESENT ? start : top.header);
    }
    return options->header == ND_HEADER_ABSENT || check_first_rows(table, &top, knows_delimiter);
}
