/* A row of words between the header and the numbers. It is passed over only if it is known to give
 * units: anything else may be a row of data that has gone wrong. */
#include "io/tables/table.h"

#include <string.h>

static bool is_letter(char character) {
    return in_lower_case(character) >= 'a' && in_lower_case(character) <= 'z';
}

static bool is_in_brackets(Cell cell) {
    return cell.length >= 2 && strchr("([{", cell.text[0]) != NULL &&
           strchr(")]}", cell.text[cell.length - 1]) != NULL;
}

static bool is_placeholder(Cell cell) {
    Cell word = is_in_brackets(cell) ? (Cell){cell.text + 1, cell.length - 2} : cell;
    return cell_is_one_of(word,
                          "missing unknown undefined unavailable invalid error err failed pending "
                          "blank empty nil void tbd n.a. n.a n.d. n.d nd n/d n/m na n/a null");
}

static bool is_unit_word(Cell word) {
    static const char symbols[] =
        "m g s sec l t a v w wh ah j n k c f h hz pa bar mol ohm ev b bit bps cal gy sv";
    static const char others[] =
        "d y yr yrs hr hrs min mins secs second seconds minute minutes hour hours day days week "
        "weeks "
        "month months year years deg degc degf degree degrees celsius kelvin rad in inch inches ft "
        "feet "
        "yd mi miles meter meters metre metres gram grams lb lbs oz ton tons tonnes gal liters "
        "litres ha "
        "acres mph kph mpg rpm bpm psi atm torr mmhg hp dbm lx lux volt volts amps watts ppm ppb "
        "pct "
        "percent px bytes count counts pcs persons people points index ratio unit units au usd eur "
        "gbp "
        "jpy cny chf dollars euros thousand thousands million millions billion billions per sq";
    bool has_prefix = word.length > 1 && strchr("pnumcdhkMGT", word.text[0]) != NULL;
    return cell_is_one_of(word, symbols) || cell_is_one_of(word, others) ||
           (has_prefix && cell_is_one_of((Cell){word.text + 1, word.length - 1}, symbols));
}

/* Such as kg, m/s^2, 1/min, %, °C, or anything in brackets; but not 12% or 5 kg. */
static bool is_unit(Cell cell) {
    if (is_placeholder(cell)) {
        return false;
    }
    if (is_in_brackets(cell)) {
        /* In accounts, (5) is a negative number. */
        return !is_numeral((Cell){cell.text + 1, cell.length - 2});
    }
    bool has_word = false;
    bool has_sign = false;
    for (size_t item = strncmp(cell.text, "1/", 2) == 0 ? 2 : 0; item < cell.length;) {
        Cell word = {cell.text + item, 0};
        while (item + word.length < cell.length && is_letter(word.text[word.length])) {
            word.length++;
        }
        bool is_digit = *word.text >= '0' && *word.text <= '9';
        if (word.length > 0 ? !is_unit_word(word) : is_digit && !has_word) {
            return false;
        }
        has_word = has_word || word.length > 0;
        has_sign = has_sign || strchr("%$", *word.text) != NULL;
        item += word.length > 0 ? word.length : 1;
    }
    return has_word || has_sign || cell_is_one_of(cell, "° ‰ € £ ¥ Ω Å");
}

bool table_gives_units(const Rows *rows, const Sample *sample) {
    bool has_unit = false;
    for (size_t column = 0; column < rows->filled; column++) {
        Cell cell = rows->cells[column];
        if (cell.length > 0 && !cell_is(cell, "-") && !is_unit(cell)) {
            return false;
        }
        has_unit =
            has_unit || (is_numeric_column(sample, column) && cell.length > 0 && is_unit(cell));
    }
    return has_unit;
}

/* Names differ from each other, so one word in every column stands for missing numbers too. */
bool table_has_only_placeholders(const Rows *rows, const Sample *sample) {
    size_t words = 0;
    size_t placeholders = 0;
    size_t copies = 0;
    Cell first = {"", 0};
    for (size_t column = 0; column < rows->filled; column++) {
        Cell cell = rows->cells[column];
        if (cell.length > 0 && is_numeric_column(sample, column)) {
            first = words++ == 0 ? cell : first;
            placeholders += is_placeholder(cell) || is_numeral(cell);
            copies += cells_equal(cell, first);
        }
    }
    return words > 0 && (placeholders == words || (words > 1 && copies == words));
}
