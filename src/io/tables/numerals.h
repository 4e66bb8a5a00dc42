/* Numbers as tables spell them, whatever the locale. */
#ifndef IO_TABLES_NUMERALS_H
#define IO_TABLES_NUMERALS_H

#include "io/common/rows.h"

typedef struct Numeral {
    double value;  /* NaN for an empty cell, NA and the like */
    bool is_whole; /* and fits `whole` */
    int64_t whole;
    bool has_digits; /* so an infinite value is an overflow */
} Numeral;

/* The decimal mark is '.' or ','. The other, a space or an apostrophe may group thousands. */
bool numeral_parse(Cell cell, char decimal, Numeral *numeral);

static inline char other_mark(char decimal) {
    return decimal == '.' ? ',' : '.';
}

/* Whether the cell is not empty, and parses with either mark. */
bool is_numeral(Cell cell);
bool is_numeral_with_digits(Cell cell);

/* False for what is more likely a number gone wrong: 12%, $5, a dash, or #DIV/0!. */
bool could_be_name(Cell cell);

#endif
