/* The two primitives by which arrays enter and leave an nd_vmap. Each is the other's gradient, and
 * each is applied while the thread is at that level. They return temporaries. */
#ifndef DISPATCH_EXAMPLES_H
#define DISPATCH_EXAMPLES_H

#include "dispatch/operator.h"

/* From an array whose first axis has the examples, to one that stands for each of them. */
Array *hide_examples(Array *array, Level level);

Array *show_examples(Array *array, Level level);

#endif
