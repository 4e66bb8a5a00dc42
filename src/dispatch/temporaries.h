/* Formulas over arrays, such as gradients and composites, free nothing by hand. Each array that an
 * op_ function returns is a *temporary*: it belongs to the thread's innermost TEMPORARIES, and is
 * released at that block's closing brace. These need the library lock. */
#ifndef DISPATCH_TEMPORARIES_H
#define DISPATCH_TEMPORARIES_H

#include "dispatch/array_list.h"

typedef struct Temporaries {
    ArrayList arrays;
    struct Temporaries *outer;
} Temporaries;

void temporaries_begin(Temporaries *self);
void temporaries_end(const Temporaries *self);

#define TEMPORARIES                                                                                \
    Temporaries temporaries __attribute__((cleanup(temporaries_end)));                             \
    temporaries_begin(&temporaries)

/* Takes over the reference. NULL, from a failure, is passed on. */
Array *temporary(Array *array);

#endif
