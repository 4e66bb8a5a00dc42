/* A string that grows, and help with mistyped names. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>

/* Start with {0}, and free `characters`. After a failed append, later ones do nothing, so checking
 * `failed` once at the end is enough. */
typedef struct Text {
    char *characters;
    size_t length;
    size_t capacity;
    bool failed;
} Text;

void text_append(Text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));

typedef struct NumberText {
    char text[24];
} NumberText;

/* In decimal. The text lasts to the end of the enclosing statement. */
NumberText number_text(size_t number);
#define NUMBER_TEXT(number) (number_text(number).text)

enum {
    LONGEST_SUGGESTED_NAME = 96
};

/* Levenshtein's distance. `to_length` is at most LONGEST_SUGGESTED_NAME. */
size_t edit_distance(const char *from, const char *to, size_t to_length);

/* Finds the candidate nearest to a mistyped name. Start with {.wanted = name}. */
typedef struct Suggestion {
    const char *wanted;
    size_t distance;
    char hint[128]; /* "; did you mean 'weight'?", or "" while nothing is near */
} Suggestion;

void suggestion_consider(Suggestion *suggestion, const char *candidate);

#endif
