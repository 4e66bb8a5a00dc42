/* Finds the name that a misspelt one was probably meant to be. */
#include "values/value.h"

#include <ctype.h>

enum {
    MAX_NAME_LENGTH = 64
};

static size_t minimum(size_t left, size_t right) {
    return left < right ? left : right;
}

/* The Damerau-Levenshtein distance, which ignores case. */
static size_t edit_distance(const char *from, size_t rows, const char *to, size_t columns) {
    size_t table[MAX_NAME_LENGTH + 1][MAX_NAME_LENGTH + 1];
    for (size_t row = 0; row <= rows; row++) {
        for (size_t column = 0; column <= columns; column++) {
            size_t best = row + column;
            if (row > 0 && column > 0) {
                bool differs = tolower(from[row - 1]) != tolower(to[column - 1]);
                best = minimum(table[row - 1][column], table[row][column - 1]) + 1;
                best = minimum(best, table[row - 1][column - 1] + differs);
            }
            if (row > 1 && column > 1 && from[row - 1] == to[column - 2] &&
                from[row - 2] == to[column - 1]) {
                best = minimum(best, table[row - 2][column - 2] + 1);
            }
            table[row][column] = best;
        }
    }
    return table[rows][columns];
}

const char *suggestion(const char *wanted, const Value *names) {
    size_t length = strlen(wanted);
    size_t nearest = (length + 1) / 3 + 1;
    const char *hint = "";
    for (size_t item = 0; item < names->count && length <= MAX_NAME_LENGTH; item++) {
        const Value *name = names->items[item];
        if (name->kind != KIND_STRING || name->length > MAX_NAME_LENGTH || text_is(name, wanted)) {
            continue;
        }
        size_t distance = edit_distance(wanted, length, name->bytes, name->length);
        if (distance < nearest) {
            nearest = distance;
            hint = new_formatted("; did you mean '%s'?", name->bytes)->bytes;
        }
    }
    return hint;
}
