/* Only a line that cannot be data is passed over as a title: where it could be, it is read as data,
 * and its error tells of .skip_lines. */
#include "io/tables/header.h"

#include "base/text.h"
#include <string.h>

typedef enum Look {
    LOOKS_LIKE_DATA,
    LOOKS_LIKE_WORDS,
    LOOKS_LIKE_EITHER, /* such as "Year,2024" or "Ann,,". It is a title only if a header follows */
} Look;

/* Whether a line has been found that names every column. */
static bool has_full_header(const Top *top) {
    return top->header_rank > top->sample.usual_count ||
           (top->header_rank > top->sample.usual_filled &&
            top->header_filled >= top->sample.usual_filled);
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
        if (cell.length > 0 && is_numeric_column(&top->sample, column)) {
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
    for (size_t column = 0; column < rows->filled; column++) {
        Wanted spelled = wanted_by_cell(top->wanted, cell_as_name(rows->cells[column]));
        if (spelled.count > 0) {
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

/* A sentence has a space after its commas, and a row that groups columns repeats itself. */
static bool may_be_title(const Rows *rows) {
    bool may_be = rows->delimiter == ' ' || rows->filled < 2;
    for (size_t column = 1; column < rows->filled && !may_be; column++) {
        may_be = (rows->cells[column].length > 0 && rows->cells[column].text[-1] == ' ') ||
                 (rows->cells[column].length > 0 &&
                  cells_equal(rows->cells[column], rows->cells[column - 1]));
    }
    return may_be;
}

static void take_as_header(Top *top, const Rows *rows) {
    top->header = rows->start;
    top->header_rank = rank_as_header(top, rows);
    top->header_filled = rows->filled;
    top->has_wanted_name = has_wanted_name(top, rows);
    top->header_may_be_title = may_be_title(rows);
    top->has_units = false;
    top->data = rows->next;
    top->may_be_in_data = false;
}

/* Whether the line that was taken for the header may be just a title above this one. */
static bool may_follow_title(const Top *top, const Rows *rows) {
    bool is_apart = rows->start.line > top->next_line;
    return !top->has_wanted_name && (has_wanted_name(top, rows) || !has_full_header(top) ||
                                     top->header_may_be_title || is_apart);
}

static bool is_row_of_units(const Top *top, const Rows *rows) {
    return !top->has_units && !top->may_be_in_data && !rows->is_comment &&
           !may_follow_title(top, rows) && table_gives_units(rows, &top->sample);
}

/* Right below a full header, words are more likely a row of data that has gone wrong. */
static bool may_replace_header(const Top *top, const Rows *rows) {
    bool has_no_header = top->header_rank == 0 || (top->header_rank == 1 && rows->count == 1);
    if (has_wanted_name(top, rows) || has_no_header) {
        return true;
    }
    return may_follow_title(top, rows) && !table_has_only_placeholders(rows, &top->sample);
}

static void consider_words(Top *top, const Rows *rows) {
    size_t rank = rank_as_header(top, rows);
    bool outranks = rank >= top->header_rank ||
                    (!top->has_wanted_name && has_wanted_name(top, rows) && !rows->is_comment);
    if (rank > 0 && outranks) {
        if (may_replace_header(top, rows)) {
            take_as_header(top, rows);
        } else if (!rows->is_comment) {
            top->may_be_in_data = true;
        }
    } else if (top->header.cursor == NULL && !top->may_be_in_data) {
        top->data = rows->next;
        top->title_cells = rows->is_comment ? 0 : rows->filled;
    }
}

/* Returns false where the data starts. */
static bool consider_numbers(Top *top, Rows *rows, Look look) {
    bool is_open = !top->has_wanted_name;
    bool has_header = top->header_rank > 0 && top->header_filled >= rows->filled;
    Labels labels = LABELS_NONE;
    if (is_open && table_holds_wanted_labels(rows, &top->sample, top->wanted, has_header)) {
        labels = LABELS_SURELY;
    } else if (is_open && !has_header && look == LOOKS_LIKE_DATA) {
        labels = table_judge_labels(rows, &top->sample, top->wanted);
    }
    if (labels == LABELS_SURELY) {
        take_as_header(top, rows);
        return true;
    }
    top->labels = labels == LABELS_PERHAPS ? rows->start : top->labels;
    top->may_be_in_data = true;
    return look == LOOKS_LIKE_EITHER ||
           (top->header_rank == 0 && rows->count < top->sample.usual_filled);
}

bool counts_up(const Rows *rows, size_t first) {
    bool counts = rows->count >= 2;
    for (size_t column = first; column < rows->count && counts; column++) {
        counts = cell_is(rows->cells[column], NUMBER_TEXT(column - first));
    }
    return counts;
}

/* pandas heads unnamed columns ",0,1,2". */
void find_header(Top *top, Rows *rows) {
    for (bool goes_on = true; goes_on && rows_next(rows);) {
        if (rows->filled == 0) {
            continue;
        }
        bool is_numbered =
            top->header.cursor == NULL && rows->cells[0].length == 0 && counts_up(rows, 1);
        Look look = rows->is_comment || is_numbered ? LOOKS_LIKE_WORDS : look_of(top, rows);
        if (is_underline(rows) && !top->may_be_in_data) {
            top->data = rows->next;
        } else if (is_row_of_units(top, rows)) {
            top->has_units = true;
            top->data = rows->next;
        } else if (look == LOOKS_LIKE_WORDS) {
            consider_words(top, rows);
        } else {
            goes_on = consider_numbers(top, rows, look);
        }
        top->next_line = rows->next.line;
    }
}

void insist_on_header(Top *top, Rows *rows, TextPosition start) {
    rows->next = start;
    bool has_row = rows_next(rows);
    while (has_row && (rows->filled == 0 || rows->is_comment)) {
        has_row = rows_next(rows);
    }
    bool is_title = has_row && rank_as_header(top, rows) == 0;
    if (top->labels.cursor != NULL) {
        top->header = top->labels;
    } else if (top->header.cursor == NULL || !(is_title || top->has_wanted_name)) {
        top->data = top->header.cursor == rows->start.cursor ? top->data : start;
        top->header = start;
    }
}
