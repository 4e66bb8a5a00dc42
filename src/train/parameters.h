/* What the training tools know of a model's dict. These need the library lock. */
#ifndef TRAIN_PARAMETERS_H
#define TRAIN_PARAMETERS_H

#include "autograd/tape.h"
#include "ndarray/dict_object.h"
#include <ndarray/parameters.h>

/* Whether two entries are tied. */
bool is_same_array(const Array *left, const Array *right);

/* For each entry, the position of the first that it is tied to, or its own. The caller frees it. */
size_t *dict_find_ties(const Dict *dict);

/* Whether the user has declared that array new. */
bool dict_expects_new(const Dict *model, const char *name);

/* Borrowed: the array's leaf, unless it wants no gradient. */
TapeNode *leaf_with_gradient(const Array *array);

/* Borrowed: the array's leaf, if its gradient was written since the last optimizer step. */
TapeNode *leaf_with_new_gradient(const Array *array);

/* Marks the gradient as used, and zeroes it if asked. */
bool leaf_consume_gradient(TapeNode *leaf, bool zeroes);

/* The stages of nd_zero_grad. The second gets every buffer that the third needs. */
bool dict_check_gradients_writable(const Dict *dict);
bool dict_prepare_gradients(const Dict *dict);
bool dict_zero_gradients(const Dict *dict);

/* The two halves of nd_dict_assign. The second gets every buffer before it writes anything. */
bool dict_check_assignment(const Dict *target, const Dict *source,
                           const NDDictAssignOptions *options);
bool dict_assign(const Dict *target, const Dict *source);

/* Under a capture, before a barrier that writes the dict's parameters, or else their gradients. */
bool dict_prepare_for_barrier(Dict *dict, bool writes_parameters);

#endif
