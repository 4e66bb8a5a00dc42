/* Running a routine (see device/routine.h) within a formula. Nothing here is recorded. */
#ifndef OPS_MATH_ROUTINE_H
#define OPS_MATH_ROUTINE_H

#include "ops/math/math.h"

/* An array with no contents yet, on the model's device. The first has its dtype too. */
Array *blank_like(const Array *model, NDShape shape);
Array *blank_positions(const Array *model, NDShape shape);

/* Fails unless every extent fits a routine's sizes. */
bool routine_check_shape(const NDShape *shape);

/* The outputs are blank, and no operand is empty. Inputs are copied if their items are not dense.
 */
bool run_routine(const RoutineKernel *routine, Inputs inputs, Inputs outputs);

#endif
