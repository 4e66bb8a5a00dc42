/* What any demo needs of the system: its flags' values, files, the clock and Ctrl-C. */
#ifndef DEMOS_SYSTEM_H
#define DEMOS_SYSTEM_H

#include <ndarray.h>

/* Prints a line to standard error, and exits with 1. */
_Noreturn void demo_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Points to --help, and exits with 2. */
_Noreturn void exit_after_mistake(const char *program);

/* Each reads getopt's `optarg`, and exits after a mistake. */
uint64_t flag_integer(const char *program, const char *flag, uint64_t least, uint64_t most);
double flag_number(const char *program, const char *flag, double least, double most);
const char *flag_path(const char *program, const char *flag);
NDContext flag_context(const char *program);

/* Zeroed. Exits if there is no memory. */
void *demo_allocate(size_t count, size_t size);

typedef struct Bytes {
    unsigned char *start; /* with a zero after the last; the caller frees it */
    size_t count;
} Bytes;

/* `start` is NULL, with errno set, if the file cannot be read. */
Bytes try_to_read_file(const char *path);

/* It exits instead. */
Bytes read_file(const char *path);

double seconds_now(void);

/* From now on, Ctrl-C only makes was_interrupted true. A second one ends the program at once. */
void catch_interrupts(void);
bool was_interrupted(void);

#endif
