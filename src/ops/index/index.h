/* What basic indexing lends to indexing with arrays. A key ends at ND_INDEX_END or ND_MAX_INDICES.
 */
#ifndef OPS_INDEX_INDEX_H
#define OPS_INDEX_INDEX_H

#include "dispatch/composite.h"

int key_length(const NDIndex *key);
int key_count_kind(const NDIndex *key, NDIndexKind kind);

static inline bool key_has_arrays(const NDIndex *key) {
    return key_count_kind(key, ND_INDEX_ARRAY) + key_count_kind(key, ND_INDEX_MASK) > 0;
}

/* The view that a key without arrays makes. */
bool index_layout(const Layout *source, const NDIndex *key, Layout *result);

/* For a key with arrays. */
NDArray *gather_by_key(NDArray *data, const NDIndex *key);
bool scatter_by_key(NDArray *target, const NDIndex *key, NDArray *value, bool adds);

#endif
