/* Reading lines from a terminal, with libedit's editing, history and completion. */
#ifndef REPL_EDITOR_H
#define REPL_EDITOR_H

#include "values/value.h"

typedef enum Reading {
    READ_LINE,
    READ_INTERRUPT,
    READ_END
} Reading;

bool editor_open(void);
void editor_close(void);

/* The line ends with a line break. */
Reading editor_read(const char *prompt, Value **line);

/* Whether more has arrived already, which means that it is being pasted. */
bool editor_has_more(void);

#endif
