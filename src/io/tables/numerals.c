/* A number is rewritten as digits and an exponent, with no mark at all, so that strtod reads it
 * alike in every locale. */
#include "io/tables/numerals.h"

#include "base/memory.h"
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    MOST_DIGITS = 400, /* printf's %f of the largest double has 315 */
    EXACT_DIGITS = 15, /* a double holds this many exactly, */
    EXACT_POWERS = 22, /* and ten to this power */
    DIGITS_OF_INT64 = 19,
    FAR_EXPONENT = 100000,
};

typedef struct Scan {
    const char *cursor;
    const char *end;
    size_t count;
    int exponent;
    bool is_negative;
    char *digits; /* with room for an exponent after them */
} Scan;

static bool accept(Scan *scan, const char *token) {
    size_t length = strlen(token);
    bool is_there =
        (size_t)(scan->end - scan->cursor) >= length && memcmp(scan->cursor, token, length) == 0;
    scan->cursor += is_there ? length : 0;
    return is_there;
}

static bool accept_one(Scan *scan, char character) {
    bool is_there = scan->cursor < scan->end && *scan->cursor == character;
    scan->cursor += is_there;
    return is_there;
}

static bool at_digit(const Scan *scan) {
    return scan->cursor < scan->end && *scan->cursor >= '0' && *scan->cursor <= '9';
}

/* Returns whether it is a minus, which may also be Unicode's. */
static bool scan_sign(Scan *scan) {
    return !at_digit(scan) && !accept_one(scan, '+') &&
           (accept_one(scan, '-') || accept(scan, "\xe2\x88\x92"));
}

static size_t scan_digits(Scan *scan) {
    size_t first = scan->count;
    while (at_digit(scan) && scan->count < MOST_DIGITS) {
        scan->digits[scan->count++] = *scan->cursor++;
    }
    return scan->count - first;
}

/* The last three are the no-break space, its narrow form and the typographer's apostrophe. */
static bool accept_grouping(Scan *scan, char decimal) {
    return scan->cursor < scan->end && *scan->cursor != decimal &&
           (accept_one(scan, other_mark(decimal)) || accept_one(scan, ' ') ||
            accept_one(scan, '\'') || accept(scan, "\xc2\xa0") || accept(scan, "\xe2\x80\xaf") ||
            accept(scan, "\xe2\x80\x99"));
}

static bool scan_mantissa(Scan *scan, char decimal) {
    size_t leading = scan_digits(scan);
    bool may_group = leading >= 1 && leading <= 3 && scan->digits[0] != '0';
    while (may_group && accept_grouping(scan, decimal)) {
        if (scan_digits(scan) != 3) {
            return false;
        }
    }
    if (accept_one(scan, decimal)) {
        scan->exponent = -(int)scan_digits(scan);
    }
    return scan->count > 0;
}

static bool scan_exponent(Scan *scan) {
    if (!accept_one(scan, 'e') && !accept_one(scan, 'E')) {
        return true;
    }
    bool is_negative = scan_sign(scan);
    bool has_digits = at_digit(scan);
    int exponent = 0;
    for (; at_digit(scan); scan->cursor++) {
        exponent = exponent < FAR_EXPONENT ? exponent * 10 + (*scan->cursor - '0') : exponent;
    }
    scan->exponent += is_negative ? -exponent : exponent;
    return has_digits;
}

/* One exact product or quotient rounds correctly, and is several times as fast as strtod. */
static double magnitude_of(const Scan *scan) {
    static const double powers[EXACT_POWERS + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (scan->count > EXACT_DIGITS || abs(scan->exponent) > EXACT_POWERS) {
        snprintf(scan->digits + scan->count, 16, "e%d", scan->exponent);
        return strtod(scan->digits, NULL);
    }
    int64_t whole = 0;
    for (size_t item = 0; item < scan->count; item++) {
        whole = whole * 10 + (scan->digits[item] - '0');
    }
    return scan->exponent < 0 ? (double)whole / powers[-scan->exponent]
                              : (double)whole * powers[scan->exponent];
}

/* It adds up below zero, where there is room for one more number. */
static bool find_whole(const Scan *scan, int64_t *whole) {
    int64_t total = 0;
    int before_point = (int)scan->count + scan->exponent;
    int last = scan->exponent < 0 ? (int)scan->count : (int)scan->count + DIGITS_OF_INT64;
    for (int item = 0; item < last; item++) {
        int digit = item < (int)scan->count ? scan->digits[item] - '0' : 0;
        bool is_lost = item < before_point ? __builtin_mul_overflow(total, 10, &total) ||
                                                 __builtin_sub_overflow(total, digit, &total)
                                           : digit != 0;
        if (is_lost) {
            return false;
        }
    }
    return !__builtin_mul_overflow(total, scan->is_negative ? 1 : -1, whole);
}

/* The sign is gone already. A lone dash is no number, since in accounts it means 0. */
static bool parse_word(const Scan *scan, bool has_sign, Numeral *numeral) {
    static const struct {
        const char *word;
        double value;
    } words[] = {{"", NAN},     {"nan", NAN},  {"na", NAN},       {"n/a", NAN},
                 {"#n/a", NAN}, {"<na>", NAN}, {"null", NAN},     {"none", NAN},
                 {"?", NAN},    {"true", 1},   {"inf", INFINITY}, {"infinity", INFINITY},
                 {"false", 0}};
    Cell rest = {scan->cursor, (size_t)(scan->end - scan->cursor)};
    for (size_t item = 0; item < COUNT_OF(words); item++) {
        if (cell_spells(rest, words[item].word) &&
            (!has_sign || (rest.length > 0 && !isfinite(words[item].value)))) {
            double value = words[item].value;
            value = scan->is_negative && !isnan(value) ? -value : value;
            *numeral = (Numeral){value, isfinite(value), isfinite(value) ? (int64_t)value : 0};
            return true;
        }
    }
    return false;
}

bool numeral_parse(Cell cell, char decimal, Numeral *numeral) {
    char digits[MOST_DIGITS + 16];
    Scan scan = {cell.text, cell.text + cell.length, .digits = digits};
    scan.is_negative = scan_sign(&scan);
    if (!at_digit(&scan) && parse_word(&scan, scan.cursor != cell.text, numeral)) {
        return true;
    }
    if (!scan_mantissa(&scan, decimal) || !scan_exponent(&scan) || scan.cursor != scan.end) {
        return false;
    }
    double magnitude = magnitude_of(&scan);
    *numeral = (Numeral){scan.is_negative ? -magnitude : magnitude, .has_digits = true};
    numeral->is_whole = magnitude == trunc(magnitude) && find_whole(&scan, &numeral->whole);
    return true;
}

bool is_numeral(Cell cell) {
    Numeral numeral;
    return cell.length > 0 &&
           (numeral_parse(cell, '.', &numeral) || numeral_parse(cell, ',', &numeral));
}

static bool has_any(Cell cell, char first, char last) {
    for (size_t item = 0; item < cell.length; item++) {
        if ((uint8_t)cell.text[item] >= (uint8_t)first &&
            (uint8_t)cell.text[item] <= (uint8_t)last) {
            return true;
        }
    }
    return false;
}

bool is_numeral_with_digits(Cell cell) {
    return has_any(cell, '0', '9') && is_numeral(cell);
}

bool could_be_name(Cell cell) {
    if (cell_as_name(cell).length < cell.length) {
        return true;
    }
    if (has_any(cell, 'a', 'z') || has_any(cell, 'A', 'Z')) {
        return cell.text[0] != '#' || strchr("!?", cell.text[cell.length - 1]) == NULL;
    }
    return has_any(cell, '\x80', '\xff') && !has_any(cell, '0', '9');
}
