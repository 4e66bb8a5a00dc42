/* Who frees a handle. These functions take any kind: array, dict, loader and so on. */
#ifndef NDARRAY_SCOPE_H
#define NDARRAY_SCOPE_H

#include <ndarray/types.h>

/* Opens a scope on this thread, and returns the token that closes it. Cannot fail. */
ND_API int nd_scope_begin(void);

/* Closes that scope and any still open inside it, and frees the handles that they own. */
ND_API void nd_scope_end(int scope);

static inline void nd_detail_scope_end(const int *scope) {
    nd_scope_end(*scope);
}

/* `ND_SCOPE;` frees, at the closing brace, every handle returned to this thread since. */
#define ND_SCOPE ND_DETAIL_GUARD(int, nd_scope_begin(), nd_detail_scope_end)

/* If the innermost scope owns `handle`, passes it to the enclosing one (or to the caller, if there
 * is none). Returns `handle`. */
ND_API void *nd_escape(void *handle, const NDCallOptions *options);
#define nd_escape(...) ND_DETAIL_CALL(1, nd_escape, NDCallOptions, __VA_ARGS__)

/* Takes `handle` out of its scope: the caller must nd_free it. Returns `handle`. */
ND_API void *nd_keep(void *handle, const NDCallOptions *options);
#define nd_keep(...) ND_DETAIL_CALL(1, nd_keep, NDCallOptions, __VA_ARGS__)

/* Frees a handle now, whoever owns it; NULL is ignored. Views, containers, the tape and queued work
 * keep what they need alive. */
ND_API NDStatus nd_free(void *handle, const NDCallOptions *options);
#define nd_free(...) ND_DETAIL_CALL(1, nd_free, NDCallOptions, __VA_ARGS__)

#endif
