/* How a failure travels up inside this library, which uses only libndarray's public API. */
#ifndef DATA_REFUSAL_H
#define DATA_REFUSAL_H

#include <ndarray.h>

/* Start with {0}. The first cause stays. */
typedef struct Refusal {
    NDStatus status;
    char message[512];
} Refusal;

void refusal_record(Refusal *refusal, NDStatus status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

static inline bool refusal_false(void) {
    return false;
}

/* These record one, and evaluate to false. */
#define REFUSED(refusal, ...) (refusal_record(refusal, __VA_ARGS__), refusal_false())
#define BAD_FORMAT(refusal, ...) REFUSED(refusal, ND_ERROR_FORMAT, __VA_ARGS__)

/* Zeroed memory, or NULL with a refusal. */
void *refusal_allocate(Refusal *refusal, size_t count, size_t item_size);

/* Makes it the user's error, if there is one. The subject is a file's name, or NULL. */
void refusal_report(const Refusal *refusal, const char *function, const char *subject,
                    const char *where);

#endif
