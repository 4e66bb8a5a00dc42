/* What the training tools know of a model's dict. These need the library lock. */
#ifndef TRAIN_PARAMETERS_H
#define TRAIN_PARAMETERS_H

#include "autograd/tape.h"
#include "ndarray/dict_object.h"
#include <ndarray/parameters.h>

/* Borrowed: the array's leaf, if its gradient was written since the last optimizer step. */
TapeNode *leaf_with_new_gradient(const Array *array);

/* The two halves of nd_dict_assign. The second fails only for want of memory. */
bool dict_check_assignment(const Dict *target, const Dict *source,
                           const NDDictAssignOptions *options);
bool dict_assign(const Dict *target, const Dict *source);

#endif
