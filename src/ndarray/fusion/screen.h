/* Checking gradients before an update, with no wait. This needs the library lock. */
#ifndef NDARRAY_FUSION_SCREEN_H
#define NDARRAY_FUSION_SCREEN_H

#include "ndarray/array.h"

typedef struct Screened {
    const Array *gradient; /* dense and computed, with a storage that no other in the list has */
    double limit;          /* on its magnitudes; an infinity never passes */
    const char *name;      /* of its parameter, or NULL */
} Screened;

/* Queues a task for each device. If a gradient has failed, or holds NaN or a value beyond its
 * limit, that poisons the verdict, which can then guard the updates, and the report, which keeps
 * its first cause. Otherwise the verdict is cured. The list is used up. The loss scale is
 * optional: see ScreenKernel. */
bool screen_gradients(Screened *list, size_t count, Variable *verdict, Variable *report,
                      Buffer *loss_scale);

/* The greatest finite value of a float dtype. */
double largest_float(NDDType dtype);

#endif
