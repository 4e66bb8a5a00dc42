/* Splitting a table's text into rows of cells, as RFC 4180 says, with any delimiter or line end. */
#ifndef IO_COMMON_ROWS_H
#define IO_COMMON_ROWS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A part of the text, without its quotes or the spaces round it. Quotes inside are still doubled.
 */
typedef struct Cell {
    const char *text;
    size_t length;
} Cell;

typedef struct TextPosition {
    const char *cursor;
    int64_t line; /* from 1 */
} TextPosition;

/* Start with {position, delimiter}, and free `cells`. `next` and `delimiter` may change at any
 * time.
 */
typedef struct Rows {
    TextPosition next;
    char delimiter; /* ' ' means any run of spaces and tabs */

    /* The current row. */
    TextPosition start;
    bool is_comment; /* it started with "# ", which is left out */
    Cell *cells;
    size_t count;
    size_t filled; /* the count without the empty cells at the end */

    size_t capacity;
    bool failed; /* for lack of memory, with a fault */
} Rows;

/* Moves to the next line that has more than spaces. False at the end, and after a failure. */
bool rows_next(Rows *rows);

void rows_skip_lines(Rows *rows, int64_t count);

/* tolower follows the locale, and in Turkish I is not the capital of i. */
static inline int in_lower_case(char character) {
    return character >= 'A' && character <= 'Z' ? character - 'A' + 'a' : (uint8_t)character;
}

/* Without the spaces at either end. */
Cell cell_between(const char *start, const char *end);

bool cell_is(Cell cell, const char *text);

/* The same, in capitals or not. */
bool cell_spells(Cell cell, const char *text);

/* Whether it spells one of the words, which have spaces between them. */
bool cell_is_one_of(Cell cell, const char *words);

/* As strcmp, but without regard to capitals. */
int cell_compare(Cell cell, const char *text);

bool cells_equal(Cell left, Cell right);

/* Whether a spreadsheet would run the text as a formula, or would once it had lost the apostrophes
 * at its start. Such a name is saved behind one more apostrophe. */
bool needs_apostrophe(Cell text);

/* A header's cell without that apostrophe. */
Cell cell_as_name(Cell cell);

/* With its quotes single again. The caller frees it. */
char *cell_copy(Cell cell);

/* Records "line 3, column 2: " and the message, and returns false. */
bool rows_refuse(const Rows *rows, size_t column, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
