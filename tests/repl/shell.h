/* Running the ndrepl that was built beside the tests. */
#ifndef TESTS_REPL_SHELL_H
#define TESTS_REPL_SHELL_H

#include "support.h"

typedef struct Outcome {
    int status; /* or 128 plus a signal */
    long peak_kilobytes;
    char output[8192]; /* the start of both streams */
} Outcome;

/* Replaces this process. The arguments end with NULL. */
_Noreturn void become_shell(const char *const *arguments);

/* With these bytes as its standard input. */
Outcome run_shell(const char *const *arguments, const char *input, size_t length);
Outcome run_code(const char *code);

#define ARGUMENTS(...) ((const char *const[]){__VA_ARGS__, NULL})

#define CHECK_OUTCOME(outcome, expected_status, words)                                             \
    check_outcome(__FILE__, __LINE__, outcome, expected_status, words)
void check_outcome(const char *file, int line, Outcome outcome, int status, const char *words);

#endif
