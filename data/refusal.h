/* How options come in and failures go out of this library, which uses only libndarray's public API.
 */
#ifndef DATA_REFUSAL_H
#define DATA_REFUSAL_H

#include <ndarray.h>

/* Start with {0}. The first cause stays. */
typedef struct Refusal {
    NDStatus status;
    char message[ND_MAX_PROBLEM];
} Refusal;

void refusal_record(Refusal *refusal, NDStatus status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

static inline bool refusal_false(void) {
    return false;
}

/* These record one, and evaluate to false. */
#define REFUSED(refusal, ...) (refusal_record(refusal, __VA_ARGS__), refusal_false())
#define BAD_FORMAT(refusal, ...) REFUSED(refusal, ND_ERROR_FORMAT, __VA_ARGS__)

static inline bool check_path(const char *path, Refusal *refusal) {
    return path != NULL || REFUSED(refusal, ND_ERROR_ARGUMENT, "the path is NULL");
}

/* Records errno's message, and returns false. */
bool refusal_from_errno(Refusal *refusal);

/* Zeroed memory, or NULL with a refusal. */
void *refusal_allocate(Refusal *refusal, size_t count, size_t item_size);

/* Makes it the user's error, if there is one. The subject is a file's name, or NULL. */
void refusal_report(const Refusal *refusal, const char *function, const char *subject,
                    const char *where);

static inline const char *where_of(const NDCallOptions *options) {
    return options != NULL ? options->where : NULL;
}

/* Declares `chosen`: the caller's options, or NULL, laid over the defaults. */
#define READ_OPTIONS(Type, options)                                                                \
    Type chosen = {ND_DEFAULTS(Type)};                                                             \
    read_options(&chosen, sizeof chosen, options)
void read_options(void *chosen, size_t size, const void *given);

#endif
