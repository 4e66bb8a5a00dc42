/* Each thread's stack of temporaries. */
#include "dispatch/temporaries.h"

#include "base/call.h"

void temporaries_begin(Temporaries *self) {
    self->arrays.items = self->arrays.usual;
    self->arrays.count = 0;
    self->arrays.capacity = USUAL_ARRAYS;
    self->outer = caller->temporaries;
    caller->temporaries = self;
}

void temporaries_end(const Temporaries *self) {
    caller->temporaries = self->outer;
    array_list_end(&self->arrays);
}

Array *temporary(Array *array) {
    return array_list_add(&caller->temporaries->arrays, array) ? array : NULL;
}
