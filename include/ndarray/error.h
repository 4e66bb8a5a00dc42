/* What went wrong, and who is told. */
#ifndef NDARRAY_ERROR_H
#define NDARRAY_ERROR_H

#include <ndarray/types.h>

typedef struct NDError {
    NDStatus status;
    const char *message; /* "nd_add: shapes (2, 3) and (4,) do not broadcast" */
    const char *where;   /* "train.c:42", or "" when the call did not say */
} NDError;

/* This thread's latest error, or NULL. It and its texts last until the thread's next error or
 * nd_clear_error. A call that succeeds does not clear it. */
ND_API const NDError *nd_last_error(void);

/* Forgets this thread's latest error. */
ND_API void nd_clear_error(void);

/* "ND_ERROR_SHAPE" and so on; "unknown" for any other number. */
ND_API const char *nd_status_name(NDStatus status);

/* Runs on the thread whose call failed, just before that call returns. It may use the library. */
typedef void (*NDErrorHandler)(const NDError *error, void *user_data);

/* Sets the handler of the whole process. NULL makes errors silent. */
ND_API void nd_set_error_handler(NDErrorHandler handler, void *user_data);

/* The default handler: prints "where: message" to standard error. */
ND_API void nd_print_error(const NDError *error, void *user_data);

/* A handler for scripts: prints the error, then exits with status 1. */
ND_API void nd_exit_on_error(const NDError *error, void *user_data);

#endif
