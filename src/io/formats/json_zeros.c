/* JSON can spell a control character only as an escape, so replacing those finds them all. */
#include "io/formats/safetensors.h"

#include "base/memory.h"
#include <string.h>

enum {
    PLAIN,
    HIDDEN,
    SPELLING_COUNT = 3,
};

typedef const char *const Spellings[SPELLING_COUNT][2];

/* An escaped backslash is listed so that it is passed over whole, and starts no escape. */
static Spellings in_json = {{"\\u0000", "\\u00010"}, {"\\u0001", "\\u00011"}, {"\\\\", "\\\\"}};
static Spellings in_text = {{"\xc0\x80", "\0010"}, {"\001", "\0011"}};

/* SPELLING_COUNT if the text starts with none. */
static int find_spelling(const char *text, Spellings spellings, int side) {
    for (int item = 0; item < SPELLING_COUNT && spellings[item][side] != NULL; item++) {
        const char *spelling = spellings[item][side];
        if (*text == *spelling && strncmp(text, spelling, strlen(spelling)) == 0) {
            return item;
        }
    }
    return SPELLING_COUNT;
}

static char *respell(const char *text, Spellings spellings, int from, int to) {
    char *result = allocate(2 * strlen(text) + 1); /* no spelling is over twice its counterpart */
    if (result == NULL) {
        return NULL;
    }
    char *end = result;
    while (*text != '\0') {
        int item = find_spelling(text, spellings, from);
        if (item < SPELLING_COUNT) {
            end = stpcpy(end, spellings[item][to]);
            text += strlen(spellings[item][from]);
        } else {
            *end++ = *text++;
        }
    }
    *end = '\0';
    return result;
}

char *hide_zeros_in_json(const char *json) {
    return respell(json, in_json, PLAIN, HIDDEN);
}

char *reveal_zeros_in_json(const char *json) {
    return respell(json, in_json, HIDDEN, PLAIN);
}

char *hide_zeros(const char *text) {
    return respell(text, in_text, PLAIN, HIDDEN);
}

char *reveal_zeros(const char *text) {
    return respell(text, in_text, HIDDEN, PLAIN);
}
