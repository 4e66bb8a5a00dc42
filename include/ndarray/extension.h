/* For libraries that are built on this one, such as libndarray-data, so that their objects and
 * their errors behave like its own. */
#ifndef NDARRAY_EXTENSION_H
#define NDARRAY_EXTENSION_H

#include <ndarray/types.h>

/* It is known by its address, so it must last as long as its handles do. */
typedef struct NDHandleType {
    const char *name;              /* with its article: "a tokenizer" */
    void (*release)(void *object); /* must not wait, nor call this library */
} NDHandleType;

/* A handle that scopes and nd_free treat like any other. It takes over the object, even when it
 * fails. A NULL object gives NULL, and no error. */
ND_API void *nd_handle(const NDHandleType *type, void *object, const NDCallOptions *options);
#define nd_handle(...) ND_DETAIL_CALL(2, nd_handle, NDCallOptions, __VA_ARGS__)

/* The object, which lasts as long as the handle. One of another type is an error of `function`. */
ND_API void *nd_handle_object(const char *function, void *handle, const NDHandleType *type,
                              const NDCallOptions *options);
#define nd_handle_object(...) ND_DETAIL_CALL(3, nd_handle_object, NDCallOptions, __VA_ARGS__)

/* Sets nd_last_error() to "function: message", and calls the error handler. Returns the status. */
ND_API NDStatus nd_report_error(const char *function, NDStatus status, const char *message,
                                const NDCallOptions *options);
#define nd_report_error(...) ND_DETAIL_CALL(3, nd_report_error, NDCallOptions, __VA_ARGS__)

/* Replaces a file by these bytes atomically, as nd_save does. A failure is an error of `function`.
 */
ND_API NDStatus nd_replace_file(const char *function, const char *path, const void *bytes,
                                size_t size, const NDCallOptions *options);
#define nd_replace_file(...) ND_DETAIL_CALL(4, nd_replace_file, NDCallOptions, __VA_ARGS__)

/* For a binding whose language has a lock of its own, as Python has. None may call this library. */
typedef struct NDWaitHooks {
    void (*begin)(void); /* a thread is about to wait in a call, for work or for a file */
    void (*end)(void);
    /* Asked now and then between those two, while a call waits for room in the queue. If it says
     * so, the call returns without waiting longer. Its own work is queued all the same. */
    bool (*is_interrupted)(void);
} NDWaitHooks;

/* Sets the hooks of the whole process, before any other thread uses the library. All three are
 * needed, and must last. NULL removes them. The library's own threads call them too. */
ND_API void nd_set_wait_hooks(const NDWaitHooks *hooks);

#endif
