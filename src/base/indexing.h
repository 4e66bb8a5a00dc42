/* Python's indexing, as layouts. A key ends at ND_INDEX_END or ND_MAX_INDICES. */
#ifndef BASE_INDEXING_H
#define BASE_INDEXING_H

#include "base/layout.h"
#include <ndarray/views.h>

int key_length(const NDIndex *key);
int key_count_kind(const NDIndex *key, NDIndexKind kind);

static inline bool key_has_arrays(const NDIndex *key) {
    return key_count_kind(key, ND_INDEX_ARRAY) + key_count_kind(key, ND_INDEX_MASK) > 0;
}

/* The view that a key without arrays makes. */
bool index_layout(const Layout *source, const NDIndex *key, Layout *result);

#endif
