/* What is found out about a table, step by step, before its numbers are read. */
#ifndef IO_TABLES_TABLE_H
#define IO_TABLES_TABLE_H

#include "io/common/wanted.h"
#include "io/tables/numerals.h"

typedef struct Table {
    const NDLoadOptions *options;
    const Wanted *wanted;
    Rows rows;

    /* top.c finds these. */
    TextPosition data; /* where the rows of numbers start */
    Cell *names;       /* of each column; NULL without a header */
    size_t width;
    bool starts_with_text; /* its first column does, so a cell there may start with "# " */

    /* survey.c finds these. */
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

static inline bool is_numeric_column(const Sample *sample, size_t column) {
    return column < sample->usual_count &&
           (column >= SAMPLED_COLUMNS || sample->leaning[column] > 0);
}

/* Both move `rows`. */
Sample table_sample(Rows *rows, TextPosition top, char delimiter);
char table_find_delimiter(Rows *rows, TextPosition top, char decimal);

/* From where `rows` stands: the delimiter, the titles and the header. */
bool table_read_top(Table *table);

/* labels.c. What a row with numbers in it is, judging by the rows below it. */
typedef enum Labels {
    LABELS_NONE,    /* data, like the rest */
    LABELS_PERHAPS, /* such as "country,2023,2024" */
    LABELS_SURELY,  /* such as R's "","1","2" */
} Labels;

/* Both judge the current row, and leave `rows` there.  */
Labels table_judge_labels(Rows *rows, const Sample *sample, const Wanted *wanted);
bool table_holds_wanted_labels(Rows *rows, const Sample *sample, const Wanted *wanted,
                               bool follows_header);

/* units.c. What a row of words below the header is. */
bool table_gives_units(const Rows *rows, const Sample *sample);
bool table_has_only_placeholders(const Rows *rows, const Sample *sample);

/* columns.c. Fills `columns` with the position of each wanted name. */
bool table_find_columns(Table *table);
bool table_is_position(const char *name, size_t width);

/* totals.c. Both fail if the last row may be a total, which would pass for data where its
 * label is not read. The first goes by the label, and the second by the sums of the rows above. */
typedef struct ColumnSum {
    double value;
    int64_t terms; /* that are not 0 */
} ColumnSum;

bool table_check_last_label(Table *table, TextPosition last);
bool table_check_last_sums(const Table *table, const ColumnSum *sums);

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
