/* What is found out about a table, step by step, before its numbers are read. */
#ifndef IO_TABLE_H
#define IO_TABLE_H

#include "io/numerals.h"
#include <ndarray/files.h>

typedef struct Table {
    const NDLoadOptions *options;
    Rows rows;

    /* table_top.c finds these. */
    Place data;  /* where the rows of numbers start */
    Cell *names; /* of each column; NULL without a header */
    size_t width;
    bool starts_with_text; /* its first column does, so a cell there may start with "# " */

    /* table_survey.c finds these. */
    size_t *columns; /* those to read: all but empty margins, unless some are named */
    size_t column_count;
    int64_t row_count;
    char decimal;
    int64_t decimal_line; /* that showed it; 0 if none did */
} Table;

enum {
    SAMPLED_COLUMNS = 256
};

/* How a delimiter splits the first rows that have numbers. */
typedef struct Sample {
    int size;
    int split; /* rows of several cells */
    int lone;  /* rows of one cell that no other delimiter would split */
    size_t usual_count;
    size_t usual_filled;
    bool fits_line_above;
    int leaning[SAMPLED_COLUMNS]; /* each column's numbers, less its other cells */
} Sample;

/* Both move `rows`. */
Sample table_sample(Rows *rows, Place top, char delimiter);
char table_find_delimiter(Rows *rows, Place top, char decimal);

/* From where `rows` stands: the delimiter, the titles and the header. */
bool table_read_top(Table *table);

/* Checks the length of each row, and chooses the columns and the decimal mark. */
bool table_survey(Table *table);

/* A spreadsheet writes a blank row as delimiters alone. In one column, "" is a missing number. */
static inline bool table_next_row(Table *table) {
    Rows *rows = &table->rows;
    while (rows_next(rows)) {
        bool is_comment =
            rows->is_comment && !(table->starts_with_text && rows->count == table->width);
        if (!is_comment && (rows->filled > 0 || (table->width == 1 && rows->count == 1))) {
            return true;
        }
    }
    return false;
}

/* For "%.*s" in a message. */
#define SHOWN(cell) (int)((cell).length < 60 ? (cell).length : 60), (cell).text

#endif
