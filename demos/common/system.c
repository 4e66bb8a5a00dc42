/* Memory, files, the clock and signals. */
#include "system.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

void *demo_allocate(size_t count, size_t size) {
    void *memory = calloc(count > 0 ? count : 1, size);
    if (memory == NULL) {
        demo_fail("Out of memory.");
    }
    return memory;
}

/* In growing pieces, so that a pipe works too. */
Bytes try_to_read_file(const char *path) {
    FILE *file = fopen(path, "rb");
    if (file == NULL) {
        return (Bytes){NULL, 0};
    }
    Bytes bytes = {NULL, 0};
    size_t room = 1 << 16;
    do {
        unsigned char *larger = realloc(bytes.start, room + 1);
        if (larger == NULL) {
            demo_fail("%s does not fit in memory.", path);
        }
        bytes.start = larger;
        bytes.count += fread(bytes.start + bytes.count, 1, room - bytes.count, file);
        bytes.start[bytes.count] = '\0';
        room *= 2;
    } while (!feof(file) && !ferror(file));
    int error = errno;
    if (ferror(file)) {
        free(bytes.start);
        bytes.start = NULL;
    }
    fclose(file);
    errno = error;
    return bytes;
}

Bytes read_file(const char *path) {
    Bytes bytes = try_to_read_file(path);
    if (bytes.start == NULL) {
        demo_fail("Cannot read %s: %s.", path, strerror(errno));
    }
    return bytes;
}

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static volatile sig_atomic_t has_signal;

static void note_interrupt(int signal_number) {
    (void)signal_number;
    has_signal = 1;
}

void catch_interrupts(void) {
    struct sigaction action = {.sa_handler = note_interrupt, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

bool was_interrupted(void) {
    return has_signal != 0;
}
