/* A last row of totals. A table of bare numbers, such as nd_save writes, is never doubted. */
#include "io/tables/table.h"

#include <math.h>

static const double rounding = 1e-4; /* of figures that were added before they were rounded */

static bool refuse_total(const Rows *rows, size_t column) {
    return rows_refuse(rows, column,
                       "the last row may be a total; say how many to read with .max_rows");
}

static bool names_a_total(Cell label) {
    if (label.length > 0 && label.text[label.length - 1] == ':') {
        label.length--;
    }
    return cell_spells(label, "grand total") ||
           cell_is_one_of(label,
                          "total totals subtotal sum overall average mean totale totaal summe "
                          "gesamt insgesamt somme suma razem Итого 合计 合計");
}

/* A label that other rows have too is a category. */
bool table_check_last_label(Table *table, TextPosition last) {
    Rows *rows = &table->rows;
    rows->next = last;
    if (!table_next_row(table)) {
        return false;
    }
    size_t column = 0;
    while (column < rows->filled && !names_a_total(rows->cells[column])) {
        column++;
    }
    if (column == rows->filled) {
        return true;
    }
    Cell label = rows->cells[column];
    rows->next = table->data;
    while (table_next_row(table) && rows->start.cursor != last.cursor) {
        if (cells_equal(rows->cells[column], label)) {
            return true;
        }
    }
    return !rows->failed && refuse_total(rows, column);
}

/* The first cell that is text or empty, or else the table's width. */
static size_t find_label(const Table *table) {
    size_t column = 0;
    while (column < table->width && is_numeral(table->rows.cells[column])) {
        column++;
    }
    return column;
}

/* 1, 2 and 3 add up by chance, so it takes more terms or larger ones. */
bool table_check_last_sums(const Table *table, const ColumnSum *sums) {
    size_t label = find_label(table);
    if (table->options->max_rows > 0 || label == table->width) {
        return true;
    }
    int64_t evidence = 0;
    for (size_t item = 0; item < table->column_count; item++) {
        Numeral last;
        if (!numeral_parse(table->rows.cells[table->columns[item]], table->decimal, &last) ||
            !isfinite(last.value)) {
            continue;
        }
        if (fabs(last.value - sums[item].value) > rounding * fabs(last.value)) {
            return true;
        }
        if (sums[item].terms >= 2 && last.value != 0) {
            evidence += sums[item].terms + (!last.is_whole || fabs(last.value) >= 10);
        }
    }
    return evidence < 3 || refuse_total(&table->rows, label);
}
