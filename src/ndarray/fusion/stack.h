/* Under nd_vmap, an array keeps the shape of one example, so that views, operators and the tape
 * need know nothing of examples. Its storage may then be a *stack*, whose rows are that storage's
 * elements for each example. The rows may be a stack in turn, always of an older level.
 *
 * A storage becomes a stack when a kernel writes it from one: see mapped.h. These need the library
 * lock. */
#ifndef NDARRAY_FUSION_STACK_H
#define NDARRAY_FUSION_STACK_H

#include "ndarray/array.h"

static inline const Level *storage_level(const Storage *storage) {
    return storage_is_stack(storage) ? &storage->recipe.level : NULL;
}

static inline const Level *newer_level(const Level *left, const Level *right) {
    return left == NULL || (right != NULL && right->serial > left->serial) ? right : left;
}

/* The first turns an array's first axis into the level, and the second does the reverse. Each gives
 * a value of its own, which is copied only if it must be. */
Array *array_hide_examples(Array *examples, Level level);
Array *array_show_examples(Array *array, Level level);

/* Computes the array, and says whether it has a value for each example of the level. */
bool array_has_level(Array *array, Level level, bool *has_level);

/* The rest is for arrays that are computed, and have no newer level than the one that is given. */

/* For reading at once: the array with a first axis for the level, and with one example of it. */
Array *stack_read_all(Array *array, Level level);
Array *stack_read_one(Array *array, Level level, int64_t example);

/* Rows with no contents yet, for a storage that may become a stack of the level. */
Array *stack_new_rows(const Storage *storage, Level level);

/* Makes it such a stack, with the same values, and returns its rows, borrowed, for writing. */
Array *stack_promote(Storage *storage, Level level);

/* The same two views of rows, for a layout of their storage. */
Array *rows_view_all(const Array *rows, const Layout *layout);
Array *rows_view_one(const Array *rows, const Layout *layout, int64_t example);

#endif
