/* The first rows of a table that have numbers, and the delimiter that splits them best. */
#include "io/tables/table.h"

#include <string.h>

enum {
    SAMPLED_ROWS = 100,
    MOST_SAMPLED_LINES = 10000,
};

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

/* Returns whether it has a number. */
static bool count_kinds(Sample *sample, const Rows *rows) {
    bool has_number = false;
    for (size_t column = 0; column < rows->filled && !has_number; column++) {
        has_number = is_numeral(rows->cells[column]);
    }
    for (size_t column = 0; column < rows->filled && column < SAMPLED_COLUMNS && has_number;
         column++) {
        Cell cell = rows->cells[column];
        sample->leaning[column] += cell.length == 0 ? 0 : is_numeral(cell) ? 1 : -1;
    }
    return has_number;
}

/* A header may have a name that is also a number's, such as Na or inf. */
static bool has_names_but_no_digits(const Rows *rows) {
    bool has_name = false;
    for (size_t column = 0; column < rows->filled; column++) {
        Cell cell = rows->cells[column];
        if (is_numeral_with_digits(cell)) {
            return false;
        }
        has_name = has_name || (could_be_name(cell) && !is_numeral(cell));
    }
    return has_name;
}

Sample table_sample(Rows *rows, TextPosition top, char delimiter) {
    Sample sample = {0};
    size_t counts[SAMPLED_ROWS];
    size_t filled[SAMPLED_ROWS];
    size_t count_above = 0;
    rows->next = top;
    rows->delimiter = delimiter;
    for (int line = 0; line < MOST_SAMPLED_LINES && sample.size < SAMPLED_ROWS && rows_next(rows);
         line++) {
        bool is_header = line == 0 && *rows->next.cursor != '\0' && has_names_but_no_digits(rows);
        if (rows->is_comment || is_header || !count_kinds(&sample, rows)) {
            count_above = sample.size == 0 ? rows->count : count_above;
            continue;
        }
        Cell first = rows->cells[0];
        counts[sample.size] = rows->count;
        filled[sample.size++] = rows->filled;
        sample.split += rows->count > 1;
        sample.lone += rows->count == 1 && strcspn(first.text, ", ") >= first.length;
    }
    sample.usual_count = most_common(counts, sample.size);
    sample.usual_filled = most_common(filled, sample.size);
    sample.fits_line_above = count_above == sample.usual_count;
    return sample;
}

/* Of equals the first wins, since decimal commas split rows as well as the semicolons do. */
char table_find_delimiter(Rows *rows, TextPosition top, char decimal) {
    char best = '\t';
    int best_score = 1;
    for (const char *candidate = "\t;|, "; *candidate != '\0'; candidate++) {
        if (*candidate == decimal && strchr(top.cursor, '"') == NULL) {
            continue;
        }
        Sample sample = table_sample(rows, top, *candidate);
        int score = 2 * sample.split + (sample.fits_line_above && *candidate != ' ');
        if (score > best_score) {
            best = *candidate;
            best_score = score;
        }
    }
    if (2 * table_sample(rows, top, '\t').lone > best_score) {
        return '\t';
    }
    return best;
}
