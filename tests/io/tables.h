/* Loading a table from a string. */
#ifndef TESTS_IO_TABLES_H
#define TESTS_IO_TABLES_H

#include "io/helpers.h"

static inline const char *text_file(const char *text) {
    return file_with(text, strlen(text));
}

/* The last keyword only keeps the list from being empty. */
#define LOAD_WITH(text, ...) nd_load_array(text_file(text), __VA_ARGS__)
#define LOAD(...) LOAD_WITH(__VA_ARGS__, .where = ND_HERE)
#define REFUSED_WITH(text, words, ...)                                                             \
    CHECK_ERROR(LOAD_WITH(text, __VA_ARGS__) == NULL, ND_ERROR_FORMAT, words)
#define REFUSED(...) REFUSED_WITH(__VA_ARGS__, .where = ND_HERE)

#endif
