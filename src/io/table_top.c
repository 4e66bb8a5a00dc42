/* The top of a table. Only a line that cannot be data is passed over as a title: where it could be,
 * it is read as data, and its error tells of .skip_lines. */
#include "io/table.h"

#include "base/fault.h"
#include "base/memory.h"
#include "base/text.h"
#include <string.h>

enum {
    SAMPLED_ROWS = 100,
    MOST_SAMPLED_LINES = 10000,
};

static bool has_number(const Rows *rows) {
    for (size_t column = 0; column < rows->filled && !rows->is_comment; column++) {
        if (is_numeral(rows->cells[column])) {
            return true;
        }
    }
    return false;
}

/* How a delimiter splits the first rows that have numbers. */
typedef struct Sample {
    size_t counts[SAMPLED_ROWS];
    size_t filled[SAMPLED_ROWS];
    int size;
    int split; /* rows of several cells */
    int lone;  /* rows of one cell that no other delimiter would split */
} Sample;

static Sample take_sample(Rows *rows, Place top, char delimiter) {
    Sample sample = {0};
    rows->next = top;
    rows->delimiter = delimiter;
    for (int line = 0; line < MOST_SAMPLED_LINES && sample.size < SAMPLED_ROWS && rows_next(rows);
         line++) {
        if (has_number(rows)) {
            Cell first = rows->cells[0];
            sample.counts[sample.size] = rows->count;
            sample.filled[sample.size++] = rows->filled;
            sample.split += rows->count > 1;
            sample.lone += rows->count == 1 && strcspn(first.text, ", ") >= first.length;
        }
    }
    return sample;
}

/* Of equals the first wins, since decimal commas split rows as well as the semicolons do. */
static char find_delimiter(Rows *rows, Place top) {
    char best = '\t';
    int best_score = 0;
    for (const char *candidate = "\t;|, "; *candidate != '\0'; candidate++) {
        int score = take_sample(rows, top, *candidate).split;
        if (score > best_score) {
            best = *candidate;
            best_score = score;
        }
    }
    return take_sample(rows, top, '\t').lone > best_score ? '\t' : best;
}

/* Of equals the last wins, since titles come first. */
static size_t most_common(const size_t *values, int size) {
    size_t best = 0;
    int best_votes = 0;
    for (int item = 0; item < size; item++) {
        int votes = 0;
        for (int other = 0; other < size; other++) {
            votes += values[other] == values[item];
        }
        best = votes >= best_votes ? values[item] : best;
        best_votes = votes >= best_votes ? votes : best_votes;
    }
    return best;
}

/* The search for the header. */
typedef struct Top {
    size_t usual_count;
    size_t usual_filled;
    Place header; /* its cursor is NULL while there is none */
    size_t header_rank;
    Place data;
    bool has_title;
    bool may_be_in_data;
} Top;

/* 0 for a row that cannot name the columns. Of two that can, the later wins unless it ranks lower.
 */
static size_t rank_as_header(const Rows *rows, const Top *top) {
    if (rows->count < top->usual_filled || (rows->filled < 2 && top->usual_filled > 1)) {
        return 0;
    }
    size_t names = 0;
    for (size_t column = 0; column < rows->count && column < top->usual_count; column++) {
        names += rows->cells[column].length > 0 || column == 0;
    }
    return rows->is_comment ? 1 : 1 + names;
}

static bool counts_up(const Rows *rows, size_t first) {
    bool counts = rows->count >= first + 2;
    for (size_t column = first; column < rows->count && counts; column++) {
        counts = cell_is(rows->cells[column], NUMBER_TEXT(column - first));
    }
    return counts;
}

static bool is_underline(const Rows *rows) {
    bool is = true;
    for (size_t column = 0; column < rows->filled; column++) {
        is = is && strspn(rows->cells[column].text, "-=") >= rows->cells[column].length;
    }
    return is;
}

static void consider_text(Top *top, const Rows *rows) {
    size_t rank = rank_as_header(rows, top);
    if (is_underline(rows)) {
        top->data = top->data.line == rows->start.line ? rows->next : top->data;
    } else if (rank > 0 && rank >= top->header_rank) {
        top->header = rows->start;
        top->header_rank = rank;
        top->data = rows->next;
        top->may_be_in_data = false;
    } else if (top->header.cursor == NULL && !top->may_be_in_data) {
        top->data = rows->next;
        top->has_title = !rows->is_comment;
    }
}

/* Such as "Year,2024". It is a title only if a header follows. */
static bool may_be_title(const Rows *rows, const Top *top) {
    Cell first = rows->cells[0];
    return first.length > 0 && !is_numeral(first) &&
           (rows->filled < top->usual_filled || rows->count > top->usual_count);
}

/* pandas heads unnamed columns ",0,1,2". */
static void find_header(Top *top, Rows *rows) {
    while (rows_next(rows)) {
        bool is_numbered =
            top->header.cursor == NULL && rows->cells[0].length == 0 && counts_up(rows, 1);
        if (rows->filled == 0) {
            continue;
        }
        if (!has_number(rows) || is_numbered) {
            consider_text(top, rows);
        } else if (may_be_title(rows, top)) {
            top->may_be_in_data = true;
        } else {
            return;
        }
    }
}

static bool all_cells_have(const Rows *rows, const char *characters) {
    bool have = true;
    for (size_t column = 0; column < rows->count; column++) {
        have = have && strcspn(rows->cells[column].text, characters) < rows->cells[column].length;
    }
    return have;
}

static bool are_digits(Cell cell) {
    return cell.length > 0 && strspn(cell.text, "-0123456789") >= cell.length;
}

/* Two ways in which a table with no header may mean something else. */
static bool check_first_rows(Table *table, const Top *top) {
    Rows *rows = &table->rows;
    rows->next = table->data;
    if (!table_next_row(table)) {
        return true;
    }
    if (top->has_title && table->options->delimiter == 0 && rows->delimiter == ',' &&
        rows->count == 2 && are_digits(rows->cells[0]) && are_digits(rows->cells[1])) {
        return rows_refuse(rows, 0,
                           "under a single name, this may be two numbers or one with a decimal "
                           "comma; give .delimiter = ',' for two, or ';' for one");
    }
    Place first = rows->start;
    if (counts_up(rows, 0) && table_next_row(table) && all_cells_have(rows, ".,")) {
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
    while (has_row && rows->filled == 0) {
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

bool table_read_top(Table *table) {
    const NDLoadOptions *options = table->options;
    Rows *rows = &table->rows;
    Place start = rows->next;
    char delimiter = options->delimiter;
    if (delimiter == 0) {
        delimiter = find_delimiter(rows, start);
    }
    Sample sample = take_sample(rows, start, delimiter);
    if (sample.size == 0) {
        return FAIL(ND_ERROR_FORMAT, "it is text, but no CSV or TSV table: no line has a number");
    }
    Top top = {most_common(sample.counts, sample.size), most_common(sample.filled, sample.size),
               .data = start};
    rows->next = start;
    if (options->header == ND_HEADER_DETECT) {
        find_header(&top, rows);
    }
    table->width = top.usual_count;
    table->data = top.data;
    if (options->header == ND_HEADER_PRESENT || top.header.cursor != NULL) {
        return take_names(table, options->header == ND_HEADER_PRESENT ? start : top.header);
    }
    return options->header == ND_HEADER_ABSENT || check_first_rows(table, &top);
}
