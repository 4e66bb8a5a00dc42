/* A first pass over a table's rows, so that the second can write straight into the array. */
#include "io/tables/table.h"

#include "base/memory.h"
#include <string.h>

/* A cell that says something of the decimal mark. Its line is 0 while none has been seen. */
typedef struct Clue {
    TextPosition position;
    size_t column;
    Cell cell;
    char mark;
} Clue;

typedef struct Survey {
    bool *is_chosen; /* for each column */
    Clue from_chosen;
    Clue from_others;
    Clue doubt; /* such as 1,234, which is a number with either mark */
    size_t first_used;
    size_t end_used;
} Survey;

static bool choose_by_name(Table *table, Survey *survey) {
    NDNames wanted = table->options->names;
    if (!table_find_columns(table)) {
        return false;
    }
    for (size_t item = 0; item < wanted.count; item++) {
        survey->is_chosen[table->columns[item]] = true;
    }
    table->column_count = wanted.count;
    if (wanted.count == 0) {
        memset(survey->is_chosen, true, table->width);
    }
    return true;
}

static void note_use(Survey *survey, const Cell *cells, size_t count) {
    for (size_t column = 0; column < count && column < survey->first_used; column++) {
        survey->first_used = cells[column].length > 0 ? column : survey->first_used;
    }
    for (size_t end = count; end > survey->end_used; end--) {
        survey->end_used = cells[end - 1].length > 0 ? end : survey->end_used;
    }
}

static void note_mark(Survey *survey, const Rows *rows, size_t column) {
    Cell cell = rows->cells[column];
    bool has_comma = memchr(cell.text, ',', cell.length) != NULL;
    if (!has_comma && memchr(cell.text, '.', cell.length) == NULL) {
        return;
    }
    Numeral numeral;
    bool suits_point = numeral_parse(cell, '.', &numeral);
    bool suits_comma = numeral_parse(cell, ',', &numeral);
    Clue *clue = survey->is_chosen[column] ? &survey->from_chosen : &survey->from_others;
    /* Without semicolons, 1.234 is what it seems: far more files have three decimals than groups.
     */
    bool is_doubtful = suits_point && suits_comma && survey->is_chosen[column] &&
                       (has_comma || rows->delimiter == ';');
    clue = is_doubtful ? &survey->doubt : clue;
    /* Between semicolons, a point elsewhere is more likely in a date than in a number. */
    bool misleads = clue == &survey->from_others && suits_point && rows->delimiter == ';';
    if ((is_doubtful || suits_point != suits_comma) && !misleads && clue->position.line == 0) {
        *clue = (Clue){rows->start, column, cell, suits_point ? '.' : ','};
    }
}

static bool check_length(const Table *table) {
    const Rows *rows = &table->rows;
    if (rows->count >= table->width && rows->filled <= table->width) {
        return true;
    }
    bool is_short = rows->count < table->width;
    size_t count = is_short ? rows->count : rows->filled;
    const char *hint = is_short ? "" : "; if a comma is a decimal mark, give .delimiter = ';'";
    hint = rows->delimiter == ',' ? hint : "";
    hint = is_short && *rows->next.cursor == '\0' ? "; the file may be cut off" : hint;
    hint = table->row_count == 0 ? "; if a title is above the table, give .skip_lines" : hint;
    return rows_refuse(rows, is_short ? count : table->width,
                       "this row has %zu %s, but the table has %zu%s", count,
                       count == 1 ? "cell" : "cells", table->width, hint);
}

static bool walk(Table *table, Survey *survey) {
    Rows *rows = &table->rows;
    rows->next = table->data;
    TextPosition last = {NULL, 0};
    int64_t most = table->options->max_rows;
    for (; (most == 0 || table->row_count < most) && table_next_row(table); table->row_count++) {
        if (!check_length(table)) {
            return false;
        }
        last = rows->start;
        note_use(survey, rows->cells, rows->filled);
        for (size_t column = 0; column < rows->filled && survey->from_chosen.position.line == 0;
             column++) {
            note_mark(survey, rows, column);
        }
    }
    return !rows->failed && (most > 0 || last.line == 0 || table_check_last_label(table, last));
}

static bool choose_mark(Table *table, const Survey *survey) {
    const Clue *clue =
        survey->from_chosen.position.line != 0 ? &survey->from_chosen : &survey->from_others;
    table->decimal = table->options->decimal;
    if (table->decimal != 0) {
        return true;
    }
    table->decimal = clue->mark == ',' ? ',' : '.';
    table->decimal_line = clue->position.line;
    table->rows.start = survey->doubt.position;
    return clue->position.line != 0 || survey->doubt.position.line == 0 ||
           rows_refuse(&table->rows, survey->doubt.column,
                       "the mark in '%.*s' may be decimal or may group thousands; give .decimal = "
                       "'.' or ','",
                       SHOWN(survey->doubt.cell));
}

bool table_survey(Table *table) {
    size_t named = table->options->names.count;
    Survey survey = {allocate_zeroed(table->width, sizeof(bool)), .first_used = table->width};
    table->columns = allocate_zeroed(named > 0 ? named : table->width, sizeof(size_t));
    bool is_sound = survey.is_chosen != NULL && table->columns != NULL &&
                    choose_by_name(table, &survey) && walk(table, &survey) &&
                    choose_mark(table, &survey);
    free(survey.is_chosen);
    if (is_sound && named == 0) {
        note_use(&survey, table->names, table->names != NULL ? table->width : 0);
        for (size_t column = survey.first_used; column < survey.end_used; column++) {
            table->columns[table->column_count++] = column;
        }
    }
    return is_sound;
}
