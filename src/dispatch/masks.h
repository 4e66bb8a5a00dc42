/* A comparison gives 0s and 1s in its operands' dtype, which as an index would be the positions 0
 * and 1. So its storage is marked as a mask, and the mark follows the values through operators that
 * keep their meaning. Any other write removes it. These are the rules for Primitive.gives_mask. */
#ifndef DISPATCH_MASKS_H
#define DISPATCH_MASKS_H

#include "dispatch/operator.h"

/* For comparisons and logical operators. */
bool is_always_mask(const Call *call);

/* For products and extremes: every input is a mask. So `m * 1` gives positions, as in NumPy. */
bool combines_masks(const Call *call);

/* For 1 - m. */
bool negates_mask(const Call *call);

/* For operators that move elements: some come from a mask, and the rest are a constant 0 or 1. */
bool moves_masks(const Call *call);

/* For an assignment. One that converts to integers asks for positions. */
bool assigns_mask(const Call *call);

/* The same, after an assignment that was no operator. */
void inherit_mask(Array *target, const Array *value);

/* Zeros and ones can become a part of a mask, also after they have been computed. */
Truths truths_of_number(const Ingredient *constant);

static inline Truths truths_of_constant(const Array *array) {
    return array_is_constant(array) ? truths_of_number(&array->storage->recipe.ingredients[0])
                                    : TRUTHS_NONE;
}

/* Whether the storage of the call's result will be a mask. Ask before the call writes anything. */
bool call_leaves_mask(const Call *call);

/* Marks a new array of 0s and 1s, and returns it. */
Array *as_mask(Array *array);

#endif
