/* Headers that have numbers for names: years, or the numbers that R and pandas give to columns. */
#include "io/tables/table.h"

#include <math.h>
#include <string.h>

enum {
    COMPARED_ROWS = 20,
    FIRST_YEAR = 1800,
    LAST_YEAR = 2100,
};

/* What a row is like. From `count` on, they speak only of its numbers. */
typedef struct Traits {
    bool is_bare; /* it has no text, and its first cell is not empty */
    bool has_text;
    bool has_stray_name; /* a word, in a column of numbers */
    size_t count;
    bool are_years;
    bool are_evenly_spaced;
    bool are_rising;
    bool are_whole;
    bool are_fractions;
    bool are_quoted; /* for no reason */
    double first;
    double last;
    double step;
} Traits;

static void note_number(Traits *traits, const Rows *rows, Cell cell) {
    Numeral numeral;
    if (!numeral_parse(cell, '.', &numeral)) {
        numeral_parse(cell, ',', &numeral);
    }
    double value = numeral.value;
    double step = value - traits->last;
    traits->first = traits->count == 0 ? value : traits->first;
    traits->step = traits->count == 1 ? step : traits->step;
    if (traits->count++ > 0) {
        traits->are_evenly_spaced &= fabs(step - traits->step) < 1e-9 * fabs(step);
        traits->are_rising &= step > 0;
    }
    traits->last = value;
    traits->are_fractions &= !numeral.is_whole;
    traits->are_whole &= numeral.is_whole;
    traits->are_years &=
        cell.length == 4 && numeral.is_whole && value >= FIRST_YEAR && value <= LAST_YEAR;
    traits->are_quoted &= cell.text > rows->start.cursor && cell.text[-1] == '"' &&
                          memchr(cell.text, rows->delimiter, cell.length) == NULL;
}

/* Numbers before `first_column` do not count. */
static Traits traits_of(const Rows *rows, const Sample *sample, size_t first_column) {
    Traits traits = {.is_bare = true,
                     .are_years = true,
                     .are_evenly_spaced = true,
                     .are_rising = true,
                     .are_whole = true,
                     .are_fractions = true,
                     .are_quoted = true};
    for (size_t column = 0; column < rows->filled; column++) {
        Cell cell = rows->cells[column];
        if (column >= first_column && is_numeral_with_digits(cell)) {
            note_number(&traits, rows, cell);
        } else if (!is_numeral(cell)) {
            traits.is_bare &= cell.length == 0 && column > 0;
            traits.has_text |= cell.length > 0;
            traits.has_stray_name |= is_numeric_column(sample, column) && could_be_name(cell);
        }
    }
    return traits;
}

static bool counts_by_one(const Traits *row) {
    return row->count >= 2 && row->are_whole && row->are_evenly_spaced && row->step == 1;
}

/* How many of the next rows share each trait. */
typedef struct Rest {
    int size;
    int years;
    int evenly_spaced;
    int counting;
    int whole;
    int fractions;
    int quoted;
    int unlabelled;
} Rest;

static Rest look_below(Rows *rows, const Sample *sample) {
    size_t first_column = 0;
    while (first_column < rows->filled && !is_numeral_with_digits(rows->cells[first_column])) {
        first_column++;
    }
    TextPosition start = rows->start;
    Rest rest = {0};
    while (rest.size < COMPARED_ROWS && rows_next(rows)) {
        Traits traits = traits_of(rows, sample, first_column);
        if (traits.count > 0 && !rows->is_comment) {
            rest.size++;
            rest.years += traits.are_years;
            rest.evenly_spaced += traits.are_evenly_spaced;
            rest.counting += counts_by_one(&traits);
            rest.fractions += traits.are_fractions;
            rest.whole += traits.are_whole;
            rest.quoted += traits.are_quoted;
            rest.unlabelled += rows->cells[0].length == 0;
        }
    }
    rows->next = start;
    rows_next(rows);
    return rest;
}

static bool is_rare(int count, const Rest *rest) {
    return 2 * count < rest->size;
}

static bool stands_out(const Traits *row, const Rest *rest) {
    bool is_series = row->count >= 3 && row->are_evenly_spaced;
    bool is_above_fractions = rest->size > 0 && rest->whole == 0 && !is_rare(rest->fractions, rest);
    return (row->are_years && is_rare(rest->years, rest)) ||
           (row->are_years && counts_by_one(row) && is_rare(rest->counting, rest)) ||
           (is_series && is_rare(rest->evenly_spaced, rest)) ||
           (row->count >= 2 && row->are_whole && row->are_rising && is_above_fractions);
}

/* The wanted names that the row holds. One that is also a position says less. */
typedef struct Held {
    size_t words;
    size_t numbers;
    size_t positions;
} Held;

static Held count_held(const Rows *rows, const Wanted *wanted) {
    Held held = {0};
    for (size_t column = 0; column < rows->filled; column++) {
        Wanted spelled = wanted_by_cell(wanted, cell_as_name(rows->cells[column]));
        if (spelled.count > 0 && table_is_position(spelled.names->text, rows->count)) {
            held.positions++;
        } else if (spelled.count > 0 && is_numeral(rows->cells[column])) {
            held.numbers++;
        } else {
            held.words += spelled.count > 0;
        }
    }
    return held;
}

bool table_holds_wanted_labels(Rows *rows, const Sample *sample, const Wanted *wanted,
                               bool follows_header) {
    Held held = count_held(rows, wanted);
    if (held.words + held.numbers == 0 || rows->filled < sample->usual_filled) {
        return false;
    }
    Traits row = traits_of(rows, sample, 0);
    Rest rest = look_below(rows, sample);
    return held.words > 0 || stands_out(&row, &rest) || (!row.is_bare && !follows_header);
}

Labels table_judge_labels(Rows *rows, const Sample *sample, const Wanted *wanted) {
    Traits row = traits_of(rows, sample, 0);
    if (row.count == 0 || (row.is_bare && !row.are_quoted)) {
        return LABELS_NONE;
    }
    Rest rest = look_below(rows, sample);
    bool has_corner = rows->cells[0].length == 0 && rest.size > 0 && rest.unlabelled == 0;
    bool heads_labels = has_corner && !is_numeric_column(sample, 0);
    bool is_numbered = row.first == 1 && (row.count == 1 || counts_by_one(&row));
    bool holds_names = wanted->count > 0 && count_held(rows, wanted).positions >= wanted->count;
    if ((row.are_quoted && rest.size > 0 && rest.quoted == 0) || (heads_labels && is_numbered) ||
        (holds_names && stands_out(&row, &rest))) {
        return LABELS_SURELY;
    }
    /* A label such as a date is a row's. Where every column is read, text gets its own error. */
    Cell label = rows->cells[0];
    bool has_row_label =
        label.length > 0 && !is_numeral(label) && !could_be_name(label) && *label.text != '#';
    if (row.is_bare || has_row_label || (row.has_text && wanted->count == 0)) {
        return LABELS_NONE;
    }
    bool is_doubtful = stands_out(&row, &rest) || heads_labels || row.has_stray_name ||
                       (holds_names && counts_by_one(&row)) ||
                       (has_corner && is_numbered && row.count > 1);
    return is_doubtful ? LABELS_PERHAPS : LABELS_NONE;
}
