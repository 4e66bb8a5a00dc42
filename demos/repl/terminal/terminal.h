/* The prompt, with line editing, history and completion from libedit. */
#ifndef REPL_TERMINAL_H
#define REPL_TERMINAL_H

#include "modules/modules.h"

/* report.c */
void report_error(Value *error);

/* Returns the status of a SystemExit. Any other error is reported, and gives a failing status. */
int exit_status_for(Value *error);

/* completion.c. Returns a sorted list of the names that could end the word before the cursor. */
Value *completions(const char *line, size_t cursor, size_t *word_length);

/* prompt.c. Returns the exit status. */
int run_prompt(void);

/* line_editor.c */
typedef enum ReadStatus {
    READ_LINE,
    READ_INTERRUPT,
    READ_END
} ReadStatus;

bool editor_open(void);
void editor_close(void);

/* The line ends with a line break. */
ReadStatus editor_read(const char *prompt, Value **line);

/* Whether more input has already arrived, which means that text is being pasted. */
bool editor_has_more(void);

#endif
